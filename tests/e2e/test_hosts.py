"""Programs that break profilers. The comment that opens each in tests/hosts says what must hold:

    sampled: REGEX          a complete stack has these frames. REGEX ends in the name of a function, and every
                            sample taken in that function has such a stack
    never: REGEX            no folded stack matches
    cut: FUNCTION           it has samples whose stacks are marked as cut
    complete: yes           the recording of each process has an ending
    note: REGEX             `preprof report` says so
    status: N   mode: wall   user: root   build: FLAGS   before: COMMAND   launch: COMMAND   cpu: x86_64
    linux: 5.11             it is about a feature of that kernel, and is left out on an older one
    emulated: no            it needs a real machine's speed

Where the point is that time adds up, the comment sets windows, and the host gets the machine to itself:

    time: REGEX LOW HIGH    milliseconds in the folded stacks that match; `running` and `blocked` take that state alone

An emulated machine cannot keep those, so there the stacks only have to be present, or absent if HIGH is 0.
PREPROF_TEST_UNTIMED does the same on any machine.
"""
import os
import re
import subprocess

import pytest

import harness

HOSTS = sorted((harness.ROOT / "tests/hosts").glob("[!.]*.c*"))
KEEPS_TIME = not harness.IS_EMULATED and "PREPROF_TEST_UNTIMED" not in os.environ
# Those that depend most on the CPU.
EMULATED = {"chains-handlers", "crashes", "handlers-as-set", "keeps-eintr", "keeps-waiting", "ring-no-eintr",
            "seccomp-kills", "signed-returns", "vector-state"}
WINDOWS = {"time": [], "running": ["--state=running"], "blocked": ["--state=blocked"]}


def header(source, key):
    return re.findall(rf"^ \* {key}: (.*)$", source.read_text(), re.M)


def has_windows(source):
    return any(header(source, kind) for kind in WINDOWS)


def build(source, c_compiler="cc", has_timer=True):
    # host.h tells why a program that shares the machine counts ticks for a CPU timer.
    flags = [*harness.FLAGS, "-DCOUNT_TICKS"] if has_timer and not has_windows(source) else harness.FLAGS
    env = dict(os.environ, FLAGS=" ".join(flags), SOURCE=str(source), ORIGIN="$ORIGIN")
    compiler = "c++" if source.suffix == ".cc" else c_compiler
    compile_host = f"{compiler} $FLAGS $SOURCE {' '.join(header(source, 'build'))} -o host"
    for command in [*header(source, "before"), compile_host]:
        subprocess.run(command, shell=True, env=env, check=True)


def assert_sampled(stacks, pattern):
    function = re.search(r"\w+$", pattern)[0]
    right = {stack for stack in stacks if re.search(f"(^|;){pattern}(;|$)", stack) and "[truncated]" not in stack}
    assert right, f"no complete stack has {pattern}: {list(stacks)}"
    assert {stack for stack in stacks if stack.split(";")[-1] == function} <= right


def mode_of(source):
    return (header(source, "mode") or ["cpu"])[0]


def run_host(source, *starter, root=False):
    launch = " ".join(header(source, "launch")).split()
    done = harness.run(*launch, *starter, "./host", root=root, status=None, timeout=120)
    status = 128 - done.returncode if done.returncode < 0 else done.returncode
    assert status == int((header(source, "status") or [0])[0]), done.stderr
    return done.stderr


def assert_stacks(source, stacks):
    for pattern in header(source, "sampled"):
        assert_sampled(stacks, pattern)
    for pattern in header(source, "never"):
        assert [stack for stack in stacks if re.search(pattern, stack)] == []


def can_run(source):
    def numbers(release):
        return [int(number) for number in re.findall(r"\d+", release)[:2]]

    if harness.IS_EMULATED and header(source, "emulated"):
        return False
    return all(numbers(os.uname().release) >= numbers(least) for least in header(source, "linux"))


