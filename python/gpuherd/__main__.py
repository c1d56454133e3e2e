"""`python -m gpuherd` is the `gpuherd` command, for where pip's folder of commands is not on PATH."""

import os
import signal
import sys

from . import Error, _binary

if __name__ == "__main__":
    try:
        command = _binary.find()
    except Error as error:
        sys.exit(f"gpuherd: {error}")
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(command, [command, *sys.argv[1:]])
