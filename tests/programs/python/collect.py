"""Makes garbage, and prints what the collector itself says of its collections."""
import ctypes
import gc
import json
import os
import time


class Slow:
    """Garbage whose finalizer keeps a collection going for 60 ms of CPU time."""

    def __init__(self):
        self.itself = self

    def __del__(self):
        spin()


def spin():
    native_spin = ctypes.PyDLL("./libnative.so").native_spin
    for _ in range(30):
        native_spin()


for _ in range(100_000):
    cycle = []
    cycle.append(cycle)
gc.disable()
gc.collect(0)
gc.collect(1)
spin()
Slow()
began = time.monotonic()
gc.collect()
last_ms = 1000 * (time.monotonic() - began)
spin()
print(json.dumps({"counts": [one["collections"] for one in gc.get_stats()], "last_ms": last_ms}), flush=True)
os._exit(0)
