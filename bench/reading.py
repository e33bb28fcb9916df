"""The size of recordings, and the time and memory that it takes to read them."""
import subprocess
from pathlib import Path

from figures import Figure, alternate, figures, print_table
from rig import OUTPUT, SOURCES, Rig, cc1plus, compiled, perf, run


def report(rig: Rig) -> None:
    """One run of cc1plus at 997 Hz, recorded by both profilers at once."""
    both = perf()
    ours = rig.preprof()
    both.variables = ours.variables
    run(["env", f"LD_PRELOAD={ours.preload[0]}", *cc1plus()], both)
    info = rig.info()
    size = sum(file.stat().st_size for file in Path(OUTPUT).rglob("*") if file.is_file()) / info["samples"]
    run(["perf", "script", "--no-inline", "--max-stack", "4096", "-F", "ip,sym"])
    stacks = Path("stdout").read_text(errors="replace").strip().split("\n\n")
    perf_complete = sum("__libc_start_main" in stack for stack in stacks)
    commands = {"preprof": rig.command("report"), "perf": ["perf", "report", "--stdio", "--no-inline"]}
    took = figures(rig.repeats, commands, lambda command: run(command).wall_s)
    ratio = took["perf"] / took["preprof"]
    print_table(["", "preprof", "perf, DWARF", "target", ""], [
        ["samples", f"{info['samples']:,}", f"{len(stacks):,}", "", ""],
        ["complete stacks", f"{1 - info['truncated'] / info['samples']:.2%}", f"{perf_complete / len(stacks):.2%}",
         "at least 99.9%", Figure([info["truncated"] / info["samples"]]).at_most(0.001)],
        ["bytes for each sample", f"{size:.1f}", f"{Path('perf.data').stat().st_size / len(stacks):,.0f}",
         "at most 64", Figure([size]).at_most(64)],
        ["report, s (perf with `--no-inline`)", f"{took['preprof']:.3f}", f"{took['perf']:.2f}",
         f"at least 3 times faster: {ratio:.1f}", ratio.at_least(3)],
    ])


def scale_rows(rig: Rig, new_frames: int) -> list[list[str]]:
    glib = subprocess.check_output(["pkg-config", "--cflags", "--libs", "glib-2.0"], text=True).split()
    make = compiled("make_recording", f"-I{SOURCES.parent}", f"{SOURCES.parent}/format/stream_write.c", *glib)
    files = {"1000000": "small.preprof", "10000000": "large.preprof"}
    for samples, name in files.items():
        run([make, samples, str(new_frames)])
        Path("stdout").rename(name)
    small, large = alternate(rig.repeats, files, lambda name: run(rig.command("report", name))).values()
    small_s, large_s = (Figure(each.wall_s for each in runs) for runs in (small, large))
    small_mb, large_mb = (Figure(each.peak_kb * 1024 / 1e6 for each in runs) for runs in (small, large))
    return [["1,000,000", str(new_frames), f"{small_s:.2f}", f"{small_mb:.0f}", "under 2 s; under 200 MB",
             f"{small_s.at_most(2)}; {small_mb.at_most(200)}"],
            ["10,000,000", str(new_frames), f"{large_s:.2f}", f"{large_mb:.0f}",
             f"at most 11 times the time: {large_s / small_s:.1f}", (large_s / small_s).at_most(11)]]


def scale(rig: Rig) -> None:
    """`preprof report` on large recordings, with stacks about 30 deep."""
    print_table(["samples", "new frames in each", "time, s", "peak memory, MB", "target", ""],
                (row for new_frames in (3, 10) for row in scale_rows(rig, new_frames)))
