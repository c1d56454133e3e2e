"""What `show`, the end of a watched sweep and the results route say of a sweep's trials."""

import csv
import io
import re
import statistics
import unicodedata

import pytest
from shell import Shell
from sweeps import SCORE, native, start, trials, until_counts
from wire import request

TWO = [{"name": "acc", "goal": "maximize"}, {"name": "size", "goal": "minimize"}]


def grid(herd, script, parameters, **keys):
    values = {name: {"values": list(listed)} for name, listed in parameters.items()}
    return native(herd, script, method="grid", parameters=values, **keys)


def trade_off(herd, **keys):
    """`x` buys accuracy with size, and `waste` only adds size. So the front is where `waste` is 0."""
    script = "echo acc=${params.x} size=$((${params.x} * 10 + ${params.waste})) latency=$((${params.x} * 7))"
    return grid(herd, script, {"waste": [0, 3], "x": [1, 2, 3]}, metric=None, metrics=TWO, **keys)


def on_terminal(herd, line, columns):
    with Shell(herd) as shell:
        shell.resize(50, columns)
        return shell.run(f"NO_COLOR=1 {line}").replace("\r\n", "\n")


def width_of(line):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in line)


def test_show_ranks_the_trials_weighs_the_parameters_and_gives_the_best_command(herd):
    script = 'echo score=$((${params.big} * 10 + ${params.small} * 2)) "it\'s"'
    herd("sweep", grid(herd, script, {"big": range(4), "idle": "ab", "small": range(4), "tag": ["same"]}))
    sweep = herd.show("s1")
    ranked = sorted(trials(herd), key=lambda trial: -trial["objective"])
    assert [point["id"] for point in sweep["top"]] == [trial["id"] for trial in ranked[:10]]
    assert sweep["top"][0]["id"] == sweep["best"]["id"] and sweep["ranked"] == 32 and sweep["pareto"] is None
    shares = sweep["importance"]["score"]
    assert list(shares) == ["big", "small", "idle"] and sum(shares.values()) == pytest.approx(1)
    assert shares["small"] == pytest.approx(4 / 104, abs=0.03)

    text = herd("show", "s1").stdout
    assert re.search(
        r"Top 10 of 32 trials, by score\nJOB  score  big  small  idle\n +28  36 +3 +3 +a\n", text
    )
    assert re.search(r"Importance for score\nbig +\d\d%  #+\nsmall +\d%", text)
    assert f"Own folder   {sweep['best']['dir']}\n" in text
    pasted = re.search(r"^Its command +(.*)$", text, re.MULTILINE)[1]
    assert herd.execute(["sh", "-c", pasted]).stdout == "score=36 it's\n"
    assert "top" not in herd.json("ls", "--sweeps")[0]


def test_a_few_trials_are_ranked_but_say_nothing_of_importance(herd):
    herd("sweep", grid(herd, SCORE, {"x": [1, 2], "y": [1, 2]}))
    text = herd("show", "s1").stdout
    assert "Top 4 of 4 trials" in text and "Importance" not in text
    assert herd.show("s1")["importance"] == {}


def test_several_objectives_end_in_a_pareto_front(herd):
    output = herd("sweep", trade_off(herd)).stdout
    table = (
        "Pareto front: 3 of 6 trials\nJOB  acc  size  waste  x\n  3  3    30    0      3\n  2  2    20    0"
    )
    assert "maximize acc and minimize size" in output and ": acc 2, size 23  [" in output
    assert table in output and table in herd("show", "s1").stdout
    front = herd.show("s1")["pareto"]
    assert [point["objectives"] for point in front] == [{"acc": x, "size": 10 * x} for x in (3, 2, 1)]
    assert herd.show(5)["objectives"] == {"acc": 2, "size": 23}
    assert "Objectives   acc=2.0 size=23.0\n" in herd("show", 5).stdout


def test_a_trial_that_misses_a_constraint_is_told_apart_everywhere(herd):
    output = herd("sweep", trade_off(herd, constraints=["latency <= 20"])).stdout
    missed = "misses latency <= 20 (it is 21)"
    assert f": acc 3, size 30; {missed}" in output and "Best trial: job 2," in output
    assert missed in herd("show", 3).stdout and missed in herd("ls", "--sweep", "s1").stdout
    assert "6 succeeded; 2 missed a constraint" in herd("show", "s1").stdout
    sweep = herd.show("s1")
    assert [point["id"] for point in sweep["top"]] == [2, 5, 1, 4]
    assert [point["id"] for point in sweep["pareto"]] == [2, 1] and sweep["infeasible"] == 2
    assert [trial["feasible"] for trial in trials(herd)] == [True, True, False] * 2

    rows = list(csv.DictReader(io.StringIO(herd("export", "s1").stdout)))
    added = {"objectives.acc": "3.0", "objectives.size": "30.0", "feasible": "false"}
    assert list(rows[2].items())[-3:] == list(added.items())


