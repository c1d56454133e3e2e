"""Help, JSON, and the commands that look at jobs: ls, show, logs, wait and doctor."""

import json
import os
import re
import shlex
import signal
import sys

import pytest
from shell import Shell

COMMANDS = ["run", "submit", "sweep", "attach", "ls", "show", "logs", "metrics", "wait", "cancel"]
COMMANDS += ["retry", "set", "pause", "resume", "replay", "export", "queue", "drain", "undrain"]
COMMANDS += ["gpus", "top", "portal", "events", "nni", "clean", "doctor", "daemon"]
COMMANDS += ["completion", "manual", "schema"]


def ids(jobs):
    return [job["id"] for job in jobs]


def test_the_overview_lists_every_command(herd):
    assert re.findall(r"^  (\w+)  +[A-Z]", herd("--help").stdout, re.MULTILINE) == COMMANDS
    assert herd(status=2).stderr == herd("--help").stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_that_uses_real_options_and_starts_no_daemon(herd, command):
    options, examples = re.split(r"Examples?:\n", herd(command, "--help").stdout)
    assert "--json" in options
    assert f"gpuherd {command}" in examples
    for example in examples.splitlines():
        for word in shlex.split(example.partition(" -- ")[0], comments=True):
            assert not word.startswith("--") or word in options
    assert not herd.home.exists()


def test_every_command_prints_json(herd):
    gate = herd.gate()
    assert herd.json("--version")["version"] == herd.json("daemon", "start")["version"]
    assert herd.json("submit", "sh", "-c", f"echo loss=2; {gate.shell}")["id"] == 1
    assert herd.json("submit", "--after", 1, "true")["state"] == "waiting"
    for command in [["pause"], ["resume"], ["set", "--priority", 3], ["cancel"], ["retry"]]:
        assert ids(herd.json(*command, 2)) == [2]
    gate.open()
    assert ids(herd.json("wait", 1, 2)) == ids(herd.json("ls")) == [1, 2]
    assert herd.json("show")["id"] == 2
    assert herd.json("logs", 1) == [{"id": 1, "attempt": 1, "text": "loss=2\n"}]
    assert herd.json("metrics", 1)[0]["values"] == {"loss": 2}
    assert json.loads(herd("run", "--json", "true").stderr)["id"] == 3
    assert json.loads(herd("replay", "--json", 2).stderr)["id"] == 4
    assert "true" in herd.json("replay", "--print", 2)["script"]
    assert herd.json("ls", "--sweeps") == []
    assert herd.json("gpus")["driver"]["state"] == "absent"
    assert {"name", "status", "message", "mend"} == herd.json("doctor")[0].keys()
    assert herd.json("daemon", "status")["pid"] == herd.json("daemon", "stop")["pid"]
    assert herd.json("daemon", "stop") is None


def test_ls_shows_unfinished_and_recent_jobs_unless_asked_for_more(herd):
    herd.env["GPUHERD_CPUS"] = "2"
    assert herd.json("ls") == []
    herd.submit("--name", "long one", *herd.gate().command)
    herd("wait", *herd("submit", "--from", "-", input="false\n" + "true\n" * 24).stdout.split(), status=1)
    assert ids(herd.json("ls")) == [1, *range(7, 27)]
    assert ids(herd.json("ls", "--all")) == list(range(1, 27))
    assert ids(herd.json("ls", "--state", "failed")) == [2]
    header, first, *_ = herd("ls").stdout.splitlines()
    assert header.split() == ["ID", "NAME", "STATE", "GPU", "MEMORY", "TIME", "NOTE"]
    assert re.match(r" *1 +long one +running ", first)


def test_ls_points_to_show_only_when_it_has_cut_something(herd):
    herd.submit("--cpus", 8, *herd.gate().command)
    reason = herd.until_waiting(herd.submit("--name", "a name of some length, to take room", "true"), "cpus")
    with Shell(herd) as shell:
        wide = shell.run("gpuherd ls")
        shell.resize(24, 80)
        narrow = shell.run("gpuherd ls")
    assert reason in wide and "gpuherd show" not in wide
    assert reason not in narrow and "gpuherd show ID" in narrow


def test_show_keeps_progress_apart_from_metrics(herd):
    herd("run", "echo", "Epoch 3/3 loss=0.5")
    assert re.search(r"^Progress +step 3 of 3\nMetrics +loss=0.5$", herd("show").stdout, re.MULTILINE)


def test_a_jobs_words_cannot_steer_the_terminal_through_ls_or_show(herd):
    job = herd.submit("--name", "a\x1b[2Jb\nc", "sh", "-c", "echo 'Error: \x1b]0;title\a'; exit 1")
    text = herd("wait", job, status=1).stderr + herd("ls").stdout + herd("show", job).stdout
    assert not set("\x1b\a") & set(text)
    assert len(herd("ls").stdout.splitlines()) == 2


