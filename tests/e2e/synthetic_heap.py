"""Recordings of a heap whose every block is known."""
import itertools
import random
from collections import namedtuple
from pathlib import Path

from synthetic import CODE_LOAD, END, MS, PROCESS, PROGRESS, SETTINGS, THREAD, Recording, uleb, zigzag

# From the headers in format/stream/.
HEAP, HEAP_STACK, HEAP_EVENTS, RESIDENT = 25, 26, 27, 28
ALLOCATED, FREED, HELD, TRIMMED = range(4)
HAS_TID, HAS_LIVE_BYTES = 8, 16
IN_EXECUTABLE, PRELOADED_AHEAD = 1, 2
LOST_HEAP_SAMPLES, LOST_HEAP_BYTES = 9, 10
EXIT, STOPPED, PIECE = (0, 0), (1, 0), (2, 0)
BEGAN_NS = 1_700_000_000 * 1000 * MS

Block = namedtuple("Block", "id ms size stack thread")
ids = itertools.count(1)
ADDRESSES, STACK_IDS = {}, {}


class HeapFile(Recording):
    """A file that begins at `ms` and finds `held` live. Its image began at `born_ms`, by a fork if it has a parent."""

    def __init__(self, command="app", interval=1, ms=0, held=(), pid=None, parent=None, born_ms=0, piece=0, obstacle=0):
        super().__init__(command, pid=pid)
        self.records.clear()
        self.ms, self.born_ms, self.stack_ids = ms, born_ms, {}
        self.add(PROCESS, ms, [self.pid, parent or 1, BEGAN_NS + round(ms * MS), bool(parent), 0, 4 * MS,
                               self.time_ns(born_ms), piece], [command + "\0", "host", "/"])
        self.add(SETTINGS, ms, [0, 1000])
        self.tid("main")
        self.add(HEAP, ms, [interval, obstacle], ["/lib/libother.so"])
        for block in held:
            self.describe(HELD, ms, block)

    def tid(self, thread):
        if thread not in self.tids:
            self.tids[thread] = self.pid + (thread != "main")
            self.add(THREAD, self.ms, [self.tids[thread]], [thread])
        return self.tids[thread]

    def address(self, name):
        """The same in all files."""
        if name not in self.addresses:
            self.addresses[name] = ADDRESSES.setdefault(name, 0x10000 + 16 * len(ADDRESSES))
            self.add(CODE_LOAD, 0, [self.addresses[name], 16, self.runtime, 1], [name])
        return self.addresses[name]

    def stack_id(self, stack):
        """Its callers are given as an earlier stack."""
        if stack and stack not in self.stack_ids:
            callers, _, leaf = stack.rpartition(";")
            caller = self.address(callers.rpartition(";")[2]) if callers else 0
            numbers = [self.stack_id(callers), callers.count(";") + 1 if callers else 0]
            self.stack_ids[stack] = STACK_IDS.setdefault(stack, len(STACK_IDS) + 1)
            frames = uleb(zigzag(self.address(leaf) - caller))
            self.add(HEAP_STACK, self.ms, [self.stack_ids[stack], *numbers], [frames])
        return self.stack_ids.get(stack, 0)

    def event(self, ms, head, event_ms, block, *numbers):
        numbers = [head, zigzag(self.time_ns(event_ms)), zigzag(block.id), *numbers]
        self.add(HEAP_EVENTS, ms, [], [b"".join(map(uleb, numbers))])

    def describe(self, action, ms, block):
        self.event(ms, action | HAS_TID, block.ms, block, block.size, self.stack_id(block.stack),
                   self.tid(block.thread))

    def allocate(self, ms, stack, size, thread="main"):
        block = Block(next(ids), ms, size, stack, thread)
        self.describe(ALLOCATED, ms, block)
        return block

    def free(self, ms, block):
        self.event(ms, FREED, ms, block)

    def churn(self, ms, stack, size, count):
        """Allocate and free so many blocks at once."""
        first = [ALLOCATED | HAS_TID, zigzag(self.time_ns(ms)), zigzag(next(ids) << 32), size, self.stack_id(stack),
                 self.pid]
        freed, another = [FREED, 0, 0], [ALLOCATED, 0, zigzag(1), size, self.stack_id(stack)]
        events = [b"".join(map(uleb, numbers)) for numbers in (first + freed, another + freed)]
        self.add(HEAP_EVENTS, ms, [], [events[0] + events[1] * (count - 1)])

    def trim(self, ms, block, live_bytes):
        self.event(ms, TRIMMED | HAS_LIVE_BYTES, ms, block, live_bytes)

    def end(self, ms, ending=EXIT, folder="run"):
        """Write it into `folder`, and return its path. With no ending it was killed."""
        self.add(*((END, ms, ending) if ending else (PROGRESS, ms, [])))
        path = Path(folder, f"{self.pid}-{self.born_ms}-{self.ms}.preprof")
        Path(self.save(folder, ending=None), f"{self.pid}.preprof").rename(path)
        return path


def random_family(seed, interval=1):
    """Write a run of a parent and the children that it forks, with an event in each of 200 milliseconds.

    Returns, for each millisecond, the block allocated in it or None, and after it the blocks of each process by pid,
    with the pids of those that have ended.
    """
    chance = random.Random(seed)
    files = [HeapFile(interval=interval)]
    heaps, ended, history = {files[0].pid: []}, set(), []
    for ms in range(1, 201):
        file, roll, block = chance.choice(files), chance.random(), None
        heap = heaps[file.pid]
        if roll < 0.03:
            files.append(HeapFile(interval=interval, ms=ms, held=heap, parent=file.pid, born_ms=ms))
            heaps[files[-1].pid] = list(heap)
        elif roll < 0.05 and len(files) > 1:
            file.end(ms)
            files.remove(file)
            ended.add(file.pid)
        elif roll < 0.45 and heap:
            file.free(ms, heap.pop(chance.randrange(len(heap))))
        else:
            block = file.allocate(ms, f"main;{chance.choice('abc')};{chance.choice('xyz')}", chance.randrange(1, 9000),
                                  chance.choice(["main", "helper"]))
            heap.append(block)
        history.append((block, {pid: list(blocks) for pid, blocks in heaps.items()}, set(ended)))
    for file in files:
        file.end(201)
    return history
