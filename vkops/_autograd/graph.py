"""The parts of the graph: nodes, the links between them, and the arrays that they save."""

import copy
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from vkops._array import Array
from vkops._array.history import History, Source
from vkops._dtypes import is_inexact
from vkops._layout import View, joined_offset
from vkops._runtime.device import Device
from vkops._tracing import state

_numbers = itertools.count()


class Link(NamedTuple):
    """An operand: the elements `view` of a source's result, which lies at `root`.

    One of the two may be complex and the other real, as for `x.imag`.
    """

    source: Source
    root: View
    view: View


def link_of(value: object) -> Link | None:
    """The link to an operand, if it requires a gradient."""
    if not isinstance(value, Array) or not (history := value._history) or not history.source:
        return None
    root = joined_offset(history.base, history.view)
    return Link(history.source, root, joined_offset(value._base, value._view))


def shifted(view: View, nbytes: int) -> View:
    """The view, so much later in its memory."""
    return view.restrided(view.shape, view.strides, nbytes // view.dtype.itemsize)


class Node:
    """One step of a computation. Nodes are numbered in the order in which they were made."""

    __slots__ = ("links", "name", "number", "recorder")

    # Whether `vjp` may write to any array.
    runs_user_code: ClassVar[bool] = False

    def __init__(self, name: str, links: Sequence[Link | None] = ()) -> None:
        self.name = name
        self.links = links
        self.number = next(_numbers)
        self.recorder = state.recorder

    def vjp(self, gradients: Mapping[int, Array], needs: Sequence[bool]) -> Sequence[Array | None]:
        """A gradient for each link that `needs` one, from those of some results. None is zero.

        The engine casts each one, and broadcasts or sums it to its operand's shape.
        """
        raise RuntimeError(f"backward: {self.name} is not differentiable; detach its operands")

    def links_behind(self, output: int) -> Sequence[Link | None]:
        """The links that one of its results depends on."""
        return self.links

    def saved(self) -> Iterable[Any]:
        """What it keeps of its operands and results."""
        return ()

    @property
    def is_released(self) -> bool:
        """Whether a pass has freed arrays that it saved."""
        return False

    def release(self) -> None:
        """Let go of the saved arrays."""

    def copied(self, links: Sequence[Link | None], replace: Callable[[Any], Any] | None) -> Self:
        """A new node like it, with other links. Each saved value is replaced, or else freed."""
        twin = copy.copy(self)
        Node.__init__(twin, self.name, links)
        return twin

    def attach(self, results: Sequence[Array]) -> None:
        """Become the source of those results that are real or complex floats."""
        for output, result in enumerate(results):
            if is_inexact(result.dtype):
                result._history = History(result, Source(self, output))


class Passage(Node):
    """A node whose result is its operand's values."""

    __slots__ = ("_device",)

    def __init__(self, name: str, links: Sequence[Link | None], device: Device) -> None:
        super().__init__(name, links)
        self._device = device

    def vjp(self, gradients: Mapping[int, Array], needs: Sequence[bool]) -> Sequence[Array | None]:
        return [gradients[0].to_device(self._device)]


class Saved(NamedTuple):
    """An array that a node needs for its gradients. It does not keep the node alive."""

    array: Array
    version: int

    @classmethod
    def of(cls, array: Array) -> "Saved":
        return cls(array.detach(), array._buffer.version)

    def has_changed(self) -> bool:
        return self.array._buffer.version != self.version

    def restored(self, op: str, link: Link | None) -> Array:
        """The array, joined to the graph again if this pass is being recorded."""
        if self.has_changed():
            raise RuntimeError(
                f"backward: an array of shape {self.array.shape} that {op} saved has been changed "
                "in place since; change a copy of it, or change it after backward"
            )
        array = self.array.detach()
        if link and state.grad_enabled:
            history = array._history = History(array, link.source)
            # A link from a trace does not know where in its buffer an argument starts.
            shift = joined_offset(array._base, array._view).offset - link.view.offset
            history.base, history.view = 0, shifted(link.root, shift * array.itemsize)
        return array


class SavingNode(Node):
    """A node that keeps some of its operands and results, which are numbered in that order."""

    __slots__ = ("_saved",)

    def __init__(self, name: str, links: Sequence[Link | None], kept: Mapping[int, Any]) -> None:
        super().__init__(name, links)
        self._saved: dict[int, Any] | None = {
            place: Saved.of(value) if isinstance(value, Array) else value
            for place, value in kept.items()
        }

    def restored(self) -> dict[int, Any]:
        if self._saved is None:
            raise RuntimeError(
                f"backward: the arrays that {self.name} saved were freed by an earlier pass; "
                "give that one retain_graph=True"
            )
        return {
            place: value.restored(self.name, self._link(place, value.array))
            if isinstance(value, Saved)
            else value
            for place, value in self._saved.items()
        }

    def saved(self) -> Iterable[Any]:
        return (self._saved or {}).values()

    def copied(self, links: Sequence[Link | None], replace: Callable[[Any], Any] | None) -> Self:
        twin = super().copied(links, replace)
        twin._saved = None
        if replace and self._saved is not None:
            twin._saved = {place: replace(x) for place, x in self._saved.items()}
        return twin

    @property
    def is_released(self) -> bool:
        return self._saved is None

    def release(self) -> None:
        if self._saved and any(isinstance(value, Saved) for value in self._saved.values()):
            self._saved = None

    def _link(self, place: int, array: Array) -> Link | None:
        if place < len(self.links):
            return self.links[place]
        view = joined_offset(array._base, array._view)
        is_float = is_inexact(view.dtype)
        return Link(Source(self, place - len(self.links)), view, view) if is_float else None
