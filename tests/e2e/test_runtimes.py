"""The runtimes that compile, with no flags from the user. CPython is in test_python.py."""
import functools
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import dotnet
import harness
from harness import figures, folded, need, preloaded, preprof, share, time_ms
from test_exports import pprof

PROGRAMS = harness.ROOT / "tests/programs/runtimes"
WHOLE = r"^(?!\[truncated\]).*"
CHAINS = {
    "dotnet": "Demo.Chain.Main;Demo.Chain.Outer;Demo.Chain.Middle;Demo.Chain.Inner;native_spin",
    "mono": "Demo.Chain.Main;Demo.Chain.Outer;Demo.Chain.Middle;Demo.Chain.Inner;Demo.Chain.native_spin;native_spin",
    "java": r"\[interpreted Java\];Chain.outer;Chain.middle;Chain.inner;Chain.spin;Java_Chain_spin;native_spin",
    "node": r"<anonymous> \(chain.js:1\);outer;middle;inner;.*node_spin;native_spin",
}


@functools.cache
def compiled(source):
    """What Mono's or Java's compiler makes of a program, by file name. A session compiles each once."""
    with tempfile.TemporaryDirectory() as folder:
        words = ([need("javac"), "-J-XX:TieredStopAtLevel=1", "-d", folder] if source.suffix == ".java" else
                 [need("mcs"), "-optimize", "-debug", f"-out:{folder}/{source.stem}.exe"])
        subprocess.run([*words, source], check=True)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def command(runtime, name="Chain"):
    """Build a program of tests/programs/runtimes in the working directory, and return what runs it."""
    harness.build(PROGRAMS / "native.c", "-shared", "-fPIC", output="libnative.so")
    if runtime == "dotnet":
        return dotnet.build(PROGRAMS / f"{name}.cs")
    if runtime in ("mono", "java"):
        for file, contents in compiled(PROGRAMS / (name + (".cs" if runtime == "mono" else ".java"))).items():
            Path(file).write_bytes(contents)
        return [need(runtime), f"{name}.exe" if runtime == "mono" else name]
    return [need("node"), shutil.copy(PROGRAMS / "chain.js", ".")]


def shared_files():
    """What the processes of the latest run left in /tmp."""
    pids = [process["pid"] for process in harness.info()["processes"]]
    paths = [Path("/tmp", name) for pid in pids for name in (f"perf-{pid}.map", f"jit-{pid}.dump")]
    return [path for path in paths if path.exists()]


def thread_under(function):
    """The stacks of the one thread that runs `function`, without the thread's own frame."""
    stacks = {tuple(stack.split(";", 1)): ms for stack, ms in folded("--group-by", "thread").items()}
    (hot,) = {thread for thread, stack in stacks if function in stack}
    return {stack: ms for (thread, stack), ms in stacks.items() if thread == hot}


def under(stacks, pattern):
    return {stack: ms for stack, ms in stacks.items() if re.search(pattern, stack)}


@pytest.mark.parametrize("runtime", CHAINS)
def test_a_chain_into_native_code_is_named_in_order_and_nothing_is_left(runtime):
    words = command(runtime)
    before = set(Path().iterdir())
    done = preloaded(*words, 1000)
    assert done.stdout == "done\n"
    assert re.fullmatch("Picked up JAVA_TOOL_OPTIONS: .*\n" if runtime == "java" else "", done.stderr)
    assert set(Path().iterdir()) - before == {Path("preprof.data")}
    assert shared_files() == []
    for dump in Path("preprof.data").rglob("*.dump"):
        dump.unlink()
    stacks = thread_under("native_spin")
    assert share(stacks, r"\[truncated\]|\[unknown\]") <= 5
    assert time_ms(stacks, WHOLE + CHAINS[runtime]) >= 900
    assert share(under(stacks, "native_spin"), WHOLE + CHAINS[runtime]) >= 95


