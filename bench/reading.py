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
    # Not through `env`: after an exec, perf 6.1 cuts every stack at libc if the old libc lay at a lower address.
    run(["/lib64/ld-linux-x86-64.so.2", "--preload", ours.preload[0], *cc1plus()], both)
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


def scale(rig: Rig) -> None:
    """`preprof report` on large recordings, with stacks about 30 deep."""
    glib = subprocess.check_output(["pkg-config", "--cflags", "--libs", "glib-2.0"], text=True).split()
    make = compiled("make_recording", f"-I{SOURCES.parent}", f"{SOURCES.parent}/format/stream/encode.c", *glib)
    # sqlite3 and python3 have about 3 new frames in a sample, and cc1plus about 10.
    shapes = {"calm": (1_000_000, 3), "varied": (1_000_000, 10), "long": (10_000_000, 3)}
    for name, shape in shapes.items():
        run([make, *map(str, shape)])
        Path("stdout").rename(f"{name}.preprof")
    runs = alternate(rig.repeats, {name: rig.command("report", f"{name}.preprof") for name in shapes}, run)
    took = {name: Figure(each.wall_s for each in runs[name]) for name in shapes}
    peak = {name: Figure(each.peak_kb * 1024 / 1e6 for each in runs[name]) for name in shapes}
    growth = took["long"] / took["calm"]
    verdicts = {name: ["under 2 s; under 200 MB", f"{took[name].at_most(2)}; {peak[name].at_most(200)}"]
                for name in shapes} | {"long": [f"at most 11 times the time: {growth:.1f}", growth.at_most(11)]}
    print_table(["samples", "new frames in each", "time, s", "peak memory, MB", "target", ""],
                ([f"{samples:,}", str(new_frames), f"{took[name]:.2f}", f"{peak[name]:.0f}", *verdicts[name]]
                 for name, (samples, new_frames) in shapes.items()))
