"""The functions in C that read or change the world beyond Python's objects."""

import types
from typing import Any

_MODULES = ("time", "posix", "nt", "io", "_io", "_socket", "select", "_posixsubprocess")
_FUNCTIONS = ("input", "globals", "start_new_thread", "start_joinable_thread")
_FILE_ACCESS = ("fromfile", "tofile")
CLOCKS = ("now", "today", "utcnow")


def is_plain(function: Any) -> bool:
    """Whether a function in C is a module's, and no method."""
    owner = getattr(function, "__self__", None)
    return owner is None or issubclass(type(owner), types.ModuleType)


def reaches_the_world(function: Any) -> bool:
    """Whether a function in C is known to, whatever its arguments are."""
    name = function.__name__
    if name in _FILE_ACCESS:
        return True
    if is_plain(function):
        return (function.__module__ in _MODULES and name != "fspath") or name in _FUNCTIONS
    return issubclass(type(function.__self__), type) and name in CLOCKS
