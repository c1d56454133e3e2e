"""A sweep stops drawing trials that cannot fit in GPU memory, and runs all that can."""

import itertools
import shlex

import pytest
from harness import HOLD
from sweeps import native, start, trials

BATCHES = [32, 64, 128, 256, 512, 1024]
RATES = [0.1, 0.01, 0.001]
OUT_OF_MEMORY = "{ echo 'RuntimeError: CUDA error: out of memory' >&2; exit 1; }"
SCORE = "echo score=${params.batch_size}"


def training(mib_a_sample):
    return f"{shlex.join(HOLD)} $((${{params.batch_size}} * {mib_a_sample}))M && {SCORE}"


def sweep_file(herd, script, batches=BATCHES, rate="lr", **keys):
    """A grid sorts the names, so that of the rate decides which parameter varies fastest."""
    parameters = {"batch_size": {"values": batches}, rate: {"values": RATES}}
    return native(herd, script, parameters=parameters, **{"method": "grid", "concurrency": 1} | keys)


def points(herd, state):
    """Pairs of a batch size and a rate."""
    drawn = [trial["params"] for trial in trials(herd, state=state)]
    return [(params["batch_size"], params.get("lr", params.get("alpha"))) for params in drawn]


def assert_ran_all_that_fit(herd, batches=BATCHES, largest=128):
    """Returns the trials that did not fit."""
    fitting = [batch for batch in batches if batch <= largest]
    assert sorted(points(herd, "succeeded")) == sorted(itertools.product(fitting, RATES))
    failed = trials(herd, state="failed")
    skipped = (len(batches) - len(fitting)) * len(RATES) - len(failed)
    sweep = herd.show("s1")
    assert sweep["state"] == "finished"
    assert "exhausted" in sweep["message"]
    assert f"skipped {skipped} points that cannot fit" in sweep["message"]
    return failed


@pytest.mark.parametrize(
    ("keys", "most_wasted"),
    [
        ({}, 2),
        ({"rate": "alpha"}, 2),
        ({"method": "random", "run_cap": 50}, 5),
        ({"method": "tpe", "run_cap": 50}, 5),
    ],
    ids=["grid", "grid-by-rate", "random", "tpe"],
)
def test_a_sweep_runs_every_batch_that_fits_and_few_that_do_not(herd, keys, most_wasted):
    herd.cards("24G")
    herd("sweep", sweep_file(herd, training(120), **keys))
    failed = assert_ran_all_that_fit(herd)
    assert {trial["verdict"] for trial in failed} == {"too-big"}
    assert len(failed) <= most_wasted


def test_it_learns_from_verdicts_alone_when_no_peak_is_measured(herd):
    herd.cards("24G")
    herd("sweep", sweep_file(herd, f"[ ${{params.batch_size}} -lt 256 ] || {OUT_OF_MEMORY}; {SCORE}"))
    assert 2 <= len(assert_ran_all_that_fit(herd)) <= 3


def test_a_stated_size_is_the_room_that_trials_must_fit(herd):
    herd.cards("80G")
    herd("sweep", sweep_file(herd, training(40)), "--vram", "8G")
    failed = assert_ran_all_that_fit(herd)
    assert [trial["verdict"] for trial in failed] in (["over-cap"], ["over-cap"] * 2)
    assert "8 GiB" in herd.show("s1")["message"]


def test_what_the_peaks_put_far_past_the_card_is_never_tried(herd):
    herd.cards("24G")
    batches = [32, 64, 128, 512, 1024]
    herd("sweep", sweep_file(herd, training(120), batches))
    assert assert_ran_all_that_fit(herd, batches) == []


def test_a_trial_that_the_peaks_put_just_past_the_card_is_tried(herd):
    """It holds a cache, which it does without when there is no room."""
    herd.cards("24G")
    cached = f"{shlex.join(HOLD)} $((${{params.batch_size}} * 120))M 2>/dev/null"
    herd("sweep", sweep_file(herd, f"{cached} || {training(90)}", [32, 64, 128, 256]))
    assert len(points(herd, "succeeded")) == 12
    assert "skipped" not in herd.show("s1")["message"]


@pytest.mark.parametrize("batches", [BATCHES, [32, 64, 128, 512, 1024]], ids=["verdicts", "peaks"])
def test_a_restarted_daemon_still_knows_what_cannot_fit(herd, batches):
    herd.cards("24G")
    wasted = 1 if 256 in batches else 0
    before = 3 + wasted + 2
    herd("sweep", sweep_file(herd, training(120), batches, "alpha", run_cap=before))
    assert herd.show("s1")["counts"].get("failed", 0) == wasted
    herd("daemon", "stop")

    herd("set", "s1", "--trials", 100)
    herd("resume", "s1")
    herd("wait", "s1", status=None)
    assert len(assert_ran_all_that_fit(herd, batches)) == wasted


def test_tpe_keeps_out_of_a_region_that_never_fits_though_the_score_leads_there(herd):
    seeds = range(10)
    herd.cards(*["24G"] * 5)
    script = (
        f"awk 'BEGIN {{ exit (${{params.width}} > 60) }}' || {OUT_OF_MEMORY}; echo score=${{params.width}}"
    )
    space = {"width": {"min": 0.0, "max": 100.0}}
    file = native(herd, script, method="tpe", parameters=space, run_cap=80, concurrency=1)
    sweeps = [start(herd, file, "--seed", seed, "--vram", "whole") for seed in seeds]

    late_failures = 0
    for sweep in sweeps:
        herd.until(sweep, "finished")
        ended = sorted(trials(herd, sweep), key=lambda trial: trial["id"])
        assert len(ended) == 80
        too_big = [trial["params"]["width"] for trial in ended if trial["verdict"] == "too-big"]
        assert too_big == [trial["params"]["width"] for trial in ended if trial["params"]["width"] > 60]
        assert all(too_big[at] < min(too_big[:at]) for at in range(6, len(too_big))), too_big
        assert max(trial["params"]["width"] for trial in trials(herd, sweep, "succeeded")) > 58
        late_failures += sum(trial["verdict"] == "too-big" for trial in ended[40:])
    assert late_failures < 0.25 * 40 * len(seeds)
