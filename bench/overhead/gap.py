"""The time from one job's exit to the next one's start on the same simulated card."""

import statistics
from collections.abc import Callable
from itertools import chain, pairwise
from pathlib import Path

from .bench import Bench, Row
from .commands import require, runner
from .herd import Herd

JOBS = 100
CARD = "24G"
TARGET_RATIO = 2


def gaps_of(launch: Callable[[list[str]], object], build: Path, folder: Path) -> list[float]:
    """`launch` runs a command JOBS times, one after another. The gaps are in seconds, by the jobs' clock."""
    stamps = folder / "stamps"
    stamps.write_text("")
    launch([str(build / "bin" / "bench_stamp"), str(stamps)])
    spans = [[int(stamp) for stamp in line.split()] for line in stamps.read_text().splitlines()]
    require(len(spans) == JOBS, f"{len(spans)} of {JOBS} jobs left their times")
    gaps = [(start - end) / 1e9 for (_, end), (start, _) in pairwise(spans)]
    require(min(gaps) > 0, "two jobs overlapped")
    return gaps


def xargs_gaps(build: Path, folder: Path) -> list[float]:
    return gaps_of(lambda job: runner(folder)("xargs", "-n1", *job, input="_\n" * JOBS), build, folder)


def gpuherd_gaps(herd: Herd, *options: str, free_the_card: Callable[[], None] = lambda: None) -> list[float]:
    """`herd` runs, with one card. `options` go to `submit`, for example to pass other waiting jobs."""

    def launch(job: list[str]) -> None:
        # As under xargs, the jobs' loader is not sent to search the simulated driver's folder.
        submit = ["env", "-u", "LD_LIBRARY_PATH", herd.build / "bin" / "gpuherd", "submit"]
        ids = herd.run(*submit, "--array", f"1-{JOBS}", *options, "--", *job).split()
        free_the_card()
        herd("wait", *ids)

    return gaps_of(launch, herd.build, herd.folder)


def measure(bench: Bench) -> list[Row]:
    def with_an_empty_store() -> list[float]:
        with Herd(bench.build, bench.new_folder(), CARD) as herd:
            return gpuherd_gaps(herd)

    rounds = bench.take_turns(
        {"xargs": lambda: xargs_gaps(bench.build, bench.new_folder()), "gpuherd": with_an_empty_store}
    )
    print(f"{'':14}{'least':>11}{'median':>11}{'95%':>11}")
    medians = {}
    for name, runs in rounds.items():
        gaps = list(chain(*runs))
        medians[name] = statistics.median(gaps)
        figures = min(gaps), medians[name], statistics.quantiles(gaps, n=20)[-1]
        print(f"{name:14}" + "".join(f"{1000 * figure:8.2f} ms" for figure in figures))
    ratio = medians["gpuherd"] / medians["xargs"]
    target = f"at most {TARGET_RATIO} times"
    return [Row("Exit to next start", f"{ratio:.2f} times xargs", target, ratio <= TARGET_RATIO)]
