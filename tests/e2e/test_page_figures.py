"""Every figure on the page against the command line's, on a made-up recording of several processes."""
import collections
import json
import random
import re
from pathlib import Path
from urllib.parse import quote

import pytest
from selenium.webdriver.common.keys import Keys

import harness
import synthetic
from synthetic import BLOCKED, COLLECTION, EM_X86_64, IN_KERNEL, IN_USER, PAUSE, RUNNABLE, RUNNING, Recording
from synthetic_code import CODE, load, write_source
from synthetic_heap import HeapFile
from tabs import shared

SERVER, WORKER, SCRIPT = 1000, 2000, 3000
INDEX = "std::map<int, std::vector<long> >::operator[]"
STACKS = ["start;main;parse", "start;main;loop", "start;main;loop;copy", "start;main;print;peek", "start;poll",
          "start;main;print;copy;walk;walk", "start;main;walk;print;walk", "start;main;operator|",
          "start;main;operator+", f"start;main;{INDEX}", "start;main;unknown", "start;main;work@1",
          "start;main;work@2+;copy", "start;main;work@2+;walk;work@2+;work@3", "start;work@4"]
SCALES = {"ns": 1e-3, "µs": 1, "ms": 1e3, "s": 1e6, "B": 1, "kB": 1e3, "MB": 1e6, "%": 1, "": 1}


def fill(made, chance, threads, ms):
    made.library("/no/lib/libc.so.6", "start", "copy", "poll").inline("loop", "parse", "peek")
    made.addresses["unknown"] = 1 << 40
    load(made, "work", CODE[EM_X86_64], write_source(), ms=made.start_ms)
    for thread in threads:
        while made.clocks.get(thread, 0) < made.start_ms + ms:
            activity = chance.choice([RUNNING] * 4 + [RUNNABLE, BLOCKED])
            flags = chance.choice([IN_USER, IN_USER, IN_KERNEL, 0]) if activity == RUNNING else 0
            cut = synthetic.STOP_NO_RULE if chance.random() < 0.05 else 0
            made.sample(chance.choice(STACKS), chance.randrange(1, 9), thread, activity, stop=cut, flags=flags)
            # The clock of a sample is when it was written, so some overlap the one before.
            made.clocks[thread] += chance.choice([-0.5, 0, 2])
    return made


def save_run():
    """A shell that becomes a server after 300 ms, a worker, and a script whose collections are only sampled."""
    chance = random.Random(1)
    shell = Recording("sh", wall=True, pid=SERVER).sample("wait", 300, activity=BLOCKED)
    shell.add(synthetic.EXEC, 300, [SERVER], ["server"])
    shell.save("run", ending=None)
    server = fill(Recording("server", wall=True, pid=SERVER, start_ms=300), chance, ["main", "compiler"], 600)
    worker = fill(Recording("worker", wall=True, pid=WORKER, start_ms=100), chance, ["main", "io"], 500)
    script = fill(Recording("script", wall=True, pid=SCRIPT), chance, ["main"], 700)
    for made, thread in (server, "compiler"), (worker, "io"):
        for i, ms in enumerate(range(made.start_ms + 10, made.start_ms + 450, 45)):
            made.collect(ms, chance.randrange(1, 30), generation=i % 3)
            made.compile(ms, chance.randrange(1, 40), f"method{i}", thread if i % 3 else "main")
    server.add(PAUSE, 880, [1, server.time_ns(800), SERVER, server.time_ns(800)])
    for ms in 800, 840:
        server.add(COLLECTION, ms + 40, [1, server.time_ns(ms), SERVER, 0, 0, 1], ["full heap"])
    for ms in range(10, 700, 20):
        script.see_collector(ms, finished=(ms % 7, ms % 3 == 0, 0), generation=0 if ms % 100 == 10 else None)
    for made in server, worker, script:
        made.save("run")


def save_heap():
    chance, made = random.Random(2), fill(HeapFile(), random.Random(3), ["main"], 100)
    for ms in range(100):
        block = made.allocate(ms, chance.choice(STACKS), chance.randrange(1, 9000), chance.choice(["main", "helper"]))
        if chance.random() < 0.5:
            made.free(ms + 0.5, block)
    made.end(120)


