"""Driving preprof's pages in headless Chromium and Firefox. Neither can look up a host."""
import contextlib
import itertools
import os
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1300,900",
         "--no-proxy-server", "--host-resolver-rules=MAP * ^NOTFOUND"]
# One process serves all the pages, and keeps none that was left. Either browser would otherwise also refuse to
# change the address more than 200 times in ten seconds.
QUICK_FLAGS = ["--disable-site-isolation-trials", "--disable-extensions", "--disable-software-rasterizer",
               "--disable-features=BackForwardCache,RenderDocument,SpareRendererForSitePerProcess,"
               "ProactivelySwapBrowsingInstance,PaintHolding,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI",
               "--disable-ipc-flooding-protection"]
QUICK_PREFERENCES = {"fission.autostart": False, "fission.bfcacheInParent": False, "places.history.enabled": False,
                     "dom.ipc.processPrelaunch.enabled": False, "browser.sessionhistory.max_total_viewers": 0,
                     "browser.newtab.preload": False, "browser.chrome.site_icons": False, "layout.frame_rate": 60,
                     "browser.translations.enable": False, "reader.parse-on-load.enabled": False,
                     "browser.pagethumbnails.capturing_disabled": True, "ui.prefersReducedMotion": 1,
                     "dom.navigation.locationChangeRateLimit.count": 0, "dom.navigation.navigationRateLimit.count": 0}
PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5,
               "network.connectivity-service.enabled": False,
               "services.settings.server": "data:,#remote-settings-dummy/v1",
               "general.smoothScroll": False}
HEIGHT_PX = 800  # of the page
ROW_PX = 18  # of the flame graph


