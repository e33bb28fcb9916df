"""`preprof record` and `preprof-run`: options, streams, the run's folder and what is said."""
import os
import re
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from harness import IS_ROOT, LIBRARY, PREFIX, PREPROF, ROOT, build, folded, info, need, preprof, run, share

BUSY = "tests/programs/record/busy.c"
RECORD, WRAPPER = [PREPROF, "record"], [PREFIX / "bin/preprof-run"]
both = pytest.mark.parametrize("starter", [RECORD, WRAPPER], ids=["record", "preprof-run"])

VALUES = {
    "--rate": (["1", "20000", " 99\r", "0099", ""], ["0", "20001", "-5", "+5", "9.5", "1k", "1 2", "0000000001"]),
    "--keep": (["1000000"], ["0", "1000001"]),
    "--mode": (["cpu", "WALL", "\twall\n"], ["wal", "walls", "cpu,wall", "cpu\nwall", "none", "cpu|wall", "*"]),
    "--engine": (["auto", "Perf", "timer"], ["itimer"]),
    "--unwind": (["auto", "dwarf", "FP"], ["lbr"]),
    "--runtimes": (["auto", "none", "dotnet,coreclr mono, Java,hotspot,,node,python,cpython,other,",
                    "php,ruby,perl"],
                   [",", "cobol", "node;java", "nodejava"]),
    "--gc-events": (["None", "minimal", "all", "collections,allocations,jit,inlining,finalizers,pins,heaps,waits"],
                    ["none,pins", "minimal,jit", "pin"]),
    "--rotate": (["100ms", "0.1", ".1s", "5.", "1.5 M", "2min", "1h", "106750d"],
                 ["99ms", "0.099999999", "0", "s", ".", "1.2.3", "5 years", "1 m s", "1e3", "106751d", "1234567890",
                  "1.0000000000", "-1s", "1,5s"]),
}


def environment(*words, **options):
    return dict(line.split("=", 1) for line in run(*words, "env", "-0", **options).stdout.split("\0")[:-1])


def options_in(text):
    return re.findall(r"^ +((?:-\w, )?--(?!help|version)\S+) +(.*)", text, re.M)


def test_both_have_the_same_options():
    """Apart from those for processes without the library, which the wrapper cannot sample."""
    options = [option for option in options_in(preprof("record", "--help").stdout)
               if not re.search("--(pid|duration|outside)", option[0])]
    assert len(options) >= 13 and options == options_in(run(*WRAPPER, "--help").stdout)
    assert run(*WRAPPER, "--version").stdout == preprof("--version").stdout


@pytest.mark.parametrize("option", VALUES)
def test_both_take_and_refuse_the_same_values(option):
    good, bad = VALUES[option]
    for value in good:
        for starter in RECORD, WRAPPER:
            assert run(*starter, option, value, "echo", "ran").stdout == "ran\n"
    for value in bad:
        refusals = [run(*starter, f"{option}={value}", "echo", "ran", status=2) for starter in (RECORD, WRAPPER)]
        assert [(done.stdout, done.stderr.count("\n")) for done in refusals] == [("", 1)] * 2
        assert len({re.search(f": {option} is .*; (it must be .*) \\(see", done.stderr)[1] for done in refusals}) == 1


@both
@pytest.mark.parametrize("words, said", [
    ([], "name a program"), (["--"], "name a program"), (["-F"], "missing argument for -F"),
    (["--paused=0", "true"], "--paused takes no value"),
    (["--frob", "true"], "unknown option --frob"), (["-x", "true"], "unknown option -x")])
def test_a_bad_command_line_is_refused(starter, words, said):
    assert said in run(*starter, *words, status=2).stderr
    assert not Path("preprof.data").exists()


@both
def test_options_become_variables(starter, folder):
    got = environment(*starter, "-o", "out put", "-F99", "--mode=wall", "--engine", "timer", "--unwind", "fp",
                      "--paused", "--async", "--runtimes", "none", "--gc-events", "all", "--jitdump", ".",
                      "--rotate", "1h", "--keep", "3", "--socket-dir", folder, "--", env={"PREPROF_RATE": 5})
    assert got.items() >= {
        "PREPROF_OUTPUT": f"{folder}/out put", "PREPROF_RATE": "99", "PREPROF_MODE": "wall", "PREPROF_ENGINE": "timer",
        "PREPROF_UNWIND": "fp", "PREPROF_PAUSED": "1", "PREPROF_ASYNC": "1", "PREPROF_RUNTIMES": "none",
        "PREPROF_GC_EVENTS": "all", "PREPROF_JITDUMP": f"{folder}/.", "PREPROF_ROTATE": "1h", "PREPROF_KEEP": "3",
        "PREPROF_SOCKET_DIR": str(folder)}.items()


