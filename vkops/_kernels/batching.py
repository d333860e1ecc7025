"""Batching rules, which run a function of one example on a whole batch, as JAX's `vmap` does.

The function gets views of the first example. Each memory that differs between examples has a
stride from one to the next, so views need no rules. A primitive gets its operands with that stride
as a new first axis. All this happens in a trace, which finds out if one call can stand for many.
"""

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TypeAlias, cast

import vkops as vk
from vkops._array import Array, scalar_if_0d
from vkops._array.history import source_of
from vkops._core.interpreter import Interpreter, Operand, Params
from vkops._core.primitive import RESTRIDE, Primitive, ViewPrimitive
from vkops._errors import TraceError
from vkops._kernels.creation.ramp import IOTA
from vkops._kernels.elementwise.assembly import ASSEMBLE
from vkops._kernels.elementwise.pointwise import COPY, EMPTY, PointwisePrimitive
from vkops._kernels.fft.primitive import FFT
from vkops._kernels.indexing.bins import INTERP
from vkops._kernels.indexing.gather import GATHER
from vkops._kernels.matmul.primitive import MATMUL
from vkops._kernels.reduce import checking, reductions
from vkops._kernels.reduce.scan import SCAN
from vkops._kernels.sort.search import SEARCH
from vkops._kernels.sort.selection import PARTITION, SELECT
from vkops._kernels.sort.sorting import SORT
from vkops._layout import Shape, is_dynamic
from vkops._runtime.device import Device
from vkops._tracing import Unreplayable, is_tracing, state

# Adds or drops the axis of the batch.
_BATCH_VIEW = ViewPrimitive("batch", RESTRIDE.infer)
_DOUBT = "vectorize: a number is divided by zero, or a result does not fit its dtype"


def batched(
    function: Callable[..., list[Array]], arrays: Sequence[Array], batch: Shape
) -> list[Array] | None:
    """The function's results for every index into the leading axes, `batch`, from one call.

    The answer is None, and nothing has changed, if the function reads values, has side effects,
    raises, applies a primitive that has no rule, or has `doubted` a value. Within a trace, all but
    the last end the trace.
    """
    count = math.prod(map(operator.index, batch))

    def whole(*given: Array) -> tuple[list[Array] | None, Array | None]:
        if not is_tracing():
            return None, None
        # Copies, since the function may also reach the arrays themselves.
        copies = [vk.reshape(x, (count, *x.shape[len(batch) :]), copy=True) for x in given]
        batching = Batching(state.interpreter, count)
        results = [COPY(x) for x in batching.call(function, copies)]
        doubt = None if batching.doubt is None else batching.lifted(batching.doubt).any()
        return [vk.reshape(x, (*batch, *x.shape[1:])) for x in results], doubt

    if is_tracing():
        results, doubt = whole(*arrays)
        return results and [x if doubt is None else doubted(doubt, x) for x in results]
    try:
        results, doubt = vk.jit(whole)(*arrays)
    except (MemoryError, TraceError):
        return None
    return None if doubt else results


def doubted(is_wrong: Array, x: Array) -> Array:
    """`x`, which may not be what Python's numbers give.

    Where it is too late to drop the batch for that, the next read-back raises ValueError.
    """
    if not isinstance(batch := state.interpreter, Batching):
        return checking.CHECK_VALUES(is_wrong, x, message=_DOUBT)
    batch.doubt = is_wrong if batch.doubt is None else batch.doubt | is_wrong
    return x


@contextlib.contextmanager
def _on_top(interpreter: Interpreter) -> Iterator[None]:
    before, state.interpreter = state.interpreter, interpreter
    try:
        yield
    finally:
        state.interpreter = before


