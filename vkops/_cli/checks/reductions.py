"""Reductions and scans, whose invocations meet in shared memory, along and across lines."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample, supported


def checks() -> Iterator[Check]:
    a = sample((700, 1000))
    x = vk.asarray(a)
    for axis in (None, 0, 1):
        where = "everything" if axis is None else f"axis {axis}"
        yield Check(f"sum of {where}", vk.sum(x, axis), np.sum(a, axis, np.float64), 1e-4)
        yield Check(f"argmax of {where}", vk.argmax(x, axis), np.argmax(a, axis))
    yield Check("var", vk.var(x + 100, 0), np.var(a + 100, 0, np.float64), 1e-5)
    for scale in (1e-30, 1e30):
        lengths = np.linalg.norm(a.astype("float64"), axis=0)
        yield Check(f"norm near {scale}", vk.linalg.norm(x * scale, axis=0) / scale, lengths, 1e-5)
    narrow = a.astype("bfloat16")
    yield Check("bfloat16 sum", vk.sum(narrow, 1), narrow.astype("float64").sum(1), 4e-3)

    a[3, 5], a[4] = np.nan, -np.inf
    yield Check("max with NaN", vk.max(a, 1), np.max(a, 1))
    pairs = sample((37, 106), "int32").astype("float32").view("complex64")
    yield Check("complex min", vk.min(pairs, 1), np.min(pairs, 1))
    for dtype in supported("uint8", "int64"):
        counts = sample((37, 53), dtype)
        yield Check(
            f"min of a {dtype} view", vk.min(vk.asarray(counts)[::-2], 0), counts[::-2].min(0)
        )
    counts = sample(1_000_003, "int32")
    yield Check("cumulative_sum", vk.cumulative_sum(counts), np.cumsum(counts))
