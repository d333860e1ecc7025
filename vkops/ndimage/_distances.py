"""Distances from each cell to the nearest zero."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vkops import _dtypes
from vkops._array import Array, ArrayLike, as_numpy
from vkops._core.operands import read_for_shape
from vkops._dtypes import DType
from vkops._kernels.regions.chamfer import DESCEND, RELAX, Step
from vkops._kernels.regions.distance import DISTANCE_TRANSFORM
from vkops._layout import Shape, contiguous_strides
from vkops._ops.creation import zeros
from vkops._ops.data_types import astype
from vkops._ops.elementwise.choice import where
from vkops._ops.joining import stack
from vkops._ops.manipulation import atleast_1d, flip
from vkops._ops.ranges import arange
from vkops.ndimage._arguments import as_image, as_real, deliver, for_each, is_array
from vkops.ndimage._structures import generate_binary_structure

__all__ = ["distance_transform_bf", "distance_transform_cdt", "distance_transform_edt"]

Sampling: TypeAlias = float | Sequence[float] | None
Target: TypeAlias = Array | NDArray[Any] | None

_FLOATS = _dtypes.float64, _dtypes.float32
_TAXICAB = "taxicab", "cityblock", "manhattan"
_UNREACHED = np.uint32(2**32 - 1)
# Two steps back through a volume, (-1, 1, 1) and (0, -1, 1), that a narrow one must take in turns.
_ZIGZAG = -1, 0, 2


class _Request(NamedTuple):
    """A public function's name, and its arguments that say what to find and where to put it."""

    op: str
    return_distances: bool
    return_indices: bool
    distances: Target
    indices: Target

    def check(self, shape: Shape, dtypes: Sequence[DType], error: type = RuntimeError) -> None:
        """Raise unless the targets suit an input of `shape`, and distances of one of `dtypes`."""
        op = self.op
        if not (self.return_distances or self.return_indices):
            raise RuntimeError(f"{op}: return_distances or return_indices must be true")
        for name, wanted, target, its_shape, its_dtypes in (
            ("distances", self.return_distances, self.distances, shape, dtypes),
            ("indices", self.return_indices, self.indices, (len(shape), *shape), [_dtypes.int32]),
        ):
            if target is None:
                continue
            if not is_array(target):
                raise TypeError(f"{op}: {name} must be an array, not {type(target).__name__}")
            if not wanted:
                raise RuntimeError(f"{op}: return_{name} must be true if {name} is given")
            if target.shape != its_shape or target.dtype not in its_dtypes:
                raise error(
                    f"{op}: {name} must be {' or '.join(map(str, its_dtypes))} of shape "
                    f"{its_shape}, not {target.dtype} of shape {target.shape}"
                )

    def real(self, x: Array) -> DType:
        """The dtype of Euclidean distances."""
        widest = x.device._widest_float
        return widest if self.distances is None else min(widest, self.distances.dtype)

    def answer(self, distances: Array | None, indices: Array | None) -> Any:
        """Write the results that have a target, and return the others that were asked for."""
        returned = []
        for wanted, result, target in (
            (self.return_distances, distances, self.distances),
            (self.return_indices, indices, self.indices),
        ):
            if wanted and target is None:
                returned.append(result)
            elif wanted and result is not None:
                deliver(result, result.dtype, target)
        return tuple(returned) if len(returned) > 1 else next(iter(returned), None)

    def answer_empty(self, x: Array, dtype: DType) -> Any:
        indices = zeros((x.ndim, *x.shape), _dtypes.int32, device=x.device)
        return self.answer(zeros(x.shape, dtype, device=x.device), indices)


def distance_transform_edt(
    input: ArrayLike,
    sampling: Sampling = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Target = None,
    indices: Target = None,
) -> Any:
    """The exact Euclidean distance from each cell to the nearest zero.

    Args:
        input: An array of any rank.
        sampling: The length of a step along every axis, or along each; 1 by default.
        return_distances: Whether to find the distances. They are float64, or float32 on a device
            with no 64-bit type.
        return_indices: Whether to find the nearest zeros' int32 coordinates, on a new first axis.
        distances: An array of floats to write the distances to.
        indices: An array to write the coordinates to.

    Returns:
        What was found and has no array to go to: the distances, the indices, both, or None.
    """
    op = "distance_transform_edt"
    request = _Request(op, return_distances, return_indices, distances, indices)
    x = _as_cells(op, input)
    lengths = _lengths(op, sampling, x.ndim)
    request.check(x.shape, _FLOATS)
    if not x.size:
        return request.answer_empty(x, request.real(x))
    return request.answer(*_euclidean(x, lengths, request))


