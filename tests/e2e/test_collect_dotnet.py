"""ps and collect on a .NET process that has no preprof in it."""
import json
import signal
from pathlib import Path

import pytest

import dotnet
import harness
import live


@pytest.fixture
def process():
    settings = {"DOTNET_TieredCompilation": 0, "DOTNET_GCgen0size": "100000"}
    with live.ready(*dotnet.build("tests/programs/live/Busy.cs"), env=settings) as started:
        yield started


def test_both_ways_give_traces_that_report_and_gc_read(process):
    listed, = json.loads(live.preprof("ps", "--json").stdout)["processes"]
    assert (listed["pid"], listed["kind"]) == (process.pid, "dotnet")
    live.collect(process, output="with.nettrace")
    live.preprof("collect", "--socket", listed["socket"], "-d", "0.5", "--no-rundown", "-o", "without.nettrace")
    for name in "with.nettrace", "without.nettrace":
        assert Path(name).read_bytes().startswith(b"Nettrace")
        assert harness.info(name)["complete"] and harness.info(name)["samples"] > 0
        assert harness.figures("gc", name)["collections"]
    assert "CompiledEarly" in harness.preprof("report", "with.nettrace").stdout
    assert "CompiledEarly" not in harness.preprof("report", "without.nettrace").stdout
    rundown = "Microsoft-Windows-DotNETRuntimeRundown".encode("utf-16-le")
    assert rundown in Path("with.nettrace").read_bytes() and rundown not in Path("without.nettrace").read_bytes()

    harness.preprof("archive", "-o", "packed", "with.nettrace")
    assert harness.folded("packed") == harness.folded("with.nettrace")


def test_the_trace_of_a_process_that_dies_is_read(process):
    with live.collecting(process, "cut.nettrace") as client:
        harness.until(lambda: Path("cut.nettrace").stat().st_size > 20000, "events")
        harness.until(lambda: harness.info("cut.nettrace")["samples"] > 0, "samples")
        process.send_signal(signal.SIGKILL)
        assert client.wait() == 0
        assert "died" in client.stderr.read()
    facts = harness.info("cut.nettrace")
    assert facts["samples"] > 0 and not facts["complete"]
