"""How sweep files are read, checked and refused."""

import csv
import io
import json
import os
import re

import pytest
from harness import MIB, shared
from sweeps import native, trials, write

PRINT_ARGUMENTS = ["sh", "-c", 'printf "%s\\n" "$@" >"$GPUHERD_JOB_DIR/arguments"; echo score=1', "sh"]


def refusal(herd, file, *options, **keywords):
    """The faults for which a file is refused. Nothing may have been made, not even a daemon."""
    done = herd("sweep", file, *options, status=2, **keywords)
    assert done.stdout == "" and not herd.home.exists()
    return done.stderr


def arguments_of(trial):
    with open(f"{trial['dir']}/arguments") as file:
        return file.read().splitlines()


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        (
            "sweep.yaml",
            """
parameters:
  lr: {min: 3e-5, max: 1E-2, distribution: log_uniform_values}
  pick: {values: [2e-4, 64, "1e3"]}
command: COMMAND
method: random
metric: {name: score}
""",
        ),
        (
            "sweep.json",
            """{"parameters": {"lr": {"min": 3e-5, "max": 1E-2, "distribution": "log_uniform_values"},
                "pick": {"values": [2e-4, 64, "1e3"]}},
                "command": COMMAND, "method": "random", "metric": {"name": "score"}}""",
        ),
    ],
    ids=["yaml", "json"],
)
def test_numbers_are_read_as_typed_and_reach_trials_and_exports_exactly(herd, name, parameters):
    command = json.dumps([*PRINT_ARGUMENTS, "${params.lr}", "${params.pick}", "${args_json}"])
    herd("sweep", write(herd, name, parameters.replace("COMMAND", command)), "--trials", 20, "--seed", 1)

    picks = set()
    for trial, row in zip(
        trials(herd), csv.DictReader(io.StringIO(herd("export", "s1").stdout)), strict=True
    ):
        lr, pick, as_json = arguments_of(trial)
        assert 3e-5 <= float(lr) == float(row["params.lr"]) == trial["params"]["lr"] <= 1e-2
        assert repr(json.loads(as_json)) == repr(trial["params"])
        picks.add((pick, repr(trial["params"]["pick"])))
    assert picks == {("0.0002", "0.0002"), ("64", "64"), ("1e3", "'1e3'")}


def test_macros_expand_to_one_argument_each_and_unknown_ones_are_left_alone(herd):
    space = {"note": {"value": "a b; $HOME"}, "rate": {"value": 32.0}, "crf": {"value": True}}
    command = [*PRINT_ARGUMENTS, "${args}", "out=${trial.dir}/x", "${hydra:job.name}"]
    herd("sweep", native(herd, command=command, parameters=space))
    (trial,) = trials(herd)
    expected = [
        "--note=a b; $HOME",
        "--rate=32.0",
        "--crf=True",
        f"out={trial['dir']}/x",
        "${hydra:job.name}",
    ]
    assert arguments_of(trial) == expected


def test_a_file_with_only_a_program_runs_it_with_python_in_the_callers_folder(herd):
    write(herd, "fit.py", "import sys\nprint('loss=' + sys.argv[1].removeprefix('--x='))")
    content = "program: fit.py\nmethod: grid\nmetric: {name: loss}\nparameters: {x: {values: [3, 2, 4]}}"
    assert herd.json("sweep", write(herd, "elsewhere/sweep.yaml", content))["best"]["params"] == {"x": 2}


def test_check_describes_a_sweep_and_runs_nothing(herd):
    file = native(herd, command=["touch", "ran", "${args}"], name="tidy", run_cap=9, resources={"gpus": 2})
    text = herd("sweep", "--check", file).stdout
    plan = herd.json("sweep", "--check", file)

    assert re.search(r"touch ran --x=0\.\d+", text)
    expected = {
        "name": "tidy",
        "method": "random",
        "parameters": ["x"],
        "trials": 9,
        "gpus": 2,
        "warnings": [],
    }
    assert expected.items() <= plan.items() and "id" not in plan
    assert not herd.home.exists() and not (herd.work / "ran").exists()