def test_a_sweep_says_when_no_trial_met_the_constraints(herd):
    output = herd("sweep", trade_off(herd, constraints=["latency < 7"])).stdout
    for text in (output, herd("show", "s1").stdout):
        assert "No trial met the constraints (latency < 7)" in text and "Pareto" not in text
    assert herd.show("s1")["best"] is None


def test_repeats_are_ranked_by_their_mean_and_not_by_a_lucky_seed(herd):
    script = "echo score=$((${params.x} == 1 ? ${params.seed} * ${params.seed} * 3 : 6 + ${params.seed}))"
    output = herd("sweep", grid(herd, script, {"x": [1, 2]}, repeats=3)).stdout
    assert "Best trial: job 6, with mean score 7 ± 1 over 3 seeds" in output
    sweep = herd.show("s1")
    steady, lucky = sweep["top"]
    assert (steady["jobs"], steady["params"], steady["count"]) == ([4, 5, 6], {"x": 2}, 3)
    assert lucky["objective"] == 5 and lucky["deviations"] == {
        "score": pytest.approx(statistics.stdev([0, 3, 12]))
    }
    assert sweep["best"]["id"] == sweep["best_point"]["id"] == steady["id"]
    assert re.search(
        r"by mean score\nJOB  score +SEEDS  x\n  6  7 ± 1 +3/3    2\n", herd("show", "s1").stdout
    )
    assert re.search(r"finished +\S+ +7 ", herd("ls", "--sweeps").stdout)


def test_a_point_leads_only_once_all_its_seeds_have_succeeded(herd):
    script = f"[ -e mended -o ${{params.x}}${{params.seed}} != 21 ] && {SCORE}"
    herd("sweep", grid(herd, script, {"x": [1, 2]}, repeats=2))
    assert herd.show("s1")["best"]["params"]["x"] == 1
    (herd.work / "mended").touch()
    herd("retry", "s1")
    assert until_counts(herd, "s1", succeeded=4)["best"]["params"]["x"] == 2
    herd("daemon", "stop")
    assert herd.show("s1")["best_point"]["objective"] == 2


def test_thirty_parameters_with_hostile_text_fit_a_narrow_terminal(herd):
    parameters = {f"model.encoder.block{n}.attention_dropout": {"min": 0.0, "max": 1.0} for n in range(27)}
    parameters |= {
        "名前\x1b[2J\n": {"values": ["\x1b]0;owned\x07", "値" * 60, {"a": [1, None]}]},
        "w" * 300: {"values": ["{}", "%s\r"]},
        "x": {"min": 0.0, "max": 1.0},
    }
    herd("sweep", native(herd, parameters=parameters, run_cap=40))
    for columns in (80, 30):
        text = on_terminal(herd, "gpuherd show s1", columns)
        assert not re.search(r"[\x00-\x09\x0b-\x1f]", text)
        results = text[text.index("\nTop 10") : text.index("\nBest trial")]
        assert max(map(width_of, results.splitlines())) <= columns
        assert re.search(r"JOB +score +x\s", results) and "No room for" in results and "23 others" in results


def test_the_results_route_takes_a_count_and_refuses_what_it_cannot_answer(herd):
    gate = herd.gate()
    start(herd, grid(herd, f"{gate.shell}; {SCORE}", {"x": range(12)}))
    nothing = {"top": [], "ranked": 0, "infeasible": 0, "pareto": None, "importance": {}}
    assert request(herd, "GET", "/v1/sweeps/s1/results") == (200, nothing)
    gate.open()
    herd("wait", "s1")
    for query, count in (("", 10), ("?top=0", 0), ("?top=999", 12)):
        assert len(request(herd, "GET", f"/v1/sweeps/s1/results{query}")[1]["top"]) == count
    points = request(herd, "GET", "/v1/sweeps/s1/points")[1]["points"]
    assert [point["rank"] for point in points] == list(range(12, 0, -1))
    for route, status in (
        ("s1/results?top=-1", 400),
        ("s1/points?top=1", 400),
        ("1/results", 400),
        ("s2/results", 404),
    ):
        assert request(herd, "GET", f"/v1/sweeps/{route}")[0] == status


def test_a_sweep_and_its_check_show_how_trials_are_judged(herd):
    metric = {"name": "score", "goal": "maximize", "target": 5}
    keys = {"constraints": ["score < 9"], "repeats": [4, 7], "early_terminate": {"type": "median"}}
    file = native(herd, metric=metric, run_cap=2, **keys)
    expected = {
        "objectives": [{"name": "score", "goal": "maximize"}],
        "constraints": ["score < 9"],
        "early_stopping": {"type": "median", "metric": "score"},
        "target": 5,
        "repeats": {"parameter": "seed", "seeds": [4, 7]},
        "warm_start": None,
    }
    for sweep in (herd.json("sweep", file, "--check"), herd.json("sweep", file)):
        assert {key: sweep[key] for key in expected} == expected
    text = herd("show", "s1").stdout
    assert "Early stops  median, on score\nRepeats      each point with seed 4 and 7\n" in text
