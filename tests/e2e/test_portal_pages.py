"""The portal's pages of GPUs and jobs, in Chromium."""

import re
import shlex

from browser import NARROW, overflows
from harness import HOLD, wait_until
from playwright.sync_api import expect
from sweeps import native, start, until_counts

MARKUP = "<script>alert(1)</script><img src=x>"


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def rows(page):
    return page.get_by_role("table", name="Jobs").locator("tbody tr")


def ids(page):
    return rows(page).locator("td:first-child")


def press(page, button):
    page.get_by_role("button", name=button, exact=True).click()


def shell_job(herd, script, *options):
    return herd.submit(*options, "--", "sh", "-c", script)


def line_pixels(chart):
    """How many pixels of a chart are a solid blue, as only its line is."""
    return chart.locator("canvas").evaluate(
        """canvas => {
          const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
          const isBlue = at => data[at + 3] > 128 && data[at + 2] - data[at] > 100;
          return data.filter((_, at) => at % 4 == 0 && isBlue(at)).length;
        }"""
    )


def test_the_first_page_says_what_runs_what_waits_what_failed_and_which_trial_wins(herd, portal):
    herd.cards("24G", "8G")
    herd.sim("foreign", 0, "memory=4G")
    page = portal.open()
    expect(region(page, "GPU 1")).to_contain_text("Nothing is on it")
    expect(region(page, "Winning")).to_contain_text("gpuherd sweep sweep.yaml")

    gate = herd.gate()
    share = ["--gpu-ids", 0, "--vram", "8G"]
    first = herd.submit("--name", "<script>", *share, "--", *HOLD, "2816M", "--work", "--until", gate.path)
    herd.submit("--name", "second", *share, "--", *gate.command)
    third = herd.submit("--name", "third", *share, "--", "true")
    shell_job(herd, "echo 'ValueError: <b>bad</b>'; exit 1", "--gpus", 0)
    script = f"[ ${{params.x}} != 0.9 ] || {gate.shell}; echo score=${{params.x}}"
    file = native(herd, script, name=MARKUP, method="grid", parameters={"x": {"values": ["nan", 0.7, 0.9]}})
    sweep = start(herd, file, "--gpus", 0)

    card = region(page, "GPU 0")
    bar = card.get_by_role("img", name="Job 1 uses 3 GiB")
    expect(bar).to_have_accessible_name(
        re.compile(r"job 1, and unused: 5 GiB.* Other processes use 4 GiB. Free: 4 GiB")
    )
    assert (
        abs(bar.get_by_title("Job 1 uses").bounding_box()["width"] / bar.bounding_box()["width"] - 3 / 24)
        < 0.01
    )
    expect(card.get_by_role("link")).to_have_text(["1 <script>", "2 second"])
    wait_until(lambda: line_pixels(card.get_by_role("img", name="Utilisation")), "a curve of utilisation")
    spans = page.get_by_role("group", name="Jobs on GPU 0").get_by_role("link")
    expect(spans).to_have_count(2)
    assert spans.nth(0).bounding_box()["y"] != spans.nth(1).bounding_box()["y"]

    expect(region(page, "Waiting")).to_contain_text(herd.until_waiting(third, "gpus")[:20])
    expect(region(page, "Went wrong")).to_contain_text("ValueError: <b>bad</b>")
    expect(region(page, "Went wrong")).to_contain_text("no-result")
    expect(region(page, "Winning")).to_contain_text(f"{sweep} {MARKUP}")
    expect(region(page, "Winning")).to_contain_text("0.7 score")

    gate.open()
    expect(region(page, "Winning")).to_contain_text("0.9 score")
    expect(region(page, "Waiting")).to_contain_text("Nothing waits")
    expect(page.get_by_role("link", name=f"Job {first}, <script>: succeeded")).to_be_visible()
    region(page, "Winning").get_by_role("link", name="Best").click()
    expect(region(page, "Parameters")).to_contain_text("x0.9")


def test_findings_and_faults_of_cards_and_the_driver_are_shown(herd, portal):
    herd.cards("8G", "8G")
    stray = ["env", "CUDA_VISIBLE_DEVICES=0,1", *HOLD, "--device", 1, "--until", herd.gate().path]
    job = herd.submit("--gpu-ids", 0, "--", *stray)
    page = portal.open()
    expect(region(page, "GPU 1")).to_contain_text(f"stray Job {job}")
    herd("cancel", job)
    herd.sim("set", 0, "lost=yes")
    expect(region(page, "GPU 0").get_by_role("alert")).to_contain_text("lost")
    herd.sim("set", "driver", "hang=yes")
    expect(page.get_by_text("The driver has stalled.")).to_be_visible()
    herd.sim("set", "driver", "hang=no")
    expect(page.get_by_text("The driver has stalled.")).to_be_hidden()


def test_empty_pages_say_what_to_type_and_wrong_links_say_so(portal):
    page = portal.open()
    expect(page.get_by_role("main")).to_contain_text("gpuherd doctor")
    page.get_by_role("link", name="Jobs").click()
    expect(page.get_by_role("main")).to_contain_text("gpuherd submit")
    expect(portal.open("nowhere").get_by_role("main")).to_contain_text("no such page")
    portal.expect_error("404.*/v1/jobs/99")
    expect(portal.open("jobs/99").get_by_role("main")).to_contain_text("There is no job 99")


