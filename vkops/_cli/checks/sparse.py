"""A sparse array's duplicate entries, tiling, reductions and products."""

from collections.abc import Iterator

import numpy as np

from vkops._cli.checks import Check, sample
from vkops.sparse import COO, from_dense, tile


def checks() -> Iterator[Check]:
    indices, values, shape = sample((3001, 2), "int32"), sample((3001, 2)), (100, 100, 2)
    dense = np.zeros(shape)
    np.add.at(dense, tuple(indices.T), values)
    a = COO(indices, values, shape)
    yield Check("to_dense", a.to_dense(), dense, 1e-5)
    yield Check("tile", tile(a, (3, 1, 2)).to_dense(), np.tile(dense, (3, 1, 2)), 1e-5)
    yield Check("coalesce", a.coalesce().to_dense(), dense, 1e-5)
    yield Check("max", a.max(1), dense.max(1), 1e-5)
    matrix, x = COO(indices, values[:, 0], shape[:2]), sample((100, 64))
    yield Check("times a vector", matrix @ x[:, 0], dense[..., 0] @ x[:, 0], 1e-4)
    square = dense[..., 0]
    yield Check("to_dense of a matrix", matrix.to_dense(), square, 1e-5)
    yield Check("times a sparse matrix", (matrix @ matrix).to_dense(), square @ square, 1e-3)
    rows, full = from_dense(x.T[:3]), from_dense(x)
    yield Check("times long sparse rows", (rows @ full).to_dense(), x.T[:3] @ x, 1e-3)
    yield Check("times a matrix", matrix @ x, dense[..., 0] @ x, 1e-4)
