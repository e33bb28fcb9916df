"""The pages of `export --format html` and `diff -o`, in a browser, on recordings whose contents are known."""
import re
import shutil
from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

import harness
import synthetic
from synthetic import Recording
from synthetic_heap import RESIDENT, HeapFile, random_family
from tabs import shared
from test_measures import MEASURES, save_phases

HOSTILE = "</script><img src=x onerror=\"document.title='taken'\"><!--"


def export(*recordings):
    for recording in recordings:
        recording.save("run")
    harness.preprof("export", "-o", "page.html", "run")
    return Path("page.html").resolve()


def show(tab, *recordings, fragment=""):
    return tab.open(export(*recordings), fragment)


@shared
def app():
    """One second of `main`: parse, then render. A second thread works all along."""
    recording = Recording("app --serve").run("main;parse;lex", 300).run("main;parse;copy", 100)
    recording.run("main;render;copy", 500).run("main;render", 100).run("worker;walk;walk;walk", 1000, thread="helper")
    return export(recording)


@pytest.fixture
def page(tab):
    return tab.visit(app())


def label(page, name):
    return page.find(f'#lanes button[title^="{name}"]')


@pytest.mark.every_width
def test_boxes_are_as_wide_as_their_time(page):
    assert page.text("#title") == "app --serve"
    assert page.text("#selected") == "2.00 s in 2,000 samples" and not page.texts("#measure")
    assert page.box_tip(0.19, 2)[:2] == ["parse", "400 ms, 20.0%"]
    assert page.box_tip(0.21, 2)[:3] == ["render", "600 ms, 30.0%", "self 100 ms"]
    assert page.box_tip(0.44, 3)[0] == "copy"
    assert page.box_tip(0.46, 3) == []


def test_zoom_fills_the_width_and_is_kept_in_the_url(page):
    page.at_box(0.1, 2).click().perform()
    assert page.box_tip(0.9, 3)[:2] == ["lex", "300 ms, 15.0%"]
    zoomed = page.fragment()
    assert page.back().box_tip(0.9, 3)[0] == "walk"
    page.go(zoomed)
    assert page.box_tip(0.9, 3)[0] == "lex"
    page.find("#unzoom").click()
    assert page.box_tip(0.9, 3)[0] == "walk"


def test_search_gives_the_matched_share(page):
    for typed, matched in [("Parse", "0.0% matched (0)"), ("operator[", "0.0% matched (0)"),
                           ("parse|lex", "20.0% matched (400 ms)"),  # a stack counts once
                           ("^(lex|copy)$", "45.0% matched (900 ms)")]:
        page.visit(app()).press("/", typed)
        assert page.text("#matched") == matched
        assert (page.box_color(0.1, 3) == page.color("match")) == ("lex" in typed)
        link = page.fragment()
        assert page.go("").go(link).text("#matched") == matched


def test_enter_visits_the_matches_from_the_widest(page):
    page.press("/", "copy")
    for caller in "render", "parse", "render":
        page.press(Keys.ENTER)
        assert [page.box_tip(0.9, depth)[0] for depth in (2, 3)] == [caller, "copy"]


def test_inverted_view_merges_the_callers_of_a_function(page):
    page.find("#invert").click()
    assert page.box_tip(0.6, 1)[:2] == ["copy", "600 ms, 30.0%"]
    assert page.box_tip(0.6, 2)[:2] == ["render", "500 ms, 25.0%"]
    assert page.box_tip(0.78, 2)[:2] == ["parse", "100 ms, 5.0%"]


@pytest.mark.every_width
def test_range_and_threads_narrow_the_other_views(page):
    page.drag("#lanes .track", 0.5, 0.8)
    assert float(page.text("#selected").split()[0]) == pytest.approx(600, abs=6)
    assert page.box_tip(0.1, 2)[0] == "render"
    label(page, "main").click()
    page.find("#tab-functions").click()
    assert sorted(page.column("#functions", 3)) == ["copy", "main", "render"]
    link = page.fragment()
    page.go("").go(link)
    assert float(page.text("#selected").split()[0]) == pytest.approx(300, abs=3)
    page.find("#everything").click()
    assert page.text("#selected") == "2.00 s in 2,000 samples"


