"""Each package, installed outside the checkout and used by an unprivileged account."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from harness import ROOT
from installing import debian_root, documented, dpkg, follow, from_deb, from_tarball, from_wheel, package

SHIPPED = [
    "share/bash-completion/completions/gpuherd",
    "share/zsh/*/_gpuherd",
    "share/fish/vendor_completions.d/gpuherd.fish",
    "share/man/man1/gpuherd.1*",
    "share/gpuherd/sweep.schema.json",
    "*/systemd/user/gpuherd.service",
]
LIBRARIES = [
    "boost",
    "cli11",
    "eigen",
    "fmt",
    "ncurses",
    "nlohmann",
    "preact",
    "re2",
    "sqlite",
    "uplot",
    "yaml",
]


@pytest.mark.parametrize("install", [from_tarball, from_deb, from_wheel])
def test_a_package_is_whole_and_runs_a_sweep(user, install):
    prefix = install(user)
    shutil.copytree(ROOT / "examples/spirals", user.work, dirs_exist_ok=True)
    sweep = user.json("sweep", "sweep.yaml", "--trials", 3)
    assert sweep["counts"]["succeeded"] == 3 and user.show(1)["gpus"]
    daemon = f"/proc/{user.daemon_pid()}"
    assert (os.readlink(f"{daemon}/exe"), os.stat(daemon).st_uid) == (f"{prefix}/bin/gpuherd", user.uid)

    (notices,) = prefix.rglob("NOTICES")
    assert sorted(re.findall(r"^==== ([a-z\d]+)", notices.read_text(), re.M)) == LIBRARIES
    assert "The gpuherd authors" in (notices.parent / "LICENSE").read_text()
    assert [pattern for pattern in SHIPPED if not list(prefix.glob(pattern))] == []


def test_an_upgrade_leaves_a_job_running(user, server):
    prefix = from_tarball(user)
    gate = server.gate()
    job = server.holding(user, gate, "1G")
    from_tarball(user)
    daemon = user.json("daemon", "restart")["pid"]
    assert os.readlink(f"/proc/{daemon}/exe") == f"{prefix}/bin/gpuherd"
    gate.open()
    assert len(user.until(job, "succeeded")["attempts"]) == 1


def test_the_tarball_keeps_a_private_folder_private(user):
    user.execute(["mkdir", "-p", "--mode=700", user.folder / ".local/share"])
    prefix = from_tarball(user)
    assert (prefix / "share").stat().st_mode & 0o777 == 0o700


def test_the_tarball_is_removed_whole(user):
    prefix = from_tarball(user)
    follow(user, "tar -tf")
    assert [path for path in prefix.rglob("*") if path.is_file()] == []


def test_dpkg_verifies_and_removes_the_deb(user):
    prefix = from_deb(user)
    assert dpkg(prefix.parent, "sudo dpkg --verify gpuherd").stdout == ""
    assert dpkg(prefix.parent, documented("sudo dpkg --remove")).returncode == 0
    assert not prefix.exists()


def test_dpkg_refuses_the_deb_with_an_older_glibc(user):
    done = dpkg(debian_root(user.work, "2.27-3"), documented("sudo dpkg --install"))
    assert done.returncode == 1 and "depends on libc6 (>= 2.28)" in done.stderr


def test_the_module_runs_a_job_and_pip_removes_it(user):
    venv = from_wheel(user)
    script = "import gpuherd; print(gpuherd.submit(['echo', 'hello']).wait().logs(), end='')"
    assert user.execute(["python", "-c", script]).stdout == "hello\n"
    user("daemon", "stop")
    follow(user, "pip uninstall")
    assert [path for path in venv.rglob("*gpuherd*") if path.is_file()] == []


def test_auditwheel_agrees_with_the_wheels_tag():
    wheel = package("-*-py3-none-manylinux_2_28_x86_64.whl")
    said = subprocess.check_output([sys.executable, "-m", "auditwheel", "show", wheel], text=True)
    assert int(re.search(r'platform\s+tag:\s+"manylinux_2_(\d+)_x86_64"', said)[1]) <= 28
