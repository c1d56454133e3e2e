"""Conditional and derived parameters, their spelling in commands, and sweeps with no file."""

import json
import math
import random
import sys

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from sweeps import choice, native, nni_config, trials, write

PRINT_ARGUMENTS = ["sh", "-c", 'printf "%s\\n" "$@" >"$GPUHERD_JOB_DIR/arguments"; echo score=1', "sh"]


def arguments_of(trial):
    with open(f"{trial['dir']}/arguments") as file:
        return file.read().splitlines()


def example(herd, *arguments):
    return json.loads(herd("sweep", "--check", "--json", *arguments).stdout)["example"]


@pytest.mark.parametrize("method", ["grid", "random", "tpe"])
def test_a_conditional_space_runs_each_distinct_trial_once(herd, method):
    parameters = {
        "momentum": {"values": [0.0, 0.9], "when": {"optimizer": "sgd"}, "flag": "-m"},
        "optimizer": {"values": ["sgd", "adam"]},
        "window": {"expr": "round(1 / (1 - momentum))"},
    }
    command = [*PRINT_ARGUMENTS, "${args}", "--again", "${params.window}"]
    herd("sweep", native(herd, method=method, parameters=parameters, command=command))

    assert sorted(arguments_of(trial) for trial in trials(herd)) == [
        ["--optimizer=adam"],
        ["-m", "0.0", "--optimizer=sgd", "--window=1", "--again", "1"],
        ["-m", "0.9", "--optimizer=sgd", "--window=10", "--again", "10"],
    ]
    assert {"optimizer": "adam"} in [trial["params"] for trial in trials(herd)]


def random_formula(draw, depth):
    if depth == 0:
        return draw.choice(["n", "x", "0", "2", "3", "7", "0.1", "2.5", "-4"])
    left, right = random_formula(draw, depth - 1), random_formula(draw, draw.randrange(depth))
    operator = draw.choice(["+", "-", "*", "/", "//", "%"])
    function = draw.choice(["abs", "round", "int", "float", "floor", "ceil", "sqrt", "log"])
    return draw.choice(
        [
            f"{left} {operator} {right}",
            f"({left}) {operator} -({right})",
            f"{function}({left})",
            f"{draw.choice(['min', 'max'])}({left}, {right})",
            f"round({left}, {draw.randint(-1, 2)})",
            f"({left}) ** {draw.randint(-2, 2)}",
        ]
    )


def test_formulas_give_what_python_gives(herd):
    draw = random.Random(1)
    formulas = {f"f{at}": random_formula(draw, 3) + " + 0 * n" for at in range(1000)}
    values = {"n": -13, "x": 6.75}
    parameters = {name: {"value": value} for name, value in values.items()}
    parameters |= {name: {"expr": formula} for name, formula in formulas.items()}
    derived = example(herd, native(herd, parameters=parameters))["params"]

    functions = {name: getattr(math, name) for name in ("floor", "ceil", "sqrt", "log")}
    for name, formula in formulas.items():
        try:
            expected = eval(formula, functions | values)
        except (ArithmeticError, ValueError):
            expected = None
        assert (derived[name], type(derived[name])) == (expected, type(expected)), formula


def test_hydra_reads_back_every_value_with_its_type(herd):
    texts = [
        "adam",
        "",
        "a b",
        "1",
        "1e3",
        "true",
        "Null",
        "inf",
        "a,b",
        "it's",
        '"',
        "a\\",
        "\\'",
        "a\\b",
        "é=[x]",
    ]
    values = [
        *texts,
        "/data/x-1.csv",
        True,
        None,
        -3,
        1e-05,
        1e22,
        32.0,
        [],
        [1, [2.5, "a b"]],
        [{"k y": None}],
    ]
    flat = {f"v{at}": value for at, value in enumerate(values)}
    parameters = {name: {"value": value} for name, value in flat.items()}
    parameters["optimizer"] = {"parameters": {"lr": {"value": 0.1}, "decay": {"value": {"kind": "cos"}}}}
    parameters["model.depth"] = {"value": 4}
    command = example(herd, native(herd, parameters=parameters, command=["fit", "${args_hydra}"]))["command"]

    read = {one.key_or_group: one.value() for one in OverridesParser.create().parse_overrides(command[1:])}
    expected = flat | {"optimizer.lr": 0.1, "optimizer.decay.kind": "cos", "model.depth": 4}
    assert repr(read) == repr(expected)


