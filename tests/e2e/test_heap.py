"""Recording the heap. With an interval of 1 every figure is exact."""
import math
import re
import subprocess
from collections import Counter
from mmap import PAGESIZE
from pathlib import Path

import pytest

import live
from harness import HEAP_LIBRARY, LIBRARY, PREFIX, PREPROF, ROOT, build, info, need, preprof, run, until

EXACT = {"LD_PRELOAD": HEAP_LIBRARY, "PREPROF_HEAP_INTERVAL": 1}
JEMALLOC = "libjemalloc.so.2"
ALLOCATORS = {
    "": [],
    JEMALLOC: ["mallocx_1013", "dlsym_1017"],
    "libtcmalloc_minimal.so.4": ["tc_malloc_1014"],
    "libmimalloc.so.2": ["mi_calloc_1015", "mi_new_1016", "mi_heap_1018"],
}


def source(name):
    return (ROOT / "tests/programs/heap" / name).read_text()


def program(name, *flags, **options):
    return build(f"tests/programs/heap/{name}", "-fno-builtin", *flags, **options)


def stacks(measure, *words, **options):
    lines = preprof("export", "--format", "folded", "--measure", measure, *words, **options).stdout.splitlines()
    return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}


def totals(measure, *words, **options):
    """For each function, the weight of the stacks that have it."""
    found = Counter()
    for stack, weight in stacks(measure, *words, **options).items():
        found.update(dict.fromkeys(stack.split(";"), weight))
    return found


def among(found, *functions):
    return [found[function] for function in functions]


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_way_to_allocate_counts_once_and_behaves_as_without(allocator):
    host = program("family.cc", "-O1", "-std=c++17", *([f"-Wl,--no-as-needed,-l:{allocator}"] if allocator else []))
    assert run(host, env=EXACT).stdout == run(host).stdout
    ways = re.findall(r"\w+", re.search(r"auto way :\s+{(.*?)}", source("family.cc"), re.S)[1]) + ALLOCATORS[allocator]
    sizes = [int(way.rsplit("_", 1)[1]) for way in ways]
    assert among(totals("allocations"), *ways) == [2] * len(ways)
    assert among(totals("allocated"), *ways) == [2 * size for size in sizes]
    assert among(totals("live"), *ways) == sizes
    assert info()["heap"]["allocated_bytes"] < 2 * sum(sizes) + 100_000, "the allocator's own mappings do not count"


def test_what_is_left_of_a_mapping_is_live():
    run(program("mappings.c"), env=EXACT)
    allocated, left = totals("allocated"), totals("live")
    for name, pages, pages_left in re.findall(r"void (\w+?_(\d+)_leave_(\d+))", source("mappings.c")):
        assert (allocated[name], left[name]) == (int(pages) * PAGESIZE, int(pages_left) * PAGESIZE), name


@pytest.mark.parametrize("unwind", ["auto", "fp"])
def test_an_allocation_has_its_stack_wherever_it_is_made(unwind):
    flags = ["-fno-omit-frame-pointer", "-Wl,-z,now"]
    library = program("library.c", "-shared", "-fPIC", *flags, output="library.so")
    run(program("places.c", library, *flags), env={**EXACT, "PREPROF_UNWIND": unwind})
    places = {"allocate_early": 3000, "in_destructor": 400, "in_short_thread": 200, "in_unseen_thread": 300,
              "in_handler": PAGESIZE, "in_vfork_child": 500, "on_small_stack": 600, "with_all_blocked": 700}
    found = stacks("live")
    assert {place: sum(size for stack, size in found.items() if stack.split(";")[-1] == place)
            for place in places} == places
    for pattern in ";begin;allocate_early$", ";main;in_vfork_child$", ";main;with_all_blocked$":
        assert any(re.search(pattern, stack) for stack in found), pattern
    assert totals("allocated")["allocate_early"] == 3540
    assert totals("live", "--thread", "brief")["in_short_thread"] == 200


def test_a_program_that_survives_the_overflow_of_its_stack_still_does():
    run(program("overflow.c", "-Wl,-z,now"), env=EXACT)


