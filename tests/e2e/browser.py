"""Driving preprof's pages in headless Chromium."""
import contextlib
import os
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1300,900"]
ROW_PX = 18  # of the flame graph


@contextlib.contextmanager
def chromium(binary, driver_binary, *flags):
    """A Browser, with a profile of its own."""
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # As root it does not start with its sandbox.
        for flag in [*FLAGS, *flags, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
            options.add_argument(flag)
        with webdriver.Chrome(service=Service(driver_binary), options=options) as driver:
            yield Browser(driver)


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path, fragment=""):
        """Load a page afresh, and wait until it is shown or says that it cannot be."""
        self.driver.get("about:blank")
        self.driver.get(f"{Path(path).resolve().as_uri()}#{fragment}")
        self.wait(lambda: "cannot" in self.text("#loading")
                  or self.script("return performance.getEntriesByName('preprof-drawn').length"))
        return self

    def wait(self, condition):
        return WebDriverWait(self.driver, 60, poll_frequency=0.02).until(lambda _: condition())

    def script(self, source, *arguments):
        return self.driver.execute_script(source, *arguments)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """The text of each visible match."""
        return self.script("return [...document.querySelectorAll(arguments[0])]"
                           ".filter((found) => found.checkVisibility()).map((found) => found.textContent)", selector)

    def text(self, selector):
        return "".join(self.texts(selector))

    def column(self, table, number):
        return self.texts(f"{table} td:nth-child({number})")

    def figures(self):
        """The large figures of the view in front, by caption."""
        return dict(zip(self.texts(".cards dt"), self.texts(".cards dd")))

    def fragment(self):
        return self.driver.current_url.partition("#")[2]

    def errors(self):
        """What the console has reported since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

    def actions(self):
        return ActionChains(self.driver, duration=0)

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def point(self, actions, selector, across, y=None):
        """Move to a fraction of an element's width, and `y` pixels down it or else its middle."""
        box = self.find(selector).rect
        y = box["height"] / 2 if y is None else y
        actions.w3c_actions.pointer_action.move_to_location(round(box["x"] + across * box["width"]),
                                                            round(box["y"] + y))
        actions.w3c_actions.key_action.pause()
        return actions

    def drag(self, selector, start, end):
        actions = self.point(self.actions(), selector, start).click_and_hold()
        self.point(actions, selector, end).release().perform()

    def at_box(self, across, depth):
        """Actions that begin over a box of the flame graph, whose root has depth 0."""
        return self.point(self.actions(), "#flame canvas", across, (depth + 0.5) * ROW_PX)

    def box_tip(self, across, depth):
        """The lines that pointing at a box brings up."""
        self.at_box(across, depth).perform()
        return self.texts("#tip > div")

    def pixel(self, selector, across, y):
        """The red, green and blue of a point of a canvas."""
        return self.script("const [canvas, across, y] = arguments;"
                           "return [...canvas.getContext('2d').getImageData(across * canvas.width, y, 1, 1).data]",
                           self.find(selector), across, y)[:3]

    def box_color(self, across, depth):
        return self.pixel("#flame canvas", across, depth * ROW_PX + 1)

    def color(self, name):
        """The red, green and blue of one of the style sheet's colours."""
        value = self.script("return getComputedStyle(document.body).getPropertyValue(arguments[0])", f"--{name}")
        return list(bytes.fromhex(value.strip()[1:]))
