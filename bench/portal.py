"""The portal on a large sweep: 3,000 trials with 2,000 reports each, in Chromium.

Method
- The sweep is real: the daemon runs each trial and reads its output. A trial is an awk program that prints
  a noisy curve with one spike, and asks for no GPU. The daemon is then restarted, so that the first visit
  finds none of its caches filled. The files may still be in the kernel's.
- Each visit has a new browser profile. Its time runs from the start of the navigation to the frame after
  the page holds the sweep's progress, its best trial, and the table with that trial in its first row.
  Bytes are those received, with headers, the document and the live stream, as Chromium counts them. They
  are counted until the page has all that it loads unasked, the first curves and the importance included.
- Every curve that arrives must hold its spike.
- Then the sweep goes on, with two trials at a time that take a second each. A launch is a job that prints
  the time, less the time of its submission. Jobs are submitted one by one, under three conditions that take
  turns: no tab; ten tabs, all of them visible, on the sweep's page; and those tabs' requests and live stream
  replayed at their own pace with no browser. The last tells what the daemon adds from what Chromium takes
  of the cores. A replayed `since` is older than a tab's would be, which makes for more work, not less.
"""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from overhead.commands import Run, require, runner
from playwright.sync_api import Browser, sync_playwright
from portal_tabs import QUIET, Fetch, Visit, replaying, tabs_open

TARGET_SECONDS = 2
TARGET_BYTES = 2_000_000
SPIKE = 99
TABS = 10
LAUNCH_GAP_SECONDS = 0.1

TRIAL = f"""
BEGIN {{
  srand(seed)
  spike = 2 + int(rand() * (reports - 2))
  floor = 0.2 + (log(lr) / log(10) + 3) ^ 2 / 8 + dropout / 4 + 1 / layers
  for (step = 1; step <= reports; step++) {{
    loss = floor + 2 * exp(-5 * step / reports) + rand() / 20
    printf "step=%d loss=%.5f\\n", step, step == spike ? {SPIKE} : loss
  }}
}}
"""


def write_sweep(folder: Path, trials: int, reports: int) -> None:
    values = " ".join(f"-v {name}=${{params.{name}}}" for name in ("lr", "dropout", "layers"))
    script = (
        f"[ ! -e paced ] || sleep 1; awk -v seed=${{trial.id}} -v reports={reports} {values} -f trial.awk"
    )
    sweep = {
        "name": "large",
        "command": ["sh", "-c", script],
        "method": "random",
        "metric": {"name": "loss", "goal": "minimize"},
        "parameters": {
            "lr": {"min": 1e-5, "max": 0.1, "distribution": "log_uniform_values"},
            "weight_decay": {"min": 1e-6, "max": 0.01, "distribution": "log_uniform_values"},
            "dropout": {"min": 0.0, "max": 0.5},
            "layers": {"min": 2, "max": 12},
            "batch_size": {"values": [32, 64, 128, 256]},
            "optimizer": {"values": ["adamw", "sgd", "lion"]},
        },
        "run_cap": trials,
        "concurrency": 2,
        "seed": 1,
        "resources": {"gpus": 0},
    }
    (folder / "trial.awk").write_text(TRIAL)
    (folder / "sweep.json").write_text(json.dumps(sweep))


@contextlib.contextmanager
def herd_in(folder: Path, binary: Path) -> Iterator[Run]:
    # With cores to spare in the daemon's count, a job never waits for a trial's.
    run = runner(
        folder, GPUHERD_HOME=str(folder / "home"), GPUHERD_LEDGER=str(folder / "ledger"), GPUHERD_CPUS="8"
    )
    try:
        yield lambda *arguments: run(binary, *arguments)
    finally:
        run(binary, "cancel", "--all", "--json")
        run(binary, "daemon", "stop", "--json")


def report_visits(browser: Browser, link: str, best: int, trials: int) -> None:
    print(f"\n{'':34}{'drawn':>9}{'curves':>9}{'received':>11}")
    for name in ("First visit after a restart", "Second visit", "Third visit"):
        with Visit(browser, link) as visit:
            drawn, curves = visit.time_until_drawn(best), visit.time_until_curves()
            visit.wait_for_importance()
            holds = drawn < TARGET_SECONDS and visit.received < TARGET_BYTES
            print(f"{name:34}{drawn:7.2f} s{curves:7.2f} s{visit.received / 1e6:8.2f} MB", end="")
            print(
                f"   {'within' if holds else 'NOT within'} {TARGET_SECONDS} s and {TARGET_BYTES / 1e6:g} MB"
            )

    with Visit(browser, link) as visit:
        visit.time_until_curves()
        print(f"\nSorting the table by a parameter takes {visit.time_sort('lr'):.2f} s.")
        frames = visit.frames_of_brushing("lr")
        median, worst = 1000 * statistics.median(frames), 1000 * max(frames)
        print(
            f"While a brush is dragged, a frame takes {median:.0f} ms at the median and {worst:.0f} at worst."
        )
        before = visit.received
        seconds = visit.time_all_curves(trials)
        print(
            f"The other curves, on demand, take {seconds:.2f} s and {(visit.received - before) / 1e6:.2f} MB."
        )
        peaks = visit.peaks()
        require(len(peaks) == trials, f"{len(peaks)} of {trials} curves arrived")
        require(set(peaks.values()) == {SPIKE}, "a thinned curve lost its spike")
        print(f"All {trials} thinned curves kept their spike.")


