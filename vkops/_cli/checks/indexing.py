"""Gathers, masks, and scatters in which many invocations meet at one element."""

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

    x[i], a[index] = values, rows
    yield Check("the last duplicate wins", x, a)
