"""Scripts on the real `wandb` package, with no account and no network."""

import json
import textwrap

import pytest
from harness import PATIENCE, ROOT
from sweeps import most_at_once, native, trials, write


@pytest.fixture
def herd(isolated_herd):
    isolated_herd.env["OPENBLAS_NUM_THREADS"] = "1"
    return isolated_herd


def sweep_of(herd, script, env=None, **keys):
    write(herd, "train.py", textwrap.dedent(script))
    file = native(herd, **{"command": ["python", "train.py"], "method": "grid"} | keys)
    # YAML has no surrogate pairs.
    file.write_text(json.dumps(json.loads(file.read_text()), ensure_ascii=False))
    return herd.json("sweep", file, env=env, timeout=5 * PATIENCE)


def reports(herd, job):
    return [(report["step"], report["values"]) for report in herd.json("metrics", job)]


def test_a_script_finds_its_optimum_with_several_trials_on_each_of_two_cards(herd):
    herd.cards("16G", "16G")
    script = """
        import argparse, hold, wandb

        parser = argparse.ArgumentParser()
        parser.add_argument("--width", type=int, default=100)
        wandb.login()
        wandb.init(project="parabola", config={"width": 200, "epochs": 3})
        wandb.config.update(parser.parse_args())
        hold.Card().allocate(hold.size("5G"))
        for epoch in range(wandb.config.epochs):
            wandb.log({"val/loss": (wandb.config.width - 4) ** 2 + 1 / (epoch + 1)})
    """
    sweep = sweep_of(
        herd,
        script,
        env={"PYTHONPATH": ROOT / "sim"},
        method="bayes",
        startup_trials=3,
        metric={"name": "val/loss", "goal": "minimize"},
        parameters={"width": {"min": 1, "max": 6}},
        resources={"gpus": 1, "vram": "6G"},
    )

    assert sweep["counts"]["succeeded"] == 6
    assert (sweep["best"]["params"], sweep["best"]["objective"]) == ({"width": 4}, 1 / 3)
    for card in (0, 1):
        assert most_at_once([job for job in trials(herd) if job["gpus"] == [card]]) == 2
    assert not (herd.work / "wandb").exists()
    assert len(list(herd.state.glob("jobs/**/wandb/offline-run-*"))) == 6


def test_someone_with_an_account_is_not_put_offline(herd):
    (herd.folder / ".netrc").write_text("machine api.wandb.ai login user password " + "0" * 40)
    script = "import os, wandb; print(f'score={int(\"WANDB_MODE\" in os.environ)}')"
    assert sweep_of(herd, script, parameters={"x": {"value": 1}})["best"]["objective"] == 0


def test_each_way_of_logging_is_one_report_and_parameters_keep_their_types(herd):
    awkward = {"lr": 1e-05, "big": 1e20, "on": "yes", "text": 'é😀 "\\ud83d', "none": None, "sizes": [1, 2.0]}
    script = """
        import json, numpy, os, time, wandb

        with wandb.init(config={"opt": {"decay": 1, "kept": True}}) as run:
            with open("config.json", "w") as file:
                json.dump(dict(run.config), file)
            print("score=91.0 printed=1")
            time.sleep(0.5)  # It saves its model here, and gpuherd reads that line meanwhile.
            run.log({"score": numpy.float32(0.5), "note": "text", "spread": wandb.Histogram([1, 2])})
            print("score=92.0")
            wandb.log({"val": {"f1": numpy.array([0.25])}}, commit=False)
            wandb.log({"score": 0.75, "epoch": 7})
            wandb.log({"score": float("nan")}, step=20)
            wandb.summary["best"] = 3
            wandb.log({"late": 4}, commit=False)
    """
    parameters = {name: {"value": value} for name, value in awkward.items()}
    sweep = sweep_of(herd, script, parameters=parameters | {"opt": {"parameters": {"decay": {"value": 2}}}})

    config = json.loads((herd.work / "config.json").read_text())
    assert {name: repr(value) for name, value in config.items() if name != "opt"} == {
        name: repr(value) for name, value in awkward.items()
    }
    assert config["opt"] == {"decay": 2, "kept": True}
    assert sweep["best"]["objective"] == 0.75
    expected = [
        (1, {"printed": 1}),
        (2, {"score": 0.5}),
        (7, {"val.f1": 0.25, "score": 0.75, "epoch": 7}),
        (20, {"score": None}),
        (5, {"best": 3}),
        (6, {"late": 4}),
    ]
    assert reports(herd, 1) == expected

    (herd.work / "config.json").unlink()
    herd.execute(["sh", "-c", herd("replay", "--print", 1).stdout])
    assert json.loads((herd.work / "config.json").read_text()) == config


def test_what_is_logged_stops_a_bad_trial_early_also_in_a_mode_that_the_user_chose(herd):
    script = """
        import signal, wandb

        run = wandb.init()
        assert run.settings.mode == "disabled"
        for step in range(1, 4 if run.config.x == 9 else 3):
            run.log({"score": run.config.x}, step=step)
        if run.config.x != 9:
            signal.pause()
    """
    sweep_of(
        herd,
        script,
        env={"WANDB_MODE": "disabled"},
        parameters={"x": {"values": [9, 1]}},
        early_terminate={"type": "median", "min_iter": 1, "min_trials": 1},
        concurrency=1,
    )
    assert [(job["state"], job["objective"]) for job in trials(herd)] == [("succeeded", 9), ("pruned", 1)]


def test_another_sitecustomize_still_runs_and_a_job_that_a_trial_submits_is_no_trial(herd):
    write(herd, "mine/sitecustomize.py", "MINE = 5\n")
    script = """
        import sitecustomize, subprocess, sys

        assert "wandb" not in sys.modules and not any("_shims" in entry for entry in sys.path)
        subprocess.run(["gpuherd", "submit", "--", "env"], check=True)
        print(f"score={sitecustomize.MINE}")
    """
    sweep = sweep_of(herd, script, env={"PYTHONPATH": "mine"}, parameters={"x": {"value": 1}})
    assert sweep["best"]["objective"] == 5

    herd("wait", 2, herd.submit("env"))
    inner, plain = (dict(line.split("=", 1) for line in herd.logs(job).splitlines()) for job in (2, 3))
    assert inner["PYTHONPATH"] == "mine" and not {"WANDB_DIR", "WANDB_SWEEP_PARAM_PATH"} & set(inner)
    assert not {"PYTHONPATH", "WANDB_MODE", "WANDB_DIR", "WANDB_SWEEP_PARAM_PATH"} & set(plain)
