"""For each primitive, how to run it on padded operands so that no padding reaches a result."""

import functools
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeAlias

import vkops as vk
from vkops import _dtypes
from vkops._array import Array
from vkops._core.interpreter import Interpreter, Operand
from vkops._core.primitive import Primitive
from vkops._jit.dynamic.buckets import bound_of
from vkops._jit.dynamic.padding import Padding
from vkops._kernels.creation.ramp import IOTA, RAMP
from vkops._kernels.elementwise.pointwise import EMPTY, FILL, PointwisePrimitive
from vkops._kernels.fft.primitive import FFT
from vkops._kernels.indexing.embedding import EMBEDDING, ROWS
from vkops._kernels.indexing.gather import GATHER
from vkops._kernels.indexing.scatter import SCATTER, SCATTER_ADD
from vkops._kernels.layers import attention, layer_norm, normalization, softmax
from vkops._kernels.matmul.linear import LINEAR
from vkops._kernels.matmul.primitive import MATMUL, MATMUL_PREFIX
from vkops._kernels.reduce import checking, reductions
from vkops._kernels.reduce.combining import Combiner, identity
from vkops._kernels.reduce.scan import SCAN
from vkops._kernels.sort.sorting import SORT
from vkops._layout import Shape
from vkops._runtime.device import Device
from vkops._symbolic import is_symbolic
from vkops._tracing import NeedsValue


def unsupported(what: str) -> NeedsValue:
    return NeedsValue(f"it has a dynamic length in {what}")


class PaddedCall:
    """A call of a primitive, whose `operands` a rule may replace before it calls `run`.

    Attributes:
        given: The operands with their true shapes, which are in `shapes`.
    """

    def __init__(
        self,
        primitive: Primitive,
        given: Sequence[Any],
        params: dict[str, Any],
        device: Device,
        padding: Padding,
        below: Interpreter,
    ) -> None:
        self.primitive, self.given, self.params, self.padding = primitive, given, params, padding
        self.shapes = [x.shape if isinstance(x, Array) else () for x in given]
        self.operands: list[Any] = [padding.read(x) if isinstance(x, Array) else x for x in given]
        self._device, self._below = device, below

    def is_dynamic(self, place: int, axes: Iterable[int]) -> bool:
        return is_symbolic(self.shapes[place][axis] for axis in axes)

    def mask(self, place: int, axes: Iterable[int] | None, fill: Any) -> Array:
        """Put `fill` in an operand's padding along some axes, or along all."""
        shape = self.shapes[place]
        axes = range(len(shape)) if axes is None else [axis % len(shape) for axis in axes]
        masked = self.operands[place] = self.padding.masked(self.operands[place], shape, axes, fill)
        return masked

    def run(self, primitive: Primitive | None = None, *operands: Operand) -> list[Array]:
        """The results of the primitive, or of another that takes the same params."""
        if any(map(has_symbols, self.params.values())):
            raise unsupported(self.primitive.name)
        params: tuple[tuple[str, Hashable], ...] = tuple(self.params.items())
        chosen = primitive or self.primitive
        return self._below.apply(chosen, operands or self.operands, params, self._device)


Rule: TypeAlias = Callable[[PaddedCall], list[Array]]


def has_symbols(value: object) -> bool:
    """Whether a param holds a symbolic integer."""
    return any(map(has_symbols, value)) if isinstance(value, tuple) else is_symbolic([value])


def rule_for(primitive: Primitive) -> Rule:
    if primitive in _RULES:
        return _RULES[primitive]
    if isinstance(primitive, PointwisePrimitive):
        return PaddedCall.run
    raise unsupported(primitive.name)


def _creation(call: PaddedCall) -> list[Array]:
    if "shape" in call.params:
        call.params["shape"] = tuple(map(bound_of, call.params["shape"]))
    elif len(call.operands) < 3:  # A third is a ramp's last value.
        call.params["count"] = bound_of(call.params["count"])
    return call.run()


def _neutral(op: Combiner, x: Array) -> Any:
    """The value of x's dtype that `op` passes over, also after a cast to a wider one."""
    return identity(op, x.dtype)


def _reduction(call: PaddedCall, op: Combiner) -> list[Array]:
    call.mask(0, call.params["axes"], _neutral(op, call.operands[0]))
    return call.run()


