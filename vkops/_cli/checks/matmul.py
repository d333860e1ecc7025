"""Each of the matmul kernels, with whole and ragged tiles and a split inner axis."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample, supported

SHAPES = {
    "small": ((5, 7), (7, 3)),
    "tiled": ((256, 128), (128, 256)),
    "odd and batched": ((3, 131, 77), (3, 77, 153)),
    "long inner axis": ((32, 20_000), (20_000, 32)),
    "matrix and vector": ((500, 1000), (1000,)),
}


def checks() -> Iterator[Check]:
    for name, (left, right) in SHAPES.items():
        a, b = sample(left), sample(right, seed=1) / np.float32(left[-1] ** 0.5)
        yield Check(f"float32 {name}", vk.matmul(a, b), np.matmul(a, b, dtype="float64"), 2e-5)

    for dtype, tolerance in (("float16", 1e-3), ("bfloat16", 8e-3)):
        a, b = sample((200, 136), dtype), sample((264, 136), dtype, seed=1)
        want = a.astype("float32") @ b.T.astype("float32")
        yield Check(f"{dtype} transposed", vk.matmul(a, vk.asarray(b).T), want, tolerance)

    for dtype in supported("int32", "float64"):
        a, b = sample((150, 190), dtype), sample((190, 170), dtype, seed=1)
        yield Check(f"{dtype} tiled", vk.matmul(a, b), a @ b, 1e-12)
