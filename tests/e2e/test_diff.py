"""preprof diff"""
import json
import re
import subprocess
import tarfile
from pathlib import Path

import pytest

import harness
import synthetic
from synthetic import Recording

GREW = 3


def run_of(folder, began_s=1_700_000_000, **times):
    """A run in which `main` calls each named function for so many milliseconds."""
    recording = Recording(began_s=began_s)
    for function, ms in times.items():
        recording.run(["main", function], ms)
    return recording.save(folder)


def diff(*words, **options):
    result = harness.figures("diff", *words, **options)
    return {**result, "functions": {function["function"]: function for function in result["functions"]}}


@pytest.fixture
def pair():
    return run_of("old", grows=200, shrinks=400, steady=350, gone=50), run_of(
        "new", grows=600, shrinks=200, steady=360, new=90)


def test_changes_in_time_and_share(pair):
    result = diff(*pair)
    assert list(result["functions"]) == ["grows", "shrinks", "new", "gone", "steady", "main"]
    assert result["functions"]["grows"]["self"] == {
        "before_us": 200_000, "after_us": 600_000, "change_us": 400_000, "within_noise": False,
        "noise_us": round(3 * 800 ** 0.5 * 1000), "before_percent": 20, "after_percent": 48, "change_points": 28}
    assert result["functions"]["steady"]["self"]["within_noise"]
    assert result["functions"]["main"]["total"] == result["total"]
    assert result["total"]["change_us"] == 250_000
    assert result["warnings"] == []


def test_text_lists_what_grew_then_what_shrank(pair):
    text = harness.preprof("diff", *pair).stdout
    assert re.findall(r"(?m)^(Grew|Shrank|Within noise)$|%  +(\w+)$", text) == [
        ("Grew", ""), ("", "grows"), ("", "new"), ("", "main"), ("Shrank", ""), ("", "shrinks"), ("", "gone"),
        ("Within noise", ""), ("", "steady")]
    assert "+250 ms (+25.0%)" in text
    assert re.search(r"~\+10.0 ms +35.0% -> +28.8%", text)


def test_names_cannot_control_the_terminal():
    Recording("a\x1b[2Jb").run(["evil\x1b[31m\nname"], 100).save("new")
    done = harness.preprof("diff", "--fail-above", "1", run_of("old", a=10), "new", status=GREW)
    assert "evil" in done.stdout and "evil" in done.stderr
    assert "\x1b" not in done.stdout + done.stderr


def test_recursion_counts_once():
    result = diff(Recording().run("f;f;g;f", 100).save("old"), Recording().run("f;g", 150).save("new"))
    assert result["functions"]["f"]["total"]["change_us"] == 50_000


@pytest.mark.parametrize("limit, status", [("39", GREW), (" 39,5 %", GREW), ("40", 0), ("41%", 0)])
def test_fail_above_is_a_share_of_the_time_before(pair, limit, status):
    done = harness.preprof("diff", "--json", "-o", "diff.html", "--fail-above", limit, *pair, status=status)
    assert ("grows grew by 400 ms" in done.stderr) == json.loads(done.stdout)["failed"] == (status == GREW)
    assert Path("diff.html").exists()


def test_fail_above_ignores_noise_but_not_many_small_changes():
    old = run_of("old", **{f"f{i}": 20 for i in range(50)})
    harness.preprof("diff", "--fail-above", "0", old, run_of("same", **{f"f{i}": 21 for i in range(50)}))
    slower = run_of("slower", **{f"f{i}": 26 for i in range(50)})
    assert "the program grew" in harness.preprof("diff", "--fail-above", "10", old, slower, status=GREW).stderr
    harness.preprof("diff", "--fail-above", "0", slower, old)


def test_fail_above_does_not_pass_an_empty_run(pair):
    assert "no samples" in harness.preprof("diff", "--fail-above", "5", "old", run_of("empty"), status=1).stderr


def gate(*inputs, status):
    done = harness.preprof("diff", "--json", "--fail-above", "5", *inputs, status=status)
    result = json.loads(done.stdout)
    assert result["failed"] == (status != 0)
    assert result["reason"] is None if status == 0 else result["reason"] in done.stderr
    return result


def in_missing_library(folder, ms):
    made = Recording().run("main;work", 1000 - ms)
    made.add(synthetic.MODULE, 0, [5 << 20, 6 << 20, 5 << 20], ["/no/libgone.so"])
    made.addresses["gone"] = 5 << 20
    return made.run("main;gone", ms).save(folder)


