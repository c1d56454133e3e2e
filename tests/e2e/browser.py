"""Drives the portal in the system's Chromium. The `portal` fixture gives a test one `Portal`.

The page's policy forbids `eval`, and so Playwright's `wait_for_function`. Use `expect`, or `wait_until`.
"""

import re
import shutil
from urllib.parse import urlsplit

import pytest
from harness import PATIENCE
from playwright.sync_api import expect, sync_playwright

# Chromium itself would otherwise call home.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
WIDE, NARROW = {"width": 1280, "height": 900}, {"width": 380, "height": 800}

expect.set_options(timeout=PATIENCE * 1000)


def origin_of(url):
    return urlsplit(url)._replace(path="", query="", fragment="").geturl()


def overflows(page):
    """Whether the page as a whole scrolls sideways."""
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


class Portal:
    """One browser profile. The test fails if any of its tabs logs an error, which a violation of the
    content security policy does too, throws one, or asks an origin that the test did not open.
    """

    def __init__(self, herd, context):
        self.herd = herd
        self.context = context
        self._origins = set()
        self._expected = []
        self._errors = []
        self._requests = []
        context.set_default_timeout(PATIENCE * 1000)
        context.on("console", self._on_console)
        context.on("weberror", lambda error: self._errors.append(f"thrown: {error.error.stack}"))
        context.on("request", lambda request: self._requests.append(request.url))

    def _on_console(self, message):
        if message.type == "error":
            self._errors.append(f"{message.text} ({message.location['url']})")

    def link(self, *options):
        """What `gpuherd portal` prints. Set up the cards first, since this starts the daemon."""
        return self.herd.json("portal", *options)["url"]

    def open(self, view="", *, link=None, size=WIDE, scheme="light"):
        """A new tab on a view such as `jobs/7`, once it is live."""
        link = link or self.link()
        self._origins.add(origin_of(link))
        page = self.context.new_page()
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        page.goto(f"{link}#/{view}")
        expect(page.get_by_role("status", name="Connection")).to_have_text("Live")
        return page

    def expect_error(self, pattern):
        """Allows console errors that match, such as the one that Chromium logs for each refused request."""
        self._expected.append(pattern)

    def close(self):
        for page in self.context.pages:
            page.evaluate("0")  # Its events arrive only during a call.
        errors, requests = list(self._errors), list(self._requests)
        self.context.close()
        assert [error for error in errors if not any(re.search(one, error) for one in self._expected)] == []
        assert {origin_of(url) for url in requests if not url.startswith(("data:", "blob:"))} <= self._origins


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "there is no chromium on PATH; ./dev test installs it"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def portal(herd, chromium):
    portal = Portal(herd, chromium.new_context())
    yield portal
    portal.close()
