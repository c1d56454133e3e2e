"""The Slurm executor on stand-in commands, which fail and end jobs as a real cluster cannot be made to."""

import contextlib
import itertools
import os
import signal

import pytest
from harness import kill, wait_until
from openapi import Client
from stand_in_slurm import DOWN, LIVE, SUBMIT_LIMIT, TIMED_OUT, Cluster
from sweeps import native, start, trials, until_counts

SLURM = ("--executor", "slurm")
# A lost reply costs two polls, and a failing squeue is asked ever more rarely.
LONG = 150


@pytest.fixture
def slurm(herd):
    cluster = Cluster(herd.folder / "slurm")
    cluster.create(herd.env)
    yield cluster
    for command in ("sbatch", "squeue"):
        cluster.fail(command)
    herd("daemon", "stop", status=None)
    for id in cluster.jobs(*LIVE):
        cluster.end(id, "CANCELLED", signal.SIGKILL)
    wait_until(lambda: not cluster.jobs(*LIVE), "the end of Slurm's jobs")


def gaps(calls):
    return [later["at"] - earlier["at"] for earlier, later in itertools.pairwise(calls)]


def runs(herd):
    return sorted((herd.work / "runs").read_text().split())


def start_jobs(herd, slurm, scripts):
    """Returns each job's id here and in Slurm, once all are under way."""
    ids = []
    for script in scripts:
        job = herd.submit(*SLURM, "--", "sh", "-c", f"echo going; {script}")
        wait_until(lambda: len(slurm.jobs()) > len(ids), "a submission")
        ids.append((job, str(len(ids) + 1)))
    for job, _ in ids:
        herd.until(job, "running")
        herd.until_logged(job, "going")
    return ids


def test_an_overloaded_controller_fails_no_trial_and_repeats_none(herd, slurm):
    gate = herd.gate()
    slurm.fail("sbatch", {"error": TIMED_OUT, "anyway": True}, {"error": TIMED_OUT}, {"error": TIMED_OUT})
    start(herd, native(herd, f"echo $GPUHERD_JOB_ID >>runs; {gate.shell}; echo score=1", run_cap=3), *SLURM)
    wait_until(lambda: herd.show("s1")["counts"].get("running") == 3, "three trials", LONG)
    assert (len(slurm.calls("sbatch")), len(slurm.jobs())) == (5, 3)
    assert all(gap >= least for gap, least in zip(gaps(slurm.calls("sbatch")), (2, 4, 8), strict=False))

    slurm.fail("squeue", {"error": DOWN, "ever": True})
    before = len(slurm.calls("squeue"))
    wait_until(lambda: sum(gaps(slurm.calls("squeue")[before:])) >= 60, "a minute of failures", LONG)
    assert herd.show("s1")["counts"]["running"] == 3
    assert len(slurm.calls("squeue")) - before <= 6
    assert min(gaps(slurm.calls("squeue"))) >= 5

    gate.open()  # Their ends need no controller.
    herd.until("s1", "finished")
    assert [(trial["state"], len(trial["attempts"])) for trial in trials(herd)] == [("succeeded", 1)] * 3
    assert runs(herd) == ["1", "2", "3"]


def test_a_refusal_stops_a_sweep_at_once_with_slurms_words(herd, slurm):
    start(herd, native(herd, run_cap=50), *SLURM, "--slurm-partition", "nowhere")
    assert "invalid partition specified: nowhere" in herd.until("s1", "failed")["message"]
    assert len(slurm.calls("sbatch")) == 1


def until_slurm_job(herd, job, id):
    wait_until(lambda: (herd.show(job)["slurm"] or {}).get("job") == id, lambda: herd.show(job))


def test_a_job_is_shown_with_its_node_and_holds_no_card_of_this_machine(herd, slurm):
    herd.cards("24G")
    job = herd.submit(*SLURM, "--", *herd.gate().command)
    herd.until(job, "running")
    wait_until(lambda: herd.show(job)["slurm"]["gpu_labels"], "its cards")
    shown = herd.show(job)
    assert (shown["gpus"], shown["slurm"]["node"], shown["slurm"]["job"]) == ([], "n1", "1")
    assert "job 1 on node n1, with its GPU 0" in herd("show", job).stdout
    assert "n1 #1" in herd("ls").stdout
    assert herd.json("gpus")["gpus"][0]["jobs"] == []
    with contextlib.closing(Client(herd)) as api:
        api.check(shown, {"$ref": "#/components/schemas/Job"})


