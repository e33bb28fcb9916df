"""--only-module, --only-managed, --hide and --no-inline, and the managed functions that lead a report."""
import json
import re
import subprocess

import pytest

import harness
import synthetic
from harness import figures, folded, notes, preprof
from synthetic import Recording
from test_exports import pprof
from test_measures import save_phases, weights
from test_outside import until_reading
from test_perf import exported, script
from test_report import VIEWS, report, rows

START, COPY, POLL = "libc.so.6+0x10", "libc.so.6+0x20", "libc.so.6+0x30"


def mixed(folder="run", copy_ms=30):
    """Managed code over a C library, with a thread that has none, and a stack that is cut."""
    made = Recording().library("/no/lib/libc.so.6", "start", "copy", "poll").inline("loop", "parse", "next", "peek")
    made.run("start;main;loop", 20).run("start;main;loop;copy", copy_ms).run("start;main;print", 25)
    made.run("start;poll", 15, thread="helper").run("copy", 10, stop=synthetic.STOP_NO_RULE)
    return made.save(folder)


CHOICES = {
    "--only-managed": {"main;parse;next;peek": 50, "main;print": 25, "[left out]": 15, "[truncated];[left out]": 10},
    "--only-module ^libc": {START: 45, f"{START};{COPY}": 30, f"{START};{POLL}": 15, f"[truncated];{COPY}": 10},
    "--only-module /no/lib/ --hide 0x[12]0": {"[left out]": 75, POLL: 15, "[truncated];[left out]": 10},
    "--only-managed --no-inline": {"main;parse": 50, "main;print": 25, "[left out]": 15, "[truncated];[left out]": 10},
    "--only-managed --hide ^p --hide main": {"next": 50, "[left out]": 40, "[truncated];[left out]": 10},
    "--hide .": {"[left out]": 90, "[truncated];[left out]": 10},
    "--only-managed --no-inline --focus peek --ignore 0x20": {"main;parse": 20},
}


@pytest.mark.parametrize("words", CHOICES)
def test_time_counts_for_the_nearest_caller_that_stays(words):
    assert folded(*words.split(), mixed()) == CHOICES[words]


def test_no_view_changes_its_total_or_names_what_is_left_out():
    whole = figures("report", mixed())
    for view in [*VIEWS, ["--group-by", "thread"]]:
        words = [*view, "--only-managed", "--no-inline", "run"]
        found = figures("report", *words)
        assert [found[key] for key in ("weight_us", "samples", "truncated")] == [whole["weight_us"], 100, 10]
        assert not re.search(r"libc.so.6\+|peek", json.dumps(found))
        assert ("left out by --only-managed --no-inline: 50.0% of the time has moved to the nearest caller that stays, "
                "and 25.0%, which has none, to [left out].") in notes(*words)
    lines = figures("report", "--lines", "--only-managed", "--hide", "peek", "run")["lines"]
    assert (lines[0]["function"], lines[0]["line"], lines[0]["self_us"]) == ("next", 11, 50_000)


def test_a_pattern_that_matches_nothing_says_so():
    done = preprof("report", "--hide", "peek", "--hide", "poke", "--only-module", "libz", mixed())
    assert re.findall(r"(--\S+ \S+) matches no", done.stderr) == ["--only-module 'libz'", "--hide 'poke'"]
    native = Recording().library("/no/app", "main").run("main", 5).save("native")
    assert "finds no managed function" in preprof("report", "--only-managed", native).stderr
    assert "--hide" in preprof("report", "--hide", "(", "run", status=2).stderr


@pytest.mark.parametrize("pattern, found", [("operator|", ["operator|", "operator|="]), ("operator()", ["operator()"]),
                                            ("operator[]", ["operator[]"]), ("operator&|", []),
                                            (r"r\+|r\(", ["operator()", "operator+"])])
def test_part_of_a_name_is_no_pattern(pattern, found):
    made = Recording()
    names = [f"operator{sign}" for sign in ("|", "|=", "()", "[]", "+")]
    for name in names:
        made.run(["main", name], 1)
    assert sorted(folded("--focus", pattern, made.save("run"))) == [f"main;{name}" for name in sorted(found)]
    assert folded("--hide", pattern, "run").get("main", 0) == len(found)


