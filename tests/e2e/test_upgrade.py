"""Stores that released versions wrote open whole, and their sweeps go on."""

import json

import pytest
from kept_stores import CARDS, STORES, format_of, named, restore
from sweeps import trials

# From format 4, a kept store comes with its spool, and with what its release showed of it.
RICH_FORMATS = sorted(int(path.stem.removeprefix("format-")) for path in STORES.glob("*.json"))


def upgrade(herd, format):
    restore(herd, format)
    return herd


def test_a_store_of_the_current_format_is_kept(herd):
    assert format_of(herd) in RICH_FORMATS, "the format has risen: run tests/e2e/kept_stores.py"


def cut_to(shape, value):
    """`value` without the members that `shape` lacks, since a later release may add some."""
    if isinstance(shape, dict) and isinstance(value, dict):
        return {key: cut_to(shape[key], value[key]) for key in shape if key in value}
    if isinstance(shape, list) and isinstance(value, list) and len(shape) == len(value):
        return list(map(cut_to, shape, value))
    return value


@pytest.mark.parametrize("format", RICH_FORMATS)
def test_all_that_a_release_showed_of_its_store_is_still_shown(herd, format):
    herd.cards(*CARDS)
    for command, shown in restore(herd, format).items():
        assert cut_to(shown, json.loads(herd(*command.split(), "--json").stdout)) == shown, command
    assert [card["drained"] for card in herd.json("gpus")["gpus"]] == [False, False, True]


@pytest.mark.parametrize("format", RICH_FORMATS)
def test_the_work_that_a_release_left_goes_on(herd, format):
    herd.cards(*CARDS)
    restore(herd, format)
    unheard, cut_off = herd.json("wait", named(herd, "unheard"), named(herd, "cut-off"), status=1)
    assert (unheard["exit_code"], unheard["metrics"]) == (7, {"loss": 4})
    assert (cut_off["verdict"], cut_off["metrics"]) == ("lost", {"loss": 5})

    herd("undrain", "closed")
    herd("set", "s1", "s2", "s3", "--trials", 3)
    herd("resume", "s1", "s2", "s3", "s4", named(herd, "held"))
    (herd.work / "project").mkdir()
    herd("retry", named(herd, "frozen"))
    herd("wait", "s1", "s2", "s3", "s4", named(herd, "follower"), named(herd, "frozen"))
    assert [len(trials(herd, sweep)) for sweep in ("s1", "s2", "s3", "s4")] == [3, 3, 3, 2]
    assert not [trial for trial in herd.json("ls", "--state", "failed") if trial["sweep"]]
    assert herd.show(named(herd, "follower"))["gpus"] == [0, 1]
    assert herd.logs(named(herd, "frozen")) == "epoch=1 loss=2\nepoch=2 loss=0.5\n"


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
