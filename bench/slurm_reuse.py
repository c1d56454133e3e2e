"""Short trials on a real Slurm: allocations that are reused, beside one `sbatch` for each trial.

Method
- The cluster is the private one of the tests, here with two nodes of four fake GPUs. It is otherwise empty,
  and every setting of its scheduler is Slurm's default. It needs root.
- A trial sleeps for a second and prints a score. The sweep's only settings are its size and `slurm.reuse`.
- Each sweep has a new cluster and a new daemon. Its time runs from the start of `gpuherd sweep` to its exit,
  so it includes the wait for the first allocations.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from cluster import Node, SlurmHerd
from overhead.commands import require
from sweeps import native, trials

TARGET_RATIO = 2
TRIAL_SECONDS = 1
NODES = [Node(name, "any", "24G", cards=4) for name in ("n1", "n2")]


def time_sweep(folder: Path, count: int, reuse: bool) -> tuple[float, int]:
    """Its seconds, and how many jobs it gave Slurm."""
    herd = SlurmHerd(folder, NODES, settings=())
    try:
        for setting in ("GPUHERD_SAMPLE_INTERVAL", "GPUHERD_KILL_GRACE"):
            del herd.env[setting]
        script = f"sleep {TRIAL_SECONDS}; echo score=${{params.x}}"
        file = native(herd, script, run_cap=count, slurm={"reuse": reuse})
        start = time.perf_counter()
        herd("sweep", file, "--executor", "slurm", timeout=None)
        seconds = time.perf_counter() - start

        ends = [(trial["state"], len(trial["attempts"])) for trial in trials(herd)]
        require(ends == [("succeeded", 1)] * count, "not every trial succeeded at its first attempt")
        # Slurm numbers jobs from 1, and may have forgotten the first.
        return seconds, max(map(int, herd.squeue("--states=all")))
    finally:
        herd.close()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=200)
    options, _ = parser.parse_known_args()  # The rest are for slurm_load.py.

    cards = sum(node.cards for node in NODES)
    ideal = options.trials * TRIAL_SECONDS / cards
    print(f"{options.trials} trials of {TRIAL_SECONDS} s on {cards} GPUs, which is {ideal:.0f} s of work")
    seconds = {}
    for reuse, name in ((False, "one sbatch each"), (True, "slurm.reuse")):
        with tempfile.TemporaryDirectory() as folder:
            seconds[reuse], jobs = time_sweep(Path(folder), options.trials, reuse)
        print(f"{name:<16}{seconds[reuse]:>7.1f} s{jobs:>6} Slurm jobs", flush=True)
    ratio = seconds[False] / seconds[True]
    met = ratio >= TARGET_RATIO
    print(
        f"Reuse is {ratio:.2f} times as fast. The target of {TARGET_RATIO} is {'met' if met else 'missed'}."
    )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
