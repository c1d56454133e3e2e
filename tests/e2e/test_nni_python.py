"""Tuners, advisors and assessors that run in Python, on both stock `nni` packages."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from harness import alive, wait_until
from sweeps import choice, nni_config, start, trials, until_counts, use_nni, write

both = pytest.mark.parametrize("version", ["2.10", "3.0"])
UNIT = {"x": {"_type": "uniform", "_value": [0, 1]}}

# Importing nni takes a second, so most trials write its records themselves.
TRIAL = """
import json, os, subprocess, time
folder = os.environ["NNI_SYS_DIR"]
record = json.load(open(f"{folder}/parameter.cfg"))
p = record["parameters"]
def report(value, kind="PERIODICAL"):
    text = json.dumps({"type": kind, "value": json.dumps(value)}) + "\\n"
    with open(f"{folder}/.nni/metrics", "a") as metrics:
        metrics.write(f"ME{len(text):06}{text}")
def final(value):
    report(value, "FINAL")
"""

ALGORITHMS = '''
import json, os, subprocess, time
import nni
from nni.assessor import Assessor
from nni.runtime.msg_dispatcher_base import MsgDispatcherBase
from nni.runtime.tuner_command_channel import CommandType
from nni.tuner import Tuner

def note(*call):
    with open("calls", "a") as calls:
        print(json.dumps(call), file=calls)

class Listed(Tuner):
    """Proposes the members of its space, a list. Like TPE, it crashes on an id that is not its own."""
    def __init__(self, **arguments):
        self.running, self.done = set(), []
        note("start", os.environ["NNI_MODE"], os.getpid())
    def update_search_space(self, space):
        self.space = space
    def import_data(self, data):
        for entry in data:
            note("import", entry["parameter"], entry["value"] + 0)
            self.done.append(entry["parameter"]["x"])
    def generate_parameters(self, parameter_id, **more):
        for x in self.space:
            if x not in self.done:
                self.done.append(x)
                self.running.add(parameter_id)
                return {"x": x}
        raise nni.NoMoreTrialError
    def receive_trial_result(self, parameter_id, parameters, value, **more):
        assert parameter_id in self.running
        if value == "poison":
            print("about to choke")
            raise ValueError("cannot digest it")
        note("result", parameters["x"], value)
    def trial_end(self, parameter_id, success, **more):
        self.running.remove(parameter_id)
        note("end", parameter_id, success)

class Forking(Listed):
    def update_search_space(self, space):
        self.space = space
        note("child", subprocess.Popen(["sleep", "600"]).pid)

class Stuck(Forking):
    def generate_parameters(self, parameter_id, **more):
        time.sleep(600)

class Dying(Listed):
    def generate_parameters(self, parameter_id, **more):
        os._exit(3)

class Odd(Listed):
    def generate_parameters(self, parameter_id, **more):
        odd = [{"limit": float("inf"), "ids": {1, 2}}, {"x": 1, "model": "w" * 200_000}, "text"]
        return odd[parameter_id]
    def receive_trial_result(self, *arguments, **more):
        pass
    trial_end = receive_trial_result

class Bisect(Tuner):
    def __init__(self, optimize_mode):
        pass
    def update_search_space(self, space):
        self.low, self.high = space["x"]["_value"]
    def generate_parameters(self, parameter_id, **more):
        return {"x": (self.low + self.high) / 2}
    def receive_trial_result(self, parameter_id, parameters, value, **more):
        setattr(self, "high" if value["side"] == "above" else "low", parameters["x"])

class Sulky(Assessor):
    def assess_trial(self, trial_job_id, trial_history):
        return [report["mood"] for report in trial_history] != ["bad", "bad"]
    def trial_end(self, trial_job_id, success):
        note("assessed", trial_job_id, success)

class Impatient(MsgDispatcherBase):
    def handle_initialize(self, space):
        self.send(CommandType.Initialized, "")
    def handle_request_trial_jobs(self, count):
        self.send(CommandType.NewTrialJob, nni.dump({"parameter_id": "only", "parameters": {"x": 0}}))
    def handle_report_metric_data(self, data):
        self.send(CommandType.KillTrialJob, nni.dump(data["trial_job_id"]))
    def handle_trial_end(self, data):
        note("end", data["event"])
'''


def own(name, **arguments):
    return {"className": f"mine.{name}", "codeDirectory": "lib", "classArgs": arguments}


def config(herd, body, space, tuner, version="3.0", **keys):
    use_nni(herd, version)
    herd.env["NNI_CONFIG_DIR"] = str(herd.folder / "nni")
    write(herd, "lib/mine.py", ALGORITHMS)
    write(herd, "trial.py", TRIAL + body)
    path = nni_config(herd, "python3 -S trial.py" if "nni" not in body else "python3 trial.py", space, **keys)
    return write(herd, path.name, json.loads(path.read_text()) | {"tuner": tuner})


def calls(herd, kind):
    path = herd.work / "calls"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [call[1:] for call in map(json.loads, lines) if call[0] == kind]


def outcomes(herd, sweep="s1"):
    return [(trial["params"]["x"], trial["state"]) for trial in trials(herd, sweep)]


def parameter_ids(herd):
    folders = [Path(herd.show(job["id"])["dir"]) for job in trials(herd)]
    return [json.loads((folder / "parameter.cfg").read_text())["parameter_id"] for folder in folders]


def until_tuner_is_gone(herd):
    pids = [call[-1] for call in calls(herd, "start") + calls(herd, "child")]
    assert pids
    wait_until(lambda: not any(map(alive, pids)), "the end of the tuner's processes")


@both
def test_a_custom_tuner_finds_the_optimum_from_whole_results(herd, version):
    body = "final({'default': abs(p['x'] - 0.3), 'side': 'above' if p['x'] > 0.3 else 'below'})"
    file = config(herd, body, UNIT, own("Bisect", optimize_mode="minimize"), version, maxTrialNumber=10)
    sweep = herd.json("sweep", file)
    assert (sweep["method"], sweep["goal"], sweep["parameters"]) == ("mine.Bisect", "minimize", ["x"])
    assert sweep["best"]["params"]["x"] == pytest.approx(0.3, abs=0.001)


def test_a_tuner_gets_one_result_and_the_end_of_each_trial_until_it_has_no_more(herd):
    body = "final(p['x']); final(-1); assert p['x'] != 2"
    sweep = herd.json("sweep", config(herd, body, [1, 2, 3], own("Forking")))
    assert "exhausted after 3 trials" in sweep["message"]
    assert calls(herd, "result") == [[1, 1], [3, 3]]
    assert calls(herd, "end") == [[0, True], [1, False], [2, True]]
    until_tuner_is_gone(herd)

    herd("sweep", config(herd, "final(p['x'])", [1, 3, 4], own("Listed")), "--warm-start", "s1")
    assert outcomes(herd, "s2") == [(4, "succeeded")]


def test_a_tuner_may_take_results_that_gpuherd_cannot_rank(herd):
    herd("sweep", config(herd, "final({'pair': [p['x'], 0]})", list(range(7)), own("Listed")))
    assert calls(herd, "result") == [[x, {"pair": [x, 0]}] for x in range(7)]
    assert all(success for _, success in calls(herd, "end"))


def test_parameters_reach_the_stock_package_as_the_tuner_made_them(herd):
    body = """
