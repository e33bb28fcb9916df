"""What sampling from outside costs, beside perf."""
import shutil
from pathlib import Path

from figures import Figure, alternate, print_table
from rig import NONE, OUTPUT, Profiler, Rig, perf, run, workloads


def outside_row(rig: Rig, name: str, command: list[str]) -> list[str]:
    record = rig.command("record", "--outside")
    # perf is told not to keep binaries either.
    variables = {"PREPROF_KEPT_MB": "0"}
    profilers = {"none": NONE, "perf": perf(),
                 "events": Profiler(prefix=[*record, "--"], variables=variables),
                 "stops": Profiler(prefix=[*record, "--engine", "timer", "--"], variables=variables)}
    samples = cut = size = 0

    def measure(profiler: Profiler) -> float:
        nonlocal samples, cut, size
        shutil.rmtree(OUTPUT, ignore_errors=True)
        cpu_s = run(command, profiler).cpu_s
        if profiler is profilers["events"]:
            info = rig.info()
            samples += info["samples"]
            cut += info["truncated"]
            size += sum(file.stat().st_size for file in Path(OUTPUT).glob("*/*.preprof"))
        return cpu_s

    cpu = {key: Figure(runs) for key, runs in alternate(rig.repeats, profilers, measure).items()}
    return [name, f"{cpu['none']:.2f}",
            *(f"{cpu[key].percent_above(cpu['none']):.1f}" for key in ("events", "stops", "perf")),
            f"{100 - 100 * cut / samples:.2f}% of {samples:,}", f"{size / samples:.0f}"]


def outside(rig: Rig) -> None:
    """CPU time that `record --outside` adds at 997 Hz, in percent, the recorder's own included."""
    print_table(["workload", "alone, s", "with perf events", "with stops alone", "perf, DWARF", "complete stacks",
                 "bytes a sample"],
                (outside_row(rig, name, command) for name, command in workloads().items()))
