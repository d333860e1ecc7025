"""Pooling and interpolation as CNNs use them, with their gradients, in both memory formats.

NumPy does the first image alone, which is then compared, and its time is scaled to the batch.
"""

import functools
import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from bench.case import Case, SelfTimed, Target, noise
from bench.libraries import torch
from bench.measure import matches
from vkops.nn import functional

Values = NDArray[Any]


def taps(x: Values, size: int, stride: int, padding: int, fill: float = 0) -> Values:
    """What each tap of a square window sees, along a new last axis."""
    padded = np.pad(x, [(0, 0), *[(padding, padding)] * 2], constant_values=fill)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (size, size), (1, 2))
    return windows[:, ::stride, ::stride].reshape(len(x), -1, size * size)


def pooled(maximum: bool, window: tuple[int, int, int], x: Values, backward: bool) -> Values:
    """One image's pooling, or the gradient of half the sum of its squares."""
    seen = taps(x, *window, fill=-np.inf if maximum else 0)
    y = seen.max(-1, keepdims=True) if maximum else seen.mean(-1, keepdims=True)
    if not backward:
        return np.asarray(y)
    count = seen.shape[-1]
    shares = (
        np.arange(count) == seen.argmax(-1)[..., None] if maximum else np.full(count, 1 / count)
    )
    cells = taps(np.arange(1, x.size + 1).reshape(x.shape), *window)
    return np.bincount(cells.ravel(), (y * shares).ravel(), x.size + 1)[1:]


def doubled(x: Values, backward: bool) -> Values:
    """As `pooled`, for bilinear interpolation to twice the size."""
    cells = np.arange(x.shape[-1])
    places = np.arange(2 * len(cells)) / 2 - 0.25
    weights = np.stack([np.interp(places, cells, row) for row in np.eye(len(cells))])
    y = weights.T @ x @ weights
    return np.asarray(weights @ y @ weights.T if backward else y)


class Work(NamedTuple):
    title: str
    channels: int
    side: int
    op: Callable[[Any, Any], Any]
    reference: Callable[[Values, bool], Values]


def window(kind: str, channels: int, side: int, *sizes: int) -> Work:
    size, stride, padding = sizes
    return Work(
        f"{kind}_pool2d {size}x{size} stride {stride}",
        channels,
        side,
        lambda library, x: getattr(library, f"{kind}_pool2d")(x, *sizes),
        functools.partial(pooled, kind == "max", (size, stride, padding)),
    )


WORKS = [
    window("max", 64, 112, 3, 2, 1),
    window("max", 128, 56, 2, 2, 0),
    window("avg", 128, 56, 2, 2, 0),
    window("avg", 256, 35, 3, 1, 1),
    Work(
        "adaptive_avg_pool2d to 1x1",
        2048,
        7,
        lambda library, x: library.adaptive_avg_pool2d(x, 1),
        functools.partial(pooled, False, (7, 1, 0)),
    ),
    Work(
        "interpolate bilinear x2",
        64,
        56,
        lambda library, x: library.interpolate(x, scale_factor=2, mode="bilinear"),
        doubled,
    ),
]


def case(work: Work, batch: int, channels_last: bool, backward: bool) -> Case:
    shape = (batch, work.channels, work.side, work.side)

    def images(library: Any, x: Any) -> Any:
        return library.moveaxis(x, -1, 1) if channels_last else x

    def in_vkops(x: vk.Array) -> Any:
        x = images(vk, x).detach().requires_grad_(backward)
        y = work.op(functional, x)
        if backward:
            y.backward(y.detach())
        return x.grad if backward else y

    def in_torch(x: Any) -> Any:
        x = images(torch, x).detach().requires_grad_(backward)
        y = work.op(torch.nn.functional, x)
        return torch.autograd.grad(y, x, y.detach()) if backward else y

    def in_numpy(x: Values) -> SelfTimed:
        start = time.perf_counter()
        result = work.reference(images(np, x)[0], backward)
        return SelfTimed(result, (time.perf_counter() - start) * batch)

    title = f"{work.title}{' and its gradient' * backward} on {'x'.join(map(str, shape))}"
    return Case(
        title + ", channels-last" * channels_last,
        (noise((batch, *shape[2:], work.channels) if channels_last else shape),),
        in_vkops,
        in_numpy,
        {"torch": in_torch},
        [Target(0.9, "torch")],
        check=lambda ours, theirs: matches(ours[0].reshape(-1), theirs.value.ravel(), 1e-5),
    )


def cases(full: bool) -> Iterator[Case]:
    for work, channels_last, backward in itertools.product(WORKS, (False, True), (False, True)):
        yield case(work, 64 if full else 1, channels_last, backward)
