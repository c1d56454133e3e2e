"""What the queue costs: 1,000 `true` jobs, two at a time, under xargs, task-spooler and gpuherd.

Method
- The three take turns, five times, in an order that rotates. Each one's best time counts.
- A time runs from the start of the submission until the last job is known to have ended. The servers
  of gpuherd and task-spooler are started before it, afresh for each run. That every job succeeded is
  checked after it.
- Every job is `/bin/sh -c true`, since that is what `submit --from` makes of a line.
- xargs is the floor: it keeps no output and no record. task-spooler keeps each job's output, and its
  queue in memory. It takes one job a command, so its time includes 1,000 runs of `tsp` from a shell loop.
  gpuherd keeps each job's output and record, and syncs the submission to disk.
- All files are under the home folder, where gpuherd's state normally is, because /tmp may be in RAM.
  Earlier writes are synced before each run.
- Jobs ask for no GPU, so the time of a driver's readings is not measured.
- Idle figures are of a daemon that has just run the jobs, once it has had time to settle. A wake-up is a
  context switch of any thread of the daemon or its helpers.
"""

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

AT_ONCE = 2
SETTLE_SECONDS = 5
IDLE_SECONDS = 10

Run = Callable[..., str]


def runner(folder: Path, **variables: str) -> Run:
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("GPUHERD_", "TS_"))
    }

    def run(*command: str | Path, input: str = "") -> str:
        return subprocess.check_output(command, input=input, env=inherited | variables, cwd=folder, text=True)

    return run


def require(condition: bool, failure: str) -> None:
    if not condition:
        sys.exit(f"the run does not count: {failure}")


def start_clock() -> float:
    os.sync()
    return time.perf_counter()


def time_xargs(folder: Path, jobs: int) -> float:
    start = start_clock()
    runner(folder)("xargs", f"-P{AT_ONCE}", "-n1", "/bin/sh", "-c", input="true\n" * jobs)
    return time.perf_counter() - start


def time_task_spooler(folder: Path, jobs: int) -> float:
    # The socket's name is relative, since the folder's own may be too long for one.
    run = runner(folder, TS_SOCKET="socket", TMPDIR=str(folder), TS_MAXFINISHED=str(jobs))
    run("tsp", "-S", str(AT_ONCE))
    try:
        start = start_clock()
        run("sh", "-ec", f"for job in $(seq {jobs}); do tsp /bin/sh -c true; done; tsp -w")
        while re.search(r"^\d+ +(running|queued)", listing := run("tsp", "-l"), re.M):
            time.sleep(0.001)
        elapsed = time.perf_counter() - start
    finally:
        run("tsp", "-K")
    succeeded = len(re.findall(r"^\d+ +finished +.*ts-out\.\w+ +0 ", listing, re.M))
    require(succeeded == jobs, f"{succeeded} of task-spooler's {jobs} jobs succeeded")
    return elapsed


@contextlib.contextmanager
def daemon_of(gpuherd: Path, folder: Path) -> Iterator[Run]:
    run = runner(
        folder, GPUHERD_HOME=str(folder), GPUHERD_LEDGER=str(folder / "ledger"), GPUHERD_CPUS=str(AT_ONCE)
    )
    run(gpuherd, "daemon", "start", "--json")
    try:
        yield lambda *arguments, input="": run(gpuherd, *arguments, input=input)
    finally:
        run(gpuherd, "cancel", "--all", "--json")
        run(gpuherd, "daemon", "stop", "--json")


def time_jobs(gpuherd: Run, jobs: int) -> float:
    start = start_clock()
    gpuherd("submit", "--gpus", "0", "--from", "-", input="true\n" * jobs)
    gpuherd("wait", "--all")
    elapsed = time.perf_counter() - start
    succeeded = len(json.loads(gpuherd("ls", "--state", "succeeded", "--json")))
    require(succeeded == jobs, f"{succeeded} of gpuherd's {jobs} jobs succeeded")
    return elapsed


def time_gpuherd(binary: Path, folder: Path, jobs: int) -> float:
    with daemon_of(binary, folder) as gpuherd:
        return time_jobs(gpuherd, jobs)


def figure(path: Path, name: str) -> int:
    """The sum of the lines of a /proc file whose label ends in `name`."""
    return sum(map(int, re.findall(rf"^[a-z]*{name}:\s*(\d+)", path.read_text(), re.M)))


def family_of(pid: int) -> list[Path]:
    """The /proc folders of a process, first, and of its descendants."""
    children = subprocess.run(["pgrep", "--parent", str(pid)], capture_output=True, text=True).stdout.split()
    return [Path(f"/proc/{pid}"), *(member for child in children for member in family_of(int(child)))]


def context_switches(family: list[Path]) -> int:
    threads = (thread for process in family for thread in process.glob("task/*/status"))
    return sum(figure(thread, "voluntary_ctxt_switches") for thread in threads)


def report_idle(binary: Path, folder: Path, jobs: int) -> None:
    with daemon_of(binary, folder) as gpuherd:
        time_jobs(gpuherd, jobs)
        pid = json.loads(gpuherd("daemon", "status", "--json"))["pid"]
        time.sleep(SETTLE_SECONDS)
        family = family_of(pid)
        before = context_switches(family)
        time.sleep(IDLE_SECONDS)
        wake_ups = context_switches(family) - before
        resident = figure(family[0] / "status", "VmRSS") / 1024
        proportional = sum(figure(process / "smaps_rollup", "Pss") for process in family) / 1024
    print(f"\nThe idle daemon holds {resident:.1f} MiB (resident).")
    print(f"With its helpers, {len(family)} processes hold {proportional:.1f} MiB (proportional set size).")
    print(f"They woke {wake_ups} times in {IDLE_SECONDS} s.")


def report_times(times: dict[str, list[float]]) -> None:
    print(f"\n{'':14}{'best':>9}{'median':>9}{'worst':>9}   best over xargs' best")
    for name, runs in times.items():
        figures = "".join(f"{pick(runs):7.2f} s" for pick in (min, statistics.median, max))
        print(f"{name:14}{figures}   {min(runs) / min(times['xargs']):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("gpuherd", type=Path, help="the binary")
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    binary = options.gpuherd.resolve()

    contenders: dict[str, Callable[[Path, int], float]] = {
        "xargs": time_xargs,
        "task-spooler": time_task_spooler,
        "gpuherd": lambda folder, jobs: time_gpuherd(binary, folder, jobs),
    }
    times: dict[str, list[float]] = {name: [] for name in contenders}
    with tempfile.TemporaryDirectory(prefix=".gpuherd-bench-", dir=Path.home()) as scratch:
        disk = subprocess.check_output(["stat", "--file-system", "--format=%T", scratch], text=True).strip()
        print(f"{options.jobs} jobs, {AT_ONCE} at a time, {options.rounds} runs each.")
        print(
            f"{len(os.sched_getaffinity(0))} cores, at a load of {os.getloadavg()[0]:.1f}; files on {disk}."
        )
        for turn in range(options.rounds):
            order = list(contenders)
            for name in order[turn % len(order) :] + order[: turn % len(order)]:
                times[name].append(contenders[name](Path(tempfile.mkdtemp(dir=scratch)), options.jobs))
        report_times(times)
        report_idle(binary, Path(tempfile.mkdtemp(dir=scratch)), options.jobs)


if __name__ == "__main__":
    main()
