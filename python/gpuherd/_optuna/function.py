"""Trials that call an `objective(trial)` function: the script's side of `__main__`."""

from __future__ import annotations

import contextlib
import inspect
import os
import pickle
import secrets
import site
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from optuna import Study, Trial

from .._errors import Error
from . import calls, parcel
from .foresight import Foresight
from .runner import OpenTrial, Outcome, Runner
from .search import Search


def _import_path() -> dict[str, str]:
    """Lets a trial import this package, where the script found it through a `sys.path` of its own."""
    root = str(Path(__file__).absolute().parents[2])
    if root in (*site.getsitepackages(), site.getusersitepackages()):
        return {}
    return {"PYTHONPATH": os.pathsep.join(filter(None, [root, os.environ.get("PYTHONPATH")]))}


class FunctionRunner(Runner):
    def __init__(self, study: Study, objective: object, catch: tuple[type[Exception], ...]) -> None:
        if not callable(objective):
            raise TypeError("the objective must be a function; for a command, use `optimize_command`")
        if not all(isinstance(kind, type) and issubclass(kind, BaseException) for kind in catch):
            raise TypeError(f"catch must hold classes of exception, not {catch!r}")
        self._parcel = parcel.pack((objective, catch), study)
        self._foresight = Foresight()
        self.name = parcel.label(objective)
        self.command = [sys.executable, "-m", __package__, self.name]
        count = len(study.directions)
        unnamed = ["objective"] if count == 1 else [f"objective_{at}" for at in range(count)]
        self.metrics = study.metric_names or unnamed

    @contextlib.contextmanager
    def serving(self, search: Search) -> Iterator[Mapping[str, str]]:
        self._search = search
        path = os.path.join(search.sweep.state_folder, f"optuna-{secrets.token_hex(8)}")
        with calls.serving(path, lambda request: search.in_turn(lambda: self._answer(request))):
            yield {calls.SOCKET_VARIABLE: path, **_import_path()}

    def draw(self, trial: Trial) -> dict[str, Any]:
        return self._foresight.foresee(trial)

    def conclude(self, opened: OpenTrial, job: dict[str, Any]) -> Outcome:
        outcome = opened.outcome
        if outcome.values or (outcome.pruning and opened.steps):
            self._foresight.learn(opened.trial)
        # Running out of GPU memory is an exception too, but one that a search has to expect.
        return Outcome() if outcome.error and job["verdict"] != "error" else outcome

    def _answer(self, request: bytes) -> bytes:
        try:
            job, number, verb, arguments = pickle.loads(request)
            opened = self._search.open_trials.get(number)
            if opened is None or opened.job not in (None, job):
                raise Error("Optuna has been told this trial's result; repeat it with `study.enqueue_trial`")
            opened.job = job
            value = getattr(self, f"_on_{verb}")(opened, *arguments)
            return calls.dumps((value, None), _remotes(opened.trial))
        except Exception as error:
            return calls.dumps((None, error if parcel.pack_error(error) else Error(repr(error))), {})

    def _on_begin(self, opened: OpenTrial) -> object:
        opened.outcome = Outcome()
        opened.attempt += 1
        return self._parcel, self.metrics

    def _on_get(self, opened: OpenTrial, owner: str, attribute: str) -> tuple[bool, object]:
        value = getattr(_remotes(opened.trial)[owner], attribute)
        return (True, None) if inspect.isroutine(value) else (False, value)

    def _on_call(
        self, opened: OpenTrial, owner: str, method: str, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> object:
        is_report = (owner, method) == ("trial", "report")
        if is_report and opened.attempt > 1 and int(arguments[1]) in opened.steps:
            return None  # Optuna would warn of each step that the last attempt reached.
        value = getattr(_remotes(opened.trial)[owner], method)(*arguments, **keywords)
        if is_report:
            opened.steps.add(int(arguments[1]))
        elif method.startswith("suggest_"):
            drawn = opened.trial.params
            if any(name not in opened.params or opened.params[name] != drawn[name] for name in drawn):
                self._search.describe(opened, drawn)
        return value

    def _on_returned(self, opened: OpenTrial, values: list[Any]) -> None:
        opened.outcome = Outcome(values=values)
        self._search.describe(opened, opened.trial.params)

    def _on_raised(self, opened: OpenTrial, error: bytes, text: str, is_caught: bool) -> None:
        opened.outcome = Outcome(error=None if is_caught else parcel.unpack_error(error, text))

    def _on_pruned(self, opened: OpenTrial, why: str) -> None:
        self._search.describe(opened, opened.trial.params)
        self._search.prune(opened, f"Pruned by its objective{f': {why}' if why else '.'}")


def _remotes(trial: Trial) -> dict[str, object]:
    return {"trial": trial, "study": trial.study, "storage": trial.storage}
