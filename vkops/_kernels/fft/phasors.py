"""Complex numbers from their parts, and from evenly spaced angles."""

from vkops._array import Array
from vkops._core.expression import Expr, call, cast
from vkops._core.operands import with_scalars_as
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp
from vkops._dtypes import DType, complex64, promote_types
from vkops._kernels.creation.ramp import iota
from vkops._kernels.elementwise.mapping import evaluate
from vkops._kernels.elementwise.pointwise import pointwise
from vkops._layout import View
from vkops._runtime.device import Device


def _complex_dtype(part: Expr) -> DType:
    return promote_types(part.dtype, complex64)


def _complex(real: Expr, imag: Expr) -> Expr:
    return call("complex", real, imag, dtype=_complex_dtype(real))


def _infer(device: Device, start: Expr, step: Expr, radius: Expr, count: int) -> View:
    return fresh((count,), _complex_dtype(step))


def _phasors(plan: Plan, start: Expr, step: Expr, radius: Expr, count: int) -> View:
    angles = call("multiply", call("add", start, cast(iota(plan, count), step.dtype)), step)
    parts = (call("multiply", call(name, angles), radius) for name in ("cos", "sin"))
    return evaluate(plan, _complex(*parts))


# Of two operands that are both float32 or both float64.
COMPLEX = pointwise(
    "complex", _complex, ComplexVjp("real imag", real=lambda g: g.real, imag=lambda g: g.imag)
)
_PHASORS = Primitive("phasors", _phasors, infer=_infer, vjp=None)


def phasors(count: int, start: float, step: float, radius: float, like: Array) -> Array:
    """`radius * exp(1j * step * (start + arange(count)))`, whose parts have `like`'s dtype."""
    scalars = with_scalars_as([start, step, radius], like.dtype)
    return _PHASORS(*scalars, device=like.device, count=count)
