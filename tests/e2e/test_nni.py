"""NNI experiments, unchanged, with trials that use the stock `nni` package."""

import json
import shutil

import pytest
from cards import failed_allocations, foreign
from harness import HOLD, ROOT, shared, wait_until
from sweeps import (
    choice,
    most_at_once,
    nni_config,
    start,
    trials,
    until_counts,
    until_message,
    use_nni,
    write,
)

both_versions = pytest.mark.parametrize("version", ["3.0", "2.10"])


def trial_script(herd, body, version="3.0", name="trial.py"):
    """Writes a trial that has its parameters in `p`, and returns its command."""
    use_nni(herd, version)
    write(herd, name, f"import json, os, sys, nni\np = nni.get_next_parameter()\n{body}")
    return "python3 trial.py"


def batch(*points):
    return {"combine_params": choice(*points)}


@both_versions
@pytest.mark.parametrize("cards", [1, 4])
def test_a_real_experiment_runs_unchanged_as_many_at_once_as_fit(herd, version, cards):
    sample = shared("samples/resnest")
    use_nni(herd, version)
    herd.cards(*["24G"] * cards)
    gate = herd.gate()
    for name in ("config.yml", "search_space.json"):
        shutil.copyfile(sample / name, herd.work / name)
    write(herd, "scripts/train.sh", f'exec python3 "{ROOT}/tests/e2e/large_trial.py" {gate.path}\n')
    budget = 2 * cards + 1
    watcher = herd.popen("sweep", "config.yml", "--trials", budget, env={"PYTHONPATH": ROOT / "sim"})

    wait_until(lambda: all(card["used_bytes"] > card["total_bytes"] / 2 for card in herd.sim_cards()))
    held = "GPU 0 is held by job 1" if cards == 1 else "GPUs 0, 1, 2 and 3 are held by jobs 1, 2, 3 and 4"
    alone = "it runs alone, since no run like it has yet succeeded"
    reason = f"{cards} of 5 trials at once: the next needs a whole GPU; {held}; {alone}"
    assert until_message(herd, "s1", held) == reason
    assert reason in " ".join(herd("show", "s1").stdout.split())
    gate.open()

    sweep = herd.until("s1", "finished")
    assert (sweep["name"], sweep["goal"], sweep["counts"]["succeeded"]) == ("resnest_hpo", "maximize", budget)
    assert sweep["best"]["objective"] == max(trial["objective"] for trial in trials(herd))
    assert f"Best trial: job {sweep['best']['id']}" in watcher.communicate()[0] and watcher.returncode == 0
    assert all(f"nni {version}" in herd.logs(trial["id"]) for trial in trials(herd))
    assert failed_allocations(herd) == 0
    assert [card["peak_contexts"] for card in herd.sim_cards()] == [1] * cards


@both_versions
def test_a_trial_sees_what_nni_would_give_it_and_its_reports_and_output_are_kept(herd, version):
    body = """
print(json.dumps([p, nni.get_sequence_id(), nni.get_trial_id(), nni.get_experiment_id(), os.getcwd()]))
open(os.path.join(os.environ["NNI_OUTPUT_DIR"], "model"), "w").close()
nni.report_intermediate_result(0.9)
nni.report_intermediate_result(0.25)
nni.report_final_result(p["x"])
"""
    command = trial_script(herd, body, version, "code/trial.py")
    file = nni_config(herd, command, {"x": choice(0.5, 0.75)}, "GridSearch", trialCodeDirectory="code")
    inherited = {"NNI_TRIAL_COMMAND_CHANNEL": "import://no.Such", "NNI_PLATFORM": "unittest"}
    assert herd.json("sweep", file, cwd="/", env=inherited)["best"]["objective"] == 0.75

    seen = [json.loads(herd.logs(id).splitlines()[0]) for id in (1, 2)]
    assert [row[:2] for row in seen] == [[{"x": 0.5}, 0], [{"x": 0.75}, 1]]
    assert seen[0][2] != seen[1][2] and seen[0][3] == seen[1][3] != "STANDALONE"
    assert seen[0][4] == str(herd.work / "code")
    reports = [
        (r["values"]["default"], r["final"]) for r in herd.json("metrics", 1) if "x" not in r["values"]
    ]
    assert reports == [(0.9, False), (0.25, False), (0.5, True)]
    assert trials(herd)[0]["objective"] == 0.5


