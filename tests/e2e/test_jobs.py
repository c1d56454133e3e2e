"""What a job inherits, and how it ends."""

import json
import os
import re
import signal
import sys

import pytest
from harness import alive, wait_until

AWKWARD = ["sh", "-c", "printf '<%s>' \"$@\" >seen", "zero", "two words", "", "$PATH", "?*", "it's"]
AWKWARD_SEEN = "<two words><><$PATH><?*><it's>"


def ended(herd, *arguments, **options):
    """Submits a job, and returns it once it has ended."""
    return herd.json("wait", herd.submit(*arguments, **options), status=None)[0]


def test_a_job_that_succeeds_keeps_its_whole_story(herd):
    assert herd("submit", "echo", "hello").stdout == "1\n"
    job = herd.until(1, "succeeded")
    expected = {"name": "echo", "command": ["echo", "hello"], "folder": str(herd.work), "queue": "default"}
    expected |= {"exit_code": 0, "gpus": [], "metrics": {}, "findings": [], "notes": []}
    expected |= dict.fromkeys(["sweep", "objective", "waiting", "signal", "verdict", "peak_vram_bytes"])
    assert {key: job[key] for key in expected} == expected
    times = [job["submitted_at"], job["started_at"], job["ended_at"]]
    assert times == sorted(times)
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", time) for time in times)
    assert [attempt["started_at"] for attempt in job["attempts"]] == [job["started_at"]]
    assert herd.logs(1) == "hello\n"


@pytest.fixture
def awkward_folder(herd):
    folder = herd.work / "old tries (2nd)"
    folder.mkdir()
    assert ended(herd, "--", *AWKWARD, cwd=folder)["state"] == "succeeded"
    return folder


def test_arguments_reach_the_job_untouched_in_the_callers_folder(awkward_folder):
    assert (awkward_folder / "seen").read_text() == AWKWARD_SEEN


def test_retry_repeats_the_same_arguments_in_the_same_folder(herd, awkward_folder):
    (awkward_folder / "seen").unlink()
    herd("retry", 1)
    assert len(herd.json("wait", 1)[0]["attempts"]) == 2
    assert (awkward_folder / "seen").read_text() == AWKWARD_SEEN


def test_the_command_that_show_prints_can_be_pasted_into_a_shell(herd, awkward_folder):
    herd.execute(["sh", "-c", re.search(r"^Command\W+(.*)$", herd("show", 1).stdout, re.MULTILINE)[1]])
    assert (herd.work / "seen").read_text() == AWKWARD_SEEN


def test_options_after_the_command_belong_to_the_job(herd):
    job = ended(herd, "--name", "mine", "echo", "--name", "theirs", "--json", "--")
    assert job["name"] == "mine"
    assert herd.logs(1) == "--name theirs --json --\n"


def test_bytes_that_are_not_text_survive_in_arguments_variables_and_folders(herd):
    folder = herd.work / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    gate = herd.gate()
    herd.submit(*gate.command)
    script = 'printf "%s|" "$1" "$ODD" "$(basename "$(pwd)")"'
    odd = {"ODD": os.fsdecode(b"\xc3(")}
    job = herd.submit("--after", 1, "sh", "-c", script, "sh", b"\xff\xfe\n", cwd=folder, env=odd)
    herd("daemon", "stop")
    gate.open()
    assert herd.until(job, "succeeded")["command"][-1] == [0xFF, 0xFE, 0x0A]
    assert os.fsencode(herd.logs(job)) == b"\xff\xfe\n|\xc3(|caf\xe9|"
    os.fsencode(herd("ls").stdout + herd("show", job).stdout).decode("utf-8")


def environment_of(herd, id):
    return dict(entry.split("=", 1) for entry in herd.logs(id).split("\0") if entry)


