"""preprof.h: the header itself, JIT code, pausing, thread states and runtime events."""
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PREFIX, ROOT, build, figures, folded, info, need_compiler, preloaded, preprof, run, share, time_ms

CODE = "tests/programs/api/code.c"
STRICT = f"-Wall -Wextra -Werror -pedantic -Wshadow -Wconversion -Wcast-qual -Wundef -I{PREFIX}/include".split()


@pytest.mark.parametrize("command, finds_it", [
    ("gcc -std=c99", True),
    ("gcc -O2 -flto -no-pie -fno-pie", True),
    ("clang -std=c99 -Weverything", True),
    ("g++ -x c++ -std=c++11 -Wold-style-cast -Wzero-as-null-pointer-constant", True),
    ("clang++ -x c++ -std=c++20 -Weverything -Wno-c++98-compat-pedantic", True),
    ("gcc -static", False),
    ("gcc -DPREPROF_DISABLE", False),
])
def test_the_header_needs_no_library(command, finds_it):
    Path("use.c").write_text("#include <preprof.h>\n"
                             "int main(void) { preprof_pause(); return preprof_is_present() + (preprof_now() > 0); }\n")
    compiler, *flags = command.split()
    words = [need_compiler(compiler), *flags, *STRICT, "use.c", "-o", "use"]
    assert subprocess.run(words, capture_output=True).stderr == b""
    run("./use", status=0)
    preloaded("./use", status=2 if finds_it else 0)


def test_the_binary_interface_is_as_released():
    """Fields may be added at the ends. Nothing that is here may move."""
    layouts = {
        "line": "offset 0 line 4 file 8",
        "code": "name 0 address 8 size 16 lines 24 line_count 32 eh_frame 40 eh_frame_size 48 gap_size 56 bytes 64 "
                "flags 72",
        "suspension": "start_ns 0 stopped_ns 8 end_ns 16",
        "collection": "start_ns 0 end_ns 8 reason 16 type 24 generation 28 number 32 heap_after_bytes 40 "
                      "promoted_bytes 48 allocated_bytes 56 known 64",
        "compilation": "start_ns 0 end_ns 8 name 16 module 24 tier 32 bytecode_size 40 native_size 48 flags 56",
        "functions": " ".join(f"{name} {8 * i}" for i, name in enumerate(
            "size now pause resume code_load code_move code_unload managed_enter managed_leave trap_begin trap_end "
            "report_suspension report_collection report_compilation report_inlining report_allocation task_create "
            "task_resume task_switch task_suspend task_complete task_current".split())),
    }
    checks = ["sizeof(struct preprof_line) == 16"]
    checks += [f"offsetof(struct preprof_{kind}, {field}) == {offset}"
               for kind, fields in layouts.items() for field, offset in re.findall(r"(\w+) (\d+)", fields)]
    source = "#include <preprof.h>\n" + "".join(f'_Static_assert({check}, "{check}");\n' for check in checks)
    subprocess.run(["cc", *STRICT, "-fsyntax-only", "-xc", "-"], input=source, text=True, check=True)


def test_the_example_jit_has_names_lines_and_whole_stacks():
    words = [build("examples/jit.c"), shutil.copy(ROOT / "examples/jit.toy", "."), 1.2]
    run(*words[:2], 0.01)
    preloaded(*words)
    stacks = folded()
    assert share(stacks, "^_start;.*;main;run;outer;middle;inner(;scramble)?$") >= 95
    assert time_ms(stacks, "inner;scramble") > 200
    assert sum(stacks.values()) == pytest.approx(1200, abs=60), "warming up is left out"
    lines = re.findall(r"jit\.toy:(\d+)", preprof("report", "--lines").stdout)
    assert {"5", "6", "7"} & set(lines)
    methods = figures("jit")["methods"]
    assert sorted(method["name"] for method in methods) == ["inner", "middle", "outer"]


@pytest.mark.alone
def test_code_at_one_address_is_named_by_time():
    preloaded(build(CODE), "reuse")
    stacks = folded()
    for name, ms in {"first": 100, "second": 300, r"\[unknown\]": 100}.items():
        assert time_ms(stacks, f"main;reuse;run;{name}$") == pytest.approx(ms, abs=25), name


@pytest.mark.alone
def test_odd_input_and_other_versions_of_the_header_do_no_harm():
    preloaded(build(CODE), "odd")
    stacks = folded()
    for name in ("newer.+31m", "older", r"\[unnamed code\]"):
        assert time_ms(stacks, f"^_start;.*;run;{name}$") > 25, name
    for command in ("gc", "jit", "report"):
        assert "\033" not in preprof(command).stdout


@pytest.mark.alone
@pytest.mark.parametrize("starts_paused", [False, True])
def test_pause_and_resume_bound_what_is_sampled(starts_paused):
    preloaded(build(CODE), "paused", env={"PREPROF_PAUSED": int(starts_paused)})
    stacks = folded()
    assert time_ms(stacks, "before") == pytest.approx(0 if starts_paused else 100, abs=25)
    assert time_ms(stacks, "during") == 0
    assert time_ms(stacks, "after") == pytest.approx(100, abs=25)


@pytest.mark.alone
def test_many_functions_cost_time_in_proportion():
    def cpu_s():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    program, costs = build(CODE), []
    for count in (10_000, 100_000):
        before = cpu_s()
        preloaded(program, "many", count)
        assert time_ms(folded(), f";function_{count - 1}$") > 25
        costs.append(cpu_s() - before)
    assert info()["lost"] == 0
    assert costs[1] < 15 * costs[0]


@pytest.mark.alone
def test_the_example_runtime_tells_trapped_from_external():
    printed = preloaded(build("examples/runtime.c"), 1, env={"PREPROF_MODE": "wall"}).stdout
    worker = info("--thread", "worker")
    assert worker["managed_us"] >= 0.95 * (worker["managed_us"] + worker["external_us"])
    # Between its sleeps the sleeper waits for the collector too, the longer the slower the machine.
    slept_ms = time_ms(folded("--thread", "sleeper"), "call_native;usleep")
    assert time_ms(folded("--thread", "sleeper", "--state", "external"), "usleep") >= 0.98 * slept_ms > 500
    assert share(folded("--thread", "worker", "--state", "trapped"), "compute;safepoint|enter_managed") >= 95

    collections = figures("gc")["collections"]
    assert f"{len(collections)} collections\n" == printed
    assert {(each["generation"], each["reason"], each["heap_after_bytes"]) for each in collections} == {
        (0, "the heap is full", 8 << 20)}
    stopped_ms = sum(each["duration_ms"] for each in collections)
    assert all(each["pause_ms"] >= each["duration_ms"] > 0 for each in collections)
    assert worker["trapped_us"] / 1000 >= 0.5 * stopped_ms
