"""Usage: chain.py MILLISECONDS"""
import ctypes
import sys

spin = ctypes.CDLL("./libnative.so").native_spin


def inner():
    return spin() + 1


def middle():
    return inner() + 1


def outer():
    return middle() + 1


end_ms = outer() + int(sys.argv[1])
while outer() < end_ms:
    pass
print("done")
