"""Notices the import of `wandb`. Every Python in a trial loads this, so it imports next to nothing."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class Watch:
    """A finder for `sys.meta_path`. It stays there, since libraries look `wandb` up without importing it."""

    def find_spec(self, name: str, path: Any = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "wandb":
            return None
        others = (it for it in sys.meta_path if not isinstance(it, Watch) and hasattr(it, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        # A folder of runs called `wandb` passes for a package, but has no origin.
        if spec and spec.origin:
            _after_loading(spec.loader)
        return spec


def _has_account() -> bool:
    """Whether there is a key where `wandb` looks for one."""
    import netrc
    from urllib.parse import urlsplit

    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    server = urlsplit(os.environ.get("WANDB_BASE_URL", "https://api.wandb.ai")).netloc
    try:
        hosts = netrc.netrc(os.path.expanduser(os.environ.get("NETRC", "~/.netrc"))).hosts
    except (OSError, ValueError, netrc.NetrcParseError):
        return False
    return any(host == server or "wandb" in host for host in hosts)


def _go_offline_without_an_account() -> None:
    """Else `wandb.init` would ask for a key, and fail. Someone who has one keeps getting their runs."""
    if "WANDB_MODE" not in os.environ and not _has_account():
        os.environ["WANDB_MODE"] = "offline"
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")


def _after_loading(loader: Any) -> None:
    load = loader.exec_module

    def exec_module(module: ModuleType) -> None:
        _go_offline_without_an_account()
        load(module)
        if module.__name__ == "wandb":
            from . import _wandb

            _wandb.forward(module)

    loader.exec_module = exec_module
