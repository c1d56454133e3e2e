"""`export --format optuna`, opened with the real Optuna and its dashboard."""

import http.client
import json
import math
import socket
import sys
from datetime import datetime
from pathlib import Path

import optuna
import pytest
from harness import PATIENCE, wait_until
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState
from sweeps import SCORE, choice, native, nni_config, start, trials, until_counts

# Optuna warns where it has to mend a distribution.
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

UNIT = {"min": 0.0, "max": 1.0}
TWO = [{"name": "acc", "goal": "maximize"}, {"name": "size", "goal": "minimize"}]


def export(herd):
    path = herd.work / "study.log"
    path.write_text(herd("export", "s1", "--format", "optuna").stdout)
    return path


def study_of(herd):
    storage = optuna.storages.JournalStorage(JournalFileBackend(str(export(herd))))
    study = optuna.load_study(study_name=herd.show("s1")["name"], storage=storage)
    # Adding a trial checks its state, its times, and that each value lies in its distribution.
    optuna.create_study(directions=study.directions).add_trials(study.trials)
    return study


def job_of(trial):
    return trial.user_attrs["job"]


@pytest.mark.parametrize("goal", ["maximize", "minimize"])
def test_optuna_finds_the_same_best_trial(herd, goal):
    script = "[ ${params.layers} != 2 ] && echo epoch=0 score=nan && echo epoch=4 score=${params.lr}"
    parameters = {
        "lr": {"min": 1e-5, "max": 0.1, "distribution": "log_uniform_values"},
        "layers": {"min": 1, "max": 4},
        "act": {"values": ["relu", None, True, [1, 2], {"k": 'é"\n'}]},
        "opt": {"parameters": {"shift": {"distribution": "normal"}, "tag": {"value": "a"}}},
    }
    herd(
        "sweep",
        native(herd, script, metric={"name": "score", "goal": goal}, parameters=parameters, run_cap=16),
    )
    study, jobs, best = study_of(herd), trials(herd), herd.show("s1")["best"]
    assert (job_of(study.best_trial), study.best_trial.number) == (best["id"], best["trial"])
    assert study.best_value == best["objective"] == study.best_params["lr"]
    assert study.metric_names == ["score"] and study.user_attrs["sweep"] == "s1"

    assert {job["state"] for job in jobs} == {"succeeded", "failed"}
    shifts = [job["params"]["opt"]["shift"] for job in jobs]
    for trial, job in zip(study.trials, jobs, strict=True):
        assert trial.distributions == {
            "lr": FloatDistribution(1e-5, 0.1, log=True),
            "layers": IntDistribution(1, 4),
            "act": CategoricalDistribution(["relu", None, True, "[1,2]", '{"k":"é\\"\\n"}']),
            "opt.shift": FloatDistribution(min(shifts), max(shifts)),
            "opt.tag": CategoricalDistribution(["a"]),
        }
        assert (
            trial.user_attrs["params"] == job["params"] and trial.params["layers"] == job["params"]["layers"]
        )
        for time, key in ((trial.datetime_start, "started_at"), (trial.datetime_complete, "ended_at")):
            assert time.astimezone() == datetime.fromisoformat(job[key].replace("Z", "+00:00"))
        if job["state"] == "failed":
            assert (trial.state, trial.values, trial.user_attrs["verdict"]) == (
                TrialState.FAIL,
                None,
                "error",
            )
        else:
            assert math.isnan(trial.intermediate_values[0]) and trial.intermediate_values[4] == trial.value


def test_optuna_finds_the_same_pareto_front_within_the_constraints(herd):
    script = "echo acc=${params.x} size=$((${params.x} + ${params.y})) latency=${params.x}"
    keys = {"metric": None, "metrics": TWO, "constraints": ["latency <= 7"], "run_cap": 30}
    herd(
        "sweep",
        native(herd, script, parameters={"x": {"min": 1, "max": 10}, "y": {"min": 0, "max": 5}}, **keys),
    )
    study, sweep = study_of(herd), herd.show("s1")
    front = {point["id"]: list(point["objectives"].values()) for point in sweep["pareto"]}
    assert {job_of(trial): trial.values for trial in study.best_trials} == front
    assert len(front) > 1 and sweep["infeasible"] > 0 and study.metric_names == ["acc", "size"]


def test_optunas_best_trial_meets_a_strict_constraint(herd):
    keys = {"method": "grid", "parameters": {"x": {"values": [1, 2, 3, 4]}}, "constraints": ["score < 3"]}
    herd("sweep", native(herd, **keys))
    assert job_of(study_of(herd).best_trial) == herd.show("s1")["best"]["id"] == 2


def test_a_point_with_repeats_is_one_trial_with_the_mean(herd):
    # The first point has the best seed, and the last the best mean, but one of its seeds fails.
    script = (
        "case ${params.x}${params.seed} in 10) v=0;; 11) v=8;; 20) v=4;; 21) v=6;; 30) v=7;; *) exit 1;; esac"
        "; echo step=3 score=$v"
    )
    herd("sweep", native(herd, script, method="grid", parameters={"x": {"values": [1, 2, 3]}}, repeats=2))
    study, sweep = study_of(herd), herd.show("s1")
    assert [(trial.state.name, trial.value) for trial in study.trials] == [
        ("COMPLETE", 4),
        ("COMPLETE", 5),
        ("PRUNED", 7),
    ]
    best = study.best_trial
    assert job_of(best) == sweep["best"]["id"] and best.value == sweep["best_point"]["objective"]
    assert (best.params, best.user_attrs["jobs"], best.intermediate_values) == ({"x": 2}, [3, 4], {3: 5})


