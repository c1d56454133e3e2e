"""Speaks HTTP to a test's own daemon, without the command."""

import contextlib
import http.client
import json
import os
import socket

from harness import PATIENCE


def connect(herd):
    # A socket's address is short, so its folder is named through a descriptor.
    folder = os.open(herd.state, os.O_PATH)
    try:
        link = socket.socket(socket.AF_UNIX)
        link.connect(f"/proc/self/fd/{folder}/socket")
        link.settimeout(PATIENCE)
        return link
    finally:
        os.close(folder)


def message(method, route, body=b"", headers=None):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    fields = {"Host": "gpuherd", "Content-Length": len(body)} | (headers or {})
    lines = [f"{method} {route} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items())]
    return "\r\n".join([*lines, "", ""]).encode() + body


def answer(link):
    """The status and the JSON body, or None and None if the daemon hung up instead."""
    response = http.client.HTTPResponse(link)
    try:
        response.begin()
        return response.status, json.loads(response.read())
    except ConnectionError:
        return None, None
    finally:
        response.close()


def exchange(herd, data):
    with connect(herd) as link:
        # The daemon may answer and hang up before it has read everything.
        with contextlib.suppress(ConnectionError):
            link.sendall(data)
        return answer(link)


def request(herd, method, route, body=b"", headers=None):
    return exchange(herd, message(method, route, body, headers))


def submission(herd, *commands, **options):
    """A body for POST /v1/jobs."""
    environment = [f"{name}={value}" for name, value in herd.environment().items()]
    context = {"folder": str(herd.work), "umask": 0o22, "environment": environment, "limits": {}}
    return {"commands": list(commands), "options": options, "context": context}
