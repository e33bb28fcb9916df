"""The split of CPU time into user and kernel."""
import pytest

import harness
from harness import figures, folded, notes, preprof, time_ms
from synthetic import BLOCKED, FROM_PERF, IN_KERNEL, IN_USER, Recording


def save_kinds():
    made = Recording(wall=True).run("main;parse", 40, flags=IN_USER).run("main;parse", 20, flags=FROM_PERF)
    made.run("main;read", 30, flags=FROM_PERF | IN_KERNEL).run("main;either", 10)
    return made.sample("main;wait", 100, activity=BLOCKED).save("run")


def test_the_head_and_each_function_have_the_split():
    assert "CPU time user 60.0%, kernel 30.0%, not known 10.0%" in notes(save_kinds())
    report = figures("report", "--sort", "total", "run")
    assert [report[f"{mode}_us"] for mode in ("user", "kernel", "user_or_kernel")] == [60_000, 30_000, 10_000]
    assert report["functions"][0].items() >= {"function": "main", "user_us": 60_000, "kernel_us": 30_000}.items()


@pytest.mark.parametrize("states, stacks", [("user", {"main;parse": 60}), ("kernel,managed", {"main;read": 30}),
                                            ("kernel,blocked", {"main;read": 30, "main;wait": 100})])
def test_user_and_kernel_are_parts_of_running(states, stacks):
    assert folded("--state", states, save_kinds()) == stacks
    assert "leaves out 10.0% of the CPU time" in preprof("report", "--state", states, "run").stderr


def test_samples_that_do_not_tell_are_not_taken_for_user_time():
    assert "user or kernel: not recorded" in notes(Recording().run("main", 10).save("run"))
    assert folded("--state", "user", "run") == {}


@pytest.mark.parametrize("words", ["--engine timer", "--engine perf", "--outside"])
def test_the_split_is_that_of_getrusage(words):
    own = float(preprof("record", *words.split(), "--", harness.build("tests/programs/views/cpu_modes.c")).stdout)
    info = harness.info()
    # Each figure is of about 250 ticks, so their difference has a deviation of at most 4.5 points.
    assert 100 * info["kernel_us"] / (info["user_us"] + info["kernel_us"]) == pytest.approx(own, abs=23)
    user, kernel = folded("--state", "user"), folded("--state", "kernel")
    assert time_ms(user, "compute") > 4 * time_ms(kernel, "compute")
    assert time_ms(kernel, "ask_kernel") > 4 * time_ms(user, "ask_kernel")
