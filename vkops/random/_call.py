"""One call of a distribution: its parameters, their checks, and the variates it is made from."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, as_numpy, from_host, scalar_if_0d
from vkops._array.scalars import as_variable
from vkops._core.operands import classify
from vkops._dtypes import DType
from vkops._kernels.random.draws import DRAW, REJECTION, RejectionSampler
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._layout import Shape, ShapeLike
from vkops._ops.creation import full
from vkops._ops.data_types import astype
from vkops._tracing import TracedFloat, TracedHost, assumed, is_tracing
from vkops.random import _arguments


class Domain(NamedTuple):
    """What a parameter must be. `excludes` takes NumPy's arrays as well as ours."""

    phrase: str
    excludes: Callable[[Any], Any]


# As in NumPy, these two let NaN through, to give NaN.
POSITIVE = Domain("must be above 0", lambda x: x <= 0)
NOT_NEGATIVE = Domain("cannot be negative", lambda x: x < 0)
PROBABILITY = Domain("must be in [0, 1]", lambda x: ~((x >= 0) & (x <= 1)))


class Call:
    """Parameters on the host are checked at once, and those on the device by the next read-back.

    Attributes:
        shape: The result's shape, once `broadcast` has set it.
        real: The dtype of the real parameters, and of the variates.
        dtype: The result's dtype.
    """

    shape: Shape

    def __init__(self, op: str, state: Array, real: DType, dtype: DType) -> None:
        self.op, self.real, self.dtype = op, real, dtype
        self._state = state
        self._is_scalar = False
        self._operands: dict[str, Any] = {}
        self._on_host: dict[str, Any] = {}

    @classmethod
    def of_floats(cls, op: str, state: Array, dtype: DTypeLike | None, **reals: Any) -> Self:
        """A call that gives floats. It computes narrow ones in float32."""
        operands, promotables = classify([*reals.values()], state.device)
        wanted = _arguments.float_dtype(op, state.device, dtype, promotables)
        call = cls(op, state, _dtypes.float32 if wanted in _dtypes.NARROW else wanted, wanted)
        for (name, given), operand in zip(reals.items(), operands, strict=True):
            call._add(name, given, operand, call.real)
        return call

    @classmethod
    def of_counts(cls, op: str, state: Array, counts: dict[str, Any], **reals: Any) -> Self:
        """A call that gives integers. Under either rule, its reals keep all the digits they can."""
        device = state.device
        call = cls(op, state, device._widest_float, device._default_int)
        for name, given in (counts | reals).items():
            dtype = call.dtype if name in counts else call.real
            is_typed = isinstance(given, (Array, np.ndarray, np.generic))
            kinds = "biu" if name in counts and is_typed and given.ndim else "biuf"
            if is_typed and _dtypes.category_of(given.dtype) not in kinds:
                raise TypeError(f"{op}: {name} cannot have dtype {given.dtype}")
            is_ready = isinstance(given, (TracedFloat, Array, int, float, np.generic))
            call._add(name, given, given if is_ready else from_host(given, dtype, device), dtype)
        return call

    def _add(self, name: str, given: Any, operand: Any, dtype: DType) -> None:
        operand = self._operands[name] = _arguments.as_operand(operand, dtype)
        if not isinstance(operand, Array):
            self._on_host[name] = operand
        elif not isinstance(given, Array) and not _may_be_traced(given):
            self._on_host[name] = as_numpy(given, dtype)

    def broadcast(self, size: ShapeLike | None, *rows: str) -> Self:
        """Set the shape. The parameters named in `rows` have a last axis that takes no part."""
        shapes = (x.shape[:-1] if name in rows else x.shape for name, x in self._operands.items())
        self.shape = _arguments.result_shape(self.op, size, *shapes)
        self._is_scalar = size is None
        return self

    def require(self, **domains: Domain) -> Self:
        """Check each of the named parameters by itself."""
        for name, (phrase, excludes) in domains.items():
            self.refuse(f"{name} {phrase}", excludes, name)
        return self

    def require_on_host(self, **domains: Domain) -> Self:
        """`require`, for parameters that a sampler checks if they are on the device."""
        return self.require(**{name: domains[name] for name in domains if name in self._on_host})

    def refuse(self, message: str, excludes: Callable[..., Any], *names: str) -> Self:
        """Raise ValueError if `excludes` of the named parameters is true anywhere."""
        message = f"{self.op}: {message}"
        if hidden := [name for name in names if name not in self._on_host]:
            failed = excludes(*(self[name].detach() for name in names))
            self._operands[hidden[0]] = CHECK_VALUES(failed, self[hidden[0]], message=message)
        elif assumed(functools.partial(_anywhere, excludes), *map(self._on_host.get, names)):
            raise ValueError(message)
        return self

    def __getitem__(self, name: str) -> Array:
        """A parameter as an array."""
        operand = self._operands[name]
        if isinstance(operand, Array):
            return operand
        return full((), operand, operand.dtype, device=self._state.device)

    def operand(self, name: str) -> Any:
        """A parameter as an array or a host scalar, which saves a sampler a launch."""
        return self._operands[name]

    def uniform(self) -> Array:
        """Variates in [0, 1)."""
        return self._draw("uniform")

    def normal(self) -> Array:
        """Standard normal variates."""
        return self._draw("normal")

    def exponential(self) -> Array:
        """Standard exponential variates, none of which is 0."""
        return self._draw("exponential")

    def _draw(self, sampler: str) -> Array:
        units: Any = self.real.type(0), self.real.type(1)
        return DRAW(self._state, *units, sampler=sampler, shape=self.shape, dtype=self.real)

    def gamma(self, shape: Array) -> Array:
        """Standard gamma variates."""
        return self.sample("gamma", shape, self.real.type(1))

    def sample(
        self,
        sampler: RejectionSampler,
        *parameters: Any,
        shape: Shape | None = None,
        invalid: str = "",
    ) -> Array:
        """Variates that take trials. `invalid` is the message for parameters that it refuses."""
        return REJECTION(
            self._state,
            *parameters,
            sampler=sampler,
            shape=self.shape if shape is None else shape,
            dtype=self.real if sampler in ("gamma", "von_mises") else self.dtype,
            invalid=invalid and f"{self.op}: {invalid}",
        )

    def result(self, values: Array) -> Array:
        """The values in the result's dtype; one is a scalar unless a size was given."""
        values = astype(values, self.dtype, copy=False)
        return scalar_if_0d(values) if self._is_scalar else as_variable(values)


def _may_be_traced(given: object) -> bool:
    return is_tracing() and (type(given) is TracedHost or isinstance(given, (list, tuple)))


def _anywhere(excludes: Callable[..., Any], *values: Any) -> bool:
    with np.errstate(all="ignore"):
        return bool(excludes(*values).any())
