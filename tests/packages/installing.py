"""Installs each package for an account, as docs/install.md says to. Each way returns the prefix."""

import shutil
import subprocess

from harness import ROOT


def package(pattern):
    (path,) = (ROOT / "dist").glob(f"gpuherd{pattern}")
    return path


def download(user, pattern):
    """The account may be unable to read the checkout."""
    shutil.copy(package(pattern), user.work)


def documented(start):
    """The command of docs/install.md that starts so."""
    (line,) = [it for it in (ROOT / "docs/install.md").read_text().splitlines() if it.startswith(start)]
    return line


def follow(user, start):
    user.execute(["sh", "-ec", documented(start)], env={"PIP_NO_INDEX": 1})


def from_tarball(user):
    download(user, "-*.tar.gz")
    follow(user, "mkdir -p ~/.local")
    return user.folder / ".local"


def dpkg(root, command):
    """Runs a `sudo dpkg` command on `root`, and not on this machine."""
    command = f"dpkg --root={root} --log=/dev/null {command.removeprefix('sudo dpkg ')}"
    return subprocess.run(command, shell=True, cwd=ROOT / "dist", capture_output=True, text=True)


def debian_root(root, glibc):
    """A folder where dpkg takes that version of glibc to be installed, and nothing else."""
    database = root / "var/lib/dpkg"
    (database / "info").mkdir(parents=True)
    (database / "info/libc6.list").touch()
    fields = ["Package: libc6", "Status: install ok installed", f"Version: {glibc}", "Architecture: amd64"]
    (database / "status").write_text("\n".join([*fields, "Maintainer: none", "Description: glibc", ""]))
    return root


def from_deb(user):
    root = debian_root(user.folder.parent / "debian", "2.28-10")
    done = dpkg(root, documented("sudo dpkg --install"))
    assert done.returncode == 0, done.stderr
    user.env["PATH"] = f"{root}/usr/bin:{user.env['PATH']}"
    return root / "usr"


def from_wheel(user):
    venv = user.folder / "venv"
    user.execute(["python3", "-m", "venv", venv], timeout=600)
    user.env["PATH"] = f"{venv}/bin:{user.env['PATH']}"
    download(user, "-*.whl")
    follow(user, "pip install gpuherd")
    return venv
