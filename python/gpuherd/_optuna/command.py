"""Trials that run a command, with parameters from fixed distributions."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from optuna import Study, Trial
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from .runner import OpenTrial, Outcome, Runner, plain


def _domain(name: str, distribution: object) -> dict[str, Any]:
    """How a sweep's `search` describes it, for display."""
    if isinstance(distribution, CategoricalDistribution):
        options = [{"type": "constant", "value": plain(choice)} for choice in distribution.choices]
        return {"type": "choice", "options": options}
    if not isinstance(distribution, (FloatDistribution, IntDistribution)):
        raise TypeError(f"{name!r} must be one of `optuna.distributions`, not {distribution!r}")
    if distribution.single():
        return {"type": "constant", "value": distribution.low}
    domain = {"type": "uniform", "low": distribution.low, "high": distribution.high, "log": distribution.log}
    if distribution.step is None:
        return domain
    is_whole = isinstance(distribution, IntDistribution)
    step = {"size": distribution.step, "clip": True, "integer": is_whole, "from_low": not distribution.log}
    return {**domain, "step": step}


class CommandRunner(Runner):
    def __init__(
        self,
        study: Study,
        command: str | Sequence[str],
        distributions: Mapping[str, BaseDistribution],
        metric: str | Sequence[str],
    ) -> None:
        self.name = ""
        self.command = shlex.split(command) if isinstance(command, str) else list(map(os.fspath, command))
        self.metrics = [metric] if isinstance(metric, str) else list(metric)
        if len(self.metrics) != len(study.directions) or not all(self.metrics):
            raise ValueError(
                f"give a metric's name for each of the study's {len(study.directions)} directions"
            )
        self._distributions = dict(distributions)
        self._space = [{"name": name, **_domain(name, kind)} for name, kind in distributions.items()]
        # Optuna cannot prune with several objectives.
        self.is_followed = len(self.metrics) == 1

    def spec(self) -> dict[str, Any]:
        return {"search": {"method": "random", "seed": 0, "space": self._space}}

    def draw(self, trial: Trial) -> dict[str, Any]:
        return {name: trial._suggest(name, kind) for name, kind in self._distributions.items()}

    def conclude(self, opened: OpenTrial, job: dict[str, Any]) -> Outcome:
        if job["state"] == "succeeded":
            return Outcome(values=[job["objectives"][name] for name in self.metrics])
        return opened.outcome if job["state"] == "pruned" else Outcome()
