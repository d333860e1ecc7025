"""Binary ops on arrays of 256 MiB: dense, broadcast and transposed; and `where` and `astype`."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import vkops as vk
from bench.case import Case, Target, noise
from bench.libraries import cupy, torch
from vkops.nn import functional


def same_in_all(name: str, run: Callable[..., Any], ratio: float, *inputs: Any) -> Case:
    return Case(name, inputs, run, run, {"torch": run, "cupy": run}, [Target(ratio, "torch")])


def dense_cases(dtype: np.dtype[Any], size: int) -> Iterator[Case]:
    pair = [noise(size, dtype, seed) for seed in (0, 1)]
    targets = [Target(0.95, "torch")]
    yield same_in_all(f"add, {dtype}", operator.add, 0.95, *pair)
    peers = {"torch": lambda a, b: torch.maximum(a, b), "cupy": lambda a, b: cupy.maximum(a, b)}
    yield Case(f"maximum, {dtype}", pair, vk.maximum, np.maximum, peers, targets)
    # PyTorch's clamp gradient takes several kernels, so the peer is its one-kernel equivalent.
    yield Case(
        f"clip_backward, {dtype}",
        pair,
        lambda grad, x: functional.clip_backward(grad, x, -1.0, 1.0),
        lambda grad, x: np.where((x < -1) | (x > 1), 0, grad),
        {"torch": lambda grad, x: torch.ops.aten.hardtanh_backward(grad, x, -1.0, 1.0)},
        targets,
    )
    yield Case(
        f"elu_backward, {dtype}",
        pair,
        functional.elu_backward,
        lambda grad, y: np.where(y >= 0, grad, grad * (y + 1)),
        {"torch": lambda grad, y: torch.ops.aten.elu_backward(grad, 1.0, 1.0, 1.0, True, y)},
        targets,
        # NumPy rounds a float16 sum before it multiplies.
        tolerance=1e-3 if dtype == "float16" else 0.0,
    )


def astype_case(x: np.typing.NDArray[Any], dtype: str) -> Case:
    def run(x: Any) -> Any:
        return x.astype(dtype)

    peers = {"torch": lambda x: x.to(getattr(torch, dtype)), "cupy": run}
    return Case(f"astype, {x.dtype} to {dtype}", [x], run, run, peers, [Target(0.9, "torch")])


def cases(full: bool) -> Iterator[Case]:
    side = 8192 if full else 512
    for dtype in (np.dtype("float32"), np.dtype("float16")):
        yield from dense_cases(dtype, 4 * side**2 // dtype.itemsize)
    a, b = noise((side, side)), noise((side, side), seed=1)
    yield same_in_all("add a row", operator.add, 0.9, a, b[0])
    yield same_in_all("add a column", operator.add, 0.9, a, b[0, :, None])
    yield same_in_all("add a row, odd sizes", operator.add, 0.9, a[1:, 1:].copy(), b[0, 1:])
    yield same_in_all("add a transposed operand", lambda a, b: a + b.T, 0.9, a, b)
    yield same_in_all("less", operator.lt, 0.9, a, b)
    yield same_in_all("add, uint8", operator.add, 0.9, a.view(np.uint8), b.view(np.uint8))
    peers = {"torch": lambda *args: torch.where(*args), "cupy": lambda *args: cupy.where(*args)}
    inputs = [noise(a.shape, "bool"), a, b]
    yield Case("where", inputs, vk.where, np.where, peers, [Target(0.9, "torch")])
    yield astype_case(a, "float16")
    yield astype_case(a, "int32")
