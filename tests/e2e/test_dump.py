"""preprof dump: every thread of a running process, now."""
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

import harness
import live
from live import states
from test_outside import until_reading

CROWD = "tests/programs/top/crowd.c"


def dump(process, *words, **options):
    return live.preprof("dump", "-p", process.pid, *words, **options).stdout


def threads_of(process, **options):
    return harness.figures("dump", "-p", process.pid, env=live.own(), **options)["threads"]


def functions(thread):
    return [frame["function"] for frame in thread["frames"]]


def settle(process, busy=2):
    harness.until(lambda: states(process).count("R") == busy and set(states(process)) <= set("RS"), "the waits")


def test_a_thousand_threads_have_their_states_and_lines_and_are_grouped():
    line = (harness.ROOT / CROWD).read_text().split("idle's line")[0].count("\n") + 1
    with live.ready(harness.build(CROWD), 1000) as process:
        settle(process)
        threads = threads_of(process)
        text = dump(process)
        assert [thread["tid"] for thread in threads] == sorted(int(task.name) for task in live.tasks(process))
    idlers = [thread for thread in threads if thread["name"] == "idler"]
    assert len(idlers) == 1000
    for thread in idlers:
        assert (thread["state"], thread["syscall"], thread["complete"]) == ("blocked", "read", True)
        frame = thread["frames"][functions(thread).index("idle")]
        assert (Path(frame["file"]).name, frame["line"]) == ("crowd.c", line)
    assert "1,003 threads: " in text and "1,000 threads: blocked in read" in text
    assert text.count(f"crowd.c:{line}\n") == 1
    assert re.search(r'Thread \d+ "left": running\n', text)
    assert os.listdir() == ["program"]


def test_a_stopped_process_is_read_and_stays_stopped():
    with live.ready(harness.build(CROWD), 1) as process:
        process.send_signal(signal.SIGSTOP)
        harness.until(lambda: set(states(process)) == {"T"}, "the stop")
        threads = {thread["name"]: thread for thread in threads_of(process)}
        harness.until(lambda: set(states(process)) == {"T"}, "the stop")
        process.send_signal(signal.SIGCONT)
        process.communicate("7\n")
        assert process.returncode == 7
    assert {thread["state"] for thread in threads.values()} == {"stopped"}
    assert "spin_left" in functions(threads["left"]) and "idle" in functions(threads["idler"])


def test_names_stay_text():
    with live.ready(harness.build(CROWD), 1, "a\033[2J\\\nb") as process:
        text = dump(process)
        assert "a\033[2J\\\nb" in [thread["name"] for thread in threads_of(process)]
    assert '"a\\x1b[2J\\\\x0ab"' in text and "\033" not in text


def test_python_frames_are_among_the_native_ones():
    Path("app.py").write_text("import sys\ndef serve():\n    print('ready', flush=True); sys.stdin.read()\nserve()\n")
    with live.ready("/usr/bin/python3", "app.py") as process:
        settle(process, busy=0)
        thread, = threads_of(process)
    frame = thread["frames"][functions(thread).index("serve")]
    assert (Path(frame["file"]).name, frame["line"], thread["syscall"]) == ("app.py", 3, "read")


@pytest.mark.node
def test_the_library_gives_the_names_that_cannot_be_had_from_outside():
    shutil.copy(harness.ROOT / "tests/programs/top/app.js", ".")
    with live.ready(harness.need("node"), "app.js", env=live.paused()) as process:
        until_reading(process)
        text = dump(process)
    assert re.search(r"\n    awaitOrders  at \S*app.js:4\n", text) and "does not name" not in text


@pytest.mark.parametrize("words, status, message", [
    ([], 2, "name the process"), (["-p", "x"], 2, "process id"), (["-p", "1,2"], 2, "one process at a time"),
    (["-p", 2**22 + 1], 1, "no process")])
def test_bad_requests_are_refused(words, status, message):
    assert message in harness.preprof("dump", *words, status=status).stderr


def test_a_thread_that_cannot_be_stopped_does_not_hold_it_up():
    Path("stuck.c").write_text("""#include <stdio.h>
        #include <unistd.h>
        int main(void) { char byte; puts("ready"); fflush(stdout); if (vfork() == 0) _exit(read(0, &byte, 1)); }""")
    with live.ready(harness.build(Path("stuck.c").resolve())) as process:
        harness.until(lambda: states(process) == ["D"], "the wait")
        assert ": blocked uninterruptibly" in dump(process)
