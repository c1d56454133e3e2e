"""Kernels that lack a system call, imitated with seccomp."""

import os
import sys
from pathlib import Path

from harness import GPUHERD

PIDFD_OPEN, CLOSE_RANGE = 434, 436

# The filter loads the call's number, fails the one given with ENOSYS, and allows the rest.
WITHOUT = """
import ctypes, errno, os, struct, sys
LOAD, IF_EQUAL, RETURN, FAIL, ALLOW = 0x20, 0x15, 6, 0x50000 | errno.ENOSYS, 0x7FFF0000
steps = [(LOAD, 0, 0, 0), (IF_EQUAL, 0, 1, int(sys.argv[1])), (RETURN, 0, 0, FAIL), (RETURN, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
NO_NEW_PRIVS, SECCOMP, FILTER = 38, 22, 2
prctl = ctypes.CDLL(None).prctl
assert prctl(NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
assert prctl(SECCOMP, ctypes.c_ulong(FILTER), struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[2], sys.argv[2:])
"""


def without(call):
    return [sys.executable, "-Sc", WITHOUT, call, GPUHERD]


def test_before_5_3_no_job_is_taken_and_the_reason_is_given(herd):
    assert "Linux 5.3 or later" in herd.execute([*without(PIDFD_OPEN), "submit", "true"], status=1).stderr
    assert "Linux 5.3 or later" in herd.execute([*without(PIDFD_OPEN), "doctor"], status=1).stdout
    assert herd.daemon_pid() is None


def test_before_5_9_a_keeper_still_drops_the_spawners_descriptors(herd):
    herd.execute([*without(CLOSE_RANGE), "daemon", "start"])
    herd.until_logged(herd.submit("sh", "-c", f"echo up; {herd.gate().shell}"), "up")
    (keeper,) = herd.processes()["keeper"]
    held = [os.path.realpath(link) for link in Path(f"/proc/{keeper}/fd").iterdir()]
    # The spawner gets the record, and the order in a memfd. The keeper should have one copy of the first.
    assert len([path for path in held if "/live/" in path]) == 1
    assert not [path for path in held if "memfd" in path]
