"""The names of JIT code from outside: perf maps, jitdumps, and a running .NET that is asked."""
import contextlib
import os
import shutil
import signal
from pathlib import Path

import pytest

import dotnet
import harness
import live
from test_outside import until_reading

JIT = "tests/programs/runtimes/foreign_jit.c"


@contextlib.contextmanager
def removing_map(pid):
    try:
        yield Path(f"/tmp/perf-{pid}.map")
    finally:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)


def stop(process):
    process.send_signal(signal.SIGSTOP)
    harness.until(lambda: set(live.states(process)) == {"T"}, "the stop")


@contextlib.contextmanager
def jit(*steps):
    """A JIT that has described its function, and is stopped while it spins under it."""
    with live.running(harness.build(JIT), *steps, "run=600000") as process, removing_map(process.pid):
        process.stdout.readline()
        live.let_run(process, 50)
        stop(process)
        yield process


def dump(process):
    return " ".join(live.preprof("dump", "-p", process.pid).stdout.split("\n", 1)[1].split())


def await_output(text, *command):
    harness.until(lambda: text in " ".join(harness.preprof(*command, status=None).stdout.split()), text)


@pytest.mark.parametrize("how", ["map", "dump=."])
def test_code_that_was_described_earlier_is_named(how):
    with jit(how, "emit=replaced", "emit=compiled") as process:
        text = dump(process)
    assert " compiled in " in text and "replaced" not in text and " main at " in text


def test_a_map_that_is_a_link_is_not_read():
    with jit("quiet") as process:
        Path("other").write_text("100000000 8 planted\n")
        Path(f"/tmp/perf-{process.pid}.map").symlink_to(Path("other").resolve())
        text = dump(process)
    assert "planted" not in text and "is not a plain file of the process's user" in text


def test_a_map_that_is_older_than_the_process_is_not_read():
    with jit("map", "emit=stale") as process:
        os.utime(f"/tmp/perf-{process.pid}.map", (1, 1))
        text = dump(process)
    assert "stale" not in text and "[unknown]" in text


def test_each_piece_of_a_rotated_recording_has_the_names():
    program = [harness.build(JIT), "dump=.", "emit=compiled", "run=1300"]
    harness.preprof("record", "--outside", "-F", 99, "--rotate", "1s", "--", *program)
    pieces = sorted(Path().glob("preprof.data/*/*-*-*.preprof"))
    stacks = [stack for piece in pieces for stack in harness.folded(piece) if "spin" in stack]
    assert pieces and all(";compiled;" in stack or stack.startswith("[truncated]") for stack in stacks)


@pytest.mark.x86_64  # no other CPU has a call through memory
def test_code_that_calls_through_a_cell_of_data_is_crossed_before_it_is_described():
    harness.preprof("record", "--outside", "--", harness.build("tests/programs/top/cell_call.c"))
    stacks = [stack for stack in harness.folded() if stack.endswith(";spin")]
    assert stacks and all(";main;[unknown];spin" in stack for stack in stacks)


@pytest.mark.node
@pytest.mark.parametrize("flags", [[], ["--perf-basic-prof"]])
def test_node_has_names_with_its_flag_and_else_is_told_of_it(flags):
    shutil.copy(harness.ROOT / "tests/programs/top/app.js", ".")
    with live.ready(harness.need("node"), *flags, "--interpreted-frames-native-stack", "app.js") as process:
        with removing_map(process.pid):
            until_reading(process)
            text = dump(process)
    assert ("awaitOrders" in text, "Start it with --perf-basic-prof" in text) == (bool(flags), not flags)


def can_be_asked():
    version = [int(part) for part in dotnet.framework().name.split("-")[0].split(".")]
    return version >= [8] and not [10] <= version < [10, 0, 10]


def held_dumps(process):
    """The sizes of those that it has open. .NET 8 keeps them, even when they are off."""
    sizes = []
    for link in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if "/jit-" in os.readlink(link):
                sizes.append(link.stat().st_size)
    return sizes


def busy(**env):
    program = dotnet.build("tests/programs/live/Busy.cs")
    return live.ready(*program, env={"DOTNET_PerfMapJitDumpPath": os.getcwd(), **env})


@pytest.mark.dotnet
def test_a_running_dotnet_is_asked_for_its_names_and_left_as_it_was():
    with busy() as process:
        with live.recording(process, "-F", 99) as record:
            if can_be_asked():
                await_output("Busy.Main;Busy.CompiledEarly", "export", "--format", "folded")
            else:
                await_output("Start it with DOTNET_PerfMapEnabled=1", "report")
            live.stop(record)
        harness.until(lambda: not list(Path().glob("jit-*")), "the dump to go")
        if not dotnet.framework().name.startswith("8."):
            harness.until(lambda: not held_dumps(process), "the dump to be off")
        assert process.poll() is None


@pytest.mark.dotnet
def test_a_dump_of_the_users_is_read_and_left_on():
    with busy(DOTNET_PerfMapEnabled=1, DOTNET_PerfMapStubGranularity=4) as process, removing_map(process.pid):
        before = len(held_dumps(process))
        stop(process)
        assert "Busy.Main" in dump(process)
        assert len(held_dumps(process)) == before and list(Path().glob("jit-*"))
        Path(f"/tmp/perfinfo-{process.pid}.map").unlink(missing_ok=True)


def test_a_dotnet_that_does_not_answer_is_not_waited_for_and_gets_no_file():
    with busy() as process:
        stop(process)
        assert "the runtime did not answer in time" in dump(process)
        process.send_signal(signal.SIGCONT)
        # The runtime answers in turn, so it has by then read whatever was left for it.
        live.preprof("collect", "-p", process.pid, "-d", "1ms", "--no-rundown", "-o", "trace")
        assert not held_dumps(process) and not list(Path().glob("jit-*"))