def _place(call: PaddedCall, op: Combiner) -> list[Array]:
    """The place of an extreme, which the kernel counts over the padded axes."""
    (counted,), (_, *inner) = _reduction(call, op), call.params["axes"]
    if not call.is_dynamic(0, inner):
        return [counted]
    place: Any = 0
    weight = 1
    for axis in reversed(inner):
        bound = call.operands[0].shape[axis]
        place, counted = place + counted % bound * weight, counted // bound
        weight *= call.shapes[0][axis]
    return [place + counted * weight]


def _mean_of(call: PaddedCall, x: Array, keepdims: bool, lost: Any = 0) -> Array:
    """The sum of an array like the first operand, over its count less `lost`."""
    axes, real = call.params["axes"], _dtypes.real_dtype(x.dtype)
    total = vk.sum(call.padding.masked(x, call.shapes[0], axes, 0), axes, keepdims=keepdims)
    count = vk.full((), math.prod(call.shapes[0][axis] for axis in axes), real, device=x.device)
    return total / vk.maximum(count - lost, 0)


def _mean(call: PaddedCall) -> list[Array]:
    if not call.is_dynamic(0, call.params["axes"]):
        return call.run()
    dtype = call.params["dtype"]
    x = call.operands[0].astype(dtype).astype(_dtypes.accumulator_of(dtype))
    return [_mean_of(call, x, call.params["keepdims"]).astype(dtype)]


def _variance(call: PaddedCall) -> list[Array]:
    """In two passes. Values are measured from a line's first, so equal ones give exactly 0."""
    axes, (x, correction) = call.params["axes"], call.operands
    if not call.is_dynamic(0, axes):
        return call.run()
    running = _dtypes.promote_types(x.dtype, correction.dtype)
    first = x[tuple(slice(1 if axis in axes else None) for axis in range(x.ndim))]
    if x.dtype.kind in "iu" and running == _dtypes.float32:
        unsigned = f"u{x.itemsize}"
        above, below = ((a - b).view(unsigned).astype(running) for a, b in ((x, first), (first, x)))
        offsets = vk.where(x >= first, above, -below)
    else:
        offsets = x.astype(running) - first.astype(running)
    offsets = offsets - _mean_of(call, offsets, True)
    squares = (offsets * offsets.conj()).real if running.kind == "c" else offsets * offsets
    variance = _mean_of(call, squares, call.params["keepdims"], correction)
    spread = vk.sqrt(variance) if call.primitive is reductions.STD else variance
    return [spread.astype(call.params["dtype"])]


def _logsumexp(call: PaddedCall) -> list[Array]:
    call.operands[0] = call.operands[0].astype(_dtypes.accumulator_of(call.params["dtype"]))
    return _reduction(call, "maximum")


def _check(call: PaddedCall) -> list[Array]:
    call.mask(0, None, False)
    return call.run()


def _softmax(call: PaddedCall) -> list[Array]:
    call.mask(0, [call.params["axis"]], -math.inf)
    return call.run()


def _softmax_backward(call: PaddedCall) -> list[Array]:
    for place in (0, 1):
        call.mask(place, [call.params["axis"]], 0)
    return call.run()


def _fft(call: PaddedCall) -> list[Array]:
    """The transform's own length is static, and it pads a shorter axis with zeros."""
    call.mask(0, [call.params["axis"]], 0)
    return call.run()


def _matmul(call: PaddedCall) -> list[Array]:
    if not call.is_dynamic(0, [-1]):
        return call.run()
    return call.run(MATMUL_PREFIX, *call.operands, call.padding.as_operand(call.shapes[0][-1]))


def _linear(call: PaddedCall) -> list[Array]:
    for place in (0, 1):
        call.mask(place, [-1], 0)
    return call.run()


def _attention(call: PaddedCall) -> list[Array]:
    if call.is_dynamic(0, [-1]) or call.is_dynamic(2, [-1]):
        raise unsupported("the features of attention")
    if not call.is_dynamic(1, [-2]):
        return call.run()
    keys = call.padding.as_operand(call.shapes[1][-2])
    return call.run(attention.ATTENTION_PREFIX, keys, *call.operands)


def _by_lines(call: PaddedCall) -> list[Array]:
    """For a norm, whose lines must be of static length."""
    if call.is_dynamic(0, call.params.get("axes", [-1])):
        raise unsupported("the axes of a norm")
    return call.run()


def _gradient_sums(call: PaddedCall) -> list[Array]:
    for place in range(4):
        if isinstance(call.operands[place], Array):
            call.mask(place, None, 0)
    if call.is_dynamic(1, call.params.get("axes", ())):
        raise unsupported("the axes of a norm")
    return call.run()