def test_glibcs_checking_allocator_is_not_passed_over():
    run(program("checked.c"), env={**EXACT, "LD_PRELOAD": f"{HEAP_LIBRARY} libc_malloc_debug.so.0", "MALLOC_CHECK_": 3})
    assert totals("allocated")["main"] == 300


def test_threads_lose_nothing_and_each_child_has_the_heap_as_it_stood():
    children = run(program("forks.c"), env=EXACT).stdout.split()
    assert info()["heap"]["lost"] == 0
    assert among(totals("allocations"), "churn", "before_fork", "in_child") == [60_000, 2, 4]
    files = {path.name.split("-")[0]: path for path in Path().glob("preprof.data/*/*.preprof")}
    for child in children:
        path = files.pop(child)
        left = totals("live", path)
        assert among(left, "before_fork", "in_child") == [1000, 2000]
        assert left["churn"] <= (64 + 3) * 100
        assert totals("allocations", path)["before_fork"] == 0
    assert among(totals("live", *files.values()), "churn", "before_fork") == [0, 2000]


def step(process, letters):
    process.stdin.write(letters)
    process.stdin.flush()
    assert process.stdout.read(len(letters)) == letters


def pieces():
    return sorted(Path().glob("preprof.data/*/*.preprof"), key=lambda path: (len(path.name), path.name))


def test_a_piece_opens_alone_after_a_kill_and_names_code_that_is_gone():
    for name in "old", "new":
        program("library.c", "-shared", "-fPIC", f"-DPLUGIN={name}_plugin", output=f"{name}.so")
    with live.running(program("steps.c"), env={**EXACT, "PREPROF_ROTATE": "100ms"}) as process:
        step(process, "11u2f")
        count = len(pieces())
        until(lambda: len(pieces()) >= count + 3, "three more pieces")
    names = "first", "second", "old_plugin", "new_plugin"
    assert among(totals("live", pieces()[count + 1]), *names) == [2000, 0, 7000, 7000]
    assert among(totals("live"), *names) == [2000, 0, 7000, 7000]
    assert among(totals("allocated"), *names) == [2000, 20000, 7000, 7000]


def test_a_capture_of_a_paused_process_has_the_heap_as_it_stood():
    with live.running(program("steps.c"), env={**EXACT, "PREPROF_PAUSED": 1}) as process:
        step(process, "111")
        with live.collecting(process, "capture") as client:
            step(process, "f2")
            process.stdin.close()
            assert client.wait(60) == 0
    assert among(totals("live", "capture"), "first", "second") == [2000, 20000]
    assert among(totals("allocated", "capture"), "first", "second") == [0, 20000]


def test_a_pause_hides_allocations_but_not_what_is_live_and_exec_begins_anew():
    host = program("steps.c")
    run(host, env=EXACT, input="11pf2r1")
    assert among(totals("allocated"), "first", "second") == [3000, 0]
    assert among(totals("live"), "first", "second") == [2000, 20000]
    run(host, env={**EXACT, "PREPROF_OUTPUT": "exec"}, input="1x2")
    assert among(totals("allocated", "exec"), "first", "second") == [1000, 20000]
    assert among(totals("live", "exec"), "first", "second") == [0, 20000]


@pytest.mark.parametrize("starter", [[PREPROF, "record"], [PREFIX / "bin/preprof-run"]], ids=["record", "run"])
def test_the_options_put_the_library_before_another_allocator(starter):
    script = "import os; bytes(10**8); print(os.environ['LD_PRELOAD'])"

    def started(*words, **env):
        done = run(*starter, *words, "/usr/bin/python3", "-S", "-c", script,
                   env={"LD_PRELOAD": f"{LIBRARY} {JEMALLOC}", **env})
        return done.stdout.strip(), info().get("heap", {}).get("interval_bytes")

    with_heap = f"{HEAP_LIBRARY}:{JEMALLOC}"
    assert started("--heap") == (with_heap, 512 << 10)
    assert started("--heap-interval", "1.5 MiB") == (with_heap, 3 << 19)
    assert started(PREPROF_HEAP=" On", PREPROF_HEAP_INTERVAL="64k") == (with_heap, 64 << 10)
    assert started(PREPROF_HEAP=0, PREPROF_HEAP_INTERVAL=1) == (f"{JEMALLOC}:{LIBRARY}", None)
    for value in "0", "0.5", "2G", "-1", "5 pages", "k":
        assert "from 1 to 1G" in run(*starter, f"--heap-interval={value}", "true", status=2).stderr


