"""CPython. PREPROF_TEST_PYTHONS has the paths of the interpreters to test, separated by colons."""
import functools
import os
import shutil
import subprocess

import pytest

import harness
from harness import folded, need, preloaded, preprof, share, time_ms
from test_runtimes import WHOLE, under
from test_states import WALL, percent, threads

PROGRAMS = harness.ROOT / "tests/programs/python"
PYTHONS = (os.environ.get("PREPROF_TEST_PYTHONS") or f"/usr/bin/python3:{harness.TOOLS}/bin/python3.13").split(":")
CHAIN = r"<module> \(chain.py\);outer;middle;inner;.*native_spin"


@pytest.fixture(params=PYTHONS)
def python(request):
    harness.build("tests/programs/runtimes/native.c", "-shared", "-fPIC", output="libnative.so")
    return need(request.param)


@functools.cache
def minor_version(python):
    return int(subprocess.check_output([python, "-c", "import sys; print(sys.version_info[1])"]))


def program(name):
    return shutil.copy(PROGRAMS / name, ".")


def test_a_chain_into_native_code_is_named_in_order(python):
    assert preloaded(python, "-I", program("chain.py"), 300).stdout == "done\n"
    if minor_version(python) < 12:
        assert "cannot name its functions" in " ".join(preprof("report").stdout.split())
    else:
        assert share(under(folded(), "native_spin"), WHOLE + CHAIN) >= 95
        assert time_ms(folded(), "_PyEval_EvalFrameDefault") == 0


@pytest.mark.alone
def test_two_threads_are_each_trapped_half_the_time(python):
    # Turns must be long beside the wait for a CPU on a busy machine.
    *fighters, sleeper = map(int, preloaded(python, program("fight.py"), 4, 0.1, env=WALL).stdout.split())
    rows = threads("tid")
    for tid in fighters:
        assert percent(rows[tid], "managed") >= 95
        assert percent(rows[tid], "trapped") == pytest.approx(50, abs=15)
    assert rows[sleeper]["external_us"] >= 0.95 * 4e6  # before and after its sleep, it waits for the lock too
