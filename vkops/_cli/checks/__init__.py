"""One module for each family of kernels. Its `checks()` yields Checks."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

import vkops as vk
from vkops import _dtypes


class Check(NamedTuple):
    """A result and NumPy's. `tolerance` is both relative and absolute."""

    name: str
    got: vk.Array
    want: ArrayLike
    tolerance: float = 0.0

    def problem(self) -> str:
        """How the two differ, or nothing."""
        got, want = map(_comparable, (self.got, self.want))
        if got.shape != want.shape:
            return f"shape {got.shape}, not {want.shape}"
        right = (got == want) | ((got != got) & (want != want))
        if self.tolerance:
            right |= np.isclose(got, want, self.tolerance, self.tolerance)
        if right.all():
            return ""
        first = tuple(np.argwhere(~right)[0].tolist())
        return f"{(~right).sum()} of {got.size} wrong; at {first}, {got[first]} for {want[first]}"


def _comparable(values: ArrayLike) -> NDArray[Any]:
    host = np.asarray(values)
    return host.astype(np.float32) if host.dtype == _dtypes.bfloat16 else host


def supported(*names: str) -> list[str]:
    """Those of the dtypes that the default device has."""
    features = vk.default_device()._usable
    return [name for name in names if _dtypes.features_of(np.dtype(name)) <= features]


def sample(shape: int | tuple[int, ...], dtype: str = "float32", seed: int = 0) -> NDArray[Any]:
    """Seeded values: floats of order one, and integers below 100."""
    rng = np.random.default_rng(seed)
    if _dtypes.is_inexact(np.dtype(dtype)):
        return rng.standard_normal(shape).astype(dtype)
    return rng.integers(0, 2 if dtype == "bool" else 100, shape).astype(dtype)
