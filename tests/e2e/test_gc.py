"""Collections and compilations of live programs, against each runtime's own counts."""
import json
import os
import subprocess
from pathlib import Path

import pytest

import dotnet
from harness import LIBRARY, ROOT, command_line, figures, need, preloaded, preprof

HELD = "tests/programs/gc/Held.cs"
COLLECT = "tests/programs/gc/Collect.cs"


def counts(summary):
    return [generation["collections"] for generation in summary["generations"]]


def names(rows, key):
    return [row[key] for row in rows]


# The runtime's total leaves out the restart, which can wait milliseconds for a CPU. So the pauses must be long.
@pytest.mark.dotnet
@pytest.mark.alone
@pytest.mark.parametrize("flavour, env", [("workstation", {"DOTNET_gcConcurrent": 0}), ("background", {}),
                                          ("server", {"DOTNET_gcServer": 1, "DOTNET_GCDynamicAdaptationMode": 0})])
def test_dotnet_counts_and_pauses_equal_the_programs_own(flavour, env):
    own = json.loads(preloaded(*dotnet.build(COLLECT), env={**env, "LONG_PAUSES": 1}).stdout)
    gc = figures("gc")
    summary = gc["summary"]
    assert counts(summary) == own["by_generation"]
    assert names(gc["collections"], "number") == list(range(1, summary["collections"] + 1))
    assert ("background" in names(gc["collections"], "type")) == (flavour != "workstation")
    assert summary["pause_ms"] == pytest.approx(own["pause_ms"], rel=0.05)
    assert summary["allocated_bytes"] == pytest.approx(own["allocated_bytes"], rel=0.02)
    assert names(summary["allocated_types"], "type")[:2] == ["Link", "System.Byte[]"]
    assert summary["cpu_ms"] > 0 and summary["lost_events"] == 0
    if own["is_server"]:
        assert len(summary["heaps"]) > 1 and sum(heap["join_ms"] or 0 for heap in summary["heaps"]) > 0

    jit = figures("jit")
    # It counts as soon as Report is compiled, while the background compiler may be at work.
    report = next(method for method in jit["methods"] if method["name"] == "Collect.Report()")
    before = [method for method in jit["methods"] if method["start_ms"] <= report["start_ms"]]
    later = sum(method["compiled_in"] == "background" for method in jit["methods"][len(before):])
    assert len(before) - 1 <= own["methods"] <= len(before) + later
    assert jit["summary"]["inlined"] is None
    main = next(method for method in jit["methods"] if method["name"].startswith("Collect.Main"))
    assert (main["module"], main["tid"], main["compiled_in"]) == ("Collect", own["pid"], "foreground")
    assert min(main["compile_ms"], main["il_bytes"], main["native_bytes"]) > 0


@pytest.mark.dotnet
def test_dotnet_details_come_on_request():
    own = json.loads(preloaded(*dotnet.build(COLLECT), 3, env={"PREPROF_GC_EVENTS": "Finalizers, inlining,waits"},
                               status=3).stdout)
    summary = figures("gc")["summary"]
    assert counts(summary) == own["by_generation"]
    assert {"type": "Mortal", "objects": own["finalized"]} in summary["finalized_types"]
    assert "System.Int16[]" in names(summary["pinned_types"], "type")
    assert summary["allocation_waits"][0]["wait_ms"] > 0
    assert "Mortal" in preprof("gc", "--details", "--all").stdout
    decisions = preprof("jit", "--inlining", "--focus", r"Collect\.Churn").stdout
    assert "inlined  Collect.Twice(int32)" in decisions and "refused  Collect.Apart(int32): noinline" in decisions


@pytest.mark.dotnet
def test_each_dotnet_process_of_a_tree_reports_and_leaves_no_file():
    """The third lacks the library, and the fourth has tracing of its own."""
    script = '"$@"; PREPROF_GC_EVENTS=minimal "$@"; LD_PRELOAD= "$@"; DOTNET_EnableEventPipe=1 "$@"'
    command = dotnet.build(COLLECT)
    before = set(os.listdir())
    first, second, *others = map(json.loads, preloaded("sh", "-c", script, "sh", *command).stdout.splitlines())
    assert len(others) == 2 and figures("gc")["summary"]["processes"] == 2
    for own in first, second:
        assert counts(figures("gc", "--pid", own["pid"])["summary"]) == own["by_generation"]
    assert figures("gc", "--pid", second["pid"])["summary"]["allocated_bytes"] is None
    assert set(os.listdir()) - before == {"preprof.data", "trace.nettrace"}
    assert counts(figures("gc", "trace.nettrace")["summary"]) == others[1]["by_generation"]
    assert not list(Path("preprof.data").rglob("*.nettrace"))


def test_each_rotated_piece_has_its_own_collections():
    count = int(preloaded(*dotnet.build(HELD), 1500, env={"PREPROF_ROTATE": "500ms"}).stdout)
    whole = figures("gc")["summary"]
    assert counts(whole)[-1] == count and whole["lost_events"] == 0
    pieces = [figures("gc", piece)["summary"] for piece in Path("preprof.data").glob("*/*.preprof")]
    assert sum(piece["collections"] > 0 for piece in pieces) > 1
    assert sum(piece["collections"] for piece in pieces) == whole["collections"]


def test_a_paused_recording_stays_small_and_a_capture_gets_its_collections():
    words = command_line([*dotnet.build(HELD), 60000], {"LD_PRELOAD": LIBRARY, "PREPROF_PAUSED": 1})
    with subprocess.Popen(words) as host:
        try:
            for _ in range(50):
                done = preprof("collect", "-p", host.pid, "-d", "500ms", "-o", "capture", status=None)
                if done.returncode == 0 and figures("gc", "capture")["summary"]["collections"] > 1:
                    break
            preprof("collect", "-p", host.pid, "-d", "1500ms", "-o", "late")
        finally:
            host.kill()
    late = figures("gc", "late")
    assert late["collections"][0]["number"] > 1 and late["summary"]["lost_events"] == 0
    assert figures("gc")["collections"] == []


def test_mono_gives_its_pauses_and_compile_times():
    subprocess.run([need("mcs"), "-optimize", "-out:Held.exe", ROOT / HELD], check=True)
    count = int(preloaded(need("mono"), "Held.exe", 300).stdout)
    gc = figures("gc")
    assert counts(gc["summary"])[-1] in (count, count + 1)  # one more as it shuts down
    for each in gc["collections"]:
        assert each["type"] == "background" or 0 < each["duration_ms"] <= each["pause_ms"]
        assert each["promoted_bytes"] is None
    assert next(method for method in figures("jit")["methods"] if "Loop" in method["name"])["compile_ms"] > 0


@pytest.mark.java
def test_what_hotspot_does_not_tell_is_unknown():
    subprocess.run([need("javac"), "-d", ".", ROOT / "tests/programs/gc/Held.java"], check=True)
    count = int(preloaded(need("java"), "-XX:+UseG1GC", "Held", 300).stdout)
    gc = figures("gc")
    assert gc["summary"]["collections"] >= count > 0
    for each in gc["collections"]:
        assert each["pause_ms"] > 0 and each["generation"] is None and each["suspend_ms"] is None
    jit = figures("jit")["summary"]
    assert jit["native_bytes"] > 0 and jit["compile_ms"] is None
    assert "Compile time ?" in preprof("jit").stdout


def test_a_native_program_has_no_figures():
    preloaded("true")
    done = preprof("gc", "--json")
    assert "no runtime reported" in done.stderr and json.loads(done.stdout)["summary"]["pause_ms"] is None
