"""What reading an interpreter's frames costs the program."""
import shutil

from figures import Figure, alternate, print_table
from rig import DEFAULT_RATE_HZ, Profiler, Rig, Run, library, run

# It times itself, since py-spy stops the program and also uses CPU time of its own.
CALLS = """import sys, time
def tiny(x): return x + 1
def calls():
    for x in range(20_000_000): tiny(tiny(x))
began = time.perf_counter()
calls()
print(f"loop_s={time.perf_counter() - began}", file=sys.stderr)"""


def python_calls(rig: Rig) -> None:
    """A Python loop that only calls, at 997 Hz. py-spy is measured if it is in PATH."""
    unread = rig.preprof()
    unread.variables["PREPROF_RUNTIMES"] = "none"
    profilers = {"preprof --runtimes none": unread, "preprof": rig.preprof()}
    if spy := shutil.which("py-spy"):
        for name in "py-spy", "py-spy --native":
            options = name.split()[1:]
            words = [spy, "record", "--rate", str(DEFAULT_RATE_HZ), "-o", "spy.svg", *options, "--"]
            # It ends with status 1 at times, when it is too late to wait for its child.
            profilers[name] = Profiler(prefix=["sh", "-c", '"$@" || :', "sh", *words])

    def measure(profiler: Profiler) -> tuple[float, float]:
        run(["/usr/bin/python3", "-c", CALLS], profiler, library("stopwatch") if profiler.preload else "")
        return Run.printed("loop_s"), Run.printed("mean_ns") / 1000 if profiler.preload else 0

    runs = {name: [Figure(column) for column in zip(*results)]
            for name, results in alternate(rig.repeats, profilers, measure).items()}
    base_s = runs["preprof --runtimes none"][0]
    print_table(["under", "the loop, s", "ratio", "handler, mean µs"],
                ([name, f"{loop_s:.2f}", f"{loop_s / base_s:.2f}", f"{handler_us:.1f}" if handler_us.median else ""]
                 for name, (loop_s, handler_us) in runs.items()))
