"""Elementwise ops and reductions of 256 MiB of bfloat16, each against our own float16."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import vkops as vk
from bench.case import Case, Target, noise
from bench.measure import matches
from vkops.nn import functional

Function = Callable[..., Any]


def pair(
    name: str, ours: Function, numpy: Function, *shapes: tuple[int, ...], narrows: bool = False
) -> Iterator[Case]:
    """A case in each narrow float. NumPy would be slow and inexact in them, so it is not timed.

    With `narrows`, the inputs are float32 and `ours` takes the dtype.
    """
    for dtype in (vk.float16, vk.bfloat16):
        source = vk.float32 if narrows else dtype
        inputs = [noise(shape, source, seed) for seed, shape in enumerate(shapes)]

        def check(got: Any, _: Any, inputs: list[Any] = inputs, dtype: Any = dtype) -> bool:
            want = numpy(*(x.astype(np.float32) for x in inputs))
            return matches(np.asarray(got, np.float32), want, vk.finfo(dtype).eps)

        run = functools.partial(ours, dtype=dtype) if narrows else ours
        targets = [Target(0.9, f"{name}, float16")] if dtype == vk.bfloat16 else []
        yield Case(f"{name}, {dtype}", inputs, run, None, targets=targets, check=check)


def along(name: str, shape: tuple[int, ...], axis: int | None) -> Iterator[Case]:
    exact = {} if "max" in name else {"dtype": np.float64}
    ours = functools.partial(getattr(vk, name), axis=axis)
    numpy = functools.partial(getattr(np, name), axis=axis, **exact)
    return pair(name if axis is None else f"{name} along axis {axis}", ours, numpy, shape)


def cases(full: bool) -> Iterator[Case]:
    side = 8192 if full else 256
    shape = (2 * side, side)
    yield from pair("add", operator.add, operator.add, shape, shape)
    yield from pair("add a row", operator.add, operator.add, shape, shape[1:])
    yield from pair("maximum", vk.maximum, np.maximum, shape, shape)
    yield from pair("exp", vk.exp, np.exp, shape)
    yield from pair("silu", functional.silu, lambda x: x / (1 + np.exp(-x)), shape)

    def chain(a: Any, b: Any) -> Any:
        return (a * b + 1) * 0.5

    yield from pair("three fused ops", vk.jit(chain), chain, shape, shape)
    yield from pair("astype to float32", lambda x: x.astype("float32"), np.asarray, shape)
    yield from pair(
        "astype from float32", lambda x, dtype: x.astype(dtype), np.asarray, shape, narrows=True
    )
    for name in ("sum", "max", "argmax", "var"):
        for axis in (None, 0, 1):
            yield from along(name, shape, axis)
