"""node gets names, and cannot tell."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import (assert_unchanged, copy_with_version, figures, folded, info, need, preloaded, preprof, run, share,
                     time_ms)
from test_exports import pprof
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


def places_by_sample(script):
    """Each sample's milliseconds, and the (function, line) of its frames in `script`, outermost first."""
    preprof("export", "-o", "out.pb.gz")
    samples, locations = pprof("-raw").split("\nMappings")[0].split("\nLocations")
    places = {number: re.findall(rf"(\S+)(?: \(\S+\))? \S*{script}:(\d+)", text)
              for number, text in re.findall(r"(?ms)^ +(\d+): 0x(.*?)(?=^ +\d+: 0x|\Z)", locations)}
    return [(int(weight) / 1e6, [(name, int(line)) for number in stack.split() for name, line in places[number]][::-1])
            for weight, stack in re.findall(r"(?m)^[ \d]* (\d+): ([ \d]+)$", samples)]


TIERS = {"interpreted": ["--jitless"], "baseline": ["--always-sparkplug", "--max-optimized-bytecode-size=0"], "any": []}


@pytest.mark.parametrize("tier", TIERS)
def test_stacks_are_whole_and_agree_with_its_own(tier):
    """Every caller has the name that node's own stack traces give it; and the line, but in Maglev's inexact tables."""
    def path(stack):
        return (*(place[0] if tier == "any" else place for place in stack[:-1]), stack[-1][0])

    output = preloaded(need("node"), *TIERS[tier], shutil.copy(PROGRAMS / "calls.js", "."), 500,
                       env={"PREPROF_RATE": 4000}).stdout
    traces = [[(name or "<anonymous>", line) for name, line in trace] for trace in json.loads(output)]
    starts = {path(trace[:depth + 1]) for trace in traces for depth in range(len(trace))}
    samples = [(ms, stack) for ms, stack in places_by_sample("calls.js") if stack[2:] and "trace" not in dict(stack)]
    strays = [(ms, stack) for ms, stack in samples if path(stack) not in starts]
    assert sum(ms for ms, _ in strays) <= 0.03 * sum(ms for ms, _ in samples), strays
    assert len({stack[3][0] for _, stack in samples if len(stack) > 3}) >= 2
    assert share(folded("--thread", info()["processes"][0]["pid"]), WHOLE) >= 97


def test_inlined_functions_have_their_own_names_scripts_and_lines():
    """V8 optimizes on request here. The names are of the kinds that it keeps in different ways."""
    Path("é中.js").write_text("\n" * 40 + "function é中𝒳(a, i) {\n  return (a + i) % 1000003 % 100003 % 10007 }\n"
                             "exports.mix = function (a, i) {\n  return é中𝒳(a, i) }")
    Path("app.js").write_text("""const { mix } = require('./é中.js');
        function loop(n) { let s = 0; for (let i = 0; i < n; i++) s = mix(s, i); return s }
        %PrepareFunctionForOptimization(loop); for (let i = 0; i < 3000; i++) loop(2);
        %OptimizeFunctionOnNextCall(loop); for (let i = 0; i < 30; i++) loop(1e6);""")
    preloaded(need("node"), "--allow-natives-syntax", "--no-concurrent-recompilation", "app.js")
    assert share(under(folded(), ";loop"), ";loop;exports.mix;é中𝒳$") >= 50
    hottest = max(figures("report", "--lines", "--focus", "^loop$")["lines"], key=lambda row: row["self_us"])
    assert (hottest["function"], Path(hottest["file"]).name, hottest["line"]) == ("é中𝒳", "é中.js", 42)


def test_methods_of_one_name_are_told_apart_even_on_one_line():
    body = "{ run(end) { while (process.cpuUsage().user < end) for (let i = 0; i < 1e6; i++); } }"
    source = f"""class A {body} class B {body}
                 const start = process.cpuUsage().user; new A().run(start + 1e5); new B().run(start + 2e5)"""
    preloaded(need("node"), "-e", f"vm.runInThisContext(`{source}`, {{ filename: 'app.js', lineOffset: 6 }})")
    names = {row["function"] for row in figures("report")["functions"] if re.match(r"run\b", row["function"])}
    assert len({name for name in names if "app.js:7:" in name}) == 2
    assert {row["line"] for row in figures("report", "--lines")["lines"]
            if (row["function"] or "").startswith("run (app.js")} <= {7, None}


def test_collections_are_those_that_it_reports_itself():
    script = """const seen = [], alive = setInterval(() => {}, 1);
                const isForced = one => one.flags & perf_hooks.constants.NODE_PERFORMANCE_GC_FLAGS_FORCED;
                new perf_hooks.PerformanceObserver(list => {
                  seen.push(...list.getEntries().map(one => one.detail));
                  if (seen.filter(isForced).length >= 2) clearInterval(alive);
                }).observe({ entryTypes: ['gc'] });
                process.on('exit', () => console.log(JSON.stringify(seen.map(one => one.kind))));
                gc(); for (let i = 0; i < 3e4; i++) globalThis.kept = new Array(1000).fill(i); gc()"""
    young, full = 1, 4
    kinds = [kind for kind in json.loads(preloaded(need("node"), "--expose-gc", "-e", script).stdout) if kind <= full]
    collections = figures("gc")["collections"]
    first, last = (number for number, one in enumerate(collections) if one["reason"] == "Induced")
    between = collections[first:last + 1]
    assert str([(young, full)[one["generation"]] for one in between])[1:-1] in str(kinds) and len(between) > 3
    assert all(one["pause_ms"] > 0 and one["heap_after_bytes"] > 1e6 for one in between)
    assert sum(one["allocated_bytes"] for one in between[1:]) == pytest.approx(3e4 * 8000, rel=0.2)
    preloaded(need("node"), "--expose-gc", "-e", "gc()", env={"PREPROF_GC_EVENTS": "none"})
    assert "Induced" not in preprof("gc", status=None).stdout


def test_a_blocked_thread_has_its_interpreted_frames():
    script = "function nap() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400) } nap()"
    preloaded(need("node"), "-e", script, env={"PREPROF_MODE": "wall"})
    assert time_ms(folded("--state=blocked"), WHOLE + ";nap;") >= 300


def test_a_worker_that_starts_late_has_names():
    script = f"setTimeout(() => new worker_threads.Worker('{SPIN} spin(Date.now() + 500)', {{eval: true}}), 300)"
    preloaded(need("node"), "--no-turbo-inlining", "-e", script)
    stacks = under(folded(), "node::worker::Worker::Run")
    assert share(under(stacks, ";spin(;|$)"), WHOLE) >= 95 and share(stacks, r"\[unknown\]") < 2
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
    stacks, every = folded(), folded("--show-hidden")
    assert share(under(every, ";order$"), WHOLE + "Builtins_ArrayPrototypeSort;Builtins_[^[]*;order") >= 95
    assert time_ms(stacks, ";Builtins_[^;]*;(?!Builtins_)|Builtins_[^;]*Handler") == 0 < time_ms(stacks, ";Builtins_")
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
