"""A herd with no network, for tests of packages that might otherwise reach out, such as `wandb` and `nni`."""

import os
import shutil
import subprocess
import sys

import pytest
from harness import Herd

# Brings loopback up (SIOCSIFFLAGS, IFF_UP), and holds the namespace until its input ends.
HOLDER = """
import fcntl, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
print("up", flush=True)
sys.stdin.read()
"""


class IsolatedHerd(Herd):
    """All that it executes or spawns is in one network namespace with loopback alone, and so are the daemon
    and its jobs. The test's own process is outside: it reaches Unix sockets there, but no port."""

    def __init__(self, folder):
        super().__init__(folder)
        is_root = os.geteuid() == 0
        self._holder = subprocess.Popen(
            ["unshare", "--net", *([] if is_root else ["--map-root-user"]), sys.executable, "-Sc", HOLDER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        if self._holder.stdout.readline() != b"up\n":
            self._holder.communicate()
            (pytest.fail if os.environ.get("CI") else pytest.skip)("needs `unshare --net` to work")
        as_user = [] if is_root else ["--user", "--preserve-credentials"]
        self._enter = [shutil.which("nsenter"), f"--target={self._holder.pid}", "--net", *as_user, "--"]
        self.env["WANDB_ERROR_REPORTING"] = "false"

    def execute(self, command, **options):
        return super().execute([*self._enter, *command], **options)

    def spawn(self, command, **options):
        return super().spawn([*self._enter, *command], **options)

    def close(self):
        try:
            super().close()
        finally:
            self._holder.communicate()


@pytest.fixture
def isolated_herd(tmp_path):
    herd = IsolatedHerd(tmp_path)
    yield herd
    herd.close()