def test_a_sweep_needs_no_file(herd):
    script = """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
parser.add_argument("--bs", type=int)
parser.add_argument("--seed")
args = parser.parse_args()
print(f"acc={args.bs + args.lr} seed={args.seed}")
"""
    flags = ["--metric", "acc:max", "-p", "lr=log:1e-5..1e-2", "-p", "bs=32,64", "--trials", 6, "--seed", 1]
    herd("sweep", *flags, "--", sys.executable, write(herd, "fit.py", script), "--seed", 7)

    done = trials(herd, state="succeeded")
    assert len(done) == 6 and {trial["params"]["bs"] for trial in done} == {32, 64}
    assert all(1e-5 <= trial["params"]["lr"] <= 1e-2 and trial["metrics"]["seed"] == 7 for trial in done)
    assert herd.show("s1")["best"]["objective"] == max(sum(trial["params"].values()) for trial in done)


def test_flags_state_the_same_sweep_as_a_file(herd):
    file = native(
        herd,
        command=["fit", "${args}"],
        method="gp",
        metric=None,
        metrics=[{"name": "acc", "goal": "maximize"}, {"name": "size"}],
        constraints=["latency <= 20"],
        early_terminate={"type": "asha"},
        warm_start="s4",
        parameters={"model.depth": {"min": 1, "max": 8}, "cell": {"values": ["lstm", "gru"]}},
    )
    flags = ["-p", "model.depth=1..8", "-p", "cell=lstm,gru", "--metric", "acc:max", "--metric=size:min"]
    flags += ["--constraint", "latency<=20", "--early-terminate", "asha", "--method", "gp"]
    flags += ["--warm-start", "s4", "--seed", 1, "--", "fit"]

    assert (
        herd("sweep", "--check", "--json", *flags).stdout == herd("sweep", "--check", "--json", file).stdout
    )
    plan = herd("sweep", "--check", *flags).stdout
    assert [text for text in ("asha", "size", "latency <= 20", "s4") if text not in plan] == []


def test_flags_replace_parts_of_a_native_file_but_not_of_an_nni_config(herd):
    plan = herd.json("sweep", native(herd), "--check", "--method", "grid", "-p", "x=5,6", "--metric", "loss")
    assert (plan["method"], plan["metric"], plan["example"]["params"]) == ("grid", "loss", {"x": 5})

    config = nni_config(herd, "true", {"x": choice(1)})
    assert "--method: " in herd("sweep", config, "--method", "grid", status=2).stderr


@pytest.mark.parametrize(
    ("flags", "fault"),
    [
        ("-p x=1,2 -- true", "add --metric"),
        ("--metric a:max -- echo hi", "-p NAME=A,B"),
        ("--metric a:max -p x=1,2", "no command"),
        ("--metric a:max -p x=1,2 echo hi", "-- CMD"),
        ("--metric a:most -p x=1,2 -- true", "--metric a:most: goal: "),
        ("--metric a:max -p x=1,2 -p x=3 -- true", "-p x=3: "),
        ("--metric a:max -p x=1,2 --method tpee -- true", "--method tpee: "),
        ("--metric a:max -p x=1,2 --constraint fast -- true", "--constraint fast: "),
        ("--metric a:max -p x=1,2 --early-terminate soon -- true", "--early-terminate soon: "),
        ("--metric a:max -p x=1,2 --warm-start 7 -- true", "--warm-start: "),
    ],
)
def test_a_faulty_flag_is_named_and_starts_nothing(herd, flags, fault):
    assert fault in herd("sweep", *flags.split(), status=2).stderr
    assert not herd.home.exists()


@pytest.mark.parametrize(
    ("values", "command", "warning"),
    [
        ("1e-5:1e-2", ["true"], "taken as text"),
        ("uniform(0,1)", ["true"], "taken as text"),
        ("1,2", ["sh", "-c", "./train.sh"], "does not pass its arguments on"),
        ("1e-5", ["sh", "-c", './train.sh "$0"'], None),
        ("1..9:2", ["sh", "-c", "./train.sh ${params.x}"], None),
    ],
)
def test_flags_that_would_not_do_what_was_meant_draw_a_warning(herd, values, command, warning):
    said = herd("sweep", "--check", "--metric", "loss", "-p", f"x={values}", "--", *command).stderr
    assert warning in said if warning else said == ""


def test_a_rate_that_rounds_to_zero_and_an_accuracy_with_no_goal_draw_warnings(herd):
    space = {"x": {"distribution": "q_log_uniform_values", "min": 1e-5, "max": 1e-2}}
    said = herd("sweep", "--check", native(herd, parameters=space, metric={"name": "val_acc"})).stderr
    assert "round to 0" in said and "add goal: maximize" in said
