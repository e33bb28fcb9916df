"""Collections and compilations of live programs, against each runtime's own counts."""
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

import dotnet
import synthetic
from harness import LIBRARY, ROOT, command_line, figures, need, preloaded, preprof, run

HELD = "tests/programs/gc/Held.cs"
COLLECT = "tests/programs/gc/Collect.cs"


def counts(summary):
    """For each of .NET's generations. One that was never collected has no row."""
    rows = {row["generation"]: row["collections"] for row in summary["generations"]}
    return [rows.get(generation, 0) for generation in range(3)]


def names(rows, key):
    return [row[key] for row in rows]


@pytest.mark.dotnet
@pytest.mark.parametrize("flavour, env", [("workstation", {"DOTNET_gcConcurrent": 0}), ("background", {}),
                                          ("server", {"DOTNET_gcServer": 1, "DOTNET_GCDynamicAdaptationMode": 0})])
def test_dotnet_counts_and_pauses_equal_the_programs_own(flavour, env):
    own = json.loads(preloaded(*dotnet.build(COLLECT), env={**env, "LONG_PAUSES": 1}).stdout)
    gc = figures("gc")
    summary = gc["summary"]
    assert counts(summary) == own["by_generation"]
    assert names(gc["collections"], "number") == list(range(1, summary["collections"] + 1))
    assert ("background" in names(gc["collections"], "type")) == (flavour != "workstation")
    # The runtime's total has the work of each blocking collection, but not the restart, which may wait for a CPU.
    work_ms = sum(each["duration_ms"] for each in gc["collections"] if each["type"] != "background")
    assert 0.8 * work_ms <= own["pause_ms"] <= 1.05 * summary["pause_ms"]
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
    assert gc["summary"]["generations"][-1]["collections"] in (count, count + 1)  # one more as it shuts down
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


@pytest.mark.java
@pytest.mark.parametrize("collector", ["-XX:+UseZGC", "-XX:+UseShenandoahGC"])
def test_a_concurrent_collectors_cycles_are_those_of_its_own_log(collector):
    java = [need("java"), "-XX:+UnlockExperimentalVMOptions", collector, "-Xmx512m"]  # too large for an unasked cycle
    if subprocess.run([*java, "-version"], capture_output=True).returncode != 0:
        java[1:3] = []  # This JVM lacks it. Its usual collector has no cycles.
    subprocess.run([need("javac"), "-d", ".", ROOT / "tests/programs/gc/Cycles.java"], check=True)
    has_cycles = collector in java
    log = preloaded(*java, *["-Xlog:gc*"] * has_cycles, "Cycles").stdout
    gc = figures("gc")
    assert gc["summary"]["collections"] >= 3
    assert set(names(gc["collections"], "type")) == {"background" if has_cycles else "blocking"}
    if has_cycles:
        pauses = re.findall(r"GC\((\d+)\) (?:\w: )?Pause .*\dms", log)
        assert names(gc["collections"], "number") == sorted(set(map(int, pauses)))
        assert gc["summary"]["pauses"] == len(pauses)


def test_cycles_may_overlap_and_go_on_after_their_last_pause():
    made = synthetic.Recording().sample("idle", 100, thread="ZWorkerOld#0", activity=synthetic.BLOCKED)
    made.run("mark", 80, thread="ZWorkerOld#0").run("work", 300)
    for start_ms, cycle in (100, 0), (110, 1), (120, 1), (150, 0), (250, None):
        made.add(synthetic.PAUSE, start_ms + 2, [4, made.time_ns(start_ms), 1, 0, 0 if cycle is None else cycle + 1])
    gc = figures("gc", made.save("run"))
    assert [(each["number"], each["pause_ms"], each["duration_ms"]) for each in gc["collections"]] == [
        (0, 4, 80), (1, 4, 12)]
    assert [gc["summary"][key] for key in ("pauses", "pause_ms", "cpu_ms")] == [5, 10, 80]


@pytest.mark.parametrize("from_ms, to_ms, count, ms", [(150, 160, 1, 10), (150, 450, 2, 100), (250, 350, 0, 0)])
def test_times_are_cut_at_the_edges_of_a_range(from_ms, to_ms, count, ms):
    made = synthetic.Recording().run("work", 600)
    for start_ms in 100, 400:
        made.collect(start_ms, 100, generation=0)
        made.compile(start_ms, 100, "work")
    words = "--from", f"{from_ms}ms", "--to", f"{to_ms}ms", made.save("run")
    gc, jit = figures("gc", *words), figures("jit", *words)
    assert names(gc["collections"], "pause_ms") == names(jit["methods"], "compile_ms") == [100] * count
    assert gc["summary"]["paused_percent"] == pytest.approx(100 * ms / (to_ms - from_ms))
    sums = [gc["summary"]["pause_ms"], jit["summary"]["compile_ms"], *names(jit["summary"]["tiers"], "compile_ms"),
            *(row[key] for row in gc["summary"]["generations"] for key in ("pause_ms", "duration_ms"))]
    assert set(sums) == {ms}


@pytest.mark.dotnet
def test_the_multicore_jit_has_totals_of_its_own():
    command = dotnet.build("tests/programs/gc/Ahead.cs")
    env = {"DOTNET_TieredCompilation": 0, "DOTNET_MultiCoreJitMinNumCpus": 1}  # so that no other thread compiles
    run(*command, env=env)
    own = json.loads(preloaded(*command, "replay", env=env).stdout)
    jit = figures("jit")
    ahead = [method for method in jit["methods"] if method["compiled_in"] == "multicore"]
    assert own["pid"] not in names(ahead, "tid") and any("Ahead.Step" in name for name in names(ahead, "name"))
    summary = jit["summary"]
    assert summary["multicore_methods"] == len(ahead)
    assert summary["multicore_ms"] == pytest.approx(sum(names(ahead, "compile_ms")), abs=0.1)
    assert summary["compile_ms"] == pytest.approx(
        summary["foreground_ms"] + summary["background_ms"] + summary["multicore_ms"], abs=0.1)


def test_a_native_program_has_no_figures():
    preloaded("true")
    done = preprof("gc", "--json")
    assert "no runtime reported" in done.stderr and json.loads(done.stdout)["summary"]["pause_ms"] is None
