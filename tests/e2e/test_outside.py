"""What the outside sampler makes of one process: stacks, weights, binaries and pieces."""
import contextlib
import os
import re
import signal
from pathlib import Path

import pytest

import live
from harness import CPU, PREPROF, ROOT, build, figures, folded, info, need, notes, preprof, run, share, time_ms, until

SCENES = "tests/programs/outside/scenes.c"
# How /proc begins the line of a thread in these calls.
EPOLL_WAIT, READ_OF_INPUT = {"x86_64": ("232 ", "0 0x0 "), "aarch64": ("22 ", "63 0x0 ")}[CPU]
ways = pytest.mark.parametrize("engine", ["auto", "timer"], ids=["perf", "stops"])


@contextlib.contextmanager
def scenes():
    build(SCENES)
    build(SCENES, "-DPLUGIN", "-shared", "-fPIC", output="plugin.so")
    with live.running("./program") as process:
        process.stdout.readline()
        yield process


@contextlib.contextmanager
def recorded(process, *words, under=()):
    with live.recording(process, *words, under=under) as record:
        yield
        live.stop(record)


def until_in_call(process, start):
    """Until one of its threads is blocked in a call whose line in /proc starts so."""
    def is_in_call(task):
        with contextlib.suppress(OSError):
            return (task / "syscall").read_text().startswith(start)

    until(lambda: any(map(is_in_call, live.tasks(process))), f"the system call {start}")


def until_reading(process):
    """Until one of its threads is blocked in a read of its standard input."""
    until_in_call(process, READ_OF_INPUT)


def without_ptrace():
    return [build("tests/programs/tree/deny.c", "-DALLOWS_PERF", output="deny")]


@ways
def test_a_stack_deeper_than_perf_copies_is_whole(engine):
    with scenes() as process, recorded(process, "--engine", engine):
        live.order(process, "deep 400")
    stacks = folded()
    whole_ms = time_ms(stacks, r"^_start;.*;main;(descend;){2000}bottom")
    assert whole_ms > 0
    # The one perf sample that shows the depth is cut, and says so.
    assert time_ms(stacks, r"^\[truncated\];.*bottom") <= 1.1
    assert time_ms(stacks, "bottom") == pytest.approx(whole_ms, abs=1.1)


@ways
def test_system_time_has_its_stack_and_the_weights_add_up(engine):
    with scenes() as process, recorded(process, "--engine", engine):
        live.order(process, "kernel 400")
    stacks = folded()
    assert time_ms(stacks, r";main;in_kernel;\w*read") > 0
    assert 370 < sum(stacks.values()) + info()["lost_us"] / 1000 < 430


@ways
def test_the_command_does_without_what_came_after_linux_4_18(engine):
    old = ["setarch", "--uname-2.6",
           build("tests/programs/tree/deny.c", "-DALLOWS_PERF", "-DALLOWS_PTRACE", "-DAS_LINUX_4_18", output="old")]
    with scenes() as process:
        with recorded(process, "--engine", engine, under=old):
            live.order(process, "kernel 200")
        until_reading(process)
        assert "blocked in read" in run(*old, PREPROF, "dump", "-p", process.pid).stdout
    assert time_ms(folded(), r"^_start;.*;main;in_kernel") > 0
    run(*old, PREPROF, "record", "-o", "tree", "--engine", engine, "--", "sh", "-c", "env -i ./program; :",
        input="kernel 300\n")
    assert time_ms(folded("tree"), r"^_start;.*;main;in_kernel") > 0


def test_with_perf_events_alone_what_is_missing_is_shown():
    with scenes() as process, recorded(process, "--mode", "wall", under=without_ptrace()):
        for order in "load ./plugin.so", "plugin 150", "deep 150":
            live.order(process, order)
    stacks = folded()
    assert time_ms(stacks, r"^_start;.*;main;in_plugin") > 0
    assert time_ms(stacks, "bottom") == time_ms(stacks, r"^\[truncated\];(descend;)+bottom") > 0
    assert re.search(r"memory may not be read \(.*ptrace_scope.*deep stacks are cut", notes())


@ways
@pytest.mark.parametrize("fate", ["deleted", "replaced"])
def test_a_library_that_has_gone_from_its_path_keeps_its_stacks_and_exported_names(engine, fate):
    with scenes() as process:
        live.order(process, "load ./plugin.so")
        os.unlink("plugin.so")
        if fate == "replaced":
            build(SCENES, "-DPLUGIN", "-Din_plugin=impostor", "-shared", "-fPIC", output="plugin.so")
        with recorded(process, "--engine", engine):
            live.order(process, "plugin 150")
    stacks = folded()
    assert time_ms(stacks, r"^_start;.*;main;in_plugin") > 0
    assert time_ms(stacks, r"impostor|plugin\.so") == 0


@ways
def test_names_and_titles_are_followed(engine):
    with scenes() as process, recorded(process, "--engine", engine):
        for order in "kernel 100", "name worker", "kernel 100":
            live.order(process, order)
        until(lambda: "worker" in preprof("report", "--processes").stdout, "the title")
    assert [row["name"] for row in figures("report", "--threads")["threads"]] == ["worker"]


def test_a_title_that_was_set_before_shows_no_part_of_a_secret():
    with live.running("bash", "-c", "exec -a 'app --password open sesame' cat") as process:
        live.order(process, 1)
        preprof("record", "-p", process.pid, "-d", "10ms", "--mode", "wall")
    assert [row["command"] for row in info()["processes"]] == ["'app --password ***'"]


@pytest.mark.parametrize("orders, is_stopped", [
    pytest.param([f"child {signal.SIGCHLD:d}"], True, id="alone"),
    pytest.param(["poller", f"child {signal.SIGCHLD:d}"], False, id="its SIGCHLD would wake a poller"),
    pytest.param(["child 0"], False, id="its child may be a tracer")])
def test_a_thread_is_not_stopped_where_that_would_harm_another(orders, is_stopped):
    with scenes() as process:
        for order in orders:
            live.order(process, order)
        if "poller" in orders:
            until_in_call(process, EPOLL_WAIT)
        with recorded(process, "--engine", "timer"):
            live.order(process, "kernel 200")
    assert (time_ms(folded(), "in_kernel") > 0) == is_stopped


def test_each_piece_opens_alone_and_old_ones_go():
    preprof("record", "--outside", "--mode", "wall", "--rotate", "1s", "--keep", "2", "--", "sleep", "0.01")
    first, = Path("preprof.data").iterdir()
    preprof("record", "--outside", "--mode", "wall", "--rotate", "1s", "--keep", "2", "--", "sleep", "3.5")
    pieces = sorted(Path().glob("preprof.data/*/*.preprof"))
    assert not first.exists() and len(pieces) <= 3 and pieces[0].name.count("-") == 2
    assert time_ms(folded(pieces[0]), "nanosleep") > 0


@pytest.mark.parametrize("program", ["sqlite3", "python3"])
def test_real_programs_have_whole_stacks_in_few_bytes(program):
    words = {"sqlite3": [":memory:", Path(ROOT / "bench/work.sql").read_text().replace("700000", "250000")],
             "python3": ["-c", Path(ROOT / "bench/work.py").read_text().replace("range(22)", "range(6)")]}
    preprof("record", "--outside", "--", need(program), *words[program])
    stacks = folded()
    seen = {stack: ms for stack, ms in stacks.items() if "[not sampled]" not in stack}
    assert share(seen, r"^\[truncated") < 2
    assert sum(file.stat().st_size for file in Path().glob("preprof.data/*/*.preprof")) < 20000 + 64 * info()["samples"]
