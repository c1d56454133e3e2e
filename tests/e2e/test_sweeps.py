"""Running, watching, steering and exporting sweeps."""

import csv
import io
import itertools
import json
import os
import pty
import re
import select
import signal
from pathlib import Path

import pytest
from harness import alive, kill, wait_until
from sweeps import SCORE, choice, most_at_once, native, nni_config, start, trials, until_counts, until_message

GRID = {"method": "grid", "parameters": {"x": {"values": [1, 2, 3, 4, 5, 6]}}}


class Watcher:
    """A command on a terminal of its own."""

    def __init__(self, herd, *arguments):
        self.master, slave = pty.openpty()
        command = ["setsid", "--ctty", *herd.launcher, *arguments]
        self.process = herd.spawn(command, env={"TERM": "xterm"}, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)
        self.output = ""

    def until(self, text):
        def shown():
            if select.select([self.master], [], [], 0)[0]:
                try:
                    self.output += os.read(self.master, 1 << 16).decode(errors="replace")
                except OSError:
                    pytest.fail(f"it ended without showing {text!r}: {self.output!r}")
            return text in self.output

        wait_until(shown, lambda: f"{text!r} in {self.output!r}")

    def press_ctrl_c(self):
        os.write(self.master, b"\x03")

    def hang_up(self):
        os.close(self.master)

    def status(self):
        wait_until(lambda: self.process.poll() is not None, lambda: f"its end, after {self.output!r}")
        return self.process.returncode


def held_after(count, gate):
    """A script whose first `count` trials end at once, and whose others wait for the gate."""
    return f"[ ${{trial.id}} -le {count} ] || {gate.shell}; {SCORE}"


def values(jobs):
    return [job["params"]["x"] for job in jobs]


# Watching


@pytest.mark.parametrize(("goal", "best"), [("maximize", 6), ("minimize", 1)])
def test_without_a_terminal_each_trial_gets_a_plain_line_and_the_best_comes_last(herd, goal, best):
    output = herd("sweep", native(herd, metric={"name": "score", "goal": goal}, **GRID)).stdout

    assert "\x1b" not in output and "\r" not in output
    assert sorted(re.findall(r"^Job (\d) succeeded .*: score \1  \[x=\1\]$", output, re.M)) == list("123456")
    assert output.endswith(f"Best trial: job {best}, with score {best}\n  x={best}\n")
    sweep = herd.show("s1")
    assert (sweep["state"], sweep["goal"], sweep["best"]["id"]) == ("finished", goal, best)
    (listed,) = herd.json("ls", "--sweeps")
    assert listed.items() <= sweep.items() and "best" in listed


def test_on_a_terminal_progress_is_redrawn_in_place(herd):
    gate = herd.gate()
    watcher = Watcher(herd, "sweep", native(herd, held_after(2, gate), concurrency=1, run_cap=4, **GRID))
    for text in ("2/4  2 succeeded, 1 running", "Best so far: job 2, with score 2", "1 of 1 trial at once"):
        watcher.until(text)
    gate.open()
    watcher.until("Best trial: job 4")
    assert re.search(r"\x1b\[\d+A", watcher.output)
    assert watcher.status() == 0


def test_with_json_only_the_ended_sweep_is_on_standard_output(herd):
    done = herd("sweep", native(herd, run_cap=2), "--json")
    assert json.loads(done.stdout) == herd.show("s1")
    assert "Job 2 succeeded" in done.stderr


def test_ctrl_c_cancels_a_sweep_and_resume_completes_it(herd):
    gate = herd.gate()
    watcher = Watcher(herd, "sweep", native(herd, held_after(2, gate), concurrency=1, **GRID))
    watcher.until("2 succeeded, 1 running")
    watcher.press_ctrl_c()
    watcher.until("gpuherd resume s1")

    assert watcher.status() == -signal.SIGINT
    assert herd.show("s1")["state"] == "cancelled"
    assert not herd.processes()["job"]
    herd("wait", "s1", status=1)
    gate.open()
    herd("resume", "s1")
    herd("wait", "s1")
    assert values(trials(herd, state="succeeded")) == values(trials(herd)) == [1, 2, 3, 4, 5, 6]


