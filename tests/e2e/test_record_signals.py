"""`preprof record` stands between the program and whoever started it, and neither can tell."""
import contextlib
import os
import pty
import select
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PREPROF, build, command_line, run, until
from live import state_of, status_number

SIGNALS = "tests/programs/record/signals.c"
RECORD = [PREPROF, "record"]


@pytest.fixture(autouse=True, params=[[], ["--outside", "--engine", "timer"]], ids=["library", "outside"])
def way(request, monkeypatch):
    """With --outside two processes stand between, and one of them stops the program for its samples."""
    monkeypatch.setitem(globals(), "RECORD", RECORD + request.param)
    return request.param


@contextlib.contextmanager
def recording(*words, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True, **options}
    with subprocess.Popen(command_line([*RECORD, *words]), **options) as record:
        try:
            yield record
        finally:
            record.kill()


def await_state(pid, states):
    until(lambda: state_of(pid) in states, f"{pid} to be in one of the states {states}")


def finish(record):
    """What the program prints before it ends."""
    record.send_signal(signal.SIGUSR2)
    rest = record.stdout.read()
    assert record.wait() == 0
    return rest


@pytest.mark.parametrize("name", ["TERM", "INT", "KILL", "SEGV", "PIPE"])
def test_it_dies_of_the_signal_that_killed_the_program(name):
    done = run(*RECORD, "sh", "-c", f"ulimit -c 0; kill -{name} $$", status=-signal.Signals["SIG" + name])
    assert "preprof report" in done.stderr


def test_signals_are_passed_on_with_their_values():
    with recording(build(SIGNALS)) as record:
        record.stdout.readline()
        for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1:
            record.send_signal(number)
            assert record.stdout.readline() == f"{number} 0\n"
        run("kill", "-q", 42, "-s", signal.SIGRTMIN + 1, record.pid)
        assert record.stdout.readline() == f"{signal.SIGRTMIN + 1} 42\n"
        assert finish(record) == ""


@pytest.mark.parametrize("way", [[]], indirect=True, ids=["library"])
def test_killing_it_kills_the_program():
    with recording(build(SIGNALS)) as record:
        program = int(record.stdout.readline())
        record.kill()
        await_state(program, "Z")


