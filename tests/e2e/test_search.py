"""What a native file can ask of the search: methods, criteria, repeats, starts, targets and a new space."""

import json
import statistics
from pathlib import Path

import pytest
from sweeps import SCORE, native, start, trials, until_counts, write

BUDGET = {"name": "epochs", "max": 9}
METHODS = {
    "tpe": {"startup_trials": 3},
    "gp": {"startup_trials": 3},
    "random": {},
    "quasi-random": {},
    "grid": {},
    "evolution": {"population": 4},
    "anneal": {},
    "hyperband": {"budget": BUDGET},
    "bohb": {"budget": BUDGET, "startup_trials": 3},
    "pbt": {"population": 3},
}
NESTED = {
    "net": {"values": ["wide", "deep"]},
    "width": {"min": 1, "max": 9, "when": {"net": "wide"}},
    "train": {"parameters": {"batch": {"values": [16, 32, 64]}, "warmup": {"min": 0, "max": 5}}},
}


def listed(*values):
    return {"x": {"values": list(values)}}


def xs(jobs):
    return [job["params"]["x"] for job in jobs]


def line_of(file, text):
    return next(number for number, line in enumerate(file.read_text().splitlines(), 1) if text in line)


@pytest.mark.parametrize(("method", "repeats"), [*((method, None) for method in METHODS), ("tpe", 2)])
def test_every_method_resumes_after_a_restart_as_if_it_had_never_stopped(herd, method, repeats):
    gate = herd.gate()
    score = 'echo "score=$(echo "$GPUHERD_PARAMS" | cksum | cut -c1-4)"'
    script = f"[ $NNI_TRIAL_SEQ_ID -lt 5 ] || {gate.shell}; {score}"
    keys = METHODS[method] | {
        "method": method,
        "repeats": repeats,
        "seed": 11,
        "run_cap": 12,
        "concurrency": 1,
    }
    if method == "pbt":
        keys["checkpoints"] = "saved"
    file = native(herd, script, parameters=NESTED, **keys)
    until_counts(herd, start(herd, file), succeeded=5, running=1)
    herd("cancel", "s1")
    herd("daemon", "stop")
    gate.open()
    herd("resume", "s1")
    herd("wait", "s1")
    herd("sweep", file)

    resumed, straight = (
        [json.dumps(job["params"]) for job in trials(herd, id, "succeeded")] for id in ("s1", "s2")
    )
    assert resumed == straight and len(set(resumed)) == 12


def test_native_pbt_gives_each_generation_the_checkpoint_of_an_earlier_one(herd):
    script = (
        "age=$(cat ${params.load_checkpoint_dir}/age 2>/dev/null || echo 0); "
        "echo $((age + 1)) > ${params.save_checkpoint_dir}/age; echo age=$((age + 1)) score=${params.x}"
    )
    done = herd("sweep", native(herd, script, method="pbt", population=4, run_cap=12))
    assert "warning" not in done.stderr
    assert [job["metrics"]["age"] for job in trials(herd)] == [1] * 4 + [2] * 4 + [3] * 4
    assert Path(trials(herd)[0]["params"]["save_checkpoint_dir"]).is_relative_to(herd.state)


def test_native_hyperband_promotes_the_best_to_larger_budgets(herd):
    herd("sweep", native(herd, method="hyperband", budget=BUDGET, run_cap=13, concurrency=1))
    by_budget = {n: xs(job for job in trials(herd) if job["params"]["epochs"] == n) for n in (1, 3, 9)}
    assert sorted(by_budget[3]) == sorted(by_budget[1])[-3:] and by_budget[9] == [max(by_budget[1])]


# Criteria


def test_the_best_trial_is_the_best_that_meets_the_constraints(herd):
    script = f"{SCORE}; echo 'eval/latency: ${{params.x}}0'"
    file = native(
        herd, script, parameters=listed(1, 2, 3, 4), constraints=["eval_latency <= 20", "score > 1"]
    )
    herd("sweep", file)
    assert xs([herd.show("s1")["best"]]) == [2]


@pytest.mark.parametrize("method", ["tpe", "gp"])
def test_the_search_learns_to_keep_within_a_constraint(herd, method):
    script = f"{SCORE} cost=${{params.x}}"
    herd("sweep", native(herd, script, method=method, constraints="cost <= 0.3", run_cap=40, concurrency=1))
    assert statistics.median(xs(trials(herd)[20:])) < 0.4
    assert 0.27 < herd.show("s1")["best"]["objective"] <= 0.3


def test_a_second_objective_is_judged_by_its_own_best_report(herd):
    metrics = [{"name": "score", "goal": "maximize"}, {"name": "size"}]
    script = f"{SCORE} size=$((${{params.x}} % 3)); echo size=9"
    herd("sweep", native(herd, script, metric=None, metrics=metrics, parameters=listed(1, 2, 3, 4)))
    assert sorted(xs(herd.show("s1")["pareto"])) == [3, 4]


@pytest.mark.parametrize(
    "keys",
    [
        {"metric": {"name": "latncy"}},
        {"metric": None, "metrics": [{"name": "score"}, {"name": "latncy"}]},
        {"constraints": ["latncy < 5"]},
    ],
)
def test_a_metric_that_no_trial_reports_is_named_with_its_line_and_those_that_were_seen(herd, keys):
    file = native(herd, f"{SCORE} latency=3", **keys)
    herd("sweep", file.name, status=1)
    message = herd.show("s1")["message"]
    assert f"no latncy (named at sweep.json:{line_of(file, 'latncy')})" in message
    assert "It did report score and latency" in message and "be latency?" in message


