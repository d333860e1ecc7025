"""NumPy's readers and writers of files and bytes. Each is one call to NumPy and one transfer."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from vkops._array import Array, ArrayLike, as_numpy
from vkops._default_dtype import rule_of
from vkops._dtypes import bfloat16, category_of
from vkops._ops.creation import asarray
from vkops._public import way_out
from vkops._runtime.device import DeviceLike, as_device
from vkops._tracing import refuse_replay

__all__ = [
    "frombuffer",
    "fromfile",
    "fromiter",
    "fromstring",
    "genfromtxt",
    "load",
    "loadtxt",
    "save",
    "savetxt",
    "savez",
    "savez_compressed",
]

# UTF-8, less the byte order mark that spreadsheets write and NumPy takes for part of a number.
ENCODING = "utf-8-sig"


class NpzFile(Mapping[str, Any]):
    """The arrays of an open .npz file, each of which is read and uploaded when it is asked for."""

    def __init__(self, archive: np.lib.npyio.NpzFile, device: DeviceLike) -> None:
        self._archive, self._device = archive, device
        self.files = archive.files

    def __getitem__(self, key: str) -> Any:
        refuse_replay("it reads a file")
        return _loaded(self._archive[key], self._device)

    def __contains__(self, key: object) -> bool:
        return key in self._archive

    def __iter__(self) -> Iterator[str]:
        return iter(self._archive)

    def __len__(self) -> int:
        return len(self._archive)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._archive.close()


def load(
    file: Any,
    mmap_mode: Literal["r", "c"] | None = None,
    *args: Any,
    device: DeviceLike = None,
    **options: Any,
) -> Any:
    """`numpy.load`: the array of a .npy file, or a mapping of those of a .npz file.

    What `allow_pickle` lets in, such as a dict that `save` was given, comes as it does from NumPy.
    """
    if mmap_mode not in (None, "r", "c"):
        raise ValueError(f"load: mmap_mode {mmap_mode!r} cannot write through; use save")
    refuse_replay("it reads a file")
    found = np.load(file, mmap_mode, *args, **options)
    if isinstance(found, np.lib.npyio.NpzFile):
        return NpzFile(found, device)
    return _loaded(found, device)


def loadtxt(
    fname: Any, dtype: Any = ..., *args: Any, device: DeviceLike = None, **options: Any
) -> Any:
    """`numpy.loadtxt`. The text is UTF-8 unless `encoding` says otherwise."""
    return _read(np.loadtxt, fname, dtype, args, {"encoding": ENCODING, **options}, device)


def genfromtxt(
    fname: Any, dtype: Any = ..., *args: Any, device: DeviceLike = None, **options: Any
) -> Any:
    """`numpy.genfromtxt`. The text is UTF-8 unless `encoding` says otherwise."""
    return _read(np.genfromtxt, fname, dtype, args, {"encoding": ENCODING, **options}, device)


def fromfile(
    file: Any, dtype: DTypeLike = float, *args: Any, device: DeviceLike = None, **options: Any
) -> Any:
    """`numpy.fromfile`."""
    return _read(np.fromfile, file, dtype, args, options, device)


def fromstring(
    string: str | bytes,
    dtype: Any = ...,
    count: int = -1,
    *,
    sep: str,
    device: DeviceLike = None,
) -> Array:
    """`numpy.fromstring`: the numbers in some text."""
    host = np.fromstring(string, _or_default(dtype, device), count, sep=sep)
    return _uploaded("fromstring", host, device)


def fromiter(
    iter: Iterable[Any], dtype: DTypeLike, count: int = -1, *, device: DeviceLike = None
) -> Any:
    """`numpy.fromiter`. Gradients flow back to items that are vkops arrays."""
    recorded: dict[int, Array] = {}

    def items() -> Iterator[Any]:
        for place, item in enumerate(iter):
            if isinstance(item, Array) and item.requires_grad:
                recorded[place] = item
            yield item

    x = _read(np.fromiter, items(), dtype, (count,), {}, device)
    if recorded:
        x[[*recorded]] = asarray([*recorded.values()], device=x.device)
    return x


def frombuffer(
    buffer: Any,
    dtype: DTypeLike = float,
    count: int = -1,
    offset: int = 0,
    *,
    device: DeviceLike = None,
) -> Array:
    """`numpy.frombuffer`. It is a copy, and read-only, since a write would not reach the buffer."""
    x: Array = _read(np.frombuffer, buffer, dtype, (count, offset), {}, device)
    x.flags.writeable = False
    return x


def save(file: Any, arr: ArrayLike, allow_pickle: bool = True) -> None:
    """`numpy.save`."""
    np.save(file, _stored("save", arr), allow_pickle)


def savez(file: Any, *args: ArrayLike, **kwds: Any) -> None:
    """`numpy.savez`."""
    _archive(np.savez, file, args, kwds)


def savez_compressed(file: Any, *args: ArrayLike, **kwds: Any) -> None:
    """`numpy.savez_compressed`."""
    _archive(np.savez_compressed, file, args, kwds)


def savetxt(fname: Any, X: ArrayLike, *args: Any, **options: Any) -> None:
    """`numpy.savetxt`. The text is UTF-8 unless `encoding` says otherwise."""
    refuse_replay("it writes a file")
    np.savetxt(fname, as_numpy(X), *args, **{"encoding": "utf-8", **options})


def _read(
    reader: Callable[..., Any],
    source: Any,
    dtype: DTypeLike,
    args: tuple[Any, ...],
    options: Mapping[str, Any],
    device: DeviceLike,
) -> Any:
    refuse_replay(f"it calls {reader.__name__}")
    found = reader(source, _or_default(dtype, device), *args, **options)
    if isinstance(found, list):
        return [_uploaded(reader.__name__, column, device) for column in found]
    return _uploaded(reader.__name__, found, device)


def _or_default(dtype: Any, device: DeviceLike) -> Any:
    return rule_of(as_device(device)).real if dtype is ... else dtype


def _loaded(found: Any, device: DeviceLike) -> Any:
    is_pickled = not isinstance(found, np.ndarray) or found.dtype == object
    return found if is_pickled else _uploaded("load", found, device)


def _uploaded(op: str, host: NDArray[Any], device: DeviceLike) -> Array:
    if category_of(host.dtype) not in "biufc":
        raise TypeError(f"{op}: vkops has no arrays of {host.dtype}; {way_out(f'numpy.{op}')}")
    return asarray(host, device=device)


def _stored(op: str, values: ArrayLike) -> NDArray[Any]:
    """The values on the host, before their file is opened."""
    refuse_replay("it writes a file")
    host = (
        np.asarray(values.T).T
        if isinstance(values, Array) and values.flags.fnc
        else as_numpy(values)
    )
    if host.dtype == bfloat16:
        raise TypeError(f"{op}: the format has no bfloat16; cast to float32, or use pickle")
    return host


def _archive(
    writer: Callable[..., None], file: Any, args: Iterable[Any], named: Mapping[str, Any]
) -> None:
    op = writer.__name__
    arrays = [_stored(op, values) for values in args]
    writer(file, *arrays, **{name: _stored(op, values) for name, values in named.items()})
