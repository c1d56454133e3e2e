"""Sweeps whose trials write their metrics to CSV, JSON lines or TensorBoard's event files."""

import re
import sys
from pathlib import Path

import numpy
import pytest
from harness import MIB, kill, proc, wait_until
from sweeps import native, start, trials, write
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tensorboard.summary.writer.record_writer import masked_crc32c
from tensorboard.util.tensor_util import make_tensor_proto

TRIAL = Path(__file__).parent / "logging_trial.py"


def sweep_file(herd, script, file="m.csv", name="score", **keys):
    """One trial, with x = 1, whose `script` runs in its own folder."""
    defaults = {
        "metric": {"name": name, "goal": "maximize", "file": file},
        "method": "grid",
        "parameters": {"x": {"values": [1]}},
    }
    return native(herd, f"cd ${{trial.dir}}; {script}", **defaults | keys)


def reports(herd, source, *options):
    return [(report["step"], report["values"]) for report in herd.json("metrics", source, *options)]


def scores(herd, source=1, *options, name="score"):
    return [values[name] for _, values in reports(herd, source, *options) if name in values]


def until_scores(herd, expected):
    def arrived():
        return herd("show", 1, status=None).returncode == 0 and scores(herd) == expected

    wait_until(arrived, lambda: f"{expected}, not {scores(herd)}")


def write_events(folder, *steps_and_values):
    writer = EventFileWriter(str(folder))
    for step, value in steps_and_values:
        writer.add_event(Event(step=step, summary=Summary(value=[Summary.Value(**value)])))
    writer.close()


@pytest.fixture
def running(herd):
    """A trial that waits for `end()`, so that a test can write its files. `start()` gives its folder."""

    class Running:
        gate = herd.gate()

        def start(self, file="m.csv", script=":"):
            start(herd, sweep_file(herd, f"{script}; echo ready; {self.gate.shell}", file))
            wait_until(lambda: "ready" in herd("logs", 1, status=None).stdout)
            return Path(herd.show(1)["dir"])

        def end(self):
            self.gate.open()
            herd("wait", 1, status=None)

    return Running()


@pytest.mark.parametrize(
    ("kind", "file"), [("tensorboard", "tb"), ("csv", "${trial.dir}/*.csv"), ("jsonl", "**/log.jsonl")]
)
def test_a_sweep_finds_the_optimum_and_prunes_while_the_files_grow(herd, kind, file):
    path = native(
        herd,
        command=[sys.executable, str(TRIAL), kind, "${trial.dir}", "${params.x}"],
        metric={"name": "val_score", "goal": "maximize", "file": file},
        method="grid",
        parameters={"x": {"values": [2, 9, 3]}},
        concurrency=1,
        early_terminate={"type": "asha", "min_iter": 2},
    )
    best = herd.json("sweep", path)["best"]
    assert (best["params"], best["objective"]) == ({"x": 3}, 5)
    assert [trial["state"] for trial in trials(herd)] == ["succeeded", "pruned", "succeeded"]
    assert "ASHA at step 2" in herd.show(2)["message"]
    assert reports(herd, 3) == [(epoch, {"val_score": epoch}) for epoch in range(1, 6)]
    assert herd.logs(3) == ""


def test_every_kind_of_scalar_that_tensorboard_writes_is_read(herd):
    kinds = ["float16", "float32", "float64", "int8", "int32", "int64", "uint8"]
    tensors = [(1, {"tag": kind, "tensor": make_tensor_proto(numpy.array(7, kind))}) for kind in kinds]
    vector = {"tag": "vector", "tensor": make_tensor_proto(numpy.ones(3))}
    write_events(herd.work / "tb", (0, {"tag": "a", "simple_value": 0.9}), (1, vector), *tensors)
    assert reports(herd, "tb") == [(0, {"a": 0.9})] + [(1, {kind: 7}) for kind in kinds]


def test_a_tag_in_the_folders_of_both_training_and_validation_means_validations(herd):
    write_events(herd.work / "logs" / "train", (0, {"tag": "epoch_loss", "simple_value": 1}))
    write_events(herd.work / "logs" / "validation", (0, {"tag": "epoch_loss", "simple_value": 2}))
    for name, expected in [("epoch_loss", 2), ("validation/epoch_loss", 2), ("train/epoch_loss", 1)]:
        assert scores(herd, "logs", "--metric", name, name=name) == [expected]
    sweep = herd.json("sweep", sweep_file(herd, f"cp -r {herd.work}/logs .", "logs", "epoch_loss"))
    assert sweep["best"]["metrics"] == {"train/epoch_loss": 1, "epoch_loss": 2}


