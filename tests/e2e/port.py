"""Speaks HTTP to a test's own portal, without a browser."""

import http.client
import json
import os
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from harness import PATIENCE, proc


class Port:
    """Opens the portal. Requests carry its token by default; a header that is None is left out."""

    def __init__(self, herd, *options):
        self.link = herd.json("portal", *options)["url"]
        self.number = urlsplit(self.link).port
        self.token = parse_qs(urlsplit(self.link).query)["token"][0]

    def send(self, path, method="GET", body=None, **headers):
        """The response, with its body still to be read."""
        fields = {"Authorization": f"Bearer {self.token}"} | {
            k.replace("_", "-"): v for k, v in headers.items()
        }
        connection = http.client.HTTPConnection("127.0.0.1", self.number, timeout=PATIENCE)
        text = None if body is None else json.dumps(body)
        connection.request(
            method, path, text, {name: value for name, value in fields.items() if value is not None}
        )
        return connection.getresponse()

    def status(self, *request, **headers):
        with self.send(*request, **headers) as response:
            return response.status

    def get(self, path):
        with self.send(path) as response:
            text = response.read()
        assert response.status == 200, text
        return json.loads(text, parse_constant=not_json)


def not_json(word):
    raise AssertionError(f"{word} is not JSON")


def frames(response):
    """The data of each server-sent event."""
    for line in response:
        if line.startswith(b"data: "):
            yield json.loads(line.removeprefix(b"data: "), parse_constant=not_json)


def listening(herd):
    """The (address, port) pairs on which the home's processes listen, with the address as /proc spells it."""
    sockets = set()
    for pid in herd.pids():
        try:
            sockets |= {os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir() if fd.exists()}
        except OSError:
            continue
    rows = [
        line.split() for table in ("tcp", "tcp6") for line in proc("self", f"net/{table}").splitlines()[1:]
    ]
    ours = [row[1].split(":") for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
    return [(address, int(port, 16)) for address, port in ours]
