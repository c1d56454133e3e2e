"""For a training script: its parameters, its results and its checkpoints.

All of it also works in a job that is no trial, and when the script is run by hand.
"""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, SupportsFloat

from . import _reports

__all__ = ["checkpoint_dir", "params", "report", "restore_dir"]

# The parameters that PBT adds.
_LOAD, _SAVE = "load_checkpoint_dir", "save_checkpoint_dir"


def _given() -> dict[str, Any]:
    given: dict[str, Any] = json.loads(os.environ.get("GPUHERD_PARAMS", "{}"))
    return given


def _laid_over(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(defaults)
    for name, value in given.items():
        under = merged.get(name)
        both_groups = isinstance(under, Mapping) and isinstance(value, Mapping)
        merged[name] = _laid_over(merged[name], value) if both_groups else value
    return merged


def params(defaults: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The trial's parameters, laid over `defaults` at every depth. Outside a trial, the defaults alone."""
    return _laid_over(defaults or {}, _given())


def report(
    metrics: Mapping[str, Any] | SupportsFloat, *, step: SupportsFloat | None = None, final: bool = False
) -> None:
    """Reports metrics by name, or a bare number for the sweep's objective.

    A number may be a NumPy or PyTorch scalar, NaN or infinite. A nested mapping gives names such as
    `val/loss`. Without `step`, a metric such as `epoch` gives it, or else reports are counted. A trial's
    result is its first `final` report, else its best. Any thread or process of the job may call this.
    Outside a trial it prints a line of JSON, which gpuherd reads in any job.
    """
    result: dict[str, float] | float
    if isinstance(metrics, Mapping):
        result = {name: _number(value, repr(name)) for name, value in _reports.flatten(metrics, "/")}
    else:
        result = _number(metrics, "the result")
    if step is None:
        at = _reports.step_among(result) if isinstance(result, dict) else None
    elif not math.isfinite(at := _number(step, "the step")):
        raise ValueError(f"the step must be finite, not {at}")
    _reports.send(result, at, final)


def _number(value: object, what: str) -> float:
    number = _reports.as_number(value)
    if number is None:
        raise TypeError(f"{what} must be a single number, not this {type(value).__name__}")
    return number


def checkpoint_dir() -> Path:
    """The folder to save checkpoints in, which is made if it is missing. It lasts across a job's attempts.

    Under PBT it is the one that the next generation loads from. By hand it is `./checkpoints`.
    """
    own = Path(os.environ.get("GPUHERD_JOB_DIR", ""), "checkpoints")
    folder = Path(_given().get(_SAVE, own)).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def restore_dir() -> Path | None:
    """The folder to load a checkpoint from, or None if the script starts afresh.

    That is `checkpoint_dir()` once it holds anything, as after a retry. Else, under PBT, it is the folder of
    the trial that this one continues.
    """
    for folder in (checkpoint_dir(), _given().get(_LOAD)):
        if folder and os.path.isdir(folder) and os.listdir(folder):
            return Path(folder).absolute()
    return None
