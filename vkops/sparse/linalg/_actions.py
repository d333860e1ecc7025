"""An operator as a solver uses it: in one dtype, on one device, and fit for jit's arguments."""

import copy
import functools
from typing import Any

from vkops import _dtypes
from vkops._array import Array
from vkops._array.derived import Parts, derived
from vkops._core.operands import device_of
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._layout import ceil_div
from vkops._ops.creation import asarray, zeros
from vkops._ops.elementwise.choice import minimum
from vkops._ops.indexing.functions import take
from vkops._ops.joining import concat
from vkops._ops.ranges import arange
from vkops._ops.sorting import argsort
from vkops._runtime.device import Device
from vkops._tracing import is_tracing, needs_values, state
from vkops._tree import flatten
from vkops.sparse._coo import COO
from vkops.sparse._entries import Entries
from vkops.sparse.linalg._operators import (
    Adjoint,
    Composed,
    Conjugate,
    Derived,
    Functions,
    LinearOperator,
    Matrix,
    Scaled,
    conjugate,
)

# A sparse matrix is padded, so that those with a few more or fewer entries share its traces: up to
# FREE_ENTRIES, which take no longer than a launch, to a power of two, and then to one of so many
# sizes between powers of two.
FEWEST_ENTRIES, FREE_ENTRIES, SIZES_PER_OCTAVE = 1 << 12, 1 << 18, 16


class Action:
    """`v -> A @ v` for vectors, whose results require no gradients.

    Attributes:
        matrix: The user's, if the operator is no more than that.
        is_constant: Whether no gradient reaches the operator; None before a product outside jit.
    """

    _jit_fields = ("operator",)
    is_constant: bool | None = None

    def __init__(self, A: LinearOperator, dtype: DType, device: Device) -> None:
        self.matrix: Array | COO | None = A.A if isinstance(A, Matrix) else None
        self._given = A if self.matrix is None else Matrix(self.matrix), dtype, device
        if self.matrix is not None:
            self.is_constant = not any(each.requires_grad for each in arrays_in(self.matrix))

    @functools.cached_property
    def operator(self) -> LinearOperator:
        """Its matrices are in the vectors' dtype, and the user's code is `Guarded`."""
        return _prepared(*self._given)

    def __call__(self, v: Array) -> Array:
        result = self.operator.matvec(v)
        if not is_tracing():
            self.is_constant = not result.requires_grad
        return result.detach()

    def recorded(self, v: Array) -> Array | None:
        """The product with its record, if a gradient may reach the operator through it."""
        if self.is_constant or not state.grad_enabled:
            return None
        result = self.operator.matvec(v)
        return result if result.requires_grad else None


class Guarded(Composed):
    """The user's product, which may write to its argument, reuse its result or widen it."""

    def _matvec(self, x: Array) -> Array:
        result = self.args[0](x.copy())
        if result.dtype.kind == "c" and x.dtype.kind != "c":
            raise TypeError(
                f"an operator gave {result.dtype} in a system of {x.dtype}; give it a complex dtype"
            )
        converted: Array = result.astype(x.dtype)
        return converted


def place_of(op: str, *operands: Any) -> Device:
    """The device of the first operand that has one. A solver reads values, so jit is refused."""
    if is_tracing():
        raise needs_values(op)
    return device_of(arrays_in(operands))


def arrays_in(tree: Any) -> list[Array]:
    """The arrays that operators and sparse arrays are known to hold."""
    arrays: list[Array] = []
    # A list is a matrix or a vector of the host's, and too long to search.
    flatten(tree, lambda value: isinstance(value, (Array, list)), arrays)
    return [each for each in arrays if isinstance(each, Array)]


def working_dtype(device: Device, *dtypes: DType) -> DType:
    """The dtype of a solve. As in SciPy, all but single and double precision count as default."""
    rule = rule_of(device)
    known = (rule.of_host(_dtypes.as_dtype(each)) for each in dtypes)
    wide = (rule.real if _dtypes.is_narrow(each) else rule.floating(each) for each in known)
    return rule.result_type(*wide)


def _prepared(A: LinearOperator, dtype: DType, device: Device) -> LinearOperator:
    if isinstance(A, Conjugate) and isinstance(A.args[0], Matrix):
        return _matrix(A.args[0].A, dtype, conjugated=True)
    if isinstance(A, Matrix):
        return _matrix(A.A, dtype)
    if isinstance(A, Scaled):
        factor = asarray(A.args[1], dtype, device=device)
        return Scaled(_prepared(A.args[0], dtype, device), factor)
    if isinstance(A, Derived):
        twin = copy.copy(A)
        twin.args = tuple(
            _prepared(x, dtype, device) if isinstance(x, LinearOperator) else x for x in A.args
        )
        return twin
    # A subclass may be a dataclass, which jit would copy. A method is handed over as it is.
    product = A.args[0].rmatvec if isinstance(A, Adjoint) else A.matvec
    return Guarded(dtype, A.shape, A if isinstance(A, Functions) else product)


def _matrix(A: Array | COO, dtype: DType, conjugated: bool = False) -> Matrix:
    if A.dtype.kind == "c" and dtype.kind != "c":
        raise TypeError(f"a matrix of {A.dtype} cannot act in a system of {dtype}")
    A = A.astype(dtype, copy=False)
    if isinstance(A, COO) and A.indices.shape[1] == 2:
        indices, order = derived(_by_rows, A.indices) if A.nnz else (A.indices, None)
        assert indices is not None
        padding = zeros(indices.shape[0] - A.nnz, dtype, device=A.device)
        values = concat([A.values if order is None else take(A.values, order), padding])
        return Matrix(
            COO._of(Entries(indices, conjugate(values) if conjugated else values, A.shape))
        )
    dense = A.to_dense() if isinstance(A, COO) else A
    return Matrix(conjugate(dense) if conjugated else dense)


def _by_rows(indices: Array) -> Parts:
    """The indices in the order of their rows, padded with the last, and that order if it is new."""
    count, rows = indices.shape[0], indices[:, 0]
    power = 1 << (count - 1).bit_length()
    step = max(power, FEWEST_ENTRIES) if power <= FREE_ENTRIES else power // (2 * SIZES_PER_OCTAVE)
    places = arange(ceil_div(count, step) * step, dtype=_dtypes.int32, device=indices.device)
    places = minimum(places, count - 1)
    if not (rows[1:] < rows[:-1]).any():
        return take(indices, places, 0), None
    order = argsort(rows, stable=True).astype(_dtypes.int32)
    return take(indices, take(order, places), 0), order
