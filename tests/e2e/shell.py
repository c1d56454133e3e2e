"""An interactive bash on a pseudo-terminal, for tests that type and read as a person would."""

import contextlib
import fcntl
import os
import pty
import re
import select
import struct
import termios

from harness import wait_until

PROMPT = "ready> "
CTRL_C, CTRL_D, CTRL_Z = "\x03", "\x04", "\x1a"


class Shell:
    def __init__(self, herd):
        self.master, slave = pty.openpty()
        self.unread = ""
        self.resize(24, 200)
        self.process = herd.spawn(
            ["setsid", "--ctty", "bash", "--norc", "--noprofile", "--noediting", "-i"],
            env={"PS1": PROMPT, "TERM": "xterm", "HISTFILE": ""},
            stdin=slave,
            stdout=slave,
            stderr=slave,
        )
        os.close(slave)
        self.expect(PROMPT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
        self.master = None

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def modes(self):
        return termios.tcgetattr(self.master)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, pattern):
        """Reads up to and including the next match of `pattern`, and returns that text."""

        def match():
            with contextlib.suppress(OSError):
                while select.select([self.master], [], [], 0)[0] and (data := os.read(self.master, 65536)):
                    self.unread += os.fsdecode(data)
            return re.search(pattern, self.unread)

        end = wait_until(match, lambda: f"{pattern!r} on the terminal, which shows {self.unread!a}").end()
        text, self.unread = self.unread[:end], self.unread[end:]
        return text

    def run(self, line):
        """What a command line prints, without its echo and the next prompt."""
        self.type(line + "\n")
        return self.expect(PROMPT).removesuffix(PROMPT).partition("\r\n")[2]

    def status(self):
        return int(self.run("echo $?"))
