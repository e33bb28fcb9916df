"""The views of `preprof report`, and its head, on recordings whose every sample is known."""
import json
import os
import pty
import re
import signal
import subprocess
import unicodedata

import pytest

from harness import PREPROF, command_line, folded, info, preprof, run
from synthetic import (BLOCKED, CHILD, CHILD_EXIT, COUNT, EM_AARCH64, EM_RISCV, EM_X86_64, EXEC, FROM_PERF, MODULE,
                       MS, NOTE, OPEN, PROGRESS, RUNNABLE, SAMPLE_END, STOP_NO_RULE, Recording)

VIEWS = [[], ["--tree"], ["--callers", "main"], ["--lines"], ["--modules"], ["--threads"], ["--processes"]]


def report(*words, **options):
    return preprof("report", *words, **options).stdout


def data(*words):
    return json.loads(report("--json", *words))


def rows(text, title):
    """The rows of the table under a title, with single spaces."""
    return [" ".join(line.split()) for line in text.split(f"\n{title}")[1].split("\n\n")[0].splitlines()[2:]]


def parser():
    made = Recording().run("main;parse;parse;parse;json::scan(int)", 50).run("main;parse", 10)
    return made.run("main;print;json::scan(int)", 15).run("start;rescan", 25, thread="helper")


def test_recursion_counts_once_in_a_total():
    assert rows(report(parser().save("run")), "Functions")[:4] == [
        "65.0% 65.0 ms 65.0% 65.0 ms 100.0% [jit] json::scan(int)", "25.0% 25.0 ms 25.0% 25.0 ms 100.0% [jit] rescan",
        "10.0% 10.0 ms 60.0% 60.0 ms 100.0% [jit] parse", "- - 75.0% 75.0 ms 100.0% [jit] main"]
    assert rows(report("run", "--sort", "total", "-n", 1), "Functions") == [
        "- - 75.0% 75.0 ms 100.0% [jit] main", "... and 5 more; --limit 0 shows all."]


def test_the_tree_indents_forks_and_says_what_it_left_out():
    text = report("--tree", "--min-percent", "20%", parser().save("run"))
    assert [line[23:] for line in text.splitlines()[-6:-1]] == [
        "├ main", "│ parse (recursive)", "│ json::scan(int)", "└ start", "  rescan"]
    assert "Branches under 20% are left out" in text
    assert [(node["depth"], node["function"], node["total_us"]) for node in data("--tree", "run")["tree"]][:4] == [
        (0, "main", 75000), (1, "parse", 60000), (2, "json::scan(int)", 50000), (1, "print", 15000)]


def test_callers_takes_a_short_name_unless_it_is_ambiguous():
    found = data("--callers", "scan", parser().save("run"))
    assert [(node["depth"], node["function"], node["total_us"]) for node in found["callers"]] == [
        (0, "json::scan(int)", 65000), (1, "parse", 50000), (2, "main", 50000), (1, "print", 15000), (2, "main", 15000)]
    assert rows(report("--callers", "MAIN", "run"), "What it calls") == [
        "60.0% 60.0 ms 10.0% parse", "15.0% 15.0 ms - print"]
    assert "could be 'json::scan(int)', 'rescan'" in preprof("report", "--callers", "sca", "run", status=1).stderr
    assert "no sample has a function like" in preprof("report", "--callers", "absent", "run", status=1).stderr


def test_flags_of_a_later_version_are_ignored():
    Recording().sample("main", flags=0x4000).sample("main", flags=0x8000 | FROM_PERF).save("run")
    assert {"samples": 2, "stitched": 0, "unstitched": 0, "engine": "perf"}.items() <= info("run").items()


def waiting_on(machine, ms=10):
    return Recording(wall=True, machine=machine).sample("main;wait", ms, activity=BLOCKED, syscall=7)


@pytest.mark.parametrize("machine, name, call", [
    (0, "x86-64", "poll"), (EM_X86_64, "x86-64", "poll"), (EM_AARCH64, "aarch64", "fsetxattr"),
    (EM_RISCV, "machine 243", "syscall 7")])
def test_the_recording_says_which_machine_it_is_from(machine, name, call):
    waiting_on(machine).save("run")
    assert info("run")["machine"] == name
    assert f"\nMachine   {name}\n" in preprof("info", "run").stdout
    assert [wait["syscall"] for wait in data("run")["waits"]] == [call]


def test_merged_machines_keep_their_own_system_calls():
    waiting_on(EM_X86_64, ms=20).save("run")
    found = data(waiting_on(EM_AARCH64).save("run"))
    assert found["machine"] is None
    assert [(wait["syscall"], wait["weight_us"]) for wait in found["waits"]] == [("poll", 20000), ("fsetxattr", 10000)]


def test_wall_mode_splits_time_and_names_the_system_call():
    made = Recording(wall=True).run("main;work", 20).sample("main;work", 10, activity=RUNNABLE)
    text = report(made.sample("main;wait", 70, activity=BLOCKED, syscall=7).save("run"))
    assert "running 20.0%, runnable 10.0%, blocked 70.0%" in text
    assert "- 100.0% 20.0 ms 10.0 ms 70.0 ms 30.0% [jit] main" in rows(text, "Functions")
    assert rows(text, "Where threads were blocked") == ["70.0% 70.0 ms poll wait main"]
    assert [(row["running_us"], row["blocked_us"]) for row in data("--threads", "run")["threads"]] == [(20000, 70000)]


