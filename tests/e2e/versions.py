"""Running the tests of node, Java and .NET on several versions.

PREPROF_TEST_NODES, PREPROF_TEST_JAVAS and PREPROF_TEST_DOTNETS list paths of `node`, `java` and `dotnet`, separated by
colons. A test belongs to a runtime by the mark of that name, or by its parameter `runtime`. It runs once for each path,
whose folder is then searched first for programs; or, if the variable is not set, with the usual program.
There is no test marked `java(since=N)` for an older Java.
"""
import functools
import os
import re
import shutil
import subprocess

import harness

RUNTIMES = ["node", "java", "dotnet"]


def listed(runtime):
    return [path for path in os.environ.get(f"PREPROF_TEST_{str(runtime).upper()}S", "").split(":") if path]


def marked(test):
    return next((runtime for runtime in RUNTIMES if test.get_closest_marker(runtime)), None)


def parametrize(metafunc):
    """A parameter's value is not known yet, so every path is offered, and `choose` keeps those that fit."""
    paths = [path for runtime in RUNTIMES for path in listed(runtime)]
    if paths and (marked(metafunc.definition) or "runtime" in metafunc.fixturenames):
        metafunc.parametrize("version", [None, *paths], indirect=True)


@functools.cache
def java_release(java):
    said = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
    return int(re.search(r'version "(?:1\.)?(\d+)', said)[1])


def is_too_old(item, path):
    mark = item.get_closest_marker("java")
    java = path or shutil.which("java", path=harness.SEARCH_PATH)
    return mark and "since" in mark.kwargs and java and java_release(java) < mark.kwargs["since"]


def choose(items):
    kept = []
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        runtime = marked(item) or parameters.get("runtime")
        if runtime in RUNTIMES and not marked(item):
            item.add_marker(runtime)
        path = parameters.get("version")
        if path in (runtime in RUNTIMES and listed(runtime) or [None]) and not is_too_old(item, path):
            kept.append(item)
    return kept
