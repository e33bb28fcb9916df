"""Input that is damaged or doubled is reported, and costs no more than it must."""
import gzip
import struct
import tarfile
from pathlib import Path

import pytest

from harness import build, folded, info, preloaded, preprof
from synthetic import Recording

PARITY = 24


def record():
    """A real recording, with a block for each early write."""
    preloaded(build("tests/programs/record/family.c", "-DCOUNT_TICKS"), "thread")
    return next(Path("preprof.data").glob("*/*.preprof")).read_bytes()


def blocks(data):
    """The offset and the first record's type of each."""
    at = 16
    while at < len(data):
        yield at, data[at + 8]
        at += 8 + struct.unpack_from("<I", data, at)[0]


def test_a_damaged_block_is_restored():
    data, whole = record(), folded()
    last_parity = max(at for at, kind in blocks(data) if kind == PARITY)
    starts = [at for at, _ in blocks(data) if at < last_parity]
    for at in starts[0], starts[len(starts) // 2] + 9, last_parity - 1:
        Path("damaged").write_bytes(data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1:])
        assert folded("damaged") == whole
        facts = info("damaged")
        assert facts["complete"] and facts["lost"] == 0 and "were restored" in facts["warnings"][0]


def test_files_that_are_joined_or_given_twice_count_once():
    Recording(pid=1).run("a", 5).save("run")
    Recording(pid=2).run("b", 5).save("run")
    one, other = Path("run/1.preprof"), Path("run/2.preprof")
    Path("joined").write_bytes(one.read_bytes() + other.read_bytes() + one.read_bytes())
    assert folded("joined") == folded("run", one) == {"a": 5, "b": 5}
    assert "is 3 files joined" in preprof("info", "joined").stderr
    assert "has 1 file twice" in preprof("info", "run", one).stderr


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz", "a.tar.zst"])
def test_a_doubled_archive_is_reported(name):
    preprof("archive", "-o", name, Recording().run("main", 5).save("run"))
    assert not preprof("info", name).stderr
    Path("doubled").write_bytes(Path(name).read_bytes() * 2)
    assert "a second archive" in preprof("info", "doubled").stderr and folded("doubled") == {"main": 5}


def test_a_damaged_binary_in_an_archive_is_reported_and_names_nothing():
    record()
    preprof("archive", "-o", "a.tar")
    with tarfile.open("a.tar") as archive:
        binary, = (member for member in archive if member.name.endswith("/program"))
    data = Path("a.tar").read_bytes()
    start, end = binary.offset_data, binary.offset_data + binary.size
    changed = data[start:end].replace(b"work\0", b"fake\0")
    Path("wrong.tar.gz").write_bytes(gzip.compress(data[:start] + changed + data[end:], 1))
    done = preprof("export", "-f", "folded", "wrong.tar.gz")
    assert "is damaged in its member" in done.stderr and "fake" not in done.stdout
