"""An array's side of autograd: where its values came from, and the attributes that show it."""

from typing import TYPE_CHECKING, Any, NamedTuple, Self

import vkops
from vkops._dtypes import real_dtype
from vkops._layout import View
from vkops._tracing import state, watch

if TYPE_CHECKING:
    from vkops._array.core import Array


class Source(NamedTuple):
    """One result of a node of the graph in `vkops._autograd`."""

    node: Any
    output: int = 0


class History:
    """What an array, the root, shares with all views of it.

    Gradients follow memory and not views. So views need no rules of their own, and a write through
    one of them is seen by all.

    Attributes:
        leaf: The root's source as a leaf, if it ever was one. That outlasts a freeze.
    """

    __slots__ = ("base", "leaf", "owner", "source", "view")

    def __init__(self, root: "Array", source: Source | None = None) -> None:
        self.owner = id(root)
        self.base = root._base
        self.view: View = root._view
        self.source = source
        self.leaf: Source | None = None

    def has_root(self, array: "Array") -> bool:
        return self.owner == id(array) and (self.base, self.view) == (array._base, array._view)


def share_history(array: "Array", view: "Array") -> None:
    """Join a new view to its array's history, unless no gradient can flow through it."""
    history = array._history = array._history or History(array)
    own, roots = view._view.dtype, history.view.dtype
    same_numbers = own == roots or real_dtype(own) == real_dtype(roots)
    if same_numbers and (not history.source or state.grad_enabled):
        view._history = history


def source_of(value: object) -> Source | None:
    """Where an array's memory got its values, if it requires a gradient."""
    history = getattr(value, "_history", None)
    return history and history.source


class Gradients:
    """The attributes and methods of Array that belong to autograd."""

    __slots__ = ()

    @property
    def requires_grad(self: Any) -> bool:
        """Whether ops on this array are recorded for `backward`. It can be set on a leaf."""
        watch(self)
        return source_of(self) is not None

    @requires_grad.setter
    def requires_grad(self: Any, wanted: bool) -> None:
        vkops._autograd.set_requires_grad(self, wanted)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Set `requires_grad`, and return this array."""
        self.requires_grad = requires_grad
        return self

    @property
    def grad(self: Any) -> "Array | None":
        """For a leaf, the sum of what `backward` has given it. Set it to None to start again."""
        return vkops._autograd.get_grad(self)

    @grad.setter
    def grad(self: Any, value: "Array | None") -> None:
        vkops._autograd.set_grad(self, value)

    def detach(self: Any) -> "Array":
        """An array on the same memory, through which no gradient flows."""
        return vkops._array.array_on(self._device, self._buffer, self._base, self._view)

    def backward(
        self: Any,
        gradient: Any = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
    ) -> None:
        """Add this array's gradient with respect to each leaf to that leaf's `grad`.

        Args:
            gradient: The weight of each element; needed unless there is only one, and it is real.
            retain_graph: Keep the saved arrays for another pass. By default, as `create_graph`.
            create_graph: Record this pass too, so that the gradients can be differentiated.
        """
        retain = create_graph if retain_graph is None else retain_graph
        vkops._autograd.backward(self, gradient, retain, create_graph)
