"""What vkops has of `numpy.lib`."""

import typing as _typing

from vkops._public import missing as _missing
from vkops.lib import stride_tricks

__all__ = ["stride_tricks"]

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise _missing(__name__, name)
