"""Which processes are recorded, under which names, and what is said of those that are not or that end suddenly."""
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

import harness
from harness import AS_NOBODY, build, figures, folded, info, notes, preloaded, preprof, run, time_ms
from synthetic import CHILD, CHILD_EXIT, EXEC, MODULE, MS, PROGRESS, Recording

needs_root = pytest.mark.skipif(not harness.IS_ROOT, reason="needs a second user")
FAMILY = "tests/programs/record/family.c"


def family(*flags, output="family"):
    """Its work is measured in ticks, so it is sampled however busy the machine is."""
    return build(FAMILY, "-DCOUNT_TICKS", *flags, output=output)


def causes(*words, **options):
    return [row["unprofiled_cause"] for row in info(*words, **options)["processes"] if not row["profiled"]]


def test_workers_that_kill_themselves_lose_no_sample():
    preloaded(family(), "kill-themselves", env={"PREPROF_ENGINE": "timer"})
    workers = info()["processes"][1:]
    assert len(workers) == 10 and all(row["samples"] > 0 and row["signal"] == signal.SIGTERM for row in workers)
    assert "Warning" not in notes()


def test_workers_that_are_killed_young_are_sampled_and_the_rest_is_counted():
    program = family()
    before_s = harness.children_cpu_s()
    preloaded(program, "killed")
    used_us = 1e6 * (harness.children_cpu_s() - before_s)
    facts = info()
    workers = facts["processes"][1:]
    assert sum(row["samples"] > 0 for row in workers) >= 5 and facts["complete"] and not facts["warnings"]
    assert facts["lost_us"] > 0 and 0.7 * used_us < facts["cpu_us"] + facts["sampler_cpu_us"] <= used_us


@pytest.mark.parametrize("number, words, is_warning", [
    (signal.SIGTERM, r"1 process \(worker \d+\) ended by SIGTERM", False),
    (3 << 8, r"1 process \(worker \d+\) ended by a direct system call", False),
    (signal.SIGKILL, "has no ending: killed by SIGKILL", True),
    (signal.SIGSEGV, "has no ending: crashed with SIGSEGV", True)])
def test_a_sudden_end_is_called_what_it_was_and_its_loss_is_counted(number, words, is_warning):
    parent = Recording("pool").run("main", 1)
    child = Recording("worker", parent=parent.pid).run("work", 10)
    child.add(PROGRESS, 10, [10 * MS])
    child.save("run", ending=None)
    parent.add(CHILD, 0, [child.pid])
    parent.add(CHILD_EXIT, 30, [child.pid, number, 30 * MS])
    facts = info(parent.save("run"))
    said, = facts["warnings"] + facts["notes"]
    assert re.search(f"{words}. Up to 20.0 ms of CPU time was not yet written", said)
    assert bool(facts["warnings"]) == is_warning != facts["complete"]
    assert (facts["lost"], facts["lost_us"]) == (5, 20_000) and "; 5 lost" in notes("run")


def test_a_static_program_is_found_by_any_relative_path_and_named_after_it_is_gone():
    os.mkdir("inner")
    family("-static", output="inner/app")
    preloaded(family(output="app"), "launch")
    shutil.rmtree("inner")
    assert causes() == ["the program is statically linked"] * 4


def test_each_child_gets_its_own_cause():
    family("-static", output="static")
    Path("script").write_text(f"#! {os.getcwd()}/static -x\n")
    Path("script").chmod(0o755)
    preloaded("sh", "-c", "./script; env -i true; PREPROF_OUTPUT=other /bin/true; :")
    for cause, words in zip(causes(), ["statically linked", "environment was cleared", "another run"], strict=True):
        assert words in cause and cause in notes()


@needs_root
def test_the_causes_that_lie_in_rights(folder):
    Path(shutil.copy("/bin/true", "setuid")).chmod(0o4755)
    preloaded("sh", "-c", "./setuid; :", env={"PREPROF_OUTPUT": "by-user"})
    status = Path("/proc/self/status").read_text()
    is_honoured = not os.statvfs(".").f_flag & os.ST_NOSUID and "NoNewPrivs:\t0" in status
    assert causes("by-user") == ["the program is setuid, so the loader ignores LD_PRELOAD"] * is_honoured
    folder.chmod(0o700)
    preloaded(*AS_NOBODY, "true", root=True)
    assert "no right to write" in causes(root=True)[0]
    preloaded(*AS_NOBODY, "true", env={"LD_PRELOAD": shutil.copy(harness.LIBRARY, folder)}, root=True)
    assert "libpreprof.so is out of reach" in causes(root=True)[0]


@needs_root
def test_root_records_a_user_who_cannot_reach_the_run():
    program = family()
    os.mkdir("closed", 0o700)
    script = f"{' '.join(AS_NOBODY)} {program} work; {harness.need('runuser')} -u nobody {program} work; {program} drop"
    preprof("record", "-o", "closed/out", "--", "sh", "-c", script, root=True)
    facts = info("closed/out", root=True)
    assert facts["complete"] and facts["unprofiled_processes"] == 0
    assert len([stack for stack in folded("--group-by", "process", "--focus", "^work$", "closed/out", root=True)
                if stack.endswith(";work")]) == 3
    assert all(path.stat().st_mode & 0o066 == 0 for path in Path("closed").rglob("*"))
    assert len(list(Path("closed").glob("out/*/user-65534/*.preprof"))) == 3