def save_locks():
    program = harness.build("tests/programs/locks/scenes.c")
    harness.preprof("record", "--mode", "wall", "-o", "run", "--", program, "kinds")


@shared
def page_of(save):
    save()
    harness.preprof("export", "-o", "page.html", "run")
    return Path("page.html").resolve()


@shared
def answer(save, command, *words):
    """What the command line says. Each browser is held against it."""
    return harness.figures(command, *words, page_of(save).with_name("run"))


class Shown:
    """A figure as the page rounds it. It equals each number, of microseconds if a time, that would be shown so."""

    def __init__(self, text):
        self.text = text
        digits, unit = re.fullmatch(r"<?([\d,.]+|–) ?(\D*)", text).groups()
        self.value = None if digits == "–" else float(digits.replace(",", "")) * SCALES[unit]
        self.margin = 0.5001 * SCALES[unit] / 10 ** len(digits.partition(".")[2]) * (2 if "<" in text else 1)
        # The command line has rounded to microseconds. That moves a share of 100 ms or more by at most 0.001.
        self.margin += 0.001 if unit == "%" else 0.5 * unit.endswith("s")

    def __eq__(self, value):
        return value is None if self.value is None else value is not None and abs(self.value - value) <= self.margin

    def __repr__(self):
        return self.text


def amount_and_share(text):
    """Of a text such as "12.0 ms|3.5%"."""
    return [Shown(part) for part in text.split("|")]


def bars(page, table, title):
    """By name, the amount and the share in one column."""
    return {name: amount_and_share(text) for name, text in page.script(
        "const table = document.querySelector(arguments[0]);"
        "const at = [...table.querySelectorAll('th')].findIndex((heading) => heading.textContent === arguments[1]);"
        "return [...table.querySelectorAll('tbody tr')].map((row) => [row.querySelector('.name').title,"
        "  [...row.cells[at].querySelector('.bar').children].map((part) => part.textContent).join('|')])",
        table, title)}


def with_share(weights, whole):
    return {name: [weight, 100 * weight / whole] for name, weight in weights.items()}


def threads_of(page, *ids):
    """The part of the address that chooses these threads or processes, by their ids."""
    page.go("")
    page.script("for (const [selector, id] of arguments[0]) [...document.querySelectorAll(selector)]"
                "  .find((button) => new RegExp(`(^|\\\\D)${id}(\\\\D|$)`)"
                "    .test(button.innerText || button.textContent))"
                "  .dispatchEvent(new MouseEvent('click', {ctrlKey: true, bubbles: true}))", ids)
    return re.search(r"threads=[\d.]+", page.fragment())[0]


def process(pid):
    return ["#lanes .process button.label", pid]


def thread(tid):
    return ["#lanes .lane:not(.process) button.label", tid]


# Each has the threads or processes to choose, the rest of the page's address, and the same for the command line.
RANGE = "range=333300.612700", ["--from", "333.3ms", "--to", "612.7ms"]
SELECTIONS = {
    "all": ([], "", []),
    "range": ([], *RANGE),
    "process": ([process(SERVER)], "", ["--pid", SERVER]),
    "processes in a range": ([process(WORKER), process(SCRIPT)], RANGE[0], ["--pid", f"{WORKER},{SCRIPT}", *RANGE[1]]),
    "thread": ([thread(SERVER + 1)], "", ["--pid", SERVER, "--thread", "compiler"]),
    "threads in a range": ([thread(SERVER + 1), thread(WORKER + 1)], RANGE[0],
                           ["--pid", f"{SERVER},{WORKER}", "--thread", "compiler", "--thread", "io", *RANGE[1]]),
}
STACK_CHOICES = {
    "kernel": ([], "without=running.managed.runnable.blocked", ["--state", "kernel"]),
    "no waits": ([thread(WORKER + 1)], "without=blocked.runnable", ["--state", "running", "--thread", "io"]),
    "managed": ([], "managed=1", ["--only-managed"]),
    "no inlined": ([process(SERVER)], f"inlined=0&{RANGE[0]}", ["--no-inline", "--pid", SERVER, *RANGE[1]]),
    "module": ([], "module=/no/lib/", ["--only-module", "/no/lib/"]),
    "hidden": ([], "hide=^(main|parse|.*0x10)$", ["--hide", "^(main|parse|.*0x10)$"]),
    "all switches": ([], "managed=1&inlined=0&module=jit&hide=operator|",
                     ["--only-managed", "--no-inline", "--only-module", "jit", "--hide", "operator|"]),
}


