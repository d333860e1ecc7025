"""Sorts in one tile and in passes, selection, and searches."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample, supported


def checks() -> Iterator[Check]:
    for dtype in supported("float32", "int64"):
        for shape in (300, 100), (1, 100_001):
            a = sample(shape, dtype)
            yield Check(f"{dtype} sort of {shape}", vk.sort(a), np.sort(a))
            yield Check(f"{dtype} argsort of {shape}", vk.argsort(a), np.argsort(a, kind="stable"))
        for shape in (30, 3001), (2, 100_001):
            a = sample(shape, dtype)
            middle, parted = np.sort(a)[:, shape[1] // 2], vk.partition(a, shape[1] // 2)
            yield Check(
                f"{dtype} quantile of {shape}", vk.quantile(a, 0.5, 1, method="lower"), middle
            )
            yield Check(f"{dtype} partition of {shape}", parted[:, shape[1] // 2 :].min(1), middle)

    for dtype in supported("int32", "int64"):
        rng, limits = np.random.default_rng(0), np.iinfo(dtype)
        keys = rng.choice(rng.integers(limits.min, limits.max, 200_000, dtype), 300_000)
        yield Check(f"{dtype} unique", vk.unique(keys), np.unique(keys))

    a = sample((3, 40_000))
    yield Check("topk", vk.topk(a, 50).indices, np.argsort(-a, kind="stable")[:, :50])
    row = np.sort(a[0])
    yield Check("searchsorted", vk.searchsorted(row, a[1]), np.searchsorted(row, a[1]))

    labels = sample(10_000, "int32")
    yield Check("isin", vk.isin(labels, labels[:30]), np.isin(labels, labels[:30]))
    yield Check("unique", vk.unique_counts(labels).counts, np.unique_counts(labels).counts)
