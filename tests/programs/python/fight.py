"""Two threads fight for the interpreter lock while a third sleeps. Prints their ids."""
import sys
import threading
import time

SECONDS = float(sys.argv[1])
sys.setswitchinterval(float(sys.argv[2]))


def spin():
    end = time.monotonic() + SECONDS
    while time.monotonic() < end:
        sum(value * value for value in range(1000))


threads = [threading.Thread(target=work) for work in (spin, spin, lambda: time.sleep(SECONDS))]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(*(thread.native_id for thread in threads))
