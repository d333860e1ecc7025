"""Image filters, morphology and measurements, with the signatures and results of scipy.ndimage."""

import typing as _typing

from vkops._public import publish as _publish
from vkops._public import way_out as _way_out
from vkops.ndimage._binary import *
from vkops.ndimage._derivatives import *
from vkops.ndimage._distances import *
from vkops.ndimage._fourier import *
from vkops.ndimage._grey import *
from vkops.ndimage._interpolation import *
from vkops.ndimage._linear import *
from vkops.ndimage._measurements import *
from vkops.ndimage._objects import *
from vkops.ndimage._ranks import *
from vkops.ndimage._regions import *
from vkops.ndimage._selection import *
from vkops.ndimage._splines import *
from vkops.ndimage._structures import *
from vkops.ndimage._vectorized import *
from vkops.ndimage._watershed import *

_publish(globals())

# SciPy's functions that call Python for each pixel or line, and what takes whole arrays instead.
_LEFT_OUT = {
    "generic_filter": "vectorized_filter",
    "generic_filter1d": "vectorized_filter",
    "geometric_transform": "map_coordinates",
}

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LEFT_OUT:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        raise AttributeError(
            f"{__name__} lacks SciPy's {name!r}, which calls Python for each pixel or line; use "
            f"{_LEFT_OUT[name]}, or {_way_out(f'scipy.ndimage.{name}')}"
        )
