"""What all commands that read share: inputs, filters, damage, and mistakes on the command line."""
import errno
import os
import struct
import subprocess
from pathlib import Path

import pytest

import synthetic
from harness import PREPROF, command_line, figures, folded, info, preprof
from synthetic import BLOCKED, RUNNABLE, THREAD, Recording


def server():
    made = Recording("server --port 80", wall=True, pid=500).run("main;parse;scan(char*)", 10).run("main;send", 20)
    made.sample("loop;poll", 40, thread="worker-1", activity=BLOCKED).run("loop;scan(char*)", 5, thread="worker-1")
    made.add(THREAD, 45, [501], ["a-very-long-thr"])
    made.save("run")
    return Recording("client", wall=True, pid=600).run("main;send", 7).save("run")


@pytest.mark.parametrize("words, want", [
    (["--pid", "600"], {"main;send": 7}),
    (["--pid", "1, 600", "--pid=500", "--focus", "send"], {"main;send": 27}),
    (["--command", r"port \d+", "--thread", "main", "--ignore", "^parse$"], {"main;send": 20}),
    (["--thread", "501", "--state", "Running"], {"loop;scan(char*)": 5}),
    (["--thread", "worker-*", "--state", "blocked,runnable"], {"loop;poll": 40}),
    (["--thread", "a-very-long-thread-name", "--from", "30ms", "--to", "42.5ms"],
     {"loop;poll": 10, "loop;scan(char*)": 2.5}),
    (["--from", "22:13:20.0355", "--to", "2023-11-14T22:13:20.037Z"], {"loop;poll": 1.5}),
    (["--focus", "scan(char*)", "--ignore", "loop"], {"main;parse;scan(char*)": 10}),
    (["--focus", "send", "--group-by", "process"], {"server (500);main;send": 20, "client (600);main;send": 7}),
    (["--focus", "poll", "--group-by", "thread"], {"a-very-long-thr (501);loop;poll": 40}),
], ids=str)
def test_filters(words, want):
    assert folded(*words, server(), env={"TZ": "UTC"}) == want


def test_no_thread_gets_more_time_than_a_range_has():
    made = Recording(wall=True).sample("main;wait", 1000, activity=BLOCKED).run("main;work", 10)
    made.clocks["main"] -= 900  # These came in pieces, and are written late.
    made.sample([], 900, activity=RUNNABLE)
    made.clocks["main"] -= 30
    made.sample("main;work", 40).save("run")
    assert sum(folded("--from", "0.5s", "--to", "1s", "run").values()) == 500
    assert folded("--from", "1s", "run") == {"main;work": 20}


def test_adjacent_ranges_share_out_every_sample():
    ranges = [["--to", "10ms"], ["--from", "10ms", "--to", "20ms"], ["--from", "20ms", "--to", "1h"]]
    server()
    assert sum(info(*words, "run")["weight_us"] for words in ranges) == info("run")["weight_us"] == 82000


@pytest.mark.parametrize("words, message", [
    (["--pid", "9"], "no process matches"), (["--thread", "nobody"], "no thread matches"),
    (["--focus", "absent"], "the filters leave none of 43 samples"), (["--from", "1h"], "outside the recording"),
], ids=str)
def test_a_filter_that_leaves_nothing_says_so(words, message):
    done = preprof("export", "-f", "folded", *words, server())
    assert not done.stdout and message in done.stderr


@pytest.mark.parametrize("words", [
    ["report", "--pid", "nginx"], ["report", "--focus", "("], ["info", "--from", "noon"], ["info", "--state", "idle"],
    ["report", "--group-by", "cpu"], ["report", "--tree", "--lines"], ["report", "--sort", "name"],
    ["report", "--limit", "-1"], ["report", "--min-percent", "nan"], ["info", "--symbols", "absent"],
    ["info", "--from", "2s", "--to", "1s"], ["info", "--frobnicate"], ["export", "--format", "svg"], ["export"],
    ["export", "-f", "folded", "-o", "run/500.preprof"], ["frobnicate"],
], ids=" ".join)
def test_a_mistake_gets_one_line_and_status_2(words):
    done = preprof(*words, server(), status=2)
    assert not done.stdout and done.stderr.count("\n") == 1
    assert any(word in done.stderr for word in [*words[1:], "--format", "not a command"])


