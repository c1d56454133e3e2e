"""The browser's side of portal.py: tabs on a sweep's page, and a stand-in that sends the same requests."""

import contextlib
import threading
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qs, urljoin, urlsplit

from playwright.sync_api import Browser, BrowserContext, Page, Response, ViewportSize

# Chromium itself would otherwise call home.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
WINDOW: ViewportSize = {"width": 1440, "height": 900}
PATIENCE_MS = 600_000

# The most connections that Chromium opens to one host, less the live stream's.
CONNECTIONS = 5

CURVES = '.curves[aria-busy="false"] canvas'

# Notes in `drawn` when each selector first matched, in the frame after that change was painted.
WATCH = """
window.drawn = {};
performance.setResourceTimingBufferSize(100000);
window.afterPaint = () =>
  new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now() / 1000))));
const watcher = new MutationObserver(() => {
  for (const selector of [".trials tbody tr", '.curves[aria-busy="false"] canvas'])
    if (document.querySelector(selector)) drawn[selector] ??= afterPaint();
  if (Object.keys(drawn).length === 2) watcher.disconnect();
});
watcher.observe(document, { subtree: true, childList: true, attributes: true });
"""

# Adds the time of each frame to `stamps`, until that is null.
NOTE_FRAMES = """
window.stamps = [];
(function note() { stamps?.push(performance.now() / 1000) && requestAnimationFrame(note); })();
"""

FETCHES = """
performance.getEntriesByType("resource")
  .map((one) => [one.name, (performance.timeOrigin + one.startTime) / 1000, one.transferSize])
"""


def new_profile(browser: Browser) -> BrowserContext:
    context = browser.new_context(viewport=WINDOW)
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(WATCH)
    return context


def time_of(page: Page, selector: str) -> float:
    page.locator(selector).first.wait_for()
    return float(page.evaluate("selector => drawn[selector]", selector))


class Visit:
    """One tab in a new profile. Times are in seconds, and `received` counts its bytes so far."""

    def __init__(self, browser: Browser, link: str) -> None:
        self.page = new_profile(browser).new_page()
        self._bytes: dict[str, int] = {}
        self._answers: list[Response] = []
        network = self.page.context.new_cdp_session(self.page)
        network.on("Network.dataReceived", self._on_data)
        network.on("Network.loadingFinished", self._on_end)
        network.send("Network.enable")
        self.page.on("response", lambda answer: self._answers.append(answer))
        self.page.goto(link, wait_until="commit")

    def __enter__(self) -> "Visit":
        return self

    def __exit__(self, *_: object) -> None:
        self.page.context.close()

    def _on_data(self, event: dict[str, Any]) -> None:
        self._bytes[event["requestId"]] = self._bytes.get(event["requestId"], 0) + event["dataLength"]

    def _on_end(self, event: dict[str, Any]) -> None:
        self._bytes[event["requestId"]] = event["encodedDataLength"]

    @property
    def received(self) -> int:
        return sum(self._bytes.values())

    def time_until_drawn(self, best: int) -> float:
        # The summary is drawn before the table, since the table's request waits for it.
        seconds = time_of(self.page, ".trials tbody tr")
        self.page.get_by_role("region", name="Best trial").get_by_role("link", name=f"Job {best}").wait_for()
        self.page.locator(f'.trials tbody tr:first-child a[href="#/jobs/{best}"]').wait_for()
        return seconds

    def time_until_curves(self) -> float:
        return time_of(self.page, CURVES)

    def wait_for_importance(self) -> None:
        self.page.locator(".importance").wait_for()

    def time_sort(self, column: str) -> float:
        heading = self.page.locator(".trials thead").get_by_role("button", name=column, exact=True)
        click = "async (button) => -performance.now() / 1000 + (button.click(), await afterPaint())"
        return float(heading.evaluate(click))

    def frames_of_brushing(self, axis: str) -> list[float]:
        """The times between frames while a brush is drawn over a whole axis. It is cleared afterwards."""
        grip = self.page.get_by_role("group", name=axis, exact=True).locator(".grip")
        grip.scroll_into_view_if_needed()
        box = grip.bounding_box()
        assert box
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 2)
        self.page.mouse.down()
        self.page.evaluate(NOTE_FRAMES)
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"], steps=120)
        stamps: list[float] = self.page.evaluate("[stamps, stamps = null][0]")
        self.page.mouse.up()
        self.page.get_by_role("button", name=f"Clear the brush on {axis}").first.click()
        return [later - earlier for earlier, later in pairwise(stamps)]

    def time_all_curves(self, count: int) -> float:
        start = time.perf_counter()
        self.page.get_by_role("button", name="Show all").click()
        self.page.locator(f'.curves [aria-label="loss of {count:,} trials"]').wait_for()
        self.page.evaluate("afterPaint()")
        return time.perf_counter() - start

    def peaks(self) -> dict[int, float]:
        """The greatest value of each curve that has arrived, by its job."""
        answers = [answer.json() for answer in self._answers if "/v1/curves" in answer.url]
        return {curve["job"]: max(curve["values"]) for answer in answers for curve in answer["curves"]}


@dataclass
class Fetch:
    url: str
    seconds: float
    size: int


@contextlib.contextmanager
def tabs_open(browser: Browser, link: str, count: int) -> Iterator[list[Fetch]]:
    """Keeps loaded tabs open. Afterwards the list has what they fetched meanwhile, in order of time."""
    context = new_profile(browser)
    pages = [context.new_page() for _ in range(count)]
    for page in pages:
        page.goto(link)
        page.locator(".curves canvas").wait_for()
    for page in pages:
        page.locator(".importance").wait_for()
    start = time.time()
    fetches: list[Fetch] = []
    yield fetches
    made = (Fetch(url, at - start, size) for page in pages for url, at, size in page.evaluate(FETCHES))
    fetches += sorted((fetch for fetch in made if fetch.seconds >= 0), key=lambda fetch: fetch.seconds)
    context.close()


@contextlib.contextmanager
def replaying(link: str, fetches: list[Fetch]) -> Iterator[None]:
    """Reads the live stream, and sends `fetches` at their own pace, over and over."""
    headers = {"Authorization": f"Bearer {parse_qs(urlsplit(link).query)['token'][0]}"}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    over = threading.Event()

    def read(url: str) -> None:
        with opener.open(urllib.request.Request(url, headers=headers)) as answer:
            while answer.read1() and not over.is_set():
                pass

    def pace() -> None:
        with ThreadPoolExecutor(CONNECTIONS) as connections:
            sent = []
            while not over.is_set():
                start = time.monotonic()
                for fetch in fetches:
                    if over.wait(start + fetch.seconds - time.monotonic()):
                        break
                    sent.append(connections.submit(read, fetch.url))
        for request in sent:
            request.result()

    with ThreadPoolExecutor() as threads:
        tasks = [threads.submit(read, urljoin(link, "v1/live")), threads.submit(pace)]
        try:
            yield
        finally:
            over.set()
    for task in tasks:
        task.result()
