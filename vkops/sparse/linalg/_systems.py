"""What the solvers of square systems share: their arguments, scaling and gradients."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._core.eager import mixed_devices
from vkops._core.operands import as_array
from vkops._ops.creation import zeros_like
from vkops.sparse.linalg._actions import Action, arrays_in, place_of, working_dtype
from vkops.sparse.linalg._gradients import implicit
from vkops.sparse.linalg._loop import length
from vkops.sparse.linalg._operators import Functions, as_operator, dtype_of

Callback: TypeAlias = Callable[[Any], object]
# A right-hand side is scaled if its norm's exponent passes the dtype's greatest over this. That
# leaves room for the square of a small residual.
RANGE_SHARE = 6


class System(NamedTuple):
    """`A @ x = b`, where `b` is scaled to a moderate size, and is not zero.

    Attributes:
        x0: The first guess, or None for zeros.
        size: The norm of `b`.
        tolerance: The norm of a residual that is small enough.
        report: Hands an iterate to the user's callback, if there is one.
    """

    A: Action
    M: Action | None
    b: Array
    x0: Array | None
    size: float
    rtol: float
    tolerance: float
    maxiter: int
    report: Callable[[Array], object] | None = None

    @property
    def reporter(self) -> Callable[[Any], object] | None:
        """`report` for a solver's state."""
        report = self.report
        return None if report is None else lambda state: report(state.x)

    def start(self) -> tuple[Array, Array]:
        """The first iterate, and its residual."""
        if self.x0 is None:
            return zeros_like(self.b), self.b
        return self.x0, self.b - self.A(self.x0)


Method: TypeAlias = Callable[[System], tuple[Array, int]]


class Options(NamedTuple):
    """A solver's arguments besides the system.

    Attributes:
        rounds: The default `maxiter`, over the number of unknowns.
        hermitian: Whether the method asks A and M to be their own adjoints.
        adjoint_method: The method for the gradient's solve, if it is another.
    """

    rtol: float
    atol: float
    maxiter: int | None
    callback: Callback | None
    rounds: int = 10
    hermitian: bool = False
    adjoint_method: Method | None = None


def solve(
    op: str, method: Method, A: Any, b: ArrayLike, x0: Any, M: Any, options: Options
) -> tuple[Array, int]:
    """The solution and SciPy's `info`."""
    if options.atol is None or isinstance(options.atol, str) or not options.atol >= 0:
        raise ValueError(f"{op}: atol must be a real, non-negative number, not {options.atol!r}")
    device = place_of(op, b, A, x0, M)
    matrix, right = as_operator(A, device), as_array(b, device)
    n = matrix.shape[0]
    if matrix.shape[1] != n:
        raise ValueError(f"{op}: expected a square matrix, not shape {matrix.shape}")
    dtype = working_dtype(device, dtype_of(matrix, device), right.dtype)
    if M is None and hasattr(A, "psolve"):
        M = Functions(matrix.shape, A.psolve, getattr(A, "rpsolve", None), dtype=dtype)
    inverse = None if M is None else as_operator(M, device)
    if inverse is not None and inverse.shape != matrix.shape:
        raise ValueError(f"{op}: A has shape {matrix.shape}, but M has {inverse.shape}")
    action = Action(matrix, dtype, device)
    preconditioner = None if inverse is None else Action(inverse, dtype, device)
    right = as_vector(op, "b", right, n).astype(dtype, copy=False)

    guess = None
    if isinstance(x0, str):
        if x0 != "Mb":
            raise ValueError(f"{op}: x0 must be a vector or 'Mb', not {x0!r}")
        guess = preconditioned(preconditioner, right)
    elif x0 is not None:
        guess = as_vector(op, "x0", as_array(x0, device), n).astype(dtype, copy=False)
        if guess.device is not device:
            raise mixed_devices(op, device, guess.device)
    maxiter = options.rounds * n if options.maxiter is None else operator.index(options.maxiter)
    options = options._replace(maxiter=maxiter)
    x, info, rtol = scaled_solve(method, action, preconditioner, right, guess, options)

    product = action.recorded(x)
    needed = [*arrays_in((matrix, inverse)), *(x for x in arrays_in(guess) if x.requires_grad)]
    if product is None and not any(each.requires_grad for each in (right, *needed)):
        return x, info
    solution, slack = x.copy(), epsilon_of(x) ** 0.5
    image = None if action.matrix is not None else action(x)
    A_H, M_H = action, preconditioner
    if not options.hermitian:
        A_H = Action(matrix.H, dtype, device)
        M_H = None if inverse is None else Action(inverse.H, dtype, device)

    def adjoint(gradient: Array) -> Array:
        if info:
            raise RuntimeError(f"backward: {op} did not converge (info {info}), so has no gradient")
        # An operator's code runs again, and what it reads may have changed, as in a loop.
        if image is not None and not length(action(solution) - image) <= slack * length(image):
            raise RuntimeError(
                f"backward: the operator of {op} has changed since the solve; bind what it reads, "
                "as by functools.partial"
            )
        # A first guess may have saved the solve iterations that this one needs.
        quiet = Options(rtol, 0.0, max(maxiter, options.rounds * n), None)
        how = options.adjoint_method or method
        pulled, failure, _ = scaled_solve(how, A_H, M_H, gradient, None, quiet)
        if failure:
            raise RuntimeError(f"backward: the adjoint solve of {op} failed (info {failure})")
        return pulled

    return implicit(op, x, right if product is None else right - product, adjoint, *needed), info


def scaled_solve(
    method: Method, A: Action, M: Action | None, b: Array, x0: Array | None, options: Options
) -> tuple[Array, int, float]:
    """The solution, `info`, and the relative tolerance that it comes to."""
    b, rtol, callback = b.detach(), float(options.rtol), options.callback
    size = length(b).item()
    if size == 0:
        return zeros_like(b), 0, rtol
    unit = unit_of(min(size, float(_dtypes.finfo(b.dtype).max)), b)
    b = b * (1 / unit)
    size = size if unit == 1 else length(b).item()
    tolerance = max(float(options.atol) / unit, rtol * size)
    assert options.maxiter is not None
    system = System(
        A,
        M,
        b,
        None if x0 is None else x0.detach() * (1 / unit),
        size,
        rtol,
        tolerance,
        options.maxiter,
        None if callback is None else lambda x: callback(x * unit),
    )
    x, info = method(system)
    return x * unit, info, rtol or tolerance / size


def unit_of(size: float, like: Array) -> float:
    """1, or for an extreme size a power of two near it, by which division is exact."""
    exponent, most = math.frexp(size)[1], _dtypes.finfo(like.dtype).maxexp - 2
    return 1.0 if abs(exponent) <= most // RANGE_SHARE else 2.0 ** max(-most, min(exponent, most))


def as_vector(op: str, name: str, x: Array, size: int) -> Array:
    """A vector or a single column, as a vector."""
    if x.shape not in ((size,), (size, 1)):
        raise ValueError(f"{op}: shapes are incompatible: {name} has {x.shape}, not ({size},)")
    return x.reshape(size)


def preconditioned(M: Action | None, v: Array) -> Array:
    return v if M is None else M(v)


def epsilon_of(x: Array) -> float:
    return float(_dtypes.finfo(x.dtype).eps)
