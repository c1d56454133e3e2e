"""Jobs outlive the daemon, no acknowledged request is lost, and no attempt starts twice."""

import json
import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import alive, kill, proc, wait_until
from sweeps import native, start, until_counts

ENDINGS = {
    "stopped": lambda herd: herd("daemon", "stop"),
    "terminated": lambda herd: os.kill(herd.daemon_pid(), signal.SIGTERM),
    "killed": lambda herd: kill(herd.daemon_pid(), *herd.processes()["spawner"]),
}


@pytest.fixture(params=ENDINGS)
def orphaned(herd, request):
    """Job 1 runs with no daemon until this gate opens, and job 2 waits for its core."""
    herd.env["GPUHERD_CPUS"] = "1"
    gate = herd.gate()
    herd.submit("sh", "-c", f"echo loss=2 lr=0.5; {gate.shell}; echo loss=1; exit 6")
    herd.submit("true")
    herd.until_logged(1, "loss=2")
    ENDINGS[request.param](herd)
    wait_until(lambda: set(herd.processes()) == {"keeper", "job"})
    return gate


def check_nothing_was_lost(herd):
    job = herd.until(1, "failed")
    assert (job["exit_code"], job["metrics"], len(job["attempts"])) == (6, {"loss": 1, "lr": 0.5}, 1)
    assert herd.logs(1) == "loss=2 lr=0.5\nloss=1\n"
    herd("wait", 2)


def test_a_new_daemon_adopts_a_running_job_and_counts_what_it_holds(herd, orphaned):
    assert herd.show(1)["state"] == "running"
    herd.until_waiting(2, "cpus")
    orphaned.open()
    check_nothing_was_lost(herd)


def test_a_job_that_ends_with_no_daemon_keeps_its_status_output_and_metrics(herd, orphaned):
    orphaned.open()
    wait_until(lambda: herd.pids() == [])
    check_nothing_was_lost(herd)


def test_an_adopted_job_can_be_cancelled(herd, orphaned):
    pids = herd.processes()["job"]
    assert herd.json("cancel", 1)[0]["state"] == "cancelled"
    assert not any(map(alive, pids))


def test_a_start_that_the_dead_daemon_had_not_stored_is_stored_by_the_next(herd):
    herd.env["GPUHERD_CPUS"] = "1"
    gate = herd.gate()
    herd.submit(*gate.command)
    start(herd, native(herd, f"echo score=1; {gate.shell}", run_cap=1))
    until_counts(herd, "s1", waiting=1)
    herd("daemon", "stop")
    store = herd.state / "store.db"
    before_the_start = store.read_bytes()

    herd.env["GPUHERD_CPUS"] = "2"
    herd.until_logged(2, "score")
    herd("daemon", "stop")
    store.write_bytes(before_the_start)
    until_counts(herd, "s1", waiting=0, running=1)


def test_a_time_limit_holds_with_no_daemon(herd):
    herd.until_logged(herd.submit("--time", "2s", "sh", "-c", f"echo up; {herd.gate().shell}"), "up")
    herd("daemon", "stop")
    wait_until(lambda: herd.pids() == [])
    assert herd.until(1, "failed")["verdict"] == "timeout"


def test_a_killed_spawner_is_replaced(herd):
    gate = herd.gate()
    herd.until_logged(herd.submit("sh", "-c", f"echo up; {gate.shell}"), "up")
    kill(*herd.processes()["spawner"])
    herd("wait", herd.submit("true"))
    gate.open()
    herd("wait", 1)


def test_a_wait_goes_on_through_a_killed_daemon(herd):
    gate = herd.gate()
    client = herd.popen("wait", herd.submit(*gate.command))
    kill(herd.daemon_pid())
    gate.open()
    assert client.communicate() == ("", "")
    assert client.returncode == 0


