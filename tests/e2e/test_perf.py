"""Both routes into the real perf: our samples exported, and perf's own named by our jitdump."""
import collections
import re
import shutil
import struct
from pathlib import Path

import pytest

import synthetic
from harness import LIBRARY, ROOT, build, folded, need, preloaded, preprof, run, share, time_ms
from test_runtimes import CHAINS, PROGRAMS, command

CODE = "tests/programs/api/code.c"
LOAD, MOVE, LINES, CLOSE, UNWINDING = range(5)
CALLS = "(?i)outer[^;]*;.*middle[^;]*;.*inner[^;]*;.*native_spin"


def perf(*words):
    return run(need("perf"), *words)


def inject(path):
    done = perf("inject", "--jit", "-i", path, "-o", "jit.data")
    assert done.stderr == ""
    return "jit.data"


def script(path, *options):
    """Milliseconds by folded stack, as perf sees them."""
    stacks = collections.Counter()
    text = perf("script", "-i", path, "-F", "period,ip,sym,dso", "--max-stack", 5000, "--no-inline", *options).stdout
    for period, *frames in (sample.strip().splitlines() for sample in text.split("\n\n") if sample.strip()):
        places = [re.fullmatch(r"\s*\w+ (.*) \((.*?)\)", frame).groups() for frame in reversed(frames)]
        stacks[";".join(dso if dso == "[truncated]" else name for name, dso in places)] += int(period) / 1e6
    return stacks


def exported(*words):
    preprof("export", "--format", "perf", "-o", "out", *words)
    return inject("out/perf.data")


def perf_record(*words, chains=("-g",), **env):
    probe = run(need("perf"), "record", "-e", "cpu-clock:u", "-o", "perf.data", "true", status=None)
    if probe.returncode != 0:
        pytest.skip("this user may not use perf events")
    settings = [f"{name}={value}" for name, value in {"LD_PRELOAD": LIBRARY, **env}.items()]
    perf("record", "-k", "mono", "-e", "cpu-clock:u", "-F", 500, *chains, "--user-callchains", "-N", "-o", "perf.data",
         "env", *settings, *words)
    return inject("perf.data")


def example_jit():
    return [build("examples/jit.c"), shutil.copy(ROOT / "examples/jit.toy", "."), 1.2]


def hot_lines(path):
    report = perf("report", "-i", path, "--stdio", "--no-children", "-g", "none", "-s", "srcline", "-S", "inner")
    return set(re.findall(r"^ +[\d.]+% +(\S+)", report.stdout, re.M))


def record_types(path):
    data, at, types = path.read_bytes(), 40, []
    while at < len(data):
        kind, size = struct.unpack_from("<II", data, at)
        types.append(kind)
        at += size
    assert at == len(data)
    return types


def test_exported_samples_of_the_example_jit_have_names_chains_and_lines():
    preloaded(*example_jit())
    path = exported()
    stacks = script(path)
    assert sum(stacks.values()) == pytest.approx(sum(folded().values()), abs=0.5)
    assert share(stacks, "^_start;.*;main;(run;)?outer;middle;inner(;scramble)?$") >= 95
    report = perf("report", "-i", path, "--stdio")
    assert report.stderr == "" and "cpu-clock" in report.stdout and "middle" in report.stdout
    assert {"jit.toy:5", "jit.toy:6", "jit.toy:7"} & hot_lines(path)
    assert all(re.fullmatch(r"jit\.toy:[3-9]", line) for line in hot_lines(path))


def test_perfs_own_samples_of_the_example_jit_get_names_chains_and_lines():
    path = perf_record(*example_jit(), chains=["--call-graph", "dwarf,4096"], PREPROF_PAUSED=1)
    assert share(script(path), "main;(run;)?outer;middle;inner(;scramble)?$") >= 90
    assert {"jit.toy:5", "jit.toy:6", "jit.toy:7"} & hot_lines(path)
    (dump,) = Path("preprof.data").rglob("jit-*.dump")
    assert record_types(dump) == [LINES, UNWINDING, LOAD] * 3 + [MOVE] * 3 + [CLOSE]