def test_it_stops_and_continues_with_the_program():
    with recording(build(SIGNALS), process_group=0) as record:
        program = int(record.stdout.readline())
        record.send_signal(signal.SIGTSTP)
        assert os.WSTOPSIG(os.waitpid(record.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
        assert state_of(program) == "T"
        record.send_signal(signal.SIGCONT)
        assert finish(record) == ""


@pytest.mark.parametrize("way", [["--outside", "--engine", "timer"]], indirect=True, ids=["outside"])
def test_daemons_are_not_held_while_the_job_is_stopped():
    start_daemon = "setsid sh -c 'echo $$; while kill -0 $0; do :; done' $$ & "
    with recording("sh", "-c", start_daemon * 4 + "read line", stdin=subprocess.PIPE, process_group=0) as record:
        daemons = [Path("/proc", record.stdout.readline().strip()) for _ in range(4)]
        until(lambda: all(status_number(each, "voluntary_ctxt_switches") > 10 for each in daemons), "samples")
        os.killpg(record.pid, signal.SIGTSTP)
        os.waitpid(record.pid, os.WUNTRACED)
        tracers = [status_number(each, "TracerPid") for each in daemons]
        os.killpg(record.pid, signal.SIGCONT)
        record.communicate()
    assert tracers == [0] * 4


def test_the_program_alone_can_be_stopped_and_continued():
    with recording(build(SIGNALS), process_group=0) as record:
        program = int(record.stdout.readline())
        os.kill(program, signal.SIGSTOP)
        await_state(program, "T")
        os.kill(program, signal.SIGCONT)
        assert finish(record) == ""


def test_a_terminal_signals_the_program_once():
    keyboard, terminal = pty.openpty()
    name = os.ttyname(terminal)
    with recording(build(SIGNALS), start_new_session=True, preexec_fn=lambda: os.open(name, os.O_RDWR)) as record:
        record.stdout.readline()
        # While it is stopped, a second signal could not merge with the first.
        record.send_signal(signal.SIGSTOP)
        await_state(record.pid, "T")
        os.write(keyboard, b"\x03")
        assert record.stdout.readline() == f"{signal.SIGINT} 0\n"
        record.send_signal(signal.SIGCONT)
        os.close(terminal)
        os.close(keyboard)
        assert record.stdout.readline() == f"{signal.SIGHUP} 0\n"
        assert finish(record) == ""


def test_a_signal_to_the_group_reaches_the_program_once():
    with recording(build(SIGNALS), process_group=0) as record:
        record.stdout.readline()
        for numbers in [signal.SIGTERM], [signal.SIGTERM, signal.SIGHUP]:
            # Once this is passed on, it has started up; and what it passed on before has arrived.
            record.send_signal(signal.SIGWINCH)
            assert record.stdout.readline() == f"{signal.SIGWINCH} 0\n"
            record.send_signal(signal.SIGSTOP)
            await_state(record.pid, "T")
            for number in numbers:
                os.killpg(record.pid, number)
                assert record.stdout.readline() == f"{number} 0\n"
            record.send_signal(signal.SIGCONT)
        for number in signal.SIGWINCH, signal.SIGTERM:
            record.send_signal(number)
            assert record.stdout.readline() == f"{number} 0\n"
        left = run("pgrep", "-P", record.pid).stdout.split()
        assert finish(record) == ""
    assert [state_of(pid) for pid in left] == ["Z", "Z"]


def test_a_stop_that_is_at_once_undone_leaves_nothing_stopped():
    with recording(build(SIGNALS), process_group=0) as record:
        record.stdout.readline()
        for gap in range(200):
            os.killpg(record.pid, signal.SIGTSTP)
            sum(range(gap * 100))
            os.killpg(record.pid, signal.SIGCONT)
            record.send_signal(signal.SIGWINCH)
            assert select.select([record.stdout], [], [], 30)[0], gap
            assert record.stdout.readline() == f"{signal.SIGWINCH} 0\n"
        assert finish(record) == ""


def test_a_signal_to_the_witness_alone_costs_the_program_none():
    def witness():
        return run("pgrep", "-x", "-P", record.pid, "cat", status=None).stdout.split()

    with recording(build(SIGNALS)) as record:
        record.stdout.readline()
        first, = until(witness, "the witness")
        os.kill(int(first), signal.SIGTERM)
        until(lambda: first not in witness(), "another witness")
        record.send_signal(signal.SIGWINCH)
        assert record.stdout.readline() == f"{signal.SIGWINCH} 0\n"
        record.send_signal(signal.SIGTERM)
        assert select.select([record.stdout], [], [], 30)[0]
        assert record.stdout.readline() == f"{signal.SIGTERM} 0\n"
        assert finish(record) == ""


def test_ignored_and_blocked_signals_are_inherited():
    show = ["/usr/bin/python3", "-c", "from signal import *; print(getsignal(SIGHUP), getsignal(SIGCHLD), "
            "getsignal(SIGTERM), pthread_sigmask(SIG_BLOCK, []))"]
    setting = ["env", "--ignore-signal=HUP,CHLD", "--block-signal=USR1"]
    assert run(*setting, *RECORD, *show).stdout == run(*setting, *show).stdout


def test_a_reader_sees_the_end_when_the_program_closes_its_output():
    with recording("sh", "-c", "echo all; exec >&-; read -r line", stdin=subprocess.PIPE) as record:
        assert record.stdout.read() == "all\n"
        assert record.poll() is None


def test_a_stderr_that_nobody_reads_leaves_the_status_alone():
    with recording("sh", "-c", "read -r line; exit 3", stdin=subprocess.PIPE, stderr=subprocess.PIPE) as record:
        record.stderr.close()
        record.stdin.close()
        assert record.wait() == 3
