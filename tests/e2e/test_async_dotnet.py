"""Logical stacks on the real .NET, and the names by which its boundaries are known."""
import os
import re
import subprocess
from pathlib import Path

import pytest

import dotnet
from harness import folded, info, preloaded, preprof, run, share, time_ms
from test_async import record_enough

AWAITS = "tests/programs/async/Awaits.cs"
WAYS = {
    "delay": "Awaits.AfterDelay",
    "yield": "Awaits.AfterYield",
    "channel": "Awaits.AfterChannel",
    "run": "Awaits.InRun",
    "lambda": r"Awaits.InLambda;Awaits\+<>c__DisplayClass\w+.<InLambda>b__0",
    "value": "Awaits.AfterValueTask",
    "all": "Awaits.InWhenAll;Task.WhenAll;Awaits.AfterDelay",
    "inline": "Awaits.AfterInline",
    "before": "Awaits.BeforeWait",
}
BOX = r"System.Runtime.CompilerServices.AsyncTaskMethodBuilder\+AsyncStateMachineBox<[^;]*<{}>d__\d+>"


def record(*arguments, **env):
    preloaded(*dotnet.build(AWAITS), *arguments, env={"PREPROF_ASYNC": 1, **env})


@pytest.mark.dotnet
@pytest.mark.alone
def test_the_shared_function_goes_to_the_right_roots():
    record_enough(lambda scale: record(80 * scale, 1_500_000, *WAYS, PREPROF_RATE=2000))
    stacks = folded("--focus", r"Awaits\.Spin")
    assert share(stacks, "^Awaits.Heavy;.*ForHeavy") == pytest.approx(75, abs=5)
    assert share(stacks, "^Awaits.Light;.*ForLight") == pytest.approx(25, abs=5)
    assert time_ms(stacks, "Awaits.Heavy;.*ForLight|Awaits.Light;.*ForHeavy") == 0
    counts = info("--focus", r"Awaits\.Spin")
    assert counts["stitched_us"] >= 0.95 * counts["weight_us"]
    for way, chain in WAYS.items():
        # On a busy machine some tasks are over before they are awaited, and have a gap in their chains.
        whole = f"^Awaits.(Heavy|Light);Awaits.Shared;{chain};Awaits.For(Heavy|Light);Awaits.Spin"
        assert time_ms(stacks, whole) > 0, way
    chains = "|".join(WAYS.values())
    assert share(stacks, rf"^Awaits.(Heavy|Light);(Awaits.Shared;({chains});Awaits.For|.*\[unrecorded)") >= 95
    assert time_ms(folded(), r"AsyncStateMachineBox|ExecutionContext\.Run|d__\d+\.MoveNext") == 0
    assert share(folded("--show-hidden", "--focus", r"Awaits\.Spin"), "^(?!clone3).*System.(Threading|Runtime)") >= 95


def test_a_thread_that_waits_for_a_cpu_stays_in_the_task_of_its_stack():
    """A rival spins on the same CPU, so that much of the time is runnable."""
    cpu = str(min(os.sched_getaffinity(0)))
    with subprocess.Popen(["taskset", "-c", cpu, "timeout", "60", "sh", "-c", "while :; do :; done"]) as rival:
        try:
            preloaded("taskset", "-c", cpu, *dotnet.build(AWAITS), 15, 12_000_000, "delay",
                      env={"PREPROF_ASYNC": 1, "PREPROF_MODE": "wall"})
        finally:
            rival.terminate()
    # Each spin outlasts several time slices. One whose delay is over before it is awaited has no task in either state.
    running, runnable = (info("--focus", r"Awaits\.Spin", "--state", state) for state in ("running", "runnable"))
    stitched = [counts["stitched_us"] / counts["weight_us"] for counts in (running, runnable)]
    assert stitched[1] > 0.75 * stitched[0] > 0


