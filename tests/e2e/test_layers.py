"""scripts/check-layers, on a small tree that obeys every rule and on changes to it that break one."""
import os
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, need

LAYERS = """\
# A comment.

[signal-safe]
format                           what every layer reads
format/stream                    records
unwind/arch.h                    a file that is a layer
unwind/x86_64                    a CPU
unwind                           the unwinder
preload/signal_safe/arch/x86_64  a CPU
preload/signal_safe/base         system calls
[blocking]
preload/blocking                 locks
[sampler]
preload/sampler                  the sampler thread
[host]
preload/host                     hooks
[tools]
format/readers                   readers
symbolize                        names
analyze                          passes
cli                              commands
"""
BASE = "preload/signal_safe/base"
ARCH = "preload/signal_safe/arch/x86_64"


def function(name, *callees):
    """C for a function that calls others. It declares them itself, so that no include is involved."""
    declarations = "".join(f"void {callee}(void); " for callee in callees)
    return f"{declarations}void {name}(void) {{ {''.join(f'{callee}(); ' for callee in callees)}}}\n"


# It uses each exception that the rules make, and has look-alikes of violations in comments and strings.
TREE = {
    "LAYERS": LAYERS,
    "include/preprof.h": "#include <stdint.h>\nvoid preprof_start(void);\n",
    "format/cursor.h": "#pragma once\nstruct cursor { int at; };\nstatic inline int pp_cursor(void) { return 0; }\n"
                       "typedef void pp_visit(struct cursor *(*next)(void));\n",
    "format/stream/stream.h": '#include "format/cursor.h"\nenum record { RECORD };\n',
    "format/stream/encode.h": "void pp_encode(void) __attribute__((cold));\n",
    "format/stream/encode.c": function("pp_encode", "memcpy"),
    "unwind/arch.h": "void pp_arch_step(void);\n",
    "unwind/x86_64/step.c": '#include "unwind/arch.h"\n' + function("pp_arch_step"),
    "unwind/unwind.c": '#include "format/cursor.h"\n#include "format/stream/stream.h"\n'
                       + function("pp_unwind", "pp_arch_step", "_dl_find_object"),
    f"{ARCH}/syscall.c": function("pp_arch_syscall"),
    f"{BASE}/string.c": function("memcpy"),
    f"{BASE}/syscalls.def": "/* PP_SYSCALL(name, why) */\nPP_SYSCALL(read, 0)\nPP_SYSCALL(close, 0)\n",
    f"{BASE}/sys.h": "#define pp_sys(...) 0\n#define PP_CALL(name) 0\nvoid pp_call(void);\n",
    f"{BASE}/sys.c": function("pp_call", "pp_arch_syscall", "__start_pp_hot", "__stop_pp_hot"),
    "preload/blocking/lock.c": f'#include "{BASE}/sys.h"\nint pp_result = pp_sys(\n\tread, 0) + PP_CALL(close);\n'
                               + function("pp_lock", "pp_call"),
    "preload/sampler/loop.h": "void pp_job_flush(void);\nstatic inline void pp_peek(void) {}\n",
    "preload/sampler/loop.c": function("pp_job_flush", "pp_lock") + function("pp_sampler_main")
                              + function("pp_component_file") + function("pp_drain"),
    "preload/host/glibc.h": "void __libc_foreign(void);\nvoid sigaction(void);\n"
                            '#define PP_HOOK(name) void pp_##name(void);\n#include "preload/host/hooks.def"\n',
    "preload/host/hooks.def": "PP_HOOK(start)\n",
    "preload/host/start.c": '#include "preload/sampler/loop.h"\n' + function("sigaction")
                            + function("pp_start", "pp_job_flush", "pp_sampler_main", "pp_component_file", "malloc"),
    "format/readers/read.c": function("pp_read", "pp_encode", "malloc"),
    "symbolize/elf.h": "#if 0\n#include <gelf.h>\n#include <elfutils/libdw.h>\n#endif\nvoid pp_elf(void);\n",
    "symbolize/elf.c": function("pp_elf"),
    "symbolize/symbolize.h": "void pp_symbolize(void);\n",
    "symbolize/symbolize.c": function("pp_symbolize", "pp_elf"),
    "analyze/pass.c": '#include "symbolize/symbolize.h"\n' + function("pp_pass", "pp_symbolize")
                      + '/*\n * struct cursor { pp_arch_syscall\n#include "cli/main.h"\n */\n/* Two\n * lines. */\n'
                      + 'const char *pp_text = "struct cursor { /* \\" pp_arch_syscall"; // enum record {\n',
    "cli/main.h": "",
    "cli/main.c": function("pp_main", "pp_pass", "pp_read"),
}


def write(files):
    assert not Path("configure.ac").exists(), "this would append to the real sources"
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        with open(name, "a") as file:
            file.write(text)


