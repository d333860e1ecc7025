"""dilation2d and its gradients, with many channels and on large photographs."""

import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.case import Case, Prepared, Target, noise
from bench.libraries import cupy
from vkops import morphology

# NumPy takes this many rows at a time, so that they stay in the cache for all the taps.
BAND = 8


def bands(x: NDArray[Any], f: NDArray[Any]) -> Iterator[tuple[Any, Iterator[NDArray[Any]]]]:
    """Each band of the output, with the sums of every tap there."""
    half = len(f) // 2
    padded = np.pad(x, ((0, 0), (half, half), (half, half), (0, 0)), constant_values=-np.inf)
    weights = np.tile(f[:, :, None], (x.shape[2], 1))

    def sums(image: int, top: int) -> Iterator[NDArray[Any]]:
        for p, q in np.ndindex(f.shape[:2]):
            yield padded[image, top + p : top + p + BAND, q : q + x.shape[2]] + weights[p, q]

    for image in range(len(x)):
        for top in range(0, x.shape[1], BAND):
            yield np.s_[image, top : top + BAND], sums(image, top)


def dilation(x: NDArray[Any], f: NDArray[Any]) -> NDArray[Any]:
    result = np.full_like(x, -np.inf)
    for band, taps in bands(x, f):
        for sums in taps:
            np.maximum(result[band], sums, out=result[band])
    return result


def winners(x: NDArray[Any], f: NDArray[Any]) -> NDArray[Any]:
    result = np.zeros(x.shape, np.uint8)
    for band, taps in bands(x, f):
        best = next(taps)
        for tap, sums in enumerate(taps, 1):
            np.maximum(result[band], (sums > best) * np.uint8(tap), out=result[band])
            np.maximum(best, sums, out=best)
    return result


def input_gradient(grad: NDArray[Any], x: NDArray[Any], f: NDArray[Any]) -> NDArray[Any]:
    p, q = np.indices(f.shape[:2]).reshape(2, -1) - len(f) // 2
    places = ((p * x.shape[2] + q) * x.shape[3])[winners(x, f).ravel()] + np.arange(x.size)
    return np.bincount(places, grad.ravel(), x.size).reshape(x.shape)


def filter_gradient(grad: NDArray[Any], x: NDArray[Any], f: NDArray[Any]) -> NDArray[Any]:
    cells = winners(x, f).astype(int) * x.shape[3] + np.arange(x.shape[3])
    return np.bincount(cells.ravel(), grad.ravel(), f.size).reshape(f.shape)


def grey_dilation(x: Any, f: Any) -> Any:
    """CuPy's call. It has one structure for all channels, which it reflects."""
    ndimage = importlib.import_module("cupyx.scipy.ndimage")
    units = tuple(axis for axis, size in enumerate(x.shape) if size == 1)
    image, structure = x.squeeze(units), f[None, ::-1, ::-1, :1].squeeze(units).copy()
    footprint = cupy.ones(structure.shape, bool)
    return lambda: ndimage.grey_dilation(
        image, footprint=footprint, structure=structure, mode="nearest"
    )


def cases(full: bool) -> Iterator[Case]:
    batch = (8, 256, 256, 64) if full else (1, 64, 64, 64)
    side = 4096 if full else 256
    works = [(batch, size, 7) for size in (3, 5, 7)]
    works += [((1, side, side, channels), 5, 5) for channels in (1, 3)]
    for shape, size, ratio in works:
        x, grad, f = noise(shape), noise(shape, seed=1), noise((size, size, shape[3]), seed=2)
        work = f"{size}x{size} on {'x'.join(map(str, shape))}"
        forward, peers = f"dilation2d {work}", {"cupy": Prepared(grey_dilation)}
        yield Case(forward, (x, f), morphology.dilation2d, dilation, peers, [Target(ratio, "cupy")])
        for name, ours, reference in (
            ("input", morphology.dilation2d_backward_input, input_gradient),
            ("filter", morphology.dilation2d_backward_filter, filter_gradient),
        ):
            yield Case(
                f"dilation2d {name} gradient {work}",
                (grad, x, f),
                ours,
                reference,
                targets=[Target(1 / 4, forward)],
                tolerance=1e-5,
            )
