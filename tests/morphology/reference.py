"""Dilation, erosion and the gradients in NumPy, straight from their definitions."""

import math

import numpy as np


def _positions(size, taps, stride, dilation, padding):
    """Where each tap of each window falls on an axis, as [taps, windows]."""
    span = (taps - 1) * dilation + 1
    if padding == "same":
        windows = math.ceil(size / stride)
        before = max(0, (windows - 1) * stride + span - size) // 2
    else:
        before, after = (0, 0) if padding == "valid" else padding
        windows = math.ceil((before + size + after - span + 1) / stride)
    return np.arange(taps)[:, None] * dilation + np.arange(windows) * stride - before


def _places(x, f, strides=1, padding="same", dilations=1):
    """The flat index in x of what each tap sees, or -1, as [taps, *output]."""
    pads = [padding] * 2 if isinstance(padding, str) else padding
    steps = np.broadcast_to(strides, 2), np.broadcast_to(dilations, 2)
    axes = zip(x.shape[-3:-1], f.shape[:2], *steps, pads, strict=True)
    rows, columns = (_positions(*axis) for axis in axes)
    rows[(rows < 0) | (rows >= x.shape[-3])] = -1
    columns[(columns < 0) | (columns >= x.shape[-2])] = -1
    border = [(0, 0)] * (x.ndim - 3) + [(0, 1), (0, 1), (0, 0)]
    index = np.pad(np.arange(x.size).reshape(x.shape), border, constant_values=-1)
    return np.stack([index[..., i[:, None], j, :] for i in rows for j in columns])


def _limits(dtype):
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (0, 1) if dtype.kind == "b" else (-np.inf, np.inf)


def _sums(x, f, combine, window):
    """For each tap of each window: its value, whether it counts, and its place in x."""
    places = _places(x, f, **window)
    cells = np.append(x.ravel(), np.zeros(1, x.dtype))[places]
    weights = f.reshape(len(places), *[1] * (x.ndim - 1), f.shape[2])
    if x.dtype.kind not in "biu":
        with np.errstate(all="ignore"):
            sums = combine(cells, weights)
    else:
        exact = object if x.itemsize == 8 else np.int64
        sums = np.clip(combine(cells.astype(exact), weights.astype(exact)), *_limits(x.dtype))
    return sums.astype(x.dtype), (places >= 0) & (sums == sums), places


def dilation(x, f, **window):
    sums, usable, _ = _sums(x, f, np.add, window)
    return sums.max(0, where=usable, initial=_limits(x.dtype)[0])


def erosion(x, f, **window):
    sums, usable, _ = _sums(x, f[::-1, ::-1], np.subtract, window)
    return sums.min(0, where=usable, initial=_limits(x.dtype)[1])


def gradients(grad, x, f, **window):
    """The gradients for x and for the filter. Floats are summed in float64."""
    sums, usable, places = _sums(x, f, np.add, window)
    best = usable & (sums == sums.max(0, where=usable, initial=_limits(x.dtype)[0]))
    first = best & (np.cumsum(best, 0) == 1)
    cells = np.arange(f.size).reshape(len(places), *[1] * (x.ndim - 1), f.shape[2])
    results = []
    for like, index in (x, places), (f, np.broadcast_to(cells, places.shape)):
        total = np.zeros(like.size, np.float64 if grad.dtype.kind == "f" else grad.dtype)
        np.add.at(total, index[first], np.broadcast_to(grad, first.shape)[first])
        results.append(total.reshape(like.shape).astype(grad.dtype))
    return results
