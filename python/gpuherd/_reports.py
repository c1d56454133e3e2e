"""Turns a script's values into reports, and writes them where the job's keeper reads."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterator, Mapping
from typing import Any

# A record's length has six digits.
_MAX_RECORD_BYTES = 999_999
# As on a printed line, the first of these that a report has gives its step.
_STEP_NAMES = ("epoch", "step", "global_step", "iter", "iteration")


def flatten(values: Mapping[Any, Any], joint: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested mappings, each named by its keys with `joint` between them."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, joint, f"{prefix}{key}{joint}")
        else:
            yield f"{prefix}{key}", value


def as_number(value: Any) -> float | None:
    """None unless it is a number, or an array or tensor with one element."""
    try:
        # `float` would warn of a tensor that has a gradient, and refuse an array that has a dimension.
        plain = value.item() if hasattr(type(value), "item") else value
        return float(plain) if hasattr(type(plain), "__float__") else None
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return None


def step_among(values: Mapping[str, float]) -> float | None:
    return next((values[name] for name in _STEP_NAMES if math.isfinite(values.get(name, math.nan))), None)


def send(result: dict[str, float] | float, step: float | None, final: bool) -> None:
    folder = os.environ.get("GPUHERD_JOB_DIR")
    if folder and "GPUHERD_PARAMS" in os.environ:
        record = {"type": "FINAL" if final else "PERIODICAL", "value": json.dumps(result), "step": step}
        _append(os.path.join(folder, ".nni", "metrics"), json.dumps(record).encode() + b"\n")
        return
    line = {} if step is None else {"step": int(step) if step.is_integer() else step}
    line.update(result if isinstance(result, dict) else {"result": result})
    # One write, so that the lines of several processes do not mix.
    print(json.dumps(line) + "\n", end="", flush=True)


def _append(path: str, record: bytes) -> None:
    """Writes as the `nni` package does, since every trial's keeper reads that."""
    if len(record) > _MAX_RECORD_BYTES:
        raise ValueError(f"a report holds at most {_MAX_RECORD_BYTES} bytes; report fewer metrics at once")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    # Linux does not mix single writes to the end of a file, whichever processes make them.
    with open(path, "ab", buffering=0) as file:
        file.write(b"ME%06d%s" % (len(record), record))
