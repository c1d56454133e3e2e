"""A trial's process: fetches the objective from the study's script, calls it, and sends back its outcome."""

from __future__ import annotations

import signal
import sys
import traceback
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import _reports
from .._errors import Error
from . import calls, parcel


def _is_pruning(error: BaseException) -> bool:
    # Importing Optuna takes a while, and an objective that never did cannot have raised its exception.
    exceptions = sys.modules.get("optuna.exceptions")
    return exceptions is not None and isinstance(error, exceptions.TrialPruned)


def _await_pruning(why: str) -> NoReturn:
    """A job is `pruned` only if gpuherd stops it. Exiting on its signal lets `atexit` handlers run."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    calls.ask("pruned", why)
    calls.await_hangup()
    sys.exit()


def _fail(error: BaseException, is_caught: bool) -> NoReturn:
    text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    sys.stderr.write(text)
    calls.ask("raised", parcel.pack_error(error), text, is_caught)
    sys.exit(1)


def _values_in(result: object) -> list[Any]:
    """Plain floats, since a tensor would open a card in the script. Optuna refuses the rest by its `repr`."""
    items = result if isinstance(result, Sequence) and not isinstance(result, str) else [result]
    numbers = [_reports.as_number(item) for item in items]
    return [repr(items[at]) if number is None else number for at, number in enumerate(numbers)]


def main() -> None:
    try:
        packed, metrics = calls.ask("begin")
    except Error as error:
        sys.exit(f"gpuherd: error: {error}")
    catch: tuple[type[Exception], ...] = ()
    try:
        objective, catch = parcel.unpack(packed)
        del packed  # It may hold a whole data set.
        values = _values_in(objective(calls.RemoteTrial("trial")))
    except Exception as error:
        if _is_pruning(error):
            _await_pruning(str(error))
        _fail(error, isinstance(error, catch))
    calls.ask("returned", values)
    is_result = len(values) == len(metrics) and all(isinstance(value, float) for value in values)
    _reports.send({name: values[at] for at, name in enumerate(metrics)} if is_result else {}, None, True)


if __name__ == "__main__":
    main()
