"""Generated code that is not Python's, in frames of many sizes that earlier calls have left dirty."""
import ctypes
import mmap
import os
import struct


def machine_code(frame_size):
    """It keeps a frame record, takes that much more of the stack, and counts its argument down."""
    if os.uname().machine == "aarch64":
        return struct.pack("<8I", 0xa9bf7bfd, 0x910003fd, 0xd10003ff | frame_size << 10, 0xf1000400, 0x54ffffe1,
                           0x910003bf, 0xa8c17bfd, 0xd65f03c0)
    # push rbp; mov rbp, rsp; sub rsp, FRAME_SIZE; 1: dec rdi; jnz 1b; leave; ret
    return b"\x55\x48\x89\xe5\x48\x81\xec" + struct.pack("<I", frame_size) + b"\x48\xff\xcf\x75\xfb\xc9\xc3"


def generate(frame_size):
    page = mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(machine_code(frame_size))
    return page, ctypes.CFUNCTYPE(None, ctypes.c_long)(ctypes.addressof(ctypes.c_char.from_buffer(page)))


def dirty(depth):
    return list(map(dirty, [depth - 1])) if depth else 0


def run(function):
    dirty(20)
    function(40_000_000)


generated = [generate(size) for size in range(16, 1600, 48)]
for _, one in generated:
    run(one)
