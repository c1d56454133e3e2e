"""Every Python in a trial, or in a job with several `--cpus`, imports this from PYTHONPATH at its start.

It makes `gpuherd` importable, watches for `wandb`, gives a launcher's worker its share of the job's threads,
and hands over to the sitecustomize that it hides.
It must be quick, and harmless in any Python from 2.7 on.
"""

import os
import sys


def _share_threads(environ):
    # type: (os._Environ[str]) -> None
    """Launchers hand a thread count to each worker undivided, taking it for the user's. Ours are listed."""
    listed = dict(entry.partition("=")[::2] for entry in environ.get("GPUHERD_JOB_ONLY", "").split())
    ours = [name for name in listed if name.endswith("_THREADS") and environ.get(name) == listed[name]]
    cpus, workers = environ.get("GPUHERD_JOB_CPUS", ""), environ.get("LOCAL_WORLD_SIZE", "")
    if "".join(getattr(sys, "argv", [])[:1]).endswith("/ray/_private/workers/default_worker.py"):
        # Ray then sets it for each task, by the cores that the task asked for.
        if "OMP_NUM_THREADS" in ours:
            del environ["OMP_NUM_THREADS"]
    elif ours and cpus.isdigit() and workers.isdigit():
        for name in ours:
            environ[name] = listed[name] = str(max(int(cpus) // max(int(workers), 1), 1))
        environ["GPUHERD_JOB_ONLY"] = " ".join("=".join(pair) for pair in listed.items())


_share_threads(os.environ)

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
