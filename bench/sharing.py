"""What sharing a card gains: NNI's resnest sweep on one simulated 24 GiB card, shared and one at a time.

Method
- The sample's config.yml is unchanged but for the number of trials and the seed. Its training script is
  resnest_trial.py, on the stock `nni`: memory grows with the batch size, 512 does not fit, and the card is
  idle for nine tenths of the training.
- Each side has a new daemon that knows nothing, so the time of learning the sizes is included, and so are
  the trials that fit nowhere. Every other trial must succeed.
- The first ten or more trials are the same on both sides. After them TPE goes by the results that it has,
  so the two may differ; each side's count of trials is printed.
- The two run at the same time, each on a simulated card of its own, so that both meet the same machine.
  A time runs from the start of `gpuherd sweep` to its end.
- A trial at 512 runs alone on both sides, so the gain depends on the seed.
- Importing `nni` takes each trial seconds of a core, which sharing a card cannot shorten. So a machine with
  few cores, or busy ones, shows less gain.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from overhead.commands import require, runner

HERE = Path(__file__).resolve().parent
TARGET = 1.5
TOO_BIG_BATCH = 512


@dataclass
class Side:
    seconds: float
    ends: Counter[str]
    reruns: int
    sharing: str


def run_sweep(options: argparse.Namespace, folder: Path, *flags: str) -> Side:
    build: Path = options.build.resolve()
    for name in ("config.yml", "search_space.json"):
        shutil.copyfile(options.data.resolve().parent / "samples" / "resnest" / name, folder / name)
    trial = [str(build / "nni-3.0/bin/python3"), str(HERE / "resnest_trial.py"), str(options.seconds)]
    (folder / "scripts").mkdir()
    (folder / "scripts" / "train.sh").write_text(f"exec {shlex.join(trial)}\n")

    run = runner(
        folder,
        GPUHERD_HOME=str(folder / "home"),
        GPUHERD_LEDGER=str(folder / "ledger"),
        GPUHERD_SIM_STATE=str(folder / "cards"),
        LD_LIBRARY_PATH=str(build / "sim"),
        PYTHONPATH=str(HERE.parent / "sim"),
        CUDA_VISIBLE_DEVICES="0",
        OPENBLAS_NUM_THREADS="1",
    )
    gpuherd = build / "bin" / "gpuherd"
    run(build / "bin" / "gpuherd-sim", "init", "24G")
    run(gpuherd, "daemon", "start", "--json")
    try:
        budget = ("--trials", str(options.trials), "--seed", str(options.seed))
        start = time.perf_counter()
        run(gpuherd, "wait", run(gpuherd, "sweep", "config.yml", "--detach", *budget, *flags).strip())
        seconds = time.perf_counter() - start
        (sweep,) = json.loads(run(gpuherd, "ls", "--sweeps", "--json"))
        jobs = json.loads(run(gpuherd, "export", sweep["id"], "--format", "json"))
    finally:
        run(gpuherd, "cancel", "--all", "--json")
        run(gpuherd, "daemon", "stop", "--json")

    ends = [job["verdict"] or job["state"] for job in jobs]
    for job, end in zip(jobs, ends, strict=True):
        expected = "too-big" if job["params"]["batch_size"] == TOO_BIG_BATCH else "succeeded"
        require(end == expected, f"the trial {job['params']} ended as {end}: {job['message']}")
    reruns = sum(len(job["attempts"]) - 1 for job in jobs)
    sharing = sweep["sharing"]["message"] if sweep["sharing"] else "No card was shared."
    return Side(seconds, Counter(ends), reruns, sharing)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("build", type=Path, help="the build folder, with sim and nni-3.0")
    parser.add_argument("--data", type=Path, required=True, help="the sample is in DATA/../samples/resnest")
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=5, help="how long each trial trains")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    # The first import reads from the disk, which is no part of what is compared.
    subprocess.run([options.build / "nni-3.0/bin/python3", "-c", "import nni"], check=True)
    print(f"{options.trials} trials that train for {options.seconds:g} s each, on one simulated 24 GiB card.")
    print(f"{len(os.sched_getaffinity(0))} cores, at a load of {os.getloadavg()[0]:.1f}.", flush=True)
    with tempfile.TemporaryDirectory(prefix="gpuherd-bench-") as scratch, ThreadPoolExecutor(2) as pool:
        shared, alone = pool.map(
            lambda flags: run_sweep(options, Path(tempfile.mkdtemp(dir=scratch)), *flags),
            [[], ["--concurrency", "1"]],
        )

    print(f"\n{'':14}{'time':>9}{'succeeded':>11}{'too-big':>9}{'run again':>11}")
    for name, side in (("one at a time", alone), ("shared", shared)):
        counts = f"{side.ends['succeeded']:11}{side.ends['too-big']:9}{side.reruns:11}"
        print(f"{name:14}{side.seconds:7.1f} s{counts}")
    gain = alone.seconds / shared.seconds
    print(f"\n{shared.sharing}\n\nShared, it ended {gain:.2f} times sooner. The target is {TARGET}.")
    if gain < TARGET:
        sys.exit("the target is missed")


if __name__ == "__main__":
    main()
