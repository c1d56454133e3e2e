"""A client is a sweep's tuner, as in docs/tuners.md. Each message is also held to docs/openapi.yaml."""

import contextlib

import pytest
import wire
from harness import kill
from openapi import Client
from sweeps import native, start, until_counts

ROUTE = "/v1/sweeps/{id}/tuner"
METRIC = {"name": "score", "goal": "maximize"}


@pytest.fixture
def api(herd):
    herd("daemon", "start")
    with contextlib.closing(Client(herd)) as client:
        yield client


def begin(herd, api, script, **tuner):
    spec = {
        "dialect": "native",
        "name": "mine",
        "command": ["sh", "-c", script],
        "options": {},
        "metric": METRIC,
    }
    spec |= {"criteria": {"followed": METRIC}, "concurrency": 1, "tuner": {"name": "by hand"} | tuner}
    api("POST", "/v1/sweeps", body={"spec": spec, "context": wire.submission(herd)["context"]})


def answer(api, kind, status=200, **members):
    return api("POST", ROUTE, "s1", body={"answers": [{"kind": kind} | members]}, status=status)


def next_of(messages, kind):
    return next(message for message in messages if message["kind"] == kind)


def test_a_client_proposes_describes_and_prunes(herd, api):
    begin(herd, api, "echo step=4 score=${params.x}; [ ${params.x} = 1 ] || exec sleep 600", settings=[1])
    messages = api("GET", ROUTE, "s1")
    assert (next(messages)["tuner"]["settings"], next(messages)) == ([1], {"kind": "ask", "number": 0})
    answer(api, "propose", params={"x": 1}, memo="first")
    assert next_of(messages, "drawn")["trial"]["memo"] == "first"
    assert next_of(messages, "ended")["trial"]["objective"] == 1

    assert next_of(messages, "ask")["number"] == 1
    answer(api, "propose", params={"x": 2})
    assert next_of(messages, "reported") == {"kind": "reported", "job": 2, "attempt": 1, "curve": [[4, 2]]}
    answer(api, "describe", job=2, params={"x": 2, "late": True})
    answer(api, "prune", job=2, why="It lags.", step=4, value=2)
    trial = next_of(messages, "ended")["trial"]
    assert (trial["state"], trial["message"], trial["pruned_at_step"]) == ("pruned", "It lags.", 4)

    answer(api, "exhausted")
    assert list(messages)[-1] == {"kind": "closed"}
    sweep = herd.show("s1")
    assert (sweep["state"], sweep["method"], sweep["best"]["params"]) == (
        "finished",
        "by hand",
        {"x": 2, "late": True},
    )
    assert answer(api, "nothing") == {"live": False}


def test_after_a_restart_the_greeting_has_the_trials_and_the_open_question_comes_again(herd, api):
    gate = herd.gate()
    begin(herd, api, f"{gate.shell}; echo score=1")
    next_of(api("GET", ROUTE, "s1", owner="1"), "ask")
    answer(api, "propose", params={}, memo="kept")
    until_counts(herd, "s1", running=1)
    kill(herd.daemon_pid())
    gate.open()
    herd.until(1, "succeeded")
    messages = api("GET", ROUTE, "s1")
    assert [(trial["memo"], trial["state"]) for trial in next(messages)["trials"]] == [("kept", "succeeded")]
    assert next(messages) == {"kind": "ask", "number": 1}
    answer(api, "fail", why="It broke.")
    assert herd.until("s1", "failed")["message"] == "Its tuner failed: It broke."


def test_losing_its_owner_cancels_a_sweep_and_losing_a_listener_does_not(herd, api):
    start(herd, native(herd, herd.gate().shell, concurrency=1))
    until_counts(herd, "s1", running=1)
    with contextlib.closing(Client(herd)) as listener:
        next(listener("GET", ROUTE, "s1"))
    with contextlib.closing(Client(herd)) as owner:
        next(owner("GET", ROUTE, "s1", owner="1"))
        assert "cannot answer 'propose'" in answer(api, "propose", params={}, status=400)["error"]
        assert herd.show("s1")["state"] == "running"
    herd.until("s1", "cancelled")
    hello, closed = api("GET", ROUTE, "s1")
    assert (hello["trials"][0]["set_aside"], closed) == (True, {"kind": "closed"})


def test_what_a_trial_could_not_be_given_is_refused(herd, api):
    begin(herd, api, "true")
    assert "object" in answer(api, "propose", params=[1], status=400)["error"]
    assert herd.json("ls") == []


def test_a_tuner_whose_python_is_missing_fails_its_sweep(herd, api):
    begin(herd, api, "true", python="/no/python")
    assert "/no/python" in herd.until("s1", "failed")["message"]
