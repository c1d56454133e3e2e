"""What the search needs to know of a kind of objective."""

from __future__ import annotations

import abc
import contextlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy
from optuna import Trial

if TYPE_CHECKING:
    from .search import Search


@dataclass
class Outcome:
    """How a trial ended. With no `values` and no `pruning`, it failed."""

    values: list[Any] | None = None
    pruning: dict[str, Any] | None = None  # The members of the `prune` answer.
    error: BaseException | None = None  # It ends the study.


@dataclass
class OpenTrial:
    """An Optuna trial that has been asked for, and not yet told."""

    trial: Trial
    heartbeat: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    params: dict[str, Any] = field(default_factory=dict)  # As gpuherd is to show them.
    job: int | None = None
    attempt: int = 0
    steps: set[int] = field(default_factory=set)  # Those that Optuna has a report for.
    outcome: Outcome = field(default_factory=Outcome)  # Of its latest attempt.


class Runner(abc.ABC):
    name: str  # Empty to name the sweep for its command.
    command: list[str]
    metrics: list[str]
    is_followed = False  # Whether the reports in its output go to the pruner.

    def spec(self) -> dict[str, Any]:
        """Further members of the sweep's spec."""
        return {}

    def serving(self, search: Search) -> contextlib.AbstractContextManager[Mapping[str, str]]:
        """Lasts as long as the sweep, and gives further variables for its trials."""
        return contextlib.nullcontext({})

    @abc.abstractmethod
    def draw(self, trial: Trial) -> dict[str, Any]:
        """The parameters to place a new trial by."""

    @abc.abstractmethod
    def conclude(self, opened: OpenTrial, job: dict[str, Any]) -> Outcome:
        """The outcome of a trial whose job has ended."""


def plain(value: object) -> object:
    """A parameter's value as JSON can hold it. Optuna allows any object as a choice."""
    if isinstance(value, numpy.generic):
        value = value.item()
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if value is None or isinstance(value, (int, str)) else str(value)