def test_a_hang_up_leaves_the_sweep_running(herd):
    gate = herd.gate()
    watcher = Watcher(herd, "sweep", native(herd, held_after(0, gate), concurrency=2, **GRID))
    watcher.until("2 running")
    watcher.hang_up()

    assert watcher.status() != 0
    assert herd.show("s1")["state"] == "running"
    gate.open()
    assert herd.until("s1", "finished")["counts"]["succeeded"] == 6


def test_a_detached_sweep_prints_only_its_id_and_can_be_watched_again(herd):
    gate = herd.gate()
    assert (
        herd("sweep", native(herd, held_after(1, gate), concurrency=1, **GRID), "--detach").stdout == "s1\n"
    )

    first = Watcher(herd, "attach", "s1")
    first.until("1 succeeded, 1 running")
    first.press_ctrl_c()
    assert (first.status(), herd.show("s1")["state"]) == (-signal.SIGINT, "running")

    second = Watcher(herd, "attach", "s1")
    second.until("1 running")
    gate.open()
    second.until("Best trial: job 6")
    assert second.status() == 0
    assert "Best trial: job 6" in herd("attach", "s1").stdout


# Steering


def test_a_paused_sweep_lets_its_trials_end_and_starts_no_more(herd):
    gate = herd.gate()
    sweep = start(herd, native(herd, held_after(0, gate), concurrency=2, **GRID))
    until_counts(herd, sweep, running=2)
    herd("pause", sweep)
    gate.open()

    until_counts(herd, sweep, succeeded=2, running=0)
    herd("daemon", "stop")
    herd("run", "--", "true")
    assert until_counts(herd, sweep, succeeded=2, running=0)["state"] == "paused"
    herd("resume", sweep)
    assert herd.until(sweep, "finished")["counts"]["succeeded"] == 6


def test_concurrency_and_budget_can_be_changed_while_it_runs(herd):
    gate = herd.gate()
    sweep = start(herd, native(herd, held_after(0, gate), concurrency=1, run_cap=50))
    assert until_message(herd, sweep, "that is its concurrency").startswith("1 of 1 trial at once")

    herd("set", sweep, "--concurrency", 3)
    until_counts(herd, sweep, running=3)
    herd("set", sweep, "--trials", 7)
    gate.open()
    assert herd.until(sweep, "finished")["message"] == "Ran its budget of 7 trials."
    assert (len(trials(herd)), most_at_once(trials(herd))) == (7, 3)


def test_a_finished_sweep_goes_on_when_it_is_given_more_budget(herd):
    herd("sweep", native(herd, run_cap=2, **GRID))
    herd("set", "s1", "--trials", 5)
    herd("resume", "s1")
    herd("wait", "s1")
    assert values(trials(herd, state="succeeded")) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("options", [["--trials", 0], ["--concurrency", "many"], ["--vram", "1G"]])
def test_a_change_that_makes_no_sense_for_a_sweep_is_refused(herd, options):
    herd("sweep", native(herd, run_cap=1))
    before = herd.show("s1")
    assert options[0].strip("-") in herd("set", "s1", *options, status=2).stderr
    assert herd.show("s1") == before


def test_retrying_a_sweep_runs_its_failed_trials_again_and_no_others(herd):
    herd("sweep", native(herd, f"[ $((${{params.x}} % 3)) != 0 ] || [ -e mended ] && {SCORE}", **GRID))
    assert values(trials(herd, state="failed")) == [3, 6]
    (herd.work / "mended").touch()

    herd("retry", "s1")
    herd("wait", "s1")
    assert [len(trial["attempts"]) for trial in trials(herd, state="succeeded")] == [1, 1, 2, 1, 1, 2]
    assert herd.show("s1")["best"]["objective"] == 6


def test_cancelling_one_trial_leaves_the_sweep_to_go_on(herd):
    sweep = start(herd, native(herd, f"[ ${{params.x}} != 1 ] || {herd.gate().shell}; {SCORE}", **GRID))
    until_counts(herd, sweep, succeeded=5, running=1)
    herd("cancel", 1)
    assert herd.until(sweep, "finished")["counts"]["cancelled"] == 1