@both_versions
def test_a_dictionary_result_gives_the_objective_and_other_metrics(herd, version):
    body = "import numpy\nnni.report_final_result({'default': numpy.float32(0.5), 'ms': 12, 'note': 'fine'})"
    herd("sweep", nni_config(herd, trial_script(herd, body, version), {"x": choice(1)}))
    (trial,) = trials(herd)
    assert (trial["objective"], trial["metrics"]) == (0.5, {"default": 0.5, "ms": 12})


def test_final_results_that_are_not_finite_are_marked_and_the_sweep_goes_on(herd):
    command = trial_script(herd, "if p['x']: nni.report_final_result(float(p['x']))")
    points = [{"x": text} for text in ("nan", "inf", "-inf", "", "0.7")]
    assert herd.json("sweep", nni_config(herd, command, batch(*points), "Batch"))["best"]["objective"] == 0.7
    assert [trial["verdict"] for trial in trials(herd)] == ["no-result"] * 4 + [None]
    assert "nni.report_final_result" in trials(herd)[3]["message"]


def test_the_first_of_two_final_results_stands(herd):
    command = trial_script(herd, "nni.report_final_result(1)\nnni.report_final_result(2)")
    herd("sweep", nni_config(herd, command, {"x": choice(1)}))
    assert (herd.show(1)["objective"], herd.show(1)["notes"]) == (
        1,
        ["It reported 2 final results; the first stands."],
    )


def test_a_legacy_config_runs_with_paths_relative_to_itself(herd):
    trial_script(herd, "nni.report_final_result(p['x'])", "2.10", "old/src/trial.py")
    write(herd, "old/space.json", {"x": choice(3, 1, 2)})
    config = """
authorName: nobody
experimentName: elder
trialConcurrency: 2
maxExecDuration: 1h
maxTrialNum: 10
trainingServicePlatform: local
searchSpacePath: space.json
useAnnotation: false
tuner:
  builtinTunerName: TPE
trial:
  command: python3 trial.py
  codeDir: src
  gpuNum: 0
"""
    sweep = herd.json("sweep", write(herd, "old/config.yml", config))
    assert (sweep["name"], sweep["goal"], sweep["best"]["objective"]) == ("elder", "minimize", 1)
    assert sweep["counts"]["succeeded"] == 3


ECHO_PARAMETERS = "print(repr(p)); nni.report_final_result(1)"


def received(herd):
    return [herd.logs(trial["id"]).splitlines()[0] for trial in trials(herd, state="succeeded")]


def test_a_grid_over_a_nested_space_runs_each_branch_in_nnis_shape(herd):
    space = {"layer": choice({"_name": "none"}, {"_name": "conv", "size": choice(3, 5)})}
    herd(
        "sweep",
        nni_config(herd, trial_script(herd, ECHO_PARAMETERS), space, "GridSearch", trialConcurrency=3),
    )
    layers = [{"_name": "none"}, {"_name": "conv", "size": 3}, {"_name": "conv", "size": 5}]
    assert received(herd) == [repr({"layer": layer}) for layer in layers]


def test_batch_runs_its_points_in_order_with_their_types(herd):
    points = [{"z": 2e-4, "a": 64}, {"z": "1e3", "a": [1.0, None, True]}]
    herd("sweep", nni_config(herd, trial_script(herd, ECHO_PARAMETERS), batch(*points), "BatchTuner"))
    assert received(herd) == list(map(repr, points))


