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
    "java": "Chain.main;Chain.outer;Chain.middle;Chain.inner;Chain.spin;Java_Chain_spin;native_spin",
    "node": r"<anonymous> \(chain.js:1\);outer;middle;inner;.*node_spin;native_spin",
}


@functools.cache
def compiled(source, compiler):
    """What Mono's or Java's compiler makes of a program, by file name. A session compiles each once."""
    with tempfile.TemporaryDirectory() as folder:
        words = ([compiler, "-J-XX:TieredStopAtLevel=1", "-d", folder] if source.suffix == ".java" else
                 [compiler, "-optimize", "-debug", f"-out:{folder}/{source.stem}.exe"])
        subprocess.run([*words, source], check=True)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def command(runtime, name="Chain"):
    """Build a program of tests/programs/runtimes in the working directory, and return what runs it."""
    harness.build(PROGRAMS / "native.c", "-shared", "-fPIC", output="libnative.so")
    if runtime == "dotnet":
        return dotnet.build(PROGRAMS / f"{name}.cs")
    if runtime in ("mono", "java"):
        suffix, compiler = (".cs", "mcs") if runtime == "mono" else (".java", "javac")
        for file, contents in compiled(PROGRAMS / (name + suffix), harness.need_compiler(compiler)).items():
            Path(file).write_bytes(contents)
        return [need(runtime), f"{name}.exe" if runtime == "mono" else name]
    return [need("node"), shutil.copy(PROGRAMS / "chain.js", ".")]


def shared_files():
    """What the processes of the latest run left in /tmp."""
    pids = [process["pid"] for process in harness.info()["processes"]]
    paths = [Path("/tmp", name) for pid in pids
             for name in (f"perf-{pid}.map", f"perfinfo-{pid}.map", f"jit-{pid}.dump")]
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
    assert (done.stdout, done.stderr) == ("done\n", harness.run(*words, 0).stderr)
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
    words = command(runtime)
    assert preloaded(*words, 100, env={"PREPROF_RUNTIMES": others}).stderr == harness.run(*words, 0).stderr
    assert time_ms(folded(), r"(?i)[;.]middle;") == 0
    if runtime in ("dotnet", "java"):
        assert "PREPROF_RUNTIMES" in preprof("report").stdout


def test_other_programs_get_no_variable_of_any_runtime():
    names = {line.split("=")[0] for line in preloaded("env").stdout.splitlines()}
    assert {name for name in names if not name.startswith("PREPROF_")} == {"HOME", "LANG", "LD_PRELOAD", "PATH",
                                                                           "XDG_CACHE_HOME"}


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


@pytest.mark.node
def test_v8s_own_map_does_not_describe_bytecode_again():
    """It has no lines, and in node 18 no columns, so each function would be there twice."""
    node, script = command("node")
    preloaded(node, "--perf-basic-prof", script, 50)
    (kept,) = shared_files()
    kept.unlink()
    (recording,) = Path("preprof.data").rglob("*.preprof")
    assert recording.read_bytes().count(b":~outer ") == 1


def test_a_program_that_loads_mono_with_dlopen_gets_names():
    command("mono")
    done = preloaded(harness.build(PROGRAMS / "embeds.c"), "mono", "libmonosgen-2.0.so.1", 200)
    assert (done.stdout, done.stderr) == ("done\n", "")
    assert share(under(folded(), "native_spin"), WHOLE + CHAINS["mono"]) >= 95


@pytest.mark.java
def test_java_keeps_the_users_options_and_reports_collections_and_compilations():
    done = preloaded(*command("java", "Garbage"), env={"JAVA_TOOL_OPTIONS": "-Dmine=kept -XX:+UseSerialGC -Xmx32m"})
    count, *rest = done.stdout.split()
    assert rest == ["-Dmine=kept", "-XX:+UseSerialGC", "-Xmx32m", "kept"]
    collections = figures("gc")["collections"]
    assert len(collections) == int(count) > 5
    assert all(one["pause_ms"] > 0 and one["generation"] is None for one in collections)
    assert "Garbage.litter" in preprof("jit", "--json").stdout


@pytest.mark.java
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