# Ending


def test_no_trial_starts_after_the_time_limit_but_a_running_one_may_end(herd):
    gate = herd.gate()
    sweep = start(herd, native(herd, held_after(0, gate), concurrency=1, max_duration="3s"))
    until_message(herd, sweep, "Reached its time limit of 3s")
    gate.open()
    herd("wait", sweep)
    assert [trial["state"] for trial in trials(herd)] == ["succeeded"]


@pytest.mark.parametrize(
    ("command", "verdict", "evidence"),
    [
        (["python3", "-c", "import no_such_module"], "error", "No module named 'no_such_module'"),
        (["./no-such-script"], "not-started", "no-such-script"),
        (["echo", "scores=0.5"], "no-result", "scores=0.5"),
    ],
)
def test_a_sweep_whose_first_five_trials_fail_stops_and_shows_why(herd, command, verdict, evidence):
    done = herd("sweep", native(herd, command=command, concurrency=1, run_cap=100), status=1)

    assert "Its first 5 trials failed" in done.stderr and evidence in done.stderr
    assert herd.show("s1")["state"] == "failed"
    assert [trial["verdict"] for trial in trials(herd)] == [verdict] * 5


def test_a_sweep_that_began_well_stops_only_after_twenty_failures_in_a_row(herd):
    file = native(herd, f"[ ${{trial.id}} = 1 ] && {SCORE}", concurrency=1, run_cap=100)
    assert "20 trials in a row failed" in herd("sweep", file, status=1).stderr
    assert len(trials(herd, state="failed")) == 20


def test_a_sweep_that_stopped_for_a_broken_script_goes_on_once_it_is_mended(herd):
    herd("sweep", native(herd, f"[ -e mended ] && {SCORE}", concurrency=1, run_cap=8), status=1)
    (herd.work / "mended").touch()
    herd("retry", "s1")
    herd("wait", "s1")
    assert len(trials(herd, state="succeeded")) == 8


def test_a_trial_past_its_time_fails_and_the_sweep_goes_on(herd):
    script = f"[ ${{params.x}} != 2 ] || {herd.gate().shell}; {SCORE}"
    herd("sweep", native(herd, script, resources={"time": "3s"}, run_cap=3, **GRID))
    assert [trial["verdict"] for trial in trials(herd)] == [None, "timeout", None]


def test_a_lost_trial_is_run_again_at_no_cost_to_the_budget(herd):
    gate = herd.gate()
    sweep = start(herd, native(herd, f"echo $$ >>pids; {held_after(0, gate)}", concurrency=1, run_cap=2))
    wait_until(lambda: (herd.work / "pids").exists() and (herd.work / "pids").read_text())
    kill(*herd.processes()["keeper"])

    wait_until(lambda: len(herd.until(1, "running")["attempts"]) == 2, "a second attempt")
    assert not alive((herd.work / "pids").read_text().split()[0])
    gate.open()
    herd("wait", sweep)
    verdicts = [
        [attempt["verdict"] for attempt in trial["attempts"]] for trial in trials(herd, state="succeeded")
    ]
    assert verdicts == [["lost", None], [None]]


# Searching


@pytest.mark.parametrize("method", ["random", "tpe", "grid"])
def test_a_small_space_is_run_once_through_and_then_called_exhausted(herd, method):
    gate = herd.gate()
    space = {"opt": {"values": ["sgd", "adam"]}, "depth": {"values": [2, 4, 6]}}
    script = f"{gate.shell}; echo score=${{params.depth}}"
    sweep = start(herd, native(herd, script, method=method, parameters=space, run_cap=20, concurrency=4))
    until_counts(herd, sweep, running=4)
    gate.open()

    herd("wait", sweep)
    assert herd.show(sweep)["message"] == "The search space is exhausted after 6 trials."
    points = sorted((trial["params"]["opt"], trial["params"]["depth"]) for trial in trials(herd))
    assert points == list(itertools.product(["adam", "sgd"], [2, 4, 6]))


