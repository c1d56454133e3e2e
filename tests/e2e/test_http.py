"""The daemon's socket: no client can crash or stall it, and a repeated request acts once."""

import contextlib
import copy
import random
import socket

import pytest
import wire
from harness import GPUHERD, MIB, kill


@pytest.fixture
def daemon(herd):
    """Checks that the daemon which the test began with still serves at its end."""
    pid = herd.json("daemon", "start")["pid"]
    yield
    herd("wait", herd.submit("true"))
    assert herd.daemon_pid() == pid


def test_a_job_can_be_submitted_and_awaited_without_the_command(herd, daemon):
    body = wire.submission(herd, ["false"], name="raw")
    assert wire.request(herd, "POST", "/v1/jobs", body) == (200, {"ids": [1]})
    _, waited = wire.request(herd, "POST", "/v1/wait", {"ids": [1], "timeout_ms": 30_000})
    assert waited["ended"][0]["verdict"] == "error"
    assert wire.request(herd, "GET", "/v1/jobs/latest") == (200, herd.show(1))


def test_a_repeated_key_acts_once_even_across_daemons(herd):
    herd("daemon", "start")
    body = wire.submission(herd, ["true"], ["true"])

    def submit(key):
        return wire.request(herd, "POST", "/v1/jobs", body, {"Idempotency-Key": key})[1]["ids"]

    assert submit("first") == submit("first") == [1, 2]
    kill(herd.daemon_pid())
    herd("daemon", "start")
    assert submit("first") == [1, 2]
    assert submit("second") == [3, 4]


def test_a_key_sent_on_many_connections_at_once_acts_once(herd, daemon):
    message = wire.message("POST", "/v1/jobs", wire.submission(herd, ["true"]), {"Idempotency-Key": "same"})
    with contextlib.ExitStack() as stack:
        links = [stack.enter_context(wire.connect(herd)) for _ in range(20)]
        for link in links:
            link.sendall(message)
        assert [wire.answer(link) for link in links] == [(200, {"ids": [1]})] * 20


def test_a_repeated_retry_does_not_run_the_job_once_more(herd, daemon):
    herd("wait", herd.submit("true"))
    for _ in range(2):
        answer = wire.request(herd, "POST", "/v1/retry", {"ids": [1]}, {"Idempotency-Key": "again"})
        assert answer == (200, {"ids": [1]})
        assert len(herd.json("wait", 1)[0]["attempts"]) == 2


GARBAGE = {
    "noise": random.Random(1).randbytes(5000),
    "no-version": b"GET /v1/jobs\r\n\r\n",
    "endless-line": b"GET /" + b"a" * MIB,
    "endless-headers": b"GET /v1/jobs HTTP/1.1\r\n" + b"X-More: yes\r\n" * 100_000,
    "negative-length": b"POST /v1/jobs HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
    "bad-chunk": b"POST /v1/jobs HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
}


@pytest.mark.parametrize("name", GARBAGE)
def test_what_is_not_http_is_refused(herd, daemon, name):
    assert wire.exchange(herd, GARBAGE[name])[0] in (None, 400, 413)


def test_an_oversized_body_is_refused_before_it_is_sent(herd, daemon):
    status, body = wire.request(herd, "POST", "/v1/jobs", headers={"Content-Length": 64 * MIB + 1})
    assert status == 413
    assert "64 MiB" in body["error"]


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"null", b"[]", b"{}", b'"\xff"', b'{"ids": 1e999}', b"[" * MIB, b"[" * MIB + b"]" * MIB],
    ids=lambda body: f"{body[:14]}-{len(body)}",
)
def test_a_body_that_is_not_a_request_is_refused(herd, daemon, body):
    for route in ("jobs", "sweeps", "wait", "cancel", "retry", "set", "pause", "resume"):
        status, answer = wire.request(herd, "POST", f"/v1/{route}", body)
        assert status == 400, route
        assert answer["error"]
    assert herd.json("ls", "--all") == []


