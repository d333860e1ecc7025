"""Manipulation functions that join arrays, or split one into views."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, SupportsIndex, TypeAlias

from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, as_arrays, device_of, promote
from vkops._default_dtype import rule_of
from vkops._dtypes import Casting, DType
from vkops._kernels.elementwise.assembly import ASSEMBLE
from vkops._kernels.elementwise.pointwise import FILL
from vkops._layout import MAX_RANK, Shape, ShapeLike, as_axis, as_ints, is_sequence
from vkops._ops.arguments import as_target, common_dtype, delivered
from vkops._ops.creation import array as new_array
from vkops._ops.manipulation import (
    atleast_1d,
    atleast_2d,
    atleast_3d,
    expand_dims,
    moveaxis,
    ravel,
    slice_along,
)

__all__ = [
    "append",
    "array_split",
    "block",
    "column_stack",
    "concat",
    "concatenate",
    "dsplit",
    "dstack",
    "hsplit",
    "hstack",
    "row_stack",
    "split",
    "stack",
    "unstack",
    "vsplit",
    "vstack",
]

_Arrays: TypeAlias = Array | Iterable[ArrayLike]
# A slice of an axis, and the length that it fills: its own, or any for a slice of one element.
Span: TypeAlias = tuple[slice, int]

# Each axis of a pass multiplies the number of its launches.
_AXES_PER_PASS = 3


def concat(
    arrays: _Arrays,
    /,
    axis: SupportsIndex | None = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Array:
    """The arrays joined along an existing axis, or flattened and joined if `axis` is None.

    `casting` is the rule by which each must fit the result's dtype: `dtype`, or that of `out`.
    """
    dtype = _dtype_for("concat", out, dtype)
    arrays = list(arrays)
    if axis is None and dtype is None and rule_of(device := device_of(arrays)).is_numpy:
        # Only here can a piece be a Python number, and NumPy takes that as weak.
        operands, dtype = promote(*arrays)
        arrays = [
            x if isinstance(x, Array) else FILL(x, shape=(), dtype=dtype, device=device)
            for x in operands
        ]
    return delivered(
        "concat", _concat("concat", _pieces("concat", arrays), axis, dtype, casting), out
    )


concatenate = concat


def stack(
    arrays: _Arrays,
    axis: SupportsIndex = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Array:
    """Arrays of one shape, joined along a new axis. The options are those of `concat`."""
    pieces, dtype = _pieces("stack", arrays), _dtype_for("stack", out, dtype)
    for piece in pieces:
        if piece.shape != pieces[0].shape:
            raise ValueError(f"stack: shapes {pieces[0].shape} and {piece.shape} differ")
    along = as_axis(axis, pieces[0].ndim + 1, "stack")
    slabs = [expand_dims(piece, along) for piece in pieces]
    return delivered("stack", _joined("stack", slabs, along, dtype, casting), out)


def hstack(
    tup: _Arrays, *, dtype: DTypeLike | None = None, casting: Casting = "same_kind"
) -> Array:
    """The arrays joined along their second axis, or vectors along their only one."""
    pieces = [atleast_1d(piece) for piece in _pieces("hstack", tup)]
    return _concat("hstack", pieces, 0 if pieces[0].ndim == 1 else 1, dtype, casting)


def vstack(
    tup: _Arrays, *, dtype: DTypeLike | None = None, casting: Casting = "same_kind"
) -> Array:
    """The arrays joined along their first axis. Vectors are rows."""
    pieces = [atleast_2d(piece) for piece in _pieces("vstack", tup)]
    return _concat("vstack", pieces, 0, dtype, casting)


row_stack = vstack


def dstack(tup: _Arrays) -> Array:
    """The arrays joined along their third axis, which `atleast_3d` gives them."""
    return _concat("dstack", [atleast_3d(piece) for piece in _pieces("dstack", tup)], 2)


def column_stack(tup: _Arrays) -> Array:
    """The arrays joined along their second axis. Vectors are columns."""
    pieces = [atleast_2d(x).T if x.ndim < 2 else x for x in _pieces("column_stack", tup)]
    return _concat("column_stack", pieces, 1)


def append(arr: ArrayLike, values: ArrayLike, axis: SupportsIndex | None = None) -> Array:
    """A copy of `arr` with `values` after it along an axis. With no axis, both are flattened."""
    return _concat("append", as_arrays(arr, values), axis)


def block(arrays: Any) -> Array:
    """An array from nested lists of blocks.

    The innermost lists are joined along the last axis, those around them along the one before, and
    so on. Blocks get leading axes of size 1 as needed.
    """
    depths, leaves = zip(*_blocks(arrays, 0), strict=True)
    if len(set(depths)) > 1:
        raise ValueError(f"block: the lists nest to different depths, {sorted(set(depths))}")
    pieces = as_arrays(*leaves)
    ndim, unplaced = max(depths[0], *(piece.ndim for piece in pieces)), iter(pieces)

    def joined(item: Any, axis: int) -> Array:
        if axis == ndim:
            return new_array(next(unplaced), ndmin=ndim, copy=None if depths[0] else True)
        return _concat("block", [joined(each, axis + 1) for each in item], axis)

    return joined(arrays, ndim - depths[0])


def _blocks(item: Any, depth: int) -> Iterator[tuple[int, Any]]:
    """Each block in nested lists, with its depth."""
    if isinstance(item, tuple):
        raise TypeError("block: blocks are arranged in lists, not in tuples")
    if not isinstance(item, list):
        yield depth, item
    elif not item or depth == MAX_RANK:
        raise ValueError(f"block: a list cannot be empty, or nest deeper than {MAX_RANK}")
    else:
        for each in item:
            yield from _blocks(each, depth + 1)


def _dtype_for(op: str, out: Array | None, dtype: DTypeLike | None) -> DTypeLike | None:
    if out is not None and dtype is not None:
        raise TypeError(f"{op}: give out or dtype, not both")
    return dtype if out is None else as_target(op, "out", out).dtype


def _pieces(op: str, arrays: _Arrays) -> list[Array]:
    if not (pieces := as_arrays(*arrays)):
        raise ValueError(f"{op}: needs at least one array")
    return pieces


def _concat(
    op: str,
    pieces: Sequence[Array],
    axis: SupportsIndex | None,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Array:
    if axis is None:
        pieces, axis = [ravel(piece) for piece in pieces], 0
    if any(piece.ndim == 0 for piece in pieces):
        raise ValueError(f"{op}: 0-d arrays have no axis to join along; use stack")
    along = joining_axis(op, [piece.shape for piece in pieces], axis)
    return _joined(op, pieces, along, dtype, casting)


def joining_axis(op: str, shapes: Sequence[Shape], axis: SupportsIndex) -> int:
    """A user's axis, on which alone the shapes may differ."""
    first = shapes[0]
    along = as_axis(axis, len(first), op)
    for shape in shapes:
        others_match = shape[:along] == first[:along] and shape[along + 1 :] == first[along + 1 :]
        if len(shape) != len(first) or not others_match:
            raise ValueError(
                f"{op}: shapes {first} and {shape} differ on an axis other than {along}"
            )
    return along


