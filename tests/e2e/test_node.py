"""node gets names, and cannot tell."""
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import assert_unchanged, copy_with_version, folded, info, need, preloaded, preprof, run, share, time_ms
from test_runtimes import PROGRAMS, WHOLE, shared_files, under

pytestmark = pytest.mark.node

SPIN = "function spin(end) { while (Date.now() < end) for (let i = 0; i < 1e5; i++); }"


def test_it_has_the_same_options_flags_and_variables():
    script = """const names = Object.keys(process.env).filter(name => !/^(LD_PRELOAD|PREPROF_)/.test(name));
                console.log(process.execArgv.length, names, process.env.NODE_OPTIONS, v8.cachedDataVersionTag())"""
    assert_unchanged(need("node"), "-e", script)
    assert "--title=mine" in assert_unchanged(need("node"), "-e", script, env={"NODE_OPTIONS": "--title=mine"})


def test_options_from_an_env_file_take_effect():
    Path("app.env").write_text("NODE_OPTIONS=--require ./hook.js\n")
    Path("hook.js").write_text("console.log('the hook ran')")
    if "--env-file" in run(need("node"), "--help").stdout:
        assert assert_unchanged(need("node"), "--env-file=app.env", "-e", "1") == "the hook ran\n"
    else:
        assert "bad option" in assert_unchanged(need("node"), "--env-file=app.env", "-e", "1", status=9)


def test_it_writes_no_log_to_a_folder_or_to_its_output():
    script = "new worker_threads.Worker('console.log(7)', {eval: true})"
    assert assert_unchanged("sh", "-c", 'cd /proc && exec node -e "$0"', script) == "7\n"
    held = "console.log(fs.readdirSync('/proc/self/fd').length)"
    assert_unchanged(need("node"), "-e", held)
    assert os.listdir() == ["preprof.data"] and shared_files() == []


def test_npm_packs_a_package():
    Path("package").mkdir(mode=0o777)
    Path("package/package.json").write_text('{"name": "one", "version": "1.0.0"}')
    words = ["sh", "-c", "cd package && npm pack --dry-run --json --offline --no-update-notifier"]
    assert '"entryCount": 1' in assert_unchanged(*words)


def test_cached_code_is_accepted_and_named_even_without_its_source():
    """The second script is as those of programs that ship no source: only its length is right."""
    start = f"const source = '{SPIN} spin(Date.now() + 300)';"
    run(need("node"), "-e", start + """const script = new vm.Script(source); script.runInThisContext();
                                       fs.writeFileSync('app.jsc', script.createCachedData())""")
    for text in "source", "' '.repeat(source.length)":
        script = start + f"""const script = new vm.Script({text}, {{ cachedData: fs.readFileSync('app.jsc') }});
                             script.runInThisContext(); console.log(script.cachedDataRejected)"""
        assert assert_unchanged(need("node"), "-e", script) == "false\n"
        assert time_ms(folded(), ";spin(;|$)") > 0


@pytest.mark.parametrize("build", [run, preloaded])
def test_a_snapshot_is_accepted_and_its_functions_are_named(build):
    Path("state.js").write_text(SPIN + " spin(0); globalThis.kept = () => (spin(Date.now() + 300), 7)")
    Path("main.js").write_text("console.log(kept())")
    build(need("node"), "--snapshot-blob", "blob", "--build-snapshot", "state.js")
    assert assert_unchanged(need("node"), "--snapshot-blob", "blob", "main.js") == "7\n"
    assert time_ms(folded(), "kept;spin(;|$)") > 0


@pytest.mark.parametrize("flags", [[], ["--jitless"], ["--no-opt"], ["--interpreted-frames-native-stack"]])
def test_a_function_has_one_name_in_every_tier(flags):
    preloaded(need("node"), *flags, "-e", SPIN + " function outer() { spin(Date.now() + 500) } outer()")
    stacks = under(folded(), "spin")
    assert share(stacks, WHOLE + r"<anonymous> \(\[eval\]:1\);outer;spin(;|$)") >= 95
    assert time_ms(stacks, "InterpreterEntryTrampoline;") == 0


