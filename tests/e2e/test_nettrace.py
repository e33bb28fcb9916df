""".nettrace files as input: reference traces with TraceEvent's figures, and traces that the runtime writes here.

The reference traces are in PREPROF_TEST_TRACES, or else in shared/traces beside the checkout.
"""
import gzip
import json
import os
import re
from pathlib import Path

import pytest

import dotnet
from harness import ROOT, figures, folded, info, preprof, run, share
from test_gc import counts

TRACES = Path(os.environ.get("PREPROF_TEST_TRACES", ROOT.parent / "shared/traces"))


def reference(name):
    path = TRACES / f"{name}.nettrace.gz"
    if not path.exists():
        pytest.skip(f"{path} is not there")
    Path("trace.nettrace").write_bytes(gzip.decompress(path.read_bytes()))
    return "trace.nettrace"


def assert_same(got, expected):
    assert {key: got[key] for key in expected} == {
        key: pytest.approx(value, abs=0.01) if key.endswith("_ms") else value for key, value in expected.items()}


def traced(command, providers):
    """Run a command under the runtime's own tracing. Returns what it printed."""
    return run(*command, env={"DOTNET_EnableEventPipe": 1, "DOTNET_EventPipeOutputPath": "own.nettrace",
                              "DOTNET_EventPipeConfig": providers}).stdout


@pytest.mark.parametrize("name", ["net10-linux-background-gc", "net3-windows"])
def test_figures_equal_those_of_trace_event(name):
    trace = reference(name)
    expected = json.loads((TRACES / f"{name}.expected.json").read_text())
    for got, wanted in zip(figures("gc", trace)["collections"], expected["collections"], strict=True):
        assert_same(got, wanted)
    assert_same(figures("jit", trace)["summary"], expected["jit"])


@pytest.mark.parametrize("name, machine", [("net10-linux-background-gc", "x86-64"), ("net3-windows", None)])
def test_the_machine_is_known_only_if_the_trace_names_it(name, machine):
    assert info(reference(name))["machine"] == machine


@pytest.mark.parametrize("name, managed, external",
                         [("net3-windows", 2, 35159), ("mixed-managed-external", 3904, 2427)])
def test_samples_keep_the_runtimes_marks(name, managed, external):
    assert_same(info(reference(name)), {"managed": managed, "external": external, "samples": managed + external})


def test_a_trace_of_the_runtime_gives_its_own_counts_and_names():
    own = json.loads(traced(dotnet.build("tests/programs/gc/Collect.cs"),
                            "Microsoft-Windows-DotNETRuntime:1019:5,Microsoft-DotNETCore-SampleProfiler:0:5"))
    summary = figures("gc", "own.nettrace")["summary"]
    assert counts(summary) == own["by_generation"]
    assert figures("jit", "own.nettrace")["summary"]["inlined"] > 0
    assert info("own.nettrace")["processes"][0]["pid"] == own["pid"]
    assert share(folded("--state", "managed", "own.nettrace"), r"Collect\W+Main.*;.*Collect\W+Churn") > 0
    # This one is precompiled, so only the rundown names it.
    assert re.search(r"System\.GC\W+Collect", preprof("report", "--json", "own.nettrace").stdout)

    whole = Path("own.nettrace").read_bytes()
    Path("packed.nettrace.gz").write_bytes(gzip.compress(whole))
    assert figures("gc", "packed.nettrace.gz")["summary"] == summary
    Path("doubled.nettrace").write_bytes(whole * 2)
    assert "a second trace" in preprof("gc", "doubled.nettrace").stderr
    twice = preprof("gc", "--json", "own.nettrace", "packed.nettrace.gz")
    assert "the same trace" in twice.stderr and json.loads(twice.stdout)["summary"] == summary
    Path("wrong.nettrace.gz").write_bytes(gzip.compress(whole)[:-8] + bytes(8))
    assert "is damaged" in preprof("gc", "wrong.nettrace.gz").stderr
    Path("cut.nettrace").write_bytes(whole[:-100])
    cut = preprof("gc", "--json", "cut.nettrace")
    assert "cut short" in cut.stderr and json.loads(cut.stdout)["summary"]["collections"] == summary["collections"]


@pytest.mark.parametrize("command", ["gc", "jit", "info", "report"])
def test_another_version_is_named(command):
    Path("new.nettrace").write_bytes(b"Nettrace\0\0\0\0\7\0\0\0" + bytes(64))
    assert "new.nettrace: this is nettrace format 7" in preprof(command, "new.nettrace", status=1).stderr