def test_an_open_sample_grows_until_it_ends_or_the_recording_does():
    made = Recording(wall=True).sample("woken", activity=BLOCKED, flags=OPEN)
    made.sample("stuck", thread="other", activity=BLOCKED, flags=OPEN)
    made.add(SAMPLE_END, 300, [made.pid, 300 * MS])
    made.add(PROGRESS, 900, [])
    assert folded(made.save("run", ending=None)) == {"woken": 300, "stuck": 900}
    assert folded("--from", "0.25", "--to", "-100ms", "run") == {"woken": 50, "stuck": 550}


def test_waiting_for_a_cpu_has_the_stack_of_its_wake_up_or_none():
    made = Recording(wall=True).sample("main;wait", 10, activity=BLOCKED, flags=OPEN)
    made.add(SAMPLE_END, 30, [made.pid, 30 * MS, 20 * MS])
    made.clocks["main"] = 50
    made.sample([], 50, activity=RUNNABLE).save("run")
    assert folded("--state", "runnable", "run") == {"main;wait": 20, "[waiting for a CPU]": 50}
    facts = info("run")
    assert (facts["blocked_us"], facts["managed_us"] + facts["external_us"], facts["truncated"]) == (30_000, 50_000, 0)
    assert "50.0% of the time is shown as [waiting for a CPU]" in report("run")


def test_the_head_tells_all_that_went_wrong():
    made = Recording().run("main", 6, flags=FROM_PERF).sample("leaf", stop=STOP_NO_RULE).sample([])
    for counter, amount in enumerate([12, 12 * MS, 3, 2, 1, 40, 900 * MS]):
        made.add(COUNT, 1, [counter, amount])
    made.add(NOTE, 1, [13], ["Cannot make the socket"])
    made.add(PROGRESS, 8, [2000 * MS])
    text = report(made.save("run", ending=None))
    for part in ["8 at 1,000 Hz on the perf engine; 12 lost, 2 cut", "12 samples were lost, worth 12.0 ms",
                 "3 records other than samples", "2 threads were refused a perf event", "1 thread could not be sampled",
                 "throttled the program 40 times, for 900 ms", "Cannot make the socket (Permission denied).",
                 "2 stacks are cut (25.0% of the time)", "only 8.00 ms of the 2.00 s", "has no ending"]:
        assert part in text
    assert folded("run") == {"main": 6, "[truncated];leaf": 1, "[truncated];[not sampled]": 1}
    assert "12 samples were lost" in preprof("export", "-f", "folded", "run").stderr
    facts = {"samples": 8, "lost": 12, "truncated": 2, "truncated_us": 2000, "engine": "perf", "complete": False}
    assert facts.items() <= info("run").items()


def test_a_sound_recording_gets_no_warning():
    done = preprof("report", parser().save("run"))
    assert not done.stderr and not re.search("Warning|Note", done.stdout)
    assert "100 at 1,000 Hz on the timer engine, which gives 250 at most; 0 lost" in done.stdout
    assert info("run")["complete"]


def test_a_missing_file_is_named_with_advice_even_if_its_record_comes_late():
    made = Recording()
    made.addresses = {"gone": 0x500010, "nowhere": 0x900000}
    made.run("gone", 3).run("nowhere", 1).add(MODULE, 4, [0x500000, 0x600000, 0x500000], ["/no/libgone.so"])
    text = report(made.save("run"))
    assert re.search(r"/no/libgone.so was not found, so 75.0% .* --symbols", text)
    assert "25.0% of the time is spent in code of no known file" in text
    assert [(row["path"], row["self_us"]) for row in data("--modules", "run")["modules"]] == [
        ("/no/libgone.so", 3000), ("[unknown]", 1000)]


def test_processes_lists_children_that_left_no_recording():
    parent = Recording("make -j2").run("main", 1)
    child = Recording("cc slow.c", parent=parent.pid).run("compile", 30)
    child.add(PROGRESS, 30, [31 * MS])
    child.save("run", ending=(0, 2 << 8))
    parent.add(CHILD, 0, [child.pid])
    parent.add(EXEC, 5, [77], ["busybox\0two words\0"])
    parent.add(CHILD_EXIT, 25, [77, signal.SIGKILL, 15 * MS])
    text = report("--processes", parent.save("run"))
    assert "1 process (busybox 77), with 15.0 ms of CPU time, could not be profiled" in text
    assert rows(text, "Processes")[:2] == [
        f"{child.pid} {parent.pid} 0.000 30.0 ms 31.0 ms 96.8% 2 cc slow.c",
        f"77 {parent.pid} 0.005 20.0 ms 15.0 ms ? SIGKILL * busybox 'two words'"]


