"""How a browser reaches the portal, stays live, and learns that it no longer is."""

import contextlib
import os
import select
import signal
import socket
import socketserver
import threading
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect


@contextlib.contextmanager
def relay(link, strip=b""):
    """Yields another local port that leads to the link's, as `ssh -L` makes one.

    With `strip`, it takes that prefix off each request's path, as a reverse proxy may.
    """

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                contextlib.suppress(OSError),
                socket.create_connection(("127.0.0.1", urlsplit(link).port)) as far,
            ):
                near = self.request
                method, _, rest = near.recv(65536).partition(b" ")
                if not rest.startswith(strip):
                    return
                far.sendall(method + b" /" + rest.removeprefix(strip).removeprefix(b"/"))
                while True:
                    source = select.select([near, far], [], [])[0][0]
                    if not (data := source.recv(65536)):
                        return
                    (far if source is near else near).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def status(page):
    return page.get_by_role("status", name="Connection")


def test_the_token_leaves_the_address_bar_and_the_view_survives_a_reload(herd, portal):
    job = herd.submit("--", "echo", "hello")
    link = portal.link()
    page = portal.open(f"jobs/{job}", link=link)
    assert page.url == f"{link.partition('?')[0]}#/jobs/{job}"
    page.reload()
    expect(page.get_by_role("log")).to_contain_text("hello")
    assert page.evaluate("document.cookie") == ""


@pytest.mark.parametrize(
    ("path", "strip"),
    [("/", ""), ("/me/herd/", ""), ("/me/herd", ""), ("/me/herd/", "/me/herd"), ("/me/herd", "/me/herd")],
)
def test_the_link_works_through_a_forwarded_port_and_under_a_prefix(herd, portal, path, strip):
    job = herd.submit("--", "sh", "-c", f"echo hello; {herd.gate().shell}")
    link = portal.link()
    with relay(link, strip.encode()) as port:
        page = portal.open(f"jobs/{job}", link=f"http://localhost:{port}{path}?{urlsplit(link).query}")
        page.reload()
        expect(page.get_by_role("log")).to_contain_text("hello")
        page.get_by_role("button", name=f"Cancel job {job}").click()
        page.get_by_role("button", name="Cancel the job").click()
        expect(page.get_by_role("button", name=f"Retry job {job}")).to_be_visible()
        page.close()


def test_ten_tabs_are_all_live_also_once_the_first_has_closed(herd, portal):
    link = portal.link()
    tabs = [portal.open("jobs", link=link) for _ in range(10)]
    for name in ("one", "two"):
        herd.submit("--name", name, "--", "true")
        for tab in tabs:
            expect(tab.get_by_role("row").filter(has_text=name)).to_contain_text("succeeded")
        tabs.pop(0).close()


def test_a_page_says_when_the_daemon_is_gone_and_a_new_link_mends_it(herd, portal):
    herd.submit("--name", "survivor", "--", *herd.gate().command)
    link = portal.link()
    page = portal.open("jobs", link=link)
    portal.expect_error("net::ERR_|status of 401")
    herd("daemon", "stop")
    expect(page.get_by_role("alert")).to_contain_text("The daemon does not answer")
    expect(status(page)).to_have_text("Offline")
    expect(page.get_by_role("link", name="survivor")).to_be_visible()

    new_link = portal.link("--port", urlsplit(link).port)
    expect(page.get_by_role("alert")).to_contain_text("This link has expired")
    portal.open(link=new_link)
    herd.submit("--name", "newcomer", "--", "true")
    expect(page.get_by_role("link", name="newcomer")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_daemon_that_hangs_is_noticed_and_the_page_recovers_with_it(herd, portal):
    page = portal.open()
    daemon = herd.daemon_pid()
    os.kill(daemon, signal.SIGSTOP)
    try:
        expect(page.get_by_role("alert")).to_contain_text("The daemon does not answer")
    finally:
        os.kill(daemon, signal.SIGCONT)
    expect(status(page)).to_have_text("Live")


def test_a_hidden_tab_leaves_the_stream_to_a_visible_one_and_asks_for_nothing(herd, portal):
    def set_hidden(page, hidden):
        # A headless browser has no windows that could cover each other.
        page.evaluate(f"Object.defineProperty(document, 'hidden', {{ value: {hidden}, configurable: true }})")
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    gate = herd.gate()
    job = herd.submit("--", "sh", "-c", f"echo early; {gate.shell}; echo late")
    first, second = portal.open(f"jobs/{job}"), portal.open(f"jobs/{job}")
    expect(first.get_by_role("log")).to_contain_text("early")
    with second.expect_request("**/v1/live"):
        set_hidden(first, "true")
    second.wait_for_event("response", lambda response: "/log?" in response.url)
    gate.open()
    expect(second.get_by_role("log")).to_contain_text("late")
    expect(first.get_by_role("button", name=f"Retry job {job}")).to_be_visible()
    assert "late" not in first.get_by_role("log").text_content()
    set_hidden(first, "false")
    expect(first.get_by_role("log")).to_contain_text("late")
