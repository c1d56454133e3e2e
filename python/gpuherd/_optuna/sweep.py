"""The script's line to its sweep, which outlasts a restart of the daemon."""

from __future__ import annotations

import contextlib
import http.client
import os
import resource
import time
from collections.abc import Iterator, Mapping
from typing import Any

from .. import _command, _wire
from .._errors import Error

_DAEMON_WENT_AWAY = (ConnectionError, FileNotFoundError, http.client.HTTPException)
_MOST_LOSSES_IN_A_ROW = 30
_INHERITED_LIMITS = ("nofile", "stack", "core", "memlock", "as", "nproc")


def _start_daemon() -> str:
    """Its state folder."""
    return str(_command.answer("daemon", "start")["state_folder"])


def _os_text(text: str) -> str | list[int]:
    """The API takes what is not UTF-8 as its bytes."""
    raw = os.fsencode(text)
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return list(raw)


def _context(variables: Mapping[str, str]) -> dict[str, object]:
    """Where the trials run: as this process does."""
    umask = os.umask(0o077)
    os.umask(umask)
    limits = {name: getattr(resource, f"RLIMIT_{name.upper()}") for name in _INHERITED_LIMITS}
    return {
        "folder": _os_text(os.getcwd()),
        "umask": umask,
        "environment": [_os_text(f"{name}={value}") for name, value in {**os.environ, **variables}.items()],
        # Python gives "unlimited" as -1.
        "limits": {name: resource.getrlimit(limit)[0] % 2**64 for name, limit in limits.items()},
    }


class Sweep:
    id: str

    def __init__(self) -> None:
        self.state_folder = _start_daemon()
        self._socket = os.path.join(self.state_folder, "socket")
        self._losses = 0

    def submit(self, spec: dict[str, Any], variables: Mapping[str, str]) -> None:
        spec = {**spec, "command": [_os_text(word) for word in spec["command"]]}
        body = {"spec": spec, "context": _context(variables)}
        # If an answer is lost, the sweep that it named has no tuner, and fails with no trial run.
        self.id = self._insist("POST", "/v1/sweeps", body)["ids"][0]

    def messages(self) -> Iterator[dict[str, Any]]:
        """Those of one connection, as the sweep's owner. The last is `closed`, or else `lost`."""
        why: object = "it closed the connection"
        try:
            for message in _wire.events(self._socket, f"/v1/sweeps/{self.id}/tuner?owner=1"):
                self._losses = 0
                yield message
                if message["kind"] == "closed":
                    return
        except (OSError, http.client.HTTPException, Error) as error:
            why = error
        yield {"kind": "lost", "why": why}

    def answer(self, kind: str, **members: object) -> None:
        """It is not repeated if the daemon goes away. The next `hello` shows whether it arrived."""
        with contextlib.suppress(*_DAEMON_WENT_AWAY):
            body = {"answers": [{"kind": kind, **members}]}
            _wire.request(self._socket, "POST", f"/v1/sweeps/{self.id}/tuner", body)

    def revive(self, why: object) -> None:
        """Starts a daemon if there is none, as any command does."""
        if self._losses == _MOST_LOSSES_IN_A_ROW:
            raise Error(f"the daemon keeps going away ({why}); see daemon.log in {self.state_folder}")
        time.sleep(0.01 * self._losses)
        self._losses += 1
        _start_daemon()

    def show(self) -> Any:
        return self._insist("GET", f"/v1/sweeps/{self.id}")

    def curve(self, job: int, metric: str) -> tuple[int, list[tuple[float, float | None]]]:
        """A job's latest attempt, and what it has reported so far."""
        curves = self._insist("GET", f"/v1/jobs/{job}/curves?points=2000")
        named = (curve for curve in curves["metrics"] if curve["name"] == metric)
        points = [(step, curve["values"][at]) for curve in named for at, step in enumerate(curve["steps"])]
        return curves["attempt"], points

    def cancel(self) -> None:
        """Returns when the trials' processes are gone."""
        self._insist("POST", "/v1/cancel", {"ids": [self.id]})
        while self._insist("POST", "/v1/wait", {"ids": [self.id], "timeout_ms": 30_000})["unfinished"]:
            pass

    def _insist(self, method: str, route: str, body: object = None) -> Any:
        while True:
            try:
                return _wire.request(self._socket, method, route, body)
            except _DAEMON_WENT_AWAY as error:
                self.revive(error)
