"""Jobs and sweeps on a real Slurm of the test's own, whose nodes have simulated cards."""

import json
import shutil

import pytest
from cards import CONTEXT
from harness import GIB, GPUHERD, HOLD, PATIENCE, ROOT, kill, shared, wait_until
from sweeps import most_at_once, native, start, trials, until_counts, use_nni, write

SLURM = ("--executor", "slurm")

with_and_without_reuse = pytest.mark.parametrize("reuse", [False, True], ids=["sbatch-each", "reuse"])


@pytest.fixture
def herd(slurm_herd):
    return slurm_herd


def grid(herd, script, values, **keys):
    return native(herd, script, method="grid", parameters={"x": {"values": list(values)}}, **keys)


def submissions(herd):
    """All that Slurm has been given, ended or not."""
    return herd.squeue("--states=all")


def nothing_runs(herd):
    return not {"job", "keeper", "node"} & herd.processes().keys()


# Sweeps


def test_a_real_experiment_runs_unchanged_on_the_cluster(herd):
    sample = shared("samples/resnest")
    use_nni(herd)
    for name in ("config.yml", "search_space.json"):
        shutil.copyfile(sample / name, herd.work / name)
    write(herd, "scripts/train.sh", f'exec python3 "{ROOT}/tests/e2e/large_trial.py"\n')
    herd.env["PYTHONPATH"] = str(ROOT / "sim")
    sweep = herd.json("sweep", "config.yml", *SLURM, "--slurm-gpu-types", "large", "--trials", 4)

    assert (sweep["state"], sweep["counts"]["succeeded"]) == ("finished", 4)
    assert sweep["best"]["objective"] == max(trial["objective"] for trial in trials(herd))
    assert all("nni 3.0" in herd.logs(trial["id"]) for trial in trials(herd))
    assert herd.squeue("--states=all", field="%N") == ["n2"] * 4
    herd.until_queue_is_empty()


@with_and_without_reuse
def test_asha_stops_a_bad_nni_trial_on_its_node(herd, reuse):
    use_nni(herd)
    trial = """
import time, nni
x = nni.get_next_parameter()["x"]
for epoch in range(6 if x > 5 else 2):
    nni.report_intermediate_result(x)
time.sleep(0 if x > 5 else 600)
nni.report_final_result(x)
"""
    write(herd, "trial.py", trial)
    file = grid(
        herd, "python3 trial.py", [8, 1, 9], concurrency=1, early_terminate="asha", slurm={"reuse": reuse}
    )
    sweep = herd.json("sweep", file, *SLURM)

    ends = [(trial["state"], trial["objective"]) for trial in trials(herd)]
    assert ends == [("succeeded", 8), ("pruned", 1), ("succeeded", 9)]
    assert trials(herd)[1]["message"].startswith("Stopped early by ASHA at report 2")
    assert (sweep["state"], sweep["best"]["objective"]) == ("finished", 9)


@with_and_without_reuse
def test_cancelling_a_sweep_leaves_nothing_in_slurm(herd, reuse):
    start(herd, grid(herd, "sleep 600", range(20), concurrency=6, slurm={"reuse": reuse}), *SLURM)
    until_counts(herd, "s1", running=4)
    wait_until(lambda: len(herd.squeue("--states=pending")) == 2, "two pending jobs")
    herd("cancel", "s1")

    herd.until_queue_is_empty()
    wait_until(lambda: {trial["state"] for trial in trials(herd)} == {"cancelled"}, lambda: trials(herd))
    wait_until(lambda: nothing_runs(herd), lambda: dict(herd.processes()))
    assert len(submissions(herd)) == 6


@with_and_without_reuse
def test_no_trial_is_lost_or_repeated_when_the_daemon_is_killed_and_the_controller_restarts(herd, reuse):
    early, late = herd.gate(), herd.gate()
    stay = f"if [ ${{params.x}} -lt 6 ]; then {early.shell}; else {late.shell}; fi"
    script = f"echo ${{params.x}} >> began; {stay}; echo score=${{params.x}}"
    start(herd, grid(herd, script, range(12), concurrency=6, slurm={"reuse": reuse}), *SLURM)
    until_counts(herd, "s1", running=4)
    wait_until(lambda: len(herd.squeue("--states=pending")) == 2, "two pending jobs")

    # The first trials end with neither there to see it, and the next daemon starts with no controller.
    kill(herd.daemon_pid())
    herd.stop_controller()
    early.open()
    wait_until(lambda: len(trials(herd, state="succeeded")) >= 4, lambda: herd.show("s1"))
    wait_until(
        lambda: "Unable to contact slurm controller" in str(herd.json("ls")), lambda: herd("ls").stdout
    )
    herd.start_controller()
    kill(herd.daemon_pid())
    late.open()

    herd("wait", "s1", timeout=3 * PATIENCE)
    ends = [(trial["state"], len(trial["attempts"]), trial["objective"]) for trial in trials(herd)]
    assert ends == [("succeeded", 1, x) for x in range(12)]
    assert sorted(map(int, (herd.work / "began").read_text().split())) == list(range(12))
    assert reuse or len(submissions(herd)) == 12
    herd.until_queue_is_empty()


