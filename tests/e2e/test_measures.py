"""The heap's measures in report, export, diff and info, on recordings whose every block is known."""
import json
import math
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import info, preprof
from synthetic import CODE_LOAD, COUNT, EXEC, Recording, uleb
from synthetic_heap import (ALLOCATED, HEAP, HEAP_EVENTS, HEAP_STACK, IN_EXECUTABLE, LOST_HEAP_BYTES,
                            LOST_HEAP_SAMPLES, PIECE, PRELOADED_AHEAD, STOPPED, HeapFile, random_family)
from test_exports import pprof
from test_report import VIEWS, data, report, rows

MEASURES = ["allocated", "allocations", "live", "peak"]


def weights(measure, *words):
    text = preprof("export", "--format", "folded", "--measure", measure, *words).stdout
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in text.splitlines())}


def save_phases():
    """Churns until 10 ms, holds 5,000 bytes from 20 to 30 ms, and leaks 300 bytes at 5 ms and at 40."""
    made = HeapFile()
    for ms in range(10):
        made.free(ms + 0.5, made.allocate(ms, "main;churn", 1000))
        if ms == 5:
            made.allocate(5.7, "main;leak", 300)
    made.free(30, made.allocate(20, "work;hold", 5000, thread="helper"))
    made.allocate(40, "main;leak", 300)
    made.run("main;compute", 7).end(50)
    return "run"


@pytest.mark.parametrize("words, expected", [
    ("allocated", {"main;churn": 10_000, "main;leak": 600, "work;hold": 5000}),
    ("allocations", {"main;churn": 10, "main;leak": 2, "work;hold": 1}),
    ("live", {"main;leak": 600}),
    ("peak", {"main;leak": 300, "work;hold": 5000}),
    ("time", {"main;compute": 7000}),
    ("allocated --from 8ms --to 20ms", {"main;churn": 2000}),
    ("live --from 22ms --to 25ms", {"main;leak": 300, "work;hold": 5000}),
    ("peak --from 22ms --to 25ms", {"main;leak": 300, "work;hold": 5000}),
    ("peak --to 19ms", {"main;churn": 1000, "main;leak": 300}),
    ("peak --from 35ms", {"main;leak": 600}),
    ("peak --thread main", {"main;leak": 300}),
    ("peak --ignore hold", {"main;leak": 300}),
    ("allocated --focus leak", {"main;leak": 600}),
])
def test_each_measure_weighs_its_blocks(words, expected):
    assert weights(*words.split(), save_phases()) == expected


def test_threads_can_be_the_roots():
    found = weights("peak", "--group-by", "thread", save_phases())
    assert {re.sub(r" \(\d+\)", "", stack): size for stack, size in found.items()} == {
        "main;main;leak": 300, "helper;work;hold": 5000}


def keys_of(value):
    if isinstance(value, list):
        return {key for entry in value for key in keys_of(entry)}
    return {*value, *keys_of(list(value.values()))} if isinstance(value, dict) else set()


def test_every_view_names_its_unit_and_counts_each_block():
    save_phases()
    times = {"duration_us", "lost_us", "in_step_cpu_us", "throttled_us", "cpu_us", "unprofiled_cpu_us", "unseen_cpu_us",
             "stackless_system_us",
             "sampler_cpu_us", "start_us", "wall_us", "peak_at_us"}
    for view in VIEWS:
        found = data("--measure", "allocated", *view, "run")
        assert (found["kind"], found["weight_bytes"], found["samples"]) == ("allocated", 15_600, 13)
        assert {key for key in keys_of(found) if key.endswith("_us")} <= times
        assert not {"waits", "running"} & set(found)
        assert "15.6 kB allocated in 50.0 ms" in report("--measure", "allocated", *view, "run")
    heaviest = data("--measure", "allocations", "run")["functions"][0]
    assert (heaviest["function"], heaviest["self_count"], heaviest["self_samples"]) == ("churn", 10, 10)
    assert "5.30 kB held at the peak after 20.0 ms" in report("--measure", "peak", "run")


def test_a_report_of_time_and_info_say_that_the_heap_is_there():
    assert "The heap was sampled too: --measure live" in report(save_phases())
    assert "15.6 kB allocated in 13 blocks, 5.30 kB at the peak, 600 B not freed" in preprof("info", "run").stdout
    assert info("run")["heap"] == {
        "interval_bytes": 1, "lost": 0, "lost_bytes": 0, "allocated_bytes": 15_600, "allocated_count": 13,
        "live_bytes": 600, "live_count": 2, "peak_bytes": 5300, "peak_count": 2, "peak_at_us": 20_000}


