"""What sampling the heap costs, beside heaptrack and jemalloc's own profiler."""
from figures import Figure, figures, print_table
from rig import NONE, Profiler, Rig, Run, cc1plus, compiled, run

JEMALLOC = "libjemalloc.so.2"
HEAPTRACK = Profiler(prefix=["heaptrack", "--output", "heaptrack.data"])
JEMALLOCS_OWN = Profiler([JEMALLOC], {"MALLOC_CONF": "prof:true,prof_final:true"})


def with_heap(rig: Rig, *allocator: str, interval: str = "") -> Profiler:
    return Profiler([f"{rig.build}/libpreprof-heap.so", *allocator],
                    {**rig.preprof().variables, "PREPROF_HEAP_INTERVAL": interval})


def loop(rig: Rig) -> None:
    exact = with_heap(rig, interval="1")
    profilers = {"glibc": NONE, "preprof": rig.preprof(), "preprof --heap": with_heap(rig),
                 "preprof --heap-interval 1": exact, "heaptrack": HEAPTRACK, "jemalloc": Profiler([JEMALLOC]),
                 "jemalloc, preprof --heap": with_heap(rig, JEMALLOC), "jemalloc, its own profiler": JEMALLOCS_OWN}

    def measure(profiler: Profiler) -> float:
        run([compiled("malloc_loop"), str(500_000 if profiler in (exact, HEAPTRACK) else 50_000_000)], profiler)
        return Run.printed("each_ns")

    each = figures(rig.repeats, profilers, measure)

    def row(name: str) -> list[str]:
        ratio = each[name] / each["jemalloc" if name.startswith("jemalloc") else "glibc"]
        return [name, f"{each[name]:.1f}", f"{ratio:.2f}", ratio.at_most(1.4) if name.endswith("--heap") else ""]

    print_table(["a free and a malloc", "ns", "times as long as bare", "at most 1.4"], map(row, each))


def compiler(rig: Rig) -> None:
    profilers = {"preprof": rig.preprof(), "preprof --heap": with_heap(rig), "bare": NONE, "heaptrack": HEAPTRACK,
                 "jemalloc": Profiler([JEMALLOC]), "jemalloc, its own profiler": JEMALLOCS_OWN}
    cpu = figures(rig.repeats, profilers, lambda profiler: run(cc1plus(), profiler).cpu_s)

    def row(name: str, base: str) -> list[str]:
        added: Figure = cpu[name].percent_above(cpu[base])
        return [name, f"{cpu[name]:.2f}", base, f"{added:.1f}", added.at_most(2) if name.endswith("--heap") else ""]

    print_table(["cc1plus", "CPU s", "beside", "percent more", "at most 2"],
                [row("preprof --heap", "preprof"), row("heaptrack", "bare"),
                 row("jemalloc, its own profiler", "jemalloc")])


def heap(rig: Rig) -> None:
    """CPU time that sampling the heap adds to a loop of malloc and free, and to cc1plus."""
    loop(rig)
    compiler(rig)
