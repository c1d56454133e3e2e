"""The `notify` setting: when its command runs, and that a bad one harms nothing."""

import json
import sys

import pytest
from harness import alive, kill, proc, wait_until
from sweeps import native

RECORD = 'cat >> "$HOME/heard"'


def configure(herd, **settings):
    herd.home.mkdir(exist_ok=True)
    (herd.home / "config.yaml").write_text(json.dumps(settings))


def record(herd):
    return herd.json("daemon", "status")["notify"]


def until_record(herd, **counts):
    return wait_until(lambda: counts.items() <= (now := record(herd)).items() and now, lambda: record(herd))


def heard(herd):
    """All that RECORD was given, once the daemon has stopped."""
    herd("daemon", "stop")
    return [json.loads(line) for line in (herd.folder / "heard").read_text().splitlines()]


def pid_in(path):
    return int(wait_until(lambda: path.exists() and path.read_text()))


def test_a_shell_line_gets_the_event_and_its_text_stays_text(herd):
    name = "$(touch owned) `touch owned` \"'; touch owned"
    herd.env["GPUHERD_NOTIFY"] = (
        'printf "%s\\n" "$GPUHERD_EVENT" "$GPUHERD_EVENT_SUMMARY" > said; '
        f'gpuherd show --json "$GPUHERD_EVENT_ID" > shown; {RECORD}'
    )
    herd("run", "--name", name, "--", "true")
    until_record(herd, succeeded=1)
    shown = herd.show(1)

    (event,) = heard(herd)
    assert event["job"] == shown == json.loads((herd.folder / "shown").read_text())
    assert (herd.folder / "said").read_text() == f"job.ended\nJob 1 ({name}) succeeded.\n"
    assert not list(herd.folder.rglob("owned"))


def test_a_list_of_arguments_inherits_no_descriptor_and_no_signal_mask(herd):
    configure(herd, notify=["sh", "-c", 'echo $$ > pid; exec "$@"', "", "sleep", "600"])
    herd("run", "--", "true")
    pid = pid_in(herd.folder / "pid")
    wait_until(lambda: proc(pid, "comm") == "sleep\n")
    status = dict(line.split(":\t") for line in proc(pid, "status").splitlines() if line.startswith("Sig"))
    # The C library keeps the signals above 31 to itself.
    assert [int(status[mask], 16) & 0x7FFFFFFF for mask in ("SigBlk", "SigIgn")] == [0, 0]
    wait_until(lambda: herd.execute(["ls", f"/proc/{pid}/fd"]).stdout.split() == ["0", "1", "2"])

    herd("daemon", "stop")
    assert not alive(pid) and not herd.processes()["errand"]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["job.finding", "sweep.ended"]),
        ({"notify_trials": True, "notify_on": ["job.ended", "gpu"]}, ["job.ended"] * 3),
    ],
)
def test_a_sweep_speaks_for_its_trials_unless_told_otherwise(herd, settings, expected):
    herd.cards("24G")
    configure(herd, notify=RECORD, idle_after="100ms", **settings)
    until_found = 'until gpuherd show $GPUHERD_JOB_ID | grep -q "unuse[d]:"; do sleep 0.1; done; echo score=1'
    herd("sweep", native(herd, until_found, run_cap=3), "--gpus", 1)
    until_record(herd, succeeded=len(expected), pending=0)
    assert sorted(event["event"] for event in heard(herd)) == expected


def test_stopping_the_daemon_lets_the_last_command_run(herd):
    configure(herd, notify=RECORD)
    herd("run", "--", "true")
    assert [event["job"]["id"] for event in heard(herd)] == [1]


@pytest.mark.parametrize(
    ("command", "trouble"),
    [
        ("echo one; echo no route >&2; exit 7", "it exited with status 7, and last said: no route"),
        (["no-such-notifier"], "cannot run no-such-notifier"),
        ("kill -KILL $$", "it died (Killed)"),
    ],
)
def test_a_failure_is_in_the_log_the_status_and_the_doctor(herd, command, trouble):
    configure(herd, notify=command)
    herd("run", "--", "true")
    until_record(herd, failed=1)
    (check,) = [check for check in herd.json("doctor", status=None) if check["name"] == "notify"]
    assert check["status"] == "warning"
    for text in check["message"], herd("daemon", "status").stderr, (herd.state / "daemon.log").read_text():
        assert f"the command failed for job.ended of 1: {trouble}" in text


def test_one_that_floods_ignores_its_input_and_sigterm_is_ended_with_its_children(herd):
    configure(herd, notify="trap '' TERM; sleep 600 & yes", notify_timeout="300ms")
    herd("run", "--", "true", "x" * 100_000)  # The event is larger than a pipe.
    assert "ended at its time limit of 300ms" in until_record(herd, failed=1)["last_trouble"]
    assert not herd.processes()["job"]
    daemon = herd.daemon_pid()
    assert all(map(alive, proc(daemon, f"task/{daemon}/children").split()))
    assert (herd.state / "daemon.log").stat().st_size < 1000


def test_the_time_limit_outlives_the_daemon(herd):
    configure(herd, notify="echo $$ > pid; exec sleep 600", notify_timeout="3s")
    herd("run", "--", "true")
    daemon, pid = herd.daemon_pid(), pid_in(herd.folder / "pid")
    kill(daemon)
    wait_until(lambda: not alive(pid))


@pytest.mark.limit("`notify` commands at once")
@pytest.mark.limit("Events that wait for `notify`")
def test_a_stuck_command_holds_up_no_job_and_its_queue_is_bounded(herd):
    stuck = herd.gate()
    configure(herd, notify=stuck.command, notify_timeout="1h")
    herd.submit("--cpus", 8, "--", *herd.gate().command)
    herd("submit", "--cpus", 8, "--from", "-", input="true\n" * 1999)
    herd("cancel", "--all")
    herd("run", "--", sys.executable, "-V")

    until_record(herd, pending=4 + 1000, dropped=2001 - 1004)
    assert len(herd.processes()["errand"]) == 4
    assert 0 < (herd.state / "daemon.log").read_text().count("was dropped") < 30


def test_a_wrong_setting_is_refused_by_name(herd):
    configure(herd, notify={"run": "x"}, notify_on="job.done")
    said = herd("ls", status=2).stderr
    assert "notify:" in said and "'job.done' is not a kind of event" in said


def test_a_colon_in_an_unquoted_command_is_named_as_the_fault(herd):
    herd.home.mkdir(exist_ok=True)
    (herd.home / "config.yaml").write_text('notify: echo "done: $X"\n')
    assert "a value with `: ` in it must be in single quotes" in herd("ls", status=2).stderr
