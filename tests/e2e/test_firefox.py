"""The firefox export, as Firefox Profiler's command line reads it, and by the rules of Perfetto's importer."""
import contextlib
import json
import os
import re
import socket
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest

import harness
from harness import figures, preprof
from synthetic import BLOCKED, EXEC, RUNNABLE, TRAPPED_MARK, Recording
from test_exports import ODD_NAME
from test_measures import save_phases

CLI = harness.ROOT / "output/page/node_modules/@firefox-devtools/profiler-cli/dist/profiler-cli.js"
IN_KERNEL = 2


def exported(*words):
    preprof("export", "-o", "out.firefox.json", *words)
    return json.loads(Path("out.firefox.json").read_text())


def stack_of(thread, row):
    """The rows of its frames, outermost first."""
    table = thread["stackTable"]
    return [] if row is None else [*stack_of(thread, table["prefix"][row]), table["frame"][row]]


def name_of(thread, frame):
    return thread["stringArray"][thread["funcTable"]["name"][thread["frameTable"]["func"][frame]]]


def sums(profile, key):
    """The weights by what `key` makes of a thread and the frames of a sample."""
    found = Counter()
    for thread in profile["threads"]:
        for stack, weight in zip(thread["samples"]["stack"], thread["samples"]["weight"]):
            found[key(thread, stack_of(thread, stack))] += weight
    return found


def by_stack(profile):
    return sums(profile, lambda thread, frames: ";".join(name_of(thread, frame) for frame in frames))


@contextlib.contextmanager
def firefox_profiler():
    """Gives a function that asks about the export. Its symbol server is a port of ours that takes no connection."""
    if not CLI.exists():
        harness.missing("Firefox Profiler's command line")
    with tempfile.TemporaryDirectory() as sessions, socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        cli, log = [harness.need("node"), CLI], Path(sessions, "test.log")
        options = {"text": True, "env": {**os.environ, "PROFILER_CLI_SESSION_DIR": sessions}}
        # `load` would start the daemon too, but gives it only half a second.
        with subprocess.Popen([*cli, "--daemon", Path("out.firefox.json").resolve(), "--session", "test",
                               "--symbol-server", f"http://127.0.0.1:{server.getsockname()[1]}"], **options) as daemon:
            try:
                harness.until(lambda: log.exists() and re.search("loaded successfully|ERROR", log.read_text()),
                              "the profile to load")
                assert "ERROR" not in log.read_text()
                yield lambda *words: json.loads(subprocess.check_output([*cli, *words, "--json"], **options))
            finally:
                daemon.kill()


def save_server():
    server = Recording("server", wall=True)
    server.run("main;parse", 30).run(["main", ODD_NAME], 20).run("main;read", 5, flags=IN_KERNEL)
    server.run("main;alloc", 8, mark=TRAPPED_MARK).sample("main;parse", 7, activity=RUNNABLE)
    server.collect(55, 8, generation=2)
    server.compile(3, 2, "parse")
    server.sample("worker;wait", 400, thread="helper", activity=BLOCKED)
    server.sample("worker", 6, thread="helper", activity=BLOCKED, mark=TRAPPED_MARK).save("run")
    return Recording("child", wall=True, parent=server.pid).run("main;copy", 11).save("run")


def test_threads_categories_and_markers():
    profile = exported(save_server())
    assert [(thread["processName"], thread["name"], thread["isMainThread"]) for thread in profile["threads"]] == [
        ("server", "main", True), ("server", "helper", False), ("child", "main", True)]
    assert by_stack(profile) == {"main;parse": 37, f"main;{ODD_NAME}": 20, "main;read": 5, "main;alloc": 8,
                                 "worker;wait": 400, "worker": 6, "main;copy": 11}
    names = [category["name"] for category in profile["meta"]["categories"]]
    assert sums(profile, lambda thread, frames: names[thread["frameTable"]["category"][frames[-1]]]) == {
        "JIT": 61, "Kernel": 5, "GC": 8, "Waiting for a CPU": 7, "Waiting": 400, "Trapped": 6}
    main = profile["threads"][0]
    markers = main["markers"]
    assert [(main["stringArray"][name], start, end) for name, start, end in zip(
        markers["name"], markers["startTime"], markers["endTime"])] == [
            ("Compilation", 3, 5), ("GC", 55, 63), ("GC pause", 55, 63)]
    assert markers["data"][0]["method"] == "parse" and markers["data"][1]["generation"] == 2
    assert by_stack(exported("--thread", "helper", "--to", "100ms", "run")) == {"worker;wait": 100}