def test_a_sampled_block_stands_for_those_that_were_not():
    made = HeapFile(interval=1000)
    for _ in range(1000):
        made.allocate(1, "middling", 1000)
    made.allocate(2, "small", 10)
    made.allocate(3, "large", 100_000)
    made.end(4)
    scale = 1 / (1 - math.exp(-1))
    assert weights("live", "run") == {"middling": 1000 * round(1000 * scale), "small": 1005, "large": 100_000}
    counts = {"middling": 1000 * scale, "small": 100.5, "large": 1}
    assert weights("allocations", "run") == pytest.approx(counts, rel=0.01)


def test_a_mapping_shrinks_as_it_is_trimmed():
    made = HeapFile()
    made.trim(2, made.allocate(1, "map", 8192), 4096)
    made.end(3)
    assert [weights(measure, "run")["map"] for measure in MEASURES] == [8192, 1, 4096, 8192]


def test_a_block_is_named_by_the_code_that_was_there_when_it_was_allocated():
    made = HeapFile()
    made.allocate(1, "old", 10)
    made.add(CODE_LOAD, 2, [made.address("old"), 16, 1], ["new"])
    made.allocate(3, "old", 20)
    made.end(4)
    assert weights("live", "run") == {"old": 10, "new": 20}


def test_pieces_read_alone_or_together_and_a_gap_between_them():
    first = HeapFile()
    kept, freed, unseen = (first.allocate(ms, name, 100) for ms, name in enumerate(["kept", "freed", "freed_unseen"]))
    first.end(10, PIECE)
    second = HeapFile(pid=first.pid, ms=10, piece=1, held=[kept, freed, unseen])
    second.free(11, freed)
    late = second.allocate(12, "late", 7)
    second_path = second.end(20, STOPPED)
    third_path = HeapFile(pid=first.pid, ms=30, piece=2, held=[kept, late]).end(40)
    assert weights("live", second_path) == {"kept": 100, "freed_unseen": 100, "late": 7}
    assert weights("peak", second_path) == {"kept": 100, "freed": 100, "freed_unseen": 100}
    assert weights("allocated", second_path) == {"late": 7}
    assert weights("live", "run") == weights("live", third_path) == {"kept": 100, "late": 7}
    assert weights("allocations", "run") == {"kept": 1, "freed": 1, "freed_unseen": 1, "late": 1}


def test_what_a_capture_repeats_counts_once():
    whole = HeapFile()
    early, brief = whole.allocate(1, "early", 1), whole.allocate(11, "brief", 20)
    whole.free(12, brief)
    whole.end(15, None)
    capture = HeapFile(pid=whole.pid, ms=10, held=[early])
    capture.describe(ALLOCATED, 11, brief)
    capture.free(12, brief)
    capture.allocate(16, "later", 300)
    capture.end(20, STOPPED)
    assert weights("allocated", "run") == {"early": 1, "brief": 20, "later": 300}
    assert weights("live", "run") == {"early": 1, "later": 300}


def test_an_inherited_block_counts_once_even_if_the_parent_is_gone_first():
    parent = HeapFile()
    shared = parent.allocate(1, "shared", 1000)
    parent.end(2)
    children = [HeapFile(ms=ms, born_ms=ms, parent=parent.pid, held=[shared]) for ms in (3, 4)]
    for child in children:
        child.allocate(5, "own", 10)
        child.end(9)
    for measure in "live", "peak", "allocated":
        assert weights(measure, "run") == {"shared": 1000, "own": 20}
    assert weights("live", "--pid", children[1].pid, "run") == {"shared": 1000, "own": 10}
    assert weights("allocated", "--pid", children[1].pid, "run") == {"own": 10}


def test_exec_frees_everything_and_an_exit_or_a_kill_nothing():
    shell = HeapFile("sh")
    shell.allocate(1, "before_exec", 500)
    shell.add(EXEC, 2, [shell.pid], ["app\0", "/app"])
    shell.end(2, None)
    app = HeapFile(pid=shell.pid, ms=3, born_ms=3)
    app.allocate(4, "exited", 40)
    app.end(5)
    other = HeapFile(ms=6, born_ms=6)
    other.allocate(7, "killed", 30)
    other.end(9, None)
    assert weights("live", "run") == {"exited": 40, "killed": 30}
    assert weights("live", "--from", "6ms", "run") == {"killed": 30}
    assert weights("peak", "run") == {"before_exec": 500}
    assert weights("peak", "--from", "3ms", "run") == {"exited": 40}


