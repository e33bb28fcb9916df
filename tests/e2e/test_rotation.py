"""Always-on profiling: pieces, how many are kept, and archives."""
import glob
import io
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

import harness
import live

ROTATING = {"PREPROF_PAUSED": 0, "PREPROF_ROTATE": "200ms"}


def pieces(pid="*"):
    # A running service removes the runs that it has emptied, and Path.glob raises if one goes while it looks.
    found = map(Path, glob.glob(f"preprof.data/**/{pid}-*.preprof", recursive=True))
    return sorted(found, key=lambda path: (len(path.name), path.name))


def await_piece(pid, number):
    def numbers():
        return [int(path.stem.split("-")[2]) for path in pieces(pid) if path.stem.count("-") == 2]

    harness.until(lambda: max(numbers(), default=0) >= number, f"piece {number}")


def end(process):
    process.stdin.close()
    assert process.wait() == 0


@pytest.mark.parametrize("mode", ["cpu", "wall"])
def test_each_piece_opens_alone_and_together_they_are_the_whole(mode):
    with live.service("work", env={**ROTATING, "PREPROF_MODE": mode}) as process:
        await_piece(process.pid, 5)
        cpu_ms = live.cpu_ms(process)
        end(process)
    parts = [harness.folded(path) for path in pieces()]
    for path, stacks in list(zip(pieces(), parts))[2:4]:
        assert harness.info(path)["complete"] and harness.time_ms(stacks, "work;hot_loop") > 0
        assert mode == "cpu" or harness.time_ms(stacks, "await_order") > 0
    whole = harness.folded()
    assert whole == harness.folded(*reversed(pieces()))
    assert sum(whole.values()) == pytest.approx(sum(sum(part.values()) for part in parts), abs=1)
    assert len(harness.info()["processes"]) == 1
    running = harness.folded("--state", "running")
    assert cpu_ms * 0.8 - 30 < sum(running.values()) < cpu_ms + 100


def test_keep_counts_over_restarts_and_spares_other_recordings():
    harness.preloaded("true", env=live.own())
    unrotated, = pieces()
    for _ in range(3):
        with live.service(env={**ROTATING, "PREPROF_KEEP": 3}) as process:
            await_piece(process.pid, 1)
            end(process)
    assert len(pieces()) == 4 and unrotated.exists() and len(pieces(process.pid)) >= 2
    assert len(os.listdir("preprof.data")) <= 3
    run = pieces(process.pid)[0].parent
    (run / f"jit-{process.pid}.dump").touch()
    harness.run("install", "-D", "/dev/null", run / "jit-7-1234/jit-7.dump")
    for _ in range(5):
        harness.preloaded("true", env=live.own(PREPROF_ROTATE="1h", PREPROF_KEEP=3))
    assert len(pieces()) == len(os.listdir("preprof.data")) == 4 and not pieces(process.pid)


def test_every_process_keeps_its_history_in_flat_memory():
    with live.service(env={**ROTATING, "PREPROF_ROTATE": "100ms", "PREPROF_KEEP": 4}) as process:
        child = live.order(process, "fork")
        await_piece(child, 5)
        before = live.holdings(process)
        await_piece(child, 15)
        harness.until(lambda: live.holdings(process) == before, "its holdings to be the same", timeout=10)
        end(process)
    assert 3 <= len(pieces(child)) <= 5 and 3 <= len(pieces(process.pid)) <= 5


def test_keep_spares_a_file_that_is_being_written():
    with live.service(env={"PREPROF_ROTATE": "1h"}) as idle:
        with live.service(env={**ROTATING, "PREPROF_KEEP": 1}) as process:
            await_piece(process.pid, 3)
            end(process)
        assert len(pieces(idle.pid)) == 1 and len(pieces(process.pid)) == 1


@pytest.mark.skipif(not harness.IS_ROOT, reason="needs root")
def test_rotation_goes_on_after_root_is_dropped():
    with live.service("setuid", "work", env={**ROTATING, "PREPROF_KEEP": 2}, root=True) as process:
        await_piece(process.pid, 6)
        end(process)
    assert pieces()[0].parent.owner() == "root" and len(harness.info(root=True)["processes"]) == 1
    assert len([path for path in pieces() if path.owner() != "root"]) == 2
    assert harness.share(harness.folded(pieces()[-2], root=True), "hot_loop") > 90


@pytest.mark.skipif(not harness.IS_ROOT, reason="needs root")
def test_keep_counts_the_pieces_of_a_service_that_dropped_root_over_restarts():
    for _ in range(4):
        with live.service("setuid", env={**ROTATING, "PREPROF_KEEP": 2}, root=True) as process:
            await_piece(process.pid, 3)
            end(process)
    assert len(os.listdir("preprof.data")) == 2 and [path.owner() for path in pieces()].count("root") <= 4
    assert len(pieces()) <= 8


