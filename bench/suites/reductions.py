"""Reductions and a running sum of 256 MiB, along long and short axes; and `gradient` of 64 MiB."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from bench.case import Case, Target, noise
from bench.libraries import cupy, torch
from bench.measure import matches

TORCH: dict[str, Callable[..., Any]] = {
    "sum": lambda x, axis: torch.sum(x, axis),
    "max": lambda x, axis: torch.max(x) if axis is None else torch.amax(x, axis),
    "argmax": lambda x, axis: torch.argmax(x, axis),
    "var": lambda x, axis: torch.var(x, axis, correction=0),
    "cumulative_sum": lambda x, axis: torch.cumsum(x, axis),
}


def along(name: str, a: NDArray[Any], axis: int | None, ratio: float) -> Case:
    ours, numpy, peer = (
        functools.partial(function, axis=axis)
        for function in (getattr(vk, name), getattr(np, name), TORCH[name])
    )

    # NumPy adds float32 one by one along all but the last axis, which is too inexact to check by.
    def near_float64(got: Any, _: Any) -> bool:
        return matches(got, numpy(a, dtype=np.float64), 1e-5)

    shape = "x".join(map(str, a.shape))
    label = f"{name} of {shape}" if a.ndim == 1 else f"{name} of {shape}, axis {axis}"
    check = None if "max" in name else near_float64
    return Case(label, [a], ours, numpy, {"torch": peer}, [Target(ratio, "torch")], check=check)


def differences(a: NDArray[Any]) -> Case:
    peers = {"torch": lambda x: torch.gradient(x)[0], "cupy": lambda x: cupy.gradient(x)}
    targets = [Target(1.0, peer) for peer in peers]
    return Case(f"gradient of {a.size}", [a], vk.gradient, np.gradient, peers, targets)


def cases(full: bool) -> Iterator[Case]:
    side = 8192 if full else 512
    flat = noise(side**2)
    for name in ("sum", "max", "argmax", "var"):
        yield along(name, flat, None, 0.9)
        for shape in ((side, side), (16, -1), (-1, 16)):
            for axis in (0, 1):
                yield along(name, flat.reshape(shape), axis, 0.9)
    yield along("cumulative_sum", flat, 0, 0.7)
    yield differences(flat[: flat.size // 4])