@pytest.mark.parametrize("runtime", ["dotnet", "mono"])
def test_a_stack_runs_through_native_code_and_back(runtime):
    preloaded(*command(runtime), 400, "callback")
    chain = "Main;Demo.Chain.ThroughNative;.*native_call_back;Demo.Chain.Outer;Demo.Chain.Middle;Demo.Chain.Inner;"
    assert share(under(folded(), "native_spin"), WHOLE + chain) >= 95


@pytest.mark.parametrize("runtime, env", [
    ("dotnet", {}), ("dotnet", {"DOTNET_TieredCompilation": "0"}), ("mono", {})])
def test_no_managed_caller_goes_missing(runtime, env):
    preloaded(*command(runtime, "Busy"), 50, env=env)
    stacks = folded()
    assert share(stacks, r"\[unknown\]") < 1
    stacks = under(stacks, r"Busy\.(Leaf|Thin|Compare)")
    assert share(stacks, WHOLE + r"Busy\.Main;Busy\.Round;") >= 98
    whole = under(stacks, WHOLE)
    assert time_ms(whole, r"(?<!Busy\.Thin);Busy\.Leaf") == 0
    assert time_ms(whole, r"(?<!Busy\.Round)(?<!Busy\.Compare);Busy\.Thin") == 0
    assert under(whole, r"Busy\.Compare") == under(whole, r"Busy\.Round;.*IntroSort.*;Busy\.Compare") != {}


@pytest.mark.parametrize("runtime", CHAINS)
def test_a_runtime_that_is_not_listed_is_not_asked(runtime):
    others = ",".join(set(CHAINS) - {runtime})
    assert preloaded(*command(runtime), 100, env={"PREPROF_RUNTIMES": others}).stderr == ""
    assert time_ms(folded(), r"(?i)[;.]middle;") == 0
    if runtime in ("dotnet", "java"):
        assert "PREPROF_RUNTIMES" in preprof("report").stdout


def test_other_programs_get_only_the_variables_of_dotnet():
    names = {line.split("=")[0] for line in preloaded("env").stdout.splitlines()}
    assert not {name for name in names if re.match("JAVA|NODE|PYTHON|MONO", name)}
    assert "DOTNET_PerfMap" not in preloaded("env", env={"PREPROF_RUNTIMES": "none"}).stdout
    assert "DOTNET_PerfMap" not in preloaded("sh", "-c", "ulimit -f 1000; env").stdout


@pytest.mark.parametrize("runtime, setting", [
    ("dotnet", "DOTNET_PerfMapEnabled=1"), ("dotnet", "DOTNET_PerfMapEnabled=3"),
    ("node", "NODE_OPTIONS=--perf-basic-prof-only-functions")])
def test_a_map_that_the_user_asks_for_is_read_and_kept(runtime, setting):
    preloaded("sh", "-c", 'env "$@"', "sh", setting, *command(runtime), 200)
    kept = shared_files()
    for path in kept:
        path.unlink()
    assert ".map" in [path.suffix for path in kept]
    assert share(under(folded(), "native_spin"), CHAINS[runtime]) >= 90


def test_a_child_without_the_library_runs_unharmed():
    script = "child_process.execSync(`LD_PRELOAD= node -p process.pid`, {stdio: 'inherit'}); 0"
    Path(f"/tmp/perf-{int(preloaded(need('node'), '-e', script).stdout)}.map").unlink()
    assert preloaded("env", "-u", "LD_PRELOAD", *command("dotnet"), 1).stdout == "done\n"
    java, program = command("java")
    assert harness.run(java, f"-agentpath:{harness.LIBRARY}", program, 1).stdout == "done\n"


def test_node_keeps_its_options_its_workers_and_jitless():
    script = "new worker_threads.Worker('console.log(process.title)', {eval: true, env: {...process.env}})"
    assert preloaded(need("node"), "-e", script, env={"NODE_OPTIONS": "--title=mine"}).stdout == "mine\n"
    script = "child_process.execSync('node --jitless -p 7', {stdio: 'inherit'})"
    assert preloaded(need("node"), "-e", script).stdout == "7\n"
    assert shared_files() == []