def test_unknown_routes_and_wrong_queries_are_refused(herd, daemon):
    for route in [
        "/",
        "/v2/jobs",
        "/v1",
        "/v1/jobs/1/2/3",
        "/v1/jobs/-1",
        "/v1/jobs/é",
        "/v1/sweeps/s0",
        "*",
    ]:
        assert wire.request(herd, "GET", route)[0] in (400, 404), route
    for query in ["state=asleep", "sweep=7", "max_waiting=many", "state=%"]:
        assert wire.request(herd, "GET", f"/v1/jobs?{query}")[0] == 400, query
    assert wire.request(herd, "DELETE", "/v1/jobs")[0] == 404


def test_one_bad_command_among_many_queues_none(herd, daemon):
    for bad in [[], [""], ["echo", "a\0b"], ["echo", "x" * MIB], "true"]:
        assert wire.request(herd, "POST", "/v1/jobs", wire.submission(herd, ["true"], bad))[0] == 400
    assert herd.json("ls", "--all") == []


def places(value, path=()):
    """The path to each member of a JSON value, and to the first item of each list."""
    for key in value if isinstance(value, dict) else range(bool(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from places(value[key], (*path, key))


def test_a_wrong_value_anywhere_in_a_request_gets_an_answer(herd, daemon):
    herd.submit(*herd.gate().command)
    herd.submit("--after", 1, "true")
    job = wire.submission(herd, ["true"], priority="1", after="1") | {"client": None}
    job["context"]["limits"] = {"nofile": 100}
    bodies = {
        "/v1/jobs": job,
        "/v1/jobs/2/replay": {"client": None},
        "/v1/wait": {"ids": [2], "timeout_ms": 0, "full": True, "all": False},
        "/v1/set": {"ids": [2], "options": {"cpus": "1"}},
        "/v1/pause": {"ids": [2]},
    }
    for route, good in bodies.items():
        for *parents, last in places(good):
            for wrong in [
                None,
                True,
                -1,
                2**64 - 1,
                -1e300,
                "",
                "no-such-thing",
                "\0",
                [],
                [[300]],
                {"a": {}},
            ]:
                part = body = copy.deepcopy(good)
                for key in parents:
                    part = part[key]
                part[last] = wrong
                # Some of these are valid, and ask for a long wait.
                if last != "timeout_ms" or wrong not in (None, 2**64 - 1):
                    assert wire.request(herd, "POST", route, body)[0] in (200, 400, 404), (route, body)
    herd("cancel", "--all")


def test_a_half_sent_request_does_nothing_and_holds_nobody_up(herd, daemon):
    message = wire.message("POST", "/v1/jobs", wire.submission(herd, ["true"]))
    with contextlib.ExitStack() as stack:
        links = [stack.enter_context(wire.connect(herd)) for _ in range(4)]
        for link, size in zip(links, (0, 10, 100, len(message) - 1), strict=True):
            link.sendall(message[:size])
        assert herd.json("ls") == []
        links[-1].shutdown(socket.SHUT_WR)
        assert wire.answer(links[-1])[0] in (None, 400)
    assert herd.json("ls") == []


def test_a_client_that_does_not_read_or_that_leaves_holds_nobody_up(herd, daemon):
    herd.submit("--cpus", 8, *herd.gate().command)
    herd("submit", "--from", "-", input="true\n" * 1000)
    with wire.connect(herd) as deaf:
        deaf.sendall(wire.message("GET", "/v1/jobs") * 5)
        with wire.connect(herd) as impatient:
            impatient.sendall(wire.message("POST", "/v1/wait", {"all": True, "timeout_ms": 30_000}))
        herd("cancel", "--all")


def test_the_daemon_recovers_from_running_out_of_descriptors(herd):
    herd.execute(["prlimit", "--nofile=64:64", GPUHERD, "daemon", "start"])
    pid, gate = herd.daemon_pid(), herd.gate()
    job = herd.submit("--after", herd.submit(*gate.command), "true")
    with contextlib.ExitStack() as stack:
        for _ in range(100):
            stack.enter_context(wire.connect(herd))
        gate.open()
    herd("wait", job)
    assert herd.daemon_pid() == pid
