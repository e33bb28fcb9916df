"""Programs that break profilers. The comment that opens each in tests/hosts says what must hold:

    sampled: REGEX          a complete stack has these frames. REGEX ends in the name of a function, and every
                            sample taken in that function has such a stack
    never: REGEX            no folded stack matches
    cut: FUNCTION           it has samples whose stacks are marked as cut
    note: REGEX             `preprof report` says so
    status: N   mode: wall   user: root   build: FLAGS   before: COMMAND   launch: COMMAND

Where the point is that time adds up, the comment sets windows, and the host gets the machine to itself:

    time: REGEX LOW HIGH    milliseconds in the folded stacks that match; `running` and `blocked` take that state alone
"""
import os
import re
import subprocess

import pytest

import harness

HOSTS = sorted((harness.ROOT / "tests/hosts").glob("[!.]*.c*"))
WINDOWS = {"time": [], "running": ["--state=running"], "blocked": ["--state=blocked"]}


def header(source, key):
    return re.findall(rf"^ \* {key}: (.*)$", source.read_text(), re.M)


def has_windows(source):
    return any(header(source, kind) for kind in WINDOWS)


def build(source):
    # host.h tells why a program that shares the machine counts ticks.
    flags = harness.FLAGS if has_windows(source) else [*harness.FLAGS, "-DCOUNT_TICKS"]
    env = dict(os.environ, FLAGS=" ".join(flags), SOURCE=str(source), ORIGIN="$ORIGIN")
    compiler = "c++" if source.suffix == ".cc" else "cc"
    compile_host = f"{compiler} $FLAGS $SOURCE {' '.join(header(source, 'build'))} -o host"
    for command in [*header(source, "before"), compile_host]:
        subprocess.run(command, shell=True, env=env, check=True)


def assert_sampled(stacks, pattern):
    function = re.search(r"\w+$", pattern)[0]
    right = {stack for stack in stacks if re.search(f"(^|;){pattern}(;|$)", stack) and "[truncated]" not in stack}
    assert right, f"no complete stack has {pattern}: {list(stacks)}"
    assert {stack for stack in stacks if stack.split(";")[-1] == function} <= right


@pytest.mark.parametrize("engine", ["auto", "timer"])
@pytest.mark.parametrize("source", [
    pytest.param(source, id=source.stem, marks=[pytest.mark.alone] if has_windows(source) else [])
    for source in HOSTS])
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
    launch = " ".join(header(source, "launch")).split()
    mode = (header(source, "mode") or ["cpu"])[0]
    done = harness.run(*launch, "env", *settings, f"PREPROF_MODE={mode}", "./host", root=root, status=None, timeout=60)
    status = 128 - done.returncode if done.returncode < 0 else done.returncode
    assert (status, done.stderr) == (int((header(source, "status") or [0])[0]), "")

    assert has_windows(source) or header(source, "sampled")
    stacks = harness.folded(root=root)
    for pattern in header(source, "sampled"):
        assert_sampled(stacks, pattern)
    for function in header(source, "cut"):
        assert f"[truncated];{function}" in stacks
    for pattern in header(source, "note"):
        assert re.search(pattern, harness.notes(root=root))
    for pattern in header(source, "never"):
        assert [stack for stack in stacks if re.search(pattern, stack)] == []
    for kind, filters in WINDOWS.items():
        for pattern, low, high in (line.rsplit(" ", 2) for line in header(source, kind)):
            time_ms = harness.time_ms(harness.folded(*filters, root=root) if filters else stacks, pattern)
            assert float(low) <= round(time_ms, 3) <= float(high), f"{kind} of {pattern}"