def test_allocations_run_trial_after_trial_and_are_given_back_when_idle(herd):
    script = "echo $SLURM_JOB_ID >> allocations; echo score=${params.x}"
    herd("sweep", grid(herd, script, range(10), concurrency=2, slurm={"reuse": True}), *SLURM)

    used = (herd.work / "allocations").read_text().split()
    assert len(used) == 10 and len(set(used)) <= 2
    assert most_at_once(trials(herd)) <= 2

    # It takes no daemon to give one back.
    job = herd.submit(*SLURM, "--slurm-reuse", "--", "true")
    herd.until(job, "succeeded")
    kill(herd.daemon_pid())
    herd.until_queue_is_empty()


def test_an_allocation_starts_no_trial_that_would_outlast_it(herd):
    # The first trial stays until its allocation has less left than the second may take.
    left = "$(squeue --noheader --jobs $SLURM_JOB_ID --format %L | tr -d :)"
    stay = f"while [ ${{params.x}} = 1 ] && [ {left} -gt 153 ]; do sleep 0.5; done"
    slurm = {"reuse": True, "args": ["--time=2"]}
    file = grid(herd, f"{stay}; echo score=1", [1, 2], concurrency=1, slurm=slurm, resources={"time": "115s"})
    herd("sweep", file, *SLURM)

    first, second = trials(herd, state="succeeded")
    assert first["slurm"]["job"] != second["slurm"]["job"]


def test_a_trial_that_is_too_big_moves_to_the_next_type_of_card(herd):
    script = f"{' '.join(HOLD)} ${{params.x}}G && echo score=${{params.x}}"
    herd("sweep", grid(herd, script, [2, 12, 30], slurm={"gpu_types": ["small", "large"]}), *SLURM)

    ends = [(job["state"], job["verdict"], len(job["attempts"])) for job in trials(herd)]
    assert ends == [("succeeded", None, 1), ("succeeded", None, 2), ("failed", "too-big", 2)]


def test_a_refusal_shows_slurms_words_and_stops_the_sweep(herd):
    file = grid(herd, "echo score=1", range(20), slurm={"gpu_types": ["huge"]})
    done = herd("sweep", file, *SLURM, status=1)

    assert "Requested node configuration is not available" in " ".join((done.stdout + done.stderr).split())
    # Slurm keeps a record of a submission that it refuses for this reason.
    assert herd.squeue("--states=all", field="%T") == ["FAILED"]


# Jobs


def test_a_job_gets_slurms_cards_and_its_peak_comes_from_the_nodes_driver(herd):
    first, second = herd.gate(), herd.gate()
    options = (*SLURM, "--slurm-gpu-types", "large", "--cpus", 2, "--mem", "1G", "--time", "1h")
    herd.until(herd.submit(*options, "--", *first.command), "running")
    job = herd.submit(*options, "--", *HOLD, "10G", "--until", second.path)

    assert herd.until_logged(job, "GPU-").startswith("GPU-1")
    wait_until(lambda: herd.show(job)["peak_vram_bytes"], lambda: herd.show(job))
    assert herd.squeue(field="%N %C %m %l") == ["n2 2 1G 1:02:00"] * 2
    assert [bool(card["processes"]) for card in json.loads(herd.sim_on("n2", "show"))["cards"]] == [
        False,
        True,
    ]
    second.open()
    ended = herd.until(job, "succeeded")
    assert (ended["slurm"]["node"], ended["slurm"]["gpu_labels"]) == ("n2", ["1"])
    assert ended["peak_vram_bytes"] == 10 * GIB + CONTEXT


def test_slurms_reason_is_why_a_job_waits(herd):
    job = herd.submit(*SLURM, "--slurm-arg=--hold", "--", "true")
    wait_until(lambda: "JobHeldUser" in herd.until_waiting(job, "slurm"), lambda: herd.show(job))
    assert herd.show(job)["attempts"] == []

    herd.slurm("scontrol", "release", *herd.squeue())
    herd.until(job, "succeeded")


def test_a_requeued_job_waits_again_and_reports_its_last_attempt(herd):
    job = herd.submit(*SLURM, "--", "sh", "-c", "mkdir ran && echo first && sleep 600; echo second; exit 3")
    herd.until_logged(job, "first")
    (number,) = herd.squeue()
    herd.slurm("scontrol", "requeue", number)
    herd.until(job, "waiting")

    # Slurm would put it off for two minutes.
    wait_until(lambda: herd.squeue(field="%T") == ["PENDING"], "the requeue")
    herd.slurm("scontrol", "update", f"JobId={number}", "StartTime=now")
    ended = herd.until(job, "failed")
    assert (ended["verdict"], ended["exit_code"], len(ended["attempts"])) == ("error", 3, 2)
    assert herd.logs(job).endswith("second\n")
    assert submissions(herd) == [number]


