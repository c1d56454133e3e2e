"""Where the `gpuherd` command is."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from importlib import metadata

from ._errors import Error


def _installed_with_this_package() -> Iterator[str]:
    site = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    for distribution in metadata.distributions(name="gpuherd", path=[site]):
        # `pip install --target` moves the command here after it has written the record.
        yield os.path.join(site, "bin", "gpuherd")
        yield from (os.path.join(site, file) for file in distribution.files or () if file.name == "gpuherd")


def find() -> str:
    """The absolute path of the command that pip installed with this package, else of the one on PATH."""
    for candidate in (*_installed_with_this_package(), "gpuherd"):
        if path := shutil.which(candidate):
            return os.path.abspath(path)
    raise Error("the gpuherd command is not on PATH; install it with pip, or add its folder to PATH")
