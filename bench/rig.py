"""The workloads, the profilers, and how one is run under another in the working directory."""
import json
import os
import re
import shutil
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SOURCES = Path(__file__).resolve().parent
DEFAULT_RATE_HZ = 997
OUTPUT = "preprof.data"


class RunFailed(Exception):
    pass


@dataclass
class Profiler:
    preload: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    prefix: list[str] = field(default_factory=list)


NONE = Profiler()


@dataclass
class Run:
    wall_s: float
    cpu_s: float  # of all threads and children
    peak_kb: int

    @staticmethod
    def printed(key: str) -> float:
        """The number that the latest run gave as `key=` on stderr."""
        errors = Path("stderr").read_text(errors="replace")
        found = re.search(rf"\b{key}=([\d.]+)", errors)
        if not found:
            raise RunFailed(f"no {key} in: {errors[-500:]}")
        return float(found[1])


def run(command: list[str], profiler: Profiler = NONE, probe: str = "") -> Run:
    """Run a command with its output in the files stdout and stderr. `probe` is preloaded first."""
    words = profiler.prefix + command
    environment = {"PATH": "/usr/bin:/bin", "HOME": os.getcwd(), "PYTHONHASHSEED": "0",
                   "LD_PRELOAD": " ".join([probe, *profiler.preload]).strip(), **profiler.variables}
    if "PREPROF_RATE" in environment:
        shutil.rmtree(OUTPUT, ignore_errors=True)
    with open("stdout", "w") as out, open("stderr", "w") as errors:
        began = time.perf_counter()
        pid = os.posix_spawnp(words[0], words, environment, file_actions=[
            (os.POSIX_SPAWN_DUP2, out.fileno(), 1), (os.POSIX_SPAWN_DUP2, errors.fileno(), 2)])
        _, status, usage = os.wait4(pid, 0)
        wall_s = time.perf_counter() - began
    complaints = Path("stderr").read_text(errors="replace")
    if status != 0 or "cannot be preloaded" in complaints:
        raise RunFailed(f"{' '.join(words)}: status {os.waitstatus_to_exitcode(status)}: {complaints[-500:]}")
    return Run(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)


def cc1plus() -> list[str]:
    path = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return [path, "-quiet", "-imultiarch", "x86_64-linux-gnu", "-D_GNU_SOURCE", "-O2", "-o", "/dev/null",
            f"{SOURCES}/work.cc"]


def workloads() -> dict[str, list[str]]:
    return {
        "sqlite3": ["sqlite3", ":memory:", f".read '{SOURCES}/work.sql'"],
        "python3": ["/usr/bin/python3", f"{SOURCES}/work.py"],
        "cc1plus": cc1plus(),
    }


def compiled(name: str, *flags: str) -> str:
    """bench/NAME.c, built once."""
    if not Path(name).exists():
        run(["cc", "-O2", "-D_GNU_SOURCE", "-pthread", f"{SOURCES}/{name}.c", *flags, "-o", name])
    return os.path.abspath(name)


def library(name: str) -> str:
    return compiled(name, "-shared", "-fPIC")


def gperftools(rate_hz: int = DEFAULT_RATE_HZ) -> Profiler:
    """Its timer goes no faster than the kernel's tick."""
    return Profiler(["libprofiler.so.0"], {"CPUPROFILE": "gperftools.data", "CPUPROFILE_FREQUENCY": str(rate_hz)})


def perf(rate_hz: int = DEFAULT_RATE_HZ) -> Profiler:
    return Profiler(prefix=["perf", "record", "--quiet", "--no-buildid-cache", "-e", "task-clock:u", "-F", str(rate_hz),
                            "--call-graph", "dwarf", "-o", "perf.data", "--"])


def empty_handler(rate_hz: int = DEFAULT_RATE_HZ) -> Profiler:
    return Profiler([library("empty_handler")], {"EMPTY_HANDLER_RATE": str(rate_hz)})


@dataclass
class Rig:
    build: Path
    repeats: int

    def preprof(self, rate_hz: int = DEFAULT_RATE_HZ, mode: str = "cpu") -> Profiler:
        return Profiler([f"{self.build}/libpreprof.so"], {"PREPROF_RATE": str(rate_hz), "PREPROF_MODE": mode})

    def command(self, *words: str) -> list[str]:
        return [f"{self.build}/preprof", *words]

    def info(self) -> Any:
        """What `preprof info` says of the latest recording."""
        return json.loads(subprocess.check_output(self.command("info", "--json", OUTPUT)))
