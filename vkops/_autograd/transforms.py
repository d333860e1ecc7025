"""Functions of functions: their gradients, and gradients of one's own."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

import vkops as vk
from vkops._array import Array
from vkops._autograd.engine import ancestors, propagate, release
from vkops._autograd.graph import Link, Node, Passage, SavingNode, link_of
from vkops._autograd.mode import GradMode
from vkops._core.operands import as_array
from vkops._dtypes import bfloat16, is_inexact
from vkops._layout import as_axes
from vkops._tracing import TracedFloat, state
from vkops._tree import flatten, parts_of, unflatten

P = ParamSpec("P")
R = TypeVar("R")


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """A function that returns `function`'s result, a real array of one element, and its gradient.

    Args:
        function: What to differentiate.
        argnums: The position of the argument to differentiate by, or several, for a tuple of
            gradients. An argument may be nested as for `jit`, and its gradient is nested alike.
        has_aux: Whether `function` returns a pair, of which only the first is differentiated.

    No array's `grad` changes. The results require gradients only if something that went into them
    does, so calls can be nested for higher derivatives.
    """

    @functools.wraps(function)
    def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        places = as_axes(argnums, len(args), "grad: argnums")
        values: list[Any] = []
        structure = flatten(
            [_checked_argument(args[i]) for i in places], _is_differentiable, values
        )
        boundary = Node("grad")
        inputs = [_as_input(value) for value in values]
        starts = [_source(link_of(x)) for x in inputs]
        replaced = dict(zip(places, unflatten(structure, iter(inputs)), strict=True))
        with GradMode(True):
            result = function(*(replaced.get(i, arg) for i, arg in enumerate(args)), **kwargs)

        output = _checked_output(result, has_aux)
        found: Mapping[Node, Array] = {}
        recorded = False
        if link := link_of(output):
            nodes = ancestors(link, boundary.number)
            recorded = state.grad_enabled and nodes[0].number < boundary.number
            with GradMode(recorded):
                seeds = [(link, vk.ones_like(output))]
                found = propagate(seeds, nodes, starts, None if recorded else release)
        gradients = (
            found[start] if start in found else vk.zeros_like(x)
            for start, x in zip(starts, inputs, strict=True)
        )
        trees = unflatten(structure, gradients)
        value = result if recorded else _detached(result)
        return value, tuple(trees) if isinstance(argnums, Sequence) else trees[0]

    return differentiated


def grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[..., Any]:
    """As `value_and_grad`, but it returns the gradient alone, or (gradient, aux)."""
    both = value_and_grad(function, argnums, has_aux=has_aux)

    @functools.wraps(function)
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        value, gradient = both(*args, **kwargs)
        return (gradient, value[1]) if has_aux else gradient

    return differentiated


def _is_differentiable(value: object) -> bool:
    numbers = np.number, bfloat16.type, int, float, complex, TracedFloat
    return isinstance(value, (Array, np.ndarray, *numbers))


def _checked_argument(value: Any) -> Any:
    if not _is_differentiable(value) and parts_of(value) is None:
        raise TypeError(
            f"grad: cannot differentiate by a {type(value).__name__}, only by arrays and numbers, "
            "which may be nested; for a module's parameters, call backward"
        )
    return value


def _as_input(value: Any) -> Array:
    """An argument with a node of its own, at which the pass will stop."""
    given = as_array(value)
    if not is_inexact(given.dtype):
        raise TypeError(f"grad: only float and complex arrays have gradients, not {given.dtype}")
    array = (vk.copy(given) if given._view.repeats else given).detach()
    link = link_of(given) if state.grad_enabled else None
    Passage("grad", [link], given.device).attach([array])
    return array


def _source(link: Link | None) -> Any:
    return link and link.source.node


def _checked_output(result: Any, has_aux: bool) -> Array:
    if has_aux and not (isinstance(result, (tuple, list)) and len(result) == 2):
        raise TypeError("grad: with has_aux, the function must return a pair")
    output = result[0] if has_aux else result
    if not isinstance(output, Array):
        raise TypeError(f"grad: the function must return an array, not {type(output).__name__}")
    if output.size != 1:
        raise ValueError(f"grad: the function must return one element, not shape {output.shape}")
    if output.dtype.kind == "c":
        raise TypeError(f"grad: the function must return a real number, not {output.dtype}")
    return output


def _detached(tree: Any) -> Any:
    arrays: list[Array] = []
    structure = flatten(tree, lambda value: isinstance(value, Array), arrays)
    return unflatten(structure, (array.detach() for array in arrays))


def custom_gradient(backward: Callable[..., Any]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Decorate a function of arrays, so that `backward` gives its gradients.

    The function runs under `no_grad`, takes its arrays as positional arguments, and returns an
    array or a tuple of them. `backward(gradient, result, *args, **kwargs)` returns a tuple with a
    gradient or None for each positional argument, or one gradient if there is one argument.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        name = getattr(function, "__name__", "custom_gradient")

        @functools.wraps(function)
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            links = [link_of(arg) for arg in args]
            arrays: list[Array] = []
            flatten((args, kwargs), lambda value: link_of(value) is not None, arrays)
            if state.grad_enabled and len(arrays) > sum(map(bool, links)):
                raise TypeError(f"{name}: pass arrays that require gradients by position, unnested")
            with GradMode(False):
                returned: Any = function(*args, **kwargs)
            if not (state.grad_enabled and arrays):
                return returned
            several = isinstance(returned, tuple)
            results = [as_array(each).detach() for each in (returned if several else [returned])]
            # A result that is an argument, or a view of one, must not share its history.
            memories = {arg._buffer for arg in args if isinstance(arg, Array)}
            results = [
                vk.copy(x) if x._buffer in memories or x._view.repeats else x for x in results
            ]
            call = functools.partial(backward, **kwargs)
            _Custom(name, links, [*args, *results], call, several).attach(results)
            return tuple(results) if several else results[0]

        return wrapped

    return decorate


class _Custom(SavingNode):
    __slots__ = ("_backward", "_several")

    runs_user_code = True

    def __init__(
        self,
        name: str,
        links: Sequence[Link | None],
        values: Sequence[Any],
        backward: Callable[..., Any],
        several: bool,
    ) -> None:
        super().__init__(name, links, dict(enumerate(values)))
        self._backward, self._several = backward, several

    def vjp(self, gradients: Mapping[int, Array], needs: Sequence[bool]) -> Sequence[Array | None]:
        values = list(self.restored().values())
        args, results = values[: len(needs)], values[len(needs) :]
        # Copies both ways: user code may change what it is given, and keep what it returns.
        given = [
            vk.copy(gradients[i]) if i in gradients else vk.zeros_like(result)
            for i, result in enumerate(results)
        ]
        pair = (tuple(given), tuple(results)) if self._several else (given[0], results[0])
        returned = self._backward(*pair, *args)
        pulled = returned if isinstance(returned, (tuple, list)) else [returned]
        if len(pulled) != len(args):
            raise TypeError(f"{self.name}: {len(pulled)} gradients for {len(args)} arguments")
        return [
            self._checked(gradient, arg) if need and gradient is not None else None
            for gradient, arg, need in zip(pulled, args, needs, strict=True)
        ]

    def _checked(self, gradient: Any, arg: Array) -> Array:
        array = vk.asarray(gradient, device=arg.device, copy=True)
        trailing = zip(arg.shape[::-1], array.shape[::-1], strict=False)
        if array.ndim < arg.ndim or any(n not in (1, size) for n, size in trailing):
            raise ValueError(
                f"{self.name}: a gradient has shape {array.shape} but its argument has {arg.shape}"
            )
        return array
