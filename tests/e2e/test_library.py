"""The preloaded library as a file, and how it starts and ends."""
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from harness import LIBRARY, ROOT, build, command_line, folded, info, need, preloaded, run, share, time_ms

BUSY = "tests/programs/record/busy.c"


def symbols(*words):
    return {line.split()[-1].split("@")[0] for line in subprocess.check_output(["nm", *words], text=True).splitlines()}


def test_it_needs_libc_alone_and_exports_only_the_api_and_what_it_interposes():
    assert re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", LIBRARY).stdout) == ["libc.so.6"]
    libc = run("cc", "-print-file-name=libc.so.6").stdout.strip()
    assert symbols("-D", "--defined-only", LIBRARY) - symbols("-D", "--defined-only", libc) == {
        "preprof_interface", "Agent_OnLoad", "__asan_default_options"}


def test_a_musl_child_runs_and_is_listed():
    subprocess.run([need("musl-gcc"), ROOT / BUSY], check=True)
    done = preloaded("sh", "-c", "./a.out; echo $?")
    assert (done.stdout, done.stderr) == ("done\n0\n", "")
    assert info()["unprofiled_processes"] == 1


def test_a_child_under_valgrind_runs_and_is_listed():
    done = preloaded(need("valgrind"), "-q", "--tool=none", "echo", "done")
    assert (done.stdout, done.stderr) == ("done\n", "")
    assert info()["unprofiled_processes"] == 1


@pytest.mark.alone
def test_of_two_copies_one_records():
    copy = shutil.copy(LIBRARY, "./copy.so")
    run(build("tests/programs/process/leave.c"), "return", env={"LD_PRELOAD": f"{LIBRARY} {copy}"}, status=7)
    assert len(list(Path().glob("preprof.data/*/*.preprof"))) == 1
    assert 40 <= time_ms(folded(), ";main;work") <= 80


def test_a_bad_variable_gets_one_line_for_a_whole_tree(folder):
    done = preloaded("sh", "-c", "env true; env echo done; exit 3", env={"PREPROF_RATE": "fast\n\x1b[2J"}, status=3)
    assert done.stdout == "done\n" and re.fullmatch(r"preprof: PREPROF_RATE must be [ -~]*\n", done.stderr)
    assert list(folder.iterdir()) == []


def test_a_complaint_that_cannot_be_written_does_not_end_the_program():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as broken:
        assert subprocess.call(command_line(["true"], {"LD_PRELOAD": LIBRARY, "PREPROF_RATE": "x"}), stderr=broken) == 0
    run("sh", "-c", f"ulimit -f 0; LD_PRELOAD={LIBRARY} /bin/true 2>log")


def test_variables_may_be_written_loosely():
    preloaded("true", env={"PREPROF_MODE": " Wall\r", "PREPROF_RATE": "050 ", "PREPROF_ENGINE": ""})
    assert (info()["mode"], info()["rate_hz"]) == ("wall", 50)


def test_relative_paths_hold_after_a_change_of_directory(folder):
    (folder / "lib").symlink_to(LIBRARY.parent)
    env = {"LD_PRELOAD": "lib/libpreprof.so", "PREPROF_OUTPUT": "a/b c/"}
    done = run("sh", "-c", f"cd / && {build(BUSY)}", env=env)
    assert done.stderr == "" and len(list((folder / "a/b c").iterdir())) == 1
    assert share(folded("a/b c"), ";main;spin") > 90


@pytest.mark.alone
@pytest.mark.parametrize("way", ["return", "exit", "_exit", "_Exit", "quick_exit", "exit_group", "exit call",
                                 "exit instruction", "other thread", "last thread", "handler"])
def test_every_way_to_end_keeps_the_status_and_finishes_the_recording(way):
    preloaded(build("tests/programs/process/leave.c"), way, status=7, timeout=30)
    recording = info()
    assert recording["complete"] and recording["processes"][0]["exit_status"] == 7
    assert 40 <= time_ms(folded(), ";main;work") <= 80


def test_a_recording_can_be_read_while_it_grows(folder):
    words = command_line(["sh", "-c", "while :; do :; done"], {"LD_PRELOAD": LIBRARY})
    with subprocess.Popen(words) as process:
        try:
            counts, deadline = set(), time.monotonic() + 60
            while len(counts) < 4 and time.monotonic() < deadline:
                if any(path.stat().st_size > 1000 for path in folder.glob("preprof.data/*/*.preprof")):
                    assert not info()["complete"]
                    counts.add(info()["samples"])
        finally:
            process.kill()
    assert len(counts) == 4


@pytest.mark.parametrize("mode", ["cpu", "wall"])
def test_a_short_soak(mode):
    done = preloaded(build("tests/programs/process/soak.cc"), 3, env={"PREPROF_RATE": 10000, "PREPROF_MODE": mode})
    stacks = folded("--state=running")
    assert done.stderr == "" and time_ms(stacks, "exceptions.*throw_from") > 0 and time_ms(stacks, "plugins") > 0