def compile_objects(folders, prefix, compiler):
    """One run of the compiler for each folder. Returns the objects, named as automake names them."""
    objects = []
    for folder in folders:
        sources = sorted(Path(folder).resolve().glob("*.c"))
        out = Path("build", folder)
        out.mkdir(parents=True, exist_ok=True)
        if sources:
            subprocess.run([*compiler, "-w", "-fno-builtin", "-fPIC", "-fno-stack-protector", f"-I{os.getcwd()}", "-c",
                            *sources], cwd=out, check=True)
        for source in sources:
            objects.append(Path(folder, f"{prefix}{source.stem}.o"))
            (out / f"{source.stem}.o").rename("build" / objects[-1])
    return objects


def check(mode, additions=None, compiler=("cc",)):
    """The violations in TREE, with `additions` appended to its files."""
    write(TREE)
    write(additions or {})
    shared = ["format/stream", "unwind", "unwind/x86_64"]
    preload = sorted({str(path.parent) for path in Path("preload").rglob("*.c")})
    objects = compile_objects(shared + preload, "libpreprof_so-", compiler)
    if mode == "all":
        objects += ["--", *compile_objects([*shared, "format/readers", "symbolize", "analyze", "cli"], "", compiler)]
    done = subprocess.run([ROOT / "scripts/check-layers", mode, "..", *objects], cwd="build", text=True,
                          capture_output=True)
    assert (done.returncode, done.stdout) == (1 if done.stderr else 0, "")
    return done.stderr.splitlines()


def assert_reported(lines, file, name, rules):
    """Each of `rules`, and no other, has a line that names the file and the symbol."""
    assert {line.rsplit(" ", 1)[1] for line in lines} == {f"[{rule}]" for rule in rules.split()}, lines
    for rule in rules.split():
        assert any(line.startswith(f"{file}:") and name in line and line.endswith(f"[{rule}]") for line in lines), lines


def include(header):
    return f"#if 0\n#include {header}\n#endif\n"


def calls(name):
    return function("pp_new", name)


def test_a_tree_that_obeys_the_rules_passes():
    assert check("all") == []


# The file, what is appended to it, the name that the message has, and the rules that are broken.
VIOLATIONS = [
    ("preload/loose.h", "", "no row", "rows"),
    ("cli/deeper/list.def", "", "no row", "rows"),
    ("LAYERS", "output  views\n", "output", "rows"),
    ("LAYERS", "cli/gone.h  a file\n", "cli/gone.h", "rows"),
    ("LAYERS", "cli  again\n", "two rows", "rows"),
    ("LAYERS", "[kernel]\n", "[kernel]", "rows"),
    ("format/cursor.h", include('"format/stream/stream.h"'), "format/stream/stream.h", "downward"),
    ("format/cursor.h", include("<format/stream/stream.h>"), "format/stream/stream.h", "downward"),
    ("unwind/arch.h", include('"unwind/x86_64/regs.h"'), "unwind/x86_64/regs.h", "downward"),
    ("unwind/x86_64/new.c", calls("pp_unwind"), "pp_unwind", "downward"),
    ("format/stream/new.c", calls("pp_read"), "pp_read", "downward no-libc"),
    ("analyze/new.c", calls("pp_main"), "pp_main", "imports"),
    ("cli/main.c", include('"preload/sampler/loop.h"'), "preload/sampler/loop.h", "imports"),
    ("cli/main.c", include('"main.h"'), "main.h", "imports"),
    ("cli/main.c", include("HEADER"), "HEADER", "imports"),
    ("cli/new.c", calls("pp_unwind"), "pp_unwind", "imports"),
    ("format/readers/read.c", include('"unwind/arch.h"'), "unwind/arch.h", "imports"),
    ("unwind/unwind.c", include('"format/stream/encode.h"'), "encode.h", "imports"),
    ("unwind/new.c", calls("pp_encode"), "pp_encode", "imports"),
    ("analyze/pass.c", include("<gelf.h>"), "gelf.h", "imports"),
    ("analyze/pass.c", include("<elfutils/libdw.h>"), "libdw.h", "imports"),
    ("analyze/pass.c", include('"symbolize/elf.h"'), "symbolize/elf.h", "imports"),
    ("analyze/new.c", calls("pp_elf"), "pp_elf", "imports"),
    ("include/preprof.h", include('"format/cursor.h"'), "format/cursor.h", "imports"),
    ("preload/host/new.c", calls("pp_drain"), "pp_drain", "host"),
    ("preload/host/start.c", "void pp_new(void) { pp_peek(); }\n", "pp_peek", "host"),
    (f"{BASE}/new.c", calls("pp_lock"), "pp_lock", "downward link"),
    (f"{BASE}/new.c", calls("malloc"), "malloc", "no-libc"),
    (f"{BASE}/new.c", calls("strlen"), "strlen", "no-libc"),
    ("preload/blocking/new.c", calls("free"), "free", "no-libc"),
    ("preload/sampler/new.c", calls("getpid"), "getpid", "no-libc"),
    ("preload/sampler/new.c", "struct cursor { int at; };\n", "cursor", "defined-twice"),
    ("preload/host/new.c", "void pp_new(void) { union record\n{ int a; } local; }\n", "record", "defined-twice"),
    ("preload/host/new.c", "struct __attribute__((aligned(8))) cursor { int at; };\n", "cursor", "defined-twice"),
    ("cli/new.c", function("pp_drain"), "pp_drain", "defined-twice"),
    ("symbolize/symbolize.h", "void pp_elf(void);\n", "pp_elf", "header"),
    ("symbolize/symbolize.h", "void pp_gone(void);\n", "pp_gone", "header"),
    ("cli/jobs.h", "struct cursor *\npp_pass(int (*each)(void));\n", "pp_pass", "header"),
    ("cli/jobs.h", "typedef void job(void);\njob pp_pass;\n", "pp_pass", "header"),
    ("cli/jobs.h", "static inline void pp_inline(void) { if (1) {} }\nvoid pp_pass(void);\n", "pp_pass", "header"),
    ("cli/jobs.h", "extern const char *pp_text;\n", "pp_text", "header"),
    (f"{BASE}/syscalls.def", "PP_SYSCALL(readv, 0) /* pp_sys(readv, 0) */\n", "readv", "syscalls"),
    ("preload/blocking/new.c", calls("pp_arch_syscall"), "pp_arch_syscall", "syscalls"),
    (f"{BASE}/sys.h", "#define PP_RAW() \\\n\tpp_arch_syscall()\n", "pp_arch_syscall", "syscalls"),
    ("cli/main.c", "int pp_new; /* Text that was too long.\n\t     */\n", "lone */", "comment"),
]


