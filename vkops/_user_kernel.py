"""Users' own shaders."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vkops import _dtypes
from vkops._array import Array
from vkops._core.interpreter import Operand
from vkops._core.operands import as_scalar
from vkops._core.plan import Plan
from vkops._core.primitive import Primitive
from vkops._default_dtype import UPGRADE, rule_of
from vkops._errors import TraceError
from vkops._kernels.elementwise.mapping import as_contiguous, assign
from vkops._layout import ALIGNMENT, ShapeLike, View, as_ints
from vkops._runtime.device import Device
from vkops._runtime.interface import Number, Pointer, Repeated, Struct, Type, is_faults
from vkops._runtime.launch import MAX_GROUPS, Launch, grid_of
from vkops._runtime.vetting import UserShader
from vkops._tracing import TracedFloat

__all__ = ["Kernel"]

# The way from the push constants to one number or pointer: names of members, and indices.
_Place = tuple[str | int, ...]
# The pointers of lib/, which are to raw bits and so take any dtype.
_RAW_POINTERS = frozenset({"Source", "Target", "Bytes1", "Bytes2", "Bytes4", "Bytes8", "Bytes16"})
_WIDE = frozenset({"int64", "float64"})


class Kernel:
    """A compute shader of your own, from the SPIR-V file that `python -m vkops compile` wrote.

    Attributes:
        workgroup_size: The shader's local size, (x, y, z), unless a launch specializes it.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        file = Path(path)
        code = file.read_bytes()
        try:
            self._shader = UserShader(file.stem, code)
        except ValueError as error:
            hint = "; GLSL must go through `python -m vkops compile`" * (b"#version" in code[:4096])
            raise ValueError(f"{file} is not valid SPIR-V for vkops: {error}{hint}") from None
        self.workgroup_size = self._shader.workgroup_size
        self._primitives: dict[int, Primitive] = {}

    def __call__(self, groups: ShapeLike, /, **values: Any) -> None:
        """Queue the shader on `groups` workgroups: a number, or a grid (x, y, z).

        Each push constant is given by name: an array for a buffer reference, and otherwise a
        number, or a sequence or mapping of them. Specialization constants may be given too. The
        shader sees each array in C order, and may write to those whose reference is not `readonly`.
        """
        interface = self._shader.interface
        constants = tuple(
            (name, self._number(values.pop(name), constant.dtype, name))
            for name, constant in interface.constants.items()
            if name in values
        )
        if any(isinstance(value, TracedFloat) for _, value in constants):
            raise self._error(TraceError, "name a specialization constant in static_argnames")
        found: list[tuple[bool, _Place, Operand]] = []
        self._collect(interface.push, values, (), found)
        found.sort(key=lambda each: not each[0])
        writes = sum(written for written, _, _ in found)
        if writes not in self._primitives:
            self._primitives[writes] = Primitive(
                f"kernel {self._shader.name}",
                self._lower,
                infer=self._infer,
                vjp=None,
                writes=writes,
            )
        self._primitives[writes].results(
            *(operand for _, _, operand in found),
            grid=self._grid(groups),
            places=tuple(place for _, place, _ in found),
            writes=writes,
            constants=constants,
        )

    def _grid(self, groups: ShapeLike) -> tuple[int, ...]:
        try:
            grid = as_ints(groups)
        except TypeError:
            raise self._error(TypeError, f"groups must be integers, not {groups!r}") from None
        if not 1 <= len(grid) <= 3 or min(grid) < 0:
            raise self._error(ValueError, f"groups must be one to three counts, not {groups}")
        wraps = len(grid) == 1 and self._shader.workgroup.unfolds_grid
        if max(grid) > (MAX_GROUPS**2 if wraps else MAX_GROUPS):
            raise self._error(
                ValueError,
                f"{groups} workgroups are more than {MAX_GROUPS} along one axis; give one number, "
                "and index with INVOCATION_INDEX of lib/prelude.glsl",
            )
        return grid

    def _collect(
        self, kind: Type, value: Any, place: _Place, found: list[tuple[bool, _Place, Operand]]
    ) -> None:
        """Check a value against the shader's type, and add its numbers and arrays to `found`."""
        name = ".".join(map(str, place)) or "the push constants"
        if isinstance(kind, Number):
            found.append((False, place, self._number(value, kind.dtype, name)))
        elif isinstance(kind, Pointer):
            self._check_array(value, kind.target, name)
            found.append((kind.target.writable, place, value))
        elif isinstance(kind, Repeated):
            if not isinstance(value, (Sequence, np.ndarray)) or len(value) != kind.length:
                raise self._error(TypeError, f"{name} takes {kind.length} values, not {value!r}")
            for index, item in enumerate(value):
                self._collect(kind.item, item, (*place, index), found)
        else:
            members = {
                n: member for n, (_, member) in kind.members.items() if not is_faults(member)
            }
            if not isinstance(value, Mapping) or value.keys() != members.keys():
                given = list(value) if isinstance(value, Mapping) else value
                raise self._error(TypeError, f"{name} must be {list(members)}, not {given}")
            for key, member in members.items():
                self._collect(member, value[key], (*place, key), found)

    def _number(self, value: Any, dtype: _dtypes.DType, name: str) -> Any:
        value_type: type = type(value)
        promotable = _dtypes.promotable_of_scalar(value_type)
        if (
            promotable is None
            or promotable is complex
            or (promotable is float and not _dtypes.is_floating(dtype))
        ):
            raise self._error(TypeError, f"{name} takes a {dtype}, not a {value_type.__name__}")
        try:
            return as_scalar(value if promotable is float else int(value), dtype)
        except OverflowError:
            raise self._error(
                OverflowError, f"{name} is a {dtype}, and cannot be {value}"
            ) from None

    def _check_array(self, value: Any, target: Struct, name: str) -> None:
        if not isinstance(value, Array):
            raise self._error(TypeError, f"{name} takes a vkops array, not {type(value).__name__}")
        stored = _dtypes.uint8 if value.dtype.kind == "b" else _dtypes.real_dtype(value.dtype)
        item = next(iter(target.members.values()))[1]
        while isinstance(item, Repeated):
            item = item.item
        plain = item.dtype if len(target.members) == 1 and isinstance(item, Number) else None
        if target.name in _RAW_POINTERS and (plain is None or plain.kind == "u"):
            # The bits of a default array would pass for float32 in a shader with no 64-bit type.
            narrow = target.name != "Bytes8" and not self._shader.interface.features & _WIDE
            if narrow and stored == _dtypes.float64 and rule_of(value.device).is_numpy:
                raise self._error(
                    TypeError,
                    f"{name} is {value.dtype}, and the shader has no 64-bit type; {UPGRADE}. "
                    'To pass the bits as they are, use .view("uint32")',
                )
            return
        held = _numbers_in(target)
        if stored == _dtypes.float64 and _dtypes.float32 in held and stored not in held:
            raise self._error(TypeError, f"{name} points to float32, not {value.dtype}; {UPGRADE}")
        if plain is not None and plain != stored:
            raise self._error(TypeError, f"{name} points to {plain}, not {value.dtype}")

    def _lower(
        self,
        plan: Plan,
        *operands: Any,
        grid: tuple[int, ...],
        places: Sequence[_Place],
        writes: int,
        constants: Sequence[tuple[str, Any]],
    ) -> tuple[()]:
        self._infer(plan.device, constants=constants)
        dense = [as_contiguous(plan, x, ALIGNMENT) if isinstance(x, View) else x for x in operands]
        if 0 not in grid:
            pipeline = self._shader.pipeline(plan.device, dict(constants), {})
            fields = _nest(dict(zip(places, dense, strict=True)))
            x, y, z = grid_of(*grid) if len(grid) == 1 else (*grid, 1)[:3]
            plan.launches.append(Launch(pipeline, (x, y, z), self._shader.interface.push, fields))
        for target, written in zip(operands[:writes], dense[:writes], strict=True):
            if written is not target:
                assign(plan, [target], [written])
        return ()

    def _infer(
        self, device: Device, *operands: Any, constants: Sequence[tuple[str, Any]], **params: Any
    ) -> tuple[()]:
        """No results, and an error if the device has no room for the shader's workgroup."""
        words = self._shader.interface.words(dict(constants))
        if excess := self._shader.workgroup.excess(words, device.limits):
            raise self._error(ValueError, f"{device.name} {excess}")
        return ()

    def _error(self, kind: type[Exception], message: str) -> Exception:
        return kind(f"{self._shader.name}: {message}")


def _numbers_in(kind: Type) -> set[_dtypes.DType]:
    """The dtypes that memory of this type holds, not counting what it points to."""
    if isinstance(kind, Struct):
        return {dtype for _, member in kind.members.values() for dtype in _numbers_in(member)}
    if isinstance(kind, Repeated):
        return _numbers_in(kind.item)
    return {kind.dtype} if isinstance(kind, Number) else set()


def _nest(values: Mapping[_Place, Any]) -> Any:
    """Values by place, as the mappings and lists that a launch packs."""
    if () in values:
        return values[()]
    branches: dict[Any, dict[_Place, Any]] = {}
    for (first, *rest), value in values.items():
        branches.setdefault(first, {})[tuple(rest)] = value
    nested = {key: _nest(branch) for key, branch in branches.items()}
    return [nested[index] for index in range(len(nested))] if 0 in nested else nested
