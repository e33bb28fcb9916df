"""Recordings whose every sample is known, for testing what reads them. Functions are recorded as JIT code."""
import itertools
import os
import struct
import zlib
from pathlib import Path

# From the headers in format/stream/.
SAMPLE, PROCESS, SETTINGS, END, THREAD, COUNT, CODE_LOAD = 1, 5, 6, 7, 10, 12, 32
SAMPLE_END, PROGRESS, MODULE, NOTE, CHILD, CHILD_EXIT, EXEC = 3, 4, 8, 13, 14, 15, 16
FROM_PERF, IN_KERNEL, OPEN, HAS_SYSCALL, IN_USER = 1, 2, 4, 8, 64
COLLECTOR, PAUSE, COLLECTION, COMPILATION = 44, 49, 50, 51
RUNNING, RUNNABLE, BLOCKED = range(3)
TRAPPED_MARK, STOP_NO_RULE = 3, 4
EM_X86_64, EM_AARCH64, EM_RISCV = 62, 183, 243
HOTSPOT, NODE = 4, 5
MS = 1_000_000
START_NS = 1000 * MS
BLOCK_RECORDS = 10_000
pids = itertools.count(1000, 100)


def uleb(value):
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out + bytes([value]))


def zigzag(value):
    return 2 * value if value >= 0 else -2 * value - 1


class Recording:
    """One process. Times are milliseconds from its start; each thread's samples follow one another."""

    def __init__(self, command="app", wall=False, began_s=1_700_000_000, pid=None, parent=1, machine=0, runtime=1,
                 start_ms=0, earlier_ms=0):
        self.start_ms = start_ms
        self.runtime = runtime
        self.pid = pid or next(pids)
        self.records, self.addresses, self.tids, self.clocks, self.stacks = [], {}, {}, {}, {}
        self.previous = (0, 0, 0)
        arguments = b"".join(os.fsencode(word) + b"\0" for word in command.split(" "))
        self.add(PROCESS, start_ms,
                 [self.pid, parent, (began_s * 1000 + start_ms) * MS, 0, 0, 4 * MS, self.time_ns(start_ms), 0, machine,
                  earlier_ms * MS],
                 [arguments, "host", "/"])
        self.add(SETTINGS, start_ms, [wall, 1000])

    def frame(self, kind, payload):
        self.records.append(uleb(kind) + uleb(len(payload)) + payload)

    def add(self, kind, ms, numbers, blobs=()):
        numbers = [len(numbers) + 1, self.time_ns(ms), *numbers]
        blobs = [uleb(len(blob)) + blob for blob in map(os.fsencode, blobs)]
        self.frame(kind, b"".join([*map(uleb, numbers), *blobs]))

    @staticmethod
    def time_ns(ms):
        return START_NS + round(ms * MS)

    def address(self, name):
        if name not in self.addresses:
            self.addresses[name] = 0x10000 + 16 * len(self.addresses)
            self.add(CODE_LOAD, self.start_ms, [self.addresses[name], 16, self.runtime], [name])
        return self.addresses[name]

    def library(self, path, *names):
        """Have these names stand for native code, in a file that is not there. Readers call it by its address."""
        start = (5 + len(self.addresses)) << 20
        self.add(MODULE, self.start_ms, [start, start + (1 << 20), start], [path])
        self.addresses.update({name: start + 16 * place for place, name in enumerate(names, 1)})
        return self

    def inline(self, name, *functions):
        """Have `name` stand for a place in the first function, into which the others are inlined in turn."""
        texts = b"".join(function.encode() + b"\0/src/app.c\0" for function in functions)
        scopes = [16, 0, len(functions), *(number for i in range(len(functions)) for number in (i, 10 + i))]
        self.addresses[name] = 0x10000 + 16 * len(self.addresses)
        self.add(CODE_LOAD, self.start_ms, [self.addresses[name], 16, self.runtime],
                 [functions[0], "", "", "", uleb(len(functions)) + texts + b"".join(map(uleb, scopes))])
        return self

    def sample(self, stack, ms=1, thread="main", activity=RUNNING, mark=0, stop=0, flags=0, syscall=None):
        """`stack` is a list of names from the outermost, or those joined by semicolons."""
        if thread not in self.tids:
            self.tids[thread] = self.pid + len(self.tids)
            self.add(THREAD, self.start_ms, [self.tids[thread]], [thread])
        frames = [self.address(name) for name in (stack.split(";") if isinstance(stack, str) else stack)]
        shared = len(os.path.commonprefix([frames, self.stacks.get(thread, [])]))
        self.stacks[thread] = frames
        self.clocks[thread] = self.clocks.get(thread, self.start_ms) + ms
        present = (self.tids[thread], self.time_ns(self.clocks[thread]), round(ms * MS))
        numbers = [*(zigzag(now - then) for now, then in zip(present, self.previous)),
                   flags | (0 if syscall is None else HAS_SYSCALL), activity | mark << 2 | stop << 4,
                   *([] if syscall is None else [syscall]), shared, len(frames) - shared,
                   *(zigzag(frame - caller) << 1 | 1 for caller, frame in list(zip([0, *frames], frames))[shared:])]
        self.previous = present
        self.frame(SAMPLE, b"".join(map(uleb, numbers)))
        return self

    def run(self, stack, ms, **options):
        """A sample for each millisecond."""
        for _ in range(ms):
            self.sample(stack, **options)
        return self

    def collect(self, start_ms, ms, generation):
        self.add(PAUSE, start_ms + ms, [1, self.time_ns(start_ms), self.pid, self.time_ns(start_ms)])
        self.add(COLLECTION, start_ms + ms, [1, self.time_ns(start_ms), self.pid, 0, 0, generation + 1], ["full heap"])

    def see_collector(self, ms, finished=(0, 0, 0), generation=None, since_ms=None):
        """What a sample of a millisecond saw of CPython's collector."""
        since_ns = self.time_ns(ms - 1 if since_ms is None else since_ms)
        self.add(COLLECTOR, ms, [6, 0, since_ns, *finished, 0 if generation is None else generation + 1, MS])

    def compile(self, start_ms, ms, name, thread=None):
        self.add(COMPILATION, start_ms + ms, [1, self.time_ns(start_ms), self.tids.get(thread, self.pid), 1, 11, 101],
                 [name, "lib", "fast"])

    def save(self, folder, ending=(0, 0)):
        """Write it into `folder`, which is then a run. Returns that."""
        if ending:
            self.add(END, max(self.clocks.values(), default=0), ending)
        Path(folder).mkdir(parents=True, exist_ok=True)
        with open(Path(folder, f"{self.pid}{-self.start_ms or ''}.preprof"), "wb") as out:
            out.write(b"PREPROF\n" + struct.pack("<II", 1, 0))
            for first in range(0, len(self.records), BLOCK_RECORDS):
                block = b"".join(self.records[first:first + BLOCK_RECORDS])
                out.write(struct.pack("<II", len(block), zlib.adler32(block)) + block)
        return folder