def test_a_pending_job_is_taken_back_to_be_paused_or_changed(herd, slurm):
    slurm.set(slots=0)
    job = herd.submit(*SLURM, "--", "true")
    until_slurm_job(herd, job, "1")
    herd("set", job, "--slurm-partition", "long")
    until_slurm_job(herd, job, "2")
    assert list(slurm.jobs(*LIVE)) == ["2"]
    herd("pause", job)
    herd.until_waiting(job, "paused")
    assert not slurm.jobs(*LIVE)
    slurm.set(slots=1)
    herd("resume", job)
    assert len(herd.until(job, "succeeded")["attempts"]) == 1


def test_a_refused_batch_costs_one_call_and_each_job_has_slurms_words(herd, slurm):
    herd("submit", *SLURM, "--slurm-partition", "nowhere", "--array", "1-1000", "--", "true")
    last = herd.until(1000, "failed")
    assert last["verdict"] == "not-started" and "invalid partition specified: nowhere" in last["message"]
    assert len(slurm.calls("sbatch")) == 1


def test_a_sites_advice_to_try_again_does_not_hide_a_refusal(herd, slurm):
    advice = "This partition is temporarily for paying projects. Name one, and try again"
    error = f"{advice}\nsbatch: error: Batch job submission failed: Access/permission denied"
    slurm.fail("sbatch", {"error": error, "ever": True})
    assert advice in herd.until(herd.submit(*SLURM, "true"), "failed")["message"]
    assert len(slurm.calls("sbatch")) == 1


@pytest.mark.parametrize(
    "error",
    [
        SUBMIT_LIMIT,
        "Batch job submission failed: Rate limit exceeded, please retry later",
        "Batch job submission failed: MaxJobCount limit reached",
    ],
    ids=["the user's", "of calls", "the cluster's"],
)
def test_a_submit_limit_is_waited_out(herd, slurm, error):
    slurm.fail("sbatch", {"error": error, "ever": True})
    job = herd.submit(*SLURM, "true")
    wait_until(lambda: error.splitlines()[0] in herd.until_waiting(job, "slurm"), "Slurm's words")
    slurm.fail("sbatch")
    herd.until(job, "succeeded")
    assert len(slurm.jobs()) == 1


@pytest.mark.parametrize("source", ["squeue", "sacct"])
def test_each_of_slurms_ends_is_reported_with_its_cause(herd, slurm, source):
    slurm.set(accounting=source == "sacct", forgets=source == "sacct")
    gate = herd.gate()
    graceful = f"trap 'exit 0' TERM; {gate.shell} & wait"
    late, cancelled, greedy, stranded = start_jobs(herd, slurm, [graceful] * 4)
    slurm.end(late[1], "TIMEOUT")
    slurm.end(cancelled[1], "CANCELLED")
    slurm.end(greedy[1], "OUT_OF_MEMORY", signal.SIGKILL)
    slurm.end(stranded[1], "NODE_FAIL", signal.SIGKILL)

    assert herd.until(late[0], "failed")["verdict"] == "timeout"
    assert "administrator" in herd.until(cancelled[0], "cancelled")["message"]
    assert herd.until(greedy[0], "failed")["verdict"] == "host-oom"
    lost = herd.until(stranded[0], "failed")
    assert lost["verdict"] == "lost" and "node n1" in lost["message"]
    assert bool(slurm.calls("sacct")) == (source == "sacct")