@pytest.mark.every_width
def test_table_sorts_and_shows_callers_and_callees(page):
    page.press("2")
    assert page.column("#functions", 3)[:3] == ["walk", "copy", "lex"]
    assert page.column("#functions", 2)[0] == "1.00 s50.0%"  # recursion counts once
    page.click("#functions tbody tr:nth-child(2)")
    assert page.column("#callers", 2) == ["render", "parse"]
    assert page.column("#callers", 1) == ["500 ms83.3%", "100 ms16.7%"]
    page.click("#callers tbody tr:nth-child(2)")
    assert page.column("#callees", 2) == ["lex", "copy"]
    page.find("#functions th:nth-child(3) button").click()
    assert page.column("#functions", 3) == ["copy", "lex", "main", "parse", "render", "walk", "worker"]


def test_keyboard_reaches_the_timeline_and_the_graph(tab):
    page = tab.open(app())

    def tab_to(selector):
        for _ in range(15):
            page.press(Keys.TAB)
            if page.has_focus(selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to("#lanes button")
    page.press(Keys.DOWN, Keys.SPACE, Keys.RIGHT)
    assert page.text("#selected") == "50.0 ms in 50 samples"
    page.press(Keys.ESCAPE, Keys.ESCAPE)
    tab_to("#flame")
    page.press(Keys.DOWN, Keys.DOWN, Keys.LEFT, Keys.ENTER)
    assert page.text("#cursor .name") == "parse"
    assert page.box_tip(0.9, 3)[0] == "lex"
    page.press("d")
    assert page.text("#detail h2") == "parse"


def test_dark_theme_repaints_the_graph(page):
    page.go("theme=light")
    light = page.box_color(0.1, 2)
    page.press("t")
    assert page.fragment() == "theme=dark"
    assert sum(page.box_color(0.1, 2)) < sum(light) - 150


def test_states_and_runtime_events_are_shown_and_narrowed(tab):
    recording = Recording(wall=True).run("main;work", 200).sample("main;wait", 600, activity=synthetic.BLOCKED)
    recording.sample("main;yield", 200, activity=synthetic.BLOCKED, mark=synthetic.TRAPPED_MARK)
    recording.collect(100, 10, generation=0)
    recording.collect(800, 200, generation=2)
    recording.compile(20, 5, "work")
    page = show(tab, recording)
    assert {"JIT", "trapped", "off CPU"} <= set(page.texts("#legend .key"))
    assert [page.box_color(0.3, 2), page.box_color(0.9, 2)] == [page.color("off-cpu"), page.color("trapped-frame")]
    assert page.texts("#lanes .lane .who")[:2] == ["GC", "JIT"]
    page.wait(lambda: len(page.texts(".track canvas")) == 3)
    assert page.pixel("#lanes > :nth-child(2) canvas", 0.9, 8) == page.color("gc-pause")
    assert [page.pixel("#lanes > :last-child canvas", x, 8) for x in (0.5, 0.9)] == [
        page.color("blocked"), page.color("trapped")]
    page.find("#states [name=blocked]").click()
    assert (page.text("#selected"), page.box_tip(0.3, 2)[0]) == ("400 ms in 201 samples", "work")
    page.find("#tab-gc").click()
    assert page.figures().items() >= {"collections": "2", "paused": "210 ms", "of the time": "21.0%"}.items()
    page.go("view=gc&range=300000.900000")
    assert page.figures().items() >= {"collections": "1", "paused": "100 ms", "of the time": "16.7%"}.items()
    assert page.text("#selected") == "600 ms in 2 samples"  # long samples are cut at the edges
    page.go("view=jit")
    assert page.figures().items() >= {"methods compiled": "1", "compile time": "5.00 ms"}.items()
    page.go("view=jit&range=22000.900000")
    assert page.figures().items() >= {"methods compiled": "1", "compile time": "3.00 ms"}.items()


def test_threads_are_grouped_by_process(tab):
    page = show(tab, Recording("first").run("a", 10), Recording("second").run("b", 20).run("c", 5, thread="other"))
    assert page.texts("#lanes .who") == ["second", "main", "other", "first", "main"]
    label(page, "second").click()
    assert page.text("#selected") == "25.0 ms in 25 samples"


def test_health_tells_of_lost_samples_and_cut_stacks(tab):
    recording = Recording().run("main", 75).run("leaf", 25, stop=synthetic.STOP_NO_RULE)
    recording.add(synthetic.COUNT, 50, [0, 7])
    page = show(tab, recording, fragment="view=health")
    assert page.figures().items() >= {"samples lost": "7", "of the time in cut stacks": "25.0%"}.items()
    assert re.search(r"\b7 samples", page.text(".warnings"))


def test_hostile_names_stay_text(tab):
    recording = Recording(HOSTILE.replace(" ", "/")).run([HOSTILE, HOSTILE, "bad\udcffbyte"], 50, thread=HOSTILE)
    recording.compile(1, 1, HOSTILE)
    page = show(tab, recording)
    Recording().run("main", 50).save("before")
    harness.preprof("diff", "-o", "diff.html", "before", "run")
    for path, views in ("page.html", ["functions", "jit"]), ("diff.html", ["functions"]):
        assert "onerror" not in Path(path).read_text()
        page.open(path, "width=after")
        assert page.box_tip(0.5, 1)[0] == HOSTILE
        assert page.box_tip(0.5, 3)[0] == "bad\ufffdbyte"
        for view in views:
            page.find(f"#tab-{view}").click()
            assert any(HOSTILE in row.values() for row in page.rows(f"#view-{view} .table"))
        assert page.script("return document.images.length") == 0
        assert page.driver.title.endswith("preprof")


def test_a_link_opens_on_what_was_chosen(page):
    page.drag("#lanes .track", 0.1, 0.8)
    label(page, "main").click()
    page.at_box(0.1, 2).click().perform()
    page.press("/", "^(lex|copy)$")

    def shown():
        return page.texts("#selected, #chosen, #matched, #cursor .name")

    before = shown()
    assert len(before) == 4 and all(before) and before[3] == "parse"
    page.open(app(), page.fragment())
    assert shown() == before


def test_mangled_link_shows_the_whole_profile(tab):
    page = tab.open(app(), "zoom=99999.x&range=9.3&threads=77&view=none&function=-1&sort=%ff&window=1")
    assert page.text("#selected") == "2.00 s in 2,000 samples"
    assert page.box_tip(0.1, 2)[0] == "parse"


def test_recording_without_samples_says_so(tab):
    assert "no samples" in show(tab, Recording()).text("#nothing")


def test_a_file_that_is_cut_anywhere_says_so(tab):
    whole = app().read_text()
    for mark in "--paper", 'id="tabs"', '"page/flame.js"', 'id="columns"', "main()":
        Path("cut.html").write_text(whole[:whole.index(mark) + 30])
        assert "cut short" in tab.open("cut.html").text("body")
    Path("damaged.html").write_text(re.sub(r'(id="columns".*?>).{8}', r"\1", whole))
    assert "damaged" in tab.open("damaged.html").text("body")
    tab.errors()  # a browser may tell of what it could not parse


def test_differential_graph_colours_what_changed_beyond_noise(tab):
    runs = {"b1": (100, 300, 100), "b2": (100, 300, 500), "a1": (300, 100, 200), "a2": (300, 100, 700)}
    for name, times in runs.items():
        recording = Recording()
        for function, ms in zip(("grows", "shrinks", "varies"), times):
            recording.run(["main", function], ms)
        recording.save(name)
    harness.preprof("diff", "-o", "diff.html", "b1", "b2", "vs", "a1", "a2")
    page = tab.open("diff.html", "theme=light")
    assert page.box_tip(0.1, 2)[:2] == ["grows", "+200 ms (+200.0%)"]
    assert page.box_tip(0.9, 2)[:2] == ["varies", "+150 ms (+50.0%), within noise"]
    grew, shrank, same = (page.box_color(x, 2) for x in (0.1, 0.4, 0.9))
    assert grew[0] > grew[2] + 50 and shrank[2] > shrank[0] + 50 and same == page.color("same")
    page.find("#width-after").click()
    assert page.box_tip(0.33, 2)[0] == "grows"
    page.press("2")
    assert page.column("#view-functions", 1)[:3] == ["+200 ms", "−200 ms", "~ +150 ms"]


@shared
def phases():
    """A real program's source file and its lines, and its page: as usual, with --no-source, and after an edit."""
    source = Path(shutil.copy(harness.ROOT / "tests/programs/views/phases.c", ".")).resolve()
    text = source.read_text()
    harness.preloaded(harness.build(source), 100, 100)
    harness.preprof("export", "-o", "usual.html")
    harness.preprof("export", "-o", "bare.html", "--no-source")
    source.write_text("\n" + text)
    harness.preprof("export", "-o", "edited.html")
    return source, text.splitlines()


def test_hot_lines_of_a_real_program(tab):
    source, _ = phases()

    def hottest_line(name):
        return tab.open(source.with_name(name), "view=functions&search=^spin$").text("#lines .heaviest code")

    assert hottest_line("usual.html").endswith("// the hot line") and "is not verified" in tab.text("#lines")
    assert hottest_line("bare.html") == "" and tab.texts("#lines .heaviest")
    assert hottest_line("edited.html") == "" and "does not fit the code that ran" in tab.text("#lines")
    assert str(source) in tab.find("#view-health").get_attribute("textContent")
    tab.press("1")
    assert tab.texts("#legend .key") == ["native", "inlined"]


def choose_measure(page, name):
    Select(page.find("#measure")).select_by_value(name)


def test_the_measure_is_a_choice_that_the_other_views_follow(tab):
    harness.preprof("export", "--measure", "peak", "-o", "page.html", save_phases())
    page = tab.open("page.html")
    assert page.text("#selected") == "5.30 kB held at the peak, after 20.0 ms, in 2 samples"
    assert page.box_tip(0.5, 2)[:2] == ["hold", "5.00 kB, 94.3%"]
    choose_measure(page, "allocations")
    page.find("#search").send_keys("churn")
    assert page.text("#matched") == "76.9% matched (10)"
    page.open("page.html", page.fragment()).find("#tab-functions").click()
    assert page.column("#functions", 3) == ["churn"]
    page.press("m")
    assert page.text("#selected") == "600 B not freed in 2 samples"
    choose_measure(page, "time")
    assert page.text("#selected") == "7.00 ms in 7 samples"


def test_a_lane_shows_the_heap_and_the_resident_memory(tab):
    made = HeapFile()
    made.add(RESIDENT, 0, [8000])
    made.free(60, made.allocate(40, "main;hold", 4000))
    made.end(100)
    page = show(tab)
    page.wait(lambda: page.texts(".tall canvas"))
    assert [page.pixel(".tall canvas", across, y) == page.color("heap") for across, y in
            [(0.3, 30), (0.5, 30), (0.5, 15), (0.7, 30)]] == [False, True, False, False]
    assert page.pixel(".tall canvas", 0.3, 0) == page.color("resident")
    page.point(page.actions(), ".tall .track", 0.5).perform()
    assert page.texts("#tip > div")[1:] == ["heap 4.00 kB", "resident 8.00 kB"]


def assert_agrees_with_report(page, fragment, *words):
    for measure in MEASURES:
        report = harness.figures("report", "--measure", measure, *words, "run")
        page.go(f"view=functions&measure={measure}&{fragment}")
        unit = "count" if measure == "allocations" else "bytes"
        shares = [share.replace("<0.1", "0.0") for share in page.texts("#functions td:nth-child(2) .bar > :last-child")]
        assert dict(zip(page.column("#functions", 3), shares)) == {
            row["function"]: f"{100 * row[f'total_{unit}'] / report[f'weight_{unit}'] + 1e-9:.1f}%"
            for row in report["functions"]}
        assert re.search(rf"\b{report['samples']:,} samples?$" if report["samples"] else "No", page.text("#selected"))


def test_the_heaps_measures_agree_with_the_command_line(tab):
    pids = list(random_family(1, interval=2000)[-1][1])
    page = show(tab)
    page.click(f'#lanes button[title*="process {pids[1]}"]')
    child = page.fragment().lstrip("#")
    page.find('#lanes button[title^="helper"]').click()
    helper = page.fragment().lstrip("#")
    assert_agrees_with_report(page, "")
    assert_agrees_with_report(page, "range=120500.180500", "--from", "120.5ms", "--to", "180.5ms")
    assert_agrees_with_report(page, child, "--pid", pids[1])
    assert_agrees_with_report(page, f"{helper}&range=20500.90500", "--thread", pids[0] + 1,
                              "--from", "20.5ms", "--to", "90.5ms")
    words = ["--from", "100.5ms", "--to", "170.5ms", "--ignore", "x"]
    harness.preprof("export", "-o", "page.html", *words, "run")
    assert_agrees_with_report(tab.open("page.html"), "", *words)


@shared
def long_history():
    made = HeapFile()
    for ms in range(210):
        made.churn(ms, "main;churn", 10, 1000)
        if ms == 77:
            made.free(77.9001, made.allocate(77.9, "main;spike", 5000))
            made.allocate(77.95, "main;leak", 70)
    made.end(100_000)
    return export()


def test_a_long_history_is_thinned_and_keeps_its_totals_and_its_peak(tab):
    page = tab.open(long_history())
    Path("run").symlink_to(long_history().with_name("run"))
    assert len(long_history().read_text().partition('id="document"')[2]) < 150_000
    assert "followed only to the nearest 25.0 ms" in page.find("#view-health").get_attribute("textContent")
    assert_agrees_with_report(page, "")
