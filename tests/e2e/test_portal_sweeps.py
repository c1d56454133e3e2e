"""The portal's list of sweeps, and a sweep's page."""

import csv
import json
import re
from urllib.parse import parse_qs, urlsplit

from browser import NARROW, overflows
from harness import HOLD, wait_until
from playwright.sync_api import expect
from sweeps import native, start, trials, until_counts

MARKUP = "<script>alert(1)</script>"

# A straight curve that ends at x, and a second metric.
CURVE = "for e in 1 2 3 4; do echo epoch=$e score=$((e * ${params.x} * 25))e-2 loss=$((5 - e)); done"


def grid(herd, script=CURVE, count=6, **keys):
    """Starts a sweep of x from 1 to `count`, in which job N has x = N."""
    keys = {"method": "grid", "parameters": {"x": {"min": 1, "max": count}}} | keys
    return start(herd, native(herd, script, **keys))


def panel(page, name):
    return page.get_by_role("region", name=name, exact=True)


def rows(page):
    return panel(page, "Trials").locator("tbody tr")


def expect_jobs(page, ids):
    expect(rows(page).get_by_role("link")).to_have_text([str(id) for id in ids])


def chart(page, name):
    return panel(page, name).get_by_role("application")


def expect_ink(region):
    """Waits until a canvas there has something drawn on it."""
    has_ink = (
        "all => all.some((c) => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some(Boolean))"
    )
    wait_until(lambda: region.locator("canvas").evaluate_all(has_ink), "a drawing")


def middle_of(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, axis, first, last):
    """Drags along an axis, from a little below one label to a little above another."""
    group = page.get_by_role("group", name=axis, exact=True)
    x, _ = middle_of(group.locator(".grip"))
    (_, low), (_, high) = (middle_of(group.get_by_text(label, exact=True)) for label in (first, last))
    page.mouse.move(x, low + 4)
    page.mouse.down()
    page.mouse.move(x, high - 4, steps=3)
    page.mouse.up()


def query_of(request):
    return {name: values[0] for name, values in parse_qs(urlsplit(request.url).query).items()}


def test_a_live_sweep_is_followed_and_steered(herd, portal):
    herd.cards("24G")
    page = portal.open("sweeps")
    expect(page.get_by_text("No sweep yet")).to_be_visible()
    gate = herd.gate()
    ending = f"case ${{params.x}} in 1) [ -e mended ];; 2) ;; *) {gate.shell};; esac"
    script = f"{' '.join(HOLD)}; echo epoch=0 score=nan; {CURVE}; {ending}"
    grid(
        herd,
        script,
        count=9,
        name=MARKUP,
        run_cap=4,
        concurrency=1,
        resources={"vram": "2G"},
    )

    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    progress = panel(page, "Progress")
    expect(progress).to_contain_text("2 of 4 trials")
    expect(progress).to_contain_text("concurrency")
    expect(progress).to_contain_text(re.compile("about .* left"))
    expect(panel(page, "Best trial")).to_contain_text(re.compile(r"Job 2.*2 score.*x2"))
    expect(panel(page, "GPU time")).to_contain_text(re.compile(r"\ds spent.*[Ee]stimates"))
    expect(panel(page, "Importance")).to_contain_text("Too few results")
    expect(rows(page).filter(has_text="failed")).to_contain_text("error")
    expect(chart(page, "Learning curves")).to_have_attribute("aria-label", "score of 3 trials")

    page.get_by_label("Concurrency", exact=True).fill("2")
    page.keyboard.press("Enter")
    expect(progress).to_contain_text("2 running")
    page.get_by_role("button", name="Pause").click()
    herd.until("s1", "paused")
    page.get_by_role("button", name="Resume").click()
    herd.until("s1", "running")
    page.get_by_role("button", name="Cancel", exact=True).click()
    page.get_by_role("button", name="Cancel sweep").click()
    expect(progress).to_contain_text("2 cancelled")

    gate.open()
    page.get_by_role("button", name="Resume").click()
    expect(progress).to_contain_text("3 succeeded")
    (herd.work / "mended").touch()
    page.get_by_role("button", name="Retry 1 failed").click()
    expect(progress).to_contain_text("4 succeeded")
    herd.until("s1", "finished")
    page.get_by_label("Budget", exact=True).fill("5")
    page.get_by_role("button", name="Set budget").click()
    page.get_by_role("button", name="Resume").click()
    expect_jobs(page, [5, 4, 3, 2, 1])
    expect(rows(page).filter(has_text="succeeded")).to_have_count(5)
    expect(panel(page, "Best trial")).to_contain_text("Job 5")


