"""Logical stacks for the tasks of preprof.h."""
import re
from pathlib import Path

import pytest

from harness import LIBRARY, build, figures, folded, info, need, preloaded, preprof, run, share, time_ms

TASKS = "tests/programs/api/tasks.c"


def record_enough(record):
    """Five points are six standard deviations of 2,700 samples, for which the timer engine needs a longer run.

    Each thread's first samples are the timer's and weigh a tick, so even at a high rate a run must take seconds.
    """
    record(1)
    if (samples := info()["samples"]) < 2700:
        record(2700 // samples + 1)


@pytest.mark.parametrize("source, flags, shared, heavy, light", [
    ("event_loop.c", [], "checksum_block", "upload;checksum", "download;checksum"),
    ("coroutines.cc", ["-std=c++20"], "scan_rows", "checkout;reserve_stock;query", "browse;query"),
    ("coroutines.cc", ["-std=c++20", "-O0"], "scan_rows", "checkout;reserve_stock;query", "browse;query"),
])
@pytest.mark.alone
def test_an_example_gives_the_shared_function_to_its_roots(source, flags, shared, heavy, light):
    program = build(f"examples/{source}", *flags)
    record_enough(lambda scale: preloaded(program, 4000 * scale, env={"PREPROF_RATE": 3000}))
    stacks = folded("--focus", shared)
    assert share(stacks, f"^{heavy};{shared}") == pytest.approx(75, abs=5)
    assert share(stacks, f"^{light};{shared}") == pytest.approx(25, abs=5)
    assert share(stacks, f"^({heavy}|{light});{shared}") >= 99
    counts = info("--focus", shared)
    assert counts["stitched"] >= 0.99 * counts["samples"]

    assert share(folded("--physical", "--focus", shared), "run_loop|Pool::work") == pytest.approx(100)
    tree = figures("report", "--tree")["tree"]
    # A root that is caught running is a physical frame, and has a row of its own.
    assert any(row["stitched"] for row in tree if row["depth"] == 0 and row["function"] == heavy.split(";")[0])
    assert {row["stitched"] for row in tree if row["function"] == shared} == {False}
    assert f"{light.split(';')[0]} (async)" in preprof("report", "--tree").stdout


def test_no_sample_is_under_the_wrong_root():
    preloaded(build(TASKS), "alternate", env={"PREPROF_RATE": 10_000})
    assert set(folded("--focus", "^for_")) == {"left;shared;for_left", "right;shared;for_right"}


@pytest.mark.alone
def test_only_the_scheduler_is_replaced():
    preloaded(build(TASKS), "shapes")
    stacks = folded("--focus", "^work$")
    shapes = [
        "root;inlined;inlined_callback",
        "root;nested;run_child;dispatch;child",
        "root;parent",
        "root;innermost",
        "(.truncated.;)?root;fiber(;__start_?context)?",
        "root;helper;_start;.*;main;shapes",
        "root;ticks;(tick;){254}.more tasks.;tick",
        "_start;.*;shapes;dispatch;run_no_task;dispatch",
        "_start;.*;shapes;dispatch",
    ]
    for shape in shapes:
        assert time_ms(stacks, f"^{shape};work") == pytest.approx(100, abs=30), shape
    assert share(stacks, f"^({'|'.join(shapes)});work") == pytest.approx(100)
    assert info("--focus", "^work$")["unstitched_us"] == pytest.approx(100_000, abs=30_000)
    assert "no known caller" in preprof("report").stdout


def test_a_recording_grows_with_samples_and_not_with_switches():
    preloaded(build(TASKS), "switch", 10_000_000)
    size = sum(path.stat().st_size for path in Path("preprof.data").rglob("*") if path.is_file())
    assert size < 30_000 + 100 * info()["samples"]


def test_switches_and_states_make_no_system_call():
    run(need("strace"), "-o", "calls", "-e", "signal=none", "-E", f"LD_PRELOAD={LIBRARY}", "-E", "PREPROF_PAUSED=1",
        build(TASKS), "switch", 100_000)
    assert re.search(r"^getppid.*\ngetppid", Path("calls").read_text(), re.M)


@pytest.mark.alone
def test_tasks_past_the_limit_stay_physical_and_the_report_says_why():
    preloaded(build(TASKS), "names")
    stacks = folded()
    assert time_ms(stacks, "^root;early;work") == pytest.approx(200, abs=30)
    assert time_ms(stacks, "name_each;dispatch;work") == pytest.approx(100, abs=30)
    assert "Name tasks by their kind" in " ".join(preprof("report").stdout.split())


def test_a_blocked_thread_is_shown_in_its_task():
    preloaded(build(TASKS), "nap", env={"PREPROF_MODE": "wall"})
    assert time_ms(folded(), "^root;waiting;nap;poll") >= 250


def test_each_piece_and_each_child_describes_its_own_tasks():
    preloaded(build(TASKS), "fork", env={"PREPROF_ROTATE": "150ms"})
    files = Path("preprof.data").rglob("*.preprof")
    sampled = [stacks for path in files if (stacks := folded("--focus", "^work$", path))]
    assert len(sampled) >= 3
    assert all(share(stacks, "^root;early;work") == pytest.approx(100) for stacks in sampled)


def test_asking_for_tasks_where_there_are_none_gets_a_warning():
    preloaded("true", env={"PREPROF_ASYNC": 1})
    assert "--async found no tasks" in preprof("info").stdout
    preloaded("true")
    assert "--async" not in preprof("info").stdout
