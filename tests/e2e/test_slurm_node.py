"""What an allocation does on its node. A stand-in Slurm starts nothing, and each test plays its part."""

import json
import os
import signal
import stat
import sys
import time
from pathlib import Path

import pytest
from cards import CONTEXT, failed_allocations, foreign, program
from checkout import make_checkout, put
from harness import GIB, HOLD, alive, kill, wait_until
from stand_in_slurm import Cluster
from sweeps import native, start

SLURM = ("--executor", "slurm")
REUSE = (*SLURM, "--slurm-reuse")
PRINT_ENVIRONMENT = (sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))")


class Nodes:
    def __init__(self, herd):
        self.herd = herd
        self.cluster = Cluster(herd.folder / "slurm")
        self.cluster.create(herd.env, slots=0)

    def until_submitted(self, id=1):
        wait_until(lambda: str(id) in self.cluster.jobs(), f"submission {id}")
        return self.cluster.submission(str(id))

    def start(self, id=1, **variables):
        """Runs a submission's script, with Slurm's variables and these."""
        submission = self.until_submitted(id)
        slurms = {"SLURM_JOB_ID": id, "SLURMD_NODENAME": "n1", "CUDA_VISIBLE_DEVICES": "0"}
        environment = submission["environment"] | slurms | variables
        return self.herd.spawn(["sh", "-c", submission["script"]], env=environment)

    def end(self, state, id=1):
        self.cluster.end(str(id), state)


@pytest.fixture
def nodes(herd):
    return Nodes(herd)


def test_a_job_has_its_submitters_environment_and_the_nodes_own_variables(herd, nodes):
    stale = {
        "SLURM_JOB_ID": "99",
        "SLURM_NTASKS": "8",
        "TMPDIR": "/login",
        "HOSTNAME": "login",
        "MINE": "a b",
    }
    job = herd.submit(*SLURM, "--gpus", 2, "--", *PRINT_ENVIRONMENT, env=stale)
    nodes.until_submitted()
    files = [path for path in (herd.state / "slurm").rglob("*") if path.is_file()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}

    nodes.start(CUDA_VISIBLE_DEVICES="1,3", TMPDIR=herd.work, MINE="another's")
    shown = herd.until(job, "succeeded")
    seen = json.loads(herd.logs(job))
    expected = {"SLURM_JOB_ID": "1", "CUDA_VISIBLE_DEVICES": "1,3", "TMPDIR": str(herd.work), "MINE": "a b"}
    assert (expected | {"HOSTNAME": herd.host}).items() <= seen.items()
    assert "SLURM_NTASKS" not in seen and int(seen["MASTER_PORT"]) > 0
    # This node has no driver.
    assert (shown["slurm"]["gpu_labels"], shown["peak_vram_bytes"], shown["findings"]) == (
        ["1", "3"],
        None,
        [],
    )


def test_a_job_with_no_gpu_sees_none(herd, nodes):
    job = herd.submit(*SLURM, "--gpus", 0, "--", *PRINT_ENVIRONMENT)
    nodes.start(CUDA_VISIBLE_DEVICES=None)
    herd.until(job, "succeeded")
    assert json.loads(herd.logs(job))["CUDA_VISIBLE_DEVICES"] == ""


def test_the_nodes_driver_gives_the_peak_the_findings_and_the_chart(herd, nodes):
    herd.cards("8G", "8G", "8G")
    gate = herd.gate()
    astray = ["env", "CUDA_VISIBLE_DEVICES=1,2", *HOLD, "1G", "--device", 0, "--device", 1]
    job = herd.submit(*SLURM, "--", *astray, "--until", gate.path)
    nodes.start(CUDA_VISIBLE_DEVICES="1")
    wait_until(lambda: herd.show(job)["findings"] and herd.show(job)["peak_vram_bytes"] == GIB + CONTEXT)
    gate.open()
    (finding,) = herd.until(job, "succeeded")["findings"]
    assert "It was given GPU 1" in finding["message"] and "on GPU 2" in finding["message"]
    assert "--fence" not in finding["message"]
    assert str(GIB + CONTEXT) in (herd.state / f"jobs/0/{job}.1.usage").read_text()