def test_an_output_folder_gives_its_newest_run_and_says_so():
    Recording(began_s=2000).run("new", 2).save("preprof.data/a")
    Recording(began_s=1000).run("old", 1).save("preprof.data/b")
    assert folded() == {"new": 2}
    assert "preprof.data/a, the newest of 2 runs" in preprof("info").stderr
    assert folded("--all-runs") == folded("preprof.data/a/", *Path("preprof.data/b").iterdir()) == {"new": 2, "old": 1}
    assert folded("preprof.data", "preprof.data/a") == {"new": 2}, "a file that is named twice counts once"


def test_an_earlier_run_does_not_pass_for_one_that_wrote_nothing():
    Recording().run("old", 1).save("preprof.data/20260101-120000-7")
    os.mkdir("preprof.data/20251231-120000-9")
    assert not preprof("report").stderr
    os.mkdir("preprof.data/20260101-120500-8")
    assert "20260101-120500-8, wrote nothing" in preprof("report").stderr


def test_captures_that_overlap_count_each_event_once():
    for folder, pauses in ("one", [10, 20]), ("other", [20, 30]):
        made = Recording(pid=7, began_s=1_700_000_000 + len(folder)).run("main", 40)
        for start_ms in pauses:
            made.collect(start_ms, 1, 0)
        made.save(folder)
    assert info("one", "other")["samples"] == 40
    assert figures("gc", "one", "other")["summary"]["collections"] == 3


def test_a_recording_can_come_through_a_pipe():
    server()
    script = 'cat run/600.preprof | "$0" export -f folded /dev/stdin'
    assert subprocess.check_output(command_line(["sh", "-c", script, PREPROF])) == b"main;send 7000\n"


def change_byte(data):
    return data[:-20] + bytes([data[-20] ^ 1]) + data[-19:]


@pytest.mark.parametrize("spoil, message", [
    (lambda data: data[:-5], "is cut short after byte"), (change_byte, "is damaged after byte"),
    (lambda data: data[:12] + struct.pack("<I", errno.ENOSPC) + data[16:-5], "No space left on device"),
], ids=["cut", "changed", "disk-full"])
def test_what_precedes_damage_is_used(spoil, message, monkeypatch):
    monkeypatch.setattr(synthetic, "BLOCK_RECORDS", 54)
    Recording(pid=1).run("main", 100).save("run")
    Path("run/1.preprof").write_bytes(spoil(Path("run/1.preprof").read_bytes()))
    assert folded("run") == {"main": 50}
    assert message in preprof("report", "run").stderr
    assert not info("run")["complete"]


def test_an_empty_file_in_a_run_is_a_failed_write():
    Path(server(), "700.preprof").touch()
    assert "700.preprof is empty: writing it failed" in preprof("report", "run").stderr
    assert (info("run")["samples"], info("run")["complete"]) == (43, False)


@pytest.mark.parametrize("contents, message", [
    (None, "cannot open wrong: No such file"), (b"", "wrong is empty"),
    (b"\x7fELF" * 99, "wrong is not a preprof recording: it is a program"), (b"\x1f\x8b" * 99, "unpack it first"),
    (b"PREPROF\n" + struct.pack("<II", 2, 0), "use a newer preprof"), (b"PREPROF\n\1", "wrong is cut short"),
    ("folder", "wrong holds no recording"),
], ids=["absent", "empty", "program", "packed", "newer", "stub", "folder"])
def test_a_wrong_input_gets_one_line_and_status_1(contents, message):
    if contents == "folder":
        os.mkdir("wrong")
    elif contents is not None:
        Path("wrong").write_bytes(contents)
    done = preprof("report", "wrong", status=1)
    assert message in done.stderr and done.stderr.count("\n") == 1 and not done.stdout


def test_records_of_a_later_version_are_skipped():
    made = Recording().run("main", 1)
    made.frame(200, b"\xff" * 5)
    made.add(THREAD, 1, [made.pid, *range(30)], ["renamed", *"abcdefgh"])
    assert folded("--thread", "renamed", made.run("main", 1).save("run")) == {"main": 2}
    assert info("run")["complete"]


def test_a_failed_export_leaves_the_old_file_and_a_full_disk_is_an_error():
    preprof("export", "-o", "out.folded", "--pid", 600, server())
    preprof("export", "-o", "out.folded", "absent", status=1)
    assert Path("out.folded").read_text() == "main;send 7000\n"
    assert "No space left" in preprof("export", "-f", "folded", "-o", "/dev/full", "run", status=1).stderr
    with open("/dev/full", "w") as full:
        assert subprocess.run(command_line([PREPROF, "report", "run"]), stdout=full, stderr=full).returncode == 1
