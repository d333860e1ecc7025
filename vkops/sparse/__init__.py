"""Sparse arrays in coordinate form, with any number of sparse axes and then of dense ones.

Each module imported with `*` lists its public names in `__all__`.
"""

from typing import NoReturn as _NoReturn

from vkops._public import publish as _publish
from vkops.sparse import linalg as linalg
from vkops.sparse._construction import *
from vkops.sparse._coo import COO as COO
from vkops.sparse._coo import _unpickle as _unpickle
from vkops.sparse._files import *
from vkops.sparse._formats import *
from vkops.sparse._functions import *
from vkops.sparse._math import *
from vkops.sparse._scipy import lacking as _lacking


def __getattr__(name: str) -> _NoReturn:
    raise _lacking(f"module {__name__!r}", name)


_publish(globals())