def test_flags_override_the_file(herd):
    herd.cards("8G", "8G")
    file = native(herd, "false", run_cap=99, concurrency=9, resources={"gpus": 1, "vram": "7G"})
    flags = ["--trials", 2, "--concurrency", 1, "--seed", 5, "--gpus", 2, "--vram", "1G"]
    sweep = herd.json("sweep", file, *flags, "--command", "echo score=${params.x}")

    assert [sweep[key] for key in ("trials", "concurrency", "seed", "gpus")] == [2, 1, 5, 2]
    assert [(trial["gpus"], trial["reserved_vram_bytes"]) for trial in trials(herd)] == [
        ([0, 1], 1024 * MIB)
    ] * 2
    assert sweep["best"]["objective"] == sweep["best"]["params"]["x"]


# Warnings


def warnings(herd, **keys):
    done = herd("sweep", "--check", "--json", native(herd, **keys))
    found = json.loads(done.stdout)["warnings"]
    assert done.stderr.count("gpuherd: warning: ") == len(found)
    return found


@pytest.mark.parametrize("command", ["fit", "fit --out=${trial.dir}"])
def test_a_command_that_passes_no_parameter_draws_a_warning(herd, command):
    (warning,) = warnings(herd, command=command)
    assert "every trial runs alike" in warning and "GPUHERD_PARAMS" in warning


@pytest.mark.parametrize(
    "word", ["${args_no_equals}", "-x${params.x}", "${args_json_file}", "$GPUHERD_PARAMS"]
)
def test_any_way_of_passing_parameters_draws_none(herd, word):
    assert warnings(herd, command=["fit", word]) == []


def test_a_parameters_bare_name_in_a_macro_draws_a_warning(herd):
    (warning,) = warnings(herd, command=["fit", "${args}", "--out=${x}", "${other}"])
    assert "did you mean ${params.x}?" in warning


@pytest.mark.parametrize(
    ("keys", "key"),
    [
        ({"program": "fit.py", "command": None}, "program"),
        ({"program": "./fit.py", "command": "${program} ${args}"}, "program"),
        ({"command": "python3 fit.py ${args}"}, "command"),
    ],
)
def test_a_missing_script_draws_a_warning_until_it_is_there(herd, keys, key):
    (warning,) = warnings(herd, **keys)
    assert re.search(f"{key}: there is no file .*fit.py", warning)
    write(herd, "fit.py", "")
    assert warnings(herd, **keys) == []


@pytest.mark.parametrize("command", ["python -m ${program} ${args}", "${env} ${program} ${args}"])
def test_a_program_that_is_a_module_or_on_the_path_need_not_be_a_file(herd, command):
    assert warnings(herd, program="fit", command=command) == []


# Faults


@pytest.mark.parametrize(
    ("keys", "mend"),
    [
        *[({key: 5}, "did you mean run_cap?") for key in ("trials", "max_trials", "count")],
        *[({key: 1}, "under `resources:`") for key in ("gpus", "vram", "gpu-ids", "time", "retries")],
        ({"parameters": {"x": {"distribution": "loguniform"}}}, "did you mean log_uniform_values?"),
        ({"parameters": {"x": {"distribution": "qloguniform"}}}, "did you mean q_log_uniform_values?"),
    ],
)
def test_a_word_of_another_tool_or_a_misplaced_key_is_refused_with_the_right_one(herd, keys, mend):
    (fault,) = refusal(herd, native(herd, **keys)).splitlines()
    assert mend in fault


@pytest.mark.parametrize("options", [[], ["--check"], ["--detach"]])
def test_all_faults_are_reported_in_one_pass_with_file_line_and_key(herd, options):
    write(
        herd,
        "config.yml",
        """searchSpaceFile: space.json
trialCommand: python3 fit.py
trialConcurency: 2
tuner:
  name: TPE
  classArgs:
    optimize_mode: maximise
trainingService:
  platform: local
""",
    )
    write(
        herd,
        "space.json",
        """{
  "width": {"_type": "uniform", "_value": [5, 1]},
  "rate": {"_type": "loguniform", "_value": [0, 0.1]}
}""",
    )
    faults = refusal(herd, "config.yml", *options).splitlines()
    patterns = [
        r"config.yml:3: trialConcurency: .*did you mean trialConcurrency\?",
        r"config.yml:7: tuner.classArgs.optimize_mode: .*did you mean maximize\?",
        r"space.json:2: width",
        r"space.json:3: rate",
    ]
    assert len(faults) == 4, faults
    for pattern, fault in zip(patterns, faults, strict=True):
        assert re.search(pattern, fault)


