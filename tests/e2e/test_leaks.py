"""Finding leaks in real programs: the manual's examples, and what only a recorded heap can show."""
import re
import shutil
from pathlib import Path

import pytest

import harness
from harness import ROOT, figures, preprof

EXAMPLES = re.findall(r"(?s)```sh\n(.*?)```\n\n```\n(.*?)```", (ROOT / "docs/heap.md").read_text())


def first_line(report):
    """The title of the first table, and the line, function and callee of its first row."""
    title, _, row = report[report.index("\nLines whose") + 1:].splitlines()[:3]
    return title, row.split()[4:]


@pytest.mark.parametrize("number", range(2))
def test_the_manuals_examples_find_their_leaks(number):
    commands, shown = EXAMPLES[number]
    shutil.copytree(ROOT / "examples", "examples")
    done = harness.run("sh", "-ec", commands, env={"PATH": f"{harness.PREFIX}/bin:{harness.SEARCH_PATH}"})
    assert first_line(done.stdout) == first_line(shown)


@pytest.fixture
def plugin_run():
    """Only the heap's stacks reach the library, which does next to no work."""
    Path("plugin.c").write_text("#include <stdlib.h>\nvoid *kept;\nvoid plug(void) {\nkept = malloc(123456); }\n")
    Path("host.cc").write_text('#include <string>\nextern "C" void plug();\nstd::string *name;\n'
                               "int main() { plug();\nname = new std::string(54321, 'x'); }\n")
    plugin = harness.build(Path("plugin.c").resolve(), "-shared", "-fPIC", output="libplugin.so")
    preprof("record", "--heap-interval", 1, "--", harness.build(Path("host.cc").resolve(), plugin))
    return plugin


def leaks(*words):
    return [(Path(row["file"] or "").name, row["line"], row["weight_bytes"])
            for row in figures("report", "--measure", "live", "--focus", "^main$", *words)["askers"]]


def test_an_archive_and_the_kept_binaries_name_what_only_allocates(plugin_run):
    expected = [("plugin.c", 4, 123456), ("host.cc", 5, 54322 + 32)]
    plugin_run.unlink()
    assert leaks() == expected
    preprof("archive", "-o", "run.tar")
    Path("program").unlink()
    shutil.rmtree(harness.cache())
    assert leaks("run.tar") == expected


def test_diff_lists_the_function_that_asked_and_not_the_allocator(plugin_run):
    def grown(*words):
        found = figures("diff", "--measure", "allocated", "--before", "0s", "--focus", "basic_string", *words)
        return found["functions"][0]["function"]

    assert grown() == "main"
    assert grown("--show-hidden") == "operator new"