class Batching(Interpreter):
    """The interpreter above the tape, which therefore records ops on whole batches."""

    def __init__(self, below: Interpreter, count: int) -> None:
        super().__init__(below)
        self.count = count
        self.doubt: Array | None = None
        self._trace: Any = state.recorder
        # In bytes, for each memory that differs between examples.
        self._strides: dict[object, int] = {}
        # The memories and the tape's nodes that the function's primitives have made.
        self._made: set[object] = set()
        self._first_node = vk._autograd.graph.Node("the start of a batch").number

    def call(self, function: Callable[..., list[Array]], arrays: Sequence[Array]) -> list[Array]:
        """Its results with the batch as their first axis, which the arrays have too."""
        examples, cells = [scalar_if_0d(self._example(x)) for x in arrays], dict(self._trace.writes)
        try:
            with _on_top(self):
                results = function(*examples)
        except TraceError:
            raise
        except Exception as error:
            # The calls for each may not, or not at first.
            self.refuse(f"raises {type(error).__name__} on a tracer")
        if any(cells.get(cell, cell) is not x for cell, x in self._trace.writes.items()):
            self.refuse("changes state")
        self._check_sources(results)
        return [self.lifted(x) for x in results]

    def refuse(self, cause: str) -> NoReturn:
        # In case the function catches the exception.
        self._trace.refused = True
        raise Unreplayable(f"a function that it applies to each element or line {cause}")

    def apply(
        self,
        primitive: Primitive,
        operands: Sequence[Operand],
        params: Params,
        device: Device | None,
    ) -> list[Array]:
        arrays = [x for x in operands if isinstance(x, Array)]
        targets, varies = arrays[: primitive.writes], any(map(self.varies, arrays))
        if any(x._buffer not in self._made or self.varies(x) != varies for x in targets):
            self.refuse("writes to its argument, or to an array that all calls share")
        self._check_sources(arrays)
        if primitive is EMPTY:
            # Each example gets its own, to fill in.
            shape = cast(Shape, dict(params)["shape"])
            params = tuple((dict(params) | {"shape": (self.count, *shape)}).items())
            results = [self._example(self.below.apply(primitive, (), params, device)[0])]
        elif varies:
            rule = (
                _pointwise if isinstance(primitive, PointwisePrimitive) else _RULES.get(primitive)
            )
            if rule is None:
                self.refuse(f"uses {primitive.name}")
            with _on_top(self.below):
                results = list(map(self._example, rule(self, primitive, operands, dict(params))))
        else:
            results = self.below.apply(primitive, operands, params, device)
        self._made |= {x._buffer for x in results} - {x._buffer for x in arrays}
        self._made |= {source.node for x in (*results, *targets) if (source := source_of(x))}
        return results

    def view(self, primitive: ViewPrimitive, x: Array, params: dict[str, Any]) -> Array:
        if primitive is RESTRIDE and self.varies(x):
            (low, high), (first, end) = x._view.extent(), params["view"].extent()
            if first < low or end > high:
                self.refuse("looks past the ends of its argument")
        result = self.below.view(primitive, x, params)
        # The trace would take the first example for all the memory that the view may reach.
        if self.varies(x) and is_dynamic(result._view) and not is_dynamic(x._view):
            self.refuse("indexes its argument by a dynamic integer")
        return result

    def _check_sources(self, arrays: Sequence[Array]) -> None:
        """A node that `grad` or `custom_gradient` makes has the shapes of one example."""
        for source in map(source_of, arrays):
            if source and source.node.number > self._first_node and source.node not in self._made:
                self.refuse("takes or defines gradients")

    def varies(self, x: Operand) -> bool:
        """Whether an operand differs between examples."""
        return isinstance(x, Array) and x._buffer in self._strides

    def _example(self, x: Array) -> Array:
        self._strides[x._buffer] = x.strides[0]
        view = x._view.restrided(x.shape[1:], x._view.strides[1:])
        return self.below.view(_BATCH_VIEW, x, {"view": view})

    def lifted(self, x: Array, ndim: int = 0) -> Array:
        """Every example of an array, along an axis before its own, which are padded to `ndim`."""
        stride, misaligned = divmod(self._strides.get(x._buffer, 0), x.itemsize)
        if misaligned:
            self.refuse("views its argument as a wider dtype")
        padding = max(ndim - x.ndim, 0)
        shape, strides = (self.count, *[1] * padding), (stride, *[0] * padding)
        view = x._view.restrided((*shape, *x.shape), (*strides, *x._view.strides))
        return self.below.view(_BATCH_VIEW, x, {"view": view})

    def aligned(self, operands: Sequence[Any], ndim: int = 0) -> list[Any]:
        """Operands that broadcast as before, and along the batch. Only those that vary have it."""
        ndim = max(ndim, *(x.ndim for x in operands if isinstance(x, Array)))
        return [self.lifted(x, ndim) if self.varies(x) else x for x in operands]