def distance_transform_cdt(
    input: ArrayLike,
    metric: str | ArrayLike = "chessboard",
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Target = None,
    indices: Target = None,
) -> Any:
    """The fewest steps from each cell to a zero, as int32, or -1 if no path leads to one.

    `metric` is "chessboard", "taxicab", or 3 bools on each axis, whose first half says which
    steps there are. See `distance_transform_edt` for the other arguments and the results.
    """
    op = "distance_transform_cdt"
    request = _Request(op, return_distances, return_indices, distances, indices)
    x = _as_cells(op, input)
    request.check(x.shape, [_dtypes.int32], ValueError)
    if not isinstance(metric, str):
        # SciPy reads an array's first bytes whatever its dtype, and its tests hold it to that.
        given = as_numpy(metric)
        structure = (np.frombuffer(given.tobytes(), np.uint8, given.size) != 0).reshape(given.shape)
    elif metric in (*_TAXICAB, "chessboard"):
        structure = generate_binary_structure(x.ndim, 1 if metric in _TAXICAB else x.ndim)
    else:
        raise ValueError(f"{op}: invalid metric provided: {metric!r} is not taxicab or chessboard")
    if structure.shape != (3,) * x.ndim:
        raise ValueError(
            f"{op}: metric must have 3 cells on each of the input's axes "
            f"(shapes {structure.shape} and {x.shape})"
        )
    if not x.size:
        return request.answer_empty(x, _dtypes.int32)
    found, sites = _two_passes(op, *_without_unit_axes(x, structure), return_indices)
    return request.answer(found.view(_dtypes.int32).reshape(x.shape), _coordinates(sites, x.shape))


def distance_transform_bf(
    input: ArrayLike,
    metric: str = "euclidean",
    sampling: Sampling = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Target = None,
    indices: Target = None,
) -> Any:
    """The distance from each cell to the nearest zero; of equally near ones, the last in C order.

    `metric` is "euclidean", or "taxicab" or "chessboard", which give uint32 and ignore `sampling`.
    Despite the name, it is about as fast as the other transforms. See `distance_transform_edt`
    for the other arguments and the results.
    """
    op = "distance_transform_bf"
    request = _Request(op, return_distances, return_indices, distances, indices)
    x, metric = astype(_as_cells(op, input), _dtypes.bool_, copy=False), metric.lower()
    if metric not in ("euclidean", *_TAXICAB, "chessboard"):
        raise RuntimeError(f"{op}: metric must be euclidean, taxicab or chessboard, not {metric!r}")
    lengths = _lengths(op, sampling, x.ndim)
    request.check(x.shape, _FLOATS if metric == "euclidean" else [_dtypes.uint32])
    if not x.size:
        return request.answer_empty(x, request.real(x) if metric == "euclidean" else _dtypes.uint32)
    if metric == "euclidean":
        return request.answer(*_euclidean_to_last(x, lengths, request))

    structure = generate_binary_structure(x.ndim, 1 if metric in _TAXICAB else x.ndim)
    cells, steps = _without_unit_axes(x, structure)
    arrays = [_unreached(cells)]
    if return_indices:
        arrays.append(where(cells, 0, _own_sites(cells)))
    if steps:
        arrays = RELAX.results(*arrays, steps=(*steps, *_reversed(steps)))
    sites = arrays[1] if return_indices else None
    return request.answer(arrays[0].reshape(x.shape), _coordinates(sites, x.shape))


def _as_cells(op: str, input: ArrayLike) -> Array:
    x: Array = atleast_1d(as_image(op, input, takes_complex=True).detach())
    return x != 0 if x.dtype.kind == "c" else x


