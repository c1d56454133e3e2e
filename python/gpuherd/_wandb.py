"""Turns what a trial gives to `wandb` into reports. `wandb` still gets all of it, and gets it first."""

from __future__ import annotations

import atexit
import functools
import os
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any

from . import _reports

# A larger row is sent in parts, since the size of a record is limited.
_MAX_ROW_VALUES = 5000


def _numbers(data: Mapping[str, Any]) -> dict[str, float]:
    """Named as W&B names them. Text, media, tables and histograms are left out."""
    numbers = ((name, _reports.as_number(value)) for name, value in _reports.flatten(data, "."))
    return {name: number for name, number in numbers if number is not None}


def _send(values: dict[str, float], step: float | None = None) -> None:
    named = _reports.step_among(values if step is None else {"step": step, **values})
    items = list(values.items())
    for start in range(0, len(items), _MAX_ROW_VALUES):
        _reports.send(dict(items[start : start + _MAX_ROW_VALUES]), named, final=False)


class _Row:
    """Gathers calls with `commit=False`. Any other is sent at once, though `wandb` would wait for the next
    step, so that early stopping does not lag."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.RLock()
        self._values: dict[str, float] = {}
        self._step: float | None = None

    def log(
        self, data: Mapping[str, Any], step: object = None, commit: object = None, *_: object, **__: object
    ) -> None:
        values, at = _numbers(data), _reports.as_number(step)
        with self._lock:
            if at is not None:
                if self._step not in (None, at):
                    self.commit()
                self._step = at
            self._values.update(values)
            if commit is None or commit:
                self.commit()

    def commit(self, *_: object, **__: object) -> None:
        with self._lock:
            values, step = self._values, self._step
            self._values, self._step = {}, None
            _send(values, step)


def _summarise(d: Mapping[str, Any] | None = None, **more: Any) -> None:
    _send(_numbers({**(d or {}), **more}))


def _follow(owner: type, name: str, follower: Callable[..., None]) -> None:
    """Has each call of that method that returns be followed by one of `follower`, with the same arguments."""
    method = getattr(owner, name)

    @functools.wraps(method)
    def followed(self: object, *arguments: Any, **keywords: Any) -> Any:
        result = method(self, *arguments, **keywords)
        follower(*arguments, **keywords)
        return result

    setattr(owner, name, followed)


def forward(wandb: Any) -> None:
    """Call it when `wandb` has been imported."""
    try:
        run, summary = wandb.sdk.wandb_run.Run, wandb.sdk.wandb_summary.Summary
    except AttributeError:
        print("gpuherd: cannot follow this version of wandb; print the sweep's metric", file=sys.stderr)
        return
    row = _Row()
    # In disabled mode, a subclass has methods of its own.
    for kind in (run, *run.__subclasses__()):
        for name, follower in (("log", row.log), ("finish", row.commit)):
            if name in vars(kind):
                _follow(kind, name, follower)
    _follow(summary, "update", _summarise)
    atexit.register(row.commit)
    os.register_at_fork(after_in_child=row.reset)
    # A report with no values tells the keeper that printed ones may yet be logged.
    _reports.send({}, None, final=False)
