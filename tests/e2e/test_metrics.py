"""Metrics and progress, read from what real programs print while they run."""

import re
import sys
import textwrap

import pytest
from harness import GIB, MIB, proc, wait_until
from sweeps import native, trials, write


def python(herd, code, *arguments):
    return [sys.executable, write(herd, "job.py", textwrap.dedent(code)), *arguments]


def reports(herd, *arguments):
    return [(report["step"], report["values"]) for report in herd.json("metrics", *arguments)]


def until_shown(herd, job, **fields):
    wait_until(lambda: fields.items() <= herd.show(job).items(), lambda: f"{fields} in {herd.show(job)}")


def test_a_python_jobs_reports_show_while_it_runs_with_no_flush(herd):
    code = """
        import subprocess, sys
        print("epoch=1 loss=0.5 acc=0.25")
        print({"epoch": 2, "loss": 0.125}, file=sys.stderr)
        subprocess.run(sys.argv[1:])
    """
    job = herd.submit("--", *python(herd, code, *herd.gate().command))
    wait_until(lambda: herd.show(job)["metrics"].get("loss") == 0.125, lambda: herd.show(job))

    assert herd.show(job)["metrics"]["acc"] == 0.25 and "loss=0.125" in herd("ls").stdout
    live = reports(herd, job)
    assert [(step, values["loss"]) for step, values in live] == [(1, 0.5), (2, 0.125)]
    herd("cancel", job)
    assert reports(herd, job) == reports(herd, herd.show(job)["log"]) == live


def test_a_real_tqdm_bar_is_progress_while_it_is_drawn_and_one_report_when_it_closes(herd):
    code = """
        import subprocess, sys, tqdm
        with tqdm.tqdm(total=430, mininterval=0, miniters=1) as bar:
            for step in range(1, 431):
                bar.set_postfix(loss=1000 - step, refresh=False)
                bar.update()
                if step == 120:
                    subprocess.run(sys.argv[1:])
    """
    gate = herd.gate()
    job = herd.submit("--", *python(herd, code, *gate.command))

    until_shown(herd, job, progress={"done": 120, "total": 430}, metrics={"loss": 880})
    assert "120/430 loss=880" in herd("ls").stdout and reports(herd, job) == []
    gate.open()
    assert herd.until(job, "succeeded")["progress"] == {"done": 430, "total": 430}
    assert [values for _, values in reports(herd, job)] == [{"loss": 570}]


def test_a_sweep_reads_one_report_an_epoch_from_a_real_tqdm_bar(herd):
    code = """
        import tqdm
        for epoch, final in enumerate([0.5, 0.875, 0.75]):
            with tqdm.tqdm(range(20), desc=f"Epoch {epoch}", mininterval=0, miniters=1) as bar:
                for batch in bar:
                    bar.set_postfix({"v_num": 7, "val/acc": final if batch == 19 else 0.99})
    """
    command = list(map(str, python(herd, code)))
    herd("sweep", native(herd, command=command, metric={"name": "val_acc", "goal": "maximize"}, run_cap=1))
    assert herd.show(1)["objective"] == 0.875
    assert [(step, *values.values()) for step, values in reports(herd, 1)] == [
        (0, 0.5),
        (1, 0.875),
        (2, 0.75),
    ]


@pytest.mark.parametrize(
    ("metric", "objective"),
    [
        ({"name": "dev loss"}, 0.25),
        ({"name": "dev/loss", "goal": "maximize"}, 0.75),
        ({"name": "dev_loss", "use": "last"}, 0.5),
        ({"name": "mean", "regex": r"\(mean (\S+)\)"}, 6),
    ],
    ids=["best", "maximum", "last", "regex"],
)
def test_a_trials_result_follows_the_sweeps_metric(herd, metric, objective):
    lines = ["dev loss nan", "dev loss: 0.75 (mean 8)", "dev_loss 0.25 (mean 7)", "dev loss 0.5 (mean 6)"]
    herd("sweep", native(herd, command=["printf", r"\n".join(lines)], metric=metric, run_cap=1))
    assert trials(herd)[0]["objective"] == objective


def test_a_trial_with_no_result_quotes_the_lines_that_came_nearest(herd):
    file = native(
        herd, "echo loading; echo val_accuracy=0.5; echo bye", metric={"name": "val_acc"}, run_cap=1
    )
    assert '"val_accuracy=0.5"' in herd("sweep", file).stderr
    assert herd.show(1)["verdict"] == "no-result"


def test_a_name_can_be_tried_on_a_log_or_a_job_before_a_sweep_depends_on_it(herd):
    log = write(herd, "train.log", "step 40: train loss 2.5, dev loss 3.25\n")
    herd("wait", herd.submit("--", "cat", log))
    for source in (log, 1):
        assert reports(herd, source, "--metric", "dev loss") == [(40, {"dev loss": 3.25})]
        assert "dev loss 3.25" in herd("metrics", source, "--metric", "dev_losses", status=1).stderr


def peak_memory(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", proc(pid, "status"))[1]) * 1024


def bytes_read_by(herd, *arguments):
    """The command's output, and all that it read: a shell's count includes its ended children."""
    done = herd.execute(["sh", "-c", '"$@"; cat /proc/$$/io >&2', "sh", *herd.launcher, *arguments])
    return done.stdout, int(re.search(r"rchar: (\d+)", done.stderr)[1])


def test_a_gibibyte_of_redrawn_bar_costs_no_memory_and_the_metric_after_it_is_read(roomy_herd):
    herd = roomy_herd
    code = r"""
        import os, subprocess, sys
        def frame(done):
            return b"\r\x1b[32m 50%%|%s\xff\xfe| %d/1024 [00:01<00:01]\x1b[0m" % (b"#" * 4000, done)
        os.write(1, frame(0))
        subprocess.run(sys.argv[1], shell=True)
        for done in range(1, 1025):
            os.write(1, frame(done) * 260)
        print("\nval_acc=0.625")
        subprocess.run(sys.argv[2], shell=True)
    """
    flood, end = herd.gate(), herd.gate()
    job = herd.submit("--", *python(herd, code, flood.shell, end.shell))
    follower = herd.popen("logs", "-f", job, text=False)
    assert follower.stdout.read(4030).endswith(b"\xff\xfe| 0/1024 [00:01<0")
    follower.kill()

    watched = herd.processes()["daemon"] + herd.processes()["keeper"]
    before = list(map(peak_memory, watched))
    flood.open()
    wait_until(lambda: herd.show(job)["metrics"] == {"val_acc": 0.625}, lambda: herd.show(job), patience=300)
    assert all(peak_memory(pid) < peak + 8 * MIB for pid, peak in zip(watched, before, strict=True))
    end.open()

    ended = herd.until(job, "succeeded")
    assert ended["progress"] == {"done": 1024, "total": 1024}
    with open(ended["log"], "rb") as log:
        assert log.seek(0, 2) > GIB
    tail, cost = bytes_read_by(herd, "logs", job, "--tail", 5)
    assert tail.endswith("1024/1024 [00:01<00:01]\x1b[0m\nval_acc=0.625\n") and cost < 4 * MIB