def test_a_job_that_slurm_has_forgotten_does_not_pass_for_a_success(herd, slurm):
    slurm.set(forgets=True)
    [(job, id)] = start_jobs(herd, slurm, [f"trap 'exit 0' TERM; {herd.gate().shell} & wait"])
    slurm.end(id, "TIMEOUT")
    assert herd.until(job, "failed")["verdict"] == "lost"


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["preempted", "node lost"])
def test_a_requeued_job_waits_again_and_takes_its_last_result(herd, slurm, how):
    script = (
        f'[ "$SLURM_RESTART_COUNT" = 1 ] || {{ echo score=1; {herd.gate().shell}; exit 1; }}; echo score=2'
    )
    [(job, id)] = start_jobs(herd, slurm, [script])
    slurm.set(slots=0)
    slurm.end(id, "PENDING", how)
    wait_until(lambda: herd.show(job)["state"] != "running", "the requeue")
    wait_until(lambda: "BeginTime" in herd.until_waiting(job, "slurm"), "Slurm's reason")

    slurm.set(slots=1)
    done = herd.until(job, "succeeded")
    assert (len(done["attempts"]), done["metrics"]["score"], len(slurm.jobs())) == (2, 2, 1)


@pytest.mark.parametrize("slots", [0, 1], ids=["still pending", "long gone"])
def test_a_submission_outlives_the_daemon_that_made_it(herd, slurm, slots):
    slurm.set(slots=slots, forgets=True)
    gate = herd.gate()
    slurm.fail("sbatch", {"anyway": True, "until": str(gate.path), "error": TIMED_OUT})
    job = herd.submit(*SLURM, "--", "sh", "-c", "echo once >>runs")
    wait_until(lambda: slurm.jobs("PENDING" if slots == 0 else "COMPLETED"), "Slurm to have it")
    kill(herd.daemon_pid())
    gate.open()

    if slots == 0:
        wait_until(lambda: "as job 1: Resources" in herd.until_waiting(job, "slurm"), "it to be found")
        slurm.set(slots=1)
    herd.until(job, "succeeded")
    assert (runs(herd), len(slurm.calls("sbatch"))) == (["once"], 1)


def test_a_hung_command_holds_up_no_running_job(herd, slurm):
    gate, hang = herd.gate(), herd.gate()
    for command in ("sbatch", "squeue"):
        slurm.fail(command, {"anyway": True, "until": str(hang.path), "ever": True})
    job = herd.submit(*SLURM, "--", *gate.command)
    herd.until(job, "running")
    wait_until(lambda: slurm.calls("squeue"), "a poll")
    gate.open()
    herd.until(job, "succeeded")
    hang.open()


@pytest.mark.parametrize("reuse", [False, True], ids=["one each", "reuse"])
def test_cancel_leaves_only_the_accounts_other_jobs_in_the_queue(herd, slurm, reuse):
    slurm.set(slots=0)
    herd.execute(["sbatch", "--comment=gpuherd-0.a.1", "--output=/dev/null"], input="exec sleep 600")
    slurm.set(slots=3)
    start(herd, native(herd, herd.gate().shell, run_cap=6, slurm={"reuse": reuse}), *SLURM)
    until_counts(herd, "s1", running=2, waiting=4)
    wait_until(lambda: len(slurm.jobs()) == 7, "six submissions")

    herd("cancel", "s1")
    assert list(slurm.jobs(*LIVE)) == ["1"]
    assert {"4", "5", "6", "7"} <= set(slurm.calls("scancel")[0]["arguments"])


@pytest.mark.parametrize("reuse", [False, True], ids=["one each", "reuse"])
def test_a_pruned_trial_waits_for_no_poll_and_costs_no_allocation(herd, slurm, reuse):
    turn, hang = herd.gate(), herd.gate()
    slurm.fail("squeue", {"anyway": True, "until": str(hang.path), "ever": True})
    bad = f"{turn.shell}; echo epoch=1 score=1; echo epoch=2 score=1; {herd.gate().shell}"
    script = "if [ ${params.x} = 8 ]; then seq -f 'epoch=%g score=8' 6; else " + bad + "; fi"
    keys = {"method": "grid", "parameters": {"x": {"values": [8, 1]}}, "early_terminate": "asha"}
    start(herd, native(herd, script, concurrency=1, slurm={"reuse": reuse}, **keys), *SLURM)
    until_counts(herd, "s1", succeeded=1)
    turn.open()
    # A cancel would wait a minute for `squeue`.
    wait_until(lambda: herd.show("s1")["state"] == "finished", "the sweep's end", 45)
    assert [trial["state"] for trial in trials(herd)] == ["succeeded", "pruned"]
    assert not slurm.calls("scancel")
    hang.open()