@needs_root
def test_a_process_without_the_runs_key_gets_no_file():
    os.mkdir("closed", 0o700)
    script = f"PREPROF_RUN_KEY=$(printf %.16s%032d $PREPROF_RUN_KEY 0) {' '.join(AS_NOBODY)} true"
    preprof("record", "-o", "closed/out", "--", "sh", "-c", script, root=True)
    assert not list(Path("closed").glob("out/*/user-*/*")) and "no right to write" in causes("closed/out", root=True)[0]


@pytest.mark.parametrize("mode, count", [("exit", 1), ("adopt", 3)])
def test_children_of_which_nothing_is_missing_are_not_called_unprofiled(mode, count):
    preloaded(family(), mode)
    facts = info()
    assert len(facts["processes"]) == count and not facts["warnings"]


def test_processes_in_pid_namespaces_are_listed_once():
    if run("unshare", "-Urpf", "true", status=None).returncode != 0:
        pytest.skip("user namespaces are not allowed")
    program = family()
    preloaded("sh", "-c", f"unshare -Urpf {program} work & unshare -Urpf {program} & wait; "
                          f"unshare -Ur {program} namespace; :")
    facts = info()
    assert len(facts["processes"]) == 7 and facts["unprofiled_processes"] == 0
    assert [row["exit_status"] for row in facts["processes"]] == [0] * 7


def test_a_program_that_is_killed_before_it_has_started_is_not_blamed():
    parent = Recording("sh").run("main", 1)
    parent.add(EXEC, 1, [77], ["sleep\0"])
    parent.add(CHILD_EXIT, 2, [77, signal.SIGTERM, MS // 2])
    assert causes(parent.save("run")) == ["the end came before the library had started"]


def test_a_worker_that_is_killed_before_its_first_write_is_no_damage():
    parent = Recording("pool").run("main", 1)
    parent.add(CHILD, 0, [77])
    parent.add(CHILD_EXIT, 1, [77, signal.SIGTERM, MS // 2])
    Path(parent.save("run"), "77-1000000000.preprof").touch()
    assert info("run")["complete"] and not info("run")["warnings"]


def test_a_title_names_its_process_and_shows_no_secret():
    family()
    preloaded("./family", "title", "x" * 30, "--password=hunter2", env={"TITLE": "shop: worker token=open sesame"})
    assert [row["title"] for row in info()["processes"]] == [None, "shop: worker token=***"]
    stacks = folded("--command", "shop: worker", "--group-by", "process")
    assert all(stack.startswith("shop: worker") for stack in stacks) and time_ms(stacks, ";work") > 0
    assert "shop: worker" in notes("--processes")
    assert not any(re.search(b"hunter2|sesame", path.read_bytes()) for path in Path("preprof.data").glob("*/*"))


def test_a_thread_keeps_the_name_that_the_kernel_cuts():
    preloaded(family(), "thread")
    assert "request-handler-pool-1" in [row["name"] for row in figures("report", "--threads")["threads"]]


def test_unnamed_frames_are_given_by_their_self_time():
    made = Recording()
    made.addresses = {"entry": 0x500010, "leaf": 0x700010}
    made.run("entry;work", 9).run("entry;work;leaf", 1)
    made.add(MODULE, 0, [0x500000, 0x600000, 0x500000], ["/no/app"])
    text = notes(made.save("run"))
    assert "/no/app was not found, so some callers are unnamed" in text and "10.0% of the time is spent in code" in text
    assert "100.0% of the time" not in text


def test_lines_come_before_the_few_notes_on_files_that_have_none():
    made = Recording()
    Path("empty.c").write_text("void nothing(void) {}")
    for number in range(1, 6):
        library = build(Path("empty.c").resolve(), "-g0", "-shared", "-Wl,--build-id=none", output=f"lib{number}.so")
        made.addresses[f"in{number}"] = (number << 24) + 0x1000
        made.add(MODULE, 0, [number << 24, (number << 24) + 0x5000, number << 24], [library])
        made.run(f"in{number}", number)
    _, advice = notes("--lines", made.save("run")).split("How to get more lines")
    assert re.findall(r"lib(\d)\.so", advice) == ["5", "4", "3"] and "2 more files lack lines" in advice


@pytest.mark.java
def test_java_threads_that_differ_only_late_in_their_names_are_told_apart():
    Path("App.java").write_text("""public class App { static volatile long sink;
        public static void main(String[] words) throws Exception { for (int i = 0; i < 2; i++) {
            Thread thread = new Thread(() -> { for (long n = 0; n < 20000000; n++) sink += n; },
                                       "request-handler-" + i + "-of-the-pool");
            thread.start(); thread.join(); } } }""")
    run(harness.need("javac"), "App.java")
    preloaded("java", "App")
    rows = figures("report", "--threads", "--thread", "request-handler-1-of-the-pool")["threads"]
    assert [row["name"] for row in rows] == ["request-handler-1-of-the-pool"]