@pytest.mark.parametrize("early_score", [0, 100])
def test_a_pruned_trial_stays_pruned_unless_it_is_the_best(herd, early_score):
    script = (
        "if [ ${params.x} -lt 5 ]; then for n in 1 2 3; do echo step=$n score=${params.x} loss=1; done;"
        f"else echo step=1 score={early_score} loss=9; exec {herd.gate().shell}; fi"
    )
    stopping = {"type": "median", "min_iter": 1, "metric": {"name": "loss", "goal": "minimize"}}
    keys = {"method": "grid", "concurrency": 1, "early_terminate": stopping}
    output = herd("sweep", native(herd, script, parameters={"x": {"values": [1, 2, 3, 4, 5]}}, **keys)).stdout
    assert "Job 5 pruned" in output and f"score {early_score} " in output
    study = study_of(herd)
    cut, is_best = study.trials[4], early_score == 100
    assert job_of(study.best_trial) == herd.show("s1")["best"]["id"] == (5 if is_best else 4)
    assert cut.state == (TrialState.COMPLETE if is_best else TrialState.PRUNED)
    assert cut.user_attrs["state"] == "pruned" and cut.intermediate_values[1] == 9
    assert ("job 5" in herd("export", "s1", "--format", "optuna").stderr) == is_best


def test_a_nested_choice_becomes_conditional_parameters(herd):
    head = choice({"_name": "plain"}, {"_name": "dense", "units": {"_type": "randint", "_value": [1, 3]}})
    herd("sweep", nni_config(herd, "echo default=1", {"head": head}, "GridSearch"))
    dense = [{"head._name": "dense", "head.units": units} for units in (1, 2)]
    assert [trial.params for trial in study_of(herd).trials] == [{"head._name": "plain"}, *dense]


def test_a_space_that_changed_has_one_distribution_for_each_parameter(herd):
    before = {"x": UNIT, "act": {"values": ["relu"]}, "gone": {"min": 1, "max": 9}}
    after = {"x": {"min": 5.0, "max": 6.0}, "act": {"values": ["gelu"]}, "twice": {"expr": "2 * x"}}
    herd("sweep", native(herd, parameters=before, run_cap=2))
    herd("set", "s1", "--file", native(herd, parameters=after, run_cap=2))
    herd("set", "s1", "--trials", 4)
    herd("resume", "s1")
    herd("wait", "s1")
    study, jobs = study_of(herd), trials(herd)
    assert [trial.params for trial in study.trials] == [job["params"] for job in jobs] and len(jobs) == 4
    assert study.trials[3].distributions["x"] == FloatDistribution(min(job["params"]["x"] for job in jobs), 6)


def test_a_budget_is_a_parameter(herd):
    herd("sweep", native(herd, method="hyperband", budget={"name": "epochs", "max": 3}, run_cap=6))
    assert {trial.distributions["epochs"] for trial in study_of(herd).trials} == {IntDistribution(1, 3)}


def test_checkpoint_folders_are_not_parameters(herd):
    herd("sweep", native(herd, method="pbt", population=3, run_cap=6))
    for trial in study_of(herd).trials:
        assert list(trial.params) == ["x"] and "save_checkpoint_dir" in trial.user_attrs["params"]


def test_a_sweep_can_be_exported_while_it_runs_and_after_it_is_cancelled(herd):
    start(herd, native(herd, f"{SCORE}; {herd.gate().shell}", resources={"cpus": 8}))
    until_counts(herd, "s1", running=1, waiting=1)
    wait_until(lambda: herd.show(1)["metrics"])
    running, waiting = study_of(herd).trials
    assert (running.state, waiting.state) == (TrialState.RUNNING, TrialState.WAITING)
    assert running.intermediate_values == {1: running.params["x"]}
    herd("cancel", "s1")
    assert [trial.state for trial in study_of(herd).trials] == [TrialState.FAIL] * 2


def test_a_long_curve_is_thinned_and_keeps_its_ends(herd):
    herd("sweep", native(herd, "seq -f score=%g 5000", run_cap=1))
    curve = study_of(herd).trials[0].intermediate_values
    assert 500 <= len(curve) <= 1000 and {1, 5000} <= curve.keys()
    assert all(step == value for step, value in curve.items())


def test_a_sweep_with_no_metric_is_refused(herd):
    herd("sweep", native(herd, metric=None, run_cap=1))
    done = herd("export", "s1", "--format", "optuna", status=2)
    assert "has no metric" in done.stderr and done.stdout == ""


def test_the_dashboard_opens_the_journal(herd):
    herd("sweep", native(herd, constraints=["score <= 0.8"], run_cap=6))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    program = Path(sys.executable).parent / "optuna-dashboard"
    server = herd.spawn([program, export(herd), "--host", "127.0.0.1", "--port", port, "--quiet"])

    def detail():
        assert server.poll() is None, server.communicate()
        link = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        try:
            link.request("GET", "/api/studies/0")
            return json.load(link.getresponse())
        except ConnectionRefusedError:
            return None
        finally:
            link.close()

    study = wait_until(detail, "the dashboard")
    assert study["objective_names"] == ["score"] and study["has_intermediate_values"]
    shown = [(trial["values"][0], trial["constraints"][0] <= 0) for trial in study["trials"]]
    assert shown == [(job["objective"], job["feasible"]) for job in trials(herd)]