# From a call for one example, the results for all, with the batch as their first axis.
_Rule: TypeAlias = Callable[[Batching, Primitive, Sequence[Any], dict[str, Any]], list[Array]]


def _pointwise(batch: Batching, op: Primitive, operands: Sequence[Any], params: Any) -> list[Array]:
    """Also for ASSEMBLE, whose pieces are broadcast into their boxes."""
    operands = batch.aligned(operands, len(params.get("shape", ())))
    if "shape" in params:
        params["shape"] = (batch.count, *params["shape"])
    if "boxes" in params:
        params["boxes"] = tuple(((0, batch.count), *box) for box in params["boxes"])
    return op.results(*operands, **params)


def _shifted(batch: Batching, op: Primitive, operands: Sequence[Any], params: Any) -> list[Array]:
    """For a primitive that works along some axes, and treats all others alike."""
    if "axis" in params:
        params["axis"] += 1
    if "axes" in params:
        params["axes"] = tuple(axis + 1 for axis in params["axes"])
    return op.results(*(batch.lifted(x) if isinstance(x, Array) else x for x in operands), **params)


def _fft(batch: Batching, op: Primitive, operands: Sequence[Any], params: Any) -> list[Array]:
    x, table = operands
    return op.results(batch.lifted(x), table, **params | {"axis": params["axis"] + 1})


def _matmul(batch: Batching, op: Primitive, operands: Sequence[Any], params: Any) -> list[Array]:
    a, b = operands
    matrices = batch.aligned([a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b])
    key = (0 if x.ndim == 1 else slice(None) for x in (a, b))
    return [op(*matrices, **params)[(..., *key)]]


def _select(batch: Batching, op: Primitive, operands: Sequence[Any], params: Any) -> list[Array]:
    return op.results(batch.lifted(operands[0]), batch.aligned(operands)[1], **params)


def _lookup(
    batch: Batching, op: Primitive, operands: Sequence[Any], params: Any, place: int
) -> list[Array]:
    """For a primitive that looks up each element of one operand in tables, which are the others."""
    before, values, after = operands[:place], operands[place], operands[place + 1 :]
    if any(map(batch.varies, (*before, *after))):
        batch.refuse(f"makes its argument a table for {op.name}")
    return op.results(*before, batch.lifted(values), *after, **params)


def _gather(batch: Batching, op: Primitive, operands: Sequence[Any], params: Any) -> list[Array]:
    (x, *indices), how = operands, params["how"]
    axes = tuple(axis + 1 for axis in how.axes)
    if how.place is None:
        return op.results(*map(batch.lifted, operands), how=how._replace(axes=axes))
    ndim, indices = max(index.ndim for index in indices), batch.aligned(indices)
    if batch.varies(x):
        examples = vk.reshape(IOTA(count=batch.count, device=x.device), (-1, *[1] * ndim))
        x, indices, how = batch.lifted(x), [examples, *indices], how._replace(axes=(0, *axes))
    return [vk.moveaxis(op(x, *indices, how=how), how.place, 0)]


_REDUCTIONS = (
    *(reductions.SUM, reductions.PROD, reductions.MAX, reductions.MIN, reductions.ANY),
    *(reductions.ALL, reductions.MEAN, reductions.VAR, reductions.STD, reductions.LOGSUMEXP),
    *(reductions.ARGMAX, reductions.ARGMIN, reductions.COUNT_NONZERO),
)
_RULES: dict[Primitive, _Rule] = {
    **dict.fromkeys((*_REDUCTIONS, SCAN, SORT, PARTITION), _shifted),
    **dict.fromkeys((checking.CHECK_OVERFLOW, checking.CHECK_VALUES), _shifted),
    ASSEMBLE: _pointwise,
    FFT: _fft,
    GATHER: _gather,
    INTERP: functools.partial(_lookup, place=0),
    MATMUL: _matmul,
    SELECT: _select,
    SEARCH: functools.partial(_lookup, place=1),
}