def test_the_table_of_jobs_gives_reasons_and_keeps_its_filters_and_order_in_the_link(herd, portal):
    gate = herd.gate()
    for loss in ("0.5", "nan"):
        script = f"echo epoch 3/10 loss=$0; {gate.shell}"
        herd.submit("--name", MARKUP, "--", "sh", "-c", script, loss)
    herd.submit("--name", "later", "--after", 1, "--", "true")
    herd.until(shell_job(herd, "echo 'KeyError: 7'; exit 1", "--name", "broken"), "failed")
    sweep = start(herd, native(herd, run_cap=2, concurrency=1))
    until_counts(herd, sweep, succeeded=2)

    page = portal.open("jobs")
    expect(ids(page)).to_have_text(["1", "2", "3", "6", "5", "4"])
    expect(rows(page).nth(0)).to_contain_text(re.compile(re.escape(MARKUP) + r" +0.5.*running30%.*loss 0.5"))
    expect(rows(page).nth(1)).to_contain_text("loss not finite")
    expect(rows(page).nth(2)).to_contain_text(herd.until_waiting(3, "after"))
    expect(rows(page).nth(5)).to_contain_text(re.compile("error .*KeyError: 7"))

    page.get_by_label("Filter jobs").fill("keyerror")
    expect(ids(page)).to_have_text(["4"])
    page.get_by_label("Filter jobs").fill("")
    page.get_by_label("Sweep", exact=True).select_option(sweep)
    expect(ids(page)).to_have_text(["6", "5"])
    page.get_by_label("Sweep", exact=True).select_option("")
    press(page, "Running")
    press(page, "ID")
    expect(ids(page)).to_have_text(["2", "1"])
    assert page.url.endswith("#/jobs?state=running&sort=-id")
    page.reload()
    expect(ids(page)).to_have_text(["2", "1"])
    gate.open()
    expect(page.get_by_text("No job matches")).to_be_visible()


def test_older_jobs_and_the_back_of_a_long_queue_load_on_demand(herd, portal):
    old = shell_job(herd, "exit 1", "--name", "ancient")
    herd.until(old, "failed")
    holder = herd.submit("--cpus", 8, "--", *herd.gate().command)
    herd("submit", "--from", "-", input="".join(f"echo n{n}x\n" for n in range(230)))

    page = portal.open("jobs?q=n229x")
    page.get_by_role("link", name="30 more waiting").click()
    page.get_by_label("Filter jobs").fill("n229x")
    expect(ids(page)).to_have_text([str(holder + 230)])

    herd("cancel", "--all")
    page = portal.open("jobs?q=ancient")
    expect(page.get_by_text("No recent job matches")).to_be_visible()
    press(page, "Load older jobs")
    press(page, "Load older jobs")
    expect(ids(page)).to_have_text([str(old)])
    expect(region(portal.open(), "Went wrong")).to_contain_text("ancient")
    expect(portal.open(f"jobs/{old}").get_by_role("heading", level=1)).to_have_text("ancient")


def test_a_jobs_page_draws_its_metrics_through_nan_and_its_memory_against_its_share(herd, portal):
    herd.cards("24G")
    more, end = herd.gate(), herd.gate()
    script = f"""
        printf 'step=%s loss=%s odd=nan\\n' 1 0.9 2 nan 3 0.5 4 inf
        {more.shell}
        echo 'step=5 loss=0.25'; echo '{{"<b>": 1}}'
        exec "$@"
    """
    hold = [*HOLD, "2816M", "--until", end.path]
    job = herd.submit("--name", "<script>", "--vram", "8G", "--", "sh", "-c", script, "sh", *hold)
    page = portal.open(f"jobs/{job}")
    expect(page).to_have_title(f"Job {job}, <script> · gpuherd")
    captions = region(page, "Metrics").locator("figcaption")
    expect(captions).to_have_text(["loss not finite", "odd not finite"])
    curve = page.get_by_role("img", name="loss by step")
    # Two dots, and no line across the gap between them.
    assert 0 < wait_until(lambda: line_pixels(curve)) < 60

    more.open()
    expect(captions.filter(has_text="loss")).to_have_text("loss 0.25")
    expect(captions.filter(has_text="<b>")).to_have_text("<b> 1")
    expect(page.get_by_text("of 8 GiB reserved")).to_be_visible()
    memory = region(page, "GPU memory")

    def latest_memory():
        area = memory.locator(".u-over")
        area.hover(position={"x": area.bounding_box()["width"] - 2, "y": 20})
        return re.search(r"Used\s+3 GiB\s+Its share\s+8 GiB", memory.inner_text())

    wait_until(latest_memory, memory.inner_text)


