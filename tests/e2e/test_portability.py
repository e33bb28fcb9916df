"""Old and new glibc, and old kernels, as far as this system can show them. scripts/check-versions has the rest."""
import re

import pytest

import test_hosts
from harness import HEAP_LIBRARY, LIBRARY, ROOT, build, folded, info, notes, preloaded, run, time_ms

PROGRAMS = "tests/programs/portability"


@pytest.mark.parametrize("library", [LIBRARY, HEAP_LIBRARY], ids=["plain", "heap"])
def test_the_library_needs_nothing_that_glibc_2_17_lacks(library):
    dynamic, versions = (run("readelf", flag, library).stdout for flag in ("--dynamic", "--version-info"))
    assert re.findall(r"NEEDED.*\[(.*)\]", dynamic) == ["libc.so.6"] and "RELR" not in dynamic
    needs = re.findall(r"Name: GLIBC_(\S+) ", versions.split("Version needs")[1])
    assert needs and all([*map(int, need.split("."))] <= [2, 17] for need in needs)
    imports = run("nm", "--dynamic", "--undefined-only", library).stdout
    assert [name for name in re.findall(r" U (\S+)", imports) if "@GLIBC_" not in name] == []


@pytest.mark.parametrize("name", ["closes-stdout", "drops-privileges", "every-fork"])
def test_hosts_do_without_the_system_calls_that_linux_4_18_lacks(name):
    without = build(f"{PROGRAMS}/no_new_calls.c", output="without")
    test_hosts.check_host(ROOT / f"tests/hosts/{name}.c", without, "env", f"LD_PRELOAD={LIBRARY}")


@pytest.mark.parametrize("engine", ["timer", "perf"])
def test_on_an_old_kernel_no_signal_is_raised_in_a_call_and_system_time_is_counted(engine):
    done = run("setarch", "--uname-2.6", "env", f"LD_PRELOAD={LIBRARY}", f"PREPROF_ENGINE={engine}",
               build(f"{PROGRAMS}/long_calls.c"))
    system_ms = float(done.stdout.split()[0])
    stacks = folded()
    # Both count the same ticks. The program does not see those of its end, nor the library those before its start.
    assert info()["stackless_system_us"] / 1000 == pytest.approx(system_ms, abs=60)
    assert time_ms(stacks, r"\[not sampled\]") >= info()["stackless_system_us"] / 1000 - 1
    assert time_ms(stacks, ";work;in_user") > 0
    assert "of system time is shown as [not sampled]" in notes()


@pytest.mark.parametrize("flags", [[], ["-s"]], ids=["symbols", "stripped"])
def test_waits_do_not_share_the_leaf_in_which_libc_makes_them(flags):
    libc = build(f"{PROGRAMS}/shared_leaf.c", "-DLIBRARY", "-shared", "-fPIC", *flags, output="libc.so.mock")
    preloaded(build(f"{PROGRAMS}/shared_leaf.c", libc), env={"PREPROF_MODE": "wall"})

    def waits(*words):
        return {stack.split(";main;")[1] for stack in folded("--state=blocked", *words) if ";main;its_" in stack}

    assert waits() == {"its_sleep", "its_poll"}
    assert all(stack.count(";") == 2 for stack in waits("--show-hidden"))
