"""The user unit, under a real `systemd --user` that sees none of this machine's units."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import alive, kill, proc, wait_until
from installing import documented, from_deb, from_tarball

# In a mount namespace, moves into a new control group and runs the manager as the account.
MANAGER = """
set -e
mount -t tmpfs none /run
mkdir -p /run/systemd/system /run/units
cp /usr/lib/systemd/user/*.target /usr/lib/systemd/user/systemd-exit.service /run/units
mount --bind /run/units /usr/lib/systemd/user
mount -t tmpfs none /etc/systemd
echo $$ > "$0/cgroup.procs"
exec unshare --cgroup sh -ec '
  mount -t cgroup2 none /sys/fs/cgroup
  exec setpriv --reuid=$0 --regid=$0 --clear-groups --pdeathsig=KILL /lib/systemd/systemd --user' "$1"
"""


def own_control_group():
    mounts = [line.split() for line in proc("self", "mounts").splitlines()]
    top = next((fields[1] for fields in mounts if fields[2] == "cgroup2"), None)
    if not top or not shutil.which("systemctl"):
        pytest.skip("needs systemd and cgroup2")
    return Path(top + proc("self", "cgroup").partition("0::")[2].strip())


class Manager:
    def __init__(self, user):
        self.user = user
        self.group = own_control_group() / f"gpuherd-test-{os.getpid()}"
        self.group.mkdir()
        for path in (self.group, *self.group.glob("cgroup.*")):
            os.chown(path, user.uid, user.uid)
        runtime = user.folder / "run"
        user.execute(["mkdir", "--mode=700", runtime])
        user.env["XDG_RUNTIME_DIR"] = str(runtime)
        bare = {"PATH": "/usr/bin:/bin", "SYSTEMD_GENERATOR_PATH": "/nonexistent"}
        self.process = subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", MANAGER, self.group, str(user.uid)], env=user.environment(bare)
        )

    def __call__(self, *arguments, **options):
        enter = ["nsenter", f"--target={self.process.pid}", "--mount", "--cgroup"]
        account = [f"--setuid={self.user.uid}", f"--setgid={self.user.uid}"]
        command = [*enter, *account, "systemctl", "--user", *arguments]
        return self.user.execute(command, user=0, group=0, **options).stdout.strip()

    def until_it_has_a_daemon(self, other_than=None):
        def daemon():
            pid = int(self("show", "--value", "--property=MainPID", "gpuherd"))
            return pid not in (0, other_than) and pid

        pid = wait_until(daemon, lambda: self("status", "gpuherd", status=None))
        assert self.user.processes()["daemon"] == [pid] and "/gpuherd.service\n" in proc(pid, "cgroup")
        return pid

    def close(self):
        self.process.terminate()
        self.process.wait()
        for group, _, _ in os.walk(self.group, topdown=False):
            kill(*map(int, Path(group, "cgroup.procs").read_text().split()))
            wait_until(lambda group=group: "populated 0" in Path(group, "cgroup.events").read_text())
            os.rmdir(group)


@pytest.fixture
def systemctl(user):
    from_tarball(user)
    manager = Manager(user)
    try:
        wait_until((user.folder / "run/systemd/private").exists, "the manager")
        yield manager
    finally:
        manager.close()


def test_a_job_outlives_every_end_of_the_daemon(user, server, systemctl):
    systemctl(*documented("systemctl --user enable").split()[2:])
    assert (user.folder / ".config/systemd/user/default.target.wants/gpuherd.service").exists()
    daemon = systemctl.until_it_has_a_daemon()
    gate = server.gate()
    job = server.holding(user, gate, "1G")
    (keeper,) = user.processes()["keeper"]
    assert "/gpuherd.service\n" in proc(keeper, "cgroup")

    for end in (lambda _: systemctl("restart", "gpuherd"), kill, lambda _: user("daemon", "stop")):
        end(daemon)
        daemon = systemctl.until_it_has_a_daemon(other_than=daemon)

    systemctl("stop", "gpuherd")
    assert not alive(daemon) and alive(keeper)
    assert systemctl("is-active", "gpuherd", status=3) == "inactive"
    gate.open()
    assert len(user.until(job, "succeeded")["attempts"]) == 1


def test_the_unit_takes_over_from_a_daemon_that_a_command_started_and_waits_on(user, server, systemctl):
    gate = server.gate()
    job = server.holding(user, gate, "1G")
    waiter = user.popen("wait", "--json", job)
    systemctl("start", "gpuherd")
    systemctl.until_it_has_a_daemon()
    gate.open()
    assert json.load(waiter.stdout)[0]["state"] == "succeeded"


def test_systemd_finds_no_fault_in_the_unit(user):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd")
    prefix = from_deb(user)
    verify = ["systemd-analyze", "--user", "verify", "--man=no", prefix / "lib/systemd/user/gpuherd.service"]
    said = user.execute(verify, env={"XDG_RUNTIME_DIR": user.work})
    assert said.stdout + said.stderr == ""
