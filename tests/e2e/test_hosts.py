"""One home on two machines, and what `doctor` says about the host."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import GPUHERD, Herd, kill, needs_root, proc


def skip_without(herd, *command):
    if shutil.which(command[0]) is None or herd.execute(command, status=None).returncode != 0:
        pytest.skip(f"needs `{' '.join(command)}` to work")


@pytest.fixture
def other(herd):
    """A second machine with the same home. It has its own name and its own cards, but shares the kernel."""
    skip_without(herd, "unshare", "--uts", "true")
    other = Herd(herd.folder / "other")
    other.host = "the-other-host"
    other.env["GPUHERD_HOME"] = herd.env["GPUHERD_HOME"]
    other.launcher = ["unshare", "--uts", "sh", "-c", f'hostname {other.host} && exec "$@"', "sh", GPUHERD]
    herd.cards("24G")
    other.cards("12G", "12G")
    yield other
    for host in (herd, other):
        host("cancel", "--all")
        host("daemon", "stop")
    other.close()


@needs_root
def test_two_hosts_with_one_home_run_their_own_queues_on_their_own_gpus(herd, other):
    def work(host):
        ids = [host.submit("uname", "-n") for _ in range(15)]
        host("wait", *ids)
        host("daemon", "stop")
        return ids, {host.logs(id).strip() for id in ids}, len(host.json("gpus")["gpus"])

    with ThreadPoolExecutor(2) as pool:
        ours, theirs = pool.map(work, [herd, other])
    assert ours == (list(range(1, 16)), {herd.host}, 1)
    assert theirs == (list(range(1, 16)), {other.host}, 2)


@needs_root
def test_a_host_takes_anothers_daemon_and_jobs_neither_for_its_own_nor_for_dead(herd, other):
    gate = herd.gate()
    herd.until_logged(herd.submit("sh", "-c", f"echo up; {gate.shell}"), "up")
    assert other.daemon_pid() is None
    kill(herd.daemon_pid())
    assert other.json("ls", "--all") == []
    assert other.json("cancel", "--all") == []
    other("run", "--gpus", 2, "true")
    other("daemon", "stop")
    assert herd.show(1)["state"] == "running"
    gate.open()
    assert len(herd.json("wait", 1)[0]["attempts"]) == 1


def check_under(herd, wrapper, name):
    """One of doctor's checks, with the command alone run under `wrapper`."""
    herd("daemon", "start")
    checks = json.loads(herd.execute([*wrapper, GPUHERD, "doctor", "--json"]).stdout)
    return next(check for check in checks if check["name"] == name)


def test_doctor_says_how_to_move_the_state_when_the_kernel_calls_its_file_system_nfs(herd):
    # No server takes part: strace writes NFS's magic number into the answer of each statfs call.
    strace = ["strace", "-o", "/dev/null", "-e", "inject=statfs:poke_exit=@arg2=6969000000000000"]
    skip_without(herd, *strace, "true")
    check = check_under(herd, strace, "file-system")
    assert (check["status"], "NFS" in check["message"]) == ("warning", True)
    assert "XDG_STATE_HOME" in check["mend"]


@needs_root
@pytest.mark.parametrize(("setting", "status"), [("yes", "warning"), ("no", "ok")])
def test_doctor_warns_when_logging_out_would_kill_the_jobs(herd, setting, status):
    skip_without(herd, "unshare", "--mount", "true")
    if "/user@" in proc("self", "cgroup"):
        pytest.skip("needs to run outside the account's own systemd, where logind's setting does not decide")
    (herd.work / "zz.conf").write_text(f"[Login]\nKillUserProcesses={setting}\nKillExcludeUsers=\n")
    # The mount is private to this one command, so the machine's own settings do not change.
    drop_ins = "/run/systemd/logind.conf.d"
    script = f'mount -t tmpfs tmpfs /run && mkdir -p {drop_ins} && cp zz.conf {drop_ins} && exec "$@"'
    check = check_under(herd, ["unshare", "--mount", "sh", "-c", script, "sh"], "logout")
    assert check["status"] == status
    assert ("loginctl enable-linger" in (check["mend"] or "")) == (status == "warning")