def test_a_metric_that_early_stopping_never_sees_draws_one_warning(herd):
    file = native(
        herd, f"{SCORE} val_loss=3", early_terminate={"type": "asha", "metric": "val_los"}, run_cap=3
    )
    herd("sweep", file.name)
    (warning,) = herd.show("s1")["warnings"]
    assert f"no val_los (named at sweep.json:{line_of(file, 'val_los' + chr(34))})" in warning
    assert "be val_loss?" in warning


# Targets, repeats and starts


@pytest.mark.parametrize(("goal", "target", "run"), [("maximize", 3, [2, 1, 3]), ("minimize", 1.5, [2, 1])])
def test_a_target_ends_the_sweep(herd, goal, target, run):
    metric = {"name": "score", "goal": goal, "target": target}
    herd("sweep", native(herd, metric=metric, method="grid", parameters=listed(2, 1, 3, 0, 5), concurrency=1))
    assert xs(trials(herd)) == run
    assert herd.show("s1")["message"].startswith(f"Reached its target: job {len(run)} gave score {run[-1]}")


def test_with_repeats_it_is_the_mean_that_wins_and_reaches_the_target(herd):
    script = "case ${params.x}${params.seed} in 17) echo score=10;; 1*) echo score=0;; *) echo score=6;; esac"
    metric = {"name": "score", "goal": "maximize", "target": 6}
    keys = {"method": "grid", "parameters": listed(1, 2, 3), "repeats": [7, 8], "concurrency": 1}
    herd("sweep", native(herd, script, metric=metric, **keys))
    assert [(job["params"]["x"], job["params"]["seed"]) for job in trials(herd)] == [
        (1, 7),
        (1, 8),
        (2, 7),
        (2, 8),
    ]
    assert xs([herd.show("s1")["best"]]) == [2]


def test_points_to_try_first_come_first_and_only_once(herd):
    space = listed(1, 2, 3) | {"y": {"values": ["a", "b"]}}
    herd("sweep", native(herd, method="tpe", parameters=space, first=[{"x": 3, "y": "b"}, {"x": 2}]))
    points = [tuple(job["params"].values()) for job in trials(herd)]
    assert points[0] == (3, "b") and points[1][0] == 2 and len(set(points)) == len(points) == 6


def test_a_warm_start_goes_straight_to_what_the_earlier_sweep_found(herd):
    herd("sweep", native(herd, run_cap=30))
    wider = {"x": {"min": 0.0, "max": 1.0}, "new": {"values": ["a", "b"]}}
    herd("sweep", native(herd, method="tpe", parameters=wider, warm_start="s1", run_cap=6, concurrency=1))
    assert statistics.mean(xs(trials(herd, "s2"))) > 0.8


def test_a_warm_start_repeats_no_point_of_the_sweeps_before_it(herd):
    herd("sweep", native(herd, parameters=listed(1, 2)))
    herd("sweep", native(herd, parameters=listed(1, 2, 3), warm_start="s1"))
    herd("sweep", native(herd, parameters=listed(1, 2, 3, 4), warm_start="s2"))
    assert (xs(trials(herd, "s2")), xs(trials(herd, "s3"))) == ([3], [4])


def test_a_warm_start_needs_a_sweep_with_the_same_objective(herd):
    assert "no sweep s1" in herd("sweep", native(herd, warm_start="s1"), status=2).stderr
    herd("sweep", native(herd, run_cap=1))
    refusal = herd("sweep", native(herd, metric={"name": "score"}, warm_start="s1"), status=2).stderr
    assert "that was to maximize score, and this one is to minimize score" in refusal


# Changing the space


def test_a_running_sweep_draws_from_its_new_space_also_after_a_restart(herd):
    herd.cards("24G")
    gate = herd.gate()
    keys = {"script": f"{gate.shell}; {SCORE}", "method": "tpe", "run_cap": 6, "resources": {"vram": "100%"}}
    until_counts(herd, start(herd, native(herd, **keys)), running=1, waiting=1)
    assert (
        herd("set", "s1", "--file", native(herd, parameters={"x": {"min": 5.0, "max": 6.0}}, **keys)).stderr
        == ""
    )
    until_counts(herd, "s1", running=1, waiting=1, cancelled=1)
    herd("daemon", "stop")
    gate.open()
    herd("wait", "s1")
    assert [int(x) for x in xs(trials(herd, state="succeeded"))] == [0, 5, 5, 5, 5, 5]
    assert "new space" in trials(herd, state="cancelled")[0]["message"]


@pytest.mark.parametrize("has_ended", [False, True])
def test_an_exhausted_space_can_be_widened(herd, has_ended):
    gate = herd.gate()
    script = f"{gate.shell}; {SCORE}"
    until_counts(herd, start(herd, native(herd, script, method="grid", parameters=listed(1, 2))), running=2)
    if has_ended:
        gate.open()
        herd("wait", "s1")
    herd("set", "s1", "--file", native(herd, script, method="grid", parameters=listed(0, 1, 2, 3)))
    gate.open()
    if has_ended:
        herd("resume", "s1")
    herd("wait", "s1")
    assert xs(trials(herd)) == [1, 2, 0, 3]


def test_a_new_file_changes_only_the_space_and_says_so(herd):
    herd("sweep", native(herd, run_cap=1))
    said = herd("set", "s1", "--file", native(herd, "echo other=1", method="tpe", run_cap=1)).stderr
    assert "the sweep keeps its command and method" in said
    assert herd.show("s1")["method"] == "random"
    broken = write(herd, "broken.yaml", "program: a.py\nmethod: random\nparameters: {x: {min: 2, max: 1}}\n")
    assert "broken.yaml:3" in herd("set", "s1", "--file", broken.name, status=2).stderr
    assert "one sweep" in herd("set", 1, "--file", native(herd), status=2).stderr
