"""A trial that prints nothing: `logging_trial.py FORMAT FOLDER X`. Its score is best at x = 3.

One that is far from there stops after two epochs with its file still open, and waits to be pruned.
"""

import csv
import json
import signal
import sys
from pathlib import Path


def tensorboard_log(folder):
    from tensorboard.summary import Writer

    writer = Writer(str(folder / "tb" / "version_0"))
    while True:
        epoch, score = yield
        writer.add_scalar("val/score", score, epoch)
        writer.flush()


def csv_log(folder):
    with (folder / "metrics.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["epoch", "phase", "val/score"])
        while True:
            epoch, score = yield
            table.writerow([epoch, "val", score])
            file.flush()


def jsonl_log(folder):
    while True:
        epoch, score = yield
        with (folder / "log.jsonl").open("a") as file:
            print(json.dumps({"epoch": epoch, "val": {"score": score}}), file=file)


kind, folder, x = sys.argv[1], Path(sys.argv[2]), float(sys.argv[3])
log = {"tensorboard": tensorboard_log, "csv": csv_log, "jsonl": jsonl_log}[kind](folder)
next(log)
for epoch in range(1, 6):
    log.send((epoch, epoch - (x - 3) ** 2))
    if epoch == 2 and abs(x - 3) > 2:
        signal.pause()