@pytest.mark.parametrize("file, text, name, rules", VIOLATIONS,
                         ids=[f"{case[3].split()[-1]}-{index}" for index, case in enumerate(VIOLATIONS)])
def test_a_violation_is_named(file, text, name, rules):
    assert_reported(check("all", {file: text}), file, name, rules)


@pytest.mark.parametrize("row", ["preload/host", "cli"])
@pytest.mark.parametrize("length", [2, 3])
def test_a_cycle_is_shown_once_with_its_symbols(row, length):
    ring = {f"{row}/ring{i}.c": function(f"pp_ring{i}", f"pp_ring{(i + 1) % length}") for i in range(length)}
    way = ", which ".join(f"uses pp_ring{i} of {row}/ring{i}.c" for i in [*range(1, length), 0])
    assert check("all", ring) == [f"{row}/ring0.c: {way} [cycle]"]


def test_the_list_of_system_calls_must_exist(monkeypatch):
    monkeypatch.delitem(TREE, f"{BASE}/syscalls.def")
    assert_reported(check("all"), f"{BASE}/syscalls.def", "does not exist", "syscalls")


@pytest.mark.parametrize("file, name", [(f"{BASE}/new.c", "pp_lock"), ("preload/blocking/new.c", "pp_drain"),
                                        ("preload/sampler/new.c", "pp_start"), ("unwind/new.c", "sigaction")])
def test_the_build_refuses_a_context_that_does_not_link_by_itself(file, name):
    assert_reported(check("link", {file: calls(name)}), file, name, "link")


def test_the_build_refuses_an_object_in_no_row():
    assert_reported(check("link", {"preload/new.c": calls("pp_lock")}), "preload/new.c", "no row", "rows")


@pytest.mark.parametrize("compiler", ["gcc -O0", "gcc -O2 -flto", "gcc --coverage", "gcc -fsanitize=address,undefined",
                                      "clang --coverage", "clang -fprofile-instr-generate", "clang -fsanitize=address"])
def test_a_users_flags_neither_cause_a_violation_nor_hide_one(compiler):
    name, *flags = compiler.split()
    assert check("link", {f"{BASE}/new.c": calls("pp_lock")}, [need(name), *flags]) == [
        f"{BASE}/new.c: [signal-safe] code needs pp_lock of preload/blocking/lock.c, which is [blocking] [link]"]


@pytest.mark.parametrize("flag, passes", [("-flto", True), ("-O2", False)])
def test_only_llvm_bitcode_may_be_beyond_nm(flag, passes):
    write(TREE)
    objects = compile_objects(["unwind"], "libpreprof_so-", [need("clang"), flag])
    done = subprocess.run([ROOT / "scripts/check-layers", "link", "..", *objects], cwd="build", text=True,
                          capture_output=True, env={**os.environ, "NM": "false"})
    assert (done.returncode == 0, "not checked" in done.stderr) == (passes, passes)