WIDTHS = {"_type": "randint", "_value": [1, 9]}
NESTED = {
    "net": choice({"_name": "wide", "width": WIDTHS}, {"_name": "deep", "depth": choice(*range(10, 19))})
}
FLAT = {"width": WIDTHS, "depth": choice(*range(10, 19))}


@pytest.mark.parametrize(
    ("tuner", "space"),
    [
        *itertools.product(["TPE", "Random", "GridSearch"], [FLAT, NESTED]),
        ("Batch", {"combine_params": choice(*({"width": width} for width in range(20)))}),
    ],
    ids=lambda value: value if isinstance(value, str) else "nested" if value is NESTED else "flat",
)
def test_a_sweep_resumed_after_a_restart_draws_what_an_uninterrupted_one_does(herd, tuner, space):
    gate = herd.gate()
    score = 'echo "default=$(echo "$GPUHERD_PARAMS" | cksum | cut -c1-4)"'
    command = f"[ $NNI_TRIAL_SEQ_ID -lt 5 ] || {gate.shell}; {score}"
    arguments = {"tpe_args": {"n_startup_jobs": 3}} if tuner == "TPE" else {}
    file = nni_config(herd, command, space, tuner, arguments, maxTrialNumber=12)
    stopped = start(herd, file, "--seed", 11)
    until_counts(herd, stopped, succeeded=5, running=1)
    herd("cancel", stopped)
    herd("daemon", "stop")
    gate.open()
    herd("resume", stopped)
    herd("wait", stopped)
    herd("sweep", file, "--seed", 11)

    resumed, straight = (
        [json.dumps(trial["params"]) for trial in trials(herd, id, "succeeded")] for id in ("s1", "s2")
    )
    assert resumed == straight and len(set(resumed)) == 12


def test_with_no_seed_one_is_drawn_and_shown_and_repeats_the_sweep(herd):
    file = native(herd, seed=None, method="tpe", concurrency=1, run_cap=14)
    output = herd("sweep", file).stdout
    herd("daemon", "stop")
    seed = herd.show("s1")["seed"]
    assert f"with seed {seed}" in output and str(seed) in herd("show", "s1").stdout

    herd("sweep", file, "--seed", seed)
    herd("sweep", file)
    assert values(trials(herd, "s1")) == values(trials(herd, "s2")) != values(trials(herd, "s3"))


@pytest.mark.parametrize(("goal", "sign"), [("minimize", 1), ("maximize", -1)])
def test_tpe_closes_in_on_the_best_value(herd, goal, sign):
    script = f"awk 'BEGIN {{ print \"score=\" ({sign} * (${{params.x}} - 0.8) ^ 2) }}'"
    metric = {"name": "score", "goal": goal}
    herd("sweep", native(herd, script, method="tpe", metric=metric, concurrency=1, run_cap=50))
    # Of 40 random draws, 4 would be this close.
    assert sum(abs(x - 0.8) < 0.05 for x in values(trials(herd))[10:]) >= 16


# Trials and their results


def test_a_trial_gets_its_parameters_its_id_and_a_folder_of_its_own(herd):
    script = f'echo "${{trial.id}} $GPUHERD_JOB_DIR $PWD $GPUHERD_PARAMS" >"${{trial.dir}}/seen"; {SCORE}'
    herd("sweep", native(herd, script, run_cap=3))
    for trial in trials(herd):
        id, own_folder, folder, params = (Path(trial["dir"]) / "seen").read_text().split(maxsplit=3)
        assert (int(id), own_folder, folder) == (trial["id"], trial["dir"], str(herd.work))
        assert json.loads(params) == trial["params"]
    assert len({trial["dir"] for trial in trials(herd)}) == 3


def test_a_sweep_keeps_its_space_when_the_file_changes(herd):
    gate = herd.gate()
    file = native(herd, held_after(0, gate), concurrency=1, **GRID)
    sweep = start(herd, file)
    file.write_text("nonsense")
    herd("daemon", "stop")
    gate.open()
    herd("wait", sweep)
    assert values(trials(herd)) == [1, 2, 3, 4, 5, 6]


