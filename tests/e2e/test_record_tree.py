"""`preprof record -- PROGRAM` gets each process of the tree once: by the library, or else from outside."""
import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

import live
from harness import PREPROF, ROOT, build, folded, info, need, notes, preprof, run, time_ms, until
from synthetic import CHILD, CHILD_EXIT, EXEC, MS, NOTE, PROGRESS, SETTINGS, Recording

BUSY, SERVER = "tests/programs/record/busy.c", "tests/programs/tree/server.c"
engines = pytest.mark.parametrize("engine", ["auto", "timer"])


def by_command():
    return {row["command"]: row for row in info()["processes"]}


def is_complete():
    """A file that has only just been made cannot be read yet."""
    done = preprof("info", "--json", status=None)
    return done.returncode == 0 and json.loads(done.stdout)["complete"]


def assert_counted_once(pattern, ms, *words):
    """A process may be found late, but weights follow its CPU clock, so twice cannot pass for once."""
    assert 0 < time_ms(folded(*words), pattern) < 1.4 * ms


def test_each_process_is_sampled_in_the_way_that_suits_it():
    build(BUSY, "-static", output="static")
    build(BUSY, output="cleared")
    build(BUSY, output="plain")
    subprocess.run([need("musl-gcc"), ROOT / BUSY, "-o", "musl"], check=True)
    done = preprof("record", "sh", "-c", "./static; env -i ./cleared; ./musl; ./plain; exit")
    assert done.stdout == "done\n" * 4 and "3 processes (static" in done.stderr
    rows = by_command()
    assert len(rows) == len(info()["processes"]) == 5
    for name in "static", "cleared", "musl", "plain":
        row = rows[f"./{name}"]
        assert (row["outside"], row["complete"], row["exit_status"]) == (name != "plain", True, 0)
        assert_counted_once(";spin", 200, "--pid", row["pid"])
    assert not re.search("not be profiled|no ending|outside this input", notes())


@engines
def test_exec_passes_a_process_both_ways(engine):
    build(SERVER, "-static", output="static")
    build(SERVER, output="plain")
    preprof("record", "--engine", engine, "./static",
            input="work 200\nexec ./plain\nfork 1 200\nwork 200\nexec ./static\nwork 200\nfork 1 200\n")
    first, *children = info()["processes"]
    assert first["outside"] and [child["outside"] for child in children] == [False, True]
    assert all(row["complete"] for row in [first, *children])
    assert 0 < time_ms(folded("--pid", first["pid"]), ";in_server") < 720
    for child in children:
        assert_counted_once(";in_child", 200, "--pid", child["pid"])


def test_a_process_that_the_library_steps_out_of_goes_on_from_outside():
    preprof("record", build("tests/programs/tree/step_out.c"))
    assert len(info()["processes"]) == 1
    assert_counted_once("main;before", 100)
    assert_counted_once("main;after", 400)
    assert "was sampled from outside" in notes() and "stopped before the program did" not in notes()


def test_an_orphan_is_followed():
    build(BUSY, "-static")
    preprof("record", "sh", "-c", "(./program &) | cat")
    assert_counted_once(";spin", 200)


def test_a_process_that_is_no_descendant_is_left_alone():
    build(SERVER, "-static")
    with live.running(PREPROF, "record", "--outside", "./program") as record:
        record.stdout.readline()
        run("./program", input="orphan 50\nfork 1 50\n")
        live.order(record, "work 20")
        record.stdin.close()
        assert record.wait() == 0
    assert len(info()["processes"]) == 1


