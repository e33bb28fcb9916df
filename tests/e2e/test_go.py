"""Go programs: names and whole stacks in each kind of build, and how they end.

PREPROF_TEST_GO names another `go` to build with.
"""
import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from harness import ROOT, folded, info, need, preloaded, preprof, time_ms

SOURCES = ROOT / "tests/programs/go"
STRIPPED = "-ldflags=-s -w -buildid="
MAIN = r"runtime\.goexit;runtime\.main;main\.main;(main\.[^;]*;)?main\.repeat;"
GO = r"runtime\.goexit;(main\.[^;]*;)?"
CALL_TO_C = r"runtime\.cgocall;runtime\.asmcgocall;"
CALLBACK = r"calledBack;crosscall2;(_cgoexp[^;]*;)?(runtime\.(cgocallback[^;]*|call\d+);)+([^;]*_cgoexp[^;]*;)+"
# Go notes the stack that makes a thread or gets a sampled block, and reads the clock for its collector.
RUNTIME_CALLS = (r"(?!\[truncated\]).*;runtime\.((mcommoninit|mProf_Malloc);runtime\.callers;runtime\.systemstack|"
                 r"gcMarkTermination);")

# For each scene: a function that it spends its time under, and all that is above that function.
CALLERS = {
    "weigh": ("main.(*scale).mix", MAIN + r"main\.weigh;main\.\(\*scale\)\.add;"),
    "small": ("main.middle", MAIN + r"main\.smallCalls;"),
    "systemstack": ("runtime.callers.func1",
                    MAIN + r"main\.viaSystemStack;runtime\.Callers;runtime\.callers;runtime\.systemstack;"),
    "clock": ("time.now", MAIN + r"main\.readClock;time\.Now;(time\.runtimeNow;)?"),
    "grow": ("main.grow", GO),
    "fault": ("main.rescue", MAIN + r"main\.[^;]*;main\.fault;runtime\.sigpanic;runtime\.panicmem;runtime\.gopanic;"
              r"(runtime\.[^;]*;)*"),
}
CALLERS_WITH_C = {
    "c": ("native_work", MAIN + r"main\.viaC;main\._Cfunc_native_work;" + CALL_TO_C + "(_cgo_[^;]*;)?"),
    "callback": ("main.calledBack", GO + r"main\.viaCallback;main\._Cfunc_call_back;" + CALL_TO_C +
                 "(_cgo_[^;]*;)?call_back;" + CALLBACK),
    "c-thread": ("main.calledBack", r"[^;]*clone3?;start_thread;run_thread;" + CALLBACK),
}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Gives a copy of the program with these flags, which is built once."""
    @functools.cache
    def build_once(flags, cgo):
        go = os.environ.get("PREPROF_TEST_GO") or harness.need_compiler("go")
        output = tmp_path_factory.mktemp("go") / "scenes"
        settings = {"CC": "gcc", "CGO_ENABLED": str(int(cgo)), "GOTOOLCHAIN": "local", "GOPROXY": "off",
                    "GOFLAGS": "", "GOROOT": Path(go).resolve().parents[1]}
        sources = shutil.copytree(SOURCES, output.with_name("source"))
        subprocess.run([go, "build", *flags, "-o", output], cwd=sources, env={**os.environ, **settings}, check=True)
        return output

    return lambda *flags, cgo=True: Path(shutil.copy(build_once(flags, cgo), "scenes")).resolve()


def assert_callers(stacks, function, callers):
    """Some stack has the function. Each that has it is whole and has these callers, or is the runtime's own call."""
    above = {";".join([*frames[:frames.index(function)], ""])
             for frames in (stack.split(";") for stack in stacks) if function in frames}
    above = {stack for stack in above if not re.fullmatch(RUNTIME_CALLS, stack)}
    assert above and not [stack for stack in above if not re.fullmatch(callers, stack)]


def record(program, *scenes, options=()):
    preprof("record", "-F", 2000, *options, "-o", "run", "--", program, *scenes)
    return folded("run")


