"""The package's exceptions."""


class Error(Exception):
    """gpuherd refused a request, or could not carry it out. The message says why."""
