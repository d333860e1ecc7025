"""The kernels of conjugate gradients."""

from collections.abc import Iterator

import numpy as np

from vkops._cli.checks import Check, sample
from vkops.sparse import from_dense
from vkops.sparse.linalg import cg


def checks() -> Iterator[Check]:
    matrix = (4 * np.eye(600) - np.eye(600, k=7) - np.eye(600, k=-7)).astype("float32")
    x = sample(600)
    yield Check("cg", cg(from_dense(matrix), matrix @ x, rtol=1e-6)[0], x, 1e-4)
