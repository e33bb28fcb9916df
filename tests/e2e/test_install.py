"""What `make install` gives, wherever it is put, and the commands in the build tree."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import IS_ROOT, PREFIX, ROOT, build, folded, need, preprof, run, share

BUILD = Path(os.environ.get("PREPROF_TEST_BUILD", ROOT / "build"))
STARTERS = [["preprof", "record"], ["preprof-run"]]
both_starters = pytest.mark.parametrize("starter", STARTERS, ids=lambda words: words[0])


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def assert_records(folder, starter, **options):
    done = run(folder / starter[0], *starter[1:], build("tests/programs/record/busy.c"), **options)
    assert done.stdout == "done\n"
    assert share(folded(**options), ";main;spin") > 90


def test_uninstall_takes_away_all_that_install_put(folder):
    def make(target):
        subprocess.run(["make", "-s", "-C", BUILD, target, f"DESTDIR={folder}", "prefix=/usr"], check=True)

    make("install")
    assert files_under(folder / "usr") >= {
        "bin/preprof", "bin/preprof-run", "lib/libpreprof.so", "include/preprof.h", "lib/pkgconfig/preprof.pc",
        "lib/libpreprof-heap.so",
        "share/man/man1/preprof.1", "share/man/man1/preprof-run.1", "share/man/man7/libpreprof.7",
        "share/bash-completion/completions/preprof", "share/bash-completion/completions/preprof-run"}
    make("uninstall")
    assert files_under(folder) == set()


@both_starters
def test_the_build_tree_needs_no_install(starter):
    assert_records(BUILD, starter, root=True)


@both_starters
@pytest.mark.parametrize("name", ["moved", "my tools: $LIB"])
def test_an_installed_tree_can_be_moved_anywhere(folder, starter, name):
    shutil.copytree(PREFIX, name)
    assert_records(folder / name / "bin", starter)


def test_the_link_for_an_odd_path_is_open_to_other_users_whatever_the_umask(folder):
    if not IS_ROOT:
        pytest.skip("only root can be a user who has no folder of links yet")
    shutil.copytree(PREFIX, "my tools")
    users = range(50000 + os.getpid() % 10000, 65000)
    user = next(uid for uid in users if not Path(f"/tmp/preprof-links-{uid}").exists())
    try:
        link = run("setpriv", f"--reuid={user}", folder / "my tools/bin/preprof-run", "printenv", "LD_PRELOAD",
                   root=True, umask=0o077).stdout.strip()
        assert link.startswith(f"/tmp/preprof-links-{user}/")
        run("test", "-r", link)
    finally:
        shutil.rmtree(f"/tmp/preprof-links-{user}", ignore_errors=True)


@both_starters
def test_a_link_to_the_command_finds_the_library(folder, starter):
    Path(starter[0]).symlink_to(PREFIX / "bin" / starter[0])
    assert_records(folder, starter)


@both_starters
def test_a_missing_library_is_named(folder, starter):
    shutil.copytree(PREFIX / "bin", "bin")
    done = run(folder / "bin" / starter[0], *starter[1:], "echo", "ran", status=125)
    assert done.stdout == "" and f"{folder}/lib/libpreprof.so" in done.stderr


def test_the_demo_profiles_the_program_that_is_named():
    program = build("tests/programs/record/busy.c")
    done = run(ROOT / "scripts/demo", program, root=True, env={"PREPROF_BUILD": BUILD, "PATH": os.environ["PATH"]})
    assert re.search(r"% .* program +spin\n", done.stdout)
    assert Path("preprof.html").read_text().lower().startswith("<!doctype html>")


def manual(name):
    return run(need("man"), "-M", PREFIX / "share/man", name, env={"MANWIDTH": 1000, "LANG": "C"}).stdout


def test_every_command_has_a_manual_page_with_all_of_its_options():
    commands = re.findall(r"^  (\w+) ", preprof("--help").stdout.split("Commands:")[1].split("\n\n")[0], re.M)
    assert "record" in commands
    helps = {f"preprof-{command}": preprof(command, "--help").stdout for command in commands}
    helps["preprof-run"] = run(PREFIX / "bin/preprof-run", "--help").stdout
    shared = manual("preprof")
    for name, text in helps.items():
        options = set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.M)) - {"--help"}
        assert options - set(re.findall(r"--[\w-]+", manual(name) + shared)) == set(), name