def test_logs_gives_both_streams_byte_for_byte(herd):
    script = "import os; os.write(1, bytes(range(256))); os.write(2, b'\\r\\n'); os.write(1, b'end')"
    herd("wait", herd.submit(sys.executable, "-c", script))
    assert os.fsencode(herd("logs").stdout) == bytes(range(256)) + b"\r\nend"


@pytest.mark.parametrize(("lines", "first"), [(0, 100_001), (3, 99_998), (70_000, 30_001), (200_000, 1)])
def test_tail_gives_the_last_lines(herd, lines, first):
    herd("wait", herd.submit("seq", 100_000))
    assert herd.logs(1, "--tail", lines).split() == [str(number) for number in range(first, 100_001)]


def test_following_waits_for_the_start_prints_as_it_comes_and_returns_at_the_end(herd):
    start, end = herd.gate(), herd.gate()
    job = herd.submit("--after", herd.submit(*start.command), "sh", "-c", f"echo one; {end.shell}; echo two")
    follower = herd.popen("logs", "-f", job)
    assert "has not started" in follower.stderr.readline()
    start.open()
    assert follower.stdout.readline() == "one\n"
    herd("daemon", "stop")
    end.open()
    assert follower.stdout.read() == "two\n"
    assert follower.wait() == 0


def test_each_attempt_has_its_own_log_and_following_goes_through_them(herd):
    gate = herd.gate()
    script = f"echo >>n; wc -l <n; {gate.shell}; exit 1"
    follower = herd.popen("logs", "-f", herd.submit("--retries", 1, "sh", "-c", script))
    assert follower.stdout.readline() == "1\n"
    gate.open()
    assert follower.stdout.read() == "2\n"
    assert [herd.logs(1, "--attempt", 1), herd.logs(1)] == ["1\n", "2\n"]


def test_a_command_whose_reader_has_gone_ends_quietly(herd):
    herd("wait", herd.submit("seq", 1_000_000))
    logs = herd.popen("logs")
    logs.stdout.close()
    assert (logs.wait(), logs.stderr.read()) == (-signal.SIGPIPE, "")


def test_waits_status_tells_success_from_failure_and_from_running_out_of_time(herd):
    good, bad, slow = herd.submit("true"), herd.submit("false"), herd.submit(*herd.gate().command)
    assert herd("wait", good).stderr == ""
    assert f"job {bad} failed (error)" in herd("wait", good, bad, status=1).stderr
    assert "timed out" in herd("wait", slow, "--timeout", "50ms", status=124).stderr
    assert ids(herd.json("wait", good, slow, "--timeout", "0s", status=124)) == [good]
    herd("wait", "--all", "--timeout", "50ms", status=124)
    herd("cancel", slow)
    assert "cancelled" in herd("wait", slow, status=1).stderr


def test_waiting_for_all_does_not_judge_what_had_ended_before(herd):
    herd("wait", "--all")
    herd("wait", herd.submit("false"), status=1)
    herd("wait", "--all")


def test_cancelling_a_job_that_has_ended_changes_nothing(herd):
    [job] = herd.json("wait", herd.submit("true"))
    assert herd.json("cancel", 1) == []
    assert herd.show(1) == job


def test_retry_keeps_the_earlier_attempts_and_clears_the_verdict(herd):
    herd("wait", herd.submit("test", "-e", "mended"), status=1)
    (herd.work / "mended").touch()
    herd("retry", 1)
    [job] = herd.json("wait", 1)
    assert (job["verdict"], job["exit_code"]) == (None, 0)
    assert [attempt["verdict"] for attempt in job["attempts"]] == ["error", None]


def test_doctor_passes_a_machine_without_a_gpu_with_a_warning(herd):
    checks = {check["name"]: check["status"] for check in herd.json("doctor")}
    assert checks["driver"] == "warning"
    assert {checks[name] for name in ("daemon", "settings", "state-folder", "kernel")} == {"ok"}
    assert "Mend:" in herd("doctor").stdout


def test_doctor_warns_of_settings_that_the_daemon_has_not_read(herd):
    def status():
        return next(check["status"] for check in herd.json("doctor") if check["name"] == "settings")

    assert status() == "ok"
    (herd.home / "config.yaml").write_text("notify: 'true'")
    assert status() == "warning"
    herd("daemon", "stop")
    assert status() == "ok"


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["ls", "s1"], "gpuherd ls --sweep s1"),
        (["ls", "7"], "gpuherd show 7"),
        (["events", "--only", "job.failed"], "use job.ended"),
        (["events", "--only", "sweep.failed"], "use sweep.ended"),
        (["portal", "--host", "example"], "ssh -L"),
        (["metrics", "."], "A folder stands for the TensorBoard files"),
    ],
)
def test_a_likely_guess_is_pointed_to_what_works(herd, words, advice):
    assert advice in herd(*words, status=None).stderr
