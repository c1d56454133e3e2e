"""Runs an Optuna study on gpuherd. Optuna asks and is told; each trial is a job in a process of its own.

import gpuherd.optuna

gpuherd.optuna.optimize(study, objective, n_trials=100)
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from optuna import Study, Trial
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from ._optuna.command import CommandRunner
from ._optuna.function import FunctionRunner
from ._optuna.search import run

__all__ = ["optimize", "optimize_command"]


def optimize(
    study: Study,
    func: Callable[[Trial], float | Sequence[float]],
    n_trials: int | None = None,
    timeout: float | None = None,
    *,
    concurrency: int | None = None,
    catch: Iterable[type[Exception]] | type[Exception] = (),
    callbacks: Iterable[Callable[[Study, FrozenTrial], None]] | None = None,
    **options: object,
) -> str | None:
    """As `study.optimize`, but each call of `func` is made in a new process, which gpuherd places.

    As many trials run at once as fit, up to `concurrency`. `options` are job options, such as `gpus=2` or
    `vram="6G"`. Returns the sweep's id, or None if `n_trials` or `timeout` allows no trial.

    An exception of `func` that is not in `catch` is raised here, once the running trials have ended.
    `gpuherd.Error` is raised if the sweep is refused, fails or is cancelled.
    """
    caught = tuple(catch) if isinstance(catch, Iterable) else (catch,)
    runner = FunctionRunner(study, func, caught)
    return run(study, runner, n_trials, timeout, concurrency, callbacks or (), options)


def optimize_command(
    study: Study,
    command: str | Sequence[str],
    distributions: Mapping[str, BaseDistribution],
    metric: str | Sequence[str],
    n_trials: int | None = None,
    timeout: float | None = None,
    *,
    concurrency: int | None = None,
    callbacks: Iterable[Callable[[Study, FrozenTrial], None]] | None = None,
    **options: object,
) -> str | None:
    """As `optimize`, but each trial runs `command`, with parameters from `distributions` in its macros.

    `metric` is the name under which the command prints its result, or one name for each of the study's
    directions. A `command` that is one string is split into words as a shell would, but no shell runs it.
    """
    runner = CommandRunner(study, command, distributions, metric)
    return run(study, runner, n_trials, timeout, concurrency, callbacks or (), options)
