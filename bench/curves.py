"""Overhead by rate, stack depth and thread count, on bench/load.c."""
from figures import figures, print_table
from rig import DEFAULT_RATE_HZ, NONE, Profiler, Rig, Run, compiled, empty_handler, run


def overhead(rig: Rig, settings: list[str], rate_hz: int = DEFAULT_RATE_HZ, **peers: Profiler) -> list[str]:
    def measure(profiler: Profiler) -> float:
        run([compiled("load"), *settings], profiler)
        return Run.printed("cpu_ns") / Run.printed("useful_ns")

    profilers = {"none": NONE, **peers, "cpu": rig.preprof(rate_hz), "wall": rig.preprof(rate_hz, "wall")}
    bare, *others = figures(rig.repeats, profilers, measure).values()
    return [f"{other.percent_above(bare):.2f}" for other in others]


def by_rate(rig: Rig) -> None:
    """CPU time added by rate, in percent: one thread, 30 frames that all change."""
    print_table(["rate, Hz", "empty handler", "cpu mode", "wall mode"],
                ([f"{rate:,}", *overhead(rig, ["depth=30", "varied=1"], rate, empty=empty_handler(rate))]
                 for rate in (100, 250, DEFAULT_RATE_HZ, 4000, 10000)))


def by_depth(rig: Rig) -> None:
    """CPU time added by stack depth, in percent, at 997 Hz."""
    print_table(["frames", "steady stack: cpu mode", "wall mode", "all frames change: cpu mode", "wall mode"],
                ([f"{depth:,}", *overhead(rig, [f"depth={depth}"]), *overhead(rig, [f"depth={depth}", "varied=1"])]
                 for depth in (10, 100, 2000)))


def by_thread_count(rig: Rig) -> None:
    """CPU time added by thread count, in percent, at 997 Hz."""
    print_table(["busy threads", "blocked threads", "cpu mode", "wall mode"],
                ([f"{busy:,}", f"{idle:,}", *overhead(rig, [f"busy={busy}", f"idle={idle}", "depth=30"])]
                 for busy, idle in ((1, 0), (2, 0), (16, 0), (128, 0), (1, 10), (1, 100), (1, 1000))))
