"""Locks: who waited, what the holder was doing, and deadlocks."""
import gzip
import re
import subprocess
from pathlib import Path

import pytest

from harness import (FLAGS, LIBRARY, ROOT, build, command_line, figures, folded, need, notes, preprof, run, time_ms,
                     until)
from synthetic import Recording

FOLDER = "tests/programs/locks"
BOTH_WAYS = pytest.mark.parametrize("way", [[], ["--outside"]], ids=["library", "outside"])
DEADLOCKS = [["joined", "the end"], ["lost"], ["ring[0]", "ring[1]", "ring[2]"], ["twice"]]


def record(*words, way=()):
    preprof("record", "--mode", "wall", *way, "--", *words, stdin=subprocess.DEVNULL)


def play(scene, *flags, way=()):
    record(build(f"{FOLDER}/scenes.c", *flags), scene, way=way)


def locks(*words):
    return {lock["name"]: lock for lock in figures("locks", *words)["locks"]}


def held_in(lock, function):
    return sum(holder["weight_us"] for holder in lock["holders"] if function in holder["stack"])


def callers(lock):
    return {waiter["function"] for waiter in lock["waiters"]}


def names_in(deadlocks):
    return sorted(sorted(wait["lock"]["name"] or "the end" for wait in each["waits"]) for each in deadlocks)


@BOTH_WAYS
def test_each_kind_of_lock_has_its_name_its_waiter_and_its_holder(way):
    play("kinds", way=way)
    found = locks()
    for name in "plain", "timed", "recursive", "checking", "robust", "inheriting", "server.queues[2].lock":
        assert (found[name]["kind"], callers(found[name])) == ("mutex", {"want_mutex"}), name
        assert held_in(found[name], "nap") > 0, name
    assert "want_condition" in callers(found["retaken"]) and held_in(found["retaken"], "nap") > 0
    for name in "written", "rewritten":
        assert found[name]["kind"] == "read-write lock" and held_in(found[name], "nap") > 0
    assert held_in(found["being_read"], "[held by readers]") > 0 == held_in(found["being_read"], "main")
    report = figures("locks")
    assert any(lock["kind"] == "stdio lock" and held_in(lock, "nap") > 0 for lock in report["locks"])
    assert re.search(r"mutex at 0x[0-9a-f]+ in want_mutex", preprof("locks").stdout)
    assert report["deadlocks"] == []
    assert sum(folded("--measure=contention").values()) == pytest.approx(report["waited_us"] / 1000, abs=1)


def test_a_stripped_static_program_has_holders_but_no_names():
    play("kinds", "-static", "-s")
    held = [lock for lock in figures("locks")["locks"] if lock["unknown_holder_us"] < lock["waited_us"]]
    assert len(held) >= 11 and {lock["name"] for lock in held} == {None}


@BOTH_WAYS
def test_idle_waits_are_no_contention(way):
    play("idle", way=way)
    assert time_ms(folded(), "want_barrier") > 0
    # Threads that start together may meet in one of libc's locks.
    waiters = {caller for lock in figures("locks")["locks"] for caller in callers(lock)}
    assert not waiters & {"want_semaphore", "want_condition", "want_end", "want_barrier"}


@BOTH_WAYS
def test_the_holder_is_followed_through_one_long_wait(way):
    play("relay", way=way)
    lock = locks("--focus", "want_mutex")["plain"]
    assert callers(lock) == {"want_mutex"}
    assert held_in(lock, "first_turn") > 0 < held_in(lock, "second_turn")
    tid = lock["waiters"][0]["threads"][0]["tid"]
    assert locks("--thread", tid)["plain"]["holders"] == lock["holders"]
    parts_us = [figures("locks", "--thread", tid, f"{limit}=400ms")["waited_us"] for limit in ("--to", "--from")]
    assert sum(parts_us) == pytest.approx(figures("locks", "--thread", tid)["waited_us"], abs=2)


def test_code_outside_a_brief_critical_section_is_never_charged():
    play("brief")
    assert time_ms(folded(), "alternate;outside") > 0
    stacks = folded("--measure=contention")
    assert time_ms(stacks, "brief;nap") > 0 == time_ms(stacks, "alternate;outside")


def test_the_holder_of_a_shared_mutex_is_found_in_its_own_process():
    play("shared")
    lock = next(lock for lock in figures("locks")["locks"] if lock["shared"])
    holders = [holder for holder in lock["holders"] if "nap" in holder["stack"]]
    assert holders[0]["threads"][0]["pid"] != lock["waiters"][0]["threads"][0]["pid"]