def test_a_card_that_fails_explains_the_job_and_ends_the_allocation(herd, nodes):
    herd.cards("8G")
    first = herd.submit(*REUSE, "--", *HOLD, "1G", "--work", "--until", herd.gate().path)
    second = herd.submit(*REUSE, "--", "true")
    node = nodes.start()
    herd.until_logged(first, "GPU-")
    herd.sim("set", 0, "lost=yes")
    assert herd.until(first, "failed")["verdict"] == "gpu-fault"
    assert (node.wait(), herd.show(second)["attempts"]) == (0, [])


def test_a_stranger_on_the_card_explains_an_out_of_memory(herd, nodes):
    herd.cards("8G")
    gate = herd.gate()
    job = herd.submit(*SLURM, "--retries", 0, "--", *HOLD, "4G", "--after", gate.path)
    nodes.start()
    herd.until(job, "running")
    pid = foreign(herd, 0, "memory=6G", f"pid={os.getpid()}")
    gate.open()
    shown = herd.until(job, "failed")
    assert shown["verdict"] == "crowded-out" and str(pid) in shown["message"]


def test_the_node_enforces_the_idle_timeout_with_no_daemon(herd, nodes):
    herd.cards("8G")
    job = herd.submit(*SLURM, "--idle-timeout", "500ms", "--", *herd.gate().command)
    nodes.until_submitted()
    kill(herd.daemon_pid())
    assert nodes.start().wait() == 0
    shown = herd.until(job, "failed")
    assert shown["verdict"] == "timeout" and "--idle-timeout" in shown["message"]


def test_a_driver_that_hangs_keeps_no_job_from_running(herd, nodes):
    herd.cards("8G")
    herd.sim("set", "driver", "hang=yes")
    job = herd.submit(*SLURM, "--", "true")
    assert nodes.start().wait() == 0
    herd.sim("set", "driver", "hang=no")
    herd.until(job, "succeeded")


def test_a_job_is_warned_of_its_time_limit_and_then_ended(herd, nodes):
    script = "trap 'echo saved' USR1; while :; do sleep 0.05; done"
    job = herd.submit(*SLURM, "--time", "3s", "--warn-signal", "USR1@1s", "--", "sh", "-c", script)
    nodes.start()
    assert herd.until(job, "failed")["verdict"] == "timeout"
    assert "saved" in herd.logs(job)


def test_a_trial_runs_its_snapshot_and_reads_its_parameters_as_at_home(herd, nodes):
    script = 'cat "$NNI_SYS_DIR/parameter.cfg" "$WANDB_SWEEP_PARAM_PATH"; echo; echo score=1'
    folder = make_checkout(herd, {"train.sh": script})
    file = native(herd, "sh train.sh", run_cap=1, parameters={"x": {"values": [7]}})
    start(herd, file.rename(folder / file.name), *SLURM, "--snapshot", cwd=folder)
    nodes.until_submitted()
    put(folder, {"train.sh": "exit 1"})
    nodes.start()
    herd.until(1, "succeeded")
    assert '"parameters": {"x":7}' in herd.logs(1) and '{"x": {"value": 7}}' in herd.logs(1)


def test_the_job_of_a_killed_keeper_is_ended_and_lost(herd, nodes):
    job = herd.submit(*SLURM, "--", "sh", "-c", f"echo $$; exec {herd.gate().shell}")
    node = nodes.start()
    pid = int(herd.until_logged(job, "\n"))
    kill(*herd.processes()["keeper"])
    assert "keeper was killed" in herd.until(job, "failed")["message"]
    assert node.wait() == 0 and not alive(pid)


def test_a_job_that_slurms_sigterm_reaches_first_is_no_success(herd, nodes):
    script = "import signal; signal.signal(15, lambda *_: os._exit(0)); print(os.getpid()); time.sleep(600)"
    job = herd.submit(*SLURM, "--", *program(script))
    node = nodes.start()
    pid = int(herd.until_logged(job, "\n"))
    (keeper,) = herd.processes()["keeper"]
    node.send_signal(signal.SIGCONT)
    os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not alive(keeper), "the keeper's end")
    node.terminate()
    node.wait()
    nodes.end("TIMEOUT")
    shown = herd.until(job, "failed")
    assert (shown["verdict"], shown["exit_code"]) == ("timeout", 0)