@pytest.mark.parametrize("name", ["space.yaml", "space.json"])
def test_numbers_in_a_space_are_read_as_typed(herd, name):
    as_yaml = (
        'lr: {_type: loguniform, _value: [3e-5, 1E-2]}\npick: {_type: choice, _value: [2e-4, 64, "1e3"]}'
    )
    as_json = """{"lr": {"_type": "loguniform", "_value": [3e-5, 1E-2]},
                  "pick": {"_type": "choice", "_value": [2e-4, 64, "1e3"]}}"""
    write(herd, name, as_yaml if name.endswith("yaml") else as_json)
    command = 'cat "$NNI_SYS_DIR/parameter.cfg" >given-$GPUHERD_JOB_ID; echo default=1'
    herd("sweep", nni_config(herd, command, None, searchSpaceFile=name, maxTrialNumber=20), "--seed", 1)

    given = [json.loads((herd.work / f"given-{id}").read_text())["parameters"] for id in range(1, 21)]
    assert given == [trial["params"] for trial in trials(herd)]
    assert all(3e-5 <= params["lr"] <= 1e-2 for params in given)
    assert {repr(params["pick"]) for params in given} == {"0.0002", "64", "'1e3'"}


@pytest.mark.parametrize("tuner", ["TPE", "Random", "GridSearch"])
def test_every_type_of_search_space_gives_values_within_its_rules(herd, tuner):
    rules = {
        "randint": ([2, 5], lambda value: value in (2, 3, 4) and isinstance(value, int)),
        "uniform": ([-1, 1], lambda value: -1 <= value <= 1),
        "quniform": ([0, 10, 2.5], lambda value: value in (0, 2.5, 5, 7.5, 10)),
        "loguniform": ([0.01, 100], lambda value: 0.01 <= value <= 100),
        "qloguniform": ([2, 64, 2], lambda value: value in range(2, 65, 2)),
        "normal": ([100, 1], lambda value: 90 < value < 110),
        "qnormal": ([100, 9, 5], lambda value: value % 5 == 0),
        "lognormal": ([0, 1], lambda value: value > 0),
        "qlognormal": ([3, 1, 4], lambda value: value >= 0 and value % 4 == 0),
    }
    space = {kind: {"_type": kind, "_value": value} for kind, (value, _) in rules.items()}
    herd(
        "sweep",
        nni_config(herd, "echo default=$NNI_TRIAL_SEQ_ID", space, tuner, maxTrialNumber=25),
        "--seed",
        1,
    )

    drawn = [trial["params"] for trial in trials(herd, state="succeeded")]
    assert len(set(map(repr, drawn))) == 25
    assert [
        (kind, value) for params in drawn for kind, value in params.items() if not rules[kind][1](value)
    ] == []


def test_a_trial_past_its_max_duration_is_stopped_early_and_keeps_its_result(herd):
    command = f"echo default=0.5; {herd.gate().shell}"
    sweep = herd.json("sweep", nni_config(herd, command, {"x": choice(1)}, maxTrialDuration="2s"))
    (trial,) = trials(herd)
    assert (sweep["state"], trial["state"], trial["verdict"], trial["objective"]) == (
        "finished",
        "pruned",
        None,
        0.5,
    )
    assert "maxTrialDuration" in trial["message"]


def test_a_retried_or_replayed_trial_starts_with_its_parameters_and_no_old_reports(herd):
    body = """
print(repr(p))
nni.report_final_result(int(open("result").read()))
sys.exit(os.path.exists("broken"))
"""
    file = nni_config(herd, trial_script(herd, body), {"x": choice(7)})
    write(herd, "result", "1")
    broken = write(herd, "broken", "")
    herd("sweep", file)
    broken.unlink()
    write(herd, "result", "2")
    herd("retry", 1)
    trial = herd.until(1, "succeeded")
    assert (trial["objective"], trial["notes"]) == (2, [])

    write(herd, "result", "3")
    assert herd("replay", 1).stdout.splitlines()[0] == "{'x': 7}"
    assert (
        herd.execute(["sh", "-c", herd("replay", 1, "--print").stdout]).stdout.splitlines()[0] == "{'x': 7}"
    )
    assert herd.show("s1")["best"] == trial


