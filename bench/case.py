"""What a suite declares: the work, how each library does it, and the target."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from vkops import isdtype


class Prepared(NamedTuple):
    """A run with set-up that is not timed: `prepare(*inputs)` returns the function to time."""

    prepare: Callable[..., Callable[[], Any]]


class SelfTimed(NamedTuple):
    """What a run returns if it has timed itself."""

    value: Any
    seconds: float


Run = Callable[..., Any] | Prepared


class Target(NamedTuple):
    """At least `ratio` times as fast as `than`.

    That is a peer's name, "copy" for the device's copy bandwidth, an earlier case's name for our
    own time in it, or a number of seconds.
    """

    ratio: float
    than: str | float


@dataclass
class Case:
    """One piece of work. Each run gets `inputs` as arrays of its own library.

    Attributes:
        numpy: The reference, and the NumPy timing. Without one, `check` gets None for its result.
        peers: Runs by name. A name starts with its library: "torch", "torch.compile", "cupy".
        tolerance: The largest error allowed, as a share of the largest value.
        check: `check(ours, numpy)`, in place of that comparison.
        moved: The bytes that must move, if bandwidth is the measure.
        on_host: Whether the inputs stay NumPy arrays for every library.
        group: Cases whose geometric mean is what the target applies to.
        memory: A target for the peak of device memory: a peer's bytes over ours.
    """

    name: str
    inputs: Sequence[NDArray[Any]]
    vkops: Run
    numpy: Run | None
    peers: Mapping[str, Run] = field(default_factory=dict)
    targets: Sequence[Target] = ()
    tolerance: float = 0.0
    check: Callable[[Any, Any], bool] | None = None
    moved: int = 0
    on_host: bool = False
    group: str = ""
    memory: Target | None = None


@functools.lru_cache(maxsize=8)
def _noise(size: int, dtype: np.dtype[Any], seed: int) -> NDArray[Any]:
    rng = np.random.default_rng(seed)
    if not isdtype(dtype, "real floating"):
        return rng.integers(0, 2 if dtype.kind == "b" else 100, size, np.uint8).astype(dtype)
    values = rng.random(size, np.float32)
    values -= 0.5
    values *= 4
    return values.astype(dtype, copy=False)


def noise(
    shape: int | tuple[int, ...], dtype: DTypeLike = "float32", seed: int = 0
) -> NDArray[Any]:
    """Seeded values, in [-2, 2) for floats and [0, 100) for integers. Do not write to them."""
    return _noise(int(np.prod(shape)), np.dtype(dtype), seed).reshape(shape)


def than_both(ratio: float) -> list[Target]:
    """A target against the faster of PyTorch and CuPy."""
    return [Target(ratio, "torch"), Target(ratio, "cupy")]
