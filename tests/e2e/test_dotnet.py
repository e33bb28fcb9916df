""".NET gets names and gives its events, and the program cannot tell."""
import os
import shutil
from pathlib import Path

import pytest

import dotnet
from harness import assert_unchanged, copy_with_version, figures, folded, preloaded, preprof, share
from test_runtimes import CHAINS, PROGRAMS, command, shared_files, under


def notes():
    return " ".join(preprof("info").stdout.split())


@pytest.mark.dotnet
@pytest.mark.parametrize("env", [{}, {"COMPlus_PerfMapEnabled": "", "DOTNET_EventPipeRundown": 0}])
def test_it_and_its_children_have_the_same_variables(env):
    assert "LANG=C.UTF-8" in assert_unchanged(*dotnet.build(PROGRAMS / "Variables.cs"), env=env)


@pytest.mark.dotnet
@pytest.mark.parametrize("events", ["all", "waits", "minimal", "none"])
@pytest.mark.parametrize("is_async", [0, 1])
def test_it_runs_under_every_choice_of_events_and_leaves_no_file(events, is_async):
    words = command("dotnet")
    Path("temporary").mkdir()
    Path("temporary").chmod(0o777)
    before = set(os.listdir())
    done = preloaded(*words, 1, env={"PREPROF_GC_EVENTS": events, "PREPROF_ASYNC": is_async, "TMPDIR": "temporary"})
    assert (done.stdout, done.stderr) == ("done\n", "")
    assert set(os.listdir()) - before == {"preprof.data"} and os.listdir("temporary") == shared_files() == []
    assert ("Chain.Middle" in preprof("jit", "--all").stdout) == (events in ("all", "waits"))


@pytest.mark.dotnet
def test_the_runtimes_jitdump_takes_no_space_in_a_rotated_recording():
    preloaded(*command("dotnet", "Busy"), 20, env={"PREPROF_ROTATE": "1h", "DOTNET_ReadyToRun": 0})
    (dump,) = Path("preprof.data").rglob("jit-*.dump")
    assert dump.stat().st_blocks * 512 < 80_000 < dump.stat().st_size
    assert share(folded(), r"\[unknown\]") < 1


@pytest.mark.dotnet
def test_the_recording_says_why_there_are_no_events():
    preloaded("sh", "-c", 'ulimit -f 1000000000; DOTNET_EnableWriteXorExecute=0 exec "$@"', "sh", *command("dotnet"), 1)
    assert "events were not recorded, since there is a limit on the size of files" in notes()


@pytest.mark.dotnet
def test_an_unknown_version_is_left_alone_unless_it_is_named():
    host, assembly = command("dotnet")
    home = Path(host).resolve().parent
    shutil.copy(host, "dotnet")
    shutil.copytree(home / "host", "host")
    framework = Path(shutil.copytree(dotnet.framework(), dotnet.framework().relative_to(home)))
    library = framework / "libcoreclr.so"
    copy_with_version(library, library, framework.name[:2], rb"(?<=@\(#\)Version )")
    for runtimes in "auto", "dotnet":
        env = {"PREPROF_RUNTIMES": runtimes, "LD_LIBRARY_PATH": home.parent}
        assert preloaded("./dotnet", assembly, 200, env=env).stdout == "done\n"
        is_told = ".NET 99" in notes() and "is not a version that preprof knows" in notes()
        assert (is_told, share(folded(), "Chain.Middle") == 0) == (runtimes == "auto",) * 2


def test_a_program_with_the_runtime_inside_gets_names_and_events_and_the_same_variables():
    command("dotnet")
    assert "LANG=C.UTF-8" in assert_unchanged(dotnet.build_single_file(PROGRAMS / "Variables.cs"))
    preloaded(dotnet.build_single_file(PROGRAMS / "Chain.cs"), 200)
    assert share(under(folded(), "native_spin"), CHAINS["dotnet"]) >= 95
    assert any("Chain.Middle" in method["name"] for method in figures("jit")["methods"])
    assert shared_files() == []