@both
def test_arguments_streams_and_status_are_the_programs(starter):
    words = ["", "a b", "--", "-F", "--help", "*", "$x"]
    done = run("sh", "-c", 'exec "$@" 5>five', "sh", *starter, "sh", "-c",
               'cat; printf "[%s]" "$@"; echo error >&2; echo more >&5; exit 42', "sh", *words, input="in\n", status=42)
    assert done.stdout == "in\n" + "".join(f"[{word}]" for word in words)
    assert done.stderr.startswith("error\n") and (starter == RECORD or done.stderr == "error\n")
    assert Path("five").read_text() == "more\n"


ODD_VARIABLES = ["discovery.type=single-node", "BASH_FUNC_f%%=() { :; }", "-a=1", "1=2", "é=\udcff", "EMPTY=",
                 "LINES=a\n'b'\\\n\n", "X=$(exit) ${X} \\_ #\"", "PWD=/none", "OLDPWD=/none", "IFS=x", "_=y", "SHLVL=7",
                 "OPTIND=3", "PS1=p", "PPID=0", "SHELLOPTS=xtrace", "BASH_ENV=/etc/passwd", "_1=mine", "PATH=/none"]


@both
@pytest.mark.parametrize("given", [[], ODD_VARIABLES, ["LC_ALL=xx_YY.UTF-8", "A=1"], ["LC_ALL=", "A=1"], ["LC_ALL=C"]],
                         ids=["none", "odd", "missing locale", "empty locale", "C locale"])
def test_the_environment_is_passed_on_exactly(starter, given):
    """The program is static, so that the library adds nothing."""
    program = build("tests/programs/record/environment.c", "-static")
    done = run("env", "-i", "--", *given, *starter, program, encoding="utf-8")
    got = [entry for entry in done.stdout.split("\0")[:-1] if not entry.startswith(("LD_PRELOAD=", "PREPROF_"))]
    assert got == [entry.replace("\udcff", "\ufffd") for entry in given] and (starter == RECORD or not done.stderr)


@both
def test_ignored_and_blocked_signals_are_passed_on(starter):
    start = ["env", "--ignore-signal=CHLD,INT,PIPE,RTMAX", "--block-signal=CHLD,TERM,INT,USR1,RTMIN"]
    show = ["grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"]
    assert run(*start, *starter, *show).stdout == run(*start, *show).stdout


@both
def test_a_program_may_have_an_equals_sign_in_its_path(starter):
    assert run(*starter, build(BUSY, output="day=1")).stdout == "done\n"
    assert share(folded(), ";main;spin") > 90


@both
def test_closed_streams_stay_closed(starter):
    run("sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", *starter, "sh", "-c",
        "for n in 0 1 2 3 4; do [ ! -e /proc/$$/fd/$n ] || exit 1; done")
    assert info()["complete"]


@both
@pytest.mark.parametrize("before, kept", [
    ("", ""), ("libm.so.6", "libm.so.6:"), (f"libm.so.6 {LIBRARY}:libdl.so.2", "libm.so.6:libdl.so.2:")])
def test_the_library_is_added_to_what_is_preloaded(starter, before, kept):
    assert environment(*starter, env={"LD_PRELOAD": before})["LD_PRELOAD"] == f"{kept}{LIBRARY}"


@both
def test_each_start_is_a_new_private_run(starter, folder):
    first = environment(*starter)["PREPROF_RUN"]
    second = environment(*starter, env={"PREPROF_RUN": first})["PREPROF_RUN"]
    assert first != second
    assert {first, second} == {str(path) for path in (folder / "preprof.data").iterdir()}
    assert re.fullmatch(r"20\d{6}-\d{6}-\d+", Path(first).name)
    assert stat.S_IMODE(Path(first).stat().st_mode) == stat.S_IMODE(Path(first).parent.stat().st_mode) == 0o700


@both
def test_a_program_that_cannot_run_is_named(starter):
    assert "no-such-program" in run(*starter, "no-such-program", status=127).stderr
    assert "/etc/passwd" in run(*starter, "/etc/passwd", status=126).stderr
    assert not list(Path().glob("preprof.data/*"))


