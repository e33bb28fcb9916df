"""The sources of samples: their weights, the choice between them, and work that keeps step with them."""
import os
import resource

import pytest

from harness import build, figures, folded, info, notes, preloaded, preprof, share, time_ms

IN_STEP = "tests/programs/process/in_step.c"
TICK_JOB = "tests/programs/process/tick_job.c"


def info_with_perf_events():
    recording = info()
    if recording["timer_fallbacks"] and not os.environ.get("CI"):
        pytest.skip("perf events are denied here")
    return recording


@pytest.mark.alone
@pytest.mark.parametrize("rate, engine, ran", [(20, "auto", "timer"), (250, "timer", "timer"), (100, "perf", "perf"),
                                               (997, "auto", "perf"), (20000, "auto", "perf")])
def test_weights_add_up_to_the_cpu_time(rate, engine, ran):
    work = "import time\nwhile time.process_time() < 1.2: bytes(1 << 20) * 4; sum(range(100000))"
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    preloaded("/usr/bin/python3", "-c", work, env={"PREPROF_RATE": rate, "PREPROF_ENGINE": engine})
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used_us = 1e6 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    recording = info_with_perf_events()
    assert recording["engine"] == ran and recording["lost"] == 0
    assert recording["weight_us"] == pytest.approx(used_us - recording["sampler_cpu_us"], rel=0.06, abs=2e6 / rate)


@pytest.mark.alone
@pytest.mark.parametrize("engine", ["auto", "timer"])
def test_no_time_counts_twice_at_a_low_rate(engine):
    """A thread's first sample comes at a random point of the period, so its weight is right to within one period.

    Most of the threads that work for 170 ms get one sample, which stands for all of their time. Those that work
    for two whole periods nearly always get two, which keeps chance out of the total.
    """
    period_us = 125_000
    work = ("import threading, time\n"
            "def work(seconds):\n"
            "    while time.thread_time() < seconds: sum(range(100000))\n"
            "    print(threading.get_native_id(), time.thread_time())\n"
            "    time.sleep(0.2)\n"
            "for seconds in [0.17] * 4 + [0.25] * 8:\n"
            "    (thread := threading.Thread(target=work, args=[seconds])).start(); thread.join()")
    done = preloaded("/usr/bin/python3", "-c", work, env={"PREPROF_RATE": 8, "PREPROF_ENGINE": engine})
    assert (info()["engine"], time_ms(folded(), "not sampled")) == ("timer", 0)

    used_us = {int(tid): 1e6 * float(seconds) for tid, seconds in map(str.split, done.stdout.splitlines())}
    weights_us = {thread["tid"]: thread["weight_us"] for thread in figures("report", "--threads")["threads"]}
    # A timer that has expired is noticed only at the next tick.
    assert {tid: weights_us[tid] for tid in used_us} == pytest.approx(used_us, abs=period_us + 25_000)
    assert sum(weights_us.values()) == pytest.approx(sum(used_us.values()), abs=5 * period_us)


@pytest.mark.alone
def test_a_thread_leaves_perf_events_while_it_switches_context_all_the_time():
    preloaded(build("tests/programs/process/restless.c"))
    info_with_perf_events()
    stacks = folded()
    assert "switch context very often" in preprof("report").stdout
    assert [time_ms(stacks, f"main;{name}") for name in ("before", "restless", "after")] == pytest.approx(
        [300, 900, 600], abs=150)
    # More than ticks can give, even at 300 Hz.
    assert info("--focus", "after")["samples"] > 250


@pytest.mark.alone
def test_a_loop_as_long_as_the_period_is_seen_all_over():
    """A fixed period gives one of its two parts next to everything."""
    preloaded(build(IN_STEP), "loop", 997)
    info_with_perf_events()
    assert share(folded("--focus", "^(heavy|light)$"), "heavy") == pytest.approx(75, abs=8)


@pytest.mark.alone
@pytest.mark.parametrize("rate", [997, 199])
def test_a_thread_that_sleeps_at_every_tick_is_sampled(rate):
    preloaded(build(IN_STEP), "tick", env={"PREPROF_RATE": rate})
    recording = info_with_perf_events()
    assert recording["samples"] > 0.5 * rate * recording["cpu_us"] / 1e6
    assert share(folded(), ";(heavy|light)") > 80


def test_a_job_in_step_with_the_tick_gets_its_share_among_brief_runs():
    """The timer would give it nothing. Fifteen points are five standard deviations even at the timer's rate."""
    own_share = float(preloaded(build(TICK_JOB)).stdout)
    info_with_perf_events()
    assert share(folded("--focus", "^(job|request)$"), "main;job") == pytest.approx(own_share, abs=15)


def test_a_job_in_step_with_the_tick_is_told_where_perf_events_are_denied():
    preloaded(build(TICK_JOB), "denied")
    assert "1 thread ran in step with the kernel's tick" in notes()
    assert info()["in_step_threads"] == 1