def test_replaying_a_trial_repeats_it_and_changes_no_result(herd):
    script = 'echo "$GPUHERD_PARAMS $FLAVOUR"; echo score=$(cat bonus)${params.x}'
    (herd.work / "bonus").write_text("")
    herd("sweep", native(herd, script, run_cap=3, **GRID), env={"FLAVOUR": "mint"})
    before = herd.show("s1"), trials(herd)
    (herd.work / "bonus").write_text("99")

    expected = herd.logs(2).replace("score=2", "score=992")
    assert "mint" in expected and herd("replay", 2).stdout == expected
    assert herd.execute(["sh", "-c", herd("replay", 2, "--print").stdout], cwd="/").stdout == expected
    assert (herd.show("s1"), trials(herd)) == before


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def test_results_that_are_not_finite_are_marked_and_export_cleanly(herd):
    lines = ["score=NaN", "score=Infinity", "score=-Infinity", "nothing", "score=0.7"]
    file = native(herd, "echo ${params.x}", method="grid", parameters={"x": {"values": lines}}, concurrency=1)
    assert herd("sweep", file).stderr.count("A trial gave no result") == 1

    exported = strict_json(herd("export", "s1", "--format", "json").stdout)
    assert [(trial["verdict"], trial["objective"]) for trial in exported] == [("no-result", None)] * 4 + [
        (None, 0.7)
    ]
    assert strict_json(herd("show", "s1", "--json").stdout)["best"]["id"] == 5
    rows = list(csv.DictReader(io.StringIO(herd("export", "s1", "--format", "csv").stdout), strict=True))
    assert [row["objective"] for row in rows] == ["", "", "", "", "0.7"]


def test_csv_and_json_exports_hold_the_same_trials(herd):
    space = {
        "x": {"min": 1e-9, "max": 1.0, "distribution": "log_uniform_values"},
        "label": {"values": ['say "a, b"', "two\nlines", "é"]},
        "optimizer": {"parameters": {"decay": {"values": [0.5, 0.25]}}},
    }
    herd("sweep", native(herd, f"{SCORE} epochs_run=3", parameters=space, run_cap=9))
    herd("daemon", "stop")

    rows = list(csv.DictReader(io.StringIO(herd("export", "s1").stdout, newline=""), strict=True))
    assert trials(herd) == herd.json("ls", "--sweep", "s1") and len(rows) == 9
    for row, trial in zip(rows, trials(herd), strict=True):
        params = trial["params"]
        assert (int(row["id"]), row["state"], row["params.label"]) == (
            trial["id"],
            "succeeded",
            params["label"],
        )
        assert float(row["params.x"]) == float(row["objective"]) == params["x"] == trial["objective"]
        assert float(row["params.optimizer.decay"]) == params["optimizer"]["decay"]
        assert float(row["metrics.epochs_run"]) == 3


def test_trials_take_a_card_each_unless_a_size_is_stated(herd):
    herd.cards("24G", "24G")
    gate = herd.gate()
    file = native(herd, held_after(0, gate))
    whole = start(herd, file)
    assert until_message(herd, whole, "held by").startswith("2 trials at once: the next needs a whole GPU")
    herd("cancel", whole)

    sharing = start(herd, file, "--vram", "8G")
    assert until_message(herd, sharing, "6 trials at once: the next needs 8 GiB")
    assert [len(card["jobs"]) for card in herd.json("gpus")["gpus"]] == [3, 3]


@pytest.mark.parametrize(
    ("command", "value"),
    [("true", "x" * 200_000), (None, "")],
    ids=["long", "empty"],
)
def test_a_value_that_no_program_could_be_given_fails_only_its_trial(herd, command, value):
    words = [word for word in (command, "${params.x}") if word]
    herd("sweep", native(herd, command=words, method="grid", parameters={"x": {"values": [value]}}))
    herd("daemon", "stop")
    assert [trial["verdict"] for trial in trials(herd)] == ["not-started"]
