"""Sharing a real card changes no result."""

import json
import re
import sys
import time
from pathlib import Path

TRAIN = [sys.executable, str(Path(__file__).with_name("train.py"))]
TRIALS = 6
SWEEP = {
    "command": [*TRAIN, "--lr", "${params.lr}"],
    "method": "random",
    "metric": {"name": "error", "goal": "minimize"},
    "parameters": {"lr": {"min": 0.001, "max": 0.1, "distribution": "log_uniform_values"}},
    "run_cap": TRIALS,
    "seed": 1,
}


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def test_a_job_that_was_suspended_in_training_ends_with_the_same_result(gpuherd, card, needs, tmp_path):
    needs("torch")

    def submit():
        options = ["--vram", "auto", "--gpu-ids", card["index"]]
        return gpuherd.submit(*options, "--", *TRAIN, "--thrashes", cwd=tmp_path)

    stay = tmp_path / "stay-2"
    stay.touch()
    alone, senior = submit(), submit()
    # A pairing on an idle card is measured only if the senior's own rate is known by then.
    gpuherd.until_logged(senior, "step=50 ")
    newcomer, witness = submit(), submit()
    gpuherd.until(witness, lambda shown: shown["waiting"] and "did not pay" in shown["waiting"]["message"])
    gpuherd("cancel", witness)

    pid = re.search(r"as process (\d+)", gpuherd.log(newcomer))[1]
    gpuherd.until(newcomer, lambda shown: shown["suspended"] and state_of(pid) == "T")
    assert "error=" not in gpuherd.log(newcomer)
    # A stopped process that held a lock of the driver's would stop its neighbour too.
    steps = gpuherd.log(senior).count("step=")
    gpuherd.until_logged(senior, f"step={steps + 20} ")
    assert state_of(pid) == "T"

    stay.unlink()
    jobs = [gpuherd.until_ended(job, "succeeded") for job in (alone, senior, newcomer)]
    assert [len(job["attempts"]) for job in jobs] == [1, 1, 1]
    assert len({job["metrics"]["error"] for job in jobs}) == 1


def test_a_shared_sweep_gives_the_results_of_an_exclusive_one(gpuherd, card, needs, tmp_path, capsys):
    needs("torch")
    gpuherd.env["CUDA_VISIBLE_DEVICES"] = card["uuid"]

    def run(name, *options):
        # Footprints go by folder, so neither sweep learns from the other.
        (tmp_path / name).mkdir()
        (tmp_path / name / "sweep.json").write_text(json.dumps(SWEEP))
        start = time.monotonic()
        sweep = gpuherd("sweep", "sweep.json", "--detach", *options, cwd=tmp_path / name).strip()
        gpuherd("wait", sweep, "--timeout", "4m")
        seconds = time.monotonic() - start
        jobs = gpuherd.json("ls", "--all", "--sweep", sweep)
        assert [(job["state"], len(job["attempts"])) for job in jobs] == [("succeeded", 1)] * TRIALS, jobs
        return seconds, [(job["params"], job["objective"]) for job in jobs], gpuherd.json("show", sweep)

    shared_seconds, shared_results, sweep = run("shared")
    alone_seconds, alone_results, _ = run("alone", "--concurrency", 1)
    with capsys.disabled():
        print(f"\nOn {card['name']}: {alone_seconds:.1f} s one at a time, {shared_seconds:.1f} s shared,")
        print(f"{alone_seconds / shared_seconds:.2f} times sooner. {sweep['sharing']}")
    assert shared_results == alone_results
    assert sweep["sharing"]["most_on_a_card"] > 1
