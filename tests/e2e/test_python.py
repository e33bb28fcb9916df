"""CPython. PREPROF_TEST_PYTHONS has the paths of the interpreters to test, separated by colons."""
import functools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
import live
from harness import figures, folded, info, need, preloaded, preprof, run, share, time_ms
from synthetic import Recording
from test_exports import pprof
from test_outside import recorded, until_reading, without_ptrace
from test_perf import exported, perf_record, script
from test_runtimes import WHOLE, shared_files, under
from test_states import WALL, percent, threads

PROGRAMS = harness.ROOT / "tests/programs/python"
PYTHONS = (os.environ.get("PREPROF_TEST_PYTHONS") or f"/usr/bin/python3:{harness.TOOLS}/bin/python3.13").split(":")
CHAIN = r";<module> \(chain.py\);outer;middle;inner;[^[]*native_spin"
SPIN = """import ctypes
def spin(ms=100):
    native_spin = ctypes.CDLL("./libnative.so").native_spin
    for _ in range(ms // 2): native_spin()
"""


@functools.cache
def ask(python, expression):
    """The value of an expression in that interpreter."""
    source = f"import json, sys, sysconfig; print(json.dumps({expression}))"
    return json.loads(subprocess.check_output([python, "-c", source]))


def minor_version(python):
    return ask(python, "sys.version_info[1]")


def pythons_from(minor):
    """For a test of what came with that version. With no such interpreter to test, there is no test."""
    chosen = [one for one in PYTHONS if not Path(one).exists() or minor_version(one) >= minor]
    return pytest.mark.parametrize("python", chosen, indirect=True) if chosen else lambda test: None


@pytest.fixture(params=PYTHONS)
def python(request):
    harness.build("tests/programs/runtimes/native.c", "-shared", "-fPIC", output="libnative.so")
    return need(request.param)


def program(name):
    return shutil.copy(PROGRAMS / name, ".")


def report():
    return " ".join(preprof("report").stdout.split())


def plain_name(name):
    """As in co_name."""
    return name.split(" (")[0].rsplit(".", 1)[-1]


def test_a_chain_into_native_code_is_named_in_order_and_nothing_is_left(python):
    words = [python, "-I", program("chain.py"), 200]
    before = set(Path().iterdir())
    done = preloaded(*words)
    assert (done.stdout, done.stderr) == ("done\n", "")
    assert set(Path().iterdir()) - before == {Path("preprof.data")}
    assert shared_files() == [] and not list(Path().rglob("*.dump"))
    assert share(under(folded(), "native_spin"), WHOLE + CHAIN) >= 99
    assert time_ms(folded(), "_PyEval_EvalFrameDefault") == 0
    hidden = under(folded("--show-hidden"), "native_spin")
    assert share(hidden, r"_PyEval_EvalFrameDefault.*;<module> \(chain.py\);(.*;)?outer;") >= 99
    assert share(script(exported("--focus", "native_spin")), ";outer;(.*;)?middle;(.*;)?inner;.*native_spin") >= 99


def traces_of_scenes(python, output):
    """Those in the recording, and those that the program has printed."""
    own = [json.loads(line) for line in output.splitlines()]
    name = (lambda text: text.split(" (")[0]) if minor_version(python) >= 11 else plain_name
    preprof("export", "--focus", "native_spin", "-o", "out.pb.gz")
    ours = set()
    for sample in pprof("-traces", "-lines").split("-----------+")[1:-1]:
        frames = re.findall(r"(?m)^ +(?:[\d.]+us +)?(\S+(?: \(.*\))?) (\S*\.py|<.*>):(\d+)$", sample)
        assert frames[0][0] == "probe"
        ours.add(tuple((name(function), os.path.normpath(file), int(line)) for function, file, line in frames[:0:-1]))
    assert len(own) == 23
    return ours, {tuple((function, os.path.normpath(file), line) for function, file, line in one) for one in own}


def test_names_files_and_lines_are_those_of_the_interpreters_own_trace(python):
    ours, own = traces_of_scenes(python, preloaded(python, program("scenes.py")).stdout)
    assert ours == own
    stacks = folded()
    for chain in (r"Square\.__init__;Shape\.__init__;probe", r"Shape\.area;probe", r"Shape\.make;probe",
                  r"\(scenes.py\);[^<]*;native_call_back;[^<]*;called_back;probe"):
        assert time_ms(stacks, WHOLE + chain) > 0, chain


