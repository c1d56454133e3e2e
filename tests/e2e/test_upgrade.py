"""Stores that released versions wrote open whole, and their sweeps go on."""

import contextlib
import sqlite3
from pathlib import Path

import pytest
from sweeps import trials

STORES = Path(__file__).parent / "stores"


def upgrade(herd, format):
    for folder in (herd.home, herd.state.parent, herd.state):
        folder.mkdir(mode=0o700)
    with contextlib.closing(sqlite3.connect(herd.state / "store.db")) as database:
        database.executescript((STORES / f"format-{format}.sql").read_text())
    return herd


@pytest.fixture
def upgraded(herd):
    return upgrade(herd, 1)


def test_jobs_and_sweeps_of_format_1_are_all_there(upgraded):
    assert [job["state"] for job in upgraded.json("ls", "--all")] == ["succeeded"] * 8 + ["failed"]
    assert (upgraded.show(9)["verdict"], upgraded.show(9)["metrics"]) == ("error", {"loss": 2.0})
    sweep = upgraded.show("s1")
    assert (sweep["method"], sweep["seed"], sweep["message"]) == ("tpe", 3, "Ran its budget of 4 trials.")
    assert (sweep["best"]["id"], sweep["best"]["params"]) == (3, {"x": 0.8457604232100522, "opt": "adam"})


def test_sweeps_of_format_1_go_on_and_a_random_one_draws_what_it_would_have(upgraded):
    upgraded("set", "s1", "s2", "--trials", 14)
    upgraded("resume", "s1", "s2")
    upgraded("wait", "s1", "s2")
    assert len({trial["params"]["x"] for trial in trials(upgraded, "s1", "succeeded")}) == 14
    assert [trial["params"] for trial in trials(upgraded, "s2")[4:6]] == [
        {"x": 0.16672103813791506, "opt": "sgd"},
        {"x": 0.8543609253851352, "opt": "sgd"},
    ]


def test_criteria_and_cuts_of_format_2_are_all_there(herd):
    sweep = upgrade(herd, 2).show("s1")
    assert (sweep["constraints"], sweep["infeasible"]) == (["latency <= 2"], 2)
    assert [(point["id"], point["objectives"]) for point in sweep["pareto"]] == [(3, {"score": 9, "size": 1})]
    pruned = herd.show(6)
    assert (pruned["state"], pruned["pruned_at_step"], pruned["metric"]["file"]) == ("pruned", 2, None)


def test_sweeps_of_format_2_go_on_stopping_early_and_promoting(herd):
    upgrade(herd, 2)
    herd("set", "s2", "s3", "--trials", 4)
    herd("resume", "s2", "s3")
    herd("wait", "s2", "s3")
    assert [trial["state"] for trial in trials(herd, "s2")] == ["succeeded", "pruned"] * 2
    assert trials(herd, "s3")[3]["params"] == {"x": 0.8457604232100522, "epochs": 3}


def test_metric_files_and_outside_tuners_of_format_3_are_all_there(herd):
    upgrade(herd, 3)
    assert (herd.show("s2")["method"], herd.show("s2")["best"]["params"]) == ("by hand", {"x": 4})
    herd("set", "s1", "--trials", 3)
    herd("resume", "s1")
    herd("wait", "s1")
    assert [trial["objective"] for trial in trials(herd)] == [3, 5, 8]


def test_a_waiting_job_of_format_3_is_in_the_default_queue_and_moves_with_its_options(herd):
    assert upgrade(herd, 3).show(5)["queue"] == "default"
    herd("queue", "add", "short", "--time", "1m", "--retries", 2)
    herd("set", 5, "--queue", "short")
    herd("resume", 5)
    options = herd.until(5, "succeeded")["options"]
    assert options == {"gpus": "0", "cpus": "2", "time": "1h", "retries": "2", "queue": "short"}
