"""preprof top, in a real terminal and without one."""
import contextlib
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

import harness
import live

CROWD = "tests/programs/top/crowd.c"
QUICK = ["--interval", "100ms", "-F", "99"]


class Terminal:
    """A tmux of its own, whose shell notes the terminal's modes before and after the command, and its status."""

    def __init__(self, words):
        Path("tmp").mkdir()
        Path("tmp").chmod(0o777)
        command = harness.command_line([harness.PREPROF, "top", *QUICK, *words], {"TERM": "screen", "TMPDIR": "tmp"})
        Path("script").write_text(f"""trap : INT; set -m; echo before; stty -g >modes-before
            sh -c 'echo $$ >pid; exec "$@"' sh {shlex.join(command)}
            status=$?
            [ $status != 148 ] || {{ echo suspended; read -r _; fg; status=$?; }}
            echo status $status; exec cat\n""")
        self.tmux("new-session", "-d", "-x", 100, "-y", 30, "sh", "script")

    def tmux(self, *words):
        return subprocess.run([harness.need("tmux"), "-u", "-f", "/dev/null", "-S", "tmux-socket", *map(str, words)],
                              env={"PATH": harness.SEARCH_PATH, "LANG": "C.UTF-8"}, check=True, capture_output=True,
                              text=True).stdout

    def ask(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def shows(self, *patterns):
        """Wait for a screen that has all the patterns, and return it."""
        def look():
            self.screen = self.tmux("capture-pane", "-p")
            return all(re.search(pattern, self.screen, re.M) for pattern in patterns)
        try:
            harness.until(look, patterns)
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.screen}") from None
        return self.screen

    def signal(self, number):
        os.kill(int(Path("pid").read_text()), number)

    def assert_restored(self):
        def modes():
            return subprocess.run(["stty", "-g", "-F", self.ask("pane_tty")], capture_output=True, text=True).stdout
        harness.until(lambda: modes() == Path("modes-before").read_text(), "the terminal's modes")
        harness.until(lambda: (self.ask("alternate_on"), self.ask("cursor_flag")) == ("0", "1"), "the screen")
        self.shows("^before$")

    def assert_nothing_is_left(self):
        self.assert_restored()
        harness.until(lambda: not os.listdir("tmp"), "the folder to go")
        assert not harness.cache().exists()


@contextlib.contextmanager
def top(*words):
    terminal = Terminal(words)
    try:
        yield terminal
    finally:
        terminal.tmux("kill-server")


@pytest.fixture
def crowd():
    with live.ready(harness.build(CROWD), 1, "\033]2;x\a界") as process:
        yield process


def is_gone(pid):
    return live.state_of(pid) == "Z"


def test_the_keys_sort_choose_pause_and_reset(crowd):
    with top("-p", crowd.pid, "--mode", "wall", "--window", "10m") as terminal:
        terminal.shows("wall mode, 99 Hz", "all threads, by self time", " spin_left$", " spin_right$",
                       r"\d  \\x1b]2;x\\x07界$", r"\d+ cut, \d+ lost")
        terminal.press("t")
        terminal.shows("by total time")
        terminal.press("p", "n")
        frozen = terminal.shows(r"^\[paused\]", "by name")
        names = [line.split()[-1] for line in frozen.splitlines() if "libc.so" in line]
        assert len(names) > 1 and names == sorted(names)

        rows = frozen.split("\nThreads")[1].splitlines()[2:]
        place = next(i for i, row in enumerate(rows) if row.endswith(" right"))
        terminal.press("Tab", *["Down"] * place, "Enter")
        chosen = terminal.shows(r"Functions of thread \d+ \(right\)", " spin_right$", "r reset")
        assert "spin_left" not in chosen
        live.let_run(crowd, 300)
        terminal.press("a")
        assert terminal.shows("all threads", " spin_left$").splitlines()[1] == frozen.splitlines()[1]

        terminal.press("h")
        terminal.shows("Reset: forget")
        terminal.press("q")
        terminal.shows("all threads")
        terminal.press("q")
        terminal.shows("^status 0$")
        terminal.assert_nothing_is_left()
    assert crowd.poll() is None


def test_a_reset_forgets_the_samples(crowd):
    with top("-p", crowd.pid, "--window", "10m") as terminal:
        terminal.shows(" spin_left$")
        crowd.send_signal(signal.SIGSTOP)

        def is_empty_after_a_reset():
            terminal.press("r", "h")
            terminal.shows("^Keys")
            terminal.press("h")
            return " 0 samples" in terminal.shows(r"\d samples?,")
        # A sample that was on its way may outlast one reset.
        harness.until(is_empty_after_a_reset, "a reset")


