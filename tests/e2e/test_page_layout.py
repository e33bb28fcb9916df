"""What the page can show must be legible in a window of any width."""
import json
import random
import re
from pathlib import Path

import pytest

import harness
from synthetic import Recording
from tabs import shared
from test_page import export

STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
LAYOUTS = ["Linear", "Sorted", "Hashed"]
# Names, each with what must be left of it, however narrow the table.
TELLING = {
    **{f"market::storage::Index<{STRING}, std::vector<{STRING}, std::allocator<{STRING} > >, market::{layout}, 64>"
       "::lookup": [layout, "lookup"] for layout in LAYOUTS},
    **{f"std::__find_if<std::pair<{STRING}, std::tuple<{STRING}, {scope}::Node> >*, std::less<{STRING} > >":
       [f"{scope}::Node", "__find_if"] for scope in ("ast", "dom")},
    **{f"com.example.enterprise.{wire}.transport.implementation.internal.pooling.adaptive.handlers.inbound.framing"
       ".Connection.read": [wire, "read"] for wire in ("tcp", "udp")},
    f"std::ostream_iterator<{STRING}, {STRING} >::operator<< <{STRING} >": ["operator<<"],
    "unpaired<" * 500: ["unpaired<"],
}
REASON = "full heap"


@shared
def templates():
    """The pages of a profile and of a diff, with every kind of table."""
    recording = Recording()
    for name in TELLING:
        recording.run(["main", name], 30)
        recording.compile(1, 1, name)
    recording.collect(10, 5, generation=1)
    page = export(recording)
    harness.preprof("diff", "-o", "diff.html", Recording().run("main", 50).save("before"), "run")
    return page, Path("diff.html").resolve()


def legible_names(page, table):
    """By name, the text of each cell that is in view from side to side and does not overflow."""
    return dict(page.settle().script("""
        const {left, right} = document.querySelector(`${arguments[0]} .table`).getBoundingClientRect();
        return [...document.querySelectorAll(`${arguments[0]} td.name`)].filter((cell) => {
          const box = cell.getBoundingClientRect();
          return box.left >= left && box.right <= Math.min(right, innerWidth) + 1
            && cell.scrollWidth <= cell.clientWidth;
        }).map((cell) => [cell.title, cell.textContent])""", table))


def assert_told_apart(shown):
    assert {name: [part for part in parts if part in shown.get(name, "")] for name, parts in TELLING.items()} == TELLING


@pytest.mark.every_width
def test_names_get_the_room_and_keep_what_tells_them_apart(tab):
    profile, diff = templates()
    tab.open(profile)
    for fragment, table in ("view=functions", "#functions"), ("view=functions&search=^main$", "#callees"), (
            "view=jit", "#view-jit"):
        assert_told_apart(legible_names(tab.go(fragment), table))
        assert tab.box(f"{table} th.name")["width"] >= min(0.45 * tab.box(table)["width"], 300)
    assert legible_names(tab.go("view=gc"), "#view-gc") == {REASON: REASON}
    assert tab.script("return document.documentElement.scrollWidth") == tab.width
    assert_told_apart(legible_names(tab.open(diff, "view=functions"), "#view-functions"))


def test_names_follow_the_width_of_the_window(tab):
    tab.resize(1280).open(templates()[0], "view=jit")
    wide = legible_names(tab, "#view-jit")
    narrow = legible_names(tab.resize(600), "#view-jit")
    assert_told_apart(narrow)
    assert sum(map(len, narrow.values())) < sum(map(len, wide.values()))


def test_a_box_and_a_heading_keep_what_tells_their_name_apart(tab):
    page = tab.open(templates()[0], "search=Hashed&zoom=match")
    assert re.search("Hashed.*lookup$", page.text("#cursor .name"))
    assert "Hashed" in page.click("#open").text("#detail h2")
    assert page.text("#detail details").endswith(next(name for name in TELLING if "Hashed" in name))


def test_any_name_is_found_by_each_of_its_shorter_forms(tab):
    chance = random.Random(1)
    words = ["a", "Node", "std", "::", ".", "/", "<", ">", "(", ")", "[]", ", ", " ", "operator<", "operator()",
             "|", "*"]

    def nested(depth):
        arguments = ", ".join(nested(depth - 1) for _ in range(chance.randrange(depth + 1)))
        return "::".join(chance.sample(words[:3], 2)) + (arguments and f"<{arguments}>")

    names = [f"{nested(3)}::get" for _ in range(40)]
    names += ["".join(chance.choices(words, k=chance.randrange(1, 14))) + "f" for _ in range(200)]
    # The page's modules, with a script that uses them in place of the page's own.
    modules = re.search(r'(?s)<script type="importmap">.*?</script>', templates()[0].read_text())[0]
    Path("names.html").write_text(f"""<!doctype html><meta charset="utf-8">{modules}<script type="module">
        import {{ formsOf, learnNames }} from "page/names.js";
        import {{ searchFor }} from "page/patterns.js";
        const names = {json.dumps(names)};
        try {{
          learnNames(names);
          document.body.textContent = JSON.stringify(names.flatMap((name) =>
            formsOf(name).filter((form) => !searchFor(form, names)?.test(name)).map((form) => [name, form])));
        }} finally {{
          performance.mark("preprof-drawn");
        }}</script><body>""")
    assert json.loads(tab.open("names.html").script("return document.body.textContent")) == []
