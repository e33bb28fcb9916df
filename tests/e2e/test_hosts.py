"""Programs that break profilers. The comment that opens each in tests/hosts says what must hold:

    time: REGEX LOW HIGH    milliseconds in the folded stacks that match; `running` and `blocked` take that state alone
    share: REGEX LOW HIGH   the same, as a percentage of the whole profile
    status: N   mode: wall   user: root   build: FLAGS   before: COMMAND   launch: COMMAND
"""
import os
import re
import subprocess

import pytest

import harness

HOSTS = sorted((harness.ROOT / "tests/hosts").glob("[!.]*.c*"))


def header(source, key):
    return re.findall(rf"^ \* {key}: (.*)$", source.read_text(), re.M)


def build(source):
    env = dict(os.environ, FLAGS=" ".join(harness.FLAGS), SOURCE=str(source), ORIGIN="$ORIGIN")
    compiler = "c++" if source.suffix == ".cc" else "cc"
    compile_host = f"{compiler} $FLAGS $SOURCE {' '.join(header(source, 'build'))} -o host"
    for command in [*header(source, "before"), compile_host]:
        subprocess.run(command, shell=True, env=env, check=True)


# Beside another busy process, a thread that keeps reading its CPU clock can run between the ticks for long.
@pytest.mark.alone
@pytest.mark.parametrize("engine", ["auto", "timer"])
@pytest.mark.parametrize("source", HOSTS, ids=lambda source: source.stem)
def test_host_is_unharmed_and_profiled(source, engine):
    root = bool(header(source, "user"))
    if root and not harness.IS_ROOT:
        pytest.skip("this host needs root")
    build(source)
    launch = " ".join(header(source, "launch")).split()
    mode = (header(source, "mode") or ["cpu"])[0]
    settings = [f"LD_PRELOAD={harness.LIBRARY}", f"PREPROF_ENGINE={engine}", f"PREPROF_MODE={mode}"]
    done = harness.run(*launch, "env", *settings, "./host", root=root, status=None, timeout=60)
    status = 128 - done.returncode if done.returncode < 0 else done.returncode
    assert (status, done.stderr) == (int((header(source, "status") or [0])[0]), "")

    checked = 0
    for kind, measure, filters in [("time", harness.time_ms, []), ("share", harness.share, []),
                                   ("running", harness.time_ms, ["--state=running"]),
                                   ("blocked", harness.time_ms, ["--state=blocked"])]:
        lines = header(source, kind)
        stacks = harness.folded(*filters, root=root) if lines else {}
        for pattern, low, high in (line.rsplit(" ", 2) for line in lines):
            assert float(low) <= round(measure(stacks, pattern), 3) <= float(high), f"{kind} of {pattern}"
            checked += 1
    assert checked > 0
