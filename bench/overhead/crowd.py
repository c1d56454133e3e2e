"""Fills a gpuherd with jobs: many that wait, and many that have finished."""

import contextlib
import os
import sqlite3
import time
from pathlib import Path
from typing import Any

from .commands import require
from .herd import Herd

REALLY_FINISHED = 100
PATIENCE_SECONDS = 60


def gate_of(herd: Herd) -> Path:
    gate = herd.folder / "gate"
    with contextlib.suppress(FileExistsError):
        os.mkfifo(gate)
    return gate


def add_waiting(herd: Herd, jobs: int) -> None:
    """Each has a command of its own, takes the whole card, and keeps it until `end_running`."""
    gate = gate_of(herd).name
    lines = (f"cat {gate} # train.py --lr 0.001 --seed {seed}\n" for seed in range(jobs))
    herd("submit", "--gpus", "1", "--from", "-", input="".join(lines))


def running_job(herd: Herd) -> Any:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (running := herd.json("ls", "--state", "running")):
        require(time.monotonic() < deadline, "no waiting job has started")
        time.sleep(0.05)
    return running[0]


def end_running(herd: Herd) -> None:
    """Needs no daemon."""
    gate_of(herd).write_text("")


def add_finished(herd: Herd, jobs: int) -> None:
    """Runs a few jobs in an empty store, and copies their rows while the daemon is stopped."""
    herd("submit", "--gpus", "1", "--from", "-", input="true\n" * REALLY_FINISHED)
    herd("wait", "--all")
    herd.require_succeeded(REALLY_FINISHED)
    store = Path(herd.json("daemon", "stop")["state_folder"]) / "store.db"
    with contextlib.closing(sqlite3.connect(store)) as database, database:
        database.execute("PRAGMA journal_mode = OFF")
        database.execute(
            """
            WITH copies (id) AS (SELECT :real + 1 UNION ALL SELECT id + 1 FROM copies WHERE id < :all)
            INSERT INTO jobs (id, context, state, revision, body)
            SELECT copies.id, context, state, copies.id, body
            FROM copies CROSS JOIN jobs ON jobs.id = copies.id % :real + 1
            """,
            {"real": REALLY_FINISHED, "all": jobs},
        )
    require(herd.json("show", str(jobs))["state"] == "succeeded", f"job {jobs} has not finished")
