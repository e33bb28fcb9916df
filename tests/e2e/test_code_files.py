"""Perf maps and jitdumps of JITs that know nothing of preprof."""
import shutil
from pathlib import Path

import pytest

import harness
from harness import children_cpu_s, folded, preloaded, preprof, share, time_ms

SLOT = "100000000 20"


@pytest.fixture
def jit():
    """Runs foreign_jit.c, perhaps after a shell command in the same process, and removes its map."""
    program = harness.build("tests/programs/runtimes/foreign_jit.c")
    maps = []

    def run(*steps, before=":", **options):
        done = preloaded("sh", "-c", f'map=/tmp/perf-$$.map; {before}; exec "$@"', "sh", program, *steps, **options)
        maps.append(Path(f"/tmp/perf-{done.stdout.split()[0]}.map"))
        return maps[-1]

    yield run
    for path in maps:
        path.unlink(missing_ok=True)


@pytest.mark.parametrize("output", ["map", "dump=.", "dump=else where"])
def test_code_at_one_address_is_named_by_time_from_the_recording_alone(jit, output):
    harness.run("mkdir", "else where")
    perf_map = jit(output, "emit=first", "run=300", "emit=second é<b>", "run=150")
    written = [*Path().glob("jit-*.dump"), *Path("else where").iterdir(), *filter(Path.exists, [perf_map])]
    assert len(written) == 1
    written[0].unlink()
    stacks = folded()
    assert time_ms(stacks, "^_start;.*main;.*;first;spin") == pytest.approx(300, abs=45)
    assert time_ms(stacks, "^_start;.*main;.*;second é<b>;spin") == pytest.approx(150, abs=45)


def test_a_forked_child_has_its_parents_names(jit):
    jit("map", "emit=inherited", "fork", "run=150")
    assert share(folded(), ";inherited;spin") > 85


def test_a_map_left_by_an_earlier_program_is_not_believed(jit):
    stale = f"echo '{SLOT} stale' >$map"
    jit("quiet", "run=100", before=stale)
    assert share(folded(), r";\[unknown\];spin") > 80
    jit("quiet", "run=50", "map", "many=1", "run=50", "emit=fresh", "run=100", before=stale)
    stacks = folded()
    assert time_ms(stacks, "stale") == 0
    assert share(stacks, ";fresh;spin") > 80


def test_a_map_that_is_older_than_the_program_is_not_believed(jit):
    jit("quiet", "rename=old", "run=100", before=f"echo '{SLOT} stale' >old; touch -d '1 hour ago' old")
    assert not Path("old").exists()
    assert share(folded(), r";\[unknown\];spin") > 80


def test_a_link_in_place_of_the_map_is_not_followed(jit):
    jit("map", "emit=linked", "run=100", before="ln -s $PWD/target $map")
    assert time_ms(folded(), "linked") == 0
    assert "was not read" in preprof("info").stdout


@pytest.mark.skipif(not harness.IS_ROOT, reason="needs a second user")
def test_the_map_of_another_user_is_not_believed(jit):
    jit("map", "emit=forged", "run=100", before="umask 0; : >$map; chown 65534 $map", root=True)
    assert time_ms(folded(root=True), "forged") == 0
    assert "was not read" in preprof("info", root=True).stdout


def test_runtimes_none_reads_no_map(jit):
    jit("map", "emit=unwanted", "run=100", env={"PREPROF_RUNTIMES": "none"})
    assert share(folded(), r";\[unknown\];spin") > 80


@pytest.mark.parametrize("output", ["map", "dump=."])
def test_100000_functions_are_all_named_at_a_cost_in_proportion(jit, output):
    costs = []
    for count in 10_000, 100_000:
        shutil.rmtree("preprof.data", ignore_errors=True)
        start = children_cpu_s()
        jit(output, f"many={count}")
        middle = children_cpu_s()
        stacks = folded()
        costs.append((middle - start - 0.1, children_cpu_s() - middle))
        assert time_ms(stacks, r"\[unknown\]") == 0
        assert time_ms(stacks, f";many_{count - 1};spin") > 0
    # Ten times the functions: a quadratic step would cost a hundred times as much.
    for few, many in zip(*costs):
        assert many < 25 * max(few, 0.05)
