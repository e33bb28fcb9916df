"""JITs that describe their code through gdb's interface."""
import re
import shutil

import pytest

from harness import build, figures, folded, need, preloaded, time_ms
from test_runtimes import PROGRAMS, WHOLE


@pytest.mark.parametrize("kind", ["mcjit", "orc"])
def test_llvm_gives_names_and_unwind_tables(kind):
    """Nothing but a table can lead out of this code under `dwarf`. LLVM is kept from writing a jitdump too."""
    preloaded(need("lli-14"), f"--jit-kind={kind}", shutil.copy(PROGRAMS / "jitted.ll", "."),
              env={"PREPROF_UNWIND": "dwarf", "JITDUMPDIR": "/dev/null"})
    stacks = folded()
    assert time_ms(stacks, WHOLE + ";main;outer;demo::inner$") > 0
    assert time_ms(stacks, WHOLE + "(?<!;main;outer);demo::inner$") == 0
    assert {row["module"] for row in figures("report")["functions"] if row["function"] == "outer"} == {"[gdb jit]"}


def test_code_that_is_replaced_and_a_second_jit_that_is_loaded_late():
    build(PROGRAMS / "gdb_jit.c", "-DPLUGIN", "-shared", "-fPIC", output="plugin.so")
    program = build(PROGRAMS / "gdb_jit.c", "-rdynamic")
    preloaded(program)
    stacks = folded()
    named = {match.groups() for stack in stacks if (match := re.search(r";(\w+);run;(first|again|late)$", stack))}
    assert named == {(f"run_{name}", name) for name in ("first", "again", "late")}
    assert time_ms(stacks, ";(first|again|late);") == 0
    assert time_ms(folded("--show-hidden"), WHOLE + re.escape(";run_late;run;late;[unnamed JIT code]")) > 0

    preloaded(program, env={"PREPROF_RUNTIMES": "none"})
    assert time_ms(folded(), ";(first|again|late)") == 0
