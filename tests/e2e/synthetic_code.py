"""A recording of one JIT function with machine code, lines and a source file."""
import os
from pathlib import Path

from synthetic import CODE_LOAD, EM_AARCH64, EM_X86_64, Recording, uleb

START, HELPER = 0x400000, 0x400100
SOURCE = """\
int before;

int work(int n)
{
\tint sum = 0;
\twhile (n-- > 0) // a line that is long enough to be cut, if anything were to cut it, before THE END
\t\tsum += helper(n);
\treturn sum;
}

int after;
"""
# The bytes and the line of each instruction: a loop around a call of `helper`.
CODE = {EM_X86_64: [("31c0", 5), ("ffcf", 6), ("e8f7000000", 7), ("75f7", 6), ("c3", 8)],
        EM_AARCH64: [("00008052", 5), ("21040071", 6), ("3e000094", 7), ("c1ffff54", 6), ("c0035fd6", 8)]}


def write_source(text=SOURCE, name="work.c"):
    """As it was before any synthetic recording began."""
    path = Path(name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(os.fsencode(text))
    os.utime(path, (1_600_000_000, 1_600_000_000))
    return path


def load(recording, name, code, file, start=START, ms=0):
    """The frame NAME@N is then at its Nth instruction, and NAME@N+ at the last byte of that, as a call is."""
    offset, lines = 0, bytearray()
    for number, (text, line) in enumerate(code):
        lines += uleb(offset) + uleb(line) + os.fsencode(file) + b"\0"
        recording.addresses[f"{name}@{number}"] = start + offset
        offset += len(text) // 2
        recording.addresses[f"{name}@{number}+"] = start + offset - 1
    recording.add(CODE_LOAD, ms, [start, offset, recording.runtime],
                  [name, bytes.fromhex("".join(text for text, _ in code)), bytes(lines)])


def work(machine=EM_X86_64, file=None):
    """30 ms at the loop's head, 20 in `helper`, and 10 at its jump in a call of itself; 40 in another thread."""
    recording = Recording(machine=machine)
    load(recording, "work", CODE[machine], file or write_source())
    load(recording, "helper", CODE[machine][-1:], "", start=HELPER)
    recording.run("main;work@1", 30).run("main;work@2+;helper@0", 20).run("main;work@2+;helper@0;work@2+;work@3", 10)
    return recording.run("work@4", 40, thread="other")
