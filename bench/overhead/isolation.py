"""Runs the programs of `peers`, which listen on every interface or call out, where they reach nothing."""

import os
import tempfile
from pathlib import Path

from .bench import AT_ONCE, Bench
from .commands import runner

SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ADDRESS": "local",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TQDM_DISABLE": "1",
    "PYTHONPATH": str(Path(__file__).resolve().parent),
    "PYTHONDONTWRITEBYTECODE": "1",
}


def time_peer(bench: Bench, program: str, count: int, *options: str) -> float:
    """It has loopback for its only network, and whatever it starts ends with it."""
    unshare = ["unshare", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
    if os.geteuid() != 0:
        unshare.append("--map-root-user")
    python = [str(bench.build / "queues/bin/python"), "-m", f"peers.{program}", str(count), str(AT_ONCE)]
    os.sync()
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        folder = bench.new_folder()
        run = runner(folder, HOME=str(folder), RAY_TMPDIR=sockets, **SETTINGS)
        output = run(*unshare, "sh", "-ec", 'ip link set lo up; "$@"', "sh", *python, *options)
    return float(output.split()[-1])
