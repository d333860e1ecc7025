"""The ways in which an array's values reach the host: NumPy, Python numbers, text and DLPack."""

import operator
import pickle
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

import vkops
from vkops._array import printing
from vkops._array.dlpack import DLPACK_HOST, to_capsule
from vkops._dtypes import category_of
from vkops._layout import Order


class Exporting:
    """The methods of Array that wait for the device and copy values from it."""

    __slots__ = ()

    def item(self: Any, *index: SupportsIndex | tuple[SupportsIndex, ...]) -> Any:
        """The only element as a Python number; or the one at a flat index, or at one per axis."""
        if len(index) == 1 and not isinstance(index[0], tuple):
            flat = operator.index(index[0])
            if not -self.size <= flat < self.size:
                raise IndexError(f"item: index {flat} is out of bounds for size {self.size}")
            return self[np.unravel_index(flat % self.size, self.shape)].item()
        chosen = self[index[0] if len(index) == 1 else index] if index else self
        if chosen.size != 1:
            raise ValueError(f"item: an array of shape {chosen.shape} is not one number")
        return np.asarray(chosen).item()

    def tolist(self) -> Any:
        """The values as nested lists of Python numbers."""
        return np.asarray(self).tolist()

    def tobytes(self: Any, order: Order = "C") -> bytes:
        """The values' bytes, in C order by default."""
        return vkops.asnumpy(self, order=order).tobytes("A")

    def __bytes__(self: Any) -> bytes:
        is_count = not self.ndim and self.dtype.kind in "iu"
        return bytes(int(self)) if is_count else Exporting.tobytes(self)

    def tofile(self, fid: Any, /, sep: str = "", format: str = "%s") -> None:
        """Write the values to a file in C order: as bytes, or as text if there is a `sep`."""
        np.asarray(self).tofile(fid, sep, format)

    def dumps(self) -> bytes:
        """The array's pickle."""
        return pickle.dumps(self)

    def dump(self, file: Any) -> None:
        """Write the array's pickle to a path or an open file."""
        write = getattr(file, "write", None) or Path(file).write_bytes
        write(self.dumps())

    def get(
        self: Any,
        stream: None = None,
        order: Order = "C",
        out: NDArray[Any] | None = None,
        blocking: bool = True,
    ) -> NDArray[Any]:
        """See `vkops.asnumpy`."""
        return vkops.asnumpy(self, stream, order, out)

    def __array__(
        self: Any, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a vkops array reaches NumPy only as a copy")
        return np.asarray(vkops._array.download(vkops.ascontiguousarray(self)), dtype)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy is False:
            raise BufferError("__dlpack__: a vkops array is exported only as a copy on the host")
        if dl_device is not None and tuple(dl_device) != DLPACK_HOST:
            raise BufferError(f"__dlpack__: can export to the host only, not to {dl_device}")
        options = {} if max_version is None else {"max_version": max_version, "copy": copy}
        return to_capsule(np.asarray(self), stream=stream, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_HOST

    def __bool__(self: Any) -> bool:
        if self.size != 1:
            raise ValueError(
                f"the truth value of an array of shape {self.shape} is ambiguous; "
                "use .any(), .all() or .size"
            )
        return bool(self.item())

    def __int__(self) -> int:
        return int(self._number("int", "biuf"))

    def __float__(self) -> float:
        return float(self._number("float", "biuf"))

    def __complex__(self) -> complex:
        return complex(self._number("complex", "biufc"))

    def __index__(self) -> int:
        return int(self._number("an index", "iu"))

    def __round__(self: Any, ndigits: SupportsIndex | None = None) -> Any:
        number = self._number("a rounded number", "iuf")
        return round(number) if ndigits is None else round(number, ndigits)

    def _number(self: Any, wanted: str, kinds: str) -> Any:
        if self.ndim or category_of(self.dtype) not in kinds:
            raise TypeError(
                f"cannot convert an array of shape {self.shape} and dtype {self.dtype} to {wanted}"
                + ("; only a 0-d array converts" if self.ndim else "")
            )
        return self.item()

    def __repr__(self: Any) -> str:
        return printing.array_repr(self)

    def __str__(self: Any) -> str:
        return printing.array_str(self)

    def __format__(self: Any, spec: str) -> str:
        return format(self._number("a formatted number", "biufc"), spec) if spec else str(self)