def _joined(
    op: str, pieces: Sequence[Array], axis: int, dtype: DTypeLike | None, casting: Casting
) -> Array:
    shape, boxes, end = pieces[0].shape, [], 0
    whole = [(0, size) for size in shape]
    for piece in pieces:
        whole[axis] = (end, piece.shape[axis])
        boxes.append(tuple(whole))
        end += piece.shape[axis]
    joined = (*shape[:axis], end, *shape[axis + 1 :])
    return ASSEMBLE(
        *pieces, boxes=tuple(boxes), shape=joined, dtype=_joined_dtype(op, pieces, dtype, casting)
    )


def _joined_dtype(
    op: str, pieces: Sequence[Array], dtype: DTypeLike | None, casting: Casting
) -> DType:
    wanted = common_dtype(op, pieces) if dtype is None else _dtypes.as_dtype(dtype)
    if dtype is not None or casting != "same_kind":
        for piece in pieces:
            check_casting(op, piece.dtype, wanted, casting)
    return wanted


def check_casting(op: str, source: DType, target: DType, casting: Casting) -> None:
    """Refuses a cast that a user's `casting=` does not allow."""
    _dtypes.check_cast(op, source, target)
    if not _dtypes.can_cast(source, target, casting):
        raise TypeError(f"{op}: cannot cast {source} to {target} by the rule {casting!r}")


