"""Comes to `probe` by every kind of call. There it prints the interpreter's own trace as JSON, and spins in C."""
import asyncio
import ctypes
import json
import os
import signal
import sys
import threading

native = ctypes.PyDLL("./libnative.so")
first_thread = threading.get_native_id()


def probe(*_):
    frame, trace = sys._getframe(1), []
    while frame:
        code = frame.f_code
        trace.insert(0, [getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno])
        frame = frame.f_back
    print(json.dumps(trace), flush=True)
    # A new thread begins on the timer, and on a busy machine it can run between the ticks for a while.
    for _ in range(12 if threading.get_native_id() == first_thread else 120):
        native.native_spin()
    return 0


class Shape:
    def __init__(self):
        probe()

    @property
    def area(self):
        return probe()

    @classmethod
    def make(cls):
        return probe()

    def __del__(self):
        probe()


class Square(Shape):
    def __init__(self):
        super().__init__()
        self.again = lambda: self


def inner():
    try:
        yield probe()
    except KeyError:
        yield probe()


def middle():
    yield from inner()


def outer():
    yield from middle()


async def awaited():
    await asyncio.sleep(0)
    probe()


async def awaiting():
    await awaited()


def descend(levels):
    return descend(levels - 1) if levels else probe()


def größe_变量():
    probe(
        1,
        probe(),
    )


def called_back():
    return probe()


def in_child():
    probe()
    os._exit(0)


def traced(frame, event, _):
    if event == "call" and frame.f_code.co_name == "descend":
        probe()


Square().area
Shape.make()
generator = outer()
next(generator)
generator.throw(KeyError())
asyncio.run(awaiting())
sorted([1], key=lambda _: sum(probe() for _ in [1]))
native.native_call_back(ctypes.CFUNCTYPE(ctypes.c_int)(called_back))
descend(600)
größe_变量()
signal.signal(signal.SIGUSR1, probe)
signal.raise_signal(signal.SIGUSR1)
sys.settrace(traced)
descend(0)
sys.settrace(None)
# Each of these code objects, with its name and its file, comes to the addresses of the one before.
for number in range(4):
    scope = {"probe": probe}
    exec(compile(f"def made_{number % 2}(): probe()\nmade_{number % 2}()", f"<made {number // 2}>", "exec"), scope)
    scope.clear()
# Steps, in both lines and code, that are too large for one entry of a line table.
exec(compile("\n" * 300 + "[" + "abs(0), " * 200 + "\n" * 300 + "probe()]\nfor _ in [1]:" + "\n" * 300 + " probe()",
             "<far>", "exec"))
if os.fork() == 0:
    in_child()
os.wait()
thread = threading.Thread(target=descend, args=[3])
thread.start()
thread.join()