@pytest.mark.parametrize("libraries", [[LIBRARY, HEAP_LIBRARY], [HEAP_LIBRARY, LIBRARY], [HEAP_LIBRARY, JEMALLOC]],
                         ids=["second", "first", "jemalloc"])
def test_beside_other_libraries_one_sampler_records_the_heap(libraries):
    run(program("steps.c"), env={**EXACT, "LD_PRELOAD": " ".join(map(str, libraries))}, input="1p2r")
    assert len(pieces()) == 1
    assert among(totals("allocated"), "first", "second") == [1000, 0], "the API reaches the library that records"


@pytest.mark.parametrize("path, preload, message", [
    ("tests/hosts/own-malloc.c", HEAP_LIBRARY, "has its own malloc"),
    ("tests/programs/heap/mappings.c", f"{JEMALLOC} {HEAP_LIBRARY}", f"{JEMALLOC} has malloc and was loaded first"),
    ("tests/programs/heap/mappings.c", LIBRARY, "libpreprof-heap.so was not loaded"),
], ids=["executable", "ahead", "plain"])
def test_a_heap_that_cannot_be_seen_is_said_and_is_no_zero(path, preload, message):
    run(build(path), env={"LD_PRELOAD": preload, "PREPROF_HEAP": 1})
    assert message in " ".join(preprof("report", "--measure", "live", status=1).stderr.split())


def test_python_leaks_under_its_own_frames():
    Path("app.py").write_text("kept = []\ndef remember(): kept.append(bytes(100_000))\nfor _ in range(9): remember()\n"
                              "import os; os.kill(os.getpid(), 9)")
    run("/usr/bin/python3", "app.py", env=EXACT, status=-9)
    assert 900_000 <= totals("live")["remember"] < 910_000


SQLITE = ["sqlite3", ":memory:", """
    create table t(a integer primary key, b text);
    with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000)
        insert into t select i, printf('%x', i * 2654435761 % 1000003) from n;
    create index tb on t(b);
    select count(*) from t x join t y on x.b = y.b;"""]


def heaptracks_sizes():
    """How many blocks of each size. Its own library brings libstdc++, whose one allocation is not sqlite3's."""
    run(need("heaptrack"), "--output", "trace", *SQLITE)
    subprocess.run([need("heaptrack_print"), *Path().glob("trace.*"), "--print-histogram", "sizes"], check=True,
                   stdout=subprocess.DEVNULL)
    sizes = Counter(dict(map(int, line.split()) for line in Path("sizes").read_text().splitlines()))
    return sizes - Counter([72704])


def test_sqlite_has_heaptracks_figures_and_sampling_stays_within_its_margin():
    sizes = heaptracks_sizes()
    run(*SQLITE, env=EXACT)
    heap, exact = info()["heap"], totals("allocated")
    assert heap["allocated_count"] == pytest.approx(sizes.total(), rel=0.01)
    assert heap["allocated_bytes"] == pytest.approx(sum(size * count for size, count in sizes.items()), rel=0.01)

    # An estimate of B bytes has a variance of at most B times the interval.
    interval = 2048
    run(*SQLITE, env={**EXACT, "PREPROF_HEAP_INTERVAL": interval, "PREPROF_OUTPUT": "sampled"})
    sampled = totals("allocated", "sampled")
    heavy = {function: size for function, size in exact.items() if size > 100 * interval}
    assert len(heavy) > 10
    for function, size in heavy.items():
        assert abs(sampled[function] - size) < 5.5 * math.sqrt(size * interval), function


def test_the_default_interval_is_unbiased_for_small_and_large_blocks():
    run(program("sizes.c"), env={"LD_PRELOAD": HEAP_LIBRARY})
    found, size, interval = totals("allocated"), 400 << 20, 512 << 10
    for function in "small", "near_interval", "large":
        assert abs(found[function] - size) < 5.5 * math.sqrt(size * interval), function
    assert found["first_of_thread"] < 3 * interval
