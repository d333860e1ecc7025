"""Structuring elements. They are NumPy arrays, because the host chooses kernels by their values."""

import numpy as np
from numpy.typing import NDArray

from vkops._array import ArrayLike
from vkops.ndimage._arguments import on_host

__all__ = ["generate_binary_structure"]


def generate_binary_structure(rank: int, connectivity: int) -> NDArray[np.bool_]:
    """A NumPy array of 3 cells a side, true within `connectivity` steps along axes of its centre.

    A connectivity below 1 counts as 1, and a rank below 1 gives a 0-d true.
    """
    if rank < 1:
        return np.array(True)
    steps = np.abs(np.indices((3,) * rank) - 1).sum(0)
    return np.asarray(steps <= max(connectivity, 1))


def as_binary_structure(op: str, structure: ArrayLike | None, rank: int) -> NDArray[np.bool_]:
    """A user's structure, which by default is a cell and its neighbours along the axes."""
    given = generate_binary_structure(rank, 1) if structure is None else structure
    return on_host(op, "structure", given, bool)
