"""Stacks are complete on real programs and under frames of every shape, and never hold a false frame."""
import re
import subprocess
from pathlib import Path

import pytest

import harness
from harness import build, children_cpu_s, folded, need, preloaded, time_ms

BENCH = harness.ROOT / "bench"


def workload(name):
    """The command and its input."""
    if name == "cc1plus":
        path = subprocess.check_output([need("g++"), "-print-prog-name=cc1plus"], text=True).strip()
        system = f"{harness.CPU}-linux-gnu"
        return [path, "-quiet", "-imultiarch", system, "-D_GNU_SOURCE", "-o", "/dev/null"], "work.cc"
    return [need(name)], "work.sql" if name == "sqlite3" else "work.py"


@pytest.mark.parametrize("name", ["sqlite3", "python3", "cc1plus"])
def test_stripped_programs_give_complete_stacks_whose_weights_add_up(name):
    words, source = workload(name)
    before = children_cpu_s()
    preloaded(*words, input=(BENCH / source).read_text(), env={"PREPROF_RATE": 5000})
    used_us = 1e6 * (children_cpu_s() - before)
    info = harness.info()
    assert info["samples"] >= (5000 if info["engine"] == "perf" else 100)
    assert info["truncated"] <= info["samples"] / 1000
    assert info["weight_us"] == pytest.approx(used_us, rel=0.05)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", ["-O0 -fno-omit-frame-pointer", "-O2 -fno-omit-frame-pointer", "-O2"])
def test_blocked_stacks_are_complete_or_else_marked(compiler, flags):
    subprocess.run([harness.need_compiler(compiler), *harness.FLAGS, *flags.split(),
                    harness.ROOT / "tests/programs/unwind/blocked.c", "-o", "blocked"], check=True)
    preloaded("./blocked", 2000 if harness.IS_EMULATED else 400, env={"PREPROF_MODE": "wall"})
    stacks = {stack: ms for stack, ms in folded().items() if re.search(r";\w*poll$", stack)}
    for name in "fixed", "huge", "growing", "aligned", "aligned_growing", "switching":
        assert time_ms(stacks, rf"^\w+;start_thread;call_{name};{name};\w*poll$") > 300, name
    # After alloca, an indirect call or recursion leaves two records that could both be true.
    whole = r"\w+;start_thread;call_(?:(?!recursive)(\w+);\1|recursive(?:;recursive){3})"
    cut = r"\[truncated\];(?:by_pointer|recursive)"
    assert [stack for stack in stacks if not re.fullmatch(rf"(?:{whole}|{cut});\w*poll", stack)] == []


@pytest.mark.emulated
def test_ordinary_waits_have_whole_stacks():
    preloaded(build("tests/programs/unwind/waits.c"), env={"PREPROF_MODE": "wall"})
    stacks = folded("--state=blocked")
    for name in "sleep", "poll", "read", "epoll", "condition", "mutex", "semaphore", "futex":
        assert time_ms(stacks, rf"^\w+;start_thread;run;in_{name};\w") > 0, name
    assert time_ms(stacks, r"^\w+;start_thread;futex_at_once;syscall$") > 0
    callers = "run;in_futex|futex_at_once|look_alike;futex_by_pointer"
    true = rf"(\w+;start_thread;({callers})|\[truncated\]);syscall"
    assert [stack for stack in stacks if stack.endswith(";syscall") and not re.fullmatch(true, stack)] == []


@pytest.mark.emulated
def test_signed_return_addresses_and_signal_frames_are_crossed():
    flags = ["-mbranch-protection=pac-ret+leaf+b-key"] if harness.CPU == "aarch64" else []
    preloaded(build("tests/programs/unwind/in_handler.c", *flags))
    stacks = folded("--focus", "^in_handler$")
    assert harness.share(stacks, r"^_start;.*;main;send_signal;.*kill;[^;]+;handle;in_handler") == 100


@pytest.mark.parametrize("flags", [
    "-no-pie -Wl,-z,separate-code,-z,max-page-size=0x200000",
    "-fno-asynchronous-unwind-tables",
    "-fno-asynchronous-unwind-tables -fno-omit-frame-pointer",
    "-fuse-ld=lld",
])
def test_stacks_are_complete_however_the_program_was_built(flags):
    if "lld" in flags:
        need("ld.lld")
    preloaded(build("tests/hosts/through-libc.c", "-g0", *flags.split()))
    assert harness.share(folded(), r"^_start;.*;main;sort_all") > 95
    assert harness.share(folded("--focus", "^compare$"), r"^_start;.*;main;sort_all;.*qsort") == 100


NO_HEADERS = """SECTIONS { .text 0x2000 : { *(.text .text.*) } . = ALIGN(0x1000); .eh_frame_hdr : { *(.eh_frame_hdr) }
    .eh_frame : { *(.eh_frame) } . = ALIGN(0x1000); .data : { *(.data*) } }"""


@pytest.mark.parametrize("flags, waits", [
    ("-fno-asynchronous-unwind-tables -fno-unwind-tables -Wl,--build-id=none", False),
    ("-Wl,-T,no-headers.ld", False),
    ("-Wl,--no-eh-frame-hdr", True),
])
def test_each_build_of_a_plugin_is_unwound_by_the_tables_in_its_own_file(flags, waits):
    source = "tests/programs/unwind/tables_in_file.c"
    Path("no-headers.ld").write_text(NO_HEADERS)
    for pad in 24, 104:
        plugin = build(source, "-DCOUNT_TICKS", f"-DPAD={pad}", "-shared", "-fPIC", *flags.split())
        harness.run("cp", plugin, f"{pad}.so")
    preloaded(build(source), env={"PREPROF_MODE": "wall", "WAIT": 1} if waits else {})
    stacks = folded("--state=blocked") if waits else folded()
    for caller in "first", "second":
        assert time_ms(stacks, rf"^_start;.*;main;{caller};run;[^;]+;[^;]+(;\w*poll)?$") > 0


def test_a_program_with_only_debug_frame_has_its_tables_from_its_first_sample():
    flags = ["-DCOUNT_TICKS", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
    preloaded(build("tests/programs/unwind/tables_in_file.c", *flags, "-DPAD=24", "-Wl,--defsym,main=padded"))
    assert harness.share(folded("--focus", "^work$"), "^_start;") == 100


def test_a_stack_is_complete_at_the_entry_of_a_fiber():
    preloaded(build("tests/programs/unwind/fibers.cc", "-DCOUNT_TICKS", "-Wl,--no-as-needed", "-lboost_context"))
    assert harness.share(folded("--focus", "^on_boost$"), r"^make_fcontext;[^;]*fiber_entry.*;on_boost") == 100
    assert harness.share(folded("--focus", "^on_own_stack$"), r"^has_returned;on_own_stack") == 100


def test_walks_that_take_longer_than_the_period_let_the_program_run_on():
    program = build("tests/programs/unwind/slow_walks.c")
    preloaded(program, env={"PREPROF_RATE": 20000}, timeout=60)
    info = harness.info()
    assert info["weight_us"] == pytest.approx(info["cpu_us"], rel=0.15)
    assert harness.share(folded(), r"^\[truncated\];descend;.*;load_and_unload") > 80
    assert "too long to walk" in harness.preprof("report").stdout
