"""Managed, external and trapped, on real runtimes under constant collections."""
import subprocess

import pytest

import dotnet
from harness import ROOT, figures, folded, need, preloaded, preprof, share

WALL = {"PREPROF_MODE": "wall"}
PROGRAMS = ROOT / "tests/programs/gc"


def threads(key, *words):
    rows = figures("report", "--threads", *words)["threads"]
    return {row[key]: row for row in rows}


def percent(row, state):
    """Of the time that has a state. Waiting for a CPU at an unknown place has none, and varies with the load."""
    return 100 * row[f"{state}_us"] / (row["managed_us"] + row["external_us"])


def on_dotnet():
    return dotnet.build(PROGRAMS / "Held.cs")


def on_mono():
    subprocess.run([need("mcs"), "-optimize", "-out:Held.exe", PROGRAMS / "Held.cs"], check=True)
    return [need("mono"), "Held.exe"]


def on_hotspot():
    subprocess.run([need("javac"), "-d", ".", PROGRAMS / "Held.java"], check=True)
    return [need("java"), "-XX:+UseG1GC", "Held"]


@pytest.mark.parametrize("runtime", ["dotnet", "mono", "java"])
def test_stopped_threads_are_trapped_and_waiting_ones_external(runtime):
    preloaded(*{"dotnet": on_dotnet, "mono": on_mono, "java": on_hotspot}[runtime](), 3000, env=WALL)
    # When every thread is at its work: past the first collection, and before any wait of 3 s can have ended.
    began_ms = min(threads("name")[name]["start_us"] for name in ("native", "sleep")) // 1000
    middle = ["--from", f"{began_ms + 1400}ms", "--to", f"{began_ms + 2900}ms"]
    rows = threads("name", *middle)
    assert percent(rows["loop"], "managed") >= 95
    # A thread is stopped at least while a collection lasts, and is not trapped while it runs its loop.
    collections = figures("gc")["collections"]
    loop = threads("name")["loop"]
    start_ms = loop["start_us"] / 1000
    stopped_ms = sum(each["duration_ms"] for each in collections
                     if 0 < each["start_ms"] - start_ms < loop["wall_us"] / 1000 and each["type"] != "background")
    assert loop["trapped_us"] / 1000 >= 0.9 * stopped_ms > 300
    assert share(folded("--thread", "loop", "--state", "trapped"), r"Held\.[Ll]oop$") == 0
    assert percent(rows["allocate"], "trapped") > percent(rows["loop"], "trapped") / 2
    for name in "native", "sleep", "wait":
        assert percent(rows[name], "external") >= 95, name
    assert share(folded("--thread", "loop", "--state", "trapped", *middle), r"Held\.[Ll]oop") >= 95


def test_dotnets_own_flag_needs_no_events():
    preloaded(*on_dotnet(), 1000, env={**WALL, "PREPROF_GC_EVENTS": "none"})
    rows = threads("name")
    assert percent(rows["loop"], "trapped") > 20 and percent(rows["sleep"], "external") > 80
    assert "no runtime reported" in preprof("gc").stderr


def test_cpu_mode_points_to_wall_mode_where_pauses_are_long():
    preloaded(*on_dotnet(), 500)
    report = " ".join(preprof("report").stdout.split())
    assert "Garbage collection paused" in report and "--mode wall" in report
    assert percent(threads("name")["loop"], "managed") >= 90


@pytest.mark.node
def test_node_is_managed_in_its_compiled_code():
    source = "function spin() { let sum = 0; for (let i = 0; i < 3e8; i++) sum ^= i; return sum; } spin()"
    preloaded(need("node"), "-e", source)
    functions = figures("report")["functions"]
    spin = next(row for row in functions if "spin" in row["function"])
    assert spin["managed_us"] >= 0.95 * spin["total_us"]


def test_a_named_function_is_a_trap():
    preloaded("sleep", "0.2", env=WALL)
    assert folded("--state", "trapped") == {}
    assert share(folded("--trap", "*nanosleep", "--state", "trapped"), "nanosleep") == 100
    assert "No sample is under the trap function 'absent'" in preprof("report", "--trap", "absent").stdout
