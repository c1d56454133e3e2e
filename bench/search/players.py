"""The tuners behind one interface. Each runs with its defaults, but for the seed and the start-up count."""

import importlib.metadata
import json
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from .space import Params, Space, space_json, suggest

STARTUP_TRIALS = 10


class Sweep(Protocol):
    """One trial runs at a time: each `ask` is followed by its `tell`."""

    def ask(self) -> Params: ...
    def tell(self, loss: float) -> None: ...

    def add(self, params: Params, loss: float) -> None:
        """Learns of a finished trial that it did not propose. The space must be flat, and of floats."""

    def cpu_seconds(self) -> float:
        """The time spent in `ask` and `tell` so far."""


class Player(Protocol):
    @property
    def name(self) -> str: ...
    def start(self, space: Space, seed: int) -> Sweep: ...


class PipedSweep:
    """Speaks to bench/sampler.cpp."""

    def __init__(self, process: "subprocess.Popen[str]", config: Mapping[str, Any]) -> None:
        assert process.stdin and process.stdout
        self.requests, self.replies = process.stdin, process.stdout
        self.send(f"start {json.dumps(config)}")

    def send(self, line: str) -> None:
        self.requests.write(line + "\n")

    def call(self, line: str) -> str:
        self.send(line)
        self.requests.flush()
        if reply := self.replies.readline():
            return reply
        raise BrokenPipeError

    def ask(self) -> Params:
        params: Params = json.loads(self.call("ask"))
        return params

    def tell(self, loss: float) -> None:
        self.send(f"tell {loss!r}")

    def add(self, params: Params, loss: float) -> None:
        self.send(f"recall {json.dumps(params)}")
        self.tell(loss)

    def cpu_seconds(self) -> float:
        return float(self.call("time"))


class Gpuherd:
    """Runs one sweep at a time. Its process ends with this one, when the pipe closes."""

    def __init__(self, program: Path, method: str, options: Mapping[str, Any] | None = None) -> None:
        self.name = "random" if method == "random" else f"gpuherd {method}"
        self.method = method
        self.options = {} if method == "random" else {"startup_trials": STARTUP_TRIALS, **(options or {})}
        self.process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def start(self, space: Space, seed: int) -> Sweep:
        config = {"method": self.method, "seed": seed, "options": self.options, "space": space_json(space)}
        return PipedSweep(self.process, config)


class StudySweep:
    """A study in memory, of Optuna or of Rustuna."""

    def __init__(self, library: Any, sampler: Any, space: Space) -> None:
        self.library, self.space = library, space
        self.study = library.create_study(sampler=sampler, direction="minimize")
        self.number = 0
        self.spent = 0.0

    def ask(self) -> Params:
        started = time.process_time()
        trial = self.study.ask()
        params = suggest(trial, self.space)
        self.spent += time.process_time() - started
        self.number = trial.number
        return params

    def tell(self, loss: float) -> None:
        started = time.process_time()
        self.study.tell(self.number, loss)
        self.spent += time.process_time() - started

    def add(self, params: Params, loss: float) -> None:
        make = self.library.distributions.FloatDistribution
        distributions = {name: make(**vars(domain)) for name, domain in self.space.items()}
        self.study.add_trial(
            self.library.create_trial(params=params, distributions=distributions, value=loss)
        )

    def cpu_seconds(self) -> float:
        return self.spent


@dataclass(frozen=True)
class Peer:
    package: str
    method: str

    @property
    def name(self) -> str:
        return f"{self.package} {self.method}"

    @property
    def version(self) -> str:
        return importlib.metadata.version(self.package)

    def start(self, space: Space, seed: int) -> Sweep:
        # Imported only now, since runs that are kept need none of it.
        library = importlib.import_module(self.package)
        if self.package == "optuna":
            library.logging.set_verbosity(library.logging.ERROR)
        make = library.samplers.GPSampler if self.method == "gp" else library.samplers.TPESampler
        return StudySweep(library, make(seed=seed, n_startup_trials=STARTUP_TRIALS), space)
