"""Finding things on the page, and its pointer, keyboard and history."""
import re

import pytest
from selenium.webdriver.common.keys import Keys

from synthetic import Recording
from tabs import shared
from test_measures import save_phases
from test_page import app, export, phases

SLOW = "unit_15.c"
DEEP = [f"level_{depth}" for depth in range(70)]


@shared
def build():
    """Thirty compilers, one after the other, whose commands differ late. The last has a second thread."""
    options = " ".join(f"-DOPTION_{number}=1" for number in range(30))
    compilers = [Recording(f"/usr/lib/gcc/cc1 {options} src/engine/modules/unit_{number:02}.c -O2",
                           pid=2000 + 10 * number, start_ms=10 * (number - 1))
                 .run("main;parse", 400 if number == 15 else 10) for number in range(1, 31)]
    compilers[-1].run("main;write", 5, thread="writer of output")
    compilers[14].collect(300, 40, generation=0)
    return export(*compilers)


@shared
def haystack():
    """`needle` is deep, `speck` is too narrow to draw, and `relay` has no time of its own."""
    recording = Recording().sample(["main", *DEEP, "needle"], 1000).sample("main;speck", 0.2)
    recording.sample("main;relay;send", 500).sample("main;relay;receive", 300).sample("main;other;relay;send", 100)
    for number in range(400):
        recording.sample(f"main;many;leaf_{number}", 1 - number / 1000)
    return export(recording)


def headings(page):
    return page.script("return [...document.querySelectorAll('.process')].map((row) =>"
                       "  ['.busy', '.command'].map((part) => row.querySelector(part).textContent))")


@pytest.mark.every_width
def test_the_busiest_process_is_first_with_its_time_and_its_file(tab):
    page = tab.open(build())
    assert headings(page)[0] == ["400 ms", f"…/{SLOW} …"]
    assert page.script("return [...document.querySelectorAll('.process:first-child span, .who')]"
                       ".every((part) => part.scrollWidth <= part.clientWidth)")
    page.click(".process button")
    assert page.text("#chosen") == f"process cc1 2150 …/{SLOW} …"
    assert page.box("#chosen")["right"] <= page.width
    page.click("#order")
    assert SLOW in headings(page)[14][1]


def test_search_finds_processes_and_threads(tab):
    page = tab.open(build())
    page.press("/", "unit_2")
    assert "unit_20.c" in headings(page)[0][1]
    assert page.text("#choose-found") == "Choose 10 processes"
    page.click("#choose-found")
    assert (page.text("#chosen"), page.text("#selected")) == ("10 processes", "100 ms in 100 samples")
    page.press("/", "writer")
    assert page.text("#lanes > :nth-child(2) .found .who") == "writer of output"
    page.click("#choose-found")
    assert page.text("#chosen") == "thread writer of output 2301 of cc1"


@pytest.mark.every_width
def test_a_click_selects_a_pause_and_a_drag_may_start_on_a_heading(tab):
    page = tab.open(build(), "window=0.500000")
    page.point(page.actions(), "#lanes > :nth-child(2) .track", 0.64).click().perform()
    assert page.fragment() == "window=0.500000&range=300000.340000"
    page.point(page.actions(), "#lanes > :nth-child(2) .track", 0.2).click().perform()
    assert page.fragment() == "window=0.500000"
    page.drag(".process .command", 0.5, 1)
    assert "range=" in page.fragment() and "threads=" not in page.fragment()
    dragged = page.fragment().partition("range=")[2]
    page.press("z")  # the timeline has the keyboard
    assert f"window={dragged}" in page.fragment()


def shows_a_match(page):
    return page.settle().script(
        "const canvas = document.querySelector('#flame canvas');"
        "const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);"
        "return new Uint32Array(data.buffer).includes(arguments[0])",
        int.from_bytes(bytes([*page.color("match"), 255]), "little"))


@pytest.mark.every_width
def test_what_is_found_is_in_view(tab):
    page = tab.open(haystack())
    assert not shows_a_match(page)
    for inverted, name in ("", "needle"), ("", "speck"), ("1", "speck"), ("1", "level_0"):
        assert shows_a_match(page.go(f"inverted={inverted}&search={name}"))
        page.go(f"view=functions&inverted={inverted}&search={name}").click("#find")
        assert shows_a_match(page)
        assert (page.text("#cursor .name"), page.text("#step")) == (name, "1 of 1")


def test_stepping_is_counted_and_reaches_callers_in_the_inverted_graph(tab):
    page = tab.open(haystack(), "inverted=1")
    page.press("/", "relay")
    assert page.text("#step") == "2 matches"
    for step, weight in ("1 of 2", "600 ms"), ("2 of 2", "300 ms"), ("1 of 2", "600 ms"):
        page.press(Keys.ENTER)
        assert page.text("#step") == step
        assert page.text("#cursor").startswith(f"relay{weight}")
    assert page.click("#previous").text("#step") == "2 of 2"


def test_the_panel_shows_the_marked_row_which_is_in_view(tab):
    def assert_both_show(name):
        assert (page.text("#detail h2"), page.text("#functions [aria-current=true] .name")) == (name, name)
        row, table = page.box("#functions [aria-current=true]"), page.box("#functions")
        assert table["top"] <= row["top"] and row["bottom"] <= table["bottom"] + 1

    page = tab.open(haystack(), "view=functions").click("#functions tbody tr:nth-child(2)")
    assert_both_show("send")
    page.press("/", "leaf_399")
    assert_both_show("leaf_399")
    page.click("#callers tbody tr")  # which the search does not find, and is far down the table
    assert_both_show("many")
    page.wait(lambda: page.script("const table = document.querySelector('#functions .table'); table.scrollTop = 0;"
                                  "return table.querySelector('td.name').title === 'needle'"))
    page.go("view=functions&sort=Total")
    assert_both_show("main")


def test_the_focus_follows_the_view(tab):
    page = tab.open(app())
    page.press("2", Keys.DOWN)
    assert page.text("#detail h2") == "copy"
    page.press("1", Keys.DOWN, Keys.ENTER)
    assert page.text("#cursor .name") == "main"
    page.click("#unzoom")  # which then goes away
    assert page.has_focus("#flame")
    page.press(Keys.DOWN, "d")
    assert page.back().has_focus("#flame")
    page.drag("#lanes .track", 0.5, 0.8)
    dragged = page.fragment()
    page.press(Keys.LEFT)
    assert page.fragment() != dragged


def test_back_undoes_one_action(tab):
    page = tab.open(app())
    page.at_box(0.1, 2).click().perform()
    zoomed = page.fragment()
    page.press("/", "lex")
    searched = page.fragment()
    page.press(Keys.ENTER)
    assert [page.back().fragment() for _ in range(3)] == [searched, zoomed, ""]


def test_a_box_and_a_caller_name_their_lines(tab):
    source, lines = phases()
    page = tab.open(source.with_name("usual.html"), "search=^first$&zoom=match")
    number, text = re.search(r"of it at phases.c:(\d+) \(unverified\): (\S+)", page.text("#cursor")).groups()
    assert text == lines[int(number) - 1].strip() == "spin(ms);"
    [caller] = page.click("#open").rows("#callers")
    assert lines[int(caller["Mostly at"].removeprefix("phases.c:")) - 1].strip().startswith("first(")


def test_the_memory_lane_leads_to_what_was_not_freed(tab):
    save_phases()
    assert tab.open(export()).click(".memory").text("#selected") == "600 B not freed in 2 samples"