def sizes(blocks):
    found = Counter()
    for block in blocks:
        found[block.stack] += block.size
    return found


@pytest.mark.parametrize("seed", range(4))
def test_a_family_of_processes_agrees_with_a_plain_model(seed):
    history = random_family(seed)
    for start, end in (0, 200), (50, 120), (130, 190):
        words = ["--from", f"{start + 0.5}ms", "--to", f"{end + 0.5}ms", "run"]
        running = [{block for pid, blocks in heaps.items() if pid not in ended for block in blocks}
                   for _, heaps, ended in history]
        # What a process had to itself when it ended.
        left = {block for at in range(max(start, 1), end) for pid in history[at][2] - history[at - 1][2]
                for block in history[at][1][pid] if block not in running[at]}
        peak = max(running[max(start - 1, 0):end], key=lambda blocks: sizes(blocks).total())
        assert weights("allocated", *words) == sizes(block for block, _, _ in history[start:end] if block)
        assert weights("live", *words) == sizes(running[end - 1] | left)
        assert weights("peak", *words) == sizes(peak)
    for pid, blocks in history[-1][1].items():
        assert weights("live", "--pid", pid, "run") == sizes(blocks)


@pytest.mark.parametrize("command", [["report"], ["export", "--format", "folded"], ["diff", "run"]])
def test_no_heap_is_an_error_and_not_a_zero(command):
    Recording().run("main", 5).save("run")
    result = preprof(*command, "--measure", "live", "run", status=1)
    assert (result.stdout, result.stderr) == ("", "preprof: the recording has no heap samples; record with --heap\n")


def test_an_allocator_that_cannot_be_seen_is_an_error_or_beside_others_a_warning():
    hidden = HeapFile("fat", obstacle=IN_EXECUTABLE)
    hidden.end(5)
    assert f"the heap of fat ({hidden.pid}) is not known: the program has its own malloc" in preprof(
        "report", "--measure", "live", "run", status=1).stderr
    assert "is not known" in report("run") and "sampled too" not in report("run")
    HeapFile(obstacle=PRELOADED_AHEAD).end(5)
    save_phases()
    assert weights("live", "run") == {"main;leak": 600}
    warnings = " ".join(data("--measure", "live", "run")["warnings"])
    assert "its own malloc" in warnings and "/lib/libother.so has malloc" in warnings
    listed = rows(report("--measure", "live", "--processes", "run"), "Processes")
    assert listed[0].endswith(" 100.0% 600 B 0 app") and any(row.endswith(" ? ? 0 fat") for row in listed)
    assert "cannot judge" in preprof("diff", "--measure", "live", "--fail-above", 5, "run", "run", status=1).stderr


def test_lost_samples_and_damage_are_warned_of():
    made = HeapFile(interval=1000)
    made.add(COUNT, 1, [LOST_HEAP_SAMPLES, 3])
    made.add(COUNT, 1, [LOST_HEAP_BYTES, 3000])
    made.add(HEAP_EVENTS, 2, [], [b"\0\x80"])
    made.end(5)
    text = report("--measure", "live", "run")
    assert "3 heap samples were lost, worth 3.00 kB" in text
    assert "a block that was freed can seem to be live" in text
    assert "No block was sampled here, which can hide up to about 3.00 kB" in text
    assert "3 heap samples were lost" in preprof("export", "-f", "folded", "--measure", "peak", "run").stderr
    assert "3 heap samples were lost" in " ".join(info("run")["warnings"])


@pytest.mark.parametrize("seed", range(3))
def test_nonsense_in_the_heaps_records_is_read_without_harm(seed):
    chance = random.Random(seed)

    def numbers(count):
        return [chance.choice([0, 1, 2, 3, 8, 10, 26, 2 ** 63, 2 ** 64 - 1]) for _ in range(count)]

    for parent in None, 1000, 1000:
        made = HeapFile(interval=chance.choice([0, 100, 2 ** 64 - 1]), parent=parent, born_ms=bool(parent))
        for _ in range(300):
            kind, fields = chance.choice([(HEAP, []), (HEAP_STACK, numbers(5)), *[(HEAP_EVENTS, [])] * 5])
            made.add(kind, chance.randrange(9), fields, [b"".join(map(uleb, numbers(chance.randrange(30))))])
        made.end(10)
    for words in "report --measure peak", "export -o page.html", "diff --measure live --before 5ms":
        preprof(*words.split(), "run")


def test_what_is_freed_only_at_the_end_gets_a_note():
    assert "The heap had 5.30 kB after 20.0 ms. What a program frees" in report("--measure", "live", save_phases())
    assert "The heap had" not in report("--measure", "live", "--to", "45ms", "run")