def address(page, chosen, rest):
    return "&".join([rest, "managed=0", *([threads_of(page, *chosen)] if chosen else [])])


def check_table(page, fragment, report, unit):
    whole = report[f"weight_{unit}"]
    page.go(f"view=functions&{fragment}")
    total, samples = re.fullmatch(r"([\d,.]+(?: \w?[Bs]\b)?).* ([\d,]+) samples?", page.text("#selected")).groups()
    assert [Shown(total), Shown(samples)] == [whole, report["samples"]]
    for title in "Self", "Total":
        assert bars(page, "#functions", title) == with_share(
            {row["function"]: row[f"{title.lower()}_{unit}"] for row in report["functions"]}, whole)
    note = " ".join(re.findall(r"Frames are left out.*", "\n".join(report["notes"])))
    assert re.findall(r"[\d.]+%", page.text("#left-out")) == re.findall(r"[\d.]+%", note)


def check_panel(page, fragment, annotated, unit, is_whole=True):
    """The lines of one function; and unless the page may have left light ones out, their texts and the instructions."""
    function, = annotated["functions"]
    page.go(f"view=functions&search=^{function['function']}$&{fragment}")

    def shown(section, column):
        return {row[column].lstrip("› "): [Shown(row["Total"]), Shown(row["Self"] or "0")]
                for row in page.rows(section, titles=False) if row["Total"]}

    def costs(rows, key):
        return {key(row): [row[f"total_{unit}"], row[f"self_{unit}"]] for row in rows if row["total_samples"]}

    file, = function["files"]
    assert shown("#lines", "Line") == costs(file["lines"], lambda row: str(row["line"]))
    if not is_whole:
        return
    block, = function["code"]
    assert shown("#instructions", "Address") == costs(block["instructions"], lambda row: row["address"][2:])
    texts = {row["Line"]: row[""].strip() for row in page.rows("#lines", titles=False)}
    assert all(texts[str(row["line"])] == row["text"].strip() for row in file["lines"] if row[f"total_{unit}"])
    assert page.texts("#lines > p") == [file["problem"]]


def first_row(page):
    """The boxes under the root, from the left: the name, the amount and the share that the keyboard reaches."""
    return [(name, amount_and_share(re.match(r"(.*?), ([\d.]+%)", details).expand(r"\1|\2")))
            for name, details in page.script(
                "const press = (key) => document.getElementById('flame')"
                "  .dispatchEvent(new KeyboardEvent('keydown', {key}));"
                "const read = () => [document.querySelector('#cursor .name'), document.querySelector('#cursor .faint')]"
                "  .map((part) => part.title || part.textContent);"
                "const boxes = [];"
                "for (press('ArrowDown'); read()[0] !== boxes.at(-1)?.[0]; press('ArrowRight')) boxes.push(read());"
                "return boxes")]