def short_children():
    """A shell whose 100 children each used 3 ms, of which the library saw 1."""
    parent = Recording("sh").run("main", 1)
    for _ in range(100):
        child = Recording("true", parent=parent.pid).run("main", 1)
        child.add(PROGRESS, 1, [1 * MS])
        child.save("run")
        parent.add(CHILD_EXIT, 1, [child.pid, 0, 3 * MS])
    parent.add(PROGRESS, 1, [1 * MS])
    return f"{parent.save('run')}/{parent.pid}.preprof"


def test_the_head_tells_of_time_in_loading_and_ending_processes():
    short_children()
    assert "only 101 ms of the 301 ms of CPU time that was used: 200 ms went into loading" in report("run")
    assert info("run")["unseen_cpu_us"] == 200_000


def test_children_that_one_file_lacks_are_not_called_unprofiled():
    with open(short_children(), "rb") as file:
        text = report("-", stdin=file)
    assert "with 300 ms of CPU time, ran outside this input" in text and "could not be profiled" not in text


def test_asking_a_cpu_recording_for_waits_points_to_wall_mode():
    assert "only with --mode wall" in preprof("report", "--state", "blocked", parser().save("run")).stderr


def test_a_recording_without_samples_says_why():
    text = report(Recording().save("run"))
    assert "too little CPU time for a sample" in text and "engine" not in text


def test_a_command_that_is_too_long_keeps_its_files():
    command = "/usr/lib/gcc/12/cc1 -quiet -I ../include -DV=1.x src/slow.c -dumpbase slow.c -O2 -o /tmp/cc1.s -fPIC"
    Recording(command).run("main", 1).save("run")
    assert report("--processes", "run", env={"COLUMNS": 80}).endswith("  cc1 ... slow.c cc1.s\n")
    assert report("--processes", "run").endswith(f"  {command}\n")


def test_a_narrow_terminal_loses_the_module_before_the_function():
    made = Recording()
    made.add(MODULE, 0, [0x500000, 0x600000, 0x500000], ["/no/libwith-a-long-name.so"])
    made.addresses = {"gone": 0x500010}
    text = report(made.run("gone", 1).save("run"), env={"COLUMNS": 64})
    assert rows(text, "Functions") == ["100.0% 1.00 ms 100.0% 1.00 ms libwith-a-long-name.so+0x10"]


@pytest.mark.parametrize("words", [["report"], ["jit"], ["diff", "before"]], ids=str)
def test_columns_give_way_to_the_name_and_are_named(words):
    made = Recording(wall=True).run("Shop.Checkout.ReserveStock", 90, mark=3).sample("wait", activity=3)
    made.compile(0, 1, "Shop.Checkout.ReserveStock(class Shop.Cart,class Shop.Warehouse)")
    Recording(wall=True).run("wait", 1).save("before")
    text = preprof(*words, made.save("run"), env={"COLUMNS": 66}).stdout
    assert "  Shop.Checkout.ReserveStock\n" in text and "A wider terminal, or a pipe, also gets: " in text
    assert max(map(len, text.splitlines())) <= 66


@pytest.mark.parametrize("view", VIEWS, ids=str)
def test_views_fit_the_width_and_keep_names_harmless(view):
    made = Recording("app \033]0;title\a " + "argument " * 30)
    for depth in range(60):
        callers = [f"関数{n}" * 9 for n in range(depth)]
        made.sample(["main", *callers, "\033[2J\n\u202e\udcff" + "x" * 300], thread="\033c")
    text = report(*view, made.save("run"), env={"COLUMNS": 72})
    assert not re.search("[\0-\t\v-\37\u202e\ufffd]", text)
    assert max(sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) for line in text.splitlines()) <= 72
    assert data(*view, "run")["samples"] == 60


def test_folded_frames_hold_no_separator():
    assert folded(Recording().sample(["a;b", "c\nd"]).save("run")) == {"a:b;c\\x0ad": 1}


@pytest.mark.parametrize("env, is_styled", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_only_a_terminal_gets_styles(env, is_styled):
    ours, theirs = pty.openpty()
    subprocess.run(command_line([PREPROF, "report", parser().save("run")], env), stdout=theirs, check=True)
    os.close(theirs)
    assert (b"\033[1mFunctions" in os.read(ours, 4096)) == is_styled
    os.close(ours)


def test_only_a_terminal_gets_progress_and_it_is_wiped_away():
    Recording(pid=1).run("main", 5000).save("run")
    words = ["sh", "-c", 'cat run/1.preprof | "$0" report /dev/stdin', PREPROF]
    assert not run(*words).stderr
    ours, theirs = pty.openpty()
    subprocess.run(command_line(words), stdout=subprocess.DEVNULL, stderr=theirs, check=True)
    os.close(theirs)
    assert re.fullmatch(rb"\rpreprof: reading.*\r\033\[K", os.read(ours, 4096), re.S)
    os.close(ours)


def test_every_command_has_help_with_examples():
    commands = re.findall(r"^  (\w+) +[A-Z]", preprof("--help").stdout.split("Commands:")[1], re.M)
    assert {"report", "info", "export"} <= set(commands)
    for command in commands:
        assert re.search(rf"Examples:\n.*preprof {command}", preprof(command, "--help").stdout, re.S)