def test_an_allocation_that_was_slow_to_stop_a_job_is_not_cancelled_under_the_next(herd, slurm):
    slurm.set(slots=1)
    gate = herd.gate()
    first, second = (herd.submit(*SLURM, "--slurm-reuse", "--", *gate.command) for _ in range(2))
    herd.until(first, "running")
    wait_until(lambda: len(slurm.jobs()) == 2, "two allocations")
    [node] = herd.processes()["node"]
    os.kill(node, signal.SIGSTOP)
    slurm.fail("scancel", {"error": DOWN, "ever": True})
    cancel = herd.popen("cancel", first)
    wait_until(lambda: slurm.calls("scancel"), "the daemon's patience to end", LONG)
    os.kill(node, signal.SIGCONT)
    cancel.wait()
    herd.until(second, "running")

    wait_until(lambda: slurm.calls("scancel")[-1]["arguments"][-1] == "2", "the spare one to be given up")
    slurm.fail("scancel")
    wait_until(lambda: "2" in slurm.jobs("CANCELLED"), "the controller to hear of it")
    gate.open()
    herd.until(second, "succeeded")


def test_a_pool_keeps_its_allocations_across_a_restart_and_gives_up_those_it_never_needed(herd, slurm):
    slurm.set(slots=1)
    gate = herd.gate()
    script = f"echo $GPUHERD_JOB_ID >>runs; {gate.shell}; echo score=1"
    start(herd, native(herd, script, run_cap=8, slurm={"reuse": True}), *SLURM, "--concurrency", 3)
    until_counts(herd, "s1", running=1)
    wait_until(lambda: len(slurm.jobs()) == 3, "three allocations")
    kill(herd.daemon_pid())
    herd.show("s1")
    gate.open()

    herd.until("s1", "finished")
    assert runs(herd) == list("12345678")
    wait_until(lambda: not slurm.jobs(*LIVE), "every allocation to be given back")
    assert [job["state"] for job in slurm.jobs().values()] == ["COMPLETED", "CANCELLED", "CANCELLED"]
    wait_until(lambda: not any((herd.state / "slurm/allocations").iterdir()), "their files to go")


@pytest.mark.parametrize(("options", "tries"), [((), 1), (("--slurm-reuse",), 3)], ids=["one each", "reuse"])
def test_a_node_that_cannot_run_gpuherd_is_not_tried_without_end(herd, slurm, options, tries):
    slurm.set(broken_nodes="exec: gpuherd: not found")
    failed = herd.until(herd.submit(*SLURM, *options, "true"), "failed")
    assert failed["verdict"] == "not-started" and "gpuherd: not found" in failed["message"]
    assert len(slurm.jobs()) == tries


def test_a_job_too_long_for_any_allocation_of_its_pool_is_refused(herd, slurm):
    job = herd.submit(*SLURM, "--slurm-reuse", "--time", "2h", "--slurm-arg=--time=30", "true")
    assert "2h is more than the 30m" in herd.until(job, "failed")["message"]
    assert not slurm.jobs()


def test_options_reach_sbatch_as_text(herd, slurm):
    herd.env["GPUHERD_HOME"] = str(herd.folder / "it's 100%j")
    name = "$(touch x) | %j"
    options = ["--name", name, "--gpus", 2, "--cpus", 64, "--mem", "1.5G", "--time", "10m"]
    options += ["--slurm-partition", "long", "--slurm-gpu-types", "a100,h100", "--slurm-arg=--qos=a b"]
    stray = {"SBATCH_WAIT": 1, "SBATCH_ARRAY_INX": "1-9", "SQUEUE_STATES": "R", "SBATCH_ACCOUNT": "lab"}
    job = herd.submit(
        *SLURM, *options, "--", "sh", "-c", "echo $CUDA_VISIBLE_DEVICES $SBATCH_WAIT", env=stray
    )
    herd.until(job, "succeeded")

    assert herd.logs(job) == "0,1 1\n"
    submission = slurm.submission("1")
    wanted = {"job-name": name, "gres": "gpu:a100:2", "cpus-per-task": "64", "mem": "1536M", "time": "12"}
    assert submission["options"].items() >= (wanted | {"partition": "long", "qos": "a b"}).items()
    assert "100%%j" in submission["options"]["output"]
    assert stray.keys() & submission["environment"].keys() == {"SBATCH_ACCOUNT"}
