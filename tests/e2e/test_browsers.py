"""Browsers, whose sandboxes check for threads, trap system calls and catch crashes, load a local page."""
from pathlib import Path

import pytest

import browser
import harness

PAGE = "<body style='background: red'><script>document.write(6 * 7, ' apples')</script>"


@pytest.mark.parametrize("flags", [[], ["--no-sandbox"]], ids=["sandbox", "no-sandbox"])
def test_chromium_loads_a_page(folder, flags):
    Path("page.html").write_text(PAGE)
    done = harness.preprof("record", "--", harness.need("chromium"), *browser.FLAGS, *flags,
                           f"--user-data-dir={folder}/user", "--dump-dom", (folder / "page.html").as_uri())
    assert "42 apples" in done.stdout
    assert harness.time_ms(harness.folded(), "chromium") > 0


def test_firefox_loads_a_page(folder):
    Path("page.html").write_text(PAGE)
    pictures = []
    for name, launcher in ("bare", []), ("recorded", [harness.PREPROF, "record", "--"]):
        harness.run("mkdir", name)
        done = harness.run(*launcher, harness.need("firefox-esr"), "--headless", "--no-remote", "--offline",
                           "--profile", name, "--screenshot", folder / f"{name}.png",
                           (folder / "page.html").as_uri(),
                           env={"MOZ_DISABLE_NONLOCAL_CONNECTIONS": 1})
        assert "seccomp sandbox violation" not in done.stderr
        pictures.append(Path(f"{name}.png").read_bytes())
    assert pictures[0] == pictures[1]
    assert harness.time_ms(harness.folded(), "libxul") > 0
