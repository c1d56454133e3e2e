"""A real terminal, for tests that press keys and read the screen."""

import re

from harness import wait_until


class Tmux:
    """A shell in a tmux server of its own."""

    def __init__(self, herd, shell):
        self.herd = herd
        # The path is relative, since a socket's may have only 108 bytes.
        self.command = ["tmux", "-u", "-f", "/dev/null", "-S", "tmux.sock"]
        self("new-session", "-d", "-x", 80, "-y", 24, *shell, ";", "set", "status", "off")
        self.resize(80, 24)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self("kill-server", status=None)

    def __call__(self, *arguments, **options):
        return self.herd.execute([*self.command, *arguments], **options).stdout

    def screen(self, *flags):
        return self("capture-pane", "-p", *flags)

    def until(self, pattern):
        """The screen, once it matches."""
        return wait_until(
            lambda: re.search(pattern, text := self.screen(), re.MULTILINE) and text,
            lambda: f"{pattern!r} on\n{self.screen()}",
        )

    def press(self, *keys):
        self("send-keys", *keys)

    def resize(self, columns, rows):
        self("resize-window", "-x", columns, "-y", rows)
