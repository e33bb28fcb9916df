"""PHP, Ruby and Perl, and interpreters that are not read.

PREPROF_TEST_SCRIPTS has the paths of the interpreters to test, separated by colons. Each has its language in its name.
"""
import json
import os
import re
from pathlib import Path
from typing import NamedTuple

import pytest

import harness
import live
from harness import figures, folded, info, need, notes, preloaded, preprof, run, share, time_ms
from test_exports import pprof
from test_outside import until_reading
from test_runtimes import WHOLE, under
from test_states import WALL

PROGRAMS = harness.ROOT / "tests/programs/scripts"
SUFFIXES = {"php": "php", "ruby": "rb", "perl": "pl"}
CHOSEN = os.environ.get("PREPROF_TEST_SCRIPTS")
PATHS = CHOSEN.split(":") if CHOSEN else [f"/usr/bin/{language}" for language in SUFFIXES]
FAST = {"PREPROF_RATE": 5000}
OPCACHE = ["-d", "opcache.enable_cli=1", "-d", "opcache.file_update_protection=0"]


class Interpreter(NamedTuple):
    language: str
    path: str

    def command(self, name, *options, source=None):
        """The words that run one of the programs, or this source under that name."""
        file = f"{name}.{SUFFIXES[self.language]}"
        Path(file).write_text((PROGRAMS / file).read_text() if source is None else source)
        return [need(self.path), *(["--disable-gems"] if self.language == "ruby" else []), *options, file]

    def jit_options(self, mode):
        """None if this build has no JIT."""
        if self.language == "ruby":
            return ["--yjit"] if "+YJIT" in run(self.path, "--yjit", "-v", status=None).stdout else None
        options = [*OPCACHE, "-d", "opcache.jit_buffer_size=16M", "-d", f"opcache.jit={mode}"]
        question = "echo function_exists('opcache_get_status') ? opcache_get_status()['jit']['on'] ?? 0 : 0;"
        return options if run(self.path, *options, "-r", question).stdout == "1" else None


def each(*languages):
    """Runs the test on each interpreter of these languages, or of all. With none to test, there is no test."""
    chosen = [Interpreter(language, path) for path in PATHS for language in languages or SUFFIXES
              if language in Path(path).name]
    return pytest.mark.parametrize("one", chosen, ids=[one.path for one in chosen]) if chosen else lambda test: None


def script_functions(one):
    rows = figures("report", "--limit=0")["functions"]
    return {row["function"] for row in rows if row["module"].startswith(f"[{one.language}]")}


def bare(name):
    """Without the place that tells apart functions of one name."""
    return re.sub(r" \((?!\d+ levels|required)([^()]|\([^()]*\))*\)$", "", name)


def traces(one, *words):
    """The script's frames in each stack, outermost first, as a name and "file:line" or ""."""
    names = sorted(script_functions(one), key=len, reverse=True)
    preprof("export", *words, "-o", "out.pb.gz")
    for sample in pprof("-traces", "-lines").split("-----------+")[1:-1]:
        rows = [re.sub(r"^ *(?:[\d.]+us +)?", "", row) + " " for row in sample.splitlines()[:0:-1]]
        found = [(next((name for name in names if row.startswith(name + " ")), None), row) for row in rows]
        yield [(bare(name), row[len(name):].strip()) for name, row in found if name]


def like_ruby(frames, has_owners):
    """Ruby's traces place a method that is written in C at its caller, and from 3.4 on name its owner."""
    place = ""
    for name, own_place in frames:
        place = own_place or place
        yield name if has_owners else re.sub(r"[A-Z][\w:]*[#.]", "", name), place


def traces_of_scenes(one, output):
    """Those in the recording, and those that the program has printed."""
    own = [json.loads(line) for line in output.splitlines()]
    probe = {"php": r"Shop\probe", "ruby": "Object#probe", "perl": "main::probe"}[one.language]
    ours = [frames[:[name for name, _ in frames].index(probe)] for frames in traces(one) if probe in dict(frames)]
    if one.language == "ruby":
        ours = [like_ruby(frames, "#" in str(own)) for frames in ours]
    assert len(own) >= 13
    return [{tuple((name, os.path.basename(place)) for name, place in frames) for frames in stacks}
            for stacks in (ours, own)]