def test_a_job_that_slurm_ends_has_that_cause_whatever_its_exit_status(herd):
    def running_on(gpu_type):
        options = (*SLURM, "--slurm-gpu-types", gpu_type, "--time", "1h", "--slurm-arg=--no-requeue")
        job = herd.submit(*options, "--", "sh", "-c", "trap 'exit 0' TERM; echo ready; sleep 600 & wait")
        herd.until_logged(job, "ready")
        return herd.show(job)["slurm"]["job"]

    cancelled, late, _ = map(running_on, ["large", "large", "small"])
    herd.slurm("scancel", cancelled)
    herd.slurm("scontrol", "update", f"JobId={late}", "EndTime=now+1")
    herd.slurm("scontrol", "update", "NodeName=n1", "State=down", "Reason=test")

    herd("wait", 1, 2, 3, status=None)
    ends = [(job["state"], job["verdict"]) for job in map(herd.show, (1, 2, 3))]
    assert ends == [("cancelled", None), ("failed", "timeout"), ("failed", "lost")]


# doctor


def slurm_checks(herd, *options, **keywords):
    """The status and message of each, by name."""
    found = herd.json("doctor", *options, status=None, **keywords)
    assert herd.squeue() == []
    return {it["name"]: (it["status"], it["message"]) for it in found if it["name"].startswith("slurm")}


def test_doctor_submits_a_job_only_when_asked_or_when_a_queue_uses_slurm(herd):
    assert (slurm_checks(herd), submissions(herd)) == ({}, [])

    checks = slurm_checks(herd, *SLURM)
    assert [status for status, _ in checks.values()] == ["ok"] * 3

    herd("queue", "add", "big", *SLURM, "--slurm-gpu-types", "large")
    status, message = slurm_checks(herd)["slurm-node"]
    assert status == "ok" and "n2" in message


def test_doctor_finds_a_state_folder_or_a_binary_that_nodes_cannot_see(herd):
    home = {"GPUHERD_HOME": herd.local_disk / "home"}
    status, message = slurm_checks(herd, *SLURM, env=home)["slurm-node"]
    herd("daemon", "stop", env=home)
    assert status == "failed" and f"cannot see {herd.local_disk}/home" in message

    herd.launcher = [shutil.copy(GPUHERD, herd.local_disk)]
    status, message = slurm_checks(herd, *SLURM)["slurm-node"]
    assert status == "failed" and f"cannot see {herd.local_disk}/gpuherd" in message


def test_doctor_names_what_slurm_lacks_or_refuses(herd):
    herd("daemon", "start")
    status, message = slurm_checks(herd, *SLURM, env={"PATH": "/nowhere"})["slurm"]
    assert status == "failed" and "sbatch, squeue" in message

    checks = slurm_checks(herd, *SLURM, "--slurm-partition", "mian")
    assert checks["slurm-part"] == ("failed", "There is no partition mian.")

    status, message = slurm_checks(herd, *SLURM, "--slurm-gpu-types", "huge")["slurm-node"]
    assert status == "failed" and "Requested node configuration is not available" in message
    assert "RUNNING" not in herd.squeue("--states=all", field="%T")


def test_doctor_takes_its_job_back_when_it_has_waited_enough_or_is_interrupted(herd):
    status, message = slurm_checks(herd, *SLURM, "--slurm-arg=--hold", "--timeout", "1s")["slurm-node"]
    assert status == "warning" and "JobHeldUser" in message

    doctor = herd.popen("doctor", *SLURM, "--slurm-arg=--hold")
    wait_until(herd.squeue, "its job")
    doctor.terminate()
    doctor.communicate()
    assert herd.squeue() == []


def test_the_state_folders_name_is_only_text_to_slurm(herd):
    herd.env["GPUHERD_HOME"] = str(herd.home.with_name("it's 100%j"))
    job = herd.submit("--executor", "slurm", "--name", "a|b %x", "echo", "here")
    herd.until(job, "succeeded")
    assert herd.logs(job) == "here\n"


# Mistakes


def test_a_job_that_slurm_will_never_start_says_what_to_change(herd):
    def says(job, words):
        wait_until(lambda: words in herd("show", job).stdout, lambda: herd("show", job).stdout)

    herd.slurm("scontrol", "update", "PartitionName=main", "MaxTime=2:00:00")
    too_long = herd.submit(*SLURM, "--time", "2h", "--", "true")
    too_wide = herd.submit(*SLURM, "--cpus", 99, "--", "true")
    says(herd.submit(*SLURM, "--gpus", 9, "--", "true"), "No node of the partition has")
    says(herd.submit(*SLURM, "--", "true", env={"PATH": str(herd.work)}), "a retry keeps the old PATH")
    says(too_wide, "ask for less")
    says(too_long, "--slurm-arg=--time=2:00:00")
    herd("set", too_long, "--slurm-arg=--time=2:00:00")
    herd("wait", too_long)
