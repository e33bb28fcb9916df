"""Names in a profile, with binaries as users have them: stripped, split, rebuilt and moved."""
import json
import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT, build, folded, need, preloaded, preprof, run, share

BUSY = "tests/programs/record/busy.c"


def own_copy(program):
    """A copy that the ordinary user may change."""
    run("cp", program, "app")
    return "./app"


def test_a_stripped_function_is_one_frame_at_its_first_address():
    app = own_copy(build(BUSY))
    start = int(re.search(r"(\w+) t spin", run("nm", app).stdout)[1], 16)
    run("strip", app)
    preloaded(app)
    assert share(folded(), rf";app\+{start:#x}(;|$)") > 90
    assert re.search(r"/app is stripped", " ".join(preprof("report").stdout.split()))


@pytest.mark.parametrize("place", [".", ".debug"])
def test_a_debuglink_gives_names_and_lines(place):
    app = own_copy(build(BUSY))
    run("mkdir", "-p", place)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", app, f"{place}/app.debug")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={place}/app.debug", app)
    preloaded(app)
    assert share(folded(), r";main;spin(;|$)") > 90
    assert re.search(r"busy\.c:1[78]\b", preprof("report", "--lines").stdout)


def test_a_rebuilt_program_is_reported_and_its_old_copy_is_found_by_build_id():
    preloaded(build(BUSY))
    Path("old").mkdir()
    shutil.move("program", "old/program")
    build(BUSY, "-Dspin=impostor")
    assert share(folded(), "impostor|spin") == 0
    assert "build id" in " ".join(preprof("report").stdout.split())
    assert share(folded("--symbols", "old"), r";main;spin(;|$)") > 90


def test_a_sysroot_has_the_files_of_another_machine():
    program = build(BUSY)
    preloaded(program)
    moved = Path("root") / program.relative_to("/")
    moved.parent.mkdir(parents=True)
    shutil.move(program, moved)
    assert share(folded(), "spin") == 0
    assert share(folded("--sysroot", "root"), r";main;spin(;|$)") > 90


def test_cxx_names_are_demangled_and_inlined_functions_are_frames():
    preloaded(build("tests/programs/symbols/busy.cc"))
    assert share(folded(), r";main;shop::Cart<long>::total;shop::Cart<long>::add$") > 90


def test_rust_names_have_no_hash():
    shutil.copy(ROOT / "tests/programs/symbols/busy.rs", ".")
    run(need("rustc"), "-O", "busy.rs")
    preloaded("./busy")
    stacks = folded()
    assert share(stacks, r";busy::shop::total$") > 80
    assert share(stacks, r"::h[0-9a-f]{16}|_ZN") == 0


def test_tail_callers_and_folded_functions_are_shown_and_marked():
    need("ld.lld")
    preloaded(build("tests/programs/symbols/detours.c", "-DCOUNT_TICKS", "-foptimize-sibling-calls",
                    "-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all"))
    assert share(folded("--focus", "^work$"), r";main;wrapper;work") == 100
    assert share(folded("--focus", "twin"), r";main;twin_two") == 100
    assert share(folded("--focus", "^compare$"), r";main;qsort;qsort_r;") == 100
    tree = preprof("report", "--tree").stdout
    assert "wrapper (tail call)" in tree and "twin_two (folded)" in tree
    rows = json.loads(preprof("report", "--tree", "--json").stdout)["tree"]
    marks = {row["function"]: (row["tail_call"], row["folded"]) for row in rows}
    assert (marks["wrapper"], marks["work"], marks["twin_two"]) == ((True, False), (False, False), (False, True))


def test_the_signal_trampoline_is_named():
    preloaded(build("tests/hosts/inside-handler.c"))
    assert share(folded(), r";__restore_rt;") > 50
