"""Traces `x[mask] = f(y[mask])` for an elementwise `f`, by predication (if-conversion).

The length of `y[mask]` depends on values. So its tracer stands on all of `y`, elementwise ops
compute every element, and the assignment keeps those where the mask is true. Whatever needs the
length, or the selected elements side by side, raises TraceError.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, cast

from vkops._array import Array, array_on
from vkops._array.history import source_of
from vkops._core.interpreter import Interpreter, Operand, Params
from vkops._core.primitive import Primitive, ViewPrimitive
from vkops._kernels.elementwise.pointwise import COPY, FILL, PointwisePrimitive
from vkops._layout import View, is_dynamic
from vkops._ops.indexing.slicing import SLICE
from vkops._runtime import _native
from vkops._runtime.device import Device
from vkops._tracing import Selected, escaped, needs_values, state

if TYPE_CHECKING:
    from vkops._jit.trace import Trace


def _refuse(*args: Any, **options: Any) -> NoReturn:
    raise needs_values("getitem")


class Count:
    """Stands in a shape for the number of a mask's true elements. It equals only itself."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return int

    def __eq__(self, other: object) -> bool:
        return other is self or _refuse()

    __index__ = __bool__ = __hash__ = __repr__ = __format__ = __array__ = __getattr__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = __neg__ = __add__ = __radd__ = __sub__ = __rsub__ = _refuse
    __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __floordiv__ = __mod__ = _refuse


class _Choice(NamedTuple):
    """How a selection lies in its whole array: the mask's axes, and those that follow them."""

    length: Count
    mask_axes: int
    later_axes: int


class Masking(Interpreter):
    """Hands on the ops on selections as ops on their whole arrays. It lies above the tape."""

    def __init__(self, below: Interpreter, trace: "Trace") -> None:
        super().__init__(below)
        self._trace = trace
        # Value numbering, so that a mask may be computed twice: `x[x > 0] = 1 / x[x > 0]`.
        self._numbered = 0
        self._contents: dict[int, object] = defaultdict(object)
        self._results: dict[Hashable, object] = defaultdict(object)
        self._choices: dict[Hashable, _Choice] = {}

    def select(self, x: Array, mask: Array, axis: int) -> Array:
        """The tracer for what a mask picks from the axes of `x` from `axis` on."""
        _check_plain(x)
        return self._tracer(COPY(x), self._choice(x, mask, axis))

    def spread(self, value: Array, x: Array, mask: Array, axis: int) -> Array:
        """The whole array of a selection that is assigned to what that mask picks from `x`."""
        return cast(Array, self._whole(value, self._choice(x, mask, axis)))

    def apply(
        self,
        primitive: Primitive,
        operands: Sequence[Operand],
        params: Params,
        device: Device | None,
    ) -> list[Array]:
        choices = [*map(_choice_of, operands)]
        if not (choice := next(filter(None, choices), None)):
            return self.below.apply(primitive, operands, params, device)
        is_elementwise = isinstance(primitive, PointwisePrimitive) and primitive is not FILL
        if not (is_elementwise and all(choices[: primitive.writes])):
            _refuse()
        wholes = [self._whole(x, choice) for x in operands]
        return [
            self._tracer(x, choice) for x in self.below.apply(primitive, wholes, params, device)
        ]

    def view(self, primitive: ViewPrimitive, x: Array, params: dict[str, Any]) -> Array:
        return _refuse() if _choice_of(x) else self.below.view(primitive, x, params)

    def _whole(self, x: Operand, choice: _Choice) -> Operand:
        """An operand that meets selections, as one that meets their whole arrays."""
        if not isinstance(x, Array):
            return x
        _check_plain(x)
        if _choice_of(x) is choice and type(x) is Array:
            return cast(Array, cast(Selected, x._buffer).whole)
        if x.ndim <= choice.later_axes and not _choice_of(x):
            return x
        if _choice_of(x) or x.shape[~choice.later_axes] != 1:
            _refuse()
        added, later = [None] * (choice.mask_axes - 1), [slice(None)] * choice.later_axes
        return SLICE(x, key=(..., *added, *later))

    def _tracer(self, whole: Array, choice: _Choice) -> Array:
        length, mask_axes, later_axes = choice
        end = whole.ndim - later_axes
        shape: Any = (*whole.shape[: end - mask_axes], length, *whole.shape[end:])
        view = View(whole.dtype, shape, cast(Any, (length,) * len(shape)))
        memory = cast(_native.Buffer, Selected(self._trace, whole, choice))
        return array_on(whole.device, memory, 0, view)

    def _choice(self, x: Array, mask: Array, axis: int) -> _Choice:
        """The same one for masks that are sure to have the same values."""
        records = self._trace.records
        for primitive, operands, params, results in records[self._numbered :]:
            if isinstance(primitive, PointwisePrimitive) and not primitive.writes:
                computation = (primitive, params, *map(self._value, operands))
                self._contents[results[0].slot] = self._results[computation]
            else:
                for changed in (*operands[: primitive.writes], *results):
                    self._contents[cast(View, changed).slot] = object()
        self._numbered = len(records)
        choice = _Choice(Count(), mask.ndim, x.ndim - axis - mask.ndim)
        key = self._value(self._trace.place_of(mask)), choice.later_axes
        return self._choices.setdefault(key, choice)

    def _value(self, operand: Any) -> Hashable:
        """What an array holds after the records that are numbered, or else the scalar."""
        return (operand[:4], self._contents[operand.slot]) if type(operand) is View else operand


def _choice_of(x: Operand) -> _Choice | None:
    memory: object = x._buffer if isinstance(x, Array) else None
    if not isinstance(memory, Selected):
        return None
    if memory.recorder is not state.recorder:
        raise escaped()
    return cast(_Choice, memory.choice)


def _check_plain(x: Array) -> None:
    """The elements that are not selected may be NaN, which would spoil a gradient."""
    if (state.grad_enabled and source_of(x)) or is_dynamic(x._view):
        _refuse()
