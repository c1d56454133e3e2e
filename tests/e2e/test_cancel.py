"""A job that has ended has no process left."""

import os
import signal
import sys

import pytest
from faults import hiding
from harness import alive, kill, wait_until

CHECKPOINTER = """
import os, signal, subprocess, sys, time

def save(*_):
    print("saving")
    while not os.path.exists(sys.argv[1]):
        time.sleep(0.01)
    print("saved")
    sys.exit(0)

signal.signal(signal.SIGTERM, signal.SIG_IGN)
subprocess.run("sleep 600 & echo $! >grandchild", shell=True, preexec_fn=os.setpgrp)
signal.signal(signal.SIGTERM, save)
print("training")
while True:
    time.sleep(0.01)
"""


def checkpointing(herd, grace, gate):
    """Job 1 takes the only GPU, and on SIGTERM saves until `gate` opens. Returns its stubborn grandchild.

    Job 2 is next in line for that GPU, and fails if the grandchild is still there.
    """
    herd.env["GPUHERD_KILL_GRACE"] = grace
    herd.cards("24G")
    herd.until_logged(herd.submit(sys.executable, "-c", CHECKPOINTER, gate.path), "training")
    herd.submit("sh", "-c", "! kill -0 $(cat grandchild)")
    return int((herd.work / "grandchild").read_text())


def test_cancel_lets_a_checkpoint_finish_and_then_kills_what_ignores_it(herd):
    gate = herd.gate()
    grandchild = checkpointing(herd, "4s", gate)
    cancel = herd.popen("cancel", 1)
    wait_until(lambda: "saving" in herd.logs(1))
    gate.open()
    assert cancel.wait() == 0
    assert not alive(grandchild)
    assert herd.logs(1).split() == ["training", "saving", "saved"]
    [job] = herd.json("wait", 1, status=1)
    assert (job["state"], job["exit_code"], job["verdict"]) == ("cancelled", 0, None)
    herd("wait", 2)


def test_the_gpu_is_held_and_cancel_waits_until_the_last_process_has_gone(herd):
    gate = herd.gate()
    gate.open()
    grandchild = checkpointing(herd, "1h", gate)
    cancel = herd.popen("cancel", 1)
    herd.until_logged(1, "saved")
    wait_until(lambda: herd.processes()["job"] == [grandchild])
    assert "held by job 1" in herd.until_waiting(2, "gpus")
    assert cancel.poll() is None
    kill(grandchild)
    assert cancel.wait() == 0
    herd("wait", 2)


def test_a_cancel_that_was_acknowledged_outlasts_the_daemon(herd):
    gate = herd.gate()
    grandchild = checkpointing(herd, "1h", gate)
    cancel = herd.popen("cancel", 1)
    herd.until_logged(1, "saving")
    kill(herd.daemon_pid(), grandchild)
    gate.open()
    assert cancel.wait() == 0
    assert herd.show(1)["state"] == "cancelled"


def test_cancel_leaves_no_descendant_however_it_hides(herd):
    hidden = hiding(herd)
    herd("cancel", 1)
    assert not alive(hidden)
    assert herd.processes()["job"] == []


def test_cancel_ends_a_job_that_keeps_forking(herd):
    script = "trap '' TERM; echo up; for n in $(seq 3000); do setsid sleep 600 & sleep 0.002; done"
    herd.until_logged(herd.submit("sh", "-c", script), "up")
    herd("cancel", 1)
    assert herd.processes()["job"] == []


def test_a_cancelled_job_is_not_retried(herd):
    herd.until_logged(herd.submit("--retries", 3, "sh", "-c", f"echo up; {herd.gate().shell}"), "up")
    [job] = herd.json("cancel", 1)
    assert (job["state"], len(job["attempts"])) == ("cancelled", 1)


@pytest.mark.parametrize("others", [[], ["daemon", "spawner"]], ids=["alone", "with-the-daemon"])
def test_a_killed_keeper_leaves_no_descendant_and_other_jobs_alone(herd, others):
    hidden = hiding(herd)
    [keeper] = herd.processes()["keeper"]
    neighbour = hiding(herd)
    kill(*(pid for role in others for pid in herd.processes()[role]), keeper)
    job = herd.until(1, "failed")
    assert (job["verdict"], "keeper was killed" in job["message"]) == ("lost", True)
    assert not alive(hidden)
    assert alive(neighbour)
    assert herd.show(2)["state"] == "running"


def test_jobs_share_keepers_in_turn_and_a_cancel_never_hits_the_next(herd):
    herd.env["GPUHERD_CPUS"] = "2"
    herd("submit", "--from", "-", input="echo $PPID >>keepers; sleep 0.01\n" * 200)
    # Each cancel falls on a job that runs or is just ending, and no even job gets one.
    while running := [job["id"] for job in herd.json("ls", "--state", "running")]:
        if odd := [job for job in range(running[0], min(running[-1] + 3, 200)) if job % 2]:
            herd("cancel", *odd, status=None)
    jobs = herd.json("wait", *range(2, 201, 2))
    assert {(job["state"], len(job["attempts"])) for job in jobs} == {("succeeded", 1)}
    keepers = (herd.work / "keepers").read_text().split()
    assert len(set(keepers)) < len(keepers)
    wait_until(lambda: not herd.processes()["spare"], "the spares to exit")


def test_a_keeper_told_to_stop_as_in_a_shutdown_ends_its_job(herd):
    hidden = hiding(herd)
    os.kill(*herd.processes()["keeper"], signal.SIGTERM)
    assert herd.until(1, "failed")["verdict"] == "lost"
    assert not alive(hidden)


def test_a_job_that_signals_its_own_group_harms_nothing_else(herd):
    pid = herd.json("daemon", "start")["pid"]
    [job] = herd.json("wait", herd.submit("sh", "-c", "kill -KILL 0"), status=1)
    assert (job["verdict"], job["signal"]) == ("error", signal.SIGKILL)
    assert herd.daemon_pid() == pid