def test_a_finished_sweep_keeps_typing_and_results_and_offers_no_idle_resume(herd, portal):
    herd.until(grid(herd, count=3, run_cap=8), "finished")
    page = portal.open("sweeps/s1")
    progress, budget = panel(page, "Progress"), page.get_by_label("Budget", exact=True)
    expect(progress).to_contain_text("exhausted")
    expect(page.get_by_role("button", name="Resume")).to_have_count(0)

    budget.fill("33")
    herd("set", "s1", "--trials", 2)
    expect(progress).to_contain_text("3 trials, past a budget of 2")
    expect(budget).to_have_value("33")
    budget.press("Enter")
    expect(progress).to_contain_text("3 of 33 trials")
    expect(progress).to_contain_text("Saved")
    herd("set", "s1", "--trials", 9)
    expect(budget).to_have_value("9")

    panel(page, "Best trial").get_by_role("link", name="Job 3").click()
    page.get_by_role("button", name="Retry job 3").click()
    expect(page.get_by_role("dialog")).to_contain_text("its result will be replaced")
    assert len(herd.show(3)["attempts"]) == 1
    page.get_by_role("button", name="Retry the job").click()
    wait_until(lambda: len(herd.show(3)["attempts"]) == 2)


def test_charts_tell_a_trial_and_open_it_and_trials_are_compared(herd, portal):
    parameters = {"x": {"min": 1, "max": 3}, "tag": {"value": MARKUP}}
    herd.until(grid(herd, parameters=parameters), "finished")
    page = portal.open("sweeps/s1")
    curves = panel(page, "Learning curves")
    expect_ink(curves)
    expect_ink(panel(page, "Best so far"))
    x, _ = middle_of(curves.locator("text").get_by_text("4", exact=True))
    _, y = middle_of(curves.locator("g text").get_by_text("2", exact=True))
    page.mouse.move(x, y)
    expect(page.get_by_role("tooltip")).to_contain_text(re.compile(r"Job 2.*score 2.*step 4"))
    page.mouse.click(x, y)
    expect(page).to_have_url(re.compile("#/jobs/2$"))
    page.go_back()

    curves.get_by_label("Metric").select_option("loss")
    curves.get_by_role("button", name="Log").click()
    page.get_by_role("button", name="x", exact=True).click()
    page.get_by_label("Compare job 3").check()
    page.get_by_label("Compare job 1").check()
    page.reload()
    expect_jobs(page, [1, 2, 3])
    expect(curves.get_by_role("button", name="Log")).to_have_attribute("aria-pressed", "true")
    comparison = panel(page, "Comparison")
    expect(comparison.get_by_role("columnheader")).to_contain_text(["Job 3", "Job 1"])
    expect(comparison.locator("mark")).to_have_text(["1"])
    expect(comparison.get_by_role("cell", name=MARKUP)).to_have_count(2)
    expect(chart(page, "Comparison")).to_have_attribute("aria-label", "loss of 2 trials")

    chart(page, "Best so far").press("ArrowRight")
    expect(page.get_by_role("tooltip")).to_contain_text("Job 3")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("#/jobs/3$"))


