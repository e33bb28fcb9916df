"""The pprof and speedscope exports, as those projects read them, and what all exports share."""
import json
import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import jsonschema
import pytest

import harness
import synthetic
from synthetic import Recording

SCHEMA = harness.ROOT / "output/page/node_modules/speedscope/dist/release/file-format-schema.json"
ODD_NAME = 'say "hi"\\ \u00e9'


def pprof(*words):
    go = [harness.need("go"), "tool", "pprof", "-symbolize=none", "-unit=us", "-nodefraction=0"]
    environment = {**os.environ, "GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    return subprocess.check_output([*go, *words, "out.pb.gz"], env=environment, text=True)


def pprof_top(*words):
    """Self and total microseconds by function."""
    rows = re.findall(r"(?m)^ *([\d.]+)(?:us)? +\S+% +\S+% +([\d.]+)us +\S+%  (.*?)(?: \((?:partial-)?inline\))?$",
                      pprof("-top", *words))
    return {name: (float(own), float(total)) for own, total, name in rows}


def save_two_threads():
    recording = Recording("app --serve", wall=True)
    recording.run("main;parse", 30).run(["main", ODD_NAME], 20).run("main;parse", 5)
    recording.sample("worker;wait", 400, thread="helper", activity=synthetic.BLOCKED).run("worker", 10, thread="helper")
    return recording.save("run")


def test_pprof_agrees_with_report():
    program = harness.build("tests/programs/views/phases.c")
    harness.preloaded(program, 100, 200)
    harness.preprof("export", "-o", "out.pb.gz")
    report = harness.figures("report")
    top = pprof_top()
    assert {"first", "second", "spin"} <= set(top)
    assert set(top) == {row["function"] for row in report["functions"]}
    for name, (own, total) in top.items():
        # pprof joins functions of one name, such as the clock_gettime of libc and that of the vDSO.
        rows = [row for row in report["functions"] if row["function"] == name]
        assert own == pytest.approx(sum(row["self_us"] for row in rows), abs=2)
        assert len(rows) > 1 or total == pytest.approx(rows[0]["total_us"], abs=1)
    assert f" of {harness.info()['samples']}" in pprof("-top", "-sample_index=samples")

    raw = pprof("-raw")
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    build_id = re.search(r"Build ID: (\w+)", notes)[1]
    assert re.search(rf"(?m)^1: \S+ {re.escape(str(program))} {build_id} ", raw)
    source = (harness.ROOT / "tests/programs/views/phases.c").read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if "the hot line" in text)
    assert re.search(rf"M=1 spin \S+phases.c:{line}\b.*\n +second \S+phases.c:\d+", raw)


def test_pprof_has_labels_for_thread_and_state():
    harness.preprof("export", "-o", "out.pb.gz", save_two_threads())
    assert pprof_top("-tagfocus=thread=main") == {"main": (0, 55_000), "parse": (35_000, 35_000),
                                                  ODD_NAME: (20_000, 20_000)}
    assert pprof_top("-tagfocus=state=blocked") == {"worker": (0, 400_000), "wait": (400_000, 400_000)}
    assert "Type: wall" in pprof("-top")


def speedscope(run):
    harness.preprof("export", "-o", "out.speedscope.json", run)
    document = json.loads(Path("out.speedscope.json").read_text())
    if not SCHEMA.exists():
        harness.missing("speedscope's schema (scripts/packages test)")
    jsonschema.validate(document, json.loads(SCHEMA.read_text()))
    return document


def test_speedscope_has_each_thread_in_time_order():
    document = speedscope(save_two_threads())
    names = [frame["name"] for frame in document["shared"]["frames"]]
    threads = {profile["name"].split()[0]: [(";".join(names[frame] for frame in stack), ns // synthetic.MS)
                                            for stack, ns in zip(profile["samples"], profile["weights"], strict=True)]
               for profile in document["profiles"]}
    assert threads == {"main": [("main;parse", 30), (f"main;{ODD_NAME}", 20), ("main;parse", 5)],
                       "helper": [("worker;wait", 400), ("worker", 10)]}
    assert all(profile["endValue"] == sum(profile["weights"]) for profile in document["profiles"])


def test_no_folded_line_has_what_looks_like_a_second_weight():
    recording = Recording()
    for name in "case 12", "version 1.5 ", "top 10 list":
        recording.sample(["main", name])
    text = harness.preprof("export", "--format", "folded", recording.save("run")).stdout
    assert text == "main;case_12 1000\nmain;top 10 list 1000\nmain;version_1.5 1000\n"


def test_speedscope_of_no_samples_is_valid():
    assert speedscope(Recording().save("run"))["profiles"] == []


@pytest.mark.parametrize("name, start", [("a.pb.gz", b"\x1f\x8b"), ("a.pprof", b"\x1f\x8b"), ("A.HTML", b"<!doctype"),
                                         ("a.json", b'{"$schema"')])
def test_extension_decides_and_a_failed_export_leaves_the_old_file(name, start):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    harness.preprof("export", "-o", name, save_two_threads())
    written = Path(name).read_bytes()
    assert written.startswith(start)
    assert "too large" in harness.preprof("export", "-o", name, "run", preexec_fn=fill_the_disk, status=1).stderr
    assert Path(name).read_bytes() == written
    assert sorted(os.listdir()) == sorted([name, "run"])
