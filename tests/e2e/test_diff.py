"""preprof diff"""
import json
import re
import subprocess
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


@pytest.mark.parametrize("strip_both", [True, False])
def test_stripped_code_is_compared_by_library(strip_both):
    old = recorded("old", "-O1", times=(50, 50), strip=strip_both)
    result = diff(old, recorded("new", times=(200, 200), strip=True))
    own = {name: row["self"] for name, row in result["functions"].items()
           if row["module"] in ("old", "new") and not name.endswith("@plt")}
    assert list(own) == ["[new]"]
    assert own["[new]"]["change_us"] == pytest.approx(300_000, abs=50_000)
    assert any("symbols of new" in warning for warning in result["warnings"]) != strip_both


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
