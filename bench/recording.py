"""What recording costs the profiled program."""
from collections.abc import Iterator

from figures import Figure, alternate, figures, print_table
from rig import (NONE, Profiler, Rig, Run, cc1plus, compiled, empty_handler, gperftools, library, perf, run,
                 workloads)


def handler_row(rig: Rig, name: str, command: list[str]) -> list[str]:
    ours = rig.preprof(250)
    infos = []

    def measure(profiler: Profiler) -> tuple[float, float]:
        run(command, profiler, library("stopwatch"))
        if profiler is ours:
            infos.append(rig.info())
        return Run.printed("mean_ns") / 1000, Run.printed("median_ns") / 1000

    runs = alternate(rig.repeats, {"preprof": ours, "gperftools": gperftools(250)}, measure)
    mean, median = map(Figure, zip(*runs["preprof"]))
    peer_mean, peer_median = map(Figure, zip(*runs["gperftools"]))
    samples = sum(info["samples"] for info in infos)
    complete = 100 - 100 * sum(info["truncated"] for info in infos) / samples
    return [name, f"{mean:.2f}", f"{median.median:.2f}", f"{peer_mean:.1f}", f"{peer_median.median:.1f}",
            f"{peer_mean / mean:.1f}", (peer_mean / mean).at_least(8), f"{complete:.2f}% of {samples:,}",
            Figure([complete]).at_least(99.9)]


def handler(rig: Rig) -> None:
    """Time in the signal handler at 250 Hz, and complete stacks."""
    print_table(["workload", "preprof mean, µs", "median", "gperftools mean, µs", "median", "ratio of means",
                 "at least 8", "complete stacks", "at least 99.9%"],
                (handler_row(rig, name, command) for name, command in workloads().items()))


def slowdown_row(rig: Rig, name: str, command: list[str]) -> list[str]:
    profilers = {"none": NONE, "empty": empty_handler(), "preprof": rig.preprof(), "gperftools": gperftools(),
                 "perf": perf()}
    clocked = []

    def measure(profiler: Profiler) -> float:
        if profiler is not profilers["preprof"]:
            return run(command, profiler).cpu_s
        cpu_s = run(command, profiler, library("stopwatch")).cpu_s
        own_s = Run.printed("calls") * Run.printed("mean_ns") / 1e9 + rig.info()["sampler_cpu_us"] / 1e6
        clocked.append(100 * own_s / cpu_s)
        return cpu_s

    cpu = figures(rig.repeats, profilers, measure)
    added = {key: figure.percent_above(cpu["none"]) for key, figure in cpu.items() if key != "none"}
    excess = added["preprof"] - added["empty"]
    return [name, f"{cpu['none']:.2f}", *(f"{figure:.1f}" for figure in added.values()), f"{excess:.1f}",
            excess.at_most(0.5), f"{Figure(clocked):.2f}"]


def slowdown(rig: Rig) -> None:
    """CPU time added to whole programs at 997 Hz, in percent, the profiler's own threads included."""
    print_table(["workload", "alone, s", "empty handler", "preprof", "gperftools (tick rate)", "perf, DWARF",
                 "preprof above the empty handler", "at most 0.5", "its handler and sampler, by their clocks"],
                (slowdown_row(rig, name, command) for name, command in workloads().items()))


def start_row(rig: Rig, name: str, command: list[str]) -> list[str]:
    profilers = {"none": NONE, "preprof": rig.preprof(), "gperftools": gperftools()}
    rounds = [figures(40, profilers, lambda profiler: run(command, profiler).wall_s * 1000) for _ in range(rig.repeats)]
    bare, ours, peer = (Figure(each[key].median for each in rounds) for key in profilers)
    ratio = (peer - bare) / (ours - bare)
    return [name, f"{bare:.2f}", f"{ours - bare:.2f}", f"{peer - bare:.2f}", f"{ratio:.1f}", ratio.at_least(8)]


def start(rig: Rig) -> None:
    """Time added to starting and ending a process."""
    commands = {"true": ["true"], "python3 --version": ["/usr/bin/python3", "--version"],
                "cc1plus on an empty file": [*cc1plus()[:-1], "/dev/null"]}
    print_table(["program", "alone, ms", "preprof adds", "gperftools adds", "ratio", "at least 8"],
                (start_row(rig, name, command) for name, command in commands.items()))


def paused(rig: Rig) -> None:
    """Time that a paused library, which makes its control socket at once, adds to a process."""
    waiting = rig.preprof()
    waiting.variables["PREPROF_PAUSED"] = "1"
    each = figures(40 * rig.repeats, {"none": NONE, "recording": rig.preprof(), "paused": waiting},
                   lambda profiler: run(["true"], profiler).wall_s * 1000)
    print_table(["true", "ms"], ([name, f"{figure:.2f}"] for name, figure in each.items()))


def threads(rig: Rig) -> None:
    """Time to create and join a thread, on one core."""
    def measure(profiler: Profiler) -> float:
        run(["taskset", "--cpu-list", "0", compiled("create_threads")], profiler)
        return Run.printed("each_ns") / 1000

    profilers = {"none": NONE, "cpu": rig.preprof(), "wall": rig.preprof(mode="wall")}
    each = figures(rig.repeats, profilers, measure)
    bare = each.pop("none")
    print_table(["mode", "alone, µs", "with preprof", "ratio", "at most 1.5"],
                ([mode, f"{bare:.1f}", f"{ours:.1f}", f"{ours / bare:.2f}", (ours / bare).at_most(1.5)]
                 for mode, ours in each.items()))


def memory_rows(rig: Rig) -> Iterator[list[str]]:
    def added_kb(command: list[str], profilers: dict[str, Profiler]) -> list[Figure]:
        def measure(profiler: Profiler) -> float:
            run(command, profiler, library("resident"))
            return Run.printed("anonymous_kb")

        bare, *others = figures(rig.repeats, {"none": NONE, **profilers}, measure).values()
        return [other - bare for other in others]

    ours, peer = added_kb(cc1plus(), {"preprof": rig.preprof(), "gperftools": gperftools()})
    yield ["cc1plus", f"{ours:.0f}", f"{peer:.0f}", "2,048", ours.at_most(2048)]
    modes = {mode: rig.preprof(mode=mode) for mode in ("cpu", "wall")}
    few, many = (added_kb([compiled("load"), f"busy={count}", "depth=50", "varied=1", "ms=1000"], modes)
                 for count in (1, 101))
    for mode, one, all_ in zip(modes, few, many):
        each = (all_ - one) * (1 / 100)
        yield [f"each further busy thread, {mode} mode", f"{each:.0f}", "", "64", each.at_most(64)]


def memory(rig: Rig) -> None:
    """Anonymous resident memory added, in KB."""
    print_table(["to", "preprof", "gperftools", "at most", ""], memory_rows(rig))