def _sort(call: PaddedCall) -> list[Array]:
    """The sort is stable, so padding that ties with the last value stays behind it."""
    x, axis, order = call.operands[0], call.params["axis"], call.params.get("order")
    if call.is_dynamic(0, [axis]):
        if "bits" in call.params or x.dtype.kind == "c":
            raise unsupported("such a sort")
        descending, nan_first = order or (False, False)
        last = _neutral("maximum" if descending else "minimum", x)
        call.mask(0, [axis], math.nan if _dtypes.is_floating(x.dtype) and not nan_first else last)
    return call.run()


def _check_indices(call: PaddedCall, first: int) -> None:
    """Wrap and bound the indices by the true lengths. A bad one stays bad for the kernel."""
    how = call.params.get("how", ROWS)
    for place, axis in enumerate(how.axes, first):
        if call.is_dynamic(0, [axis]):
            given, length = call.operands[place], call.shapes[0][axis]
            index = given.astype(given.dtype if given.itemsize >= 4 else _dtypes.int32)
            wrapped = vk.where(index < 0, index + length, index) if how.wraps else index
            is_inside = (wrapped >= 0) & (wrapped < length)
            call.operands[place] = vk.where(is_inside, wrapped, call.operands[0].shape[axis])


def _gather(call: PaddedCall) -> list[Array]:
    for place in range(1, len(call.operands)):
        call.mask(place, None, 0)
    _check_indices(call, 1)
    return call.run()


def _scatter(call: PaddedCall) -> list[Array]:
    """The padding repeats the last write."""
    for place, x in enumerate(call.given[1:], 1):
        if is_symbolic(call.shapes[place]):
            call.operands[place] = call.padding.read(x, clamped=True)
    _check_indices(call, 2)
    return call.run()


def _scatter_add(call: PaddedCall) -> list[Array]:
    target, values = call.operands[:2]
    picked: Shape = call.params["how"].shape(call.shapes[0], *call.shapes[2:])
    op = call.params.get("op", "add")
    spread = vk.full(tuple(map(bound_of, picked)), values, target.dtype, device=target.device)
    # Only -0 leaves a -0 as it is.
    is_sum = op == "add" and _dtypes.is_floating(target.dtype)
    fill = -0.0 if is_sum else _neutral(op, target)
    call.operands[1] = call.padding.masked(spread, picked, range(len(picked)), fill)
    for place in range(2, len(call.operands)):
        call.mask(place, None, 0)
    _check_indices(call, 2)
    return call.run()


def _with(rule: Callable[..., list[Array]], op: Combiner) -> Rule:
    return functools.partial(rule, op=op)


_RULES: dict[Primitive, Rule] = {
    **dict.fromkeys((EMPTY, FILL, IOTA, RAMP), _creation),
    **dict.fromkeys(
        (reductions.SUM, reductions.ANY, reductions.COUNT_NONZERO, reductions.EUCLIDEAN_NORM),
        _with(_reduction, "add"),
    ),
    **dict.fromkeys((reductions.PROD, reductions.ALL), _with(_reduction, "multiply")),
    reductions.MAX: _with(_reduction, "maximum"),
    reductions.MIN: _with(_reduction, "minimum"),
    reductions.ARGMAX: _with(_place, "maximum"),
    reductions.ARGMIN: _with(_place, "minimum"),
    reductions.MEAN: _mean,
    reductions.VAR: _variance,
    reductions.STD: _variance,
    reductions.LOGSUMEXP: _logsumexp,
    checking.CHECK_OVERFLOW: _check,
    checking.CHECK_VALUES: _check,
    # The padding comes last, and a running value depends only on what came before.
    SCAN: PaddedCall.run,
    SORT: _sort,
    FFT: _fft,
    softmax.SOFTMAX: _softmax,
    softmax.SOFTMAX_BACKWARD: _softmax_backward,
    MATMUL: _matmul,
    LINEAR: _linear,
    attention.ATTENTION: _attention,
    layer_norm.LAYER_NORM: _by_lines,
    layer_norm.LAYER_NORM_BACKWARD: _by_lines,
    normalization.STATISTICS: _by_lines,
    normalization.GRADIENT_SUMS: _gradient_sums,
    GATHER: _gather,
    EMBEDDING: _gather,
    SCATTER: _scatter,
    SCATTER_ADD: _scatter_add,
}