def test_a_job_gets_its_callers_environment_and_not_the_daemons(herd):
    herd("daemon", "start", env={"ONLY_THE_DAEMON": "1"})
    own = {"LINES_OF": "one\ntwo", "EMPTY": "", "EQUATION": "a=b"}
    job = ended(herd, "env", "-0", env=own)
    added = {"GPUHERD_JOB_ID": "1", "GPUHERD_JOB_DIR": job["dir"], "PYTHONUNBUFFERED": "1"}
    added |= {"CUDA_VISIBLE_DEVICES": "", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    seen = environment_of(herd, 1)
    assert herd.environment(own | added).items() <= seen.items()
    assert "ONLY_THE_DAEMON" not in seen


def test_a_callers_own_choice_of_python_buffering_stands(herd):
    ended(herd, "env", "-0", env={"PYTHONUNBUFFERED": ""})
    assert environment_of(herd, 1)["PYTHONUNBUFFERED"] == ""


def test_a_command_is_found_on_its_callers_path(herd):
    herd("daemon", "start")
    (herd.folder / "greet").write_text("#!/bin/sh\necho found\n")
    (herd.folder / "greet").chmod(0o755)
    ended(herd, "greet", env={"PATH": herd.folder})
    assert herd.logs(1) == "found\n"


@pytest.mark.parametrize(("mask", "files", "stack"), [("0027", 300, 4096), ("0002", 900, 6000)])
def test_a_job_gets_its_callers_umask_and_limits(herd, mask, files, stack):
    herd.execute(["sh", "-c", "umask 077; ulimit -Sn 500; ulimit -Ss 5000; gpuherd daemon start"])
    limits = f"umask {mask}; ulimit -Sn {files}; ulimit -Ss {stack}"
    herd.execute(["sh", "-c", f"{limits}; gpuherd submit sh -c 'umask; ulimit -Sn; ulimit -Ss'"])
    herd("wait", 1)
    assert herd.logs(1).split() == [mask, str(files), str(stack)]


def test_a_job_starts_with_three_descriptors_no_input_and_no_signal_held_back(herd):
    ended(herd, "sh", "-c", "ls /proc/$$/fd; cat")
    assert herd.logs(1).split() == ["0", "1", "2"]
    ended(herd, "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")
    assert [int(mask, 16) & 0x7FFFFFFF for mask in herd.logs(2).split()[1::2]] == [0, 0]


def test_a_jobs_own_folder_lasts_across_attempts(herd):
    job = ended(herd, "--retries", 5, "sh", "-c", 'cd "$GPUHERD_JOB_DIR"; echo >>n; test $(wc -l <n) = 3')
    assert job["state"] == "succeeded"
    assert [attempt["verdict"] for attempt in job["attempts"]] == ["error", "error", None]


def test_retries_run_out(herd):
    assert len(ended(herd, "false")["attempts"]) == 1
    job = ended(herd, "--retries", 2, "false")
    assert (job["state"], len(job["attempts"])) == ("failed", 3)


def test_the_last_value_of_each_metric_is_kept(herd):
    job = ended(herd, "printf", 'epoch=1 loss=0.9 acc=0.25\n{"epoch": 2, "loss": 0.5}\n')
    assert (job["metrics"]["loss"], job["metrics"]["acc"]) == (0.5, 0.25)
    assert [report["values"]["loss"] for report in herd.json("metrics", 1)] == [0.9, 0.5]


def test_metrics_appear_while_the_job_runs(herd):
    job = herd.submit("sh", "-c", f"echo loss=0.75; {herd.gate().shell}")
    wait_until(lambda: herd.show(job)["metrics"] == {"loss": 0.75})


def test_an_error_quotes_the_telling_line(herd):
    job = ended(herd, sys.executable, "-c", "print('loading'); {}['learning_rate']")
    assert (job["state"], job["verdict"], job["exit_code"]) == ("failed", "error", 1)
    assert "KeyError: 'learning_rate'" in job["message"]
    assert "KeyError" in herd("ls").stdout


def test_an_end_by_a_signal_names_it(herd):
    job = ended(herd, "sh", "-c", "kill -USR1 $$")
    assert (job["verdict"], job["exit_code"], job["signal"]) == ("error", None, signal.SIGUSR1)
    assert "SIGUSR1" in job["message"]


@pytest.mark.parametrize(
    ("command", "text", "mode", "status", "advice"),
    [
        ("no-such-program", "", 0o644, 127, "no such command"),
        ("echo hello", "", 0o644, 127, "sh -c"),
        ("train", "#!/bin/sh\n", 0o755, 127, "./train"),
        ("./train", "#!/bin/sh\n", 0o644, 126, "chmod +x"),
        ("./train", "#!/bin/sh\r\n", 0o755, 126, "line endings"),
        ("./train", "#!/no/such/python\n", 0o755, 126, "/no/such/python"),
    ],
)
def test_a_command_that_cannot_start_says_how_to_mend_it(herd, command, text, mode, status, advice):
    (herd.work / "train").write_bytes(text.encode())
    (herd.work / "train").chmod(mode)
    job = ended(herd, command)
    assert (job["state"], job["verdict"], job["exit_code"]) == ("failed", "not-started", status)
    assert advice in job["message"]


def test_a_job_whose_folder_has_gone_does_not_start(herd):
    gate, folder = herd.gate(), herd.work / "scratch"
    folder.mkdir()
    job = herd.submit("--after", herd.submit(*gate.command), "true", cwd=folder)
    folder.rmdir()
    gate.open()
    job = herd.until(job, "failed")
    assert job["verdict"] == "not-started"
    assert str(folder) in job["message"]


@pytest.mark.parametrize("trap", ["trap - TERM", "trap '' TERM", "trap 'exit 0' TERM"])
def test_a_job_past_its_time_limit_fails_whatever_it_does_about_it(herd, trap):
    job = ended(herd, "--time", "500ms", "sh", "-c", f"{trap}; {herd.gate().shell}")
    assert (job["state"], job["verdict"]) == ("failed", "timeout")
    assert "--time" in job["message"]
    assert herd.processes()["job"] == []


def test_what_a_job_leaves_behind_is_ended_and_noted(herd):
    job = ended(herd, "sh", "-c", "trap '' TERM; setsid env -i sleep 600 & echo $!")
    assert job["state"] == "succeeded"
    assert not alive(int(herd.logs(1)))
    assert "1 process" in job["notes"][0]


def test_a_job_can_submit_jobs(herd):
    herd.submit("gpuherd", "submit", "--json", "sh", "-c", "echo $GPUHERD_JOB_ID")
    herd("wait", "--all")
    assert json.loads(herd.logs(1))["id"] == 2
    assert herd.logs(2) == "2\n"
