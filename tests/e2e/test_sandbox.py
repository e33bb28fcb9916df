"""The sampler thread in programs that give up rights, and under filters that it cannot read."""
import contextlib
import os
import re
import subprocess
from pathlib import Path

import pytest

import harness
from harness import LIBRARY, ROOT, build, folded, need, notes, preprof, run, time_ms

RIGHTS = "Uid Gid Groups CapInh CapPrm CapEff CapBnd CapAmb NoNewPrivs Seccomp Seccomp_filters".split()
CALLS = re.findall(r"^PP_SYSCALL\((\w+)", (ROOT / "preload/signal_safe/base/syscalls.def").read_text(), re.M)
needs_root = pytest.mark.skipif(not harness.IS_ROOT, reason="this test needs root")


def rights_of(task):
    status = dict(line.split(":", 1) for line in (task / "status").read_text().splitlines())
    root = os.stat(task / "root")
    return ({key: status[key] for key in RIGHTS}, root.st_dev, root.st_ino,
            {link.name: os.readlink(link) for link in (task / "ns").iterdir()})


def tasks_of(process):
    """The sampler or None, and the newest of the program's threads."""
    tasks = sorted(Path(f"/proc/{process.pid}/task").iterdir(), key=lambda task: int(task.name) != process.pid)
    samplers = [task for task in tasks if (task / "comm").read_text() == "preprof\n"]
    return next(iter(samplers), None), [task for task in tasks if task not in samplers][-1]


def has_left(process):
    return len(os.listdir(f"/proc/{process.pid}/task")) == 1


@contextlib.contextmanager
def confined(how, steps, root=True, env=None):
    program = build("tests/programs/sandbox/confine.c")
    words = harness.command_line([program, how, *steps.split()], {"LD_PRELOAD": LIBRARY, **(env or {})}, root)
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "confined\n"
        yield process
    assert process.returncode == 0


def assert_follows(process):
    sampler, thread = tasks_of(process)
    harness.until(lambda: rights_of(sampler) == rights_of(thread), "the sampler to follow", timeout=20)
    harness.until(lambda: not any(map(os.path.isdir, (sampler / "fd").iterdir())), "no open folder", timeout=20)


@needs_root
@pytest.mark.parametrize("how", ["libc", "handle", "unseen"])
@pytest.mark.parametrize("steps", ["user", "capabilities", "root", "namespaces", "namespaces root user",
                                   "second-thread root user"])
def test_the_sampler_follows_and_goes_on_recording(how, steps):
    with confined(how, steps) as process:
        assert_follows(process)
    assert time_ms(folded(root=True), "confined") > 0 and harness.info(root=True)["complete"]
    assert not list(Path().glob("jail/*"))


@needs_root
def test_the_sampler_of_a_paused_process_follows():
    with confined("unseen", "user", env={"PREPROF_PAUSED": 1}) as process:
        assert_follows(process)


@pytest.mark.parametrize("how", ["libc", "handle"])
@pytest.mark.parametrize("steps", ["filter", "filter-for-all", "filter-for-all filter", "refused-filter",
                                   "unshare-elsewhere"])
def test_the_sampler_comes_under_a_filter_that_it_can_read(how, steps):
    with confined(how, f"new-privileges {steps}", root=False) as process:
        assert_follows(process)
    assert time_ms(folded(), "confined") > 0 and "ends here" not in notes()


@pytest.mark.parametrize("paused", [0, 1])
@pytest.mark.parametrize("steps", ["filter", "landlock"])
def test_the_sampler_leaves_a_sandbox_that_it_cannot_read(steps, paused):
    with confined("unseen", f"new-privileges {steps}", root=False, env={"PREPROF_PAUSED": paused}) as process:
        harness.until(lambda: has_left(process), "the sampler to leave", timeout=20)
    assert "cannot read" in notes()


@needs_root
def test_a_landlock_domain_is_noticed_where_proc_shows_no_change():
    with confined("unseen", "landlock") as process:
        harness.until(lambda: has_left(process), "the sampler to leave", timeout=20)
    assert "cannot read" in notes(root=True)


def test_the_sampler_enters_a_landlock_domain_that_it_can_read():
    """The domain forbids making regular files, so the next piece cannot be made."""
    with confined("libc", "new-privileges landlock", root=False, env={"PREPROF_ROTATE": "100ms"}) as process:
        pieces = set(Path().glob("preprof.data/*/*.preprof"))
        harness.until(lambda: "Not rotated" in notes(), "a refused rotation", timeout=20)
        assert tasks_of(process)[0] and set(Path().glob("preprof.data/*/*.preprof")) == pieces
    assert time_ms(folded(), "confined") > 0


