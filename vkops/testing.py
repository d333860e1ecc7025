"""`numpy.testing`'s assertions, which here first copy vkops's arrays to the host."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from vkops._array import Array
from vkops._public import missing

__all__ = [name for name in np.testing.__all__ if name.startswith("assert_")]


def _on_host(value: Any) -> Any:
    if type(value) is dict:
        return {key: _on_host(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_on_host, value))
    return np.asarray(value)[()] if isinstance(value, Array) else value


def __getattr__(name: str) -> Callable[..., Any]:
    if name not in __all__:
        raise missing(__name__, name)
    assertion: Callable[..., Any] = getattr(np.testing, name)
    if "raises" in name or "warn" in name:
        # These pass their arguments on to the user's function.
        return assertion

    @functools.wraps(assertion)
    def on_host(*args: Any, **options: Any) -> Any:
        return assertion(*_on_host(args), **_on_host(options))

    return on_host