@each()
def test_names_files_and_lines_are_those_of_the_interpreters_own_trace(one):
    ours, own = traces_of_scenes(one, preloaded(*one.command("scenes")).stdout)
    assert ours == own
    if one.language == "ruby":
        stacks = folded()
        for chain in ("Shop::Cart.make;Array#each_index;block in Shop::Cart.make", "Priced#price", ";anonymous"):
            assert time_ms(stacks, chain + ";") > 0, chain
    assert "not read" not in notes()


@each()
def test_from_outside_each_stack_is_one_of_the_interpreters_own_traces(one):
    ours, own = traces_of_scenes(one, preprof("record", "--outside", "-F199", "--", *one.command("scenes")).stdout)
    assert set() < ours <= own


# What each function of mixed.* may call.
CALLS = {
    "php": {"{main}": "turn", "turn": "Box::__construct Box::__get array_sum array_map outer failing leaf",
            "Box::__get": "leaf", "array_map": "mapped", "mapped": "leaf", "outer": "inner", "inner": "leaf",
            "failing": "Exception::__construct"},
    "ruby": {"<main>": "Object#turn", "Class#new": "Box#initialize", "Box#initialize": "Object#leaf",
             "Object#turn": "Class#new Box#initialize Array#each_index Object#yielding Object#leaf",
             "Array#each_index": "block", "Object#yielding": "block", "block": "Object#leaf"},
    "perl": {"<main>": "main::turn", "main::turn": "Box::new Box::DESTROY main::order main::failing main::leaf",
             "Box::new": "main::leaf", "Box::DESTROY": "main::leaf", "main::order": "main::leaf"},
}


def assert_stacks_of_mixed(one):
    """Samples at any instruction are whole, and have only calls that the program makes."""
    names, calls = script_functions(one), CALLS[one.language]
    known = set(calls) | {name for callees in calls.values() for name in callees.split()}
    stacks = under(folded(), r"[;#:]turn(;|$)")
    wrong = 0
    for stack, ms in stacks.items():
        ours = [name.split()[0] for name in stack.split(";") if name in names]
        pairs = [pair for pair in zip(ours, ours[1:]) if set(pair) <= known]
        wrong += ms * any(callee not in calls.get(caller, "").split() for caller, callee in pairs)
    facts = info()
    assert len(stacks) >= 3 and wrong <= 8 + sum(stacks.values()) / 100
    assert facts["truncated"] + facts["unread"] <= 6 + facts["samples"] / 100
    assert share(stacks, WHOLE + r"[{<]main[>}] \(mixed\.\w+\);(\w+[#:]+)?turn") >= 95


@each()
def test_samples_at_any_instruction_are_whole(one):
    preloaded(*one.command("mixed"), 30000, env=FAST)
    assert_stacks_of_mixed(one)


@each("php", "ruby")
def test_jit_code_counts_for_its_function(one):
    for mode in ("tracing", "function") if one.language == "php" else ("yjit",):
        options = one.jit_options(mode)
        assert options or CHOSEN, "Debian's build has a JIT"
        if options:
            preloaded(*one.command("mixed", *options), 30000, env=FAST)
            assert_stacks_of_mixed(one)
            assert time_ms(folded("--show-hidden"), r"turn;(.*;)?\[\w+ JIT code\]") > 0


# The first pattern runs in PCRE's generated code alone, and for the second that calls into the library.
PATTERNS = r"""<?php
function replace($pattern, $text) { preg_replace_callback($pattern, fn($match) => strtoupper($match[0]), $text); }
$words = fn($count) => str_repeat(str_repeat("abcdefghij ", $count) . "x1 ", 4);
for ($turn = 0; $turn < 100; $turn++) {
    replace('/(\w+)\s(\w+)\d/', $words(2000));
    replace('/(\X+?)\d/u', $words(4000));
}"""


@each("php")
def test_the_code_of_a_regular_expression_gets_no_stale_callers(one):
    preloaded(*one.command("patterns", source=PATTERNS))
    stacks = under(folded("--show-hidden"), ";preg_replace_callback;")
    assert time_ms(stacks, "pcre2_jit_match") > 0
    assert share(stacks, r"zend_call_function;(.*;)?\[PHP JIT code\]") <= 5


