"""Every Python in a trial imports this at its start, since its folder is first on PYTHONPATH.

It makes `gpuherd` importable, watches for `wandb`, and hands over to the sitecustomize that it hides.
It must be quick, and harmless in any Python from 2.7 on.
"""

import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
_package = os.path.dirname(os.path.dirname(_folder))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]

if sys.version_info >= (3, 8):  # noqa: UP036
    # At the end, so that an installed gpuherd wins.
    sys.path.append(os.path.dirname(_package))

    _ours = os.path.join(os.environ.get("GPUHERD_JOB_DIR", ""), "wandb-sweep.yaml")
    if os.environ.get("WANDB_SWEEP_PARAM_PATH") == _ours:
        # Under another name, since that installed gpuherd may be of another version.
        sys.modules["_gpuherd"] = type(sys)("_gpuherd")
        sys.modules["_gpuherd"].__path__ = [_package]
        sys.meta_path.insert(0, __import__("_gpuherd._wandb_watch")._wandb_watch.Watch())

_self = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as error:
    if getattr(error, "name", __name__) != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _self)
