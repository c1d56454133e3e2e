"""What NNI's manager costs: one config of 100 trivial trials, under stock NNI and under `gpuherd nni`.

Method
- Both are started by the same stock `nnictl create`, on the same config, one after the other, inside a
  network namespace that has only loopback. The tuner is TPE, one trial runs at a time, and none uses a GPU.
- A trial is a Python script that takes its parameters from `nni`, and reports a final result.
- The delay is measured by the trials. A trial's command writes the time as its first act and as its last,
  with the shell's own clock, so the start and the exit of Python are no part of it. The median counts.
- Memory is read every half second while trials run, and the median counts. The target is judged by the
  proportional set size (PSS), which divides a shared page among the processes that share it; resident
  sizes (RSS) count such a page once for each. "Anonymous" is the part of the PSS that is no file's, so
  leaves out the programs' code. NNI's side is its Node process alone, and its tuner's Python is shown
  apart. gpuherd's side is every process of its own: the manager, the daemon, which also holds the tuner,
  the daemon's helpers, and the running trial's keeper.
- All files are under the home folder, where both normally keep theirs, because /tmp may be in RAM.
"""

import argparse
import contextlib
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

PORT = 8080
READING_SECONDS = 0.5
PATIENCE_SECONDS = 120
DELAY_TARGET, MEMORY_TARGET = 20, 10
MANAGER, TUNER = "manager", "tuner"

TRIAL = """
import nni
nni.report_final_result((nni.get_next_parameter()["x"] - 0.3) ** 2)
"""


@dataclass
class Memory:
    processes: float = 0
    pss_mib: float = 0
    anonymous_mib: float = 0
    rss_mib: float = 0


@dataclass
class Outcome:
    delays: list[float]
    memory: dict[str, Memory]


def require(condition: bool, failure: str) -> None:
    if not condition:
        sys.exit(f"the run does not count: {failure}")


def write_experiment(folder: Path, python: Path, trials: int) -> None:
    mark = "echo $EPOCHREALTIME >> times"
    config = {
        "searchSpace": {"x": {"_type": "uniform", "_value": [0, 1]}},
        "trialCommand": f"{mark} && {shlex.quote(str(python))} trial.py && {mark}",
        "trialConcurrency": 1,
        "maxTrialNumber": trials,
        "tuner": {"name": "TPE", "classArgs": {"optimize_mode": "minimize"}},
        "trainingService": {"platform": "local"},
    }
    (folder / "config.yml").write_text(json.dumps(config))
    (folder / "trial.py").write_text(TRIAL)
    (folder / "times").touch()


def part_of(process: Path, gpuherd: Path) -> str | None:
    program = (process / "exe").readlink()
    if program == gpuherd or program.name == "node":
        return MANAGER
    return TUNER if b"--exp_params" in (process / "cmdline").read_bytes() else None


def read_memory(gpuherd: Path) -> dict[str, Memory]:
    """Of the processes in this network namespace, which are those of the run."""
    namespace = Path("/proc/self/ns/net").readlink()
    parts: dict[str, Memory] = defaultdict(Memory)
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "ns/net").readlink() == namespace and (part := part_of(process, gpuherd)):
                sizes = dict(re.findall(r"^(\w+): +(\d+) kB", (process / "smaps_rollup").read_text(), re.M))
                parts[part].processes += 1
                parts[part].pss_mib += int(sizes.get("Pss", 0)) / 1024
                parts[part].anonymous_mib += int(sizes.get("Pss_Anon", 0)) / 1024
                parts[part].rss_mib += int(sizes.get("Rss", 0)) / 1024
    return parts


def median_memory(readings: list[Memory]) -> Memory:
    return Memory(*map(statistics.median, zip(*(vars(one).values() for one in readings), strict=True)))


def watch(folder: Path, gpuherd: Path, trials: int) -> Outcome:
    """Asks nothing of the manager, so as not to disturb it."""
    marks = folder / "times"
    readings: dict[str, list[Memory]] = defaultdict(list)
    while len(times := marks.read_text().split()) < 2 * trials:
        require(time.time() - marks.stat().st_mtime < PATIENCE_SECONDS, "trials have stopped coming")
        for part, memory in read_memory(gpuherd).items() if times else ():
            readings[part].append(memory)
        time.sleep(READING_SECONDS)
    gaps = [float(later) - float(earlier) for earlier, later in pairwise(times)]
    return Outcome(gaps[1::2], {part: median_memory(some) for part, some in readings.items()})


