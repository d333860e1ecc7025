"""The array: memory, a view of it, and a dtype."""

from vkops._array.core import Array, ReadOnlyArray, array_on
from vkops._array.host import ArrayLike, as_numpy, download, from_host, host_array, upload
from vkops._array.scalars import ArrayScalar, scalar_if_0d
from vkops._array.unanimous import unanimous

__all__ = [
    "Array",
    "ArrayLike",
    "ArrayScalar",
    "ReadOnlyArray",
    "array_on",
    "as_numpy",
    "download",
    "from_host",
    "host_array",
    "scalar_if_0d",
    "unanimous",
    "upload",
]
