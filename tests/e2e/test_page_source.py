"""The source and the instructions in the page's panel of a function."""
import re

import pytest

import harness
from synthetic import Recording
from synthetic_code import SOURCE, load, work, write_source
from tabs import shared
from test_page import HOSTILE, export

WORK = "view=functions&search=^work$"


@shared
def work_page():
    return export(work())


def cells(tab, section):
    return tab.script("return [...document.querySelectorAll(arguments[0] + ' tbody tr')]"
                      ".map((row) => [...row.cells].map((cell) => cell.textContent))", section)


def weights(tab, section):
    return [row[:3] for row in cells(tab, section) if row[0]]


@pytest.mark.every_width
def test_lines_are_whole_and_in_their_context(tab):
    tab.visit(work_page(), WORK)
    assert [row[3] for row in cells(tab, "#lines")] == SOURCE.expandtabs(4).splitlines()[2:]
    assert weights(tab, "#lines") == [["40.0 ms", "40.0 ms", "6"], ["30.0 ms", "", "7"], ["40.0 ms", "40.0 ms", "8"]]
    assert [re.sub(" +", " ", row[4]) for row in cells(tab, "#instructions")] == [
        "xor eax, eax", "dec edi", "call 0x400100 <helper>", "jne 0x400002", "ret"]
    assert tab.script("return [...document.querySelectorAll('#detail, .listing')]"
                      ".every((box) => box.scrollWidth <= box.clientWidth)")


def test_they_follow_the_range_and_the_thread(tab):
    tab.visit(work_page(), f"{WORK}&threads=0&range=25000.60000")
    assert weights(tab, "#lines") == [["15.0 ms", "15.0 ms", "6"], ["30.0 ms", "", "7"]]
    assert weights(tab, "#instructions") == [
        ["5.00 ms", "5.00 ms", "6"], ["30.0 ms", "", "7"], ["10.0 ms", "10.0 ms", "6"]]
    tab.go(f"{WORK}&threads=1")
    assert weights(tab, "#lines") == weights(tab, "#instructions") == [["40.0 ms", "40.0 ms", "8"]]


@shared
def huge_pages():
    recording = Recording()
    source = write_source("".join(f"step({line}); // {HOSTILE}\n" for line in range(1, 20_001)))
    load(recording, "work", [("90", line) for line in range(1, 20_001)], source)
    for place in range(100, 2000, 100):
        recording.run(f"work@{place}", 10)
    page = export(recording.run("work@9999", 300).run("work@15000", 1))
    harness.preprof("export", "-o", "bare.html", "--no-source", "run")
    return page, page.with_name("bare.html")


def test_a_huge_function_takes_little_room_and_opens_on_its_hottest_line(tab):
    page, bare = huge_pages()
    tab.open(page, WORK)
    assert tab.text("#lines .heaviest code") == f"step(10000); // {HOSTILE}"
    assert len(cells(tab, "#lines")) == 21 * 7 and len(cells(tab, "#instructions")) == 20 * 9
    assert "1.00 ms is at other instructions" in tab.text("#instructions")
    box, row = tab.box("#lines .listing"), tab.box("#lines .heaviest")
    assert box["top"] < row["top"] < box["bottom"]

    tab.open(bare, WORK)
    assert {row[3] for row in cells(tab, "#lines")} == {""} and not tab.texts("#instructions")
