"""The fixture `tab`: a test that takes it runs in each browser, and with the mark `every_width`, at each width."""
import contextlib
import functools
import os
import shutil
import tempfile

import pytest

import harness

WIDTHS = [600, 900, 1280]
# Of the tests to which width does not matter.
USUAL_WIDTHS = {"chromium": 1280, "firefox": 900}
running = {}
closing = contextlib.ExitStack()


def parametrize(metafunc):
    if "tab" in metafunc.fixturenames:
        is_wide = metafunc.definition.get_closest_marker("every_width")
        cases = [(name, width) for name, usual in USUAL_WIDTHS.items() for width in (WIDTHS if is_wide else [usual])]
        metafunc.parametrize("tab", cases, ids=[f"{name}-{width}" for name, width in cases], indirect=True)


def place(item):
    """The browser and the width of a test. Tests are put in this order, so that each browser starts once."""
    return item.callspec.params.get("tab", ("", 0)) if hasattr(item, "callspec") else ("", 0)


def close_unless_needed(next_item):
    """An idle browser would take time from the tests that follow."""
    if next_item is None or place(next_item)[0] not in running:
        running.clear()
        closing.close()


def start(name):
    import browser  # Selenium is needed only by the tests of the page

    if name == "chromium":
        return browser.chromium(harness.need("chromium"), harness.need("chromedriver"))
    driver = shutil.which("geckodriver", path=f"{harness.TOOLS}/geckodriver/bin") or harness.need("geckodriver")
    return browser.firefox(harness.need("firefox-esr"), driver)


@pytest.fixture
def tab(request):
    """A browser whose console must stay clear. It reports every request too, since the page forbids them."""
    name, width = request.param
    if name not in running:
        running[name] = closing.enter_context(start(name))
    yield running[name].resize(width)
    assert running[name].errors() == []


def shared(make):
    """Run `make` once for all browsers and widths, in a folder that stays. Paths that it returns must be absolute."""
    folders = []  # each is removed when Python exits

    @functools.cache
    @functools.wraps(make)
    def once(*arguments):
        folders.append(tempfile.TemporaryDirectory(prefix="preprof-shared-"))
        os.chmod(folders[-1].name, 0o777)
        with contextlib.chdir(folders[-1].name):
            return make(*arguments)

    return once
