"""The installed bash completion, called as bash would call it."""
import re
from pathlib import Path

import pytest

from harness import PREFIX, SEARCH_PATH, missing, run

FRAMEWORK = Path("/usr/share/bash-completion/bash_completion")
COMPLETE = """
source "$1"; source "$2"; COMP_LINE=$3; shift 3
compopt() { :; }
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_POINT=${#COMP_LINE}
_preprof "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def offers(line):
    if not FRAMEWORK.exists():
        missing("bash-completion")
    words = re.findall(r"=|[^ =]+", line) + [""] * line.endswith(" ")
    done = run("bash", "-c", COMPLETE, "bash", FRAMEWORK, PREFIX / "share/bash-completion/completions" / words[0],
               line, *words, env={"PATH": f"{PREFIX}/bin:{SEARCH_PATH}"})
    assert done.stderr == ""
    return set(done.stdout.split())


@pytest.mark.parametrize("line, wanted", [
    ("preprof re", "record report"),
    ("preprof report --tre", "--tree"),
    ("preprof record --en", "--engine"),
    ("preprof record --mode ", "cpu wall"),
    ("preprof record -F 99 --mode=w", "wall"),
    ("preprof record -o ", "a-folder"),
    ("preprof record -o out --paused sha256s", "sha256sum"),
    ("preprof record --mode=wall -- sha256s", "sha256sum"),
    ("preprof report a-", "a-file a-folder"),
    ("preprof diff --measure all", "allocated allocations"),
    ("preprof-run --un", "--unwind"),
    ("preprof-run --engine ", "auto perf timer"),
    ("preprof-run -F 99 sha256s", "sha256sum"),
])
def test_what_is_offered(line, wanted):
    Path("a-folder").mkdir()
    Path("a-file").touch()
    assert offers(line) == set(wanted.split())


def test_the_options_of_the_program_are_not_those_of_record():
    assert "--engine" not in offers("preprof record -- sha256sum --")