@pytest.mark.parametrize("name", [*SELECTIONS, *STACK_CHOICES])
def test_time_is_that_of_report(tab, name):
    page = tab.visit(page_of(save_run))
    chosen, rest, words = {**SELECTIONS, **STACK_CHOICES}[name]
    fragment, report = address(page, chosen, rest), answer(save_run, "report", *words)
    whole = report["weight_us"]
    check_table(page, fragment, report, "us")
    modes = [100 * report[f"{mode}_us"] / report["running_us"] for mode in ("user", "kernel", "user_or_kernel")]
    assert [Shown(share) for share in re.findall(r"[\d.]+%", page.text("#cpu-modes"))] == modes[:2 + (modes[2] > 0)]

    hottest = page.rows("#functions")[0]["Function"]
    around = answer(save_run, "report", "--callers", hottest, *words)
    callers = [row for row in around["callers"] if row["depth"] == 1]
    for table, rows in ("#callers", callers), ("#callees", around["callees"]):
        assert bars(page, table, "Time") == with_share({row["function"]: row["total_us"] for row in rows},
                                                       around["callers"][0]["total_us"])

    if any(row["function"] == "work" for row in report["functions"]):
        check_panel(page, fragment, answer(save_run, "annotate", "work", *words), "us")

    page.go(f"inverted=1&{fragment}")
    boxes = first_row(page)
    assert dict(boxes) == with_share(
        {row["function"]: row["self_us"] for row in report["functions"] if row["self_us"]}, whole)
    assert len(boxes) == len(dict(boxes))
    assert [box[1][0].value for box in boxes] == sorted((box[1][0].value for box in boxes), reverse=True)


@pytest.mark.parametrize("measure", ["allocated", "allocations", "live", "peak"])
def test_the_heap_follows_the_switches(tab, measure):
    page, unit = tab.visit(page_of(save_heap)), "count" if measure == "allocations" else "bytes"
    for fragment, words in [("managed=1&inlined=0", ["--only-managed", "--no-inline"]),
                            ("managed=0&hide=main&range=20700.80700",
                             ["--hide", "main", "--from", "20.7ms", "--to", "80.7ms"])]:
        fragment, words = f"measure={measure}&{fragment}", ["--measure", measure, *words]
        check_table(page, fragment, answer(save_heap, "report", *words), unit)
        check_panel(page, fragment, answer(save_heap, "annotate", "work", *words), unit)


def test_contention_is_that_of_report(tab):
    page = tab.open(page_of(save_locks), "measure=contention")
    assert page.script("return [...document.getElementById('measure').options].map((one) => one.text)") == [
        "time", "contention"]
    assert "of waiting for locks" in page.text("#selected")
    info = answer(save_locks, "info")
    pid, half_ms = info["processes"][0]["pid"], info["duration_us"] // 2000

    def report(*words):
        return answer(save_locks, "report", "--measure", "contention", *words)

    def between(start_ms):
        return (f"range={start_ms}000.{start_ms + half_ms}000",
                ["--from", f"{start_ms}ms", "--to", f"{start_ms + half_ms}ms"])

    heavier_half = max(between(1), between(half_ms), key=lambda half: report(*half[1])["weight_us"])
    for chosen, rest, words in [([], "", []), ([], *heavier_half),
                                ([thread(pid)], "hide=^(nap|work)$", ["--thread", pid, "--hide", "^(nap|work)$"])]:
        check_table(page, f"measure=contention&{address(page, chosen, rest)}", report(*words), "us")
    check_panel(page, "measure=contention", answer(save_locks, "annotate", "kinds", "--measure", "contention"), "us",
                is_whole=False)


def microseconds(ms):
    return None if ms is None else 1000 * ms


def test_collections_and_compilations_are_those_of_gc_and_jit(tab):
    page = tab.visit(page_of(save_run))
    for chosen, rest, words in SELECTIONS.values():
        fragment, gc = address(page, chosen, rest), answer(save_run, "gc", *words)
        summary = gc["summary"]
        page.go(f"view=gc&{fragment}")
        assert {caption: Shown(figure) for caption, figure in page.figures().items()} == {
            "collections": summary["collections"],
            **{f"of generation {row['generation']}": row["collections"] for row in summary["generations"]},
            **({"that a sample landed in": len(gc["collections"])} if summary["estimated"] else {}),
            "paused, estimated" if summary["estimated"] else "paused": microseconds(summary["pause_ms"]),
            "of the time": summary["paused_percent"], "median pause": microseconds(summary["pause_p50_ms"]),
            "99th percentile": microseconds(summary["pause_p99_ms"]),
            "longest pause": microseconds(summary["max_pause_ms"]),
            "largest heap after": summary["max_heap_bytes"]}, words
        rows = page.rows("#view-gc")
        assert Shown(rows[0]["Pause"]) == microseconds(summary["max_pause_ms"])
        assert [Shown(row["Pause"]) for row in rows if row["Type"] != "pause"] == sorted(
            (microseconds(row["pause_ms"]) for row in gc["collections"]), reverse=True)

        jit = answer(save_run, "jit", *words)
        page.go(f"view=jit&{fragment}")
        assert [Shown(figure) for figure in page.figures().values()] == [
            len(jit["methods"]), microseconds(jit["summary"]["compile_ms"]), jit["summary"]["il_bytes"],
            jit["summary"]["native_bytes"]], words
        assert collections.Counter(page.column("#view-jit", "Method")) == collections.Counter(
            row["name"] for row in jit["methods"])
    page.go("view=gc")
    assert page.rows("#view-gc")[0].items() >= {"Pause": "80.0 ms", "Reason": "shared by collections 11 and 12"}.items()


