"""`preprof record -p`: processes that are already running, with the library or without."""
import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

import live
from harness import IS_ROOT, PREPROF, build, folded, info, notes, preprof, run, time_ms, until
from live import recording, stop

SERVER = "tests/programs/tree/server.c"
STRANGER = """
import socket, sys
connection = socket.socket(socket.AF_UNIX)
connection.connect("\\0" + sys.argv[1])
connection.sendall(open("wrong", "rb").read())
assert connection.recv(1) == b""
"""
ways = pytest.mark.parametrize("env, engine", ids=["perf", "stops", "library"],
                               argvalues=[({}, "auto"), ({}, "timer"), (live.paused(PREPROF_OUTPUT="own"), "auto")])


@contextlib.contextmanager
def server(env=None, **options):
    if not Path("program").exists():
        build(SERVER)
    with live.running("./program", env=env, **options) as process:
        process.stdout.readline()
        yield process


@ways
def test_a_process_is_recorded_with_its_descendants_and_only_from_now(env, engine):
    with server(env) as process:
        live.order(process, "work 300")
        with recording(process, "--engine", engine) as record:
            for order in "work 150", "fork 1 150", "orphan 150":
                live.order(process, order)
            assert "preprof report" in stop(record)
        assert live.order(process, "work 1") == process.pid
    stacks, facts = folded(), info()
    for function in "in_server", "in_child", "in_orphan":
        assert 0 < time_ms(stacks, rf";{function}\b") < 210
    assert sum(stacks.values()) < 600 and facts["complete"]
    assert {row["outside"] for row in facts["processes"]} == {not env}


def test_children_that_are_there_already_are_recorded_and_several_processes_can_be_named():
    build(SERVER)
    with live.running("sh", "-c", "./program; :") as shell, server() as other:
        child = int(shell.stdout.readline())
        preprof("record", "-p", f"{shell.pid},{other.pid}", "-p", shell.pid, "-d", "50ms", "--mode", "wall")
    assert sorted(row["pid"] for row in info()["processes"]) == sorted([shell.pid, child, other.pid])


def test_each_short_child_of_a_process_with_the_library_is_captured_once():
    with server(live.paused(PREPROF_OUTPUT="own")) as process, recording(process) as record:
        live.order(process, "fork 100 3")
        stop(record, signal.SIGTERM)
    rows = info()["processes"]
    assert len(rows) == len(list(Path().glob("preprof.data/*/*.preprof"))) == 101
    assert all(row["complete"] and row["profiled"] and not row["outside"] for row in rows)
    assert time_ms(folded(), ";in_child") > 0


def test_a_capture_that_is_over_is_not_inherited_and_a_stranger_gets_no_file():
    with server(live.paused(PREPROF_OUTPUT="own")) as process:
        with recording(process) as record:
            recorder, = run("pgrep", "-P", record.pid).stdout.split()
            held = {os.readlink(link) for link in Path(f"/proc/{recorder}/fd").iterdir()}
            name, = {words[7] for words in map(str.split, Path("/proc/net/unix").read_text().splitlines())
                     if f"socket:[{words[6]}]" in held and words[7:] and words[7].startswith("@preprof-forks-")}
            Path("wrong").write_bytes(b"0" * 32 + live.message(live.OK, bytes(8)) + b"PREPROF\n")
            run("/usr/bin/python3", "-c", STRANGER, name[1:])
            stop(record, signal.SIGHUP)
        live.order(process, "fork 2 1")
        assert live.captures(process) == 0
    assert len(list(Path().glob("preprof.data/*/*.preprof"))) == 1


def test_a_process_that_allows_no_more_captures_is_sampled_from_outside():
    with server(live.paused(PREPROF_OUTPUT="own")) as process, contextlib.ExitStack() as others:
        for _ in range(8):
            others.enter_context(live.begin(process, live.collect_request("rate=1"))[0])
        with recording(process) as record:
            live.order(process, "work 100")
            stop(record)
    assert info()["engine"] == "outside" and time_ms(folded(), ";in_server") > 0


@ways
def test_it_follows_an_exec_and_ends_with_the_process(env, engine):
    with server(env) as process, recording(process, "--engine", engine) as record:
        live.order(process, "exec ./program")
        live.order(process, "work 200")
        process.stdin.close()
        said = record.stderr.read()
        assert record.wait() == 0 and f"process {process.pid} ended after" in said
    assert len(info()["processes"]) == 1 and 0 < time_ms(folded(), ";in_server") < 280
    assert "no ending" not in notes()