def test_a_platform_that_is_not_built_is_refused_by_name(herd):
    file = nni_config(herd, "true", {"x": choice(1)}, trainingService={"platform": "remote"})
    assert "remote is not supported yet" in herd("sweep", file, status=2).stderr


# Cards


def gpu_config(herd, command, service=None, **keys):
    space = {"x": {"_type": "uniform", "_value": [0, 1]}}
    service = {"platform": "local"} | (service or {})
    return nni_config(herd, f"{command}; echo default=1", space, trainingService=service, **keys)


def test_with_no_gpu_number_trials_that_never_open_their_card_come_to_share_it(herd):
    herd.cards("24G")
    first, rest = herd.gate(), herd.gate()
    command = f"if [ $NNI_TRIAL_SEQ_ID = 0 ]; then {first.shell}; else {rest.shell}; fi"
    sweep = start(herd, gpu_config(herd, command, trialConcurrency=3, maxTrialNumber=4))
    assert until_message(herd, sweep, "held by").startswith("1 of 3 trials at once")
    for _ in range(3):
        herd("gpus")
    first.open()

    assert "without opening its GPU" in until_counts(herd, sweep, succeeded=1, running=3)["warnings"][0]
    assert [trial["gpus"] for trial in trials(herd)] == [[0]] * 4


def test_with_no_gpu_number_trials_that_use_their_card_keep_it_to_themselves(herd):
    herd.cards("24G")
    command = f"{' '.join(HOLD)} 13G --until seen-$GPUHERD_JOB_ID"
    sweep = start(herd, gpu_config(herd, command, trialConcurrency=3, maxTrialNumber=3))
    for id in (1, 2, 3):
        wait_until(lambda id=id: any(trial["id"] == id and trial["vram_bytes"] for trial in trials(herd)))
        write(herd, f"seen-{id}", "")
    assert herd.until(sweep, "finished")["warnings"] == []
    assert (most_at_once(trials(herd)), failed_allocations(herd)) == (1, 0)


def test_trials_with_no_gpu_run_as_many_at_once_as_the_config_says(herd):
    herd.cards("24G")
    herd.env["GPUHERD_CPUS"] = "1"
    sweep = start(herd, gpu_config(herd, herd.gate().shell, trialConcurrency=3, trialGpuNumber=0))
    until_counts(herd, sweep, running=3)
    assert [trial["gpus"] for trial in trials(herd)] == [[]] * 3


@pytest.mark.parametrize(("use_active", "used"), [(True, [[2], [1]]), (False, [[2]])])
def test_gpu_indices_and_use_active_gpu_choose_the_cards(herd, use_active, used):
    herd.cards("24G", "24G", "24G")
    foreign(herd, 1, "memory=1G", "load=90")
    service = {"useActiveGpu": use_active, "gpuIndices": [1, 2]}
    sweep = start(herd, gpu_config(herd, herd.gate().shell, service, trialConcurrency=3, trialGpuNumber=1))
    until_message(herd, sweep, f"{len(used)} of 3 trials at once: the next needs a whole GPU")
    assert [trial["gpus"] for trial in trials(herd, state="running")] == used


@pytest.mark.parametrize(
    ("options", "running", "limit"), [([], 1, "held by"), (["--vram", "2G"], 2, "limit of 2")]
)
def test_trials_per_gpu_is_an_upper_bound_and_no_order_to_share(herd, options, running, limit):
    herd.cards("24G")
    service = {"useActiveGpu": True, "maxTrialNumberPerGpu": 2}
    file = gpu_config(herd, herd.gate().shell, service, trialConcurrency=4, trialGpuNumber=1)
    assert until_message(herd, start(herd, file, *options), limit).startswith(
        f"{running} of 4 trials at once"
    )
