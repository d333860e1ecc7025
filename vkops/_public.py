"""What outlives a release: the paths of public names, and the versions of stored formats."""

import importlib
import pickle
from collections.abc import Mapping
from typing import Any


def publish(namespace: Mapping[str, Any]) -> None:
    """Make a package's exported functions and classes say that they are its own.

    Pickles and tracebacks then name `vkops.tanh`, and the file that defines it is free to move.
    """
    package = namespace["__name__"]
    for name, value in namespace.items():
        home = getattr(value, "__module__", "")
        if getattr(value, "__qualname__", None) == name and home.startswith(f"{package}."):
            value.__module__ = package


def missing(module: str, name: str) -> AttributeError:
    """The error for a name that a module lacks, which names the way out if NumPy has that name."""
    theirs = module.replace("vkops", "numpy", 1)
    if name.startswith("_") or name not in dir(importlib.import_module(theirs)):
        return AttributeError(f"module {module!r} has no attribute {name!r}")
    return AttributeError(f"{module} lacks NumPy's {name!r}; {way_out(f'{theirs}.{name}')}")


def way_out(name: str) -> str:
    """What to do where vkops lacks something of NumPy's."""
    return (
        f"use {name} on the host, where vkops.asnumpy(x) brings an array, and vkops.asarray takes "
        "a result back"
    )


def check_format(what: str, version: int, latest: int) -> None:
    """Refuses a pickle in a format that this release does not know."""
    if not 1 <= version <= latest:
        raise pickle.UnpicklingError(
            f"this {what} is stored in format {version}, and the installed vkops reads formats up "
            f"to {latest}; upgrade vkops"
        )