# It keeps a frame record, takes `size` bytes more of the stack, and counts its argument down. Earlier calls have left
# that room dirty.
MACHINE_CODE = {
    "x86_64": '["554889e54881ec", size, "48ffcf75fbc9c3"].pack("H*VH*")',
    "aarch64": "[0xa9bf7bfd, 0x910003fd, 0xd10003ff | size << 10, 0xf1000400, 0x54ffffe1, 0x910003bf, 0xa8c17bfd,"
               " 0xd65f03c0].pack('V*')",
}
FOREIGN_CODE = f"""require "fiddle"
WORD = Fiddle::TYPE_LONG
MMAP = Fiddle::Function.new(Fiddle.dlopen(nil)["mmap"], [WORD] * 6, Fiddle::TYPE_VOIDP)
def dirty(depth) = depth > 0 && [depth - 1].each {{ |less| dirty(less) }}
def run(function) = (dirty(20); function.call(30_000_000))
16.step(1600, 48) do |size|
  code = {MACHINE_CODE[harness.CPU]}
  page = MMAP.call(0, 4096, 7, 0x22, -1, 0)
  page[0, code.size] = code
  run(Fiddle::Function.new(page, [WORD], WORD))
end"""


@each("ruby")
def test_the_generated_code_of_an_extension_gets_no_stale_callers(one):
    if CHOSEN and run(one.path, "--disable-gems", "-rfiddle", "-e", "", status=None).returncode != 0:
        return
    preloaded(*one.command("foreign", source=FOREIGN_CODE))
    stacks = under(folded("--show-hidden"), ";Fiddle::Function#call;")
    assert share(stacks, WHOLE + r";ffi_call(;(lib)?ffi[^;]*)*;\[unknown\]$") >= 90


# Lines 3 and 6 loop for the same number of turns, and call nothing.
LOOPS = {
    "php": "<?php function two($n) {\n $i = $j = 0;\n while ($i < $n) $i++;\n\n\n while ($j < $n) $j++;\n}\ntwo(4e7);",
    "ruby": "def two(n)\n i = j = 0\n i += 1 while i < n\n\n\n j += 1 while j < n\nend\ntwo(8_000_000)",
    "perl": "sub two {\n my ($i, $j);\n $i++ while $i < $_[0];\n\n\n $j++ while $j < $_[0];\n}\ntwo(3e6);",
}


@each()
def test_the_innermost_frame_has_the_line_that_runs(one):
    preloaded(*one.command("loops", source=LOOPS[one.language]))
    lines = {frames[-1][1].rpartition(":")[2] for frames in traces(one) if frames and frames[-1][0].endswith("two")}
    assert {"3", "6"} <= lines and not lines & {"4", "5"}


# Each function is made, run and freed before the next, so they come to the same addresses. Only `heavy` calls `spin`.
SHORT_LIVED = {
    "php": r"""<?php function spin() { for ($i = 0; $i < 100000; $i++); }
for ($i = 0; $i < 200; $i++) {
    file_put_contents('heavy.php', '<?php spin();'); require 'heavy.php';
    file_put_contents('light.php', '<?php for ($j = 0; $j < 100000; $j++);'); require 'light.php';
}""",
    "ruby": r"""def spin = (i = 0; i += 1 while i < 20_000)
150.times do
  [%w[heavy spin], ['light', 'i = 0; i += 1 while i < 20_000']].each do |name, body|
    made = Class.new
    made.class_eval("def #{name}; #{body}; end")
    made.new.send(name)
    made.remove_method(name)
    GC.start(full_mark: false)
  end
end""",
    "perl": r"""sub spin { for (1 .. 30000) { } }
for (1 .. 200) {
    eval 'sub heavy { spin() } 1' or die; &{'heavy'}(); delete $::{heavy};
    eval 'sub light { for (1 .. 30000) { } } 1' or die; &{'light'}(); delete $::{light};
}""",
}


@each()
def test_code_that_is_freed_does_not_lend_its_name_to_the_next(one):
    preloaded(*one.command("churn", source=SHORT_LIVED[one.language]), env=FAST)
    stacks = folded()
    assert share(under(stacks, r"[;#:]spin(;|$)"), r"heavy[^;]*;(\w+[#:]+)?spin") >= 90
    assert time_ms(stacks, "light") > 0


NAPS = {
    "php": "<?php function nap() {\n\n usleep(400000);\n}\nnap();",
    "ruby": "def nap\n\n sleep 0.4\nend\nThread.new { nap }.join",
    "perl": "sub nap {\n\n select undef, undef, undef, 0.4;\n}\nnap();",
}


