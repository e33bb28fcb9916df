"""Building, running and profiling programs for the end-to-end tests.

PREPROF_TEST_PREFIX is where preprof is installed. Run by root, programs run as `nobody`.
"""
import json
import os
import re
import resource
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PREFIX = Path(os.environ["PREPROF_TEST_PREFIX"])
PREPROF = PREFIX / "bin/preprof"
LIBRARY = PREFIX / "lib/libpreprof.so"
HEAP_LIBRARY = PREFIX / "lib/libpreprof-heap.so"
# Where scripts/packages puts the programs that Debian lacks.
TOOLS = Path(os.environ.get("PREPROF_TEST_TOOLS", "/opt/preprof-test-tools"))
SEARCH_PATH = f"/usr/bin:/usr/sbin:/bin:/sbin:/usr/local/bin:{TOOLS}/bin:{TOOLS}/lib/dotnet"
CPUS = {"x86_64", "aarch64"}
CPU = os.uname().machine
IS_EMULATED = "PREPROF_MACHINE" in os.environ  # scripts/with-machine sets it
CACHES = None  # a folder, during a test
IS_ROOT = os.geteuid() == 0
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if IS_ROOT else []
FLAGS = ["-O2", "-g", "-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-pthread",
         f"-I{ROOT}/tests/hosts", f"-I{PREFIX}/include"]


def missing(what):
    """Skip the test for want of `what`; in CI, fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def need(program):
    """The path of a program that the test cannot do without."""
    return shutil.which(program, path=SEARCH_PATH) or missing(program)


def need_compiler(program):
    """The same for one that runs on the host where the machine is emulated."""
    return shutil.which(program) if IS_EMULATED else need(program)


def cache(root=False):
    """Where preprof keeps binaries. A test has its own for each user, outside its working directory."""
    return Path(CACHES or os.getcwd()) / (".roots-cache" if root else ".cache")


def command_line(words, env=None, root=False):
    """`words` as a command for the ordinary user, with a plain environment and `env`."""
    settings = {"PATH": SEARCH_PATH, "HOME": os.getcwd(), "LANG": "C.UTF-8", "XDG_CACHE_HOME": cache(root),
                **(env or {})}
    user = [] if root else AS_NOBODY
    return [*user, "env", "-i", *(f"{name}={value}" for name, value in settings.items()), *map(str, words)]


def run(*words, env=None, root=False, status=0, timeout=120, **options):
    """Run a command and check its exit status, unless `status` is None."""
    done = subprocess.run(command_line(words, env, root), capture_output=True, text=True, errors="replace",
                          timeout=timeout, **options)
    assert status is None or done.returncode == status, f"status {done.returncode}: {done.stderr[-2000:]}"
    return done


def preprof(*words, **options):
    return run(PREPROF, *words, **options)


def preloaded(*words, env=None, **options):
    """Run a command under the bare variable."""
    return run(*words, env={"LD_PRELOAD": LIBRARY, **(env or {})}, **options)


def assert_unchanged(*words, env=None, **options):
    """Run a command without the library and with it, and return the output, which must be the same."""
    bare = run(*words, env=env, **options)
    profiled = preloaded(*words, env=env, **options)
    assert (profiled.stdout, profiled.stderr) == (bare.stdout, bare.stderr), f"{profiled} is not {bare}"
    return bare.stdout + bare.stderr


def copy_with_version(program, copy, version, before=b"", after=b""):
    """Copy a binary, in which the version between two patterns gets 99 for its first two characters."""
    pattern = before + re.escape(version.encode()) + after
    contents, count = re.subn(pattern, f"99{version[2:]}".encode(), program.read_bytes())
    assert count > 0
    copy.write_bytes(contents)
    copy.chmod(0o755)
    return copy


def until(condition, what, timeout=60):
    """Wait for `condition` to give something, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(source, *flags, output="program"):
    """Compile a C or C++ file, named from the project's root, into the working directory."""
    compiler = "c++" if str(source).endswith(".cc") else "cc"
    subprocess.run([compiler, *FLAGS, ROOT / source, *flags, "-o", output], check=True)
    return Path(output).resolve()


def figures(command, *words, **options):
    """What a command prints with --json."""
    return json.loads(preprof(command, "--json", *words, **options).stdout)


def info(*words, **options):
    return figures("info", *words, **options)


def notes(*words, **options):
    """What `preprof report` says, as one line."""
    return " ".join(preprof("report", *words, **options).stdout.split())


def folded(*words, **options):
    """Milliseconds by folded stack."""
    lines = preprof("export", "--format", "folded", *words, **options).stdout.splitlines()
    return {stack: int(us) / 1000 for stack, us in (line.rsplit(" ", 1) for line in lines)}


def time_ms(stacks, pattern):
    return sum(ms for stack, ms in stacks.items() if re.search(pattern, stack))


def share(stacks, pattern):
    """The percentage of the weight in the stacks that match."""
    return round(100 * time_ms(stacks, pattern) / sum(stacks.values()), 6)