def test_exports_leave_frames_out():
    words = ["--only-managed", "--hide", "parse", mixed()]
    assert "left out by --only-managed --hide 'parse'" in preprof("export", "-o", "out.pb.gz", *words).stderr
    traces = pprof("-traces", "out.pb.gz")
    assert "next" in traces and not re.search(r"next \(inline|parse$|libc\S*\+", traces, re.M)
    shown = json.loads(preprof("export", "--format", "speedscope", "-o", "-", *words).stdout)["shared"]["frames"]
    assert {frame["name"] for frame in shown} == {"main", "next", "peek", "print", "[left out]", "[truncated]"}
    assert script(exported(*words)) == {
        "main;next;peek": 50, "main;print": 25, "[unknown]": 15, "[truncated];[unknown]": 10}


def test_diff_compares_what_stays():
    words = ["--only-managed", "--no-inline", mixed("before"), mixed("after", copy_ms=530)]
    changes = {row["function"]: row["self"]["change_us"] for row in figures("diff", *words)["functions"]}
    assert changes == {"parse": 500_000, "main": 0, "print": 0, "[left out]": 0, "[truncated]": 0}
    assert "left out by --only-managed --no-inline" in preprof("diff", *words).stdout


def test_the_heap_counts_for_the_callers_too():
    assert weights("allocated", "--hide", "churn|work|hold", save_phases()) == {
        "main": 10_000, "main;leak": 600, "[left out]": 5000}
    askers = figures("report", "--measure", "live", "--hide", "leak", "run")["askers"]
    assert [(row["function"], row["weight_bytes"]) for row in askers] == [("main", 600)]


def test_a_wait_keeps_its_name_and_gets_the_caller_that_stays():
    made = Recording(wall=True).library("/no/libc.so.6", "start", "copy", "poll")
    made.sample("main;fetch;poll", 50, activity=synthetic.BLOCKED, syscall=7)
    [wait] = figures("report", "--only-managed", "--hide", "fetch", made.save("run"))["waits"]
    assert (wait["function"], wait["caller"]) == (POLL, "main")


def test_locks_name_the_callers_that_stay():
    preprof("record", "--mode", "wall", "--", harness.build("tests/programs/locks/scenes.c"), "kinds")
    whole, bare = figures("locks")["locks"], figures("locks", "--hide", ".")["locks"]
    assert whole and [lock["waited_us"] for lock in bare] == [lock["waited_us"] for lock in whole]
    assert {waiter["function"] for lock in bare for waiter in lock["waiters"]} <= {"[left out]", None}
    assert all(name.startswith("[") for lock in bare for holder in lock["holders"] for name in holder["stack"])
    assert all(name.startswith("[") for stack in folded("--measure", "contention", "--hide", ".")
               for name in stack.split(";"))


def test_dump_and_top_leave_frames_out():
    program = harness.build("tests/programs/views/idle.c")
    with subprocess.Popen(harness.command_line([program]), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        until_reading(child)
        words = ["-p", child.pid, "--only-module", "^program$", "--hide", "_start", "--hide", "nothing"]
        dump = figures("dump", *words)
        assert [frame["function"] for frame in dump["threads"][0]["frames"]] == ["wait_for_input", "main"]
        assert re.search("left out by --only-module.*'nothing' matches no function", " ".join(dump["notes"]))
        table = preprof("top", "--mode", "wall", "-n", 1, "--interval", "100ms", *words).stdout
        assert "left out by --only-module" in table and not re.search(r"%.* libc\.so", table)


def test_a_program_that_is_mostly_managed_leads_with_its_managed_functions():
    assert figures("report", mixed())["functions"][0]["function"] == COPY
    alone = report("--only-managed", "run")
    assert rows(report("run"), "Managed functions")[:-1] == [row for row in rows(alone, "Functions") if "[jit]" in row]
    assert "Managed functions" not in alone
    assert re.search(r"Managed functions.* peek .*25.0% of the time is under none.* Functions.*0x20", notes("run"))


@pytest.mark.parametrize("library, managed_ms, leads", [("libother.so", 30, False), ("libjvm.so", 30, True),
                                                        ("libjvm.so", 5, False), ("libother.so", 2000, False)])
def test_a_runtimes_own_threads_do_not_make_a_program_native(library, managed_ms, leads):
    made = Recording().library(f"/no/{library}", "compile").run("main", managed_ms).run("compile", 70, thread="other")
    assert ("Managed functions" in report(made.save("run"))) == leads
