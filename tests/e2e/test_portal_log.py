"""A job's log in the portal."""

import re
import sys
import textwrap

from harness import GIB, MIB, wait_until
from playwright.sync_api import expect


def python_job(herd, code, *gates):
    """In `code`, `out(b"…")` prints and `gate(n)` waits for the nth of `gates`."""
    preamble = """
        import os, subprocess, sys
        def out(data): os.write(1, data)
        def gate(n): subprocess.run(sys.argv[1 + n], shell=True)
    """
    program = textwrap.dedent(preamble) + textwrap.dedent(code)
    return herd.submit("--", sys.executable, "-c", program, *(gate.shell for gate in gates))


def lines_of(page):
    return page.get_by_role("log").locator(".lines").text_content().splitlines()


def until_lines(page, lines):
    wait_until(lambda: lines_of(page) == lines, lambda: f"{lines}, in {str(lines_of(page))[-2000:]}")


def color_of(page, text, property="color"):
    css = (
        page.get_by_role("log").get_by_text(text, exact=True).evaluate(f"e => getComputedStyle(e).{property}")
    )
    return tuple(map(int, re.findall(r"\d+", css)[:3]))


def test_a_log_is_shown_as_a_terminal_would_show_it_and_never_as_markup(herd, portal):
    code = r"""
        out(b"\x1b[31mred\x1b[0m \x1b[38;5;21mblue\x1b[m \x1b[38;2;255;255;255mwhite\x1b[0m ")
        out(b"\x1b[38;5;16mblack\x1b[39m \x1b[48;2;0;90;0mon green\x1b[0m\r\n")
        out(b"<script>alert(1)</script> \xff <img src=x>\n")
        out(b"\x1b]0;title\x07\x1b]8;;file:///x\x1b\\link\x1b]8;;\x1b\\\x1b[?25l\x1b[2J\x1b(B\x07\n")
        out(b"a long first frame\r\x1b[Kshort\n" b"12345\rab\x08c\n")
        out(b"split \x1b[3")
        gate(0)
        out(b"2mescape\x1b[0m, split \xe2\x82")
        gate(1)
        out(b"\xac\n")
    """
    gates = herd.gate(), herd.gate()
    page = portal.open(f"jobs/{python_job(herd, code, *gates)}")
    above = [
        "red blue white black on green",
        "<script>alert(1)</script> \ufffd <img src=x>",
        "link",
        "short",
        "ac345",
    ]
    until_lines(page, [*above, "split "])
    gates[0].open()
    until_lines(page, [*above, "split escape, split "])
    gates[1].open()
    until_lines(page, [*above, "split escape, split €"])

    for text, strongest in {"red": 0, "escape": 1, "blue": 2}.items():
        color = color_of(page, text)
        assert color[strongest] > 1.3 * sorted(color)[1], text
    assert color_of(page, "on green", "backgroundColor") == (0, 90, 0)
    assert max(color_of(page, "white")) < 128 and color_of(page, "black") == (0, 0, 0)
    page.emulate_media(color_scheme="dark")
    wait_until(lambda: min(color_of(page, "black")) > 110 and color_of(page, "white") == (255, 255, 255))


def test_nested_tqdm_bars_show_their_latest_state(herd, portal):
    code = """
        from tqdm import trange
        style = dict(mininterval=0, miniters=1, bar_format="{desc} {n}/{total}")
        print("starting")
        for epoch in trange(3, desc="epochs", **style):
            for batch in trange(50, desc="batches", leave=False, **style):
                if (epoch, batch) == (1, 20):
                    gate(0)
        print("done")
    """
    gate = herd.gate()
    page = portal.open(f"jobs/{python_job(herd, code, gate)}")
    until_lines(page, ["starting", "epochs 1/3", "batches 20/50"])
    gate.open()
    wait_until(lambda: [line.strip() for line in lines_of(page)] == ["starting", "epochs 3/3", "done"])


def test_a_long_log_follows_its_end_unless_scrolled_up_and_pages_to_its_start(herd, portal):
    code = r"""
        for n in range(20000):
            out(b"line %d %s\n" % (n, b"." * 40))
        gate(0)
        out(b"more\n" * 50 + b"epoch=1 news=1\n")
        gate(1)
    """
    more = herd.gate()
    page = portal.open(f"jobs/{python_job(herd, code, more, herd.gate())}")
    log = page.get_by_role("log")

    def numbers():
        shown = [int(line.split()[1]) for line in lines_of(page) if line.endswith("." * 40)]
        assert shown == list(range(shown[0], shown[-1] + 1))
        return shown

    def is_at_bottom():
        return log.evaluate(
            "log => log.scrollTop > 0 && log.scrollHeight - log.scrollTop - log.clientHeight < 2"
        )

    expect(log).to_contain_text("line 19999 ")
    wait_until(is_at_bottom)
    log.evaluate("log => log.scrollTop = 500")
    expect(page.get_by_role("button", name="Follow")).to_be_visible()
    more.open()
    expect(page.get_by_role("img", name="news by step")).to_be_visible()
    assert log.evaluate("log => log.scrollTop") == 500

    first = numbers()[0]
    page.get_by_role("button", name="Load earlier").click()
    wait_until(lambda: numbers()[0] < first)
    assert first in numbers()

    page.get_by_role("button", name="Go to start").click()
    wait_until(lambda: numbers()[0] == 0)
    while (last := numbers()[-1]) < 15000:
        page.get_by_role("button", name="Load later").click()
        wait_until(lambda: numbers()[-1] > last)
        assert last + 1 in numbers()
    assert numbers()[0] > 0

    page.get_by_role("button", name="Follow").click()
    expect(log).to_contain_text("news=1")
    wait_until(is_at_bottom)


def test_a_gibibyte_of_redrawn_bar_shows_as_its_latest_state(roomy_herd, portal):
    code = r"""
        def frame(done):
            return b"\r\x1b[32m 50%%|%s\xff\xfe| %d/1024 [00:01<00:01]\x1b[0m" % (b"#" * 4000, done)
        out(b"starting\n" + frame(0))
        gate(0)
        for done in range(1, 1025):
            out(frame(done) * 260)
        gate(1)
        out(b"\nval_acc=0.625\n")
    """

    def bar(done):
        return f" 50%|{'#' * 4000}\ufffd\ufffd| {done}/1024 [00:01<00:01]"

    flood, end = roomy_herd.gate(), roomy_herd.gate()
    job = python_job(roomy_herd, code, flood, end)
    page = portal.open(f"jobs/{job}")
    until_lines(page, ["starting", bar(0)])
    flood.open()
    wait_until(lambda: lines_of(page) == [bar(1024)], "the last frame", patience=300)
    end.open()
    until_lines(page, [bar(1024), "val_acc=0.625"])
    with open(roomy_herd.until(job, "succeeded")["log"], "rb") as log:
        assert log.seek(0, 2) > GIB

    tools = portal.context.new_cdp_session(page)
    tools.send("HeapProfiler.collectGarbage")
    assert tools.send("Runtime.getHeapUsage")["usedSize"] < 32 * MIB
    page.reload()
    until_lines(page, [bar(1024), "val_acc=0.625"])
    page.get_by_role("button", name="Go to start").click()
    wait_until(lambda: lines_of(page)[0] == "starting")