def test_samples_at_any_instruction_have_only_stacks_that_the_interpreter_had(python):
    own = set(json.loads(run(python, program("mixed.py"), "trace").stdout))
    # From 3.11 on a function runs for a moment to make its generator, which the hook does not report.
    own.add("turn;helper;__init__;managed")
    preloaded(python, "mixed.py", 1, env={"PREPROF_RATE": 10000})
    functions = {row["function"] for row in figures("report", "--limit=0")["functions"]
                 if row["module"].startswith("[python]")}
    stacks = under(folded(), ";turn(;|$)")
    ours = {";".join(plain_name(name) for name in stack.split(";") if name in functions) for stack in stacks}
    assert {stack.split(";", 1)[1] for stack in ours} - own == set() and len(ours) > len(own) / 2
    assert share(stacks, WHOLE + r";<module> \(mixed.py\);turn") == 100
    facts = info()
    assert facts["truncated"] + facts["unread"] <= 2 + facts["samples"] / 200


def test_a_recursion_that_is_too_deep_keeps_its_innermost_frames(python):
    # Before 3.11, each level takes C stack.
    levels = 100000 if minor_version(python) >= 11 else 5000
    source = f"""{SPIN}import sys; sys.setrecursionlimit(200000)
def descend(levels): return descend(levels - 1) if levels else spin()
descend({levels})"""
    preloaded(python, "-c", source)
    assert share(under(folded(), "native_spin"), r"^\[truncated\];(descend;){500,}spin;") == 100
    assert "too deep" in report() and info()["lost"] == 0


def test_a_modules_package_is_in_its_name(python):
    Path("shop/cart").mkdir(parents=True)
    Path("work.py").write_text(SPIN)
    for name in "shop/__init__.py", "shop/cart/__init__.py", "shop/cart/item.py":
        Path(name).write_text("import work; work.spin(20)")
    preloaded(python, "-B", "-c", "import shop.cart.item")
    rows = {(row["function"], row["module"]) for row in figures("report", "--limit=0")["functions"]}
    for name in "shop/__init__.py", "shop/cart/__init__.py", "shop/cart/item.py":
        assert (f"<module> ({name})", f"[python] {name}") in rows


def test_a_blocked_thread_has_its_functions_and_line(python):
    source = """import threading, time
def nap():
    time.sleep(0.3)
thread = threading.Thread(target=nap); thread.start(); thread.join()"""
    preloaded(python, "-S", "-c", source, env=WALL)
    stacks = folded("--state", "blocked")
    assert time_ms(stacks, WHOLE + r"Thread\.run;nap;") >= 200 <= time_ms(stacks, WHOLE + r"Thread\.join;")
    preprof("export", "--state", "blocked", "-o", "out.pb.gz")
    assert "nap <string>:3" in pprof("-traces", "-lines")


@pytest.mark.alone
def test_two_threads_are_each_trapped_half_the_time(python):
    # Turns must be long beside the wait for a CPU on a busy machine.
    done = preloaded(python, program("fight.py"), 3, 0.1, env={**WALL, "PYTHON_GIL": 1})
    *fighters, sleeper = map(int, done.stdout.split())
    rows = threads("tid")
    for tid in fighters:
        assert percent(rows[tid], "managed") >= 95
        assert rows[tid]["trapped_us"] / rows[tid]["weight_us"] == pytest.approx(0.5, abs=0.15)
    assert rows[sleeper]["external_us"] >= 0.95 * 3e6  # before and after its sleep, it waits for the lock too
    assert time_ms(folded("--state", "trapped"), ";spin;") >= 2000


def test_collections_are_counted_as_the_interpreter_counts_them_and_long_ones_are_timed(python):
    own = json.loads(preloaded(python, program("collect.py")).stdout)
    gc = figures("gc")
    assert [row["collections"] for row in gc["summary"]["generations"]] == own["counts"]
    assert gc["summary"]["estimated"] and gc["summary"]["pause_p50_ms"] is None
    last = gc["collections"][-1]
    assert (last["number"], last["generation"]) == (sum(own["counts"]), 2)
    # The first sample in it may stand for some ticks before its start.
    assert 0 < last["pause_ms"] < own["last_ms"] + 40
    preloaded(python, "collect.py", env={"PREPROF_GC_EVENTS": "none"})
    assert figures("gc")["summary"]["collections"] == 0


def test_a_subinterpreter_is_shown_under_its_caller(python):
    module = "_interpreters" if minor_version(python) >= 13 else "_xxsubinterpreters"
    inside = "def inside():\n for _ in range(3_000_000): pass\ninside()"
    source = f"""import {module} as interpreters
def outside():
    other = interpreters.create(); interpreters.run_string(other, {inside!r}); interpreters.destroy(other)
outside()"""
    preloaded(python, "-c", source)
    assert share(under(folded(), "inside"), WHOLE + r";outside;(.*;)?<module> \(<\w+>\);inside") == 100


