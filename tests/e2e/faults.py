"""Takes disk space, descriptors, files and the binary away from a test's own processes."""

import contextlib
import itertools
import os
import resource
import shutil
import subprocess

import pytest
from harness import GPUHERD

# Prints the pid of an orphan that has left its session and its environment, and that ignores SIGTERM.
HIDE = "(trap '' TERM; setsid env -i sleep 600 & echo $!)"


def hiding(herd):
    """Starts a job with a hidden descendant, and returns that one's pid."""
    return int(herd.until_logged(herd.submit("sh", "-c", f"{HIDE}; {herd.gate().shell}"), "\n"))


class Disk:
    def __init__(self, folder):
        self.ballast = folder / "ballast"

    def fill(self):
        with self.ballast.open("ab", buffering=0) as file, contextlib.suppress(OSError):
            while True:
                file.write(bytes(1 << 20))
        assert shutil.disk_usage(self.ballast).free == 0

    def free(self):
        self.ballast.unlink()


@pytest.fixture
def disk(herd):
    """The home is a small file system of its own."""
    herd.home.mkdir()
    if herd.execute(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", herd.home], status=None).returncode:
        pytest.skip("needs the right to mount a file system")
    try:
        yield Disk(herd.home)
        herd.close()
    finally:
        herd.execute(["umount", "--lazy", herd.home])


@contextlib.contextmanager
def few_descriptors(herd, pids, spare):
    """Each process can open only `spare` more. Their children inherit that, so it is lifted for all."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    for pid in pids:
        with contextlib.suppress(ProcessLookupError, FileNotFoundError):
            taken = set(map(int, os.listdir(f"/proc/{pid}/fd")))
            free = (number for number in itertools.count() if number not in taken)
            resource.prlimit(pid, resource.RLIMIT_NOFILE, (next(itertools.islice(free, spare, None)), hard))
    try:
        yield
    finally:
        # One that is still short may fork another meanwhile.
        while any([lift_descriptor_limit(pid, hard) for pid in herd.pids()]):
            pass


def lift_descriptor_limit(pid, hard):
    """Returns whether it was short of descriptors."""
    with contextlib.suppress(ProcessLookupError):
        return resource.prlimit(pid, resource.RLIMIT_NOFILE, (hard, hard))[0] < 256
    return False


def delete(folder):
    """As `rm -rf` does, in which a file that comes meanwhile is no error."""
    shutil.rmtree(folder, ignore_errors=True)


class Installation:
    """A copy of the binary, which the herd's commands then run."""

    def __init__(self, herd):
        self.path = herd.folder / "gpuherd"
        self.replace(GPUHERD.read_bytes())
        herd.launcher = [self.path]

    def replace(self, content):
        """By a rename, as package managers do. A child writes it, since one that another thread forked
        could hold our descriptor, and a file that is open for writing cannot be run."""
        draft = self.path.with_suffix(".new")
        subprocess.run(["install", "/dev/stdin", draft], input=content, check=True)
        draft.rename(self.path)
