"""Early stopping in native sweeps. A trial that is to be stopped waits for its signal."""

import pytest
from harness import kill, wait_until
from sweeps import native, start, trials, until_counts

WAIT = "sleep 600 & wait"


def epochs(last, first=1, report="score=${params.x}"):
    return f"for n in $(seq {first} {last}); do echo epoch=$n {report}; done"


def grid(herd, script, values, stopping, **keys):
    """One trial for each of `values`, in turn."""
    parameters = {"x": {"values": values}}
    return native(
        herd, script, method="grid", parameters=parameters, concurrency=1, early_terminate=stopping, **keys
    )


def good_or_bad(bad, good=None):
    """A script that runs `bad` where x is below 5. Other trials report ten epochs."""
    return f"if [ ${{params.x}} -lt 5 ]; then {bad}; else {good or epochs(10)}; fi"


def states(herd):
    return [trial["state"] for trial in trials(herd)]


@pytest.mark.parametrize(
    ("stopping", "reports", "why"),
    [
        ("asha", 2, "ASHA at report 2: its best score by then, 1, was not in the best third of the 4 trials"),
        (
            {"type": "asha", "min_iter": 3, "eta": 2},
            3,
            "ASHA at step 3: its best score by then, 1, was not in the",
        ),
        ({"type": "hyperband", "max_iter": 9, "s": 1}, 3, "Hyperband at report 3: its score, 1, was not in"),
        (
            {"type": "median", "min_iter": 4},
            4,
            "the median rule at step 4: its best score by then, 1, was worse than 7",
        ),
        (
            {"type": "curve_fitting", "max_iter": 10},
            6,
            "curve fitting at report 6: its best score by then, 1, was",
        ),
    ],
    ids=["default", "asha", "hyperband", "median", "curve_fitting"],
)
def test_each_rule_stops_a_bad_trial_and_says_why(herd, stopping, reports, why):
    sweep = herd.json(
        "sweep", grid(herd, good_or_bad(f"{epochs(reports)}; {WAIT}"), [6, 7, 8, 1, 9], stopping)
    )
    assert states(herd) == ["succeeded"] * 3 + ["pruned", "succeeded"]
    stopped = trials(herd)[3]
    assert stopped["message"].startswith(f"Stopped early by {why}")
    assert (stopped["objective"], stopped["verdict"]) == (1, None)
    assert (sweep["state"], sweep["best"]["objective"]) == ("finished", 9)


def test_a_stopped_trial_gets_sigterm_and_its_grace_time(herd):
    herd.env["GPUHERD_KILL_GRACE"] = "10m"
    gate = herd.gate()
    bad = f"trap 'echo saving; {gate.shell}; echo saved; exit 0' TERM; {epochs(2)}; {WAIT}"
    start(herd, grid(herd, good_or_bad(bad), [9, 1], "asha"))
    until_counts(herd, "s1", succeeded=1, running=1)
    herd.until_logged(2, "saving")
    assert herd.show(2)["state"] == "running"
    gate.open()
    assert herd.until(2, "pruned")["exit_code"] == 0
    assert herd.logs(2).endswith("saved\n")


def test_a_stopped_trial_that_ignores_sigterm_is_killed(herd):
    herd("sweep", grid(herd, good_or_bad(f"trap '' TERM; {epochs(2)}; {WAIT}"), [9, 1], "asha"))
    assert (herd.show(2)["state"], herd.show(2)["signal"]) == ("pruned", 9)


def test_trials_are_stopped_by_another_metric_than_the_objective(herd):
    script = good_or_bad(
        f"{epochs(2, report='val_loss=3.5')}; {WAIT}",
        f"{epochs(10, report='val_loss=0.5')}; echo score=${{params.x}}",
    )
    sweep = herd.json("sweep", grid(herd, script, [8, 1, 9], {"type": "asha", "metric": "val_loss"}))
    assert states(herd) == ["succeeded", "pruned", "succeeded"]
    assert "its best val_loss by then, 3.5, was not" in herd.show(2)["message"]
    assert (herd.show(2)["objective"], sweep["best"]["objective"]) == (None, 9)


def test_a_trial_that_has_made_its_last_report_is_left_to_save_its_model(herd):
    gate = herd.gate()
    # The trial with 2 is stopped only after the daemon has judged the one with 1, at the same rung.
    script = f"""
case ${{params.x}} in
  9) {epochs(3)} ;;
  1) {epochs(3)}; {gate.shell} ;;
  2) {epochs(4)}; {WAIT} ;;
esac"""
    start(herd, grid(herd, script, [9, 1, 2], {"type": "asha", "min_iter": 3}))
    until_counts(herd, "s1", succeeded=1, running=1)
    wait_until(lambda: len(herd.json("metrics", 2)) == 3)
    herd("set", "s1", "--concurrency", 2)
    until_counts(herd, "s1", pruned=1, running=1)
    gate.open()
    herd.until("s1", "finished")
    assert states(herd) == ["succeeded", "succeeded", "pruned"]


def test_rungs_survive_a_restart_of_the_daemon(herd):
    gate = herd.gate()
    bad = f"{epochs(1)}; [ ${{params.x}} = 1 ] || {gate.shell}; {epochs(2, first=2)}; {WAIT}"
    start(herd, grid(herd, good_or_bad(bad), [9, 1, 2], "asha"))
    until_counts(herd, "s1", succeeded=1, pruned=1, running=1)
    herd.until_logged(3, "epoch=1")
    kill(herd.daemon_pid())
    gate.open()
    why = herd.until(3, "pruned")["message"]
    assert "at report 2: its best score by then, 2, was not in the best third of the 3 trials" in why
    assert len(herd.show(3)["attempts"]) == 1