def test_it_has_what_perfetto_reads():
    """By gecko_trace_tokenizer.cc, which counts samples, and drops a column that has a value of another type."""
    profile = exported(save_server())
    assert Path("out.firefox.json").read_text().startswith('{"meta"')
    for thread in profile["threads"]:
        samples, markers = thread["samples"], thread["markers"]
        assert thread["pid"].isdigit() and samples["time"] == sorted(set(samples["time"]))
        assert set(samples["weight"]) == {1}
        for table in samples, markers, *(thread[f"{name}Table"] for name in ["stack", "frame", "func"]):
            assert {len(column) for column in table.values() if isinstance(column, list)} == {table["length"]}
        assert None not in markers["startTime"] + markers["endTime"] + markers["category"] + samples["stack"]
        assert all(prefix is None or prefix < row for row, prefix in enumerate(thread["stackTable"]["prefix"]))


def test_long_waits_do_not_make_it_huge():
    recording = Recording(wall=True)
    for number in range(4):
        recording.sample("wait", 86_400_000, thread=f"idle {number}", activity=BLOCKED)
    threads = exported(recording.save("run"))["threads"]
    assert sum(thread["samples"]["length"] for thread in threads) <= 1_000_008
    assert sum(threads[0]["samples"]["weight"]) == pytest.approx(86_400_000, abs=1e-3)


def test_a_thread_goes_on_through_an_exec():
    shell = Recording("sh").run("shell", 10)
    shell.add(EXEC, 10, [shell.pid], ["app"])
    shell.save("run", ending=None)
    profile = exported(Recording("app", pid=shell.pid, start_ms=10).run("main", 20).save("run"))
    assert len(profile["threads"]) == 1 and by_stack(profile) == {"shell": 10, "main": 20}


def test_other_measures():
    profile = exported("--measure", "allocated", save_phases())
    assert by_stack(profile) == {"main;churn": 10_000, "main;leak": 600, "work;hold": 5000}
    assert {thread["samples"]["weightType"] for thread in profile["threads"]} == {"bytes"}
    assert by_stack(exported("--measure", "allocations", "run"))["main;churn"] == 10


def test_firefox_profiler_agrees_with_report():
    harness.preloaded(harness.build("tests/programs/views/phases.c"), 60, 60)
    profile = exported()
    thread, = profile["threads"]
    frames = thread["frameTable"]
    lines = sums(profile, lambda thread, rows: (name_of(thread, rows[-1]), frames["line"][rows[-1]]))
    for row in figures("report", "--lines")["lines"]:
        assert row["function"] != "spin" or lines["spin", row["line"]] == pytest.approx(row["self_us"] / 1000, abs=1e-3)
    assert {depth for frame, depth in enumerate(frames["inlineDepth"]) if name_of(thread, frame) == "spin"} == {1}

    with firefox_profiler() as ask:
        functions = {row["name"]: row for row in ask("thread", "functions")["functions"]}
    for row in figures("report")["functions"]:
        if row["function"] in ("main", "first", "second", "spin"):
            shown = functions[row["function"]]
            assert [shown["selfSamples"], shown["totalSamples"]] == pytest.approx(
                [row["self_us"] / 1000, row["total_us"] / 1000], abs=1e-3)


def test_firefox_profiler_has_the_threads_and_the_markers():
    exported(save_server())
    with firefox_profiler() as ask:
        processes = ask("profile", "info", "--all")["processes"]
        markers = ask("thread", "markers", "--thread", "t-0")
    assert sorted((process["name"], len(process["threads"])) for process in processes) == [("child", 1), ("server", 2)]
    assert {kind["markerName"]: kind["count"] for kind in markers["byType"]} == {
        "GC": 1, "GC pause": 1, "Compilation": 1}