@pytest.mark.parametrize("runtime", CHAINS)
def test_both_routes_name_a_runtimes_code(runtime):
    words = command(runtime)
    preloaded(*words, 400)
    stacks = script(exported("--focus", "native_spin"))
    assert share(stacks, r"\[truncated\]") <= 5
    assert time_ms(stacks, CALLS) >= 0.95 * time_ms(folded(), CALLS) >= 300

    # perf's own walk needs frame pointers. .NET leaves some out.
    build(PROGRAMS / "native.c", "-shared", "-fPIC", "-O0", "-fno-omit-frame-pointer", output="libnative.so")
    if runtime == "java":
        words.insert(1, "-XX:-Inline")
    if runtime == "node":
        words.insert(1, "--interpreted-frames-native-stack")
    stacks = script(perf_record(*words, 400, chains=["--call-graph", "fp"], PREPROF_PAUSED=1))
    calls = {"dotnet": "Demo.Chain::.*;native_spin"}.get(runtime, CALLS)
    assert time_ms(stacks, calls) >= 250


@pytest.mark.alone
def test_perf_names_code_at_one_address_by_time():
    preloaded(build(CODE), "reuse")
    ours, perfs = folded(), script(exported())
    for name in ("first", "second", r"\[unknown\]"):
        assert time_ms(perfs, f";run;{name}$") == pytest.approx(time_ms(ours, f";run;{name}$"), abs=0.1)
        assert time_ms(perfs, f";run;{name}$") > 50


@pytest.mark.alone
@pytest.mark.parametrize("route", ["export", "record"])
def test_forked_and_replaced_images_keep_their_own_code(route):
    words = [build(CODE), "family"]
    if route == "export":
        preloaded(*words, env={"PREPROF_JITDUMP": "dumps"})
        path = exported()
    else:
        path = perf_record(*words, PREPROF_JITDUMP="dumps")
    stacks = script(path)
    assert all(time_ms(stacks, f"{name}$") > 25 for name in ("in_parent", "in_child", "function_0"))
    assert len(list(Path("dumps").glob("jit-*.dump"))) == 2
    assert len(list(Path("dumps").rglob("jit-*.dump"))) == 3
    assert not list(Path("preprof.data").rglob("*.dump"))


@pytest.mark.alone
@pytest.mark.parametrize("env", [
    {"PREPROF_JITDUMP": " None"}, {"PREPROF_ROTATE": "1h"}, {"PREPROF_JITDUMP": "program/x"}])
def test_the_recording_does_not_need_the_jitdump(env):
    assert preloaded(build(CODE), "many", 1, env=env).stderr == ""
    assert not list(Path().rglob("*.dump"))
    assert time_ms(folded(), "function_0") > 25
    assert ("jitdump" in preprof("info").stdout) == ("program/x" in env.values())


@pytest.mark.parametrize("flags", [["-no-pie"], ["-fuse-ld=lld"]])
def test_native_names_hold_for_other_layouts(flags):
    preloaded(build("examples/event_loop.c", *flags), 300)
    assert share(script(exported()), "^_start;.*main;(run_loop;)?checksum_block") >= 90


def test_filters_cut_stacks_and_repeated_ids_reach_perf(monkeypatch):
    one = synthetic.Recording(pid=500, wall=True).run("main;a", 5).sample("lost;b", 7, stop=synthetic.STOP_NO_RULE)
    one.sample("main;wait", 100, activity=synthetic.BLOCKED).save("one")
    monkeypatch.setattr(synthetic, "START_NS", 2 * synthetic.START_NS)
    synthetic.Recording(pid=500, began_s=1_700_000_100).run("other;c", 3).save("two")
    assert script(exported("one", "two")) == {"main;a": 5, "[truncated];lost;b": 7, "main;wait": 100, "other;c": 3}
    assert "wall-clock" in perf("report", "-i", "jit.data", "--stdio").stdout
    assert script(exported("--ignore", "^b$", "--to", "52ms", "one")) == {"main;a": 5, "main;wait": 40}


def test_the_export_names_the_machine_of_the_recording():
    made = synthetic.Recording(machine=synthetic.EM_AARCH64).run("main;work", 5)
    preprof("export", "--format", "perf", "-o", "out", made.save("run"))
    header = perf("report", "--header-only", "-i", "out/perf.data").stdout
    assert "# arch : aarch64\n" in header and "name = cpu-clock" in header
    assert struct.unpack_from("<I", Path(f"out/jit-{made.pid}.dump").read_bytes(), 12) == (synthetic.EM_AARCH64,)