def test_deadlocks_are_named_while_they_last_and_after_a_kill():
    def recorded():
        return list(Path().glob("preprof.data/*/*.preprof")) and preprof("locks", status=None).stdout

    words = command_line([build(f"{FOLDER}/scenes.c"), "deadlocks"], {"LD_PRELOAD": LIBRARY, "PREPROF_MODE": "wall"})
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"stuck\n"
            until(lambda: (recorded() or "").count("Deadlock, from") == 4, "the recording to show the deadlocks")
        finally:
            process.kill()
    deadlocks = figures("locks")["deadlocks"]
    assert names_in(deadlocks) == DEADLOCKS
    assert "Warning Deadlock" in notes()


def test_dump_names_deadlocks_and_each_waiters_lock():
    words = command_line([build(f"{FOLDER}/scenes.c"), "deadlocks"])
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"stuck\n"
            dump = figures("dump", "-p", process.pid)
            text = preprof("dump", "-p", process.pid).stdout
        finally:
            process.kill()
    assert names_in(dump["deadlocks"]) == DEADLOCKS
    assert sum(deadlock["threads_behind"] for deadlock in dump["deadlocks"]) == 1
    assert sum(thread["waits_for"] is not None for thread in dump["threads"]) == 8
    assert "Deadlock of 3 threads" in text and "for twice, held by itself" in text


def test_a_wait_that_has_ended_is_no_deadlock():
    play("rescued")
    assert "twice" in locks() and figures("locks")["deadlocks"] == []


def test_cpp_locks_and_the_table_of_waits_name_the_programs_own_caller():
    record(build(f"{FOLDER}/wrappers.cc"))
    found = locks()
    assert callers(found["shop::till.drawer"]) == {"sell"} and callers(found["shop::till.prices"]) == {"quote"}
    assert held_in(found["shop::till.drawer"], "count_money") > 0
    waits = {wait["caller"] for wait in figures("report")["waits"]}
    assert {"sell", "quote"} <= waits and not [name for name in waits if re.match("std::|__gthread", name or "")]
    preprof("export", "--measure=contention", "-o", "locks.pb.gz")
    assert re.search(b"contentions.*delay", gzip.decompress(Path("locks.pb.gz").read_bytes()), re.S)


def test_a_rust_mutex_has_waiters_and_an_unknown_holder():
    Path("ledger.rs").write_text((ROOT / FOLDER / "ledger.rs").read_text())
    run(need("rustc"), "-O", "-g", "ledger.rs")
    record("./ledger")
    found = locks()
    assert callers(found["ledger::LEDGER"]) == {"ledger::book"}
    assert found["ledger::LEDGER"]["unknown_holder_us"] == found["ledger::LEDGER"]["waited_us"]
    assert not [name for name in found if "BELL" in (name or "")]
    assert "ledger::book" in {wait["caller"] for wait in figures("report")["waits"]}


def test_the_interpreter_lock_is_charged_to_the_python_function_that_holds_it():
    Path("gil.py").write_text((ROOT / FOLDER / "gil.py").read_text())
    record(need("python3"), "gil.py")
    assert any("tick" in caller for caller in callers(locks()["GIL"]) if caller)
    assert time_ms(folded("--measure=contention"), "hog.*usleep") > 0


def test_threads_that_take_turns_at_the_interpreter_lock_are_not_deadlocked():
    Path("turns.py").write_text("import threading\n"
                                "def spin(): [0 for _ in range(3_000_000)]\n"
                                "threading.Thread(target=spin).start(); spin()\n")
    record(need("python3"), "turns.py", way=["--outside"])
    assert figures("locks")["deadlocks"] == []


def test_musl_has_the_holders_of_all_but_plain_mutexes():
    subprocess.run([need("musl-gcc"), *FLAGS, "-static", ROOT / FOLDER / "scenes.c", "-o", "program"], check=True)
    record("./program", "kinds")
    found = locks()
    assert callers(found["plain"]) == callers(found["recursive"]) == {"want_mutex"}
    assert found["plain"]["unknown_holder_us"] == found["plain"]["waited_us"]
    assert found["recursive"]["unknown_holder_us"] < found["recursive"]["waited_us"]


def test_a_recording_of_cpu_time_is_told_how_to_get_locks():
    run_folder = Recording().run("main", 5).save("run")
    for words in ["locks"], ["report", "--measure=contention"]:
        assert "--mode wall" in preprof(*words, run_folder, status=1).stderr
