"""The order in which jobs start, and the commands that change it."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import GPUHERD


@pytest.fixture
def gate(herd):
    """Job 1 holds the only core until this opens."""
    herd.env["GPUHERD_CPUS"] = "1"
    gate = herd.gate()
    herd.until(herd.submit(*gate.command), "running")
    return gate


def signing(name):
    return ["sh", "-c", f"echo {name} >>order"]


def order(herd, gate):
    gate.open()
    herd("wait", "--all")
    return (herd.work / "order").read_text().split()


def test_jobs_start_by_priority_then_by_age(herd, gate):
    for name, priority in [("last", -1), ("third", 0), ("first", 5), ("fourth", 0), ("second", 5)]:
        herd.submit("--priority", priority, *signing(name))
    assert order(herd, gate) == ["first", "second", "third", "fourth", "last"]


def test_set_moves_a_waiting_job_up(herd, gate):
    herd.submit(*signing("older"))
    [job] = herd.json("set", herd.submit(*signing("newer")), "--priority", 1, "--name", "urgent")
    assert (job["name"], job["options"]["priority"]) == ("urgent", "1")
    assert order(herd, gate) == ["newer", "older"]


def test_the_queue_and_its_changes_outlast_the_daemon(herd, gate):
    ids = [herd.submit(*signing(name)) for name in "abc"]
    herd("set", ids[2], "--priority", 1)
    herd("pause", ids[0])
    herd("daemon", "stop")
    herd.until_waiting(ids[0], "paused")
    herd("resume", ids[0])
    assert order(herd, gate) == ["c", "a", "b"]


def test_a_paused_job_is_passed_until_it_is_resumed(herd, gate):
    held, other = herd.submit("true"), herd.submit("true")
    assert herd.json("pause", held)[0]["waiting"]["reason"] == "paused"
    gate.open()
    herd("wait", other)
    assert "gpuherd resume" in herd.until_waiting(held, "paused")
    herd("resume", held)
    herd("wait", held)


def test_a_job_that_is_cancelled_while_it_waits_never_runs(herd, gate):
    herd.submit(*signing("kept"))
    [job] = herd.json("cancel", herd.submit(*signing("dropped")))
    assert (job["state"], job["attempts"], job["verdict"]) == ("cancelled", [], None)
    assert order(herd, gate) == ["kept"]


def test_cores_are_budgeted_and_a_small_job_may_pass_a_large_one(herd):
    gate = herd.gate()
    herd.until(herd.submit("--cpus", 6, *gate.command), "running")
    large = herd.submit("--cpus", 3, "true")
    assert herd.until_waiting(large, "cpus") == "needs 3 cores; 2 of 8 free"
    assert "needs 3 cores" in herd("ls").stdout
    herd("wait", herd.submit("--cpus", 2, "true"))
    herd.until_waiting(large, "cpus")
    herd("set", large, "--cpus", 2)
    herd("wait", large)


def test_stated_memory_is_budgeted(herd):
    gate = herd.gate()
    # The budget is the machine's RAM or less, so only a refusal can tell it.
    size = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4
    while herd("submit", "--mem", f"{size}B", *gate.command, status=None).returncode == 2:
        size = size * 3 // 4
    second = herd.submit("--mem", f"{size}B", "true")
    assert "of RAM" in herd.until_waiting(second, "mem")
    herd("wait", herd.submit("true"))
    gate.open()
    herd("wait", second)


def test_a_job_starts_only_after_all_that_it_waits_for(herd):
    gates = [herd.gate(), herd.gate()]
    for gate in gates:
        herd.submit(*gate.command)
    job = herd.submit("--after", "1,2", "true")
    assert herd.until_waiting(job, "after") == "waits for jobs 1 and 2"
    gates[0].open()
    herd("wait", 1)
    assert herd.until_waiting(job, "after") == "waits for job 2"
    gates[1].open()
    herd("wait", job)


def test_a_failure_cancels_the_chain_that_waits_for_it(herd):
    gate = herd.gate()
    herd.submit("sh", "-c", f"{gate.shell}; exit 1")
    for earlier in (1, 2):
        herd.submit("--after", earlier, "touch", "ran")
    gate.open()
    assert "job 2" in herd.until(3, "cancelled")["message"]
    assert "job 1" in herd.show(2)["message"]
    assert not (herd.work / "ran").exists()


def test_a_job_may_wait_for_one_that_has_already_ended(herd):
    herd("wait", herd.submit("true"), herd.submit("false"), status=1)
    herd("daemon", "stop")
    herd.until(herd.submit("--after", 1, "true"), "succeeded")
    herd.until(herd.submit("--after", 2, "true"), "cancelled")


def test_a_failed_attempt_that_is_retried_does_not_cancel_what_waits_for_it(herd, gate):
    flaky = herd.submit("--retries", 1, "sh", "-c", "! mkdir once")
    follower = herd.submit("--after", flaky, "true")
    gate.open()
    herd("wait", follower)


def test_a_list_queues_one_shell_command_a_line(herd):
    (herd.work / "list").write_bytes(b"\xef\xbb\xbfecho a | tr a b\r\n\n  # a remark\necho $GPUHERD_JOB_ID")
    assert herd("submit", "--name", "batch", "--from", "list").stdout == "1\n2\n"
    assert [job["id"] for job in herd.json("submit", "--from", "-", input="true\n")] == [3]
    assert [job["name"] for job in herd.json("wait", 1, 2)] == ["batch", "batch"]
    assert [herd.logs(1), herd.logs(2)] == ["b\n", "2\n"]


def test_five_thousand_waiting_jobs_cost_no_process_or_descriptor(herd):
    herd.env["GPUHERD_CPUS"] = "1"
    herd.launcher = ["prlimit", "--nofile=256:256", GPUHERD]
    herd.until_logged(herd.submit("sh", "-c", f"echo up; exec {herd.gate().shell}"), "up")
    descriptors = f"/proc/{herd.daemon_pid()}/fd"
    processes_before, descriptors_before = herd.pids(), len(os.listdir(descriptors))

    with ThreadPoolExecutor(4) as pool:
        ids = list(pool.map(lambda _: herd.submit("touch", "ran"), range(300)))
    ids += map(int, herd("submit", "--from", "-", input="touch ran\n" * 4700).stdout.split())
    assert sorted(ids) == list(range(2, 5002))
    assert set(herd.pids()) - set(herd.processes()["sampler"]) <= set(processes_before)
    assert len(os.listdir(descriptors)) < descriptors_before + 10

    table = herd("ls").stdout
    assert table.count(" waiting ") == 50
    assert "4950 more waiting" in table
    assert len(herd.json("ls")) == 5001
    herd.until_waiting(5001, "cpus")
    herd("cancel", 2500)
    herd("cancel", "--all")
    assert len(herd.json("ls", "--state", "cancelled")) == 5001
    assert not (herd.work / "ran").exists()
