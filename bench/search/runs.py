"""Plays a task, and keeps the runs of peers, which take most of the time and do not change."""

import fcntl
import hashlib
import json
import math
import random
from pathlib import Path

from .players import STARTUP_TRIALS, Peer, Player
from .space import RandomTrial, suggest
from .tasks import Task

# The regret after each trial of one sweep.
Curve = list[float]

FINGERPRINT_POINTS = 1000


def play(player: Player, task: Task, seed: int, budget: int) -> Curve:
    """The regret is that of the trial which looked best, as a user would choose it."""
    sweep = player.start(task.space, seed)
    noise = random.Random(f"{task.name} {seed}")
    best_loss = best_regret = math.inf
    curve = []
    for _ in range(budget):
        params = sweep.ask()
        regret = task.regret(params)
        loss = regret + noise.gauss(0, task.noise)
        sweep.tell(loss)
        if loss < best_loss:
            best_loss, best_regret = loss, regret
        curve.append(best_regret)
    return curve


def fingerprint(peer: Peer, task: Task, budget: int) -> str:
    """A task is known by its space and its values, so that a change to its data shows too."""
    points = RandomTrial(0)
    values = [task.regret(suggest(points, task.space)) for _ in range(FINGERPRINT_POINTS)]
    facts = (peer.version, STARTUP_TRIALS, budget, task.space, task.noise, values)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]


def kept_runs(peer: Peer, task: Task, seeds: int, budget: int, folder: Path, fresh: bool) -> list[Curve]:
    """The runs of the first `seeds` seeds. Each that is missing is played, and saved at once."""
    place = folder / f"{task.name}.{peer.package}-{peer.method}.{fingerprint(peer, task, budget)}"
    place.mkdir(parents=True, exist_ok=True)
    curves = []
    for seed in range(seeds):
        with (place / f"{seed}.json").open("a+") as file:
            # Benchmarks that share the folder wait for a run rather than play it twice.
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            text = file.read()
            if fresh or not text.endswith("\n"):
                text = json.dumps(play(peer, task, seed, budget)) + "\n"
                file.truncate(0)
                file.write(text)
        curves.append(json.loads(text))
    return curves
