"""What every part of the benchmark is given, and what it gives back."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

AT_ONCE = 2

Figure = TypeVar("Figure")


@dataclass(frozen=True)
class Bench:
    build: Path
    scratch: Path
    jobs: int
    rounds: int
    alone: bool  # Leave out every neighbour but xargs.

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def take_turns(self, contenders: Mapping[str, Callable[[], Figure]]) -> dict[str, list[Figure]]:
        """Runs each once a round, in an order that rotates, so that other load falls on all alike."""
        names = list(contenders)
        figures: dict[str, list[Figure]] = {name: [] for name in names}
        for turn in range(self.rounds):
            first = turn % len(names)
            for name in names[first:] + names[:first]:
                figures[name].append(contenders[name]())
        return figures


@dataclass(frozen=True)
class Row:
    """A line of the table of targets."""

    measure: str
    measured: str
    target: str
    met: bool