def test_the_summary_gives_a_command_that_works():
    said = run(*RECORD, "-o", "it's here", build(BUSY)).stderr
    assert f"wrote {info(*Path().glob('it*'))['samples']} samples of 1 process" in said
    sampled, used = map(float, re.search(r"sampled (\S+) of the (\S+) CPU seconds", said).groups())
    assert 0.17 < sampled < 0.3 and 0.19 < used < 0.3
    command = re.search("to see it: (.*)", said)[1]
    assert "spin" in run("sh", "-c", f"{PREFIX}/bin/{command}").stdout


def test_the_summary_does_not_take_a_daemon_for_a_loss():
    done = run(*RECORD, "sh", "-c", "sleep 60 >/dev/null 2>&1 & echo $!")
    os.kill(int(done.stdout), signal.SIGTERM)
    assert "left 1 process running" in done.stderr and not re.search("no ending|not be profiled", done.stderr)


def test_the_summary_lists_children_that_were_not_profiled():
    build("tests/programs/record/exit32.S", "-m32", "-nostdlib", "-static")
    said = run(*RECORD, "sh", "-c", "./program; exit 0").stderr
    assert re.search(r"1 process \(program \d+\).* could not be profiled: the program is 32-bit", said)


def test_an_unwritable_folder_is_named_and_the_program_runs():
    run("mkdir", "-m", "500", "locked")
    done = run(*RECORD, "-o", "locked", "sh", "-c", "echo ran; exit 3", status=3)
    assert done.stdout == "ran\n"
    assert re.fullmatch(r"preprof: cannot write to \S*locked: Permission denied.*\n", done.stderr)


def test_a_removed_folder_is_reported():
    done = run(*RECORD, "sh", "-c", "mv preprof.data gone; exit 3", status=3)
    assert "was removed while the program ran" in done.stderr


def test_a_recording_that_could_not_be_written_whole_is_reported():
    done = run("prlimit", "--fsize=4096", *RECORD, "-F", 5000, "--", "sh", "-c",
               "i=0; while [ $i -lt 400000 ]; do i=$((i + 1)); done; echo ran")
    assert done.stdout == "ran\n" and "File too large" in done.stderr


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
def test_a_static_program_is_sampled_from_outside(flag):
    done = run(*RECORD, build(BUSY, flag))
    assert done.stdout == "done\n" and "unprofiled" not in done.stderr
    assert info()["engine"] == "outside" and share(folded(), ";main;spin") > 0


def test_the_loader_as_a_program_is_not_static():
    assert "unprofiled" not in run(*RECORD, "/usr/bin/ld.so", build(BUSY)).stderr
    assert share(folded(), ";main;spin") > 90


@pytest.mark.parametrize("line", ["#!{}/program", "#! /usr/bin/env -S A=1 ./program x"])
def test_a_script_is_judged_by_its_interpreter(line, folder):
    build(BUSY, "-static")
    Path("script").write_text(line.format(folder) + "\n")
    Path("script").chmod(0o755)
    assert re.search(r"its interpreter \S+/program is statically linked", run(*RECORD, "--paused", "./script").stderr)


def test_the_wrapper_explains_a_musl_program_which_still_runs():
    subprocess.run([need("musl-gcc"), ROOT / BUSY], check=True)
    done = run(*WRAPPER, "./a.out")
    assert done.stdout == "done\n" and "it uses musl" in done.stderr


def test_a_32_bit_program_is_explained():
    program = build("tests/programs/record/exit32.S", "-m32", "-nostdlib", "-static")
    assert "it is a 32-bit program" in run(*RECORD, program, status=None).stderr


@pytest.mark.skipif(not IS_ROOT, reason="only root can make a program of another user")
@pytest.mark.parametrize("mode, kind", [(0o4755, "setuid"), (0o2755, "setgid")])
def test_a_program_that_changes_identity_is_explained_only_if_it_would(mode, kind):
    program = build(BUSY)
    os.chown(program, 65533, 65533)
    program.chmod(mode)
    said = run(*RECORD, program).stderr
    # A nosuid mount or no_new_privs makes the bit idle.
    assert (f"it is {kind}" in said) != ("wrote" in said)
    assert "wrote" in run("setpriv", "--no-new-privs", *RECORD, program).stderr
