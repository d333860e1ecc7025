"""Gathers, masks and bits; histograms and scatters, in which many invocations meet at one place."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample


def checks() -> Iterator[Check]:
    a, index, rows = sample((100, 24)), sample(20_001, "int32"), sample((20_001, 24), seed=1)
    x, i, values = vk.asarray(a), vk.asarray(index), vk.asarray(rows)
    yield Check("row gather", x[i - 100], a[index])
    yield Check("boolean mask", values[values > 0], rows[rows > 0])
    yield Check("nonzero", vk.argwhere(values > 1), np.argwhere(rows > 1))
    yield Check("bincount", vk.bincount(i), np.bincount(index))

    for dtype, tolerance in ("float32", 1e-4), ("int32", 0):
        sums = np.zeros(a.shape)
        np.add.at(sums, index, rows.astype(dtype))
        yield Check(
            f"{dtype} scatter-add", vk.segment_sum(values.astype(dtype), i), sums, tolerance
        )

    flat, weights = values[:, 0], rows[:, 0]
    yield Check("exact scatter-add", vk.bincount(i, flat), np.bincount(index, weights), 1e-5)
    limits = tuple(np.array([-3, 3], "float32"))
    for bins in 100, 20_000:
        want = np.histogram(rows, bins, limits)[0]
        yield Check(f"histogram, {bins} bins", vk.histogram(values, bins, limits)[0], want)
    xp, fp = np.sort(a[:, 0]), a[:, 1]
    yield Check("interp", vk.interp(flat, xp, fp), np.interp(weights, xp, fp), 1e-5)
    packed = np.packbits(rows > 0, 1)
    yield Check("packbits", vk.packbits(values > 0, 1), packed)
    yield Check("unpackbits", vk.unpackbits(packed, 0), np.unpackbits(packed, 0))

    last, want = vk.zeros(1 << 21, "float32"), np.zeros(1 << 21, "float32")
    places = np.random.default_rng(0).integers(0, want.size, (2, *rows.shape), "int32")
    last[vk.asarray(places)], want[places] = values, rows
    yield Check("the last element wins", last, want)
    x[i], a[index] = values, rows
    yield Check("the last duplicate wins", x, a)
