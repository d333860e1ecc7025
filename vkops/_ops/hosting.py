"""CuPy's ways to the host, and NumPy's functions that read a copy there."""

from types import ModuleType
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._layout import Order, as_order
from vkops._runtime.device import devices

__all__ = [
    "array2string",
    "array_repr",
    "array_str",
    "asnumpy",
    "get_array_module",
    "nditer",
    "show_config",
]

_READ_ONLY = {"readwrite": "readonly", "writeonly": "readonly"}


def asnumpy(
    a: ArrayLike,
    stream: None = None,
    order: Order = "C",
    out: NDArray[Any] | None = None,
    *,
    blocking: bool = True,
) -> NDArray[Any]:
    """The values as a NumPy array, as in CuPy. It always waits for them."""
    if stream is not None:
        raise ValueError("asnumpy: vkops has no streams, so stream must be None")
    if not isinstance(a, Array):
        host = np.asarray(a, order=order)  # type: ignore[arg-type]
    else:
        host = np.asarray(a.T).T if as_order(order, "asnumpy", a._view) == "F" else np.asarray(a)
    if out is None:
        return host
    if out.shape != host.shape:
        raise ValueError(f"asnumpy: out has shape {out.shape}, not {host.shape}")
    np.copyto(out, host, "no")
    return out


def get_array_module(*args: object) -> ModuleType:
    """`vkops` if any argument is one of its arrays, and otherwise `numpy`, as in CuPy."""
    return next((x.__array_namespace__() for x in args if isinstance(x, Array)), np)


def array2string(a: ArrayLike, *args: Any, **options: Any) -> str:
    """`numpy.array2string` of a copy on the host."""
    return np.array2string(np.asarray(a), *args, **options)


def array_repr(arr: ArrayLike, *args: Any, **options: Any) -> str:
    """`numpy.array_repr` of a copy on the host."""
    return np.array_repr(np.asarray(arr), *args, **options)


def array_str(a: ArrayLike, *args: Any, **options: Any) -> str:
    """`numpy.array_str` of a copy on the host."""
    return np.array_str(np.asarray(a), *args, **options)


def nditer(
    op: Any, flags: Any = None, op_flags: Any = None, *args: Any, **options: Any
) -> np.nditer:
    """`numpy.nditer` of copies on the host. They are read-only, since writes to them would be lost.

    To change an array `x`, assign to `x[it.multi_index]`.
    """
    if op_flags:
        operands = op if isinstance(op, (list, tuple)) else [op]
        lists = [op_flags] * len(operands) if isinstance(op_flags[0], str) else op_flags
        op_flags = [
            [_READ_ONLY.get(flag, flag) for flag in each] if isinstance(x, Array) else each
            for x, each in zip(operands, lists, strict=True)
        ]
    return np.nditer(op, flags, op_flags, *args, **options)


def show_config(mode: Literal["stdout", "dicts"] = "stdout") -> dict[str, Any] | None:
    """Print the versions and the devices, or give them. `python -m vkops info` tells more."""
    found = {"vkops": vk.__version__, "numpy": np.__version__}
    found["devices"] = ", ".join(device.name for device in devices())
    if mode == "dicts":
        return found
    print(*(f"{name}: {value}" for name, value in found.items()), sep="\n")
    return None
