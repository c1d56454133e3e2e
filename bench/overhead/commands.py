"""Runs and times the commands of a benchmark."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

Run = Callable[..., str]


def runner(folder: Path, **variables: str) -> Run:
    """A function that runs a command in `folder`, without the caller's queue settings, for its output."""
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("GPUHERD_", "TS_"))
    }

    def run(*command: str | Path, input: str = "") -> str:
        return subprocess.check_output(command, input=input, env=inherited | variables, cwd=folder, text=True)

    return run


def require(condition: bool, failure: str) -> None:
    if not condition:
        sys.exit(f"the run does not count: {failure}")


def timed(action: Callable[[], object]) -> float:
    """The seconds that `action` takes. Earlier writes are synced first, so that it does not pay for them."""
    os.sync()
    start = time.perf_counter()
    action()
    return time.perf_counter() - start
