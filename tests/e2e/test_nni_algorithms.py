"""NNI's tuners, advisors and assessors by their names, with trials that use the stock `nni` package."""

from pathlib import Path

import pytest
from sweeps import choice, nni_config, start, trials, use_nni, write

UNIT = {"x": {"_type": "uniform", "_value": [0, 1]}}


def config(herd, body, space, tuner, arguments=None, **keys):
    """A config whose trials have their parameters in `p`."""
    use_nni(herd)
    write(herd, "trial.py", f"import os, signal, sys, time, nni\np = nni.get_next_parameter()\n{body}")
    return nni_config(herd, "python3 trial.py", space, tuner, arguments, **keys)


def points(*values):
    return {"all": choice(*({"x": value} for value in values))}


@pytest.mark.parametrize(
    ("tuner", "arguments", "method"),
    [
        ("TPE", {"tpe_args": {"n_startup_jobs": 2}}, "tpe"),
        ("TPE_legacy", {}, "tpe"),
        ("Random", {}, "random"),
        ("GridSearch", {}, "grid"),
        ("Batch", {}, "batch"),
        ("Anneal", {}, "anneal"),
        ("Evolution", {"population_size": 2}, "evolution"),
        ("GP", {"cold_start_num": 2, "utility": "ucb"}, "gp"),
        ("SMAC", {}, "tpe"),
        ("Metis", {"cold_start_num": 2}, "gp"),
        ("DNGO", {}, "gp"),
    ],
)
def test_each_tuner_runs_a_sweep(herd, tuner, arguments, method):
    space = points(0.25, 0.75, 0.5) if tuner == "Batch" else UNIT
    file = config(herd, "nni.report_final_result(p['x'])", space, tuner, arguments, maxTrialNumber=3)
    sweep = herd.json("sweep", file)
    drawn = {trial["params"]["x"] for trial in trials(herd, state="succeeded")}
    assert len(drawn) == 3 and all(0 <= x <= 1 for x in drawn)
    assert (sweep["method"], sweep["best"]["objective"]) == (method, max(drawn))
    assert bool(sweep["warnings"]) == (tuner in ("SMAC", "Metis", "DNGO"))


def test_a_sweep_says_once_and_for_good_that_another_method_stands_in(herd):
    said = "gpuherd has no SMAC, so this sweep runs its nearest method instead: TPE (`tpe`)."
    said += " For NNI's own, use --nni-algorithms."
    file = nni_config(herd, "echo default=1", UNIT, "SMAC", maxTrialNumber=1)
    assert herd.json("sweep", "--check", file)["warnings"] == [said]
    for flags in (["--check"], [], ["--detach"]):
        assert herd("sweep", file, *flags).stderr.count(said) == 1
    herd.until("s2", "finished")
    herd("daemon", "stop")
    assert herd.show("s1")["warnings"].count(said) == 1


@pytest.mark.parametrize(
    ("advisor", "arguments"),
    [("Hyperband", {"R": 3, "exec_mode": "serial"}), ("BOHB", {"max_budget": 3, "min_points_in_model": 2})],
)
def test_an_advisor_gives_budgets_and_promotes_the_best(herd, advisor, arguments):
    body = """
for _ in range(p["TRIAL_BUDGET"]):
    nni.report_intermediate_result(0)
nni.report_final_result(p["x"])
"""
    herd("sweep", config(herd, body, UNIT, advisor, arguments, maxTrialNumber=6))
    runs = [trial["params"] for trial in trials(herd, state="succeeded")]
    assert [run["TRIAL_BUDGET"] for run in runs] == [1, 1, 1, 3, 3, 3]
    short, long = [run["x"] for run in runs[:3]], [run["x"] for run in runs[3:]]
    assert set(short) & set(long) == {max(short)} and len(set(long)) == 3