def test_it_follows_the_size_of_the_terminal(crowd):
    with top("-p", crowd.pid) as terminal:
        terminal.shows("total time", " spin_left$")
        for width, height in (1, 1), (5, 3):
            terminal.tmux("resize-window", "-x", width, "-y", height)
        terminal.tmux("resize-window", "-x", 40, "-y", 10)
        screen = terminal.shows(r"\A(.*\n){9}q quit.*\n\Z", r"^ *self .* total  function$", " spin_left$")
        assert "\nThreads" not in screen
        terminal.tmux("resize-window", "-x", 120, "-y", 50)
        terminal.shows(r"\A(.*\n){49}q quit.*\n\Z", "total time", "^Threads")


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 0), (signal.SIGTERM, 143), (signal.SIGKILL, 137)])
def test_the_terminal_is_restored_whatever_ends_it(crowd, number, status):
    with top("-p", crowd.pid) as terminal:
        terminal.shows(" spin_left$")
        assert terminal.ask("alternate_on") == "1"
        terminal.signal(number)
        terminal.assert_nothing_is_left()
        if number != signal.SIGKILL:
            terminal.shows(f"^status {status}$")
    assert crowd.poll() is None


def test_ctrl_z_gives_the_terminal_back_until_it_is_continued(crowd):
    with top("-p", crowd.pid) as terminal:
        terminal.shows(" spin_left$")
        terminal.press("C-z")
        terminal.shows("^suspended$")
        terminal.assert_restored()
        terminal.press("Enter")
        terminal.shows(" spin_left$")
        terminal.press("q")
        terminal.shows("^status 0$")
        terminal.assert_nothing_is_left()


def test_a_programs_output_is_held_and_quitting_ends_it():
    harness.build(CROWD)
    with top("sh", "-c", r"echo $$ >child; printf '\033[2Jsaid\n' | tr J m >&2; exec ./program") as terminal:
        assert "said" not in terminal.shows(" spin_left$")
        terminal.press("o")
        terminal.shows(r"^\\x1b\[2msaid$", "^ready$")
        terminal.press("q", "q")
        terminal.shows("^said\nready\nstatus 0$")
        terminal.assert_nothing_is_left()
        assert is_gone(Path("child").read_text().strip())


def test_a_program_does_not_outlive_a_killed_top():
    harness.build(CROWD)
    with top("sh", "-c", "echo $$ >child; exec ./program") as terminal:
        terminal.shows(" spin_left$")
        terminal.signal(signal.SIGKILL)
        harness.until(lambda: is_gone(Path("child").read_text().strip()), "the program's end")
        terminal.assert_nothing_is_left()


def read_until(stream, word):
    return next(line for line in iter(stream.readline, "") if word in line)


def test_without_a_terminal_a_program_keeps_its_streams_and_status():
    with live.running(harness.PREPROF, "top", *QUICK, "--", harness.build(CROWD), 0) as process:
        assert re.match(r" *\d+\.\d% ", read_until(process.stderr, " spin_left"))
        output, tables = process.communicate("7\n")
    assert (process.returncode, output) == (7, "ready\n")
    assert "\033" not in tables and os.listdir() == ["program"]


def test_without_a_terminal_it_prints_as_many_tables_as_asked(crowd):
    assert live.preprof("top", *QUICK, "-p", crowd.pid, "-n", 2).stdout.count(" cpu mode, 99 Hz") == 2


def test_it_ends_with_the_process(crowd):
    with live.running(harness.PREPROF, "top", *QUICK, "-p", crowd.pid) as process:
        read_until(process.stdout, " spin_right")
        crowd.communicate("0\n")
        assert "the process has ended" in process.communicate()[1] and process.returncode == 0


@pytest.mark.parametrize("words, status, message", [
    ([], 2, "either -p PID or a program"), (["-p", 1, "true"], 2, "either"), (["-F", 0, "true"], 2, "-F is '0'"),
    (["--window", "1h", "true"], 2, "100ms to 10m"), (["-p", 2**22 + 1], 1, "no process"),
    (["./missing"], 127, "cannot run ./missing")])
def test_bad_requests_are_refused(words, status, message):
    assert message in live.preprof("top", *words, status=status).stderr
    assert not os.listdir()