def test_requeues_that_no_daemon_saw_are_attempts_that_share_a_folder(herd, nodes):
    script = 'echo >>"$GPUHERD_JOB_DIR/runs"; n=$(wc -l <"$GPUHERD_JOB_DIR/runs"); echo run $n'
    job = herd.submit(*SLURM, "--", "sh", "-c", f"{script}; [ $n = 3 ] || {herd.gate().shell}")
    nodes.until_submitted()
    kill(herd.daemon_pid())
    for restarts, number in enumerate((signal.SIGTERM, signal.SIGKILL)):
        node = nodes.start(SLURM_RESTART_COUNT=restarts)
        log = herd.state / f"jobs/0/{job}.{restarts + 1}.log"
        wait_until(lambda log=log: log.exists() and "run" in log.read_text(), "the job's output")
        node.send_signal(number)
        wait_until(lambda: not herd.pids(), "the end of the job")
    assert nodes.start(SLURM_RESTART_COUNT=2).wait() == 0
    assert len(herd.until(job, "succeeded")["attempts"]) == 3
    assert [herd.logs(job, "--attempt", n).split()[:2] for n in (1, 2, 3)] == [["run", n] for n in "123"]


def test_a_reused_allocation_leaves_nothing_of_one_job_for_the_next(herd, nodes):
    litter = f'mkdir "$RAY_TMPDIR"; setsid {herd.gate().shell} & echo $! "$RAY_TMPDIR" >litter'
    herd.submit(*REUSE, "--", "sh", "-c", litter, env={"MINE": "1"})
    check = 'read pid folder <litter && ! kill -0 $pid && [ ! -e "$folder" ] && [ -z "$MINE" ]'
    second = herd.submit(*REUSE, "--", "sh", "-c", check)
    nodes.start()
    assert herd.until(second, "succeeded")["slurm"]["job"] == "1"


def test_a_reused_allocation_waits_until_the_driver_has_freed_the_last_jobs_memory(herd, nodes):
    herd.cards("8G", "release=1s")
    jobs = [herd.submit(*REUSE, "--retries", 0, "--", *HOLD, "6G") for _ in range(2)]
    nodes.start()
    herd("wait", *jobs)
    assert failed_allocations(herd) == 0


def test_a_reused_allocation_starts_no_job_that_would_outlast_it(herd, nodes):
    first, second = (herd.submit(*REUSE, "--time", "10m", "--", "true") for _ in range(2))
    wait_until(lambda: len(list(herd.state.glob("slurm/boxes/*/*.*"))) == 2, "both orders")
    assert nodes.start(SLURM_JOB_END_TIME=int(time.time()) + 300).wait() == 0
    herd.until(first, "succeeded")
    assert herd.show(second)["attempts"] == []


def test_allocations_with_no_daemon_run_each_order_once_and_give_themselves_back(herd, nodes):
    jobs = [herd.submit(*REUSE, "--", "sh", "-c", "echo $GPUHERD_JOB_ID >>runs") for _ in range(12)]
    wait_until(lambda: len(list(herd.state.glob("slurm/boxes/*/*.*"))) == len(jobs), "all orders")
    nodes.until_submitted()
    kill(herd.daemon_pid())
    rivals = [nodes.start(SLURM_JOB_ID=id) for id in (1, 101, 102)]
    assert [node.wait() for node in rivals] == [0, 0, 0]
    assert sorted(map(int, (herd.work / "runs").read_text().split())) == jobs
    herd("wait", *jobs)


def test_a_node_waits_for_an_order_that_arrives_in_part(herd, nodes):
    job = herd.submit(*SLURM, "--", "true")
    nodes.until_submitted()
    (order,) = herd.state.glob("slurm/orders/*")
    whole = order.read_bytes()
    order.write_bytes(whole[:100])
    node = nodes.start()

    def reads():
        return int(Path(f"/proc/{node.pid}/io").read_text().partition("syscr:")[2].split()[0])

    wait_until(lambda: reads() > 100, "several tries")
    assert not any(herd.state.glob("slurm/taken/*"))
    order.write_bytes(whole)
    herd.until(job, "succeeded")