def test_the_sampler_leaves_before_it_could_make_a_filter_for_all_threads_fail():
    with confined("libc", "new-privileges filter filter-for-all", root=False) as process:
        assert has_left(process)
    assert "seccomp call fail" in notes()


def call_number(name):
    return subprocess.check_output(["cc", "-E", "-P", "-include", "sys/syscall.h", "-"], input=f"SYS_{name}",
                                   text=True).split()[-1]


def test_an_unread_filter_that_kills_for_any_one_call_harms_no_program(folder):
    """But for clone, which the trial itself needs; and the calls for which the program dies alone."""
    program = build("tests/programs/sandbox/launch.c")
    sampled = set()
    for name in set(CALLS) - {"clone"}:
        launch = [program, call_number(name), "env"]
        if run(*launch, program, 1, status=None).returncode != 0:
            continue
        done = run(*launch, f"LD_PRELOAD={LIBRARY}", f"PREPROF_OUTPUT={name}", "PREPROF_ROTATE=100ms", "sh", "-c",
                   f"exec {program}", status=None)
        if run(*launch, "sh", "-c", "exit", status=None).returncode == 0:
            assert (name, done.returncode, done.stdout) == (name, 0, "")
            assert re.fullmatch(r"(preprof: cannot record to .*\n)?", done.stderr)
        if "work" in preprof("report", name, status=None).stdout:
            sampled.add(name)
    assert {"perf_event_open", "setgroups", "chroot", "socket"} <= sampled
    assert "forbids calls that sampling needs" in notes("sigaltstack")
    assert not list(folder.glob("core*"))


@needs_root
def test_an_unread_filter_that_allows_few_options_of_prctl_lets_a_setuid_program_be_started():
    run("install", "-m", "4755", "/bin/true", "setuid", root=True)
    run(build("tests/programs/sandbox/few-options.c"), "env", f"LD_PRELOAD={LIBRARY}", "sh", "-c", "exec ./setuid")


def test_a_filter_that_kills_for_the_trial_keeps_the_library_out_if_it_was_seen():
    program = build("tests/programs/sandbox/launch.c")
    assert harness.preloaded(program, call_number("clone"), program).stderr == ""
    assert harness.info()["unprofiled_processes"] == 1


@needs_root
def test_the_trial_does_not_become_the_init_of_a_new_pid_namespace():
    program = build("tests/programs/sandbox/launch.c")
    done = run("unshare", "--pid", program, call_number("sync"), "env", f"LD_PRELOAD={LIBRARY}", "sh", "-c",
               "/bin/echo forked; :", root=True)
    assert (done.stdout, done.stderr) == ("forked\n", "")


@pytest.mark.alone
def test_perf_events_are_used_under_a_filter_that_allows_them():
    program = build("tests/programs/sandbox/launch.c")
    run(program, call_number("sync"), "env", f"LD_PRELOAD={LIBRARY}", program)
    assert "perf events are not available" not in notes() and time_ms(folded(), "main;work") > 0


@needs_root
@pytest.mark.parametrize("current, is_sampled", [(49, True), (50, False)])
def test_a_child_gets_no_sampler_once_half_of_pids_max_is_taken(current, is_sampled):
    """The cgroup's files are made up, in a mount namespace."""
    program = build("tests/programs/sandbox/launch.c")
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    group = f"/sys/fs/cgroup/pids{groups['pids']}" if "pids" in groups else f"/sys/fs/cgroup{groups['']}"
    script = f"""mount -t tmpfs none /sys/fs/cgroup && mkdir -p "$1" && cd "$1" && echo 100 >pids.max &&
        echo {current} >pids.current && cd - && LD_PRELOAD={LIBRARY} exec sh -c '{program}; :'"""
    run("unshare", "--mount", "sh", "-c", script, "sh", group, root=True)
    assert (time_ms(folded(root=True), "main;work") > 0) == is_sampled
    assert ("pids.max" in notes(root=True)) != is_sampled


@needs_root
def test_under_gvisor_a_program_runs_unharmed_and_the_recording_says_why_it_is_empty(folder):
    program = build("tests/hosts/cpu-no-eintr.c")
    run(need("runsc"), f"--root={folder}/state", "--network=none", "--ignore-cgroups", "do", "--force-overlay=false",
        f"--cwd={folder}", "env", f"LD_PRELOAD={LIBRARY}", program, root=True)
    assert "gVisor" in notes(root=True)