def test_a_file_that_is_rewritten_or_replaced_gives_each_report_once(herd, running):
    folder = running.start("logs/version_*/*.csv") / "logs" / "version_0"
    folder.mkdir(parents=True)
    path = folder / "metrics.CSV"
    path.write_text("epoch,score\n1,5\n2,5\n3,1")
    until_scores(herd, [5, 5])
    path.write_text("epoch,loss,score\n1,,5\n2,,5\n3,,1e-4\n4,0.5,\n4,,7\n")
    until_scores(herd, [5, 5, 1e-4, 7])
    (folder / "metrics.tmp.csv").write_text(path.read_text() + "5,,8\n6,,9")
    (folder / "metrics.tmp.csv").replace(path)
    until_scores(herd, [5, 5, 1e-4, 7, 8])
    running.end()
    assert scores(herd) == [5, 5, 1e-4, 7, 8, 9]


def test_a_file_that_holds_only_the_latest_result_gives_each(herd, running):
    path = running.start("result.json") / "result.json"
    for expected in ([3], [3, 4], [3, 4, 3]):
        path.write_text(f'{{\n  "score": {expected[-1]},\n  "about": "{"x" * 1000}"\n}}')
        until_scores(herd, expected)


def test_half_a_row_of_a_trial_that_was_killed_does_not_count(herd):
    herd("sweep", sweep_file(herd, r"printf 'score\n0.5\n1' >m.csv; kill -9 $$"), status=None)
    assert scores(herd) == [0.5]


@pytest.mark.parametrize(
    ("again", "expected"),
    [
        ("echo 2,1 >>m.csv", [1]),
        (r"printf 'epoch,score\n1,2\n2,1\n' >m.csv", [2, 1]),
        (r"printf 'epoch,score\n1,9\n' >m.csv", [9]),
        (r"mv m.csv old.csv; printf 'epoch,score\n1,2\n' >m.csv", [2]),
        ("true", []),
    ],
    ids=["appends", "starts-afresh", "writes-the-same", "renames", "writes-nothing"],
)
def test_a_second_attempt_has_only_its_own_reports(herd, again, expected):
    first = r"printf 'epoch,score\n1,9\n' >m.csv; touch -d '1 minute ago' m.csv; exit 1"
    script = f"if [ -e m.csv ]; then {again}; else {first}; fi"
    herd("sweep", sweep_file(herd, script, "*.csv", resources={"retries": 1}), status=None)
    assert (scores(herd, 1, "--attempt", 1), scores(herd)) == ([9], expected)
    assert expected or "m.csv is as it was before this attempt" in herd.show(1)["message"]


def test_the_clean_up_after_a_dead_keeper_neither_repeats_nor_loses(herd, running):
    path = running.start(script=r"echo score=0 loss=1; printf 'score\n1\n2\n' >m.csv") / "m.csv"
    until_scores(herd, [1, 2])
    log_path = herd.show(1)["attempts"][0]["log"]
    kill(herd.daemon_pid(), *herd.processes()["keeper"])
    path.write_text("lr,score\n,1\n,2\n0.1,3\n")
    with Path(log_path).open("a") as log:
        log.write("score=0 loss=2\n")
    wait_until(lambda: herd.show(1)["attempts"][0]["ended_at"])
    assert scores(herd, 1, "--attempt", 1) == [1, 2, 3]
    assert scores(herd, 1, "--attempt", 1, name="loss") == [1, 2]


def test_criteria_come_from_files_or_the_log_and_nothing_counts_twice(herd):
    script = r"echo score=99 size=4 latency=30; printf 'score,size,loss\n1,4,0.5\n' >m.csv"
    metrics = [{"name": "score", "goal": "maximize", "file": "m.csv"}, {"name": "size"}]
    path = sweep_file(herd, script, metric=None, metrics=metrics, constraints=["latency < 50", "loss < 1"])
    best = herd.json("sweep", path)["best"]
    assert best["objectives"] == {"score": 1, "size": 4}
    assert [constraint["met"] for constraint in best["constraints"]] == [True, True]
    assert scores(herd, name="size") == [4]


