"""Running a job again by hand, with gpuherd and without."""

import json
import re
import stat
from pathlib import Path

import pytest

SECRET = 'it\'s a "secret"\n$(touch leaked) `touch leaked`'
REPORT = 'printf "%s|" "$(pwd)" "$(umask)" "$TOKEN" "${LATER-unset}" "$@"; exit 4'


@pytest.fixture
def original(herd):
    """The output of job 1, which shows what it inherited and exits 4."""
    folder = herd.work / "it's here"
    folder.mkdir()
    command = ["sh", "-c", REPORT, "sh", "a b", "", "$HOME", b"\xff"]
    herd("wait", herd.submit(*command, cwd=folder, env={"TOKEN": SECRET}, umask=0o27), status=1)
    assert herd.logs(1) == f"{folder}|0027|{SECRET}|unset|a b||$HOME|\udcff|"
    return herd.logs(1)


@pytest.fixture
def trial(herd):
    """A trial of a finished sweep. It prints its argument and its parameters."""
    command = ["sh", "-c", 'echo score=$0; echo "$GPUHERD_PARAMS"', "${params.x}"]
    spec = {"command": command, "method": "random", "metric": {"name": "score"}, "run_cap": 3}
    (herd.work / "sweep.yaml").write_text(json.dumps(spec | {"parameters": {"x": {"min": 0.0, "max": 1.0}}}))
    herd("sweep", "sweep.yaml")
    return herd.json("ls", "--sweep", "s1")[1]


def test_a_replay_repeats_the_job_in_the_foreground_as_a_new_job(herd, original):
    before = herd.show(1)
    assert herd("replay", 1, env={"LATER": "set", "TOKEN": "other"}, status=4).stdout == original
    assert herd.logs(2) == original
    assert herd.show(1) == before


def test_the_printed_script_repeats_the_job_without_gpuherd(herd, original):
    (herd.work / "again.sh").write_text(herd("replay", "--print", 1).stdout, errors="surrogateescape")
    herd("daemon", "stop")
    assert herd.execute(["sh", "again.sh"], env={"LATER": "set"}, status=4).stdout == original
    assert herd.daemon_pid() is None
    assert not list(herd.folder.rglob("leaked"))


def test_the_printed_script_reads_the_environment_from_a_private_file(herd, original):
    script = herd("replay", "--print", 1).stdout
    assert "secret" not in script
    named = [Path(path) for path in re.findall(re.escape(str(herd.state)) + r"[\w./-]+", script)]
    holders = {path for path in named if path.is_file() and b"secret" in path.read_bytes()}
    assert [stat.S_IMODE(path.stat().st_mode) for path in holders] == [0o600]


def test_a_replayed_trial_gets_the_same_parameters_and_leaves_its_sweep_alone(herd, trial):
    sweep, trials = herd.show("s1"), herd.json("ls", "--sweep", "s1")
    output = herd("replay", trial["id"]).stdout
    assert output == herd.logs(trial["id"])
    assert json.loads(output.splitlines()[1]) == trial["params"]
    assert herd.json("show")["sweep"] is None
    assert (herd.show("s1"), herd.json("ls", "--sweep", "s1")) == (sweep, trials)


def test_a_trials_printed_script_gets_the_same_parameters(herd, trial):
    script = herd("replay", "--print", trial["id"]).stdout
    assert herd.execute(["sh", "-c", script]).stdout == herd.logs(trial["id"])


def test_a_replay_does_not_wait_for_what_the_job_waited_for(herd):
    job = herd.submit("--after", herd.submit("false"), "echo", "alone")
    herd.until(job, "cancelled")
    assert herd("replay", job).stdout == "alone\n"


def test_a_replay_of_a_job_that_shared_a_card_has_the_card_to_itself(herd):
    herd.cards("24G")
    herd("wait", herd.submit("--vram", "2G", "true"))
    gate = herd.gate()
    herd.until(herd.submit("--vram", "2G", *gate.command), "running")
    replay = herd.popen("replay", 1)
    assert "job 2" in replay.stderr.readline()
    gate.open()
    assert replay.wait() == 0


@pytest.mark.parametrize("id", ["9", "s1", "first"])
def test_replaying_what_is_not_a_job_is_refused(herd, id):
    assert id in herd("replay", id, status=125).stderr
