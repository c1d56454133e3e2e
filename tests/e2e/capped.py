"""Runs programs under the memory cap's library, with no daemon."""

import ctypes
import json
import mmap
import subprocess
import sys
from ctypes import c_int32, c_int64, c_uint8
from pathlib import Path

from cards import uuid_of
from harness import BUILD, MIB

LIBRARY = BUILD / "src" / "cap" / "libgpuherd-cap.so"
PUPPET = Path(__file__).with_name("cuda_puppet.py")
REFUSED = "out of memory"


class State(ctypes.Structure):
    """As in src/cap/state.hpp."""

    _fields_ = (
        ("magic", c_int64),
        ("card_count", c_int32),
        ("limits_are_sizes", c_int32),
        ("cards", c_uint8 * 16 * 64),
        ("limits", c_int64 * 64),
        *((name, c_int64) for name in ("used", "peak", "failures", "last_written", "last_survived")),
        ("slots", c_int64 * 3 * 8),
        ("seats_used", c_int64),
        ("seats", c_int64 * 3 * 1024),
    )


class Puppet:
    """`puppet("plain(100)")` is the value of that expression in a running cuda_puppet.py."""

    def __init__(self, process):
        self.process = process

    def send(self, line):
        print(line, file=self.process.stdin, flush=True)

    def receive(self):
        answer = self.process.stdout.readline()
        assert answer, f"it ended with {self.process.wait()}: {self.process.stderr.read()}"
        return json.loads(answer)

    def __call__(self, line):
        self.send(line)
        return self.receive()

    def gets(self, line):
        """Whether an allocation succeeds, as opposed to running out of memory."""
        answer = self(line)
        assert isinstance(answer, int) or answer == REFUSED, answer
        return answer != REFUSED


class Job:
    """A cap file, and the processes that share it. `limits` gives MiB or None by the card's index."""

    def __init__(self, herd, limits, sizes=True):
        self.herd = herd
        self.path = herd.folder / "cap"
        self.path.write_bytes(bytes(ctypes.sizeof(State)))
        with self.path.open("r+b") as file:
            self.state = State.from_buffer(mmap.mmap(file.fileno(), 0))
        self.state.magic = int.from_bytes(b"gpuhcap\x01", "little")
        self.state.card_count, self.state.limits_are_sizes = len(limits), sizes
        for place, (card, mib) in enumerate(limits.items()):
            self.state.cards[place][:] = bytes.fromhex(uuid_of(card)[4:].replace("-", ""))
            self.set_limit(mib, place)
        self.env = {"LD_PRELOAD": LIBRARY, "GPUHERD_CAP_FILE": self.path}

    def set_limit(self, mib, place=0):
        self.state.limits[place] = -1 if mib is None else mib * MIB

    def process(self, route="dlsym", *, started=True, launcher=(), **env):
        command = [*launcher, sys.executable, "-S", PUPPET, route]
        puppet = Puppet(self.herd.spawn(command, env=self.env | env, stdin=subprocess.PIPE))
        if started:
            assert puppet("start()") is None
        return puppet

    @property
    def peak(self):
        return self.state.peak / MIB

    @property
    def last_failure(self):
        """The MiB wanted and held, the limit if the cap refused, and whether nothing succeeded since."""
        wanted, held, limit = self.state.slots[self.state.last_written % 8]
        final = self.state.last_survived < self.state.last_written
        return wanted / MIB, held / MIB, None if limit < 0 else limit / MIB, final
