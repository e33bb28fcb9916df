"""Reading what the library really writes: today, and in the first version of the format."""
import platform
import shutil

import pytest

from harness import ROOT, build, figures, folded, info, preloaded, time_ms

SOURCE = "tests/programs/report/app.c"


def test_a_version_1_recording_reads_as_it_always_did():
    run = shutil.copytree(ROOT / "tests/recordings/version-1", "run")
    facts = {"mode": "wall", "engine": "perf", "rate_hz": 997, "complete": True, "start": "2026-12-25T14:40:17.020466Z",
             "samples": 188, "weight_us": 856032, "truncated": 1, "lost": 0, "machine": "x86-64",
             "running_us": 198390, "runnable_us": 82532, "blocked_us": 574410}
    assert facts.items() <= info(run).items()
    assert [(row["pid"], row["parent_pid"], row["profiled"], row["exit_status"]) for row in info(run)["processes"]] == [
        (29020, 29019, True, 0), (29034, 29020, True, 4), (29036, 29034, False, 3)]
    assert [(row["syscall"], row["caller"], row["weight_us"]) for row in figures("report", run)["waits"]][0] == (
        "poll", "app+0x11f1", 300168)
    assert time_ms(folded("--thread", "worker", run), r";app\+0x1290;app\+0x1222$") == 48.648


def test_a_version_1_archive_has_its_names_and_its_runs():
    archive = shutil.copy(ROOT / "tests/recordings/version-1-archive.tar.gz", ".")
    assert time_ms(folded(archive), ";main;spin$") == 600
    compared = figures("diff", archive, archive)
    assert (compared["before"]["runs"], compared["total"]["before_us"]) == (3, 200_000)


def test_a_recording_from_arm64_reads_on_any_cpu():
    run = shutil.copytree(ROOT / "tests/recordings/version-1-aarch64", "run")
    assert {"machine": "aarch64", "samples": 298, "truncated": 0, "lost": 0}.items() <= info(run).items()
    assert time_ms(folded(run), "main::weigh") > 4000


def test_the_views_of_a_program_with_debug_information():
    preloaded(build(SOURCE), env={"PREPROF_MODE": "wall"})
    assert info()["machine"] == platform.machine().replace("_", "-")
    hottest = figures("report", "--lines", "--state", "running")["lines"][0]
    assert (hottest["function"], hottest["module"]) == ("mix", "program")
    assert hottest["file"].endswith(SOURCE) and hottest["line"] in (12, 13)

    callers = figures("report", "--callers", "mix", "--state", "running")["callers"]
    assert {node["function"]: node["total_us"] for node in callers if node["depth"] == 2} == pytest.approx(
        {"main": 100_000, "work": 100_000}, rel=0.25)

    wait = figures("report", "--thread", "worker")["waits"][0]
    assert (wait["syscall"], wait["function"], wait["caller"]) == ("poll", "poll", "idle")
    assert figures("report", "--modules", "--state", "running")["modules"][0]["symbols"] == "full"
    assert [row["exit_status"] for row in figures("report", "--processes")["processes"]] == [0, 4, 3]
