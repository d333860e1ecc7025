"""The base of all layers and models."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._autograd.leaves import clear_grads
from vkops._dtypes import accumulator_of
from vkops._ops.creation import asarray
from vkops._public import check_format
from vkops._runtime.device import DeviceLike, as_device
from vkops._tracing import Cell, Watched
from vkops.nn._loading import IncompatibleKeys, load_into
from vkops.nn._parameter import Parameter

T = TypeVar("T")

_PICKLE_FORMAT = 1
_DTYPE_NAMES = tuple(_dtypes.NAMES.values())
_BOOKKEEPING = ("_vk_members", "_vk_training", "_vk_order")


class _Buffer(NamedTuple):
    cell: Cell[Array | None]
    persistent: bool


class Module(Watched):
    """A layer or a model. Assign parameters and modules to attributes, and define `forward`.

    A jitted function is traced again when an attribute that it read of a module is assigned.
    """

    # The buffers that a checkpoint may lack.
    _optional_buffers: ClassVar[tuple[str, ...]] = ()
    # The buffers that take small updates, which a narrow float would round away. They stay float32.
    _running_buffers: tuple[str, ...] = ()

    # Parameters, buffers and submodules, in the order of their first assignment.
    _vk_members: dict[str, "Parameter | _Buffer | Module | None"]
    _vk_training: Cell[bool]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        module = super().__new__(cls)
        vars(module).update(_vk_members={}, _vk_training=Cell(True))
        return module

    def __init__(self) -> None:
        """Takes no arguments, so that a layer without any refuses them."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Call `forward`."""
        return self.forward(*args, **kwargs)

    def _no_forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define forward")

    forward: Callable[..., Any] = _no_forward

    def __getattr__(self, name: str) -> Any:
        if name in _BOOKKEEPING or name not in (members := self._vk_members):
            # Raises the first error again, which may be about a name that a property reads.
            return object.__getattribute__(self, name)
        member = members[name]
        return member.cell.get() if isinstance(member, _Buffer) else member

    def __setattr__(self, name: str, value: Any) -> None:
        member = self._vk_members.get(name)
        if isinstance(value, (Parameter, Module)):
            self._register(name, value)
        elif isinstance(member, _Buffer):
            if value is not member.cell.get():
                member.cell.set(_buffer_value(name, value))
        elif name in self._vk_members:
            if value is not None:
                raise TypeError(
                    f"{type(self).__name__}.{name} takes a Parameter, a Module or None, not "
                    f"{type(value).__name__}; to change values, write `{name}.data[...] = values`"
                )
            self._register(name, None)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        if name in self._vk_members:
            del self._vk_members[name]
        else:
            super().__delattr__(name)

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *filter(str.isidentifier, self._vk_members)]

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Add a parameter. None keeps the name, and is left out of `parameters()`."""
        self._register(name, _checked("register_parameter", param, Parameter))

    def register_buffer(self, name: str, tensor: ArrayLike | None, persistent: bool = True) -> None:
        """Add an array that moves with the module but is not learned; if `persistent`, is saved."""
        cell: Cell[Array | None] = Cell(None)
        cell.set(_buffer_value(name, tensor))
        self._register(name, _Buffer(cell, persistent))

    def add_module(self, name: str, module: "Module | None") -> None:
        """Add a submodule."""
        self._register(name, _checked("add_module", module, Module))

    def _register(self, name: str, member: "Parameter | _Buffer | Module | None") -> None:
        if hasattr(type(self), check_name(name)):
            raise KeyError(f"the class {type(self).__name__} already has an attribute {name!r}")
        if name not in self._vk_members or self._vk_members[name] is not member:
            vars(self).pop(name, None)
            self._vk_members[name] = member

    def _own(self, kind: type[T]) -> Iterator[tuple[str, T]]:
        return ((name, each) for name, each in self._vk_members.items() if isinstance(each, kind))

    def _own_buffers(self, saved_only: bool = False) -> Iterator[tuple[str, Array]]:
        for name, (cell, persistent) in self._own(_Buffer):
            if (persistent or not saved_only) and (value := cell.get()) is not None:
                yield name, value

    def named_children(self) -> Iterator[tuple[str, "Module"]]:
        """The direct submodules, each once, with their names."""
        return _distinct(self._own(Module))

    def children(self) -> Iterator["Module"]:
        """The direct submodules, each once."""
        return (child for _, child in self.named_children())

    def _tree(self, path: str, above: tuple[int, ...] = ()) -> Iterator[tuple[str, "Module"]]:
        """Every module under each of its paths, but for those that lead back up."""
        if id(self) not in above:
            yield path, self
            for name, child in self._own(Module):
                yield from child._tree(_joined(path, name), (*above, id(self)))

    def named_modules(self, *, prefix: str = "") -> Iterator[tuple[str, "Module"]]:
        """This module and all below it, each once, with their dotted paths."""
        return _distinct(self._tree(prefix))

    def modules(self) -> Iterator["Module"]:
        """This module and all below it, each once."""
        return (module for _, module in self.named_modules())

    def _named(
        self, own: Callable[["Module"], Iterator[tuple[str, T]]], prefix: str, recurse: bool
    ) -> Iterator[tuple[str, T]]:
        modules = self._tree(prefix) if recurse else [(prefix, self)]
        return _distinct((_joined(path, name), x) for path, m in modules for name, x in own(m))

    def named_parameters(
        self, prefix: str = "", recurse: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The parameters, each once, with their dotted paths."""
        return self._named(lambda module: module._own(Parameter), prefix, recurse)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """The parameters, each once."""
        return (parameter for _, parameter in self.named_parameters("", recurse))

    def named_buffers(self, prefix: str = "", recurse: bool = True) -> Iterator[tuple[str, Array]]:
        """The buffers, each once, with their dotted paths."""
        return self._named(Module._own_buffers, prefix, recurse)

    def buffers(self, recurse: bool = True) -> Iterator[Array]:
        """The buffers, each once."""
        return (buffer for _, buffer in self.named_buffers("", recurse))

    def apply(self, fn: Callable[["Module"], object]) -> Self:
        """Call `fn` on every module below this one, children first, and then on this one."""
        for child in list(self.children()):
            child.apply(fn)
        fn(self)
        return self

    @property
    def training(self) -> bool:
        """Whether dropout drops, and batch norm uses and tracks the batch's statistics."""
        return self._vk_training.get()

    @training.setter
    def training(self, mode: bool) -> None:
        self._vk_training.set(bool(mode))

    def train(self, mode: bool = True) -> Self:
        """Set `training` on this module and all below it."""
        if not isinstance(mode, (bool, np.bool_)):
            raise ValueError(f"train: mode must be True or False, not {type(mode).__name__}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """`train(False)`."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze or thaw all floating-point and complex parameters."""
        for parameter in self.parameters():
            parameter.requires_grad = requires_grad and _dtypes.is_inexact(parameter.dtype)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop every parameter's `grad`, or else fill it with zeros."""
        clear_grads(self.parameters(), set_to_none)

    def to(self, device: DeviceLike | DTypeLike = None, dtype: DTypeLike | None = None) -> Self:
        """Move parameters and buffers to a device, and cast those that are floats, in place.

        A dtype may come first, as in `to(vkops.bfloat16)`. That and float16 leave a norm's running
        statistics in float32. If it raises, nothing has changed.
        """
        where: Any = device
        if dtype is None and (isinstance(where, (np.dtype, type)) or where in _DTYPE_NAMES):
            where, dtype = None, where
        where = None if where is None else as_device(where)
        if dtype is not None and not _dtypes.is_floating(dtype := _dtypes.as_dtype(dtype)):
            raise TypeError(f"to: a module takes only floating-point dtypes, not {dtype}")

        running = {id(getattr(m, k, None)) for m in self.modules() for k in m._running_buffers}

        def moved(x: Array) -> Array:
            wanted = (
                _dtypes.as_dtype(dtype)
                if dtype is not None and _dtypes.is_floating(x.dtype)
                else None
            )
            if wanted is not None and id(x) in running:
                wanted = accumulator_of(wanted)
            return asarray(x.detach(), wanted, device=where or x.device)

        arrays = [*self.parameters(), *self.buffers()]
        arrays += [x.grad for x in arrays if x.grad is not None]
        new = {id(x): y for x in arrays if (y := moved(x))._buffer is not x._buffer}
        for parameter in self.parameters():
            if id(parameter) in new:
                parameter._move(new[id(parameter)], Cell(new.get(id(parameter.grad))))
        for module in self.modules():
            for name, buffer in module._own_buffers():
                setattr(module, name, new.get(id(buffer), buffer))
        return self

    def state_dict(self) -> dict[str, Array]:
        """The parameters and persistent buffers by dotted path, on the module's own memory."""
        return {
            _joined(path, name): array.detach()
            for path, module in self._tree("")
            for name, array in (*module._own(Parameter), *module._own_buffers(saved_only=True))
        }

    def load_state_dict(
        self, state_dict: Mapping[str, ArrayLike], strict: bool = True
    ) -> IncompatibleKeys:
        """Write these values in place, cast to the module's dtypes; jitted functions see them.

        Tied weights need a value under only one of their names. Wrong shapes, tied weights with
        different values, and with `strict` missing and unexpected keys, raise one `RuntimeError`
        that lists them all, and then nothing has changed.

        Returns:
            The lists `missing_keys` and `unexpected_keys`.
        """
        optional = {_joined(p, name) for p, m in self._tree("") for name in m._optional_buffers}
        return load_into(self.state_dict(), state_dict, optional, strict, type(self).__name__)

    def extra_repr(self) -> str:
        """The settings to show in `repr`."""
        return ""

    def __repr__(self) -> str:
        children = [f"({name}): {child!r}" for name, child in self._own(Module)]
        if not children:
            return f"{type(self).__name__}({self.extra_repr()})"
        lines = "\n".join([*self.extra_repr().splitlines(), *children])
        return f"{type(self).__name__}(\n{textwrap.indent(lines, '  ')}\n)"

    def __getstate__(self) -> dict[str, Any]:
        buffers = dict(self._own(_Buffer))
        return {
            "format": _PICKLE_FORMAT,
            "training": self.training,
            "attributes": {k: v for k, v in vars(self).items() if k not in _BOOKKEEPING},
            "members": self._vk_members | {name: each.cell.get() for name, each in buffers.items()},
            "persistent": {name: each.persistent for name, each in buffers.items()},
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        check_format("module", saved["format"], _PICKLE_FORMAT)
        members = dict(saved["members"])
        for name in self._running_buffers:
            if (x := members.get(name)) is not None and _dtypes.is_narrow(x.dtype):
                members[name] = x.astype(_dtypes.float32)
        buffers = {k: _Buffer(Cell(members[k]), kept) for k, kept in saved["persistent"].items()}
        vars(self).update(
            saved["attributes"],
            _vk_members=members | buffers,
            _vk_training=Cell(saved["training"]),
        )


def check_name(name: str) -> str:
    """The name of a member, if it can be a part of a dotted path."""
    if not isinstance(name, str):
        raise TypeError(f"a member's name must be a string, not {type(name).__name__}")
    if not name or "." in name:
        raise KeyError(f"a member's name must not be empty or have a dot: {name!r}")
    return name


def _checked(op: str, value: T | None, kind: type[T]) -> T | None:
    if value is not None and not isinstance(value, kind):
        raise TypeError(f"{op}: expected a {kind.__name__} or None, not {type(value).__name__}")
    return value


def _buffer_value(name: str, value: Any) -> Array | None:
    if value is not None and not isinstance(value, (Array, np.ndarray)):
        raise TypeError(f"the buffer {name!r} takes an array or None, not {type(value).__name__}")
    if value is None:
        return None
    array = asarray(value)
    return array.copy() if array._view.repeats else array


def _joined(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _distinct(pairs: Iterable[tuple[str, T]]) -> Iterator[tuple[str, T]]:
    """The first pair for each object. All are found first, so a caller may assign as it goes."""
    first: dict[int, tuple[str, T]] = {}
    for pair in pairs:
        first.setdefault(id(pair[1]), pair)
    return iter(first.values())