import nni
p = nni.get_next_parameter()
assert p in ({"limit": float("inf"), "ids": {1, 2}}, {"x": 1, "model": "w" * 200_000}, "text")
nni.report_final_result(1)
"""
    herd("sweep", config(herd, body, {}, own("Odd"), "2.10", maxTrialNumber=3))
    shown = [herd.show(trial["id"])["params"] for trial in trials(herd, state="succeeded")]
    assert shown[0]["limit"] == "Infinity"
    assert shown[1:] == [{"x": 1, "model": "(200002 bytes)"}, {"parameters": "text"}]


# The trial whose x is 1 does badly, and then waits to be stopped.
ASSESSED = """
for _ in range(2 if p["x"] == 1 else 4):
    report({"default": p["x"], "mood": "bad" if p["x"] == 1 else "good"})
time.sleep(600 if p["x"] == 1 else 0)
final(p["x"])
"""


@both
@pytest.mark.parametrize(
    ("tuner", "space", "assessor", "why"),
    [
        ({"name": "GridSearch"}, {"x": choice(2, 1, 3)}, own("Sulky"), "the assessor mine.Sulky at step 2"),
        (own("Listed"), [2, 1, 3], own("Sulky"), "the assessor mine.Sulky at step 2"),
        (own("Listed"), [2, 1, 3], {"name": "Medianstop"}, "median"),
    ],
    ids=["native-python", "python-python", "python-native"],
)
def test_any_assessor_stops_the_bad_trial_of_any_tuner(herd, version, tuner, space, assessor, why):
    sweep = herd.json("sweep", config(herd, ASSESSED, space, tuner, version, assessor=assessor))
    assert outcomes(herd) == [(2, "succeeded"), (1, "pruned"), (3, "succeeded")]
    assert why in herd.show(2)["message"]
    assert sweep["early_stopping"]["type"] == assessor.get("className", "median")
    if "className" in tuner:
        assert calls(herd, "end") == [[0, True], [1, False], [2, True]]
    if "className" in assessor:
        wait_until(lambda: calls(herd, "assessed") == [["j1", True], ["j2", False], ["j3", True]])


def test_nnis_own_assessor_remembers_the_trials_before_a_resume(herd):
    space, assessor = {"x": choice(2, 1)}, {"name": "Medianstop"}
    file = config(herd, ASSESSED, space, {"name": "GridSearch"}, assessor=assessor, maxTrialNumber=1)
    herd("sweep", file, "--nni-algorithms")
    herd("set", "s1", "--trials", 2)
    herd("resume", "s1")
    herd.until("s1", "finished")
    assert outcomes(herd) == [(2, "succeeded"), (1, "pruned")]
    assert "NNI's Medianstop" in herd.show(2)["message"]


def test_an_advisor_hears_reports_that_are_no_numbers_and_stops_its_trial(herd):
    herd("sweep", config(herd, "report('slow'); time.sleep(600)", {}, own("Impatient"), maxTrialNumber=1))
    assert outcomes(herd) == [(0, "pruned")]
    wait_until(lambda: calls(herd, "end") == [["EARLY_STOPPED"]])


@both
def test_nnis_own_tpe_runs_on_request_and_takes_a_new_space(herd, version):
    tpe = {"name": "TPE", "classArgs": {"seed": 1, "tpe_args": {"n_startup_jobs": 4}}}
    file = config(herd, "final(p['x'])", UNIT, tpe, version, maxTrialNumber=24, trialConcurrency=4)
    assert herd.json("sweep", "--check", file)["method"] == "tpe"
    assert herd.json("sweep", "--check", file, env={"GPUHERD_NNI_ALGORITHMS": "on"})["method"] == "NNI's TPE"
    sweep = herd.json("sweep", file, "--nni-algorithms")
    assert (sweep["method"], sweep["goal"], sweep["counts"]["succeeded"]) == ("NNI's TPE", "minimize", 24)

    # The results so far do not fit it, and NNI's TPE raises on such.
    file = config(herd, "final(p['y'])", {"y": choice(7, 8)}, tpe, version, maxTrialNumber=30)
    herd("set", "s1", "--file", file, "--trials", 30)
    herd("resume", "s1")
    assert "exhausted" in herd.until("s1", "finished")["message"]
    assert sorted(trial["params"]["y"] for trial in trials(herd)[24:]) == [7, 8]


def test_nnis_own_hyperband_promotes_the_best_though_it_must_wait_for_results(herd):
    hyperband = {"name": "Hyperband", "classArgs": {"R": 3, "exec_mode": "serial"}}
    file = config(herd, "report(0); final(p['x'])", UNIT, hyperband, "2.10", maxTrialNumber=4)
    herd("sweep", file, "--nni-algorithms", "--concurrency", 4)
    runs = [trial["params"] for trial in trials(herd, state="succeeded")]
    assert [run["TRIAL_BUDGET"] for run in runs] == [1, 1, 1, 3]
    assert runs[3]["x"] == max(run["x"] for run in runs[:3])


def test_nnis_own_pbt_sends_each_generation_unasked(herd):
    pbt = {"name": "PBT", "classArgs": {"population_size": 2}}
    file = config(herd, "final(p['x'])", UNIT, pbt, maxTrialNumber=6, trialConcurrency=3)
    herd("sweep", file, "--nni-algorithms")
    saves = [Path(trial["params"]["save_checkpoint_dir"]) for trial in trials(herd, state="succeeded")]
    assert [save.name for save in saves] == ["0", "0", "1", "1", "2", "2"]
    assert all(save.is_relative_to(herd.state) for save in saves)


def test_a_registered_tuner_runs_by_its_name_and_takes_a_new_space_as_it_runs(herd):
    gate = herd.gate()
    body = f"subprocess.run({gate.command}); final(1)"
    file = config(herd, body, [1], {"name": "demotuner"}, trialConcurrency=2)
    registered = {"tuners": [{"builtinName": "demotuner", "className": "mine.Listed", "source": "user"}]}
    write(herd, herd.folder / "nni/registered_algorithms.yml", registered)
    start(herd, file, env={"PYTHONPATH": herd.work / "lib"})
    until_counts(herd, "s1", running=1)
    herd("set", "s1", "--file", config(herd, body, [5], {"name": "demotuner"}, trialConcurrency=2))
    until_counts(herd, "s1", running=2)
    gate.open()
    herd.until("s1", "finished")
    assert outcomes(herd) == [(1, "succeeded"), (5, "succeeded")]


@both
def test_a_crash_fails_the_sweep_with_its_traceback_and_resume_goes_on(herd, version):
    body = "final('poison' if p['x'] == 2 and not os.path.exists('mended') else p['x'])"
    said = herd("sweep", config(herd, body, [1, 2, 3], own("Listed"), version), status=1).stderr
    for text in (said, herd("show", "s1").stdout):
        assert re.search(r'(?m) File ".*mine.py", line \d+, in receive_trial_result$', text)
        assert re.search(r"(?m) ValueError: cannot digest it$", text)
    log = re.search(r"Its output is in (\S+);", herd.show("s1")["message"])[1]
    assert "about to choke" in Path(log).read_text()

    write(herd, "mended", "")
    herd("resume", "s1")
    herd.until("s1", "finished")
    assert [mode for mode, _ in calls(herd, "start")][:2] == ["start", "resume"]
    assert [x for x, _ in outcomes(herd)] == [1, 2, 2, 3]
    assert parameter_ids(herd) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("tuner", "env", "said"),
    [
        (own("Missing"), {}, "has no attribute 'Missing'"),
        (own("Dying"), {}, r"exited with status 3.*dispatcher\.log"),
        (own("Listed"), {"GPUHERD_TUNER_PYTHON": "bare"}, "has no nni"),
        (own("Listed"), {"GPUHERD_TUNER_PYTHON": "no-such-python"}, "no-such-python"),
    ],
)
def test_a_tuner_that_cannot_run_fails_the_sweep_with_the_cause(herd, tuner, env, said):
    file = config(herd, "", [1], tuner)
    write(herd, "bin/bare", '#!/bin/sh\nexec python3 -S "$@"').chmod(0o755)
    env = env | {"PATH": f"{herd.work / 'bin'}{os.pathsep}{herd.env['PATH']}"}
    assert re.search(said, herd("sweep", file, env=env, status=1).stderr)


@both
def test_the_search_goes_on_after_the_daemon_is_killed(herd, version):
    gate = herd.gate()
    body = f"p['x'] in (2, 3) and subprocess.run({gate.command}); final(p['x'])"
    start(herd, config(herd, body, [1, 2, 3, 4, 5], own("Forking"), version, trialConcurrency=2))
    until_counts(herd, "s1", succeeded=1, running=2)
    os.kill(herd.daemon_pid(), signal.SIGKILL)
    until_tuner_is_gone(herd)

    # With room for more, the new tuner asks again for the two that still run.
    herd("set", "s1", "--concurrency", 3)
    until_counts(herd, "s1", succeeded=3, running=2)
    gate.open()
    herd.until("s1", "finished")
    assert outcomes(herd) == [(x, "succeeded") for x in (1, 2, 3, 4, 5)]
    assert calls(herd, "import") == [[{"x": 1}, 1]]
    assert len(set(parameter_ids(herd))) == 5
    until_tuner_is_gone(herd)


@pytest.mark.parametrize("end", ["cancel", "kill"])
def test_a_tuner_that_is_stuck_leaves_no_process(herd, end):
    start(herd, config(herd, "", [1], own("Stuck")))
    wait_until(lambda: calls(herd, "child"))
    if end == "cancel":
        herd("cancel", "s1")
    else:
        os.kill(herd.daemon_pid(), signal.SIGKILL)
    until_tuner_is_gone(herd)
