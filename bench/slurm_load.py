"""What thousands of trials in flight cost Slurm's controller and the daemon.

Method
- Slurm's commands are the stand-ins of sim/stand_in_slurm.py. They note when they are called.
- One sweep hands over all its trials, each with an `sbatch` of its own. Some run, under real nodes and
  keepers on this machine, and report a score each second. The rest are pending.
- Once all are in flight it is left alone for a while, and then cancelled.
- Memory is the daemon's peak resident set, over all of that.
"""

import argparse
import itertools
import re
import sys
import tempfile
import time
from pathlib import Path

from harness import Herd, proc, wait_until
from overhead.commands import require
from stand_in_slurm import LIVE, Cluster
from sweeps import native, start

TARGET_GAP_SECONDS = 5
TARGET_MIB = 100


def measure(herd: Herd, slurm: Cluster, count: int, running: int, seconds: float) -> bool:
    slurm.create(herd.env, slots=running)
    del herd.env["GPUHERD_SAMPLE_INTERVAL"]
    file = native(herd, "while echo score=1; do sleep 1; done", run_cap=count, slurm={"max_pending": count})
    began = time.monotonic()
    start(herd, file, "--executor", "slurm")
    while len(slurm.jobs(*LIVE)) < count:
        require(herd.show("s1")["state"] == "running", "the sweep has stopped")
        time.sleep(1)
    wait_until(lambda: herd.show("s1")["counts"].get("running", 0) == running, "the running trials")
    print(f"{count} trials, {running} of them running, were in flight after {time.monotonic() - began:.0f} s")

    calls_before = len(slurm.calls("squeue"))
    time.sleep(seconds)
    print(f"In the next {seconds:.0f} s, squeue was called {len(slurm.calls('squeue')) - calls_before} times")

    began = time.monotonic()
    herd("cancel", "s1")
    require(not slurm.jobs(*LIVE), "cancel left jobs in the queue")
    print(f"Cancelling took {time.monotonic() - began:.1f} s and {len(slurm.calls('scancel'))} scancel")
    require(len(slurm.calls("sbatch")) == count, "a trial was submitted twice")

    polls = [call["at"] for call in slurm.calls("squeue")]
    gap = min(later - earlier for earlier, later in itertools.pairwise(polls))
    mib = int(re.findall(r"VmHWM:\s*(\d+)", proc(herd.daemon_pid(), "status"))[0]) / 1024
    print(
        f"The shortest time between {len(polls)} status calls: {gap:.1f} s (target: {TARGET_GAP_SECONDS} s)"
    )
    print(f"The daemon's peak memory: {mib:.1f} MiB (target: under {TARGET_MIB})")
    return bool(gap >= TARGET_GAP_SECONDS and mib < TARGET_MIB)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--in-flight", type=int, default=2000)
    parser.add_argument("--running", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    options, _ = parser.parse_known_args()

    with tempfile.TemporaryDirectory() as folder:
        herd = Herd(Path(folder))
        try:
            slurm = Cluster(herd.folder / "slurm")
            met = measure(herd, slurm, options.in_flight, options.running, options.seconds)
        finally:
            herd.close()
    print(f"The targets are {'met' if met else 'missed'}.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
