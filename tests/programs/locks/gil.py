"""One thread keeps the interpreter lock through a sleep in C, while another wants it."""
import ctypes
import threading
import time


def hog() -> None:
    ctypes.PyDLL(None).usleep(500_000)


def tick() -> None:
    while True:
        time.sleep(0.001)


threading.Thread(target=tick, daemon=True).start()
hog()
