"""Einstein summation, as views, sums and matrix products of two operands at a time."""

import functools
import itertools
import math
import operator
import re
import string
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from vkops._array import Array
from vkops._core.operands import as_arrays
from vkops._dtypes import Casting, as_dtype, can_cast, float32, is_narrow
from vkops._layout import MAX_REMEMBERED, Shape, memory_order
from vkops._ops.arguments import common_dtype, delivered
from vkops._ops.creation import copy
from vkops._ops.data_types import astype
from vkops._ops.elementwise.arithmetic import multiply
from vkops._ops.linear_algebra import as_matrices, matmul
from vkops._ops.manipulation import diagonal, permute_dims, reshape
from vkops._ops.statistics import reductions
from vkops._ops.statistics.overflow import is_narrowed

__all__ = ["einsum", "einsum_path"]

# A letter, or for an axis under an ellipsis its place from that ellipsis's end.
_Label: TypeAlias = str | int
_Labels: TypeAlias = tuple[_Label, ...]

# NumPy's order for integer subscripts, which is also the order of an implicit result.
_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_TERM = re.compile(r"([A-Za-z]*)(\.\.\.)?([A-Za-z]*)")


class _Term(NamedTuple):
    array: Array
    labels: _Labels

    def axes(self, labels: Iterable[_Label]) -> list[int]:
        return [self.labels.index(label) for label in labels]

    def spread(self, labels: _Labels) -> Array:
        """A view with an axis for each of these labels, of size 1 for those that the term lacks."""
        sizes = dict(zip(self.labels, self.array.shape, strict=True))
        ordered = permute_dims(self.array, self.axes(x for x in labels if x in sizes))
        return reshape(ordered, [sizes.get(label, 1) for label in labels])


def einsum(
    subscripts: Any,
    /,
    *operands: Any,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    order: Any = "K",
    casting: Casting = "unsafe",
    optimize: Any = True,
) -> Array:
    """The sum of products that Einstein notation describes, such as `"bij,bjk->bik"`.

    Args:
        subscripts: Letters for each operand's axes, with `...` for broadcast ones, and after `->`
            for the result's. Without `->` those are the letters that occur once, in order. NumPy's
            other form, `einsum(a, [0, 1], b, [1, 2], [0, 2])`, works too.
        *operands: The arrays.
        out: An array to write the result to.
        dtype: What the operands are cast to; by default, the dtype that they promote to.
        order: "C" or "F" for a result in that order. With "K" it lies as is fastest.
        casting: The casts to `dtype` to allow.
        optimize: Changes nothing. Operands are always contracted in pairs, in a greedy order.

    Returns:
        The result. It is a view if one operand is only permuted or has a diagonal taken.
    """
    if not isinstance(subscripts, str):
        subscripts, operands = _from_sublists((subscripts, *operands))
    arrays = as_arrays(*operands)
    inputs, output, sizes = _parsed(subscripts, tuple(x.shape for x in arrays))
    plain = False
    if dtype is None:
        dtype = common_dtype("einsum", arrays)
        # One operand in the default integer is summed as by `sum`, which checks that it fits.
        plain = len(arrays) == 1 and is_narrowed(arrays[0], dtype)
    for x in arrays:
        if not can_cast(x.dtype, as_dtype(dtype), casting):
            raise TypeError(f"einsum: casting {casting!r} does not take {x.dtype} to {dtype}")
    terms = [
        _distinct(astype(x, dtype, copy=False), labels)
        for x, labels in zip(arrays, inputs, strict=True)
    ]
    if widened := is_narrow(as_dtype(dtype)) and _has_intermediates(terms, output):
        terms = [term._replace(array=astype(term.array, float32)) for term in terms]
    terms = [_summed(term, _needed(terms, output, i), plain) for i, term in enumerate(terms)]
    while len(terms) > 1:
        i, j = _cheapest_pair(terms, output, sizes)
        product = _product(terms[i], terms[j], _needed(terms, output, i, j), output, sizes)
        terms = [*(term for k, term in enumerate(terms) if k not in (i, j)), product]
    result = terms[0].spread(output)
    if not output and any(result._buffer is x._buffer for x in arrays):
        result = result.copy()
    if order not in ("K", None):
        result = copy(result, order)
    return delivered("einsum", astype(result, dtype) if widened else result, out)


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """NumPy's order of contractions for the arguments of `einsum`, and its report of their cost.

    Only the operands' shapes are read. `einsum` accepts the path, but chooses its own order.
    """
    shapes = [np.broadcast_to(0, x.shape) if isinstance(x, Array) else x for x in operands]
    return np.einsum_path(*shapes, optimize=optimize)


def _has_intermediates(terms: Sequence[_Term], output: _Labels) -> bool:
    """Whether it takes more than one sum or product, between which a narrow float would lose."""
    if len(terms) != 2:
        return len(terms) > 2
    return not (set(terms[0].labels) ^ set(terms[1].labels)) <= set(output)


def _from_sublists(arguments: Sequence[Any]) -> tuple[str, tuple[Any, ...]]:
    """The subscripts and the operands of a call that alternates operands and lists of integers."""

    def letter(label: Any) -> str:
        if label is ...:
            return "..."
        if not 0 <= operator.index(label) < len(_LETTERS):
            raise ValueError(f"einsum: subscript {label} is not from 0 to {len(_LETTERS) - 1}")
        return _LETTERS[operator.index(label)]

    if len(arguments) < 2:
        raise ValueError("einsum: expected subscripts and at least one operand")
    subscripts = ",".join("".join(map(letter, labels)) for labels in arguments[1::2])
    if len(arguments) % 2:
        subscripts += "->" + "".join(map(letter, arguments[-1]))
    return subscripts, tuple(arguments[:-1:2])


