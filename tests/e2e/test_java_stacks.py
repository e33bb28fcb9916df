"""HotSpot's stacks are those that the JVM itself has."""
import re
import zipfile

import pytest

import live
from harness import folded, notes, preloaded, preprof, share, time_ms
from test_exports import pprof
from test_outside import until_reading
from test_runtimes import WHOLE, command, under

pytestmark = pytest.mark.java

MIXED_MODE = ["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,*::interpreted"]
EVERY_FRAME = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames"]


def comparable(frames):
    """The JVM spells the classes that it makes up in its own way. A virtual thread's trace ends before its carrier."""
    kept = [(name, file, int(line)) for name, file, line in frames
            if file.endswith(".java") and int(line) > 0 and not re.search(r"\$\$Lambda|\$Holder|LambdaForm", name)]
    ends = [i + 1 for i, frame in enumerate(kept) if frame[0] == "jdk.internal.vm.Continuation.enter"]
    return tuple(kept[:ends[0]] if ends else kept)


def own_traces(output):
    return {comparable(frame.split() for frame in line.split(";")[:-1]) for line in output.splitlines()}


def sampled_traces(function="native_spin"):
    preprof("export", "--focus", function, "-o", "out.pb.gz")
    return {comparable(re.findall(r"(?m)^ +(?:[\d.]+[um]?s +)?(\S+) (\S+):(\d+)", sample))
            for sample in pprof("-traces", "-lines").split("-----------+")[1:-1]}


def test_names_files_and_lines_are_those_of_the_jvms_own_trace():
    java, program = command("java", "Traces")
    with zipfile.ZipFile("agent.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Premain-Class: Traces\nCan-Redefine-Classes: true\n")
    own = own_traces(preloaded(java, *MIXED_MODE, *EVERY_FRAME, "-javaagent:agent.jar", program, "scenes").stdout)
    assert len(own) == 9
    first, redefined = sorted(line for trace in own for name, _, line in trace if name == "Traces$Kind0.run")
    assert redefined == first + 256
    assert sampled_traces() == own
    stacks = under(folded(), "native_spin")
    assert share(stacks, WHOLE + r"JavaMain;.*;Traces\.main;.*Traces\.probe;Traces\.spin;") == 100
    # A method is one function, whether it was interpreted, compiled or inlined.
    assert len(re.findall(r'"function": "Traces\.probe"', preprof("report", "--json", "--limit=0").stdout)) == 1


@pytest.mark.java(since=21)
def test_a_virtual_thread_has_its_frozen_callers_and_is_not_slowed_by_jvmti():
    java, program = command("java", "Traces")
    # The heap is large enough that no collection moves a chunk.
    own = own_traces(preloaded(java, *MIXED_MODE, *EVERY_FRAME, "-Xms512m", program, "virtual").stdout)
    (trace,) = own
    assert [name for name, _, _ in trace].count("Traces.afterYield") == 41
    assert sampled_traces() == own
    stacks = folded()
    assert share(under(stacks, "native_spin"), WHOLE + r"ForkJoinWorkerThread\.run;.*;Traces\.afterYield") == 100
    # Even while they are being frozen, no frame is lost or shown twice.
    for stack in under(stacks, r"Traces\.afterYield.*Continuation\.doYield"):
        is_marked = re.search(r"\[(unread|unknown|truncated)", stack)
        assert is_marked or stack.count("Traces.afterYield") in (1, 21, 41), stack
    assert time_ms(stacks, "VTMS_vthread_(un)?mount") == 0


def test_blocked_threads_and_native_code_that_cannot_be_walked_have_their_java_callers():
    java, program = command("java", "Traces")
    preloaded(java, program, "outside", env={"PREPROF_MODE": "wall"})
    stacks = folded()
    assert share(under(stacks, "native_wait"), WHOLE + r"JavaMain;.*;Traces\.main;Traces\.spin;.*native_wait") == 100
    lost = under(stacks, "native_spin")
    assert share(lost, r"^\[truncated\];Traces\.main;Traces\.spinLost;Java_Traces_spinLost;native_spin") == 100


@pytest.mark.parametrize("mode", [["-Xint"], MIXED_MODE[1:]], ids=["interpreted", "mixed"])
def test_samples_at_any_instruction_have_only_stacks_that_the_program_had(mode):
    java, program = command("java", "Mixed")
    # Between safepoints the compilers say only roughly which inlined call an instruction is of.
    preloaded(java, *mode, "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Mixed::f*", program, 400,
              env={"PREPROF_RATE": 10000})
    stacks = {stack: ms for stack, ms in folded("--group-by", "thread").items()
              if re.search(r"JavaMain|\[truncated\]", stack) and "[not sampled]" not in stack}
    # It is about 0.1%, but there may be only a hundred samples.
    assert share(stacks, r"\[truncated\]|\[unread") <= 5
    possible = (r"main(;round(;dispatch(;(add|multiply|flip))?|(;fib){1,15}|;recover(;fail){0,9}"
                r"|;adapt(;interpreted(;leaf)?)?|;intrinsics)?)?|<clinit>|")
    chains = {";".join(re.findall(r";Mixed\.([\w<>]+)", stack)) for stack in under(stacks, "JavaMain")
              if "[unread" not in stack}
    assert {chain for chain in chains if not re.fullmatch(possible, chain)} == set()
    assert any(chain.startswith("main;round") for chain in chains)


def test_a_jvm_that_is_already_running_has_its_inlined_methods_and_stubs():
    java, program = command("java", "Waiting")
    with live.running(java, *MIXED_MODE, "-XX:-TieredCompilation", program) as process:
        (own,) = own_traces(process.stdout.readline())
        until_reading(process)
        preprof("record", "-p", process.pid, "--mode", "wall", "-d", "0.3s")
    assert [name.split(".")[1] for name, _, _ in own] == ["interpreted", "inner", "middle", "outer", "main"]
    (ours,) = sampled_traces("Waiting.interpreted")
    assert ours[-len(own):] == own
    assert re.findall(r"Waiting\.(\w+) \S+ \(inline\)", pprof("-traces", "-lines"))[:2] == ["inner", "middle"]
    assert time_ms(folded("--show-hidden"), WHOLE + r"JavaMain;.*;call_stub;.*Waiting\.main;") > 0
    assert "DebugNonSafepoints" in notes()