def test_jobs_are_paused_reprioritised_cancelled_and_retried(herd, portal):
    blocker = herd.submit("--cpus", 8, "--", *herd.gate().command)
    job = shell_job(herd, "echo run >> runs; echo run number $(wc -l < runs); exit 1")
    page = portal.open(f"jobs/{job}")
    press(page, f"Pause job {job}")
    herd.until_waiting(job, "paused")
    page.get_by_role("spinbutton", name="Priority").fill("5")
    press(page, "Set priority")
    wait_until(lambda: herd.show(job)["options"].get("priority") == "5")
    portal.expect_error("400.*/v1/set")
    page.get_by_role("spinbutton", name="Priority").fill("9" * 12)
    press(page, "Set priority")
    expect(page.get_by_role("alert")).to_contain_text("priority")
    press(page, "Dismiss")
    press(page, f"Resume job {job}")
    herd.until_waiting(job, "cpus")

    page.get_by_role("navigation").get_by_role("link", name="Jobs").click()
    press(page, f"Cancel job {blocker}")
    press(page, "Keep it")
    expect(page.get_by_role("dialog")).to_be_hidden()
    assert herd.show(blocker)["state"] == "running"
    press(page, f"Cancel job {blocker}")
    press(page, "Cancel the job")
    herd.until(blocker, "cancelled")

    page.go_back()
    expect(page.get_by_role("log")).to_contain_text("run number 1")
    press(page, f"Retry job {job}")
    expect(page.get_by_role("log")).to_contain_text("run number 2")
    page.get_by_role("link", name="Attempt 1").click()
    expect(page.get_by_role("log")).to_contain_text("run number 1")


def test_the_keyboard_reaches_a_job_and_cancels_it(herd, portal):
    herd.submit("--name", "other", "--", *herd.gate().command)
    job = herd.submit("--name", "wanted", "--", *herd.gate().command)
    page = portal.open()

    def tab_to(target):
        expect(target).to_be_attached()
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("target => target === document.activeElement"):
                break
        expect(target).to_have_css("outline-style", "solid")
        page.keyboard.press("Enter")

    tab_to(page.get_by_role("button", name="Skip to content"))
    expect(page.get_by_role("main")).to_be_focused()
    page.keyboard.press("j")
    expect(rows(page)).to_have_count(2)
    page.keyboard.type("/wanted")
    expect(ids(page)).to_have_text([str(job)])
    tab_to(page.get_by_role("link", name="wanted"))
    expect(page.get_by_role("heading", level=1)).to_have_text("wanted")
    tab_to(page.get_by_role("button", name=f"Cancel job {job}"))
    tab_to(page.get_by_role("button", name="Cancel the job"))
    herd.until(job, "cancelled")


def test_pages_fit_a_narrow_window_and_follow_the_systems_theme_until_one_is_chosen(herd, portal):
    herd.cards("24G")
    long = "w" * 200
    script = f"echo {long}; echo {long[:100]}=1; {shlex.join(HOLD)} 1G --until {herd.gate().path}"
    running = shell_job(herd, script, "--name", long, "--vram", "20G")
    waiting = shell_job(herd, script, "--name", long, "--vram", "20G")
    herd.until(shell_job(herd, f"echo {long}; exit 1", "--gpus", 0), "failed")
    start(
        herd,
        native(herd, name=long, run_cap=1, parameters={"x": {"value": 1}, long: {"value": long}}),
        "--gpus",
        0,
    )

    views = {
        "": "Best: job",
        "jobs": "failed",
        f"jobs/{waiting}": "Why it waits",
        f"jobs/{running}": "Its share",
    }
    for view, text in views.items():
        page = portal.open(view, size=NARROW, scheme="dark")
        expect(page.get_by_text(text).first).to_be_visible()
        assert not overflows(page), view

    def is_dark():
        return (
            int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0]) < 64
        )

    assert is_dark()
    press(page, "Use the light theme")
    page.reload()
    expect(page.get_by_role("button", name="Use the dark theme")).to_be_visible()
    assert not is_dark()


def test_cards_and_jobs_show_their_queues_and_a_drain(herd, portal):
    herd.cards("8G", "8G")
    herd("queue", "add", "night", "--gpu-ids", 1)
    job = herd.until(herd.submit("--queue", "night", "--", *herd.gate().command), "running")["id"]
    card = region(portal.open(), "GPU 1")
    expect(card).to_contain_text("Queue: night")
    herd("drain", 1)
    expect(card).to_contain_text("draining")
    herd("cancel", job)
    expect(card).to_contain_text("drained")
    expect(portal.open("jobs").get_by_role("table")).to_contain_text("in night")


def test_each_mig_instance_has_its_own_panel_and_track(herd, portal):
    herd.cards("40G", "instances=20G,10G")
    herd.until(herd.submit("--gpu-ids", "0:1", "--name", "part", "--", *herd.gate().command), "running")
    page = portal.open()
    expect(region(page, "GPU 0:1")).to_contain_text("part")
    expect(region(page, "GPU 0:0")).to_contain_text("Nothing is on it")
    expect(page.get_by_role("group", name="Jobs on GPU 0:1").get_by_role("link")).to_have_count(1)
    expect(page.get_by_role("group", name="Jobs on GPU 0:0").get_by_role("link")).to_have_count(0)