def marks_of(source, engine):
    marks = [getattr(pytest.mark, cpu) for cpu in header(source, "cpu")]
    if source.stem in EMULATED and engine == "auto":
        marks.append(pytest.mark.emulated)
    return [*marks, pytest.mark.alone] if has_windows(source) else marks


@pytest.mark.parametrize(("source", "engine"), [
    pytest.param(source, engine, id=f"{source.stem}-{engine}", marks=marks_of(source, engine))
    for source in HOSTS if can_run(source) for engine in ["auto", "timer"]])
def test_host_is_unharmed_and_profiled(source, engine):
    check_host(source, f"LD_PRELOAD={harness.LIBRARY}", f"PREPROF_ENGINE={engine}")


@pytest.mark.parametrize("name", ["every-fork", "mlockall-default-limit", "seccomp-kills", "small-stack-child",
                                  "tiny-stack"])
def test_host_is_unharmed_with_every_allocation_sampled(name):
    check_host(harness.ROOT / f"tests/hosts/{name}.c", f"LD_PRELOAD={harness.HEAP_LIBRARY}", "PREPROF_HEAP_INTERVAL=1")


def check_host(source, *settings):
    root = bool(header(source, "user"))
    if root and not harness.IS_ROOT:
        pytest.skip("this host needs root")
    build(source)
    assert run_host(source, "env", *settings, f"PREPROF_MODE={mode_of(source)}", root=root) == ""

    assert has_windows(source) or header(source, "sampled")
    stacks = harness.folded(root=root)
    assert_stacks(source, stacks)
    for function in header(source, "cut"):
        assert f"[truncated];{function}" in stacks
    assert not header(source, "complete") or harness.info(root=root)["complete"]
    for pattern in header(source, "note"):
        assert re.search(pattern, harness.notes(root=root))
    for kind, filters in WINDOWS.items():
        for pattern, low, high in (line.rsplit(" ", 2) for line in header(source, kind)):
            time_ms = harness.time_ms(harness.folded(*filters, root=root) if filters else stacks, pattern)
            if not KEEPS_TIME and float(high) > 0:
                assert time_ms > 0 or float(low) == 0, f"{kind} of {pattern}"
            else:
                assert float(low) <= round(time_ms, 3) <= float(high), f"{kind} of {pattern}"


def record_from_outside(name, way, c_compiler="cc"):
    source = harness.ROOT / "tests/hosts" / name
    build(source, c_compiler, has_timer=False)
    under = [harness.build("tests/programs/tree/deny.c", "-DALLOWS_PTRACE", output="deny")] if way == "stops" else []
    run_host(source, *under, harness.PREPROF, "record", "--outside", "--mode", mode_of(source), "--")
    return source


@pytest.mark.parametrize("way", ["perf", "stops"])
@pytest.mark.parametrize("name", ["cpu-no-eintr.c", "inside-handler.c", "main-leaves-first.c", "realigned-frame.c"])
def test_host_is_unharmed_and_profiled_from_outside(name, way):
    assert_stacks(record_from_outside(name, way), harness.folded())


@pytest.mark.parametrize("name", ["keeps-eintr.c", "ring-no-eintr.c", "wall-no-eintr.c"])
def test_host_is_unharmed_by_stops(name):
    record_from_outside(name, "stops")


@pytest.mark.parametrize(("compiler", "way", "name", "pattern"), [
    ("musl-gcc", "perf", "through-libc.c", "main;sort_all;.*;compare"),
    ("musl-gcc -static", "stops", "inside-handler.c", "main;send_signal;.*;on_signal"),
    ("cc -static", "perf", "inside-handler.c", "main;send_signal;.*;on_signal"),
], ids=["musl", "static-musl", "static-glibc"])
def test_stacks_are_whole_through_musl_and_in_static_programs(compiler, way, name, pattern):
    harness.need(compiler.split()[0])
    record_from_outside(name, way, compiler)
    assert_sampled(harness.folded(), pattern)
