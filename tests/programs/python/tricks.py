"""What a hook on the evaluation of frames could break. Each named part spends 100 ms in native code."""
import ctypes
import os
import sys
import threading

spin = ctypes.CDLL("./libnative.so").native_spin
WORK = "end_ms = spin() + 98\nwhile spin() < end_ms: pass"


def descend(levels):
    if levels > 0:
        return descend(levels - 1) + 1
    end_ms = spin() + 98
    while spin() < end_ms:
        pass
    return 0


def count_down(levels):
    return levels and count_down(levels - 1)


def in_child():
    exec(WORK)
    os._exit(0)


def before_fork():
    if os.fork() == 0:
        in_child()
    os.wait()


def catching():
    try:
        yield
    except KeyError:
        yield "caught"


sys.setrecursionlimit(200000)
depth = descend(100000)
before_fork()
for name in "made_0", "made_1":
    exec(compile(WORK, "made", "exec").replace(co_qualname=name))
try:
    catching().throw(KeyError)
except KeyError:
    generator = catching()
    next(generator)
    caught = generator.throw(KeyError)
threading.stack_size(64 << 10)
small = threading.Thread(target=count_down, args=[900])
small.start()
small.join()
sys.activate_stack_trampoline("perf")
print(depth, caught, sys.is_stack_trampoline_active())