def wait_for_results(trials: int) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        with build_opener(ProxyHandler({})).open(f"http://localhost:{PORT}/api/v1/nni/export-data") as reply:
            results = len(json.load(reply))
        if results == trials:
            return
        require(time.monotonic() < deadline, f"{results} of {trials} trials have a result")
        time.sleep(READING_SECONDS)


def measure(folder: Path, nni: Path, gpuherd: Path, trials: int, *, stock: bool) -> Outcome:
    environment = {
        "PATH": f"{nni / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(folder),
        "LANG": "C.UTF-8",
        "GPUHERD_HOME": str(folder / "gpuherd"),
        "GPUHERD_LEDGER": str(folder / "ledger"),
    }

    def run(*command: str | Path) -> None:
        done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
        require(done.returncode == 0, f"{shlex.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")

    write_experiment(folder, nni / "bin" / "python", trials)
    launcher: list[str | Path] = [] if stock else [gpuherd, "nni", "--"]
    with contextlib.ExitStack() as afterwards:
        if not stock:
            run(gpuherd, "daemon", "start")
            afterwards.callback(run, gpuherd, "daemon", "stop")
        run(*launcher, "nnictl", "create", "--config", "config.yml", "--port", str(PORT))
        afterwards.callback(run, "nnictl", "stop", "--all")
        outcome = watch(folder, gpuherd, trials)
        wait_for_results(trials)
    return outcome


def report(stock: Outcome, ours: Outcome) -> None:
    print(f"\n{'Delay between trials':28}{'median':>12}{'least':>12}{'most':>12}")
    for name, outcome in (("NNI", stock), ("gpuherd", ours)):
        figures = (1000 * pick(outcome.delays) for pick in (statistics.median, min, max))
        print(f"{name:28}" + "".join(f"{figure:9.1f} ms" for figure in figures))

    theirs, own = stock.memory[MANAGER], ours.memory[MANAGER]
    print(f"\n{'Memory':28}{'PSS':>12}{'anonymous':>12}{'RSS':>12}{'processes':>12}")
    for name, memory in (("NNI's manager", theirs), ("NNI's tuner", stock.memory[TUNER]), ("gpuherd", own)):
        sizes = "".join(f"{size:8.1f} MiB" for size in (memory.pss_mib, memory.anonymous_mib, memory.rss_mib))
        print(f"{name:28}{sizes}{memory.processes:12.0f}")

    print()
    for what, ratio, target in (
        ("delay", statistics.median(stock.delays) / statistics.median(ours.delays), DELAY_TARGET),
        ("manager's memory, by PSS", theirs.pss_mib / own.pss_mib, MEMORY_TARGET),
    ):
        verdict = "met" if ratio >= target else "NOT MET"
        print(f"gpuherd has 1/{ratio:.1f} of NNI's {what}. The target is 1/{target}: {verdict}.")
    print(f"Of its anonymous memory it has 1/{theirs.anonymous_mib / own.anonymous_mib:.1f},", end=" ")
    print(f"and by the sum of RSS 1/{theirs.rss_mib / own.rss_mib:.1f}.")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("gpuherd", type=Path, help="the binary")
    parser.add_argument("nni", type=Path, help="a virtual environment that has stock nni")
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.trials < 2:
        parser.error("a delay between trials needs two of them")
    if not options.isolated:
        # NNI's own manager listens on every interface, and runs the commands of whoever connects.
        unshare = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
        os.execvp("unshare", [*unshare, sys.executable, *sys.argv, "--isolated"])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)

    nni, gpuherd = options.nni.resolve(), options.gpuherd.resolve()
    print(f"{options.trials} trials, one at a time.")
    print(f"{len(os.sched_getaffinity(0))} cores, at a load of {os.getloadavg()[0]:.1f}.", flush=True)
    with tempfile.TemporaryDirectory(prefix=".gpuherd-bench-", dir=Path.home()) as scratch:
        stock, ours = (
            measure(Path(tempfile.mkdtemp(dir=scratch)), nni, gpuherd, options.trials, stock=is_stock)
            for is_stock in (True, False)
        )
    report(stock, ours)


if __name__ == "__main__":
    main()