def test_a_gate_that_cannot_compare_does_not_pass():
    old = run_of("old", work=1000)
    gate(old, run_of("same", work=1000), status=0)
    gate(in_missing_library("a", 40), in_missing_library("b", 40), status=0)
    assert "libgone.so" in gate(in_missing_library("c", 60), in_missing_library("d", 60), status=1)["reason"]
    assert "too few" in gate(run_of("short", work=5), run_of("longer", work=10), status=1)["reason"]

    nameless = Recording()
    nameless.addresses["somewhere"] = 5 << 20
    assert "no function" in gate(nameless.run("somewhere", 1000).save("e"), "e", status=1)["reason"]

    waiting = Recording(wall=True).run("main;work", 1000).sample("main;wait", 900, activity=synthetic.BLOCKED).save("f")
    assert "--state running" in gate(waiting, old, status=1)["reason"]
    gate("--state", "running", waiting, old, status=0)

    losing = Recording().run("main;work", 900)
    losing.add(synthetic.COUNT, 50, [1, 600 * synthetic.MS])
    assert "lost 600 ms" in gate(old, losing.save("g"), status=1)["reason"]

    Path(run_of("h", work=900), "1.preprof").write_text("the file of a second process")
    assert "damaged" in gate(old, "h", status=1)["reason"]


def three_runs(folder, ms, apart_s):
    """In each, a shell starts a process that is not recorded, whose child does the work."""
    for run in range(3):
        began_s = 1_700_000_000 + run * apart_s
        shell = Recording("sh", began_s=began_s, parent=7 + run)
        shell.add(synthetic.CHILD, 0, [shell.pid + 1], ["launcher"])
        shell.run("main;start", 10).save(f"{folder}/{run}")
        Recording(began_s=began_s, pid=shell.pid + 2, parent=shell.pid + 1).run("main;work", ms).save(f"{folder}/{run}")
    return folder


@pytest.mark.parametrize("apart_s", [60, 0])
@pytest.mark.parametrize("maker", ["archive", "from files", "without folders", "repacked"])
def test_an_archive_keeps_its_runs_apart(maker, apart_s):
    files = sorted(Path(three_runs("old", 300, apart_s)).glob("*/*"))
    if maker in ("archive", "from files"):
        harness.preprof("archive", "-o", "old.tar", *(["--all-runs", "old"] if maker == "archive" else files))
    else:
        with tarfile.open("old.tar" if maker == "without folders" else "first.tar", "w") as archive:
            for file in files:
                archive.add(file, f"preprof-archive/recordings/1/{file.name}")
        if maker == "repacked":
            harness.preprof("archive", "-o", "old.tar", "first.tar")
    result = gate("--all-runs", "old.tar", three_runs("new", 600, 60), status=GREW)
    assert (result["before"]["runs"], result["total"]["before_us"]) == (3, 310_000)
    assert diff("old.tar")["total"]["change_us"] == 0
    assert harness.info("old.tar")["weight_us"] == 930_000


def script(folder, *functions):
    """A run of node, with the place of each function and its milliseconds."""
    made = Recording(runtime=synthetic.NODE)
    for place, ms in functions:
        made.run([f"JS:*main /{folder}/app.js:90:1", f"JS:*{place.replace('/', f'/{folder}/', 1)}"], ms)
    return made.save(folder)


