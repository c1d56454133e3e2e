"""What a long line costs in memory, and that the short cuts through it lose nothing."""

import re

from harness import proc, wait_until


def anonymous_kib(pid):
    return int(re.search(r"^RssAnon:\s*(\d+)", proc(pid, "status"), re.M)[1])


def hold_the_only_core(herd):
    herd.env["GPUHERD_CPUS"] = "1"
    herd.until(herd.submit("sh", "-c", herd.gate().shell), "running")


def test_a_waiting_job_takes_under_a_kib_which_is_given_back(herd):
    jobs = 10_000
    hold_the_only_core(herd)
    pid = herd.daemon_pid()
    before = anonymous_kib(pid)
    herd("submit", "--from", "-", input="".join(f"python train.py --seed {seed}\n" for seed in range(jobs)))
    wait_until(lambda: anonymous_kib(pid) < before + jobs, lambda: proc(pid, "status"))
    herd("cancel", "--all")
    wait_until(lambda: anonymous_kib(pid) < before + jobs / 5, lambda: proc(pid, "status"))


def test_a_restart_keeps_what_sets_each_job_of_a_submission_apart(herd):
    hold_the_only_core(herd)
    herd("submit", "--from", "-", input='a\nb "c"\n],"options":{}\né\nd\n')
    herd("submit", "--array", "3-6", "e")
    herd("set", 4, "--priority", 2)
    herd("pause", 8)
    before = herd.json("ls", "--state", "waiting")
    herd("daemon", "stop")
    assert herd.json("ls", "--state", "waiting") == before
    assert [job["options"].get("priority") for job in before[:5]] == [None, None, "2", None, None]
    assert [job["array_index"] for job in before[4:]] == [None, 3, 4, 5, 6]


def test_ls_shows_a_running_job_that_is_younger_than_the_waiting_ones_it_leaves_out(herd):
    hold_the_only_core(herd)
    herd("submit", "--from", "-", input="true\n" * 60)
    urgent = herd.submit("--priority", 1, "--name", "urgent", "sh", "-c", herd.gate().shell)
    herd("cancel", 1)
    herd.until(urgent, "running")
    table = herd("ls").stdout
    assert re.search(r"urgent +running", table)
    assert "10 more waiting" in table
    assert "10 more waiting" in herd("ls", "--state", "waiting").stdout
    assert "10 more waiting" in herd("ls", "--queue", "default").stdout
    assert "waiting" not in herd("ls", "--state", "running").stdout
