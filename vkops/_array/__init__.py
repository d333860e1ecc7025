"""The array: memory, a view of it, and a dtype."""

from vkops._array.core import Array
from vkops._array.host import ArrayLike, as_numpy, download, from_host, host_array, upload

__all__ = ["Array", "ArrayLike", "as_numpy", "download", "from_host", "host_array", "upload"]