def test_after_a_reboot_a_running_job_is_lost_and_reused_pids_get_no_signal(herd):
    herd.env["GPUHERD_CPUS"] = "1"
    gate = herd.gate()
    herd.until_logged(herd.submit("sh", "-c", f"echo up; {gate.shell}"), "up")
    herd.submit("true")
    roles = herd.processes()
    for role in ("daemon", "spawner", "sampler", "keeper", "job"):
        kill(*roles[role])

    record = herd.state / "live" / "1.1"
    placed, started = map(json.loads, record.read_text().splitlines())
    # The bystander has both the keeper's pid and the job's mark, so only the boot's id sets it apart.
    # It blocks every signal, so that any which it is sent stays pending.
    command = ["env", "--block-signal", "prlimit", f"--locks={placed['mark']}:", "sleep", 600]
    bystander = herd.spawn(command, env={"GPUHERD_HOME": None})
    wait_until(lambda: proc(bystander.pid, "comm") == "sleep\n")
    placed["boot"], started["keeper"] = "00000000-0000-4000-8000-000000000000", bystander.pid
    record.write_text(f"{json.dumps(placed)}\n{json.dumps(started)}\n")

    job = herd.until(1, "failed")
    assert (job["verdict"], "reboot" in job["message"]) == ("lost", True)
    herd("wait", 2)
    gate.open()
    herd("retry", 1)
    herd("wait", 1)
    status = dict(line.split(":", 1) for line in proc(bystander.pid, "status").splitlines())
    assert (bystander.poll(), int(status["SigPnd"], 16), int(status["ShdPnd"], 16)) == (None, 0, 0)


@pytest.mark.parametrize("damage", ["", "\0" * 500], ids=["emptied", "zeroed"])
def test_a_record_ruined_by_a_power_cut_holds_up_nothing(herd, damage):
    gate = herd.gate()
    herd.until_logged(herd.submit("sh", "-c", f"echo up; {gate.shell}"), "up")
    kill(herd.daemon_pid())
    kill(*herd.pids())
    (herd.state / "live" / "1.1").write_text(damage)
    gate.open()
    [job] = herd.json("wait", 1, status=None)
    assert job["state"] == "succeeded" or job["verdict"] == "lost"
    herd("run", "true")


def test_killing_the_daemon_and_the_spawner_at_random_loses_nothing_and_repeats_nothing(herd):
    jobs, trials, kills = 300, 60, 50
    seed = int(os.environ.get("SEED", "1"))
    print("SEED", seed)
    chance = random.Random(seed)

    herd.env["GPUHERD_CPUS"] = "4"
    command = ["sh", "-c", "echo $GPUHERD_JOB_ID >>ran; sleep 0.1; echo score=$0", "${params.x}"]
    spec = {"command": command, "metric": {"name": "score"}, "run_cap": trials, "concurrency": 1}
    (herd.work / "sweep.yaml").write_text(json.dumps(spec | {"parameters": {"x": {"min": 0.0, "max": 1.0}}}))
    herd("sweep", "--detach", "--seed", seed, "sweep.yaml")

    def submit(number, pause):
        script = f"echo $GPUHERD_JOB_ID >>ran; sleep {pause}; echo number={number}; exit {number % 5}"
        return herd.submit("sh", "-c", script)

    # Each kill lands among a few submissions, so that every one finds work in flight.
    submitted = []
    with ThreadPoolExecutor(3) as pool:
        for _ in range(kills):
            for _ in range(jobs // kills):
                submitted.append(pool.submit(submit, len(submitted), chance.choice([0, 0, 0.01, 0.1])))
            time.sleep(chance.uniform(0, 0.06))
            roles = herd.processes()
            kill(*chance.sample(victims := roles["daemon"] + roles["spawner"], len(victims)))
            submitted[-jobs // kills].result()
            herd("daemon", "start")
    ids = [future.result() for future in submitted]
    herd("wait", "--all", status=None)

    everything = {job["id"]: job for job in herd.json("ls", "--all")}
    assert len(set(ids)) == jobs
    assert len(everything) == jobs + trials
    assert Counter(map(int, (herd.work / "ran").read_text().split())) == dict.fromkeys(everything, 1)
    for number, id in enumerate(ids):
        job = everything.pop(id)
        assert (job["exit_code"], job["metrics"], len(job["attempts"])) == (number % 5, {"number": number}, 1)
    assert all(trial["objective"] == trial["params"]["x"] for trial in everything.values())
    assert herd.show("s1")["state"] == "finished"
    wait_until(lambda: not os.listdir(herd.state / "live"), "the live records to be retired")