@pytest.mark.parametrize("words, status, message", [
    ("report --measure leaks", 2, "'leaks' is not one of time, allocated, allocations, live, peak"),
    ("report --measure live --state running", 2, "--state applies to time"),
    ("export --measure live --format perf -o out", 1, "the perf format holds only time"),
    ("diff --before soon", 2, "--before: 'soon' is not a time"),
    ("diff --after 9ms..2ms", 2, "is later than"),
])
def test_what_cannot_be_done_is_said(words, status, message):
    assert message in preprof(*words.split(), save_phases(), status=status).stderr


def test_the_first_table_passes_over_the_librarys_frames():
    made = HeapFile()
    made.allocate(1, "Main;Cache.Add;System.Collections.List.Grow", 700)
    made.allocate(2, "System.Threading.Start;System.Buffer.Make", 300)
    made.end(3)
    assert rows(report("--measure", "live", "run"), "Lines whose memory was not freed") == [
        "70.0% 700 B 1 ? Cache.Add System.Collections.List.Grow", "30.0% 300 B 1 ? System.Buffer.Make"]


def test_pprof_has_the_four_types_and_opens_on_the_measure():
    save_phases()

    def top(*words):
        text = pprof("-top", "-unit=B", *words)
        found = re.findall(r"(?m)^ *([1-9]\d*)B? +\S+% +\S+% +\S+ +\S+%  (\w+)$", text)
        return re.search(r"Type: (\w+)", text)[1], {name: int(size) for size, name in found}

    for measure, name in zip(MEASURES, ["alloc_space", "alloc_objects", "inuse_space", "inuse_space"]):
        preprof("export", "--measure", measure, "-o", "out.pb.gz", "run")
        assert top() == (name, {stack.split(";")[1]: size for stack, size in weights(measure, "run").items()})
    assert top("-inuse_objects") == ("inuse_objects", {"leak": 1, "hold": 1})
    assert top("-alloc_objects", "-tagfocus=thread=main") == ("alloc_objects", {"churn": 10, "leak": 2})


@pytest.mark.parametrize("measure, unit, total", [("live", "bytes", 600), ("allocations", "none", 13)])
def test_speedscope_has_the_unit_of_the_measure(measure, unit, total):
    preprof("export", "--measure", measure, "-o", "out.speedscope.json", save_phases())
    threads = json.loads(Path("out.speedscope.json").read_text())["profiles"]
    assert ({thread["unit"] for thread in threads}, sum(thread["endValue"] for thread in threads)) == ({unit}, total)


def changes(*words):
    return {row["function"]: row["self"] for row in json.loads(preprof("diff", "--json", *words).stdout)["functions"]}


def test_diff_of_two_ranges_shows_what_grew():
    found = changes("--measure", "live", "--before", "..25ms", "--after", "25ms..", save_phases())
    assert {name: change["change_bytes"] for name, change in found.items() if not change["within_noise"]} == {
        "leak": 300, "hold": -5000}
    text = preprof("diff", "--measure", "live", "--before", "15ms", "--fail-above", 50, "run", status=3).stdout
    assert "Before  300 B not freed, 0 to 15.0 ms" in text
    assert rows(text, "Grew")[0].endswith(" leak")
    assert changes("--before", "..2ms", "--after", "2ms..", "run")["compute"]["change_us"] == 3000


def test_blocks_that_both_sides_hold_add_no_noise():
    """20 more samples are within the noise of 400, but not if those are the same 400."""
    def cache(count):
        made = HeapFile(interval=100_000)
        return made, [made.allocate(1, "cache", 10) for _ in range(count)]

    made, held = cache(400)
    first = made.end(10, PIECE)
    later = HeapFile(interval=100_000, pid=made.pid, ms=10, piece=1, held=held)
    for _ in range(20):
        later.allocate(15, "cache", 10)
    second = later.end(20)
    for words in ["--before", "10ms", "run"], [first, second]:
        change = changes("--measure", "live", *words)["cache"]
        assert (change["noise_bytes"], change["within_noise"]) == (pytest.approx(3e5 * 20 ** 0.5, rel=0.001), False)
    change = changes("--measure", "live", first, cache(420)[0].end(10, folder="other"))["cache"]
    assert (change["noise_bytes"], change["within_noise"]) == (pytest.approx(3e5 * 820 ** 0.5, rel=0.001), True)
    assert changes("--measure", "allocated", first, second)["cache"]["noise_bytes"] == pytest.approx(
        3e5 * 420 ** 0.5, rel=0.001)
