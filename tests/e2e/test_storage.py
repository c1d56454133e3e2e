"""A damaged or newer database, and a full disk."""

import contextlib
import json
import random
import sqlite3

import pytest
from harness import needs_root, wait_until


@pytest.fixture
def store(herd):
    """The database of a stopped daemon that has run one job."""
    herd("wait", herd.submit("echo", "kept"))
    herd("daemon", "stop")
    return herd.state / "store.db"


def refusal(herd, store):
    """The message with which no daemon starts, once it is checked that the database was left as it was."""
    before = store.read_bytes()
    message = herd("submit", "true", status=1).stderr
    assert {check["name"]: check["status"] for check in herd.json("doctor", status=1)}["daemon"] == "failed"
    assert str(store) in message
    assert store.read_bytes() == before
    assert herd.daemon_pid() is None
    return message


def test_ids_and_history_outlast_the_daemon(herd, store):
    assert herd.submit("true") == 2
    assert (herd.show(1)["state"], herd.logs(1)) == ("succeeded", "kept\n")


def test_a_newer_database_is_refused_untouched(herd, store):
    with contextlib.closing(sqlite3.connect(store)) as database:
        database.execute("PRAGMA user_version = 9999")
    assert "newer" in refusal(herd, store)


DAMAGE = {
    "not-a-database": lambda data: b"these are my notes\n" * 100,
    "cut-short": lambda data: data[:5000],
    "noise-after-the-first-page": lambda data: data[:4096] + random.Random(1).randbytes(len(data) - 4096),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_database_is_refused_untouched_and_works_once_restored(herd, store, damage):
    backup = store.read_bytes()
    store.write_bytes(DAMAGE[damage](backup))
    refusal(herd, store)
    store.write_bytes(backup)
    assert herd.show(1)["state"] == "succeeded"


def test_a_new_database_does_not_mistake_old_logs_for_its_own(herd, store):
    store.rename(store.with_suffix(".aside"))
    job = herd.submit("echo", "fresh")
    herd("wait", job)
    assert herd.logs(job) == "fresh\n"


def submit_until_refused(herd):
    """The database reuses room that it already has, so the first few may still be stored."""
    stored = []
    while (done := herd("submit", "true", "x" * 100_000, status=None)).returncode == 0:
        stored.append(int(done.stdout))
        assert len(stored) < 200
    assert (done.returncode, done.stdout) == (1, "")
    assert "space" in done.stderr or "full" in done.stderr
    return stored


@needs_root
def test_a_full_disk_holds_a_sweep_up_without_using_up_its_trials(herd, disk):
    gate = herd.gate()
    # From the hundredth on, trials wait while the disk fills. They report first, while there is room.
    script = f"echo score=$0; echo $GPUHERD_JOB_ID >>ran; [ $GPUHERD_JOB_ID -lt 100 ] || {gate.shell}"
    spec = {"command": ["sh", "-c", script, "${params.x}"], "method": "random", "metric": {"name": "score"}}
    spec |= {"run_cap": 1000, "concurrency": 2, "parameters": {"x": {"min": 0.0, "max": 1.0}}}
    (herd.work / "sweep.yaml").write_text(json.dumps(spec))
    herd("sweep", "--detach", "sweep.yaml")
    pid = herd.daemon_pid()
    wait_until(lambda: (herd.work / "ran").exists() and "101" in (herd.work / "ran").read_text().split())
    earlier = herd.json("ls", "--state", "succeeded")

    disk.fill()
    gate.open()
    stored = submit_until_refused(herd)

    def ls_gives_the_reason():
        done = herd("ls")
        return "space" in done.stdout + done.stderr or "full" in done.stdout + done.stderr

    wait_until(ls_gives_the_reason)
    assert herd.show("s1")["state"] == "running"
    assert len((herd.work / "ran").read_text().split()) == 101

    disk.free()
    herd("wait", "s1", *stored)
    assert herd.daemon_pid() == pid
    herd("daemon", "stop")
    assert {state: count for state, count in herd.show("s1")["counts"].items() if count} == {
        "succeeded": 1000
    }
    assert herd.json("ls", "--state", "succeeded")[: len(earlier)] == earlier
    assert len(herd.json("ls", "--all")) == 1000 + len(stored), "a refused submission was queued all the same"
    assert len((herd.work / "ran").read_text().split()) == 1000


@needs_root
def test_a_job_that_ends_while_the_disk_is_full_keeps_its_status(herd, disk):
    gate = herd.gate()
    herd.until_logged(herd.submit("sh", "-c", f"echo loss=3; {gate.shell}; exit 9"), "loss")
    disk.fill()
    submit_until_refused(herd)
    gate.open()
    wait_until(lambda: herd.processes()["job"] == [])
    disk.free()
    job = herd.until(1, "failed")
    assert (job["exit_code"], job["metrics"]) == (9, {"loss": 3})


@needs_root
def test_the_job_that_fills_the_disk_can_be_stopped(herd, disk):
    herd.submit("sh", "-c", f"head -c 100M /dev/zero; touch filled; {herd.gate().shell}")
    wait_until((herd.work / "filled").exists)
    herd.popen("cancel", 1)
    wait_until(lambda: herd.processes()["job"] == [], "the job's end", patience=20)
    (herd.state / "jobs/0/1.1.log").write_bytes(b"")
    herd.until(1, "cancelled")


@needs_root
def test_a_first_command_on_a_full_disk_says_so(herd, disk):
    disk.fill()
    message = herd("submit", "true", status=1).stderr
    assert "space" in message or "full" in message
    disk.free()
    herd("wait", herd.submit("true"))
