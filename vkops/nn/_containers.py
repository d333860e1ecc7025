"""Modules that hold other modules, by position or by name."""

from collections.abc import Iterable, Iterator, Mapping, MutableMapping, MutableSequence
from dataclasses import dataclass
from typing import Any, Self

from vkops.nn._module import Module, check_name


def _module(owner: Module, value: object) -> Module:
    if not isinstance(value, Module):
        raise TypeError(f"{type(owner).__name__} holds modules, not {type(value).__name__}")
    return value


@dataclass
class _Order:
    """The submodules' names by position, and the number from which to look for a new name."""

    _jit_fields = ("names", "free")

    names: list[str]
    free: int = 0


class _Ordered(Module, MutableSequence[Any]):
    """Submodules as a list. Adding or removing one names all of them by their positions."""

    _vk_order: _Order

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        modules = super().__new__(cls)
        modules._reorder()
        return modules

    def _reorder(self) -> None:
        vars(self)["_vk_order"] = _Order([name for name, _ in self._own(Module)])

    def _register(self, name: str, member: Any) -> None:
        known, listed = name in self._vk_members, isinstance(self._vk_members.get(name), Module)
        super()._register(name, member)
        if isinstance(member, Module) and not known:
            self._vk_order.names.append(name)
        elif isinstance(member, Module) != listed:
            self._reorder()

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        self._reorder()

    def __setstate__(self, saved: dict[str, Any]) -> None:
        super().__setstate__(saved)
        self._reorder()

    def _renumber(self, modules: Iterable[Module]) -> None:
        numbered = {str(index): _module(self, module) for index, module in enumerate(modules)}
        for name in self._vk_order.names:
            del self._vk_members[name]
        self._vk_members.update(numbered)
        self._reorder()

    def _name(self, index: int) -> str:
        try:
            return self._vk_order.names[index]
        except IndexError:
            raise IndexError(f"index {index} is out of range for {len(self)} modules") from None

    def _sliced(self, index: slice) -> dict[str, Any]:
        members = self._vk_members
        return {name: members[name] for name in self._vk_order.names[index]}

    def __len__(self) -> int:
        return len(self._vk_order.names)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._sliced(slice(None)).values())

    def __setitem__(self, index: Any, module: Any) -> None:
        if isinstance(index, slice):
            modules = list(self)
            modules[index] = module
            self._renumber(modules)
        else:
            self.add_module(self._name(index), _module(self, module))

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self)
        del modules[index]
        self._renumber(modules)

    def insert(self, index: int, module: Module) -> None:
        """Put a module before position `index`."""
        self[index:index] = [module]

    def append(self, module: Module) -> Self:  # type: ignore[override]
        """Add a module at the end, and keep the others' names."""
        return self.extend([module])

    def extend(self, modules: Iterable[Module]) -> Self:  # type: ignore[override]
        """Add modules at the end, and keep the others' names."""
        for module in [_module(self, each) for each in modules]:
            number = max(len(self), self._vk_order.free)
            while str(number) in self._vk_members:
                number += 1
            self.add_module(str(number), module)
            self._vk_order.free = number + 1
        return self


class Sequential(_Ordered):
    """Modules that are called in turn, each on the last one's result. One dict may name them."""

    def __init__(self, *args: Module | Mapping[str, Module]) -> None:
        modules: Any = args
        if len(args) == 1 and isinstance(args[0], Mapping) and not isinstance(args[0], Module):
            for name, module in args[0].items():
                self.add_module(name, _module(self, module))
        else:
            self.extend(modules)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Sequential(self._sliced(index))
        return self._vk_members[self._name(index)]

    def forward(self, input: Any) -> Any:
        """The last module's result."""
        for module in self:
            input = module(input)
        return input


class ModuleList(_Ordered):
    """A list of submodules."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        self.extend(() if modules is None else modules)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return ModuleList(self._sliced(index).values())
        return self._vk_members[self._name(index)]


class ModuleDict(Module, MutableMapping[str, Any]):
    """A dict of submodules, in the order of insertion."""

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(
        self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None
    ) -> None:
        self.update(() if modules is None else modules)

    def __getitem__(self, key: str) -> Any:
        if not isinstance(member := self._vk_members[key], Module):
            raise KeyError(key)
        return member

    def __setitem__(self, key: str, module: Module) -> None:
        # Not through add_module, because a key such as "train" need not work as an attribute.
        self._vk_members[check_name(key)] = _module(self, module)

    def __delitem__(self, key: str) -> None:
        del self._vk_members[key]

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self._own(Module))

    def __len__(self) -> int:
        return sum(1 for _ in self)