def _lengths(op: str, sampling: Sampling, ndim: int) -> tuple[float, ...]:
    given = for_each(op, "sampling", 1 if sampling is None else sampling, ndim)
    lengths = tuple(abs(float(as_real(op, "sampling", length))) for length in given)
    if not all(map(math.isfinite, lengths)):
        raise ValueError(f"{op}: sampling must be finite, not {sampling}")
    return lengths


def _euclidean(
    x: Array, lengths: tuple[float, ...], request: _Request
) -> tuple[Array | None, Array | None]:
    real, indices = request.real(x) if request.return_distances else None, request.return_indices
    results = DISTANCE_TRANSFORM.results(x, sampling=lengths, distances=real, indices=bool(indices))
    return None if real is None else results[0], results[-1] if indices else None


def _euclidean_to_last(
    x: Array, lengths: tuple[float, ...], request: _Request
) -> tuple[Array | None, Array | None]:
    """`_euclidean`, to the last of the nearest zeros in C order."""
    if request.return_indices:
        # `_euclidean` takes the first zero in Fortran's order.
        distances, indices = _euclidean(flip(x).T, lengths[::-1], request)
        assert indices is not None
        distances = None if distances is None else flip(distances).T
        places = [flip(n - 1 - indices[-1 - axis]).T for axis, n in enumerate(x.shape)]
        indices = where(x.all(), 0, stack(places))
    else:
        distances, indices = _euclidean(x, lengths, request)
    if distances is not None:
        distances = where(x.all(), math.sqrt(np.finfo(distances.dtype).max), distances)
    return distances, indices


def _without_unit_axes(x: Array, structure: NDArray[np.bool_]) -> tuple[Array, tuple[Step, ...]]:
    """The array without its axes of one cell, and the structure's steps back in C order."""
    kept = structure[tuple(slice(None) if size > 1 else 1 for size in x.shape)]
    back = np.arange(kept.size).reshape(kept.shape) < kept.size // 2
    return x.squeeze(), tuple(map(tuple, (np.argwhere(kept & back) - 1).tolist()))


def _reversed(steps: Sequence[Step]) -> tuple[Step, ...]:
    return tuple(tuple(-leg for leg in step) for step in steps)


def _unreached(x: Array) -> Array:
    return astype(x, _dtypes.bool_, copy=False) * _UNREACHED


def _own_sites(x: Array) -> Array:
    return arange(x.size, dtype=_dtypes.int32, device=x.device).reshape(x.shape)


def _coordinates(sites: Array | None, shape: Shape) -> Array | None:
    if sites is None:
        return None
    axes = zip(shape, contiguous_strides(shape), strict=True)
    return stack([sites.reshape(shape) // stride % size for size, stride in axes])


def _two_passes(
    op: str, x: Array, back: tuple[Step, ...], with_sites: bool
) -> tuple[Array, Array | None]:
    """What Rosenfeld and Pfaltz's two raster scans give, with the steps `back` and then forward.

    A shortest path can take its steps in any order if it never turns back along an axis, so one
    sweep in each direction finds it. Where such paths may not do, sweeps repeat until none helps.
    """
    start = _unreached(x)
    if not back:
        return start, _own_sites(x) if with_sites else None
    forward = _reversed(back)
    every = {*back, *forward, (0,) * x.ndim}
    direct = all((*s[:k], 0, *s[k + 1 :]) in every for s in back for k in range(x.ndim))
    # Sites depend on the first pass's own shortest paths too, which can only step back.
    is_cube = x.ndim == 3 and len(every) == 27
    simple = not with_sites or x.ndim < 3 or is_cube or all(sum(map(abs, s)) == 1 for s in back)
    zigzags = [_ZIGZAG] if with_sites and is_cube else []

    def swept(distances: Array, steps: tuple[Step, ...], once: bool) -> Array:
        while True:
            earlier, distances = distances, RELAX(distances, steps=steps)
            if once or read_for_shape((earlier == distances).all(), f"{op} with this metric"):
                return distances

    halfway = swept(start, (*back, *zigzags), direct and simple)
    distances = swept(halfway, forward, direct)
    if not with_sites:
        return distances, None
    sites = DESCEND(halfway, start, steps=back)
    return distances, sites[DESCEND(distances, halfway, steps=forward)]