@pythons_from(13)
def test_code_from_the_jit_counts_for_its_function(python):
    source = "def weigh():\n total = 0\n for i in range(5_000_000): total += i & 7\nweigh()"
    preloaded(python, "-S", "-c", source, env={"PYTHON_JIT": 1})
    stacks = folded()
    assert share(stacks, ";weigh") >= 70 and share(stacks, r"\[unknown\]") <= 2
    assert share(under(stacks, ";weigh"), WHOLE + r";<module> \(<string>\);weigh") >= 92


@pythons_from(13)
def test_stale_return_addresses_in_the_frames_of_another_jit_are_not_followed(python):
    preloaded(python, "-S", program("foreign_jit.py"))
    assert share(under(folded(), ";run(;|$)"), WHOLE + ";<module>") >= 98


@pythons_from(14)
def test_a_task_is_shown_under_those_that_await_it(python):
    preloaded(python, program("tasks.py"), env={"PREPROF_ASYNC": 1})
    chains = {stack.split(";work;")[0] for stack in under(folded(), "native_spin")}
    assert {re.sub(";TaskGroup.*", "", chain) for chain in chains if not chain.startswith("work;")} == {
        "main;nested;directly", "main;gathering", "main;in_group", "main;iterating;producing", "main;sharing"}
    assert time_ms(folded(), "^work;.*native_spin") > 0 < info()["stitched"]
    physical = under(folded("--physical"), "native_spin")
    assert share(physical, WHOLE + r";Handle\._run;(.*;)?work;") == 100
    assert share(physical, ";(nested|sharing);") == 0
    assert "nested (async)" in preprof("report", "--tree", "--limit=0").stdout


def test_each_piece_and_each_capture_has_the_names(python):
    source = f"{SPIN}import select\nprint('ready', flush=True)\nwhile not select.select([0], [], [], 0)[0]: spin(10)"
    with live.ready(python, "-c", source, env={"LD_PRELOAD": harness.LIBRARY, "PREPROF_ROTATE": "1s"}) as process:
        live.collect(process, duration="200ms")
        piece = harness.until(lambda: list(Path("preprof.data").rglob("*-1.preprof")), "a second piece")[0]
        live.collect(process, duration="200ms", output="later")
        process.communicate("")
    for path in "capture", "later", piece:
        assert share(under(folded(path), "native_spin"), r";<module> \(<string>\);spin;") == 100


def test_an_interpreter_that_is_not_listed_is_not_read(python):
    preloaded(python, program("chain.py"), 50, env={"PREPROF_RUNTIMES": "java,node"})
    assert time_ms(folded(), ";middle;") == 0 < time_ms(folded(), "_PyEval_EvalFrameDefault")
    assert "PREPROF_RUNTIMES" in report()


def test_the_program_cannot_tell(python):
    source = """import ctypes, os, sys, threading
def down(levels): return levels and down(levels - 1)
threading.stack_size((64 if sys.version_info >= (3, 11) else 1024) << 10)
thread = threading.Thread(target=lambda: print(down(900))); thread.start(); thread.join()
getattr(sys, "deactivate_stack_trampoline", int)()
print(getattr(sys, "activate_stack_trampoline", None), [name for name in os.environ if "PYTHON" in name])
if sys.version_info >= (3, 9):
    api = ctypes.pythonapi
    api.PyInterpreterState_Get.restype = api._PyInterpreterState_GetEvalFrameFunc.restype = ctypes.c_void_p
    print(api._PyInterpreterState_GetEvalFrameFunc(ctypes.c_void_p(api.PyInterpreterState_Get())) ==
          ctypes.cast(api._PyEval_EvalFrameDefault, ctypes.c_void_p).value)
while len(os.listdir("/proc/self/task")) > 1 + ("LD_PRELOAD" in os.environ): pass
os.fork() or os._exit(0)"""
    bare, profiled = run(python, "-c", source), preloaded(python, "-c", source)
    assert (profiled.stdout, profiled.stderr) == (bare.stdout, bare.stderr)


@pythons_from(12)
def test_the_users_own_trampolines_do_not_double_the_frames(python):
    preloaded(python, "-X", "perf", program("chain.py"), 200)
    (kept,) = shared_files()
    kept.unlink()
    assert share(under(folded(), "native_spin"), CHAIN) >= 99


@pythons_from(12)
def test_perfs_own_samples_get_names(python):
    path = perf_record(python, program("chain.py"), 400, chains=["--call-graph", "dwarf"], PREPROF_PAUSED=1)
    stacks = script(path)
    for kept in shared_files():
        kept.unlink()
    assert time_ms(stacks, "py::inner.*;native_spin") >= 250


def test_an_interpreter_that_is_loaded_by_dlopen_is_read():
    libraries = list(Path("/usr/lib").glob("*/libpython3.*.so.1.0")) or harness.missing("libpython")
    harness.build("tests/programs/runtimes/native.c", "-shared", "-fPIC", output="libnative.so")
    preloaded(harness.build(PROGRAMS / "embed.c"), libraries[0], SPIN + "spin()")
    assert share(under(folded(), "native_spin"), WHOLE + r";run_script;<module> \(<string>\);spin;") == 100


