"""The sources of samples: their weights, the choice between them, and work that keeps step with them."""
import os
import resource

import pytest

from harness import build, folded, info, preloaded, preprof, share, time_ms

IN_STEP = "tests/programs/process/in_step.c"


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
    """Most threads get one sample, which stands for all of their time, and none is missed by the ticks."""
    work = ("import threading, time\n"
            "def work():\n"
            "    while time.thread_time() < 0.17: sum(range(100000))\n"
            "    time.sleep(0.2)\n"
            "for _ in range(8): (thread := threading.Thread(target=work)).start(); thread.join()")
    preloaded("/usr/bin/python3", "-c", work, env={"PREPROF_RATE": 8, "PREPROF_ENGINE": engine})
    assert (info()["engine"], time_ms(folded(), "not sampled")) == ("timer", 0)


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
