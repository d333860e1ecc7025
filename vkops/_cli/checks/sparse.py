"""Tiling a sparse array, and adding up its duplicate entries."""

from collections.abc import Iterator

import numpy as np

from vkops._cli.checks import Check, sample
from vkops.sparse import COO, tile


def checks() -> Iterator[Check]:
    indices, values, shape = sample((3001, 2), "int32"), sample((3001, 2)), (100, 100, 2)
    dense = np.zeros(shape)
    np.add.at(dense, tuple(indices.T), values)
    a = COO(indices, values, shape)
    yield Check("to_dense", a.to_dense(), dense, 1e-5)
    yield Check("tile", tile(a, (3, 1, 2)).to_dense(), np.tile(dense, (3, 1, 2)), 1e-5)
