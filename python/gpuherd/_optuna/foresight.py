"""Draws a trial's parameters before its objective asks, since `vram="auto"` places a trial by them.

Which ones the objective will ask for is a guess, from the trials before it. So nothing is stored: a value
is held back, and used only if the objective does ask for that name with that distribution.
"""

from __future__ import annotations

import contextlib
import copy
from collections import deque
from typing import Any, NamedTuple

from optuna import Trial
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import BruteForceSampler

_PATHS_REMEMBERED = 200


class Draw(NamedTuple):
    name: str
    distribution: BaseDistribution
    value: Any


def next_question(paths: list[list[Draw]], drawn: list[Draw]) -> tuple[str, BaseDistribution] | None:
    """What an objective that has taken `paths` will ask for after `drawn`. None at the end, or in doubt."""
    at = len(drawn)
    paths = [path for path in paths if [draw[:2] for draw in path[:at]] == [draw[:2] for draw in drawn]]
    for place, draw in enumerate(drawn):
        # Objectives branch on their choices, so one that is new may lead anywhere.
        is_choice = isinstance(draw.distribution, CategoricalDistribution)
        if is_choice and not any(path[place] == draw for path in paths):
            return None

    def agreed(witnesses: list[list[Draw]]) -> bool:
        return bool(witnesses) and all(
            _question(path, at) == _question(witnesses[0], at) for path in witnesses
        )

    for place, draw in enumerate(drawn):
        if agreed(paths):
            break
        paths = [path for path in paths if path[place] == draw] or paths
    return _question(paths[0], at) if agreed(paths) else None


def _question(path: list[Draw], at: int) -> tuple[str, BaseDistribution] | None:
    return (path[at].name, path[at].distribution) if at < len(path) else None


class _Unwritten:
    """A storage that forgets parameters."""

    def __init__(self, storage: object) -> None:
        self._storage = storage

    def __getattr__(self, name: str) -> Any:
        return getattr(self._storage, name)

    def set_trial_param(self, *_: object) -> None:
        pass


class Foresight:
    def __init__(self) -> None:
        self._paths: deque[list[Draw]] = deque(maxlen=_PATHS_REMEMBERED)

    def learn(self, trial: Trial) -> None:
        """`trial` has asked for all that it was going to."""
        params = trial.params
        self._paths.append([Draw(name, kind, params[name]) for name, kind in trial.distributions.items()])

    def foresee(self, trial: Trial) -> dict[str, Any]:
        """The parameters that a new trial will most likely have."""
        # It keeps trials apart by their stored parameters, so with held ones it would repeat itself.
        if isinstance(trial.study.sampler, BruteForceSampler):
            return {}
        drawn = self._rehearse(trial)
        _hold(trial, {draw.name: draw for draw in drawn})
        return {draw.name: draw.value for draw in drawn}

    def _rehearse(self, trial: Any) -> list[Draw]:
        """Optuna's own code draws, in the objective's order, so a seeded sampler gives what it would have."""
        drawn: list[Draw] = []
        storage, frozen = trial.storage, trial._cached_frozen_trial
        trial.storage, trial._cached_frozen_trial = _Unwritten(storage), copy.deepcopy(frozen)
        try:
            # If the question is a real one, the objective will meet the same error and may handle it.
            with contextlib.suppress(Exception):
                while question := next_question(list(self._paths), drawn):
                    drawn.append(Draw(*question, trial._suggest(*question)))
        finally:
            trial.storage, trial._cached_frozen_trial = storage, frozen
        return drawn


def _hold(trial: Any, held: dict[str, Draw]) -> None:
    suggest = trial._suggest

    def suggest_held(name: str, distribution: BaseDistribution) -> Any:
        if name in held and held[name].distribution == distribution:
            trial._fixed_params = {**trial._fixed_params, name: held[name].value}
        return suggest(name, distribution)

    trial._suggest = suggest_held
