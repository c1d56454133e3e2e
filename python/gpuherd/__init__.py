"""gpuherd, a GPU job queue and hyperparameter tuner.

`submit` and `start_sweep` hand it work. `gpuherd.trial` is for the training script itself.
"""

from ._errors import Error

__all__ = ["Error", "Job", "Report", "Sweep", "start_sweep", "submit", "submit_array", "trial"]

# Every trial may import this package, so its parts are loaded when they are first used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import trial
    from ._client import Job, Report, Sweep, start_sweep, submit, submit_array
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name == "trial":
            return import_module(".trial", __name__)
        if name in __all__:
            return getattr(import_module("._client", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list:
        return sorted({*globals(), *__all__})
