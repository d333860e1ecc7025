"""Gradients of what an iteration found, by the implicit function theorem."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from vkops._array import Array
from vkops._autograd.mode import GradMode
from vkops._autograd.transforms import custom_gradient


def implicit(
    op: str, value: Array, residual: Array, adjoint: Callable[[Array], Array], *needed: Array
) -> Array:
    """`value`, which moves by a linear map of what moves `residual`. `adjoint` is that map's.

    The residual was recorded with `value` held fixed, which leaves second derivatives wrong, so
    they raise. So does a gradient after a change to the arrays that `adjoint` reads, the `needed`.
    """

    def backward(gradient: Array, result: Array, *args: Array) -> tuple[Array | None, ...]:
        with GradMode(False):
            pulled = adjoint(gradient.detach())
        return undifferentiable(f"the gradient of {op}", pulled, [gradient, result]), *(
            None for _ in needed
        )

    return _attached(op, value, backward, [residual, *needed])


def undifferentiable(what: str, value: Array, sources: Sequence[Array | None]) -> Array:
    """`value`, which raises if a gradient reaches it on its way to one of the sources."""

    def backward(*args: Array) -> NoReturn:
        raise RuntimeError(f"backward: {what} is not differentiable; detach its operands")

    return _attached(what, value, backward, [each for each in sources if each is not None])


def _attached(name: str, value: Array, backward: Any, sources: Sequence[Array]) -> Array:
    def given(*args: Array) -> Array:
        return value

    given.__name__ = name
    return custom_gradient(backward)(given)(*sources)