@ways
def test_killing_it_leaves_the_process_unharmed_and_the_recording_whole(env, engine):
    with server(env) as process:
        live.order(process, "wait")
        for turn in range(3):
            with recording(process, "--engine", engine) as record:
                live.order(process, f"work {10 + turn}")
                record.kill()
                # The recorder holds the pipe until it has finished.
                assert record.stderr.read() == ""
            assert info(*Path().glob(f"preprof.data/*-{record.pid}"))["complete"]
        assert live.order(process, "work 10") == process.pid
        assert {live.status_number(task, "TracerPid") for task in live.tasks(process)} == {0}


def test_a_descendant_that_is_closed_to_us_is_listed_as_not_profiled():
    build(SERVER)
    with live.running("sh", "-c", "./program; :") as shell:
        child = int(shell.stdout.readline())
        live.order(shell, "hide")
        assert f"process {child} " in preprof("record", "-p", shell.pid, "-d", "50ms").stderr
    assert f"1 process (program {child}) could not be profiled: the kernel would not let" in notes()


def test_an_ancestor_can_be_recorded_without_preprof_itself():
    done = run("sh", "-c", f"{PREPROF} record -p $$ -d 50ms --mode wall; echo $$")
    assert [row["pid"] for row in info()["processes"]] == [int(done.stdout)]


def test_what_is_no_process_of_ours_is_refused():
    def refusal(pid):
        said = preprof("record", "-p", pid, status=1).stderr
        assert said.count("\n") == 1 and not Path("preprof.data").exists()
        return said

    assert "there is no process 2147483647" in refusal(2**31 - 1)
    with server() as process:
        live.order(process, "wait")
        thread, = {task.name for task in live.tasks(process)} - {str(process.pid)}
        assert f"is a thread of process {process.pid}" in refusal(thread)
        process.stdin.close()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        until(lambda: len(live.tasks(process)) == 1, "its threads to end")
        assert "has ended" in refusal(process.pid)
    assert "is this preprof" in run("sh", "-c", f"exec {PREPROF} record -p $$", status=1).stderr
    if IS_ROOT:
        with server(root=True) as process:
            assert "only its own user and root" in refusal(process.pid)


def test_where_the_kernel_refuses_it_fails_and_leaves_no_run():
    deny = build("tests/programs/tree/deny.c", output="deny")
    with server() as process:
        assert re.search("perf|ptrace", run(deny, PREPROF, "record", "-p", process.pid, status=1).stderr)
    assert not list(Path().glob("preprof.data/*"))


@pytest.mark.parametrize("words, said", [
    ("-p 0", "must be a process id"), ("-p 1,x", "must be a process id"), ("-p ,", "must be a process id"),
    ("-p -5", "must be a process id"), ("-p 4294967297", "must be a process id"), ("-p 1 true", "takes no program"),
    ("-p 1 -d 0", "must be a duration"), ("-p 1 -d soon", "must be a duration"), ("-d 1s true", "-d goes with"),
    ("-p 1 --paused", "cannot go with -p"), ("--outside --async true", "cannot go with --outside"),
    ("--outside", "name a program"), ("--outside=0 true", "takes no value")])
def test_a_bad_command_line_is_refused(words, said):
    assert said in preprof("record", *words.split(), status=2).stderr
    assert not Path("preprof.data").exists()


@pytest.mark.skipif(not IS_ROOT, reason="only root can record another user's process in other namespaces")
@pytest.mark.parametrize("env", [{}, live.paused(PREPROF_OUTPUT="inside/own")], ids=["outside", "library"])
def test_root_records_a_container_and_keeps_its_binaries(env):
    build(SERVER)
    Path("inside").mkdir()
    if subprocess.run(["unshare", "-mnpf", "true"], check=False).returncode != 0:
        pytest.skip("namespaces are not to be had")
    variables = " ".join(f"{name}={value}" for name, value in env.items())
    script = ("mount -t tmpfs none inside && mv program inside && "
              f"exec setpriv --reuid=65534 --regid=65534 --clear-groups env {variables} inside/program")
    with live.running("unshare", "-mnpf", "--kill-child", "--mount-proc", "sh", "-c", script, root=True) as outer:
        outer.stdout.readline()
        with recording(outer, root=True) as record:
            live.order(outer, "work 200")
            live.order(outer, "fork 1 200")
            stop(record)
    stacks = folded(root=True)
    assert 0 < time_ms(stacks, ";in_server") < 280 and 0 < time_ms(stacks, ";in_child") < 280