def time_launches(gpuherd: Run, count: int) -> list[float]:
    ids = []
    for _ in range(count):
        ids.append(gpuherd("submit", "--gpus", "0", "--", "date", "+%s.%N").strip())
        time.sleep(LAUNCH_GAP_SECONDS)
    gpuherd("wait", *ids)
    jobs = [json.loads(gpuherd("show", "--json", id)) for id in ids]
    return [
        float(Path(job["log"]).read_text())
        - datetime.fromisoformat(job["submitted_at"].replace("Z", "+00:00")).timestamp()
        for job in jobs
    ]


def report_launches(browser: Browser, gpuherd: Run, link: str, launches: int, rounds: int) -> None:
    alone: list[float] = []
    with_tabs: list[float] = []
    replayed: list[float] = []
    fetches: list[Fetch] = []
    for _ in range(rounds):
        alone += time_launches(gpuherd, launches)
        with tabs_open(browser, link, TABS) as recorded:
            with_tabs += time_launches(gpuherd, launches)
        with replaying(link, recorded):
            replayed += time_launches(gpuherd, launches)
        fetches += recorded
    require(json.loads(gpuherd("show", "--json", "s1"))["state"] == "running", "the sweep did not stay live")

    boards = [fetch for fetch in fetches if "/board" in fetch.url]
    require(bool(boards) and all("since=" in fetch.url for fetch in boards), "a refresh fetched every trial")
    sizes = [fetch.size for fetch in boards]
    print(
        f"\nA refresh of the live sweep's trials is {statistics.median(sizes) / 1e3:.1f} kB at the median",
        end="",
    )
    print(f" and {max(sizes) / 1e3:.1f} kB at most, in {len(sizes)} refreshes.")

    print(f"\n{f'{len(alone)} launches each':34}{'median':>10}{'95%':>10}   median over that with no tab")
    for name, times in (
        ("No tab", alone),
        (f"{TABS} tabs", with_tabs),
        ("Their requests, with no browser", replayed),
    ):
        median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(
            f"{name:34}{1000 * median:7.1f} ms{1000 * slow:7.1f} ms   {median / statistics.median(alone):.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("gpuherd", type=Path, help="the binary")
    parser.add_argument("--trials", type=int, default=3000, help="more than 100")
    parser.add_argument("--reports", type=int, default=2000, help="of each trial; at least 3")
    parser.add_argument("--launches", type=int, default=100, help="under each condition, in each round")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.trials <= 100 or options.reports < 3 or options.launches < 20 or options.rounds < 1:
        parser.error("give more than 100 trials, and at least 3 reports, 20 launches and 1 round")
    chromium = (
        shutil.which("chromium") or shutil.which("chromium-browser") or sys.exit("there is no chromium")
    )

    with (
        tempfile.TemporaryDirectory(prefix=".gpuherd-bench-", dir=Path.home()) as scratch,
        herd_in(Path(scratch), options.gpuherd.resolve()) as gpuherd,
        sync_playwright() as playwright,
    ):
        print(f"{len(os.sched_getaffinity(0))} cores, at a load of {os.getloadavg()[0]:.1f}.", flush=True)
        write_sweep(Path(scratch), options.trials, options.reports)
        start = time.perf_counter()
        gpuherd("sweep", "sweep.json", "--detach")
        gpuherd("wait", "s1")
        sweep = json.loads(gpuherd("show", "--json", "s1"))
        require(sweep["counts"].get("succeeded") == options.trials, f"the trials ended as {sweep['counts']}")
        seconds = time.perf_counter() - start
        print(f"{options.trials} trials of {options.reports} reports ran in {seconds:.0f} s.")

        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        gpuherd("daemon", "stop", "--json")
        os.sync()
        link = json.loads(gpuherd("portal", "--json"))["url"] + "#/sweeps/s1"
        report_visits(browser, link, sweep["best"]["id"], options.trials)

        (Path(scratch) / "paced").touch()
        gpuherd("set", "s1", "--trials", str(options.trials + 100_000))
        gpuherd("resume", "s1")
        report_launches(browser, gpuherd, link, options.launches, options.rounds)


if __name__ == "__main__":
    main()
