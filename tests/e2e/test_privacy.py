"""Only the owner can submit, read or cancel, and a job's environment never comes back."""

import json
import stat
import sys
import tempfile
from pathlib import Path

import pytest
import wire
from harness import needs_root

NOBODY = 65534

# The interpreter may lie where the other account cannot read, so it changes account after its imports.
AS_NOBODY = f"""
import os, socket, sys
os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY})
"""
ASK = """
link = socket.socket(socket.AF_UNIX)
link.connect(sys.argv[1])
print("connected", flush=True)
try:
    link.sendall(sys.stdin.buffer.read())
    sys.stdout.buffer.write(link.recv(65536))
except ConnectionError:
    pass
"""


@pytest.fixture
def public(herd):
    """A daemon with a running job, whose home is in a folder that every account can enter."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        herd.env["GPUHERD_HOME"] = folder
        herd.until_logged(herd.submit("sh", "-c", f"echo private; {herd.gate().shell}", umask=0), "private")
        yield herd
        herd.close()


def as_nobody(herd, script, *arguments, **options):
    return herd.execute([sys.executable, "-c", AS_NOBODY + script, *arguments], **options)


def test_the_state_folder_is_private_whatever_the_umask(herd):
    herd("run", "true", umask=0)
    assert stat.S_IMODE(herd.state.stat().st_mode) == 0o700


@needs_root
def test_another_account_can_neither_connect_nor_read(public):
    as_nobody(public, "os.listdir(sys.argv[1])", public.home)
    assert "PermissionError" in as_nobody(public, ASK, public.state / "socket", status=1).stderr
    for path in (public.state / "store.db", public.show(1)["log"]):
        assert "PermissionError" in as_nobody(public, "os.open(sys.argv[1], 0)", path, status=1).stderr


@needs_root
def test_another_account_gets_no_answer_even_if_the_folder_is_opened_up(public):
    for path in (public.state.parent, public.state, public.state / "socket"):
        path.chmod(0o777)
    for request in (wire.message("GET", "/v1/jobs"), wire.message("POST", "/v1/cancel", {"all": True})):
        answer = as_nobody(public, ASK, public.state / "socket", input=request).stdout
        assert answer.startswith("connected\n")
        assert "200 OK" not in answer
    assert public.show(1)["state"] == "running"
    assert "chmod 700" in public("doctor").stdout


def test_the_environment_appears_in_no_reply(herd):
    herd.cards("24G")
    herd.env["API_TOKEN"] = "hunter-two"
    spec = {"command": ["echo", "loss=1"], "method": "grid", "parameters": {"x": {"values": [1, 2]}}}
    (herd.work / "sweep.yaml").write_text(json.dumps(spec))
    lines = [
        "submit true",
        "submit no-such-program",
        "run false",
        "sweep sweep.yaml",
        "wait --all",
        "ls --all",
    ]
    lines += ["show 1", "show 2", "show 4", "show s1", "ls --sweeps", "export s1", "retry 1", "replay 3"]
    lines += ["replay --print 1", "replay --print 4", "gpus", "doctor", "daemon status", "cancel --all"]
    said = []
    for command, *rest in map(str.split, lines):
        for form in ([], ["--json"]):
            done = herd(command, *form, *rest, status=None)
            said += [done.stdout, done.stderr]
    for route in ["daemon", "gpus", "jobs?all=1", "jobs/1", "sweeps", "sweeps/s1"]:
        status, answer = wire.request(herd, "GET", f"/v1/{route}")
        assert status == 200
        said.append(json.dumps(answer))
    said.append((herd.state / "daemon.log").read_text())
    assert not [text for text in said if "hunter-two" in text]


def test_a_refusal_does_not_quote_the_environment(herd):
    herd("daemon", "start")
    body = wire.submission(herd, ["true"])
    body["context"]["environment"].append("TOKEN=hunter-two\0")
    status, answer = wire.request(herd, "POST", "/v1/jobs", body)
    assert status == 400
    assert "hunter-two" not in answer["error"]