def test_a_blocked_thread_has_its_interpreted_frames():
    script = "function nap() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400) } nap()"
    preloaded(need("node"), "-e", script, env={"PREPROF_MODE": "wall"})
    assert time_ms(folded("--state=blocked"), WHOLE + ";nap;") >= 300


def test_a_worker_that_starts_late_has_names():
    script = f"setTimeout(() => new worker_threads.Worker('{SPIN} spin(Date.now() + 500)', {{eval: true}}), 300)"
    preloaded(need("node"), "--no-turbo-inlining", "-e", script)
    stacks = under(folded(), "node::worker::Worker::Run")
    assert share(stacks, WHOLE + ";spin(;|$)") >= 50 and share(stacks, r"\[unknown\]") < 2
    assert shared_files() == []


def test_names_follow_code_that_is_moved_and_freed():
    preloaded(need("node"), "--expose-gc", "--stress-compaction", shutil.copy(PROGRAMS / "churn.js", "."))
    stacks = under(folded(), ";round;")
    pairs = [pair for stack in stacks for pair in re.findall(r";outer(\d+);inner(\d+)", stack)]
    assert len(set(pairs)) > 10 and all(outer == inner for outer, inner in pairs)
    assert share(stacks, r"\[unknown\]") < 1


def test_a_program_that_compiles_without_end_does_not_grow():
    script = """const megabytes = count => {
                  for (let i = 0; i < count; i++) {
                    new Function(`return function ${'name'.repeat(500)}() {}`)()();
                    if (i % 4000 == 0) gc();
                  }
                  return process.memoryUsage().rss / 1e6 };
                console.log(megabytes(60000), megabytes(60000))"""
    words = [need("node"), "--no-compilation-cache", "--expose-gc", "-e", script]
    early, late = map(float, preloaded(*words, env={"PREPROF_PAUSED": 1}).stdout.split())
    # The names alone of the later functions are 120 MB.
    assert late - early < 40


def test_built_in_functions_and_regular_expressions_are_named():
    script = """function order(a, b) { return a - b } Array.from(Array(5e5), Math.random).sort(order);
                for (const end = Date.now() + 200; Date.now() < end;) /(a|b|ab)*c/.test('ab'.repeat(14))"""
    preloaded(need("node"), "-e", script)
    stacks = folded()
    assert share(under(stacks, ";order$"), WHOLE + "Builtins_ArrayPrototypeSort;Builtins_[^[]*;order") >= 95
    assert time_ms(stacks, re.escape(";RegExp:(a|b|ab)*c")) > 0


def test_an_unknown_version_is_left_alone_unless_it_is_named():
    script = r"console.log(process.versions.v8, fs.readFileSync('/proc/self/maps', 'utf8').match(/\S*libnode\S*/)?.[0])"
    version, library = run(need("node"), "-e", script).stdout.split()
    file = Path(need("node") if library == "undefined" else library)
    # The snapshot has it too, under a checksum: after its length, and in a padded field.
    copy = copy_with_version(file, Path(file.name).resolve(), version,
                             rb"(?<=\0)(?<![\x10-\x18]\0\0\0)", rb"(?!\0{32})")
    words = [copy] if library == "undefined" else ["sh", "-c", f'LD_PRELOAD="$LD_PRELOAD {copy}" exec node "$@"', "sh"]
    for runtimes in "auto", "node":
        preloaded(*words, "-e", SPIN + " spin(Date.now() + 200)", env={"PREPROF_RUNTIMES": runtimes})
        is_told = f"V8 99{version[2:]} is not a version that preprof knows" in " ".join(preprof("info").stdout.split())
        assert (is_told, time_ms(folded(), ";spin(;|$)") == 0) == (runtimes == "auto",) * 2
        assert info()["samples"] > 0