def test_a_native_files_faults_are_reported_together_too(herd):
    content = """command: [python3, fit.py]
metric: {name: loss, goal: minimise}
parameters:
  lr: {min: 0.1, max: 0.01}
run_cap: -3
resources: {vram: lots}
"""
    faults = refusal(herd, write(herd, "sweep.yaml", content).name)
    places = [("2", "metric.goal"), ("4", "parameters.lr"), ("5", "run_cap"), ("6", "resources.vram")]
    for line, key in places:
        assert f"sweep.yaml:{line}: {key}" in faults


def test_what_is_not_built_yet_is_refused_by_name(herd):
    faults = refusal(herd, native(herd, scheduler={"job": "a/b"}))
    assert "scheduler" in faults and "not supported yet" in faults


@pytest.mark.parametrize(
    "flags", [["--trials", 0], ["--concurrency", "x"], ["--seed", "1.5"], ["--vram", "8Q"]]
)
def test_a_wrong_flag_is_refused(herd, flags):
    assert flags[0] in refusal(herd, native(herd), *flags)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: &a [*a]", "alias|anchor"),
        ("", "empty"),
        ("\0\1\2", "sweep.yaml"),
        ("a: [1,\nb: 2", r"sweep.yaml:\d"),
    ],
    ids=["cycle", "empty", "binary", "unclosed"],
)
def test_a_file_that_is_no_yaml_is_refused_in_few_words(herd, text, cause):
    faults = refusal(herd, write(herd, "sweep.yaml", text))
    assert re.search(cause, faults) and len(faults) < 1000


@pytest.mark.parametrize("make", [lambda path: None, os.mkdir, os.mkfifo], ids=["missing", "folder", "pipe"])
def test_what_is_no_regular_file_is_refused(herd, make):
    make(herd.work / "sweep.yaml")
    assert "sweep.yaml" in refusal(herd, "sweep.yaml")


# NNI's own configs

TUNERS = {
    "TPE": "tpe",
    "Random": "random",
    "GridSearch": "grid",
    "BatchTuner": "batch",
    "Hyperband": "hyperband",
    "BOHB": "bohb",
    "PBTTuner": "pbt",
    "GPTuner": "gp",
    "MetisTuner": "gp",
    "SMAC": "tpe",
    "NetworkMorphism": "NetworkMorphism",
}


def corpus():
    index = shared("nni-corpus/INDEX.tsv")
    rows = list(csv.DictReader(index.read_text().splitlines(), delimiter="\t"))
    return [row | {"path": index.parent / row["path"]} for row in rows]


def test_every_config_that_nni_loads_is_read_as_nni_reads_it(herd):
    rows = [row for row in corpus() if row["loads"] == "yes"]
    assert len(rows) == 51
    for row in rows:
        plan = herd.json("sweep", "--check", row["path"])
        read = {
            "concurrency": plan["concurrency"],
            "max_trials": plan["trials"],
            "top_level_parameters": len(plan["parameters"]),
            "gpus_per_trial": plan["gpus"],
        }
        stated = {key: int(row[key]) for key in read if row[key] != "-"}
        assert stated.items() <= read.items() and plan["method"] == TUNERS[row["tuner"]], row
    assert not herd.home.exists()


def test_nnis_other_configs_are_refused_with_the_cause(herd):
    # One lacks only useActiveGpu, which gpuherd does not ask for.
    rows = [row for row in corpus() if row["loads"] == "no" and row["path"].name != "cifar10-pytorch.yml"]
    assert len(rows) == 9
    for row in rows:
        cause = r"useAnnotation|searchSpacePath|codeDirectory: there is no folder|there is no Python file"
        assert re.search(cause, refusal(herd, row["path"], "--check")), row
