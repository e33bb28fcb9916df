"""Wall mode: all of every thread's life."""
import os
import subprocess
import time
from pathlib import Path

import pytest

from harness import IS_ROOT, LIBRARY, build, command_line, figures, folded, info, preloaded, preprof, time_ms, until

WALL = {"PREPROF_MODE": "wall"}
CONTENDED = "tests/programs/process/contended.c"


@pytest.mark.alone
@pytest.mark.parametrize("engine", ["auto", "timer"])
def test_weights_add_up_to_each_life_and_are_split_by_state(engine):
    done = preloaded(build("tests/programs/process/lives.c"), env={**WALL, "PREPROF_ENGINE": engine})
    lives_ms = {name: float(ms) for name, ms in map(str.split, done.stdout.splitlines())}
    report = figures("report", "--threads")
    threads = {thread["name"]: thread for thread in report["threads"]}
    for name, life_ms in lives_ms.items():
        assert threads[name]["wall_us"] / 1000 >= life_ms
        assert threads[name]["weight_us"] == pytest.approx(threads[name]["wall_us"], rel=0.05), name
    for rival in threads["rival_one"], threads["rival_two"]:
        assert rival["running_us"] == pytest.approx(300_000, rel=0.1)
        assert rival["runnable_us"] > 150_000 > rival["blocked_us"]
    assert threads["sleeper"]["blocked_us"] == pytest.approx(700_000, rel=0.05)
    blocked = folded("--state=blocked")
    assert time_ms(blocked, ";mixed;long_wait") > time_ms(blocked, ";mixed;short_wait") > 0


def test_a_critical_section_is_not_charged_for_the_waits_of_threads_outside_it():
    held_ms = float(preloaded(build(CONTENDED), "lock", env=WALL).stdout)
    stacks = folded()
    assert 0 < time_ms(stacks, "locker;critical") < 1.3 * held_ms
    assert stacks["[waiting for a CPU]"] > 0


def test_a_thread_that_is_preempted_or_woken_waits_where_it_stands():
    preloaded(build(CONTENDED, "-DCOUNT_TICKS"), "spin", env=WALL)
    stacks = folded("--state=runnable")
    assert time_ms(stacks, "spin_one;critical$") > 0 < time_ms(stacks, "spin_two;outside$")
    assert time_ms(stacks, "napper;usleep") > 0


def test_a_crowd_that_waits_for_a_cpu_is_not_asleep():
    lines = preloaded(build(CONTENDED), "crowd", env=WALL).stdout.splitlines()
    threads = {thread["tid"]: thread for thread in figures("report", "--threads")["threads"]}
    for tid, blocked_ms in map(str.split, lines):
        # The end of a thread's last wait is known only to the longest gap between two looks.
        assert threads[int(tid)]["blocked_us"] / 1000 < float(blocked_ms) + 260
    inside = figures("report", "--threads", "--from", "0.3s", "--to", "0.8s")["threads"]
    assert max(thread["weight_us"] for thread in inside) <= 500_000


def test_idle_threads_take_no_disk_and_outlast_a_kill(folder):
    def size():
        return sum(path.stat().st_size for path in folder.glob("preprof.data/*/*"))

    def paused_threads():
        threads = figures("report", "--threads", "--state=blocked", "--focus", "^pause$")["threads"]
        return sum(thread["samples"] > 0 for thread in threads)

    program = build("tests/programs/process/idle.c")
    words = command_line(["prlimit", "--nofile=256", program], {"LD_PRELOAD": LIBRARY, **WALL})
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        until(lambda: size() > 1000 and paused_threads() == 1000, "the stack of every idle thread")
        start_s, before = time.monotonic(), size()
        time.sleep(2)
        bytes_per_s = (size() - before) / (time.monotonic() - start_s)
        process.kill()
    assert 0 < bytes_per_s < 1000
    assert time_ms(folded(), "start_thread;idler;pause") > 1000 * 1700


@pytest.fixture
def tight_cgroup():
    """A new group that may use a fifth of a CPU."""
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    top = Path("/sys/fs/cgroup")
    group = (top / "cpu" if (top / "cpu/cpu.cfs_quota_us").exists() else top) / f"preprof-test-{os.getpid()}"
    if not IS_ROOT or not os.access(group.parent, os.W_OK):
        give_up("no cgroup can be made here")
    group.mkdir()
    try:
        limit = next((path for path in (group / "cpu.cfs_quota_us", group / "cpu.max") if path.exists()), None)
        if not limit:
            give_up("the cgroup has no CPU controller")
        limit.write_text("20000")
        yield group
    finally:
        group.rmdir()


def test_throttling_is_told(tight_cgroup):
    words = command_line([build("tests/hosts/single-threaded.c")], {"LD_PRELOAD": LIBRARY, **WALL})
    subprocess.run(["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', tight_cgroup, *words], check=True)
    recording = info()
    assert recording["throttled"] > 0 and recording["runnable_us"] > 2 * recording["running_us"]
    assert "throttled" in preprof("report").stdout
