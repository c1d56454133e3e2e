"""Measures what the queue costs, and prints each figure beside its target."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import flood, gap, jobs, memory, scale, trials
from .bench import Bench, Row

PARTS: dict[str, Callable[[Bench], list[Row]]] = {
    "jobs": jobs.measure,
    "gap": gap.measure,
    "trials": trials.measure,
    "flood": flood.measure,
    "scale": scale.measure,
    "memory": memory.measure,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench queue", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; default: all")
    add("--jobs", type=int, default=1000, metavar="N", help="how many empty jobs or trials; default: 1000")
    add("--rounds", type=int, default=5, metavar="N", help="default: 5")
    add("--alone", action="store_true", help="leave out every neighbour but xargs")
    add("--build", type=Path, default=Path("build"), help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [part for part in options.parts if part not in PARTS]:
        parser.error(f"there is no part named '{unknown[0]}'")
    if min(options.jobs, options.rounds) < 1:
        parser.error("--jobs and --rounds must be at least 1")
    return options


def describe_machine(scratch: str) -> None:
    disk = subprocess.check_output(["stat", "--file-system", "--format=%T", scratch], text=True).strip()
    print(f"{len(os.sched_getaffinity(0))} cores, at a load of {os.getloadavg()[0]:.1f}; files on {disk}.")


def print_targets(rows: list[Row]) -> None:
    table = [("Measure", "Measured", "Target", "")]
    table += [(row.measure, row.measured, row.target, "met" if row.met else "NOT MET") for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    print()
    for line in table:
        print("   ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def main() -> None:
    options = parse_arguments()
    rows: list[Row] = []
    # gpuherd's state is normally under the home folder, and /tmp may be in RAM.
    with tempfile.TemporaryDirectory(prefix=".gpuherd-bench-", dir=Path.home()) as scratch:
        describe_machine(scratch)
        bench = Bench(options.build.resolve(), Path(scratch), options.jobs, options.rounds, options.alone)
        for name in options.parts or PARTS:
            print(f"\n== {name}")
            rows += PARTS[name](bench)
            sys.stdout.flush()
    print_targets(rows)


if __name__ == "__main__":
    main()