def test_greenlets_are_not_shown_under_each_other():
    if run("/usr/bin/python3", "-c", "import greenlet", status=None).returncode != 0:
        harness.missing("greenlet")
    harness.build("tests/programs/runtimes/native.c", "-shared", "-fPIC", output="libnative.so")
    source = f"""{SPIN}import greenlet
def light():
    for _ in range(30): spin(2); second.switch()
def heavy():
    while True: spin(6); first.switch()
first, second = greenlet.greenlet(light), greenlet.greenlet(heavy)
first.switch()"""
    preloaded("/usr/bin/python3", "-c", source)
    stacks = under(folded(), "native_spin")
    assert share(stacks, ";(light|heavy);spin;") == 100 and share(stacks, "light.*heavy|heavy.*light") == 0
    assert share(stacks, ";light;") == pytest.approx(25, abs=15)


def test_a_version_that_is_not_known_is_left_alone():
    preloaded(harness.build(PROGRAMS / "future.c", "-rdynamic"))
    assert "Python 3.99.0 was not read" in report()
    assert share(folded(), "main;_PyEval_EvalFrameDefault") > 50 and info()["unread"] == 0


def test_a_recording_with_the_trampolines_of_an_earlier_release_has_its_names():
    stacks = folded(shutil.copytree(harness.ROOT / "tests/recordings/version-1-trampolines", "run"))
    assert share(stacks, r";<module> \(chain.py\);(.*;)?outer;(.*;)?middle;(.*;)?inner;") > 50


def test_collections_that_samples_saw_are_timed_and_the_others_counted():
    recording = Recording().run("main", 40)
    recording.see_collector(1, finished=(500, 50, 5), since_ms=-100)  # from before the recording
    recording.see_collector(2, finished=(3, 1, 0))
    for ms in 10, 11, 12:
        recording.see_collector(ms, generation=2)
    recording.see_collector(13, finished=(2, 0, 1), generation=0)
    recording.see_collector(14, finished=(4, 1, 0), generation=0)  # just after it was counted
    recording.see_collector(15)
    recording.see_collector(30, generation=1)  # it outlasts the recording
    gc = figures("gc", recording.save("run"))
    assert [(row["number"], row["generation"], row["start_ms"], row["pause_ms"]) for row in gc["collections"]] == [
        (5, 2, 9, 3), (8, 0, 12, 1), (13, 1, 29, 1)]
    summary = gc["summary"]
    assert [row["collections"] for row in summary["generations"]] == [9, 3, 1]
    assert (summary["collections"], summary["untimed_collections"], summary["pause_ms"]) == (13, 10, 5)
    assert figures("gc", "--to", "5ms", "run")["summary"]["collections"] == 4
    assert "estimated from samples" in " ".join(preprof("gc", "run").stdout.split())


def test_from_outside_each_stack_is_one_of_the_interpreters_own_traces(python):
    done = preprof("record", "--outside", "-F199", "--", python, program("scenes.py"))
    ours, own = traces_of_scenes(python, done.stdout)
    assert set() < ours <= own


WAITERS = """import os, threading
def first(): os.read(0, 1)
def second():
    threading.Thread(target=first).start()
    threading.Event().wait()
threading.Thread(target=second).start()
def third(): threading.Event().wait()
third()"""


@pytest.mark.parametrize("python", PYTHONS[:1], indirect=True)
def test_each_piece_from_outside_has_the_functions_of_threads_that_never_run(python):
    with live.running(python, "-S", "-c", WAITERS) as process:
        until_reading(process)
        with recorded(process, "--outside", "--mode", "wall", "--rotate", "1s"):
            harness.until(lambda: len(list(Path().glob("preprof.data/*/*.preprof"))) > 2, "a third piece")
    pieces = [folded(piece, status=None) for piece in Path().glob("preprof.data/*/*.preprof")]
    # One piece may be too short for a sample.
    for chain in r"Thread\.run;first;", r"Thread\.run;second;Event\.wait;", r";<module>[^;]*;third;Event\.wait;":
        assert sum(time_ms(stacks, WHOLE + chain) > 0 for stacks in pieces) >= 2, chain


@pytest.mark.parametrize("python", PYTHONS[:1], indirect=True)
def test_with_perf_events_alone_frames_are_marked_as_unread(python):
    with live.ready(python, "-S", "-uc", SPIN + "print('ready'); input(); spin(); print(0); input()") as process:
        with recorded(process, under=without_ptrace()):
            live.order(process, "spin")
    assert share(under(folded(), "native_spin"), r";\[unread Python frames\];.*native_spin") == 100
    assert time_ms(folded(), ";spin") == 0 and "exports its C API" not in report()