@pytest.mark.parametrize("folder", ["saves", None])
def test_pbt_chains_checkpoints_and_the_worst_member_takes_the_best_ones(herd, folder):
    body = """
load, save = p["load_checkpoint_dir"], p["save_checkpoint_dir"]
history = open(f"{load}/model").read() if load != save else ""
os.makedirs(save)
with open(f"{save}/model", "w") as model:
    model.write(f"{history}{nni.get_sequence_id()} ")
nni.report_final_result(p["x"])
"""
    arguments = {"population_size": 2, "fraction": 0.5, "all_checkpoint_dir": folder}
    generations = 3 if folder else 2
    file = config(herd, body, UNIT, "PBT", arguments, maxTrialNumber=2 * generations, trialConcurrency=2)
    herd("sweep", file, cwd="/")
    runs = [trial["params"] for trial in trials(herd, state="succeeded")]
    saves = [Path(run["save_checkpoint_dir"]) for run in runs]
    root = herd.work / folder if folder else saves[0].parents[1]
    assert root.is_relative_to(herd.work if folder else herd.home)
    assert sorted(saves) == [root / f"{member}/{age}" for member in (0, 1) for age in range(generations)]

    history = []
    for first in range(0, len(runs), 2):
        pair = (first, first + 1)
        for number in pair:
            assert (saves[number] / "model").read_text().split() == [*history, str(number)]
        history.append(str(max(pair, key=lambda number: runs[number]["x"])))


# A trial whose x is 0.1 reports three times, and then waits to be stopped.
ASSESSED = """
for _ in range(3 if p["x"] == 0.1 else 5):
    nni.report_intermediate_result(p["x"])
if p["x"] == 0.1:
    time.sleep(600)
"""


@pytest.mark.parametrize(
    ("name", "arguments", "why"),
    [
        (
            "Medianstop",
            {"start_step": 3},
            "the median rule at report 3: its best default by then, 0.1, was worse",
        ),
        ("Curvefitting", {"epoch_num": 5, "start_step": 3}, "curve fitting at report 3: its best default"),
    ],
)
def test_an_assessor_stops_a_bad_trial(herd, name, arguments, why):
    body = ASSESSED + "nni.report_final_result(p['x'])"
    assessor = {"name": name, "classArgs": arguments}
    sweep = herd.json("sweep", config(herd, body, points(0.8, 0.1, 0.9), "Batch", assessor=assessor))
    assert [trial["state"] for trial in trials(herd)] == ["succeeded", "pruned", "succeeded"]
    assert why in herd.show(2)["message"] and sweep["best"]["objective"] == 0.9


def test_a_repeated_final_result_is_noted_and_a_late_one_leaves_its_trial_pruned(herd):
    body = f"""
def report_late(*_):
    nni.report_final_result(99)
    print("reported late")
    sys.exit(0)

signal.signal(signal.SIGTERM, report_late)
{ASSESSED}
nni.report_final_result(p["x"])
if os.fork() == 0:
    nni.report_final_result(p["x"] + 1)
    os._exit(0)
os.wait()
"""
    herd.env["GPUHERD_KILL_GRACE"] = "10m"
    assessor = {"name": "Medianstop", "classArgs": {"start_step": 3}}
    start(herd, config(herd, body, points(0.8, 0.1, 0.9, 1), "Batch", assessor=assessor, maxTrialNumber=3))
    sweep = herd.until("s1", "finished")
    first, stopped, last = trials(herd)
    assert [trial["params"]["x"] for trial in (first, stopped, last)] == [0.8, 0.1, 0.9]
    assert (first["objective"], first["notes"]) == (0.8, ["It reported 2 final results; the first stands."])
    assert "the first stands" in herd("show", first["id"]).stdout
    assert "reported late" in herd.logs(stopped["id"])
    assert (stopped["state"], stopped["exit_code"], stopped["objective"]) == ("pruned", 0, 0.1)
    assert "after it was stopped" in stopped["notes"][0]
    assert (sweep["best"]["id"], sweep["best"]["objective"]) == (last["id"], 0.9)