@each()
def test_a_blocked_thread_has_its_functions_and_line(one):
    preloaded(*one.command("nap", source=NAPS[one.language]), env=WALL)
    assert time_ms(folded("--state", "blocked"), WHOLE + r"[;#:]nap;") > 0
    assert any(re.search(r"nap\.\w+:3$", place) for frames in traces(one, "--state", "blocked") for _, place in frames)


READS = {
    "php": "<?php function ask() {\n\n fgets(STDIN);\n}\nask();",
    "perl": "sub ask {\n\n <STDIN>;\n}\nask();",
}


@each("php", "perl")
def test_a_process_that_is_already_blocked_has_its_functions_and_line(one):
    with live.running(*one.command("ask", source=READS[one.language])) as process:
        until_reading(process)
        preprof("record", "-p", process.pid, "--mode", "wall", "-d", "0.2s")
    assert time_ms(folded("--state", "blocked"), WHOLE + r"[;:]ask;") > 0
    assert any(re.search(r"ask\.\w+:3$", place) for frames in traces(one, "--state", "blocked") for _, place in frames)


THREADS = {
    "ruby": """def spin = (i = 0; i += 1 while i < 6_000_000)
def first = spin
def second = spin
[Thread.new { first }, Thread.new { Fiber.new { second }.resume }].each(&:join)""",
    "perl": """use Config;
sub spin { for (1 .. 5e6) { } }
sub first { spin() }
sub second { spin() }
$Config{useithreads} or print 'none' and exit;
require threads;
$_->join for map { threads->create($_) } \\&first, \\&second;""",
}


@each("ruby", "perl")
def test_each_thread_has_its_own_functions(one):
    if preloaded(*one.command("threads", source=THREADS[one.language])).stdout != "none":
        stacks = under(folded(), r"[#:]spin(;|$)")
        assert time_ms(stacks, "first") > 0 < time_ms(stacks, "second")
        assert share(stacks, WHOLE + r"[#:](first|second);\w+[#:]+spin") >= 90
        assert share(stacks, r"first.*second|second.*first|;<main>") == 0


@each("perl")
def test_a_callback_is_shown_under_the_native_code_that_calls_it(one):
    source = "use List::Util 'first'; sub test { for (1 .. 3e6) { } } sub search { first { test() } 1 } search()"
    preloaded(*one.command("back", source=source))
    stacks = under(folded(), "main::test")
    assert share(stacks, r";main::search;(XS_List__Util_first|Util\.so[^;]*);main::__ANON__ \(back.pl:1\);") == 100


@each("php")
def test_a_recursion_that_is_too_deep_keeps_its_innermost_frames(one):
    source = """<?php function spin() { for ($i = 0; $i < 2e7; $i++); }
function descend($levels) { $levels ? descend($levels - 1) : spin(); } descend(50000);"""
    preloaded(*one.command("deep", source=source))
    assert share(under(folded(), ";spin"), r"^\[truncated\];(descend;){500,}spin") == 100


@each()
def test_a_reader_that_is_turned_off_is_named_and_no_symbols_are_advised(one):
    preloaded(*one.command("loops", source=LOOPS[one.language]), env={"PREPROF_RUNTIMES": "none"})
    assert f"not read. They need `{one.language}` in PREPROF_RUNTIMES" in notes()
    assert_no_advice(rf"(lib)?{one.language}")
    assert time_ms(folded(), "two") == 0


def assert_no_advice(pattern):
    rows = [row for row in figures("report", "--modules")["modules"] if re.match(pattern, Path(row["module"]).name)]
    assert rows and not any(row["advice"] for row in rows)


@pytest.mark.parametrize("language, words", [
    ("bash", ["bash", "-c", "for ((i = 0; i < 100000; i++)); do :; done"]),
    ("awk", ["awk", "BEGIN { for (i = 0; i < 3000000; i++) sum += i }"]),
])
def test_an_interpreter_with_no_reader_is_named_and_no_symbols_are_advised(language, words):
    preloaded(*words)
    assert f"preprof does not read the interpreter of {language}," in notes()
    assert_no_advice(f".?{language}")


@pytest.mark.parametrize("language", ["PHP", "Ruby", "Perl"])
def test_a_version_that_is_not_known_is_left_alone(language):
    preloaded(harness.build(PROGRAMS / "future.c", "-rdynamic", f"-DAS_{language.upper()}", output=language.lower()))
    assert re.search(rf"{language} \d+\.98\.0 was not read", notes())
    assert share(folded(), "main;") > 50 and info()["unread"] == 0
