"""The host's connection to its sweep."""

from __future__ import annotations

import contextlib
import queue
import threading
from collections.abc import Callable
from typing import Any

from .. import _wire


class Closed(BaseException):
    """The sweep has ended, or the daemon has gone."""


class Link:
    """A thread reads the stream, so that its end is seen while a tuner computes. It then calls `at_end`."""

    def __init__(self, socket: str, sweep: str, at_end: Callable[[], None]) -> None:
        self._socket = socket
        self.sweep = sweep
        self._messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._closed = False
        threading.Thread(target=self._listen, args=(at_end,), name="gpuherd", daemon=True).start()

    def _listen(self, at_end: Callable[[], None]) -> None:
        try:
            with contextlib.suppress(OSError):
                for message in _wire.events(self._socket, f"/v1/sweeps/{self.sweep}/tuner"):
                    self._messages.put(message)
        finally:
            self._messages.put({"kind": "closed"})
            self._closed = True
            at_end()

    def receive(self, timeout: float | None = None) -> Any:
        """The next message, or None if there is none in time."""
        try:
            message = self._messages.get(timeout=timeout)
        except queue.Empty:
            return None
        if message["kind"] == "closed":
            raise Closed
        return message

    def answer(self, kind: str, **members: object) -> None:
        # After the stream's end, whoever is at the socket has another host.
        if not self._closed:
            self._request("POST", f"/v1/sweeps/{self.sweep}/tuner", {"answers": [{"kind": kind, **members}]})

    def describe(self, sweep: str) -> Any:
        return self._request("GET", f"/v1/sweeps/{sweep}")

    def trials_of(self, sweep: str) -> Any:
        for hello in _wire.events(self._socket, f"/v1/sweeps/{sweep}/tuner"):
            return hello["trials"]
        raise Closed

    def _request(self, method: str, route: str, body: object = None) -> Any:
        try:
            return _wire.request(self._socket, method, route, body)
        except OSError as error:
            raise Closed from error
