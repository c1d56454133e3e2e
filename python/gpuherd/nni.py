"""Makes gpuherd NNI's manager from inside Python, as in a notebook."""

from __future__ import annotations

import os
import sys

from . import _command


def install() -> None:
    """From now on, gpuherd runs the experiments that this process or its children start.

    This does what `gpuherd nni --` does for a command. It may come before or after `import nni`.
    """
    shadow = _command.answer("nni", "--path")["path"]
    sys.path[:] = [shadow, *(folder for folder in sys.path if folder != shadow)]
    sys.modules.pop("nni_node", None)
    inherited = os.environ.get("PYTHONPATH")
    others = [folder for folder in inherited.split(os.pathsep) if folder != shadow] if inherited else []
    os.environ["PYTHONPATH"] = os.pathsep.join([shadow, *others])