def test_the_search_matches_what_focus_keeps(tab):
    page, whole = tab.visit(page_of(save_run)), answer(save_run, "report")["weight_us"]
    for typed, pattern in [("operator|", r"operator\|"), ("std::map::operator[]", "^std::map"), (INDEX, "^std::map"),
                           ("…map<…>::operator[]", "^std::map"), ("walk|peek", "walk|peek"), ("operator&|", "^$"),
                           ("operator+", r"operator\+")]:
        page.go(f"search={quote(typed)}")
        weight = answer(save_run, "report", "--focus", pattern)["weight_us"]
        share, amount = re.match(r"(\S+) matched \((.*?)\)", page.text("#matched")).groups()
        assert [Shown(share), Shown(amount)] == [100 * weight / whole, weight], typed


def test_health_is_that_of_info(tab):
    page, info = tab.visit(page_of(save_run), "view=health"), answer(save_run, "info")
    figures = page.figures()
    assert [Shown(figures[caption]) for caption in
            ("samples", "samples lost", "of the time in cut stacks", "processes", "threads")] == [
        info["samples"], info["lost"], 100 * info["truncated_us"] / info["weight_us"], len(info["processes"]),
        info["sampled_threads"]]
    assert set(page.texts("#view-health li")) >= {*info["warnings"], *info["notes"]}


def test_the_switches_start_on_managed_code_and_are_worked_by_hand(tab):
    page = tab.open(page_of(save_run), "view=functions")
    assert page.find("#only-managed").is_selected()
    assert not any("libc" in name for name in page.column("#functions", "Function"))
    page.find("#only-managed").click()
    assert page.text("#left-out") == "" and "libc.so.6+0x20" in page.column("#functions", "Function")
    page.find("#hide").send_keys("print1", Keys.ENTER)  # its letters are shortcuts elsewhere
    assert page.text("#left-out").startswith("No function to hide matches.") and "view=functions" in page.fragment()
    page.find("#only-module").send_keys("libc", Keys.ENTER)
    assert {name[0] for name in page.column("#functions", "Function")} == {"l", "["}
    assert "parse" in page.back().column("#functions", "Function")
    assert not page.find("#only-module").get_property("value")
    assert page.go("view=functions&module=none").text("#lines").startswith("Every frame of these stacks is left out")
    page.go("view=functions&hide=^(?!peek$)")
    assert (page.column("#functions", "Function")[0], page.text("#detail h2")) == ("[left out]", "peek")


def test_the_diff_of_stripped_builds_warns_of_its_one_row(tab):
    for folder, ms in ("before", 100), ("after", 300):
        made = Recording().library("/no/app", "a", "b")
        made.run("a;b", ms).run("a", 50, stop=synthetic.STOP_NO_RULE).save(folder)
    found = json.loads(harness.preprof("diff", "--json", "-o", "diff.html", "before", "after").stdout)
    page = tab.open("diff.html", "view=health")
    assert page.texts(".warnings li") == found["warnings"]
    assert "changes within it cannot be seen" in page.text(".warnings")
    assert page.texts(".notes li") == found["notes"] and "50 stacks are cut" in page.text(".notes")