def test_nodes_map_stays_nodes_when_dotnet_is_asked_for_one_too():
    script = "function spin(end) { while (Date.now() < end); } spin(Date.now() + 300)"
    preloaded(need("node"), "-e", script, env={"DOTNET_PerfMapEnabled": "3"})
    assert share(folded(), ";spin(;|$)") > 0 and shared_files() == []


def test_node_loads_the_programs_own_snapshot():
    Path("state.js").write_text("globalThis.kept = 7")
    Path("main.js").write_text("console.log(kept)")
    harness.run(need("node"), "--snapshot-blob", "blob", "--build-snapshot", "state.js")
    assert preloaded(need("node"), "--snapshot-blob", "blob", "main.js").stdout == "7\n"


def test_nodes_built_in_functions_are_named_between_its_own():
    script = "function order(a, b) { return a - b } Array.from(Array(5e5), Math.random).sort(order)"
    preloaded(need("node"), "-e", script)
    assert share(under(folded(), ";order$"), WHOLE + "Builtins_ArrayPrototypeSort;Builtins_[^[]*;order") >= 95


def test_node_leaves_no_map_when_killed_while_paused():
    script = "while (fs.existsSync(`/tmp/perf-${process.pid}.map`)); process.kill(process.pid, 'SIGKILL')"
    preloaded(need("node"), "-e", script, env={"PREPROF_PAUSED": "1"}, status=-9, timeout=30)


def test_java_keeps_the_users_options_and_reports_collections_and_compilations():
    done = preloaded(*command("java", "Garbage"), env={"JAVA_TOOL_OPTIONS": "-Dmine=kept -XX:+UseSerialGC -Xmx32m"})
    count, *rest = done.stdout.split()
    assert rest == ["-Dmine=kept", "-XX:+UseSerialGC", "-Xmx32m", "kept"]
    collections = figures("gc")["collections"]
    assert len(collections) == int(count) > 5
    assert all(one["pause_ms"] > 0 and one["generation"] is None for one in collections)
    assert "Garbage.litter" in preprof("jit", "--json").stdout


@pytest.mark.parametrize("compiler", ["-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"])
def test_java_methods_that_were_inlined_are_frames_with_lines(compiler):
    java, program = command("java")
    preloaded(java, compiler, "-Xbatch", program, 200)
    assert share(under(folded(), "native_spin"), CHAINS["java"]) >= 95
    preprof("export", "--format", "pprof", "-o", "profile")
    lines = r"Chain.inner Chain.java:5.*\n +Chain.middle Chain.java:7.*\n +Chain.outer Chain.java:9"
    assert re.search(lines, pprof("-raw", "profile"))


def test_mono_reports_collections_compilations_and_lines():
    mono, program = command("mono", "Busy")
    young, old = map(int, preloaded(mono, "--debug", program, 80).stdout.split())
    collections = figures("gc")["collections"]
    generations = [one["generation"] for one in collections]
    # Mono collects once or twice more as it shuts down.
    assert young <= generations.count(0) <= young + 2 and old <= generations.count(1) <= old + 2
    assert all(one["pause_ms"] >= one["suspend_ms"] > 0 for one in collections)
    (leaf,) = [one for one in figures("jit")["methods"] if "Leaf" in one["name"]]
    assert leaf["compile_ms"] > 0 and leaf["il_bytes"] > 10 and leaf["native_bytes"] > 10
    assert "Busy.cs:14" in preprof("report", "--lines", "--limit=0").stdout


@pytest.mark.parametrize("runtime", ["dotnet", "mono"])
def test_null_references_are_caught_as_ever(runtime):
    assert preloaded(*command(runtime, "Faults"), env={"PREPROF_RATE": 10000}).stdout == "10000\n"