@contextlib.contextmanager
def chromium(binary, driver_binary, *flags):
    """A Browser, with a profile of its own."""
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # Over a socket, the driver would probe for a route to the internet.
        options.add_argument("--remote-debugging-pipe")
        # As root it does not start with its sandbox.
        for flag in [*FLAGS, *QUICK_FLAGS, *flags, f"--user-data-dir={profile}",
                     *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
            options.add_argument(flag)
        with webdriver.Chrome(service=webdriver.chrome.service.Service(driver_binary), options=options) as driver:
            yield Chromium(driver)


@contextlib.contextmanager
def firefox(binary, driver_binary):
    """A Browser, with a profile of its own."""
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    options.add_argument("--headless")
    for name, value in {**PREFERENCES, **QUICK_PREFERENCES}.items():
        options.set_preference(name, value)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Only a privileged script can read the console.
        service = webdriver.firefox.service.Service(
            driver_binary, service_args=["--allow-system-access", "--profile-root", home], log_path=os.devnull,
            env={"PATH": os.defpath, "HOME": home, "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"})
        with webdriver.Firefox(service=service, options=options) as driver:
            yield Firefox(driver)


class Browser:
    def __init__(self, driver):
        self.driver = driver
        self.width = self.pointer = self.visited = None
        self.loads = itertools.count()

    def resize(self, width):
        """Give the page this many pixels across."""
        if width != self.width:
            self.set_size(width, HEIGHT_PX)
            self.wait(lambda: self.script("return innerWidth") == width)
            self.width = width
            self.settle()
        return self

    def open(self, path, fragment=""):
        """Load a page afresh, and wait until it is shown or says that it cannot be."""
        loads = next(self.loads)
        # Firefox's driver does not wait for a load if the page before has the same fragment.
        if fragment and loads:
            self.script("history.replaceState(null, '', '#-')")
        self.driver.get(f"{Path(path).resolve().as_uri()}?{loads}{fragment and '#'}{fragment}")
        self.driver.execute_async_script(
            "const isOver = () => performance.getEntriesByName('preprof-drawn').length"
            "  || document.getElementById('loading')?.innerText.includes('cannot');"
            "const look = () => (isOver() ? arguments[0]() : setTimeout(look, 4));"
            "look()")
        self.visited = None
        return self

    def visit(self, path, fragment=""):
        """Like `open`, for a file that does not change. Tests share one load, so they may not count on the history,
        on where Tab and the graph's cursor start, or on how far a list is scrolled."""
        if self.visited == path:
            self.script("document.activeElement.blur()")
            return self.go(fragment)
        self.open(path, fragment).visited = path
        return self

    def go(self, fragment):
        """Follow a link within the page, which is much quicker than loading it again."""
        # Setting location.hash would send the event too, at some later time.
        self.script("history.pushState(null, '', `#${arguments[0]}`); dispatchEvent(new Event('hashchange'))", fragment)
        return self

    def back(self):
        self.driver.execute_async_script(
            "addEventListener('hashchange', () => arguments[0](), {once: true}); history.back()")
        return self

    def settle(self):
        """Wait until what follows a change of size, or scrolling, has been drawn."""
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(() => arguments[0]()))")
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

    def rows(self, table, titles=True):
        """The rows that a table has drawn, each by the columns' titles. A cell gives its `title`, as a whole name."""
        return [dict(row) for row in self.script(
            "const table = document.querySelector(arguments[0]);"
            "const headings = [...table.querySelectorAll('th')].map((heading) => heading.textContent);"
            "return [...table.querySelectorAll('tbody tr')].map((row) =>"
            "  [...row.cells].map((cell, i) => [headings[i], arguments[1] && cell.title || cell.textContent]))",
            table, titles)]

    def column(self, table, which):
        """The texts of a column, by its title or by its number from 1."""
        if isinstance(which, str):
            return [row[which] for row in self.rows(table)]
        return self.texts(f"{table} td:nth-child({which})")

    def box(self, selector):
        """Where an element is in the window: its left, right, top, bottom, width and height."""
        return self.script("return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()", selector)

    def has_focus(self, selector):
        return self.script("return document.activeElement.matches(arguments[0])", selector)

    def figures(self):
        """The large figures of the view in front, by caption."""
        return dict(zip(self.texts(".cards dt"), self.texts(".cards dd")))

    def fragment(self):
        return self.script("return location.hash.slice(1)")

    def actions(self):
        return ActionChains(self.driver, duration=0)

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def point(self, actions, selector, across, y=None):
        """Move to a fraction of an element's width, and `y` pixels down it or else its middle."""
        box = self.box(selector)
        y = box["height"] / 2 if y is None else y
        place = round(box["x"] + across * box["width"]), round(box["y"] + y)
        # Firefox sends no event for a move to where the pointer is.
        self.pointer = (place[0], place[1] + (place == self.pointer))
        actions.w3c_actions.pointer_action.move_to_location(*self.pointer)
        actions.w3c_actions.key_action.pause()
        return actions

    def click(self, selector):
        """Click the middle of an element with the pointer. Firefox's own `click` refuses the row of a table."""
        self.script("document.querySelector(arguments[0]).scrollIntoView({block: 'nearest'})", selector)
        self.point(self.actions(), selector, 0.5).click().perform()
        return self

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
        return self.script("const [selector, across, y] = arguments, canvas = document.querySelector(selector);"
                           "return [...canvas.getContext('2d').getImageData(across * canvas.width, y, 1, 1).data]",
                           selector, across, y)[:3]

    def box_color(self, across, depth):
        return self.pixel("#flame canvas", across, depth * ROW_PX + 1)

    def color(self, name):
        """The red, green and blue of one of the style sheet's colours."""
        value = self.script("return getComputedStyle(document.body).getPropertyValue(arguments[0])", f"--{name}")
        return list(bytes.fromhex(value.strip()[1:]))


class Chromium(Browser):
    def set_size(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def errors(self):
        """What the console has reported since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]


class Firefox(Browser):
    def set_size(self, width, height):
        across, down = self.script("return [outerWidth - innerWidth, outerHeight - innerHeight]")
        self.driver.set_window_size(width + across, height + down)

    def errors(self):
        """What the console has reported of pages since the last call."""
        self.driver.set_context("chrome")
        try:
            return self.script(
                "const messages = Services.console.getMessageArray(); Services.console.reset();"
                "return messages.filter((one) => one instanceof Ci.nsIScriptError && one.flags === one.errorFlag"
                "  && /^(file|data):/.test(one.sourceName)).map((one) => one.errorMessage)")
        finally:
            self.driver.set_context("content")
