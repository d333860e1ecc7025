"""How an op is declared. Its function's signature says what it supports.

Positional parameters are its inputs and the others its attributes; one that became an input in a
later opset is both. An attribute that is not a parameter, or a value outside a `Literal`, is
refused on loading. These parameters are filled in by name: `placement`; `outputs`, their number;
and `rng`, a generator with the node's seed. A tuple that the function returns is several outputs.
"""

import functools
import inspect
import typing
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from vkops._dtypes import DType

OLDEST_OPSET = 7
NEWEST_OPSET = 29

Function = TypeVar("Function", bound=Callable[..., Any])
Ints = Sequence[int]


@dataclass(eq=False)
class Op:
    """An op, from one opset until its next declaration.

    Attributes:
        place: Where its tensors are. "device": all there. "either": all on the host if they are
            already, for shape arithmetic; if it takes `placement`, it sees to that itself.
            "any": as they come.
        settings: The inputs that it gets as Python numbers, read back if need be.
        alone: It is never traced with its neighbours, because it repeats a subgraph.
        indices: The position of the input whose values its kernels check, as indices.
    """

    name: str
    function: Callable[..., Any]
    since: int = 1
    place: Literal["device", "either", "any"] = "device"
    settings: Collection[str] = ()
    alone: bool = False
    indices: int | None = None

    @functools.cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @functools.cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return self._signature.parameters

    @functools.cached_property
    def setting_positions(self) -> list[int]:
        return [list(self.parameters).index(name) for name in self.settings]

    @functools.cached_property
    def dtypes(self) -> set[str]:
        """The attributes that name a dtype."""
        return {
            n for n, each in self.parameters.items() if each.annotation in (DType, DType | None)
        }

    def extras(self, placement: object, outputs: int) -> dict[str, Any]:
        """Those of the arguments that no node gives which the function takes."""
        offered = {"placement": placement, "outputs": outputs}
        return {name: value for name, value in offered.items() if name in self.parameters}

    def check(self, inputs: int, outputs: int, attributes: Mapping[str, Any]) -> None:
        """Raise NotImplementedError for what the op lacks, and TypeError for what the node does."""
        filled = self.extras(None, outputs)
        for name, value in {**attributes, **filled}.items():
            if name not in self.parameters:
                raise NotImplementedError(f"the attribute {name}")
            kind = self.parameters[name].annotation
            if typing.get_origin(kind) is Literal and value not in typing.get_args(kind):
                raise NotImplementedError(f"{name}={value!r}")
        self._signature.bind(*[None] * inputs, **attributes, **filled)


OPS: dict[str, list[Op]] = defaultdict(list)


def op(*names: str, **options: Any) -> Callable[[Function], Function]:
    """Register a function as these ops. The options are the attributes of `Op`."""

    def register(function: Function) -> Function:
        for name in names:
            OPS[name].append(Op(name, function, **options))
        return function

    return register


def find_op(name: str, opset: int) -> Op | None:
    versions = (each for each in OPS.get(name, ()) if each.since <= opset)
    return max(versions, key=lambda each: each.since, default=None)
