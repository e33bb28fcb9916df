"""Calls of every kind, each of which does little, so that samples land where frames come and go.

Usage: mixed.py SECONDS      works for that much CPU time
       mixed.py trace        prints each stack that the interpreter's own hook sees, as JSON
"""
import contextlib
import functools
import json
import sys
import time


class Point:
    def __init__(self, x):
        self.x = x

    def __lt__(self, other):
        return self.size < other.size

    @property
    def size(self):
        return abs(self.x)


def key(value):
    return -value


def add(total, value):
    return total + key(value)


def numbers(count):
    for value in range(count):
        yield key(value)


def delegating(count):
    yield from numbers(count)


async def leaf():
    return key(1)


async def branch():
    return await leaf() + await leaf()


def failing(value):
    raise KeyError(value)


def recursing(levels):
    return levels and recursing(levels - 1)


@contextlib.contextmanager
def managed():
    yield key(2)


def turn():
    sorted(range(20), key=key)
    sorted([Point(x) for x in range(10)])
    functools.reduce(add, map(key, delegating(10)))
    for _ in numbers(10):
        recursing(3)
    with contextlib.suppress(StopIteration):
        branch().send(None)
    with managed(), contextlib.suppress(KeyError):
        failing(1)


def trace():
    stacks = set()

    def note(frame, event, _):
        names = []
        while frame.f_code is not trace.__code__:
            names.insert(0, frame.f_code.co_name)
            frame = frame.f_back
        stacks.add(";".join(names))

    sys.setprofile(note)
    turn()
    sys.setprofile(None)
    print(json.dumps(sorted(stacks)))


if sys.argv[1] == "trace":
    trace()
else:
    while time.process_time() < float(sys.argv[1]):
        for _ in range(100):
            turn()