@functools.lru_cache(maxsize=MAX_REMEMBERED)
def _parsed(
    subscripts: str, shapes: tuple[Shape, ...]
) -> tuple[Sequence[_Labels], _Labels, Mapping[_Label, int]]:
    """The labels of each operand and of the result, and each label's size."""

    def error(problem: str) -> ValueError:
        listed = ", ".join(map(str, shapes))
        return ValueError(f"einsum: {problem} (subscripts {subscripts!r}, shapes {listed})")

    def parts(term: str) -> tuple[str, str, str]:
        if (match := _TERM.fullmatch(term)) is None:
            raise error(f"{term!r} must consist of letters and at most one '...'")
        return match[1], match[2] or "", match[3]

    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    terms = given.split(",")
    if len(terms) != len(shapes):
        raise error(f"the subscripts are for {len(terms)} operands, not {len(shapes)}")
    inputs: list[_Labels] = []
    sizes: dict[_Label, int] = {}
    for term, shape in zip(terms, shapes, strict=True):
        before, ellipsis, after = parts(term)
        unnamed = len(shape) - len(before + after)
        if unnamed < 0 or (unnamed and not ellipsis):
            raise error(f"{term!r} does not fit an operand of {len(shape)} dimensions")
        inputs.append((*before, *range(-unnamed, 0), *after))
        for label, size in zip(inputs[-1], shape, strict=True):
            if shape[inputs[-1].index(label)] != size:
                raise error(f"the axes of the diagonal {label!r} differ in size")
            known = sizes.get(label, 1)
            if 1 not in (known, size) and known != size:
                name = label if isinstance(label, str) else "..."
                raise error(f"sizes {known} and {size} of {name!r} cannot be broadcast together")
            sizes[label] = known if size == 1 else size

    broadcast = sorted(label for label in sizes if isinstance(label, int))
    if not arrow:
        once = (x for x, count in Counter(given).items() if count == 1 and x in _LETTERS)
        return inputs, (*broadcast, *sorted(once)), sizes
    before, ellipsis, after = parts(wanted)
    output: _Labels = (*before, *broadcast, *after)
    if broadcast and not ellipsis:
        raise error("the result needs a '...' for the broadcast axes")
    for label in output:
        if label not in sizes or output.count(label) > 1:
            raise error(f"the result's {label!r} must occur there once, and in an operand")
    return inputs, output, sizes


def _distinct(x: Array, labels: _Labels) -> _Term:
    """A view with each label once. Axes of size 1 are dropped, which is how they broadcast."""
    kept = [label for label, size in zip(labels, x.shape, strict=True) if size != 1]
    x = reshape(x, [size for size in x.shape if size != 1])
    for label in labels:
        while kept.count(label) > 1:
            first = kept.index(label)
            second = kept.index(label, first + 1)
            x = diagonal(x, 0, first, second)
            kept = [*(each for i, each in enumerate(kept) if i not in (first, second)), label]
    return _Term(x, tuple(kept))


def _needed(terms: Sequence[_Term], output: _Labels, *without: int) -> set[_Label]:
    """The labels of the result and of the other terms."""
    return set(output).union(*(term.labels for i, term in enumerate(terms) if i not in without))


def _summed(term: _Term, needed: Collection[_Label], plain: bool) -> _Term:
    if not (axes := term.axes(label for label in term.labels if label not in needed)):
        return term
    total = reductions.sum(term.array, axes, None if plain else term.array.dtype)
    return _Term(total, tuple(label for label in term.labels if label in needed))


def _cheapest_pair(
    terms: Sequence[_Term], output: _Labels, sizes: Mapping[_Label, int]
) -> tuple[int, int]:
    """The two terms whose product frees the most memory; if possible, two that share a label."""

    def cost(pair: tuple[int, int]) -> tuple[bool, int]:
        a, b = (terms[i] for i in pair)
        kept = {*a.labels, *b.labels} & _needed(terms, output, *pair)
        growth = math.prod(sizes[label] for label in kept) - a.array.size - b.array.size
        return set(a.labels).isdisjoint(b.labels), growth

    return min(itertools.combinations(range(len(terms)), 2), key=cost)


def _product(
    a: _Term, b: _Term, needed: Collection[_Label], output: _Labels, sizes: Mapping[_Label, int]
) -> _Term:
    """Two terms multiplied, and summed over the labels that nothing else needs."""
    # Axes that are flattened together keep their order in memory, so that no copy is needed.
    larger = max(a, b, key=lambda term: term.array.size)
    summed = [label for label in _in_memory_order(larger) if label not in needed]
    if not summed:
        ordered = dict.fromkeys((*output, *a.labels, *b.labels))
        labels = tuple(label for label in ordered if label in a.labels + b.labels)
        return _Term(multiply(a.spread(labels), b.spread(labels)), labels)
    batch = [label for label in a.labels if label in b.labels and label in needed]
    rows = [label for label in _in_memory_order(a) if label not in b.labels]
    columns = [label for label in _in_memory_order(b) if label not in a.labels]
    product = matmul(
        as_matrices(a.array, a.axes(batch), a.axes(rows), a.axes(summed)),
        as_matrices(b.array, b.axes(batch), b.axes(summed), b.axes(columns)),
    )
    labels = (*batch, *rows, *columns)
    return _Term(reshape(product, [sizes[label] for label in labels]), labels)


def _in_memory_order(term: _Term) -> list[_Label]:
    return [term.labels[axis] for axis in memory_order(term.array._view)]