def test_a_tree_that_has_the_library_is_never_touched_from_outside():
    run(need("strace"), "-o", "calls", "-e", "ptrace,perf_event_open,process_vm_readv", "-e", "signal=none", "-qq",
        PREPROF, "record", "sh", "-c", f"{build(BUSY)}; for n in 1 2 3 4 5 6 7 8; do (sh -c 'sleep 0.01; :'); done",
        env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert Path("calls").read_text() == "" and not any(row["outside"] for row in info()["processes"])


def test_outside_puts_nothing_into_the_program():
    show = ["sh", "-c", "env; ls /proc/self/fd; grep Threads /proc/$$/status; cat /proc/$$/limits; exit 7"]
    done = preprof("record", "--outside", "-F", 500, "--mode", "wall", "-o", "out", *show, status=7)
    assert done.stdout == run(*show, status=7).stdout
    facts = info("out")
    assert (facts["engine"], facts["mode"], facts["processes"][0]["exit_status"]) == ("outside", "wall", 7)


def test_outside_says_that_a_program_cannot_run_and_leaves_no_run():
    assert "no-such-program" in preprof("record", "--outside", "no-such-program", status=127).stderr
    assert not list(Path().glob("preprof.data/*"))


def test_a_duration_ends_the_recording_and_not_the_program():
    with live.running(PREPROF, "record", "--outside", "-d", "300ms", build(SERVER)) as record:
        record.stdout.readline()
        until(is_complete, "the end of the recording")
        live.order(record, "work 20")
        record.stdin.close()
        assert record.wait() == 0
    assert time_ms(folded(), "in_server") == 0


@engines
def test_killing_outside_leaves_the_program_running_and_the_recording_whole(engine):
    with live.running(PREPROF, "record", "--outside", "--engine", engine, build(SERVER)) as record:
        program = int(record.stdout.readline())
        live.order(record, "wait")
        live.order(record, "work 100")
        record.send_signal(signal.SIGKILL)
        until(is_complete, "the recorder to finish")
        assert live.order(record, "work 20") == program
        record.stdin.close()
        assert record.stderr.read() == ""
    assert_counted_once("in_server", 100)


def test_where_the_kernel_refuses_the_program_runs_and_that_is_said():
    deny = build("tests/programs/tree/deny.c", output="deny")
    done = run(deny, PREPROF, "record", build(BUSY, "-static"))
    assert done.stdout == "done\n" and re.search("program runs unprofiled: .*(perf|ptrace)", done.stderr)


def test_a_paused_tree_is_not_sampled_from_outside():
    assert "runs unprofiled" in preprof("record", "--paused", build(BUSY, "-static")).stderr
    assert not list(Path().glob("preprof.data/*"))


STOPPED, PIECE, GONE = 1, 2, 3
RUN = "20260101-000000-1"


def image(name, start_ms, outside, **options):
    recording = Recording(start_ms=start_ms, **options)
    recording.add(SETTINGS, start_ms, [0, 1000, 3 if outside else 0])
    return recording.run(name, 100)


def test_time_that_both_have_sampled_counts_for_the_library():
    image("loader", 0, True, pid=50).save(RUN, (PIECE, 0))
    image("main", 90, False, pid=50).save(RUN)
    assert folded(RUN) == {"loader": 90, "main": 100} and len(info(RUN)["processes"]) == 1


def test_another_run_or_process_takes_no_time_away():
    image("first", 0, True, pid=50).save(f"out/{RUN}", (PIECE, 0))
    image("second", 10, False, pid=51).save(f"out/{RUN}")
    image("third", 10, False, pid=50).save(f"out/{RUN}0")
    assert folded("--all-runs", "out") == {"first": 100, "second": 100, "third": 100}


def test_an_end_whose_status_is_unknown_is_no_crash_and_the_parent_may_know_it():
    parent = image("shell", 0, False, pid=50)
    parent.add(CHILD, 1, [51])
    parent.add(EXEC, 1, [51, 0, 0, 1], ["static\0", "/static"])
    parent.add(CHILD_EXIT, 110, [51, 3 << 8])
    parent.save(RUN)
    image("known", 2, True, pid=51, parent=50).save(RUN, (GONE, 0))
    image("unknown", 3, True, pid=52, parent=51).save(RUN, (GONE, 0))
    facts = info(RUN)
    assert [(row["exit_status"], row["outside"]) for row in facts["processes"]] == [(0, False), (3, True), (None, True)]
    assert facts["complete"] and "Warning" not in notes(RUN)
    assert "2 processes (app 51, app 52) were sampled" in notes(RUN)


def test_stepping_out_is_a_loss_only_if_nothing_follows():
    library = image("before", 0, False, pid=50)
    library.add(NOTE, 100, [0], ["the library left"])
    library.save(RUN, (STOPPED, 0))
    assert "stopped before the program did" in notes(RUN)
    image("after", 5000, True, pid=50).save(RUN)
    assert "stopped before the program did" not in notes(RUN) and "The library left" in notes(RUN)
    assert [row["exit_status"] for row in info(RUN)["processes"]] == [0]


def test_children_that_ended_before_they_were_found_count_as_not_sampled():
    parent = image("server", 0, True, pid=50)
    parent.add(PROGRESS, 100, [100 * MS, 0, 0, 1500 * MS])
    parent.save(RUN, (PIECE, 0))
    for pid, ending, earlier_ms in (51, GONE, 0), (52, GONE, 1000), (53, PIECE, 0):
        child = image("child", 1, True, pid=pid, parent=50, earlier_ms=earlier_ms)
        child.add(PROGRESS, 101, [100 * MS, 30 * MS])
        child.save(RUN, (ending, 0))
    assert info(RUN)["unseen_cpu_us"] == 300_000
    assert "300 ms went into processes before preprof had found them" in notes(RUN)
