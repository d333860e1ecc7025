"""Structuring elements. They are NumPy arrays, because the host chooses kernels by their values."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops._array import ArrayLike, as_numpy
from vkops._kernels.filters.stencil import Stencil
from vkops._layout import ShapeLike
from vkops.ndimage._arguments import for_each, on_host

__all__ = ["generate_binary_structure", "iterate_structure"]


def generate_binary_structure(rank: int, connectivity: int) -> NDArray[np.bool_]:
    """A NumPy array of 3 cells a side, true within `connectivity` steps along axes of its centre.

    A connectivity below 1 counts as 1, and a rank below 1 gives a 0-d true.
    """
    if rank < 1:
        return np.array(True)
    steps = np.abs(np.indices((3,) * rank) - 1).sum(0)
    return np.asarray(steps <= max(connectivity, 1))


def iterate_structure(
    structure: ArrayLike, iterations: int, origin: ShapeLike | None = None
) -> Any:
    """A NumPy array with which one dilation does what `iterations` with `structure` do.

    With an `origin`, returns it and a list of its origins. Below 2 iterations, returns only a copy.
    """
    op = "iterate_structure"
    if iterations < 2:
        return np.array(as_numpy(structure))
    iterations, cells = operator.index(iterations), on_host(op, "structure", structure, bool)
    result = np.zeros([iterations * (size - 1) + 1 for size in cells.shape], bool)
    result[(0,) * cells.ndim] = True
    for done in range(iterations):
        corner = tuple(slice(done * (size - 1) + 1) for size in cells.shape)
        earlier, result[corner] = result[corner].copy(), False
        for place in np.argwhere(cells):
            result[tuple(map(slice, place, place + earlier.shape))] |= earlier
    if origin is None:
        return result
    return result, [iterations * each for each in for_each(op, "origin", origin, cells.ndim)]


def is_symmetric(touches: NDArray[np.bool_]) -> bool:
    """Whether each step has its opposite."""
    return np.array_equal(touches, np.flip(touches))


def as_neighbours(stencil: Stencil) -> NDArray[np.bool_] | None:
    """The structure with which `label` follows a stencil's steps, if there is one."""
    steps = np.argwhere(stencil.present().reshape(stencil.shape)) - np.array(stencil.before, int)
    if np.abs(steps).max(initial=0) > 1:
        return None
    touches = np.zeros((3,) * steps.shape[1], bool)
    touches[tuple(steps.T + 1)] = True
    return touches if is_symmetric(touches) else None


def as_binary_structure(op: str, structure: ArrayLike | None, rank: int) -> NDArray[np.bool_]:
    """A user's structure, which by default is a cell and its neighbours along the axes."""
    given = generate_binary_structure(rank, 1) if structure is None else structure
    return on_host(op, "structure", given, bool)
