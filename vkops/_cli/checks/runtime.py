"""Transfers, barriers, and the elementwise kernel's ways through memory."""

from collections.abc import Iterator

import vkops as vk
from vkops._cli.checks import Check, sample, supported


def checks() -> Iterator[Check]:
    big = sample(3_000_001)
    yield Check("a transfer in chunks", vk.asarray(big), big)

    start = sample(100_000, "int32")
    x = vk.asarray(start)
    for _ in range(200):
        x = x[::-1] + 1
    yield Check("a chain of dependent ops", x, start + 200)

    for dtype in supported("uint8", "float16", "float32", "int64"):
        a, b = sample((160, 160), dtype), sample((160, 160), dtype, seed=1)
        x, y = vk.asarray(a), vk.asarray(b)
        yield Check(f"{dtype} row and column", x[0] + y[:, :1], a[0] + b[:, :1])
        yield Check(f"{dtype} transposed", x + y.T, a + b.T)
        yield Check(f"{dtype} odd view", x[1:8, ::-3] + 1, a[1:8, ::-3] + 1)