def own_changes(*inputs):
    rows = harness.figures("diff", *inputs)["functions"]
    return {row["function"]: row["self"]["change_us"] // 1000 for row in rows if row["self"]["change_us"]}


def test_anonymous_functions_are_followed_through_edits():
    old = script("old", (" /app.js:3:1", 2), (" /app.js:5:9", 600), (" /app.js:5:30", 100), (" /app.js:6:1", 300))
    moved = script("moved", (" /app.js:6:9", 600), (" /app.js:6:30", 100), (" /app.js:7:1", 300), (" /app.js:40:1", 1))
    assert own_changes(old, moved) == {"<anonymous> (app.js:3)": -2, "<anonymous> (app.js:40)": 1}
    exchanged = script("exchanged", (" /app.js:6:9", 100), (" /app.js:6:30", 600), (" /app.js:7:1", 300))
    assert "<anonymous> (app.js:6:30) grew by 500 ms" in gate(old, exchanged, status=GREW)["reason"]


def test_functions_of_one_name_are_compared_each_with_itself():
    old = script("old", ("run /a/index.js:1:1", 500), ("run /b/index.js:1:1", 100), ("run /b/index.js:9:1", 400))
    new = script("new", ("run /a/index.js:2:1", 100), ("run /b/index.js:4:1", 500), ("run /b/index.js:12:1", 400))
    assert own_changes(old, new) == {"run": -400, "run (index.js:4)": 400}


def test_a_function_may_move_to_another_file():
    assert own_changes(script("old", ("run /a.js:1:1", 500)), script("new", ("run /b.js:7:1", 500))) == {}


def test_lambdas_of_java_have_one_name_in_every_run_and_survive_renumbering():
    def run(folder, proxy, *times):
        made = Recording(runtime=synthetic.HOTSPOT)
        for number, ms in enumerate(times):
            made.run(["App.main", f"App$$Lambda${proxy + number}.run", f"App.lambda$main${number}"], ms)
        return made.save(folder)

    assert harness.folded(run("old", 14, 600, 300)) == {"App.main;App$$Lambda.run;App.lambda$main$0": 600,
                                                        "App.main;App$$Lambda.run;App.lambda$main$1": 300}
    assert own_changes("old", run("new", 31, 5, 600, 300)) == {"App.lambda$main$0": 5}


def test_several_runs_give_means_and_widen_the_noise():
    for i, (steady, erratic) in enumerate([(300, 100), (302, 900), (298, 500)]):
        run_of(f"old/{i}", steady=steady, erratic=erratic)
    for i, (steady, erratic) in enumerate([(400, 400), (402, 1200)]):
        run_of(f"new/{i}", steady=steady, erratic=erratic)
    result = diff("--all-runs", "old", "new")
    assert result == diff("old/0", "old/1", "old/2", "vs", "new/0", "new/1")
    assert (result["before"]["runs"], result["after"]["runs"]) == (3, 2)
    steady, erratic = (result["functions"][name]["self"] for name in ("steady", "erratic"))
    assert (steady["change_us"], steady["within_noise"]) == (101_000, False)
    assert (erratic["change_us"], erratic["within_noise"]) == (300_000, True)


def test_alone_it_compares_the_two_newest_runs():
    for name, began_s, ms in ("c", 100, 10), ("b", 200, 20), ("a", 300, 50):
        run_of(f"preprof.data/{name}", began_s=began_s, work=ms)
    assert diff()["total"]["change_us"] == 30_000


def test_normalizing_compares_shares():
    sides = run_of("old", a=100, b=100), run_of("new", a=900, b=300)
    changes = {name: row["self"]["change_us"] for name, row in diff("--normalize", *sides)["functions"].items()}
    assert changes == {"a": 50_000, "b": -50_000, "main": 0}


def test_filters_and_groups_apply_to_both_sides(pair):
    result = diff("--focus", "grows", "--group-by", "process", *pair)
    assert {name: row["total"]["change_us"] for name, row in result["functions"].items()} == {
        "app": 400_000, "main": 400_000, "grows": 400_000}


def test_warns_of_other_modes_and_lost_samples():
    recording = Recording(wall=True).run("main;work", 100)
    recording.add(synthetic.COUNT, 50, [0, 7])
    errors = harness.preprof("diff", run_of("old", work=100), recording.save("new")).stderr
    assert "modes differ" in errors
    assert re.search(r"run after.*\b7 samples", errors)


@pytest.mark.parametrize("words, status, message", [
    ("old", 2, "two runs"), ("old new old", 2, "vs"), ("old vs", 2, "vs"), ("vs old new", 2, "vs"),
    ("old vs new vs old", 2, "vs"), ("--fail-above much old new", 2, "much"), ("--fail-above -1 old new", 2, "-1"),
    ("--fail-above nan old new", 2, "nan"), ("old absent", 1, "absent"), ("-o absent/diff.html old new", 1, "absent"),
])
def test_mistakes_are_named(pair, words, status, message):
    assert message in harness.preprof("diff", *words.split(), status=status).stderr


def recorded(name, *flags, times, strip=False):
    program = harness.build("tests/programs/views/phases.c", *flags, output=name)
    if strip:
        subprocess.run(["strip", program], check=True)
    Path(f"{name}-link").symlink_to(program)  # so that the command does not name the binary
    harness.preloaded(f"./{name}-link", *times, env={"PREPROF_OUTPUT": f"{name}.data"})
    return f"{name}.data"


def test_functions_match_across_builds():
    old, new = recorded("old", "-O1", "-no-pie", times=(100, 400)), recorded("new", times=(400, 100))
    functions = diff(old, new)["functions"]
    for name, change_us in ("first", 300_000), ("second", -300_000):
        assert functions[name]["total"]["change_us"] == pytest.approx(change_us, abs=50_000)
        assert not functions[name]["total"]["within_noise"]


def test_code_whose_symbols_only_one_side_has_is_compared_by_library():
    result = diff(recorded("old", "-O1", times=(50, 50)), recorded("new", times=(200, 200), strip=True))
    own = {name: row["self"] for name, row in result["functions"].items()
           if row["module"] in ("old", "new") and not name.endswith("@plt")}
    assert list(own) == ["[new]"]
    assert own["[new]"]["change_us"] == pytest.approx(300_000, abs=50_000)
    assert any("symbols of new" in warning for warning in result["warnings"])


def stripped_run(name, source, **times):
    """Made-up samples in a stripped build of `source`. Returns what readers call each function."""
    Path(f"{name}.c").write_text(f"volatile int sink; int main(void) {{ return 0; }}\n{source}")
    program = harness.build(Path(f"{name}.c").resolve(), "-fno-ipa-icf", "-Wl,--build-id=none", output=name)
    starts = {words[2]: int(words[0], 16) for words in map(str.split, subprocess.check_output(
        ["nm", "--defined-only", program], text=True).splitlines())}
    subprocess.run(["strip", program], check=True)
    made = Recording()
    made.add(synthetic.MODULE, 0, [5 << 20, 6 << 20, 5 << 20], [program])
    for function, ms in times.items():
        made.addresses[function] = (5 << 20) + starts[function]
        made.run(function, ms)
    made.save(f"{name}.data")
    return {function: f"{name}+{starts[function]:#x}" for function in times}


def test_stripped_functions_are_matched_by_their_instructions():
    same = "void moved(int n) { while (n--) sink += n * 1000; } void one(void) { sink = 100; }"
    old = stripped_run("old", f"{same} void edited(int n) {{ sink ^= n; }}", moved=100, edited=200, one=10)
    new = stripped_run("new", f"void edited(int n) {{ sink /= n; }} void look_alike(void) {{ sink = 200; }} {same}",
                       moved=400, edited=250, look_alike=30)
    result = diff("old.data", "new.data")
    assert {name: row["self"]["change_us"] for name, row in result["functions"].items()} == {
        new["moved"]: 300_000, "[new]": 70_000}
    assert (f"before has there {old['edited']} (200 ms), {old['one']} (10.0 ms). The run after has there "
            f"{new['edited']} (250 ms), {new['look_alike']} (30.0 ms).") in " ".join(result["warnings"])

    ranges = diff("--before", "..400ms", "--after", "400ms..", "new.data")
    assert set(ranges["functions"]) == set(new.values()) and not ranges["warnings"]


@pytest.mark.parametrize("flags, overloads", [(["-g"], 2), (["-g", "-gz", "-gdwarf-4"], 2), (["-g0"], 1)])
def test_native_functions_of_one_name_are_different_rows(flags, overloads):
    source = (harness.ROOT / "tests/programs/views/namesakes.cc").read_text()
    head, rest = source.split("FRAME static", 1)
    Path("shared.h").write_text(head)
    for name, first_line in ("lexer", ""), ("parser", "#define SECOND"):
        Path(f"{name}.cc").write_text(f'{first_line}\n#include "shared.h"\nFRAME static{rest}')
    harness.preloaded(harness.build(Path("lexer.cc").resolve(), "parser.cc", *flags))
    names = {name for stack in harness.folded() for name in stack.split(";")}
    assert {name for name in names if name.startswith(("step", "shared"))} - {"shared"} == {
        "step (lexer.cc)", "step (parser.cc)"}
    assert sum(name.startswith("overloaded") for name in names) == overloads
    assert sum("operator()" in name for name in names) == (2 if "-g" in flags else 0)
    assert all(";step (" in stack for stack in harness.folded("--focus", "^step$"))
    assert {"step (lexer.cc)", "step (parser.cc)"} <= set(diff("preprof.data", "preprof.data")["functions"])


def test_the_program_is_found_whichever_module_was_met_first():
    for folder, names in ("before", ["libc.so.6", "old"]), ("after", ["new", "libc.so.6"]):
        made = Recording()
        for place, name in enumerate(names, 5):
            made.add(synthetic.MODULE, 0, [place << 20, place + 1 << 20, place << 20], [f"/no/{name}"])
            made.addresses[name] = place << 20
            made.run(name, 10 if name == "libc.so.6" else 90)
        made.save(folder)
    changes = {name: row["self"]["change_us"] for name, row in diff("before", "after")["functions"].items()}
    assert changes == {"[new]": 0, "[libc.so]": 0}


def test_overwritten_binary_is_named():
    old = recorded("app", "-O1", times=(20, 20))
    harness.build("tests/programs/views/phases.c", output="app")
    assert re.search(r"run before: \S+/app has changed", harness.preprof("diff", old, old).stderr)