def test_a_path_with_the_trials_id_may_lie_outside_its_folder_and_a_replay_gets_its_own(herd):
    write(herd, "runs/1/a*/m.csv", "score\n99\n")
    write(herd, "runs/1/ab/m.csv", "score\n99\n")
    script = """mkdir -p "$0"; [ -e "$0/m.csv" ] || echo score >"$0/m.csv"
echo ${trial.id} | tee -a "$0"/../*/m.csv"""
    flags = ["--method", "grid", "-p", "x=a*", "--metric", "score:max"]
    folder = "runs/${trial.id}/${params.x}"
    herd("sweep", *flags, "--metric-file", f"{folder}/m.csv", "--", "sh", "-c", script, folder)
    before = herd.show(1)
    herd("replay", 1)
    assert (scores(herd, 1), scores(herd, 2)) == ([1], [2])
    assert herd.show(1) == before


@pytest.mark.parametrize(
    ("script", "told"),
    [
        ("echo score=1", r"No metric file matched /.*/1/m\.csv\. It printed score, which does not count"),
        (r"printf 'scores,lr\n1,2\n' >m.csv", r"m\.csv holds scores and lr\. Should .* be scores\?"),
        (r"printf 'score\n1\n' | iconv -t UTF-16 >m.csv", r"m\.csv is in UTF-16"),
    ],
)
def test_no_result_says_what_was_looked_for_and_what_was_found(herd, script, told):
    herd("sweep", sweep_file(herd, script), status=None)
    assert herd.show(1)["verdict"] == "no-result"
    assert re.search(told, herd.show(1)["message"])


@pytest.mark.limit("Metric files of an attempt")
def test_fifos_link_loops_and_too_many_files_hold_nothing_up(herd):
    script = r"""mkfifo pipe.csv; ln -s . loop; ln -s self.csv self.csv; ln -s /dev/zero zero.csv
printf 'score\n1\n' >a.csv; ln -s a.csv link.csv; touch $(seq -f b%g.csv 300)"""
    herd("sweep", sweep_file(herd, script, "**/*.csv"))
    assert scores(herd) == [1]
    assert "Only 256 of its metric files are read" in " ".join(herd.show(1)["notes"])


@pytest.mark.limit("A TensorBoard event, such as an image")
def test_large_records_and_damage_cost_the_keeper_no_memory_and_no_later_scalar(herd, running):
    write_events(herd.work / "tb", (1, {"tag": "score", "simple_value": 1}))
    sound = next((herd.work / "tb").iterdir()).read_bytes()
    path = running.start("${trial.dir}") / "events.out.tfevents.1"
    (keeper,) = herd.processes()["keeper"]
    length = (64 * MIB).to_bytes(8, "little")
    with path.open("wb") as file:
        file.write(length + masked_crc32c(length).to_bytes(4, "little"))
        file.seek(64 * MIB + 4, 1)
        file.write(sound + b"damage" + sound)
    until_scores(herd, [1, 1])
    assert int(re.search(r"VmHWM:\s+(\d+)", proc(keeper, "status"))[1]) * 1024 < 32 * MIB
    running.end()
    assert "is damaged at byte" in " ".join(herd.show(1)["notes"])


@pytest.mark.parametrize(
    ("metric", "cause"),
    [
        ({"file": "/data/runs/*.csv"}, "trials would read each other's files"),
        ({"file": "${trial.dir}/../*/m.csv"}, "trials would read each other's files"),
        ({"file": "runs/${trial.id}*/m.csv"}, "could match another trial's files"),
        ({"file": "out/${trial.dir}/m.csv"}, "put it first"),
        ({"file": "${params.y}.csv"}, "names no parameter"),
        ({"file": "${trial.folder}/m.csv"}, "is no macro"),
        ({"file": "m.csv", "regex": "(.)"}, "remove one"),
    ],
)
def test_a_pattern_that_cannot_work_is_refused(herd, metric, cause):
    faults = herd("sweep", "--check", native(herd, metric={"name": "loss"} | metric), status=2).stderr
    assert "metric.file" in faults and cause in faults


def test_check_shows_the_pattern_and_warns_if_trials_are_not_told_their_folder(herd):
    done = herd("sweep", "--check", native(herd, metric={"name": "loss", "file": "logs/*.csv"}))
    assert "TRIAL_DIR/logs/*.csv" in done.stdout
    assert "--out=${trial.dir}" in done.stderr


def test_a_file_can_be_tried_before_a_sweep_depends_on_it(herd):
    write(herd, "run/results.csv", "epoch,update,acc\n1,50,0.5\n")
    write(herd, "run/training.log", "epoch,acc\n1,0.7\n")
    assert reports(herd, "run/results.csv", "--step", "update") == [(50, {"acc": 0.5})]
    assert reports(herd, "--metric-file", "**/*.log") == [(1, {"acc": 0.7})]
    assert "holds update and acc" in herd("metrics", "run/results.csv", "--metric", "f1", status=1).stderr
    assert herd.daemon_pid() is None