@pytest.mark.parametrize("scene", [*CALLERS, *CALLERS_WITH_C])
def test_stacks_are_whole_across_each_change_of_stack(build, scene):
    stacks = record(build(), scene)
    assert_callers(stacks, *{**CALLERS, **CALLERS_WITH_C}[scene])
    if scene == "grow":
        assert time_ms(stacks, r"main\.descend;runtime\.morestack;runtime\.newstack;runtime\.copystack") > 0


@pytest.mark.aarch64
def test_on_arm64_stacks_are_whole_and_an_exec_and_an_exit_are_seen(build):
    preloaded(build(), *["systemstack", "callback"] * 4, "exec", status=7, env={"PREPROF_RATE": 250})
    stacks = folded()
    assert time_ms(stacks, "^" + CALLERS_WITH_C["callback"][1] + "main.calledBack") > 0
    assert time_ms(stacks, "^" + CALLERS["systemstack"][1]) > 0
    facts = info()
    assert facts["complete"] and [row["exit_status"] for row in facts["processes"]] == [7]


def test_a_build_with_no_symbols_or_sections_has_names_lines_and_inlined_frames(build):
    program = build(STRIPPED)
    subprocess.run([need("llvm-objcopy"), "--strip-sections", program], check=True)
    stacks = record(program, "weigh")
    program.unlink()
    assert stacks == folded("run")
    assert_callers(stacks, *CALLERS["weigh"])
    line = next(number for number, text in enumerate((SOURCES / "scenes.go").read_text().splitlines(), 1)
                if text.endswith("// in mix"))
    assert re.search(rf"scenes\.go:{line}\b", harness.notes("--lines", "run"))


@pytest.mark.parametrize("flags", [STRIPPED, "-ldflags=-buildmode=pie"],
                         ids=["static", "with-a-loader"])
def test_a_program_without_cgo_is_sampled_from_outside(build, flags):
    stacks = record(build(flags, cgo=False), "weigh", "systemstack")
    assert info("run")["complete"] and len(info("run")["processes"]) == 1
    assert time_ms(stacks, MAIN + "main.weigh;") > 0
    assert time_ms(stacks, CALLERS["systemstack"][1]) > 0


def test_waiting_threads_have_whole_stacks_and_are_external(build):
    stacks = record(build(), "weigh", "nap", options=["--mode", "wall"])
    assert_callers(stacks, "main.nap", r"runtime\.goexit;runtime\.main;main\.main;")
    assert_callers(stacks, "runtime.sysmon", r"runtime\.mstart;(runtime\.mstart0;)?runtime\.mstart1;")
    managed = folded("--state", "managed", "run")
    assert time_ms(managed, "main.weigh") > 0
    assert time_ms(managed, "runtime.sysmon;runtime.usleep|syscall.Nanosleep;syscall") == 0


@pytest.mark.parametrize("scene, status", [("weigh", 0), ("exit", 7), ("exit-from-thread", 7), ("panic", 2)])
def test_an_exit_is_an_ending_with_its_status(build, scene, status):
    preloaded(build(), "weigh", scene, status=status)
    facts = info()
    assert facts["complete"] and facts["lost"] == 0 and facts["processes"][0]["exit_status"] == status


def test_a_kill_is_no_ending(build):
    preloaded(build(), "weigh", "kill", status=-9)
    assert not info()["complete"]


def test_an_exec_that_fails_leaves_sampling_on_and_one_that_succeeds_ends_the_image(build):
    preloaded(build(), "exec", status=7)
    facts = info()
    assert facts["complete"] and [row["exit_status"] for row in facts["processes"]] == [7]
    assert time_ms(folded(), "main.smallCalls") > 0


def test_a_child_joins_the_run(build):
    preloaded(build(), "child")
    facts = info()
    assert facts["complete"] and len(facts["processes"]) == 2 and time_ms(folded(), "main.smallCalls") > 0


def test_an_exec_has_the_errors_and_the_signal_state_that_it_would_have_had(build):
    printed = harness.assert_unchanged(build(), "child-state")
    assert "no such file" in printed and "permission denied" in printed and printed.count("SigBlk") == 2