def test_keep_removes_only_what_preprof_named():
    def record():
        harness.preloaded("true", env=live.own(PREPROF_KEEP=1))
        return max(pieces(), key=lambda path: path.stat().st_mtime_ns)

    renamed = record().parent.rename("preprof.data/20261229-140300-7-incident")
    piece = record()
    mine = [piece.with_name(name) for name in ("2026-12-29.preprof", "7-123456789.preprof", "jit-7.dump.notes")]
    for path in mine:
        harness.run("cp", "--preserve", piece, path)
    record()
    assert not piece.exists() and all(path.exists() for path in mine) and list(renamed.glob("*.preprof"))


def test_a_piece_that_is_removed_is_followed_by_another():
    with live.service(env=ROTATING):
        for _ in range(3):
            for path in harness.until(pieces, "a piece"):
                path.unlink()


def test_a_late_piece_names_code_that_was_compiled_early():
    script = shutil.copy(harness.ROOT / "tests/programs/live/busy.js", ".")
    with live.ready(harness.need("node"), "--no-turbo-inlining", script, env=live.paused(**ROTATING)) as process:
        await_piece(process.pid, len(pieces()) + 3)
    assert harness.share(harness.folded(pieces()[-3]), "compiledEarly") > 50


def record_in(folder):
    with live.ready(f"./{folder}/app", env=live.paused(PREPROF_PAUSED=0)) as process:
        live.order(process, "work")
        live.let_run(process, 100)
        end(process)


@pytest.mark.parametrize("name, flags", [("a.tar.gz", []), ("a.tar.zst", ["-gsplit-dwarf"]),
                                         ("a.tar", ["-Wl,--build-id=none"]), ("a", ["debuglink"])])
def test_an_archive_reads_the_same_after_a_redeploy(name, flags):
    os.mkdir("bin")
    harness.build("tests/programs/live/service.c", *(flag for flag in flags if flag[0] == "-"), output="bin/app")
    if flags == ["debuglink"]:
        subprocess.run(["objcopy", "--only-keep-debug", "app", "app.debug"], cwd="bin", check=True)
        subprocess.run(["objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app"], cwd="bin", check=True)
    record_in("bin")
    stacks, lines = harness.folded(), harness.preprof("report", "--lines").stdout
    assert "service.c" in lines
    harness.preprof("archive", "-o", name)
    shutil.rmtree("bin")
    shutil.rmtree("preprof.data")
    os.mkdir("bin")
    shutil.copy("/bin/true", "bin/app")
    before = os.listdir()
    assert harness.folded(name, env=live.own()) == stacks
    assert harness.preprof("report", "--lines", name, env=live.own()).stdout == lines
    assert os.listdir() == before


def test_recordings_of_one_build_merge_wherever_it_was_installed():
    os.mkdir("here")
    harness.build("tests/programs/live/service.c", output="here/app")
    shutil.copytree("here", "there")
    record_in("here")
    harness.preprof("archive", "-o", "here.tgz", env={"PREPROF_KEPT_MB": 0})
    shutil.rmtree("here")
    record_in("there")
    shutil.rmtree("there")
    assert "left out" in harness.preprof("archive", "-o", "there.tgz").stderr
    assert harness.share(harness.folded("there.tgz"), "hot_loop") == 0
    merged = harness.folded("here.tgz", "there.tgz")
    assert harness.share(merged, "hot_loop") > 80 and harness.time_ms(merged, "hot_loop") > 150


def test_a_damaged_or_hostile_archive_does_no_harm(folder):
    os.mkdir("bin")
    harness.build("tests/programs/live/service.c", output="bin/app")
    record_in("bin")
    harness.preprof("archive", "-o", "a.tar")
    for words in ["archive"], ["export", "-f", "folded"], ["diff", "preprof.data"]:
        assert "a.tar is an input" in harness.preprof(*words, "-o", "a.tar", "a.tar", status=2).stderr
    Path("cut.tar").write_bytes(Path("a.tar").read_bytes()[:-20000])
    assert "cut short" in harness.preprof("info", "cut.tar").stderr
    assert harness.info("cut.tar")["samples"] == harness.info()["samples"]

    with tarfile.open("a.tar", "a") as archive:
        link = tarfile.TarInfo("preprof-archive/symbols/out")
        link.type, link.linkname = tarfile.SYMTYPE, str(folder)
        archive.addfile(link)
        for place in "preprof-archive/symbols/out", "preprof-archive/symbols/../../..", folder:
            archive.addfile(tarfile.TarInfo(f"{place}/escaped"), io.BytesIO())
    assert harness.folded("a.tar", env=live.own()) == harness.folded()
    assert not Path("escaped").exists()