def test_brushes_filter_the_table_and_the_curves(herd, portal):
    parameters = {
        "x": {"min": 1, "max": 5},
        "lr": {"min": 1e-5, "max": 0.1, "distribution": "log_uniform_values"},
        "kind": {"values": ["plain", MARKUP]},
        "extra": {"min": 0.0, "max": 1.0, "when": {"kind": "plain"}},
    }
    herd.until(start(herd, native(herd, CURVE, parameters=parameters, run_cap=24)), "finished")
    ranked = sorted(trials(herd), key=lambda trial: -trial["objective"])
    page = portal.open("sweeps/s1", scheme="dark")
    expect(panel(page, "Importance").get_by_role("listitem").first).to_have_text(re.compile(r"x\d\d+%"))
    expect_ink(panel(page, "Parameters"))

    def expect_kept(is_kept):
        ids = [trial["id"] for trial in ranked if is_kept(**trial["params"])]
        assert 1 < len(ids) < len(ranked)
        expect_jobs(page, ids)
        expect(panel(page, "Parameters").get_by_role("status")).to_have_text(f"{len(ids)} of 24 trials")
        expect(chart(page, "Learning curves")).to_have_attribute("aria-label", f"score of {len(ids)} trials")

    def clear(axis):
        panel(page, "Parameters").get_by_role("button", name=f"Clear the brush on {axis}").click()

    drag(page, "lr", "1e-4", "0.01")
    low, high = json.loads(parse_qs(page.url.partition("?")[2])["params.lr"][0])
    assert 5e-5 < low < 1e-4 and 0.01 < high < 0.02
    expect_kept(lambda lr, **_: low <= lr <= high)
    drag(page, "kind", MARKUP, MARKUP)
    page.reload()
    expect_kept(lambda lr, kind, **_: low <= lr <= high and kind == MARKUP)
    clear("lr")
    clear("kind")
    drag(page, "extra", "none", "none")
    expect_kept(lambda extra=None, **_: extra is None)
    clear("extra")

    page.get_by_role("slider", name="x, lower end").press("ArrowUp")
    page.get_by_role("slider", name="x, upper end").press("ArrowDown")
    expect_kept(lambda x, **_: 2 <= x <= 4)
    page.keyboard.press("Escape")
    expect(rows(page)).to_have_count(24)

    page.goto(page.url + '?params.x={"a"&params.lr=[9,99]&compare=x,999&sort=nothing')
    expect(page.get_by_text("No trial matches")).to_be_visible()


def test_the_front_and_infeasible_trials_are_marked_in_a_narrow_window(herd, portal):
    # Job 3 beats job 2, and job 4 is too large.
    script = "set -- 1 3 2 4; shift $((${params.x} - 1)); echo score=${params.x} cost=$1 size=${params.x}"
    metrics = [{"name": "score", "goal": "maximize"}, {"name": "cost", "goal": "minimize"}]
    herd.until(
        grid(herd, script, 4, name="long" * 30, metric=None, metrics=metrics, constraints=["size <= 3"]),
        "finished",
    )
    page = portal.open("sweeps", size=NARROW)
    link = page.get_by_role("link", name="longlong")
    expect(link).to_be_visible()
    assert not overflows(page)
    link.click()
    front = panel(page, "Pareto front")
    expect(front).to_contain_text("2 trials that no other beats")
    expect(front.get_by_role("listitem")).to_have_text(["on the front", "beaten", "infeasible"])
    expect_ink(front)
    expect(rows(page).filter(has_text="front").get_by_role("link")).to_have_text(["3", "1"])
    expect(rows(page).filter(has_text="infeasible").get_by_role("link")).to_have_text(["4"])
    page.get_by_role("button", name="Compare the best 3").click()
    expect_ink(panel(page, "Comparison"))
    assert not overflows(page)


def test_results_that_are_not_finite_are_marked_and_exported(herd, portal):
    script = "echo score=NaN,score=Infinity,score=-Infinity,nothing,score=0.7 | cut -d, -f${params.x}"
    sweep = herd.until(grid(herd, script, 5, concurrency=1), "finished")
    page = portal.open("sweeps/s1")
    expect_jobs(page, [5, 1, 2, 3, 4])
    expect(rows(page).filter(has_text="no usable result")).to_contain_text(["no-result"] * 4)
    expect(panel(page, "Best trial")).to_contain_text("0.7 score")
    expect(page.get_by_text(sweep["warnings"][0])).to_be_visible()
    for name in ("Best so far", "Learning curves", "Parameters"):
        expect_ink(panel(page, name))
    assert not re.search("NaN|Infinity", "".join(page.locator(".trial-chart").all_inner_texts()))

    for format, read in (("CSV", csv.DictReader), ("JSON", json.load)):
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Export {format}").click()
        assert download.value.suggested_filename == f"s1.{format.lower()}"
        with open(download.value.path(), newline="") as file:
            assert [str(row["id"]) for row in read(file)] == ["1", "2", "3", "4", "5"]


