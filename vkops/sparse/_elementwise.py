"""Applies elementwise functions to sparse arrays, where their zeros stay zeros."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vkops import _dtypes
from vkops._array import Array
from vkops._core.operands import as_array
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._layout import Shape, broadcast_shapes
from vkops._ops.creation import ones, zeros
from vkops._ops.elementwise import (
    arithmetic,
    bitwise,
    choice,
    comparison,
    division,
    exponentials,
    representation,
    rounding,
    trigonometry,
)
from vkops._ops.indexing.functions import take
from vkops._ops.joining import concat
from vkops._ops.statistics import reductions
from vkops._promotion import Rule
from vkops._tracing import assumed
from vkops.sparse._duplicates import find_runs, merge
from vkops.sparse._entries import Entries, nonzero_indices, picked
from vkops.sparse._manipulation import tile, with_leading_axes, with_sparse_axes

# The dense functions, by the names that they share with NumPy's.
FUNCTIONS: dict[str, Callable[..., Array]] = {
    name: getattr(module, name)
    for module in (
        *(arithmetic, bitwise, choice, comparison, division),
        *(exponentials, representation, rounding, trigonometry),
    )
    for name in module.__all__
    if getattr(getattr(module, name), "nout", 1) == 1
}
# Of floats, these can be taken of each duplicate by itself.
_LINEAR = frozenset({"conj", "conjugate", "divide", "multiply", "negative", "positive"})


def elementwise(name: str, *operands: Any) -> Entries:
    """The function of this name, for sparse arrays among scalars, or for one and a dense array."""
    sparse = [each for each in operands if isinstance(each, Entries)]
    if not all(isinstance(each, Entries) or is_scalar(each) for each in operands):
        return _with_dense(name, *operands)
    operands = _checked(name, operands)
    if len(sparse) > 1:
        return _of_two(name, *operands)
    return at_entries(name, *operands)


def at_entries(name: str, *operands: Any) -> Entries:
    """The function of one sparse array among scalars, for the cells that have entries alone."""
    (a,) = (each for each in operands if isinstance(each, Entries))
    if name in _LINEAR and _dtypes.is_inexact(a.dtype):
        return a.holding(FUNCTIONS[name](*(a.values if x is a else x for x in operands)))
    merged = merge(a)
    results = FUNCTIONS[name](*(merged.values if each is a else each for each in operands))
    return a.holding(merged.masked(results))


class FillError(ValueError):
    """A result is not sparse."""


def would_fill(op: str, why: str) -> FillError:
    return FillError(f"sparse.{op}: {why}, which would fill the array; call .to_dense() first")


def broadcast(a: Entries, shape: Shape) -> Entries:
    """`a` tiled to a shape to which it broadcasts."""
    a = with_leading_axes(a, len(shape) - a.ndim)
    if shape == a.shape:
        return a
    return tile(a, [new if old == 1 else 1 for old, new in zip(a.shape, shape, strict=True)])


def is_scalar(value: object) -> bool:
    """Whether it is a number on the host, or an argument that is left out."""
    return value is None or isinstance(value, (int, float, complex, np.generic))


def _checked(name: str, operands: Sequence[Any]) -> tuple[Any, ...]:
    """The operands, once the function is known to keep zeros. Each replay checks a traced float."""
    samples = [each.dtype if isinstance(each, Entries) else each for each in operands]
    device = next(each for each in operands if isinstance(each, Entries)).values.device
    assumed(_check_zeros, name, rule_of(device), *samples)
    return tuple(operands)


def _check_zeros(name: str, rule: Rule, *samples: Any) -> None:
    """Refuses a function that is not zero where the dtypes are."""
    # NumPy is given the scalars that are weak under the rule as Python's, which are weak there.
    weak: Any = () if rule.is_numpy else (np.inexact, *_dtypes.FLOAT_SCALARS)
    plain = [each.item() if isinstance(each, weak) else each for each in samples]
    to_float = any(type(each) in (float, complex) for each in plain)
    if all(each == _dtypes.bfloat16 for each in plain if isinstance(each, np.dtype)):
        # Not every release of ml_dtypes takes Python's floats as weak.
        plain = [_dtypes.bfloat16.type(each) if type(each) is float else each for each in plain]

    def zero(dtype: DType) -> Any:
        return np.zeros(1, rule.floating(dtype) if to_float else dtype)

    with np.errstate(all="ignore"):
        (result,) = getattr(np, name)(*(zero(x) if isinstance(x, np.dtype) else x for x in plain))
    if result != 0:
        raise would_fill(name, f"each zero becomes {result}")


def _with_dense(name: str, *operands: Any) -> Entries:
    """A product or a quotient. As in SciPy, a cell with no entry is zero whatever it meets."""
    if name != "multiply" and not (name == "divide" and isinstance(operands[0], Entries)):
        if all(isinstance(each, Entries) or not np.ndim(each) for each in operands):
            raise TypeError(
                f"sparse.{name}: whether zeros stay zeros depends on a 0-d array; pass its .item()"
            )
        raise would_fill(name, "the other operand is dense")
    a, other = operands if isinstance(operands[0], Entries) else operands[::-1]
    x = as_array(other, a.values.device)
    shape = broadcast_shapes(f"sparse.{name}", a.shape, x.shape)
    a, x = broadcast(a, shape), x[(*[None] * (len(shape) - x.ndim), ...)]
    varying = [axis for axis in range(a.split) if x.shape[axis] != 1]
    x = x.reshape((*(x.shape[axis] for axis in varying), *x.shape[a.split :]))
    merged = merge(a)
    results = FUNCTIONS[name](merged.values, picked(x, a.indices, varying) if varying else x)
    return a.holding(merged.masked(results))


def _of_two(name: str, a: Entries, b: Entries) -> Entries:
    """On the union of two patterns. A product keeps only the cells that both have."""
    if a.shape != b.shape:
        raise ValueError(
            f"sparse.{name}: sparse operands need one shape, not {a.shape} and {b.shape}"
        )
    if a.indices is b.indices:
        merged = merge(a)
        return a.holding(merged.masked(FUNCTIONS[name](merged.values, merge(b).values)))
    a, b = with_sparse_axes(a, b.split), with_sparse_axes(b, a.split)
    runs, device = find_runs(concat([a.indices, b.indices]), a.sparse_shape), a.values.device
    count = runs.count(f"sparse.{name}")

    def aligned(first: Array, second: Array) -> tuple[Array, Array]:
        """Values for the entries of `a` and of `b`, each on the union."""
        after = zeros((b.nnz, *first.shape[1:]), first.dtype, device=device)
        ahead = zeros((a.nnz, *second.shape[1:]), second.dtype, device=device)
        return runs.sums(concat([first, after]), count), runs.sums(concat([ahead, second]), count)

    indices, values = runs.distinct(count), FUNCTIONS[name](*aligned(a.values, b.values))
    if name == "multiply":
        in_a, in_b = aligned(*(ones(each.nnz, _dtypes.bool_, device=device) for each in (a, b)))
        # An infinity times a cell with no entry is NaN, as in SciPy.
        nonzero = reductions.any(values, tuple(range(1, values.ndim)))
        kept = nonzero_indices(in_a & in_b | nonzero, "sparse.multiply")[:, 0]
        indices, values = take(indices, kept, 0), take(values, kept, 0)
    return Entries(indices, values, a.shape, coalesced=True)