@pytest.mark.dotnet
def test_boundaries_are_found_in_hot_code_too():
    """The optimizing JIT inlines most of the frames that resume a task."""
    record(1500, 60_000, "yield", "run", DOTNET_TC_CallCountingDelayMs=0)
    stacks = folded("--focus", r"Awaits\.Spin")
    assert share(stacks, "^Awaits.Heavy;.*ForHeavy|^Awaits.Light;.*ForLight") >= 95
    assert time_ms(stacks, "Awaits.Heavy;.*ForLight|Awaits.Light;.*ForHeavy") == 0


def resumption(method):
    """The frames that resume `method`, from the leaf to the root."""
    box = BOX.format(method)
    return [f"Awaits.{method}", box + ".ExecutionContextCallback", r"System.Threading.ExecutionContext.Run\w+",
            box + ".MoveNext"]


@pytest.mark.parametrize("way, frames", [
    ("yield", [*resumption("AfterYield"), "System.Threading.ThreadPoolWorkQueue.Dispatch"]),
    ("run", ["System.Threading.Tasks.Task.ExecuteWithThreadLocal", "System.Threading.ThreadPoolWorkQueue.Dispatch"]),
    ("inline", [*resumption("AfterInline"), "System.Threading.Tasks.Task.RunContinuations", *resumption("Finisher"),
                "System.Threading.Tasks.Task.RunContinuations", "System.Threading.ThreadPoolWorkQueue.Dispatch"]),
])
def test_the_physical_stack_has_the_boundaries_in_order(way, frames):
    record(5, 5_000_000, way)
    stacks = folded("--physical", "--show-hidden", "--focus", r"Awaits\.Spin")
    leaf_first = {";".join(reversed(stack.split(";"))): ms for stack, ms in stacks.items()}
    # A task that is over before it is awaited is not resumed, and the scheduler decides how many are.
    assert time_ms(leaf_first, "Awaits.Spin;([^;]+;)*?" + ";([^;]+;)*?".join(frames) + ";") > 0


def test_a_task_without_events_keeps_its_physical_stack_and_is_counted():
    record(10, 2_000_000, "pooled")
    assert share(folded("--focus", r"Awaits\.Spin"), "WorkerThreadStart;Awaits.Pooled;Awaits.For") >= 95
    counts = info("--focus", r"Awaits\.Spin")
    assert (counts["stitched"], counts["unstitched"]) == (0, counts["samples"])


@pytest.mark.dotnet
def test_without_the_option_methods_are_named_and_the_report_points_to_it():
    record(10, 3_000_000, "yield", PREPROF_ASYNC=0)
    assert share(folded("--focus", r"Awaits\.Spin"), "WorkerThreadStart;Awaits.AfterYield;Awaits.For") >= 95
    assert "record with --async" in " ".join(preprof("report").stdout.split())


def test_a_runtime_whose_names_match_nothing_gets_a_warning():
    providers = "System.Threading.Tasks.TplEventSource:0x39:4,Microsoft-DotNETCore-SampleProfiler:0:5"
    env = {"EnableEventPipe": 1, "EventPipeOutputPath": "real.nettrace", "EventPipeConfig": providers}
    run(*dotnet.build(AWAITS), 10, 3_000_000, "delay", env={f"DOTNET_{name}": value for name, value in env.items()})
    # The runtime's sampler gives a few dozen samples, of very uneven weight, so no share is judged.
    stacks = folded("--focus", r"Awaits\.Spin", "real.nettrace")
    assert time_ms(stacks, "^Awaits.Heavy;") > 0 == time_ms(stacks, "Awaits.Heavy;.*ForLight|Awaits.Light;.*ForHeavy")

    def stitches_and_warns(old, new):
        trace = Path("real.nettrace").read_bytes()
        Path("renamed.nettrace").write_bytes(trace.replace(old.encode("utf-16-le"), new.encode("utf-16-le")))
        warning = re.search(r"No\s+frame\s+of\s+this\s+.NET", preprof("info", "renamed.nettrace").stdout)
        return info("renamed.nettrace")["stitched"] > 0, bool(warning)

    # Without the box, as when it is inlined, the plumbing around it still marks the boundary.
    assert stitches_and_warns("AsyncStateMachineBox", "AsyncStateMachineBin") == (True, False)
    assert stitches_and_warns("Runtime.CompilerServices", "Runtime.CompilerRenamed_") == (False, True)
