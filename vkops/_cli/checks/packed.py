"""Packing, unpacking, and ops on texels."""

from collections.abc import Iterator

import numpy as np

from vkops._cli.checks import Check, sample
from vkops.packed import pack, unpack


def checks() -> Iterator[Check]:
    for dtype, columns in (("float32", 129), ("float16", 128)):
        a, b = sample((3, 65, columns), dtype), sample((65, 1), dtype, seed=1)
        padded = np.pad(a, [(0, 0), (0, 1), (0, columns % 2)])
        cells = [padded[:, row::2, column::2] for row in (0, 1) for column in (0, 1)]
        packed = pack(a)
        yield Check(f"{dtype} pack", packed.texels, np.stack(cells, -1))
        yield Check(f"{dtype} unpack", unpack(packed), a)
        yield Check(f"{dtype} packed add of a column", unpack(packed + pack(b)), a + b)