def rearranged(x: Array, spans: Mapping[int, Sequence[Span]]) -> Array:
    """`x` with some axes replaced by slices of themselves, laid end to end."""
    axes = list(spans)
    for first in range(0, len(axes), _AXES_PER_PASS):
        layout: list[Sequence[Span]] = [[(slice(None), size)] for size in x.shape]
        for axis in axes[first : first + _AXES_PER_PASS]:
            layout[axis] = [span for span in spans[axis] if span[1]]
        lengths = [[length for _, length in row] for row in layout]
        places = [zip(itertools.accumulate(row, initial=0), row, strict=False) for row in lengths]
        keys = itertools.product(*([key for key, _ in row] for row in layout))
        x = ASSEMBLE(
            *(x[key] for key in keys),
            boxes=tuple(itertools.product(*places)),
            shape=tuple(map(sum, lengths)),
            dtype=x.dtype,
            device=x.device,
        )
    return x


def unstack(x: ArrayLike, /, *, axis: SupportsIndex = 0) -> tuple[Array, ...]:
    """A view for each index along an axis; of a vector, its elements as scalars."""
    array = as_array(x)
    return tuple(moveaxis(array, as_axis(axis, array.ndim, "unstack"), 0))


def split(ary: ArrayLike, indices_or_sections: ShapeLike, axis: SupportsIndex = 0) -> list[Array]:
    """Views of `ary` along an axis: a number of equal ones, or those between the given indices."""
    return _split("split", as_array(ary), indices_or_sections, axis, equal=True)


def array_split(
    ary: ArrayLike, indices_or_sections: ShapeLike, axis: SupportsIndex = 0
) -> list[Array]:
    """Like `split`, but where the size does not divide, the first views are longer by one."""
    return _split("array_split", as_array(ary), indices_or_sections, axis, equal=False)


def hsplit(ary: ArrayLike, indices_or_sections: ShapeLike) -> list[Array]:
    """`split` along the second axis, or along a vector's only one."""
    x = as_array(ary)
    return _split("hsplit", x, indices_or_sections, 1 if x.ndim > 1 else 0, equal=True)


def vsplit(ary: ArrayLike, indices_or_sections: ShapeLike) -> list[Array]:
    """`split` along the first of two or more axes."""
    x = as_array(ary)
    if x.ndim < 2:
        raise ValueError(f"vsplit: shape {x.shape} has fewer than two dimensions")
    return _split("vsplit", x, indices_or_sections, 0, equal=True)


def dsplit(ary: ArrayLike, indices_or_sections: ShapeLike) -> list[Array]:
    """`split` along the third axis."""
    return _split("dsplit", as_array(ary), indices_or_sections, 2, equal=True)


def _split(op: str, x: Array, where: Any, axis: SupportsIndex, equal: bool) -> list[Array]:
    along = as_axis(axis, x.ndim, op)
    size = x.shape[along]
    if is_sequence(where):
        cuts = as_ints(where)
    else:
        count = int(where)
        if count < 1 or (equal and size % count):
            parts = f"{count} equal parts" if equal else f"{count} parts"
            raise ValueError(f"{op}: cannot split axis {along} of shape {x.shape} into {parts}")
        cuts = tuple(i * (size // count) + min(i, size % count) for i in range(1, count))
    return [slice_along(x, along, *span) for span in itertools.pairwise((0, *cuts, size))]