def test_a_sweep_with_little_to_show_says_why(herd, portal):
    herd.until(grid(herd, "echo ${params.x}", 2, metric=None), "finished")
    page = portal.open("sweeps/s1")
    expect(panel(page, "Best trial")).to_contain_text("This sweep has no metric")
    expect(panel(page, "Learning curves")).to_contain_text("No metric has been reported")
    expect_jobs(page, [1, 2])
    expect(page.get_by_text("no usable result")).to_have_count(0)

    grid(herd, resources={"after": str(herd.submit("--", *herd.gate().command))})
    page = portal.open("sweeps/s2")
    expect(panel(page, "Best trial")).to_contain_text("None yet")
    expect(panel(page, "Learning curves")).to_contain_text("No curve to draw")
    expect(panel(page, "Parameters")).to_contain_text("No trial has ended yet")
    expect(rows(page)).to_contain_text(["waiting"])

    portal.expect_error("404")
    expect(portal.open("sweeps/s9").get_by_text("There is no sweep s9")).to_be_visible()


def test_a_large_sweep_loads_curves_on_demand_and_refreshes_only_changes(herd, portal):
    gate = herd.gate()
    spiky = "seq 500 | sed 's/.*/step=& score=0/; 321s/=0/=${params.x}/'"
    grid(herd, f"{spiky}; [ ${{params.x}} -le 120 ] || {gate.shell}", 121)
    until_counts(herd, "s1", succeeded=120, running=1)
    requests = []
    portal.context.on("request", lambda request: requests.append(request))

    def curves_asked():
        asked = (query_of(request)["jobs"] for request in requests if "/v1/curves" in request.url)
        return [int(id) for jobs in asked for id in jobs.split(",")]

    page = portal.open("sweeps/s1", size={"width": 1280, "height": 200})
    expect(rows(page)).to_have_count(100)
    assert curves_asked() == []
    page.set_viewport_size({"width": 1280, "height": 900})
    curves = chart(page, "Learning curves")
    expect(curves).to_have_attribute("aria-label", "score of 101 trials")
    assert set(curves_asked()) == set(range(21, 122)) and curves_asked()[0] == 120
    # Only the spikes, which thinning must keep, stretch the axis so far.
    expect(panel(page, "Learning curves").locator("g text").last).to_have_text(re.compile(r"^1\d0$"))
    page.get_by_role("button", name="Show all").click()
    expect(curves).to_have_attribute("aria-label", "score of 121 trials")

    # While one refresh gets no answer, live frames keep coming, and none sets off another.
    held = []
    page.route(re.compile("/board"), lambda route: held.append(route))
    wait_until(lambda: page.evaluate("1") and held, "a refresh")
    for budget in (200, 300, 400):
        herd("set", "s1", "--trials", budget)
        expect(panel(page, "Progress")).to_contain_text(f"of {budget} trials")
    asked = curves_asked().count(121)
    wait_until(
        lambda: page.evaluate("1") and curves_asked().count(121) >= asked + 2, "the running curve again"
    )
    assert len(held) == 1
    with page.expect_response(re.compile("/board")) as answer:
        held[0].continue_()
    assert [trial["id"] for trial in answer.value.json()["trials"]] == [121]
    page.unroute_all()

    gate.open()
    expect(rows(page).first).to_contain_text(re.compile("121.*succeeded"))
    first, *later = (query_of(request) for request in requests if "/board" in request.url)
    assert "since" not in first and all("since" in query for query in later)
    assert sorted(id for id in curves_asked() if id != 121) == list(range(1, 121))
