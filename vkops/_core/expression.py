"""Elementwise expressions: graphs of the functions in shaders/math/, for a kernel to evaluate."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from vkops import _dtypes
from vkops._dtypes import NAMES, DType
from vkops._layout import Shape, View, broadcast_shapes
from vkops._runtime.device import Device
from vkops._runtime.kernel import double_operations, iterates
from vkops._runtime.launch import Scalar
from vkops._runtime.softfloat import BUDGET

# The limits of shaders/lib/expression.glsl.
MAX_INPUTS = 12
MAX_STEPS = 32
# About how often a reduction or a product inlines the expression that it takes in.
HOSTED_COPIES = 4


@dataclass(frozen=True, eq=False, slots=True)
class Call:
    """An exported shader function of up to three nodes."""

    function: str
    args: tuple["Expr", ...]
    dtype: DType
    shape: Shape


# A NumPy scalar is a literal, fixed in the plan.
Input: TypeAlias = View | Scalar | np.generic
Expr: TypeAlias = Input | Call


def call(op: str, *args: Expr, dtype: DType | None = None) -> Call:
    """`op` for the dtype of its arguments. The result has that dtype too, or else `dtype`."""
    shape = broadcast_shapes(op, *(arg.shape for arg in args))
    computed = args[0].dtype
    return Call(f"{op}_{NAMES[computed]}", args, computed if dtype is None else dtype, shape)


def cast(node: Expr, dtype: DType) -> Expr:
    return node if node.dtype == dtype else call(f"to_{NAMES[dtype]}", node, dtype=dtype)


def select(condition: Expr, if_true: Expr, if_false: Expr) -> Call:
    """NumPy's `where`, for a bool and two nodes of one dtype."""
    args = (condition, if_true, if_false)
    return Call("where", args, if_true.dtype, broadcast_shapes("where", *(a.shape for a in args)))


def by_parts(function: Callable[[Expr], Expr], node: Expr) -> Expr:
    """A function of real numbers, on a real node or on each part of a complex one."""
    if node.dtype.kind != "c":
        return function(node)
    real = _dtypes.real_dtype(node.dtype)
    parts = (function(call(part, node, dtype=real)) for part in ("real", "imag"))
    return call("complex", *parts, dtype=node.dtype)


class Listing:
    """Expressions in straight-line form, with each distinct leaf and call once.

    Attributes:
        inputs: The leaves, in the order of their registers.
        steps: The calls in order, each with the registers of its arguments.
        results: The register of each root.
    """

    def __init__(self, roots: Sequence[Expr]) -> None:
        self.inputs: list[Input] = []
        self.steps: list[tuple[Call, list[int]]] = []
        self._registers: dict[Hashable, int] = {}
        self.results = [self._register(root) for root in roots]

    def _register(self, node: Expr) -> int:
        if isinstance(node, View):
            return self._register_view(node)
        key = (node.dtype, node.tobytes()) if isinstance(node, np.generic) else node
        if key not in self._registers:
            if isinstance(node, Call):
                arguments = [self._register(arg) for arg in node.args]
                same = (node.function, *arguments)
                if same not in self._registers:
                    self._registers[same] = MAX_INPUTS + len(self.steps)
                    self.steps.append((node, arguments))
                self._registers[key] = self._registers[same]
            elif node.dtype != _dtypes.complex128:
                self._registers[key] = len(self.inputs)
                self.inputs.append(node)
            else:
                self._registers[key] = self._register(_from_parts(node))
        return self._registers[key]

    def _register_view(self, view: View) -> int:
        # A search, since a hash would pin the symbols among its sizes.
        for register, leaf in enumerate(self.inputs):
            if isinstance(leaf, View) and leaf.slot == view.slot and leaf == view:
                return register
        self.inputs.append(view)
        return len(self.inputs) - 1

    @property
    def fits(self) -> bool:
        """Whether one kernel can evaluate it."""
        return len(self.inputs) <= MAX_INPUTS and len(self.steps) <= MAX_STEPS

    def is_light(self, device: Device, copies: int = 1) -> bool:
        """Whether so many copies of it are quick to compile. With emulated doubles, few are.

        A function that iterates is never copied, nor put in another kernel's loop.
        """
        if copies > 1 and any(iterates(step.function) for step, _ in self.steps):
            return False
        if not device._profile.emulates(_dtypes.float64):
            return True
        return copies * sum(double_operations(step.function) for step, _ in self.steps) <= BUDGET

    @property
    def features(self) -> frozenset[str]:
        """The features of the build that has its functions."""
        return _dtypes.features_of(*{x.dtype for step, _ in self.steps for x in (step, *step.args)})

    @property
    def links(self) -> dict[str, str]:
        """The function for each step's hook."""
        return {f"step{i}": step.function for i, (step, _) in enumerate(self.steps)}

    @property
    def functions_without_doubles(self) -> list[str]:
        return [
            step.function
            for step, _ in self.steps
            if "float64" not in _dtypes.features_of(step.dtype, *(x.dtype for x in step.args))
        ]

    @property
    def constants(self) -> dict[str, int]:
        """The specialization constants of shaders/lib/expression.glsl."""
        sizes = {f"SIZE{k}": leaf.dtype.itemsize for k, leaf in enumerate(self.inputs)}
        wiring = {
            f"WIRING{i}": int.from_bytes(arguments, "little")
            for i, (_, arguments) in enumerate(self.steps)
        }
        return {"STEPS": len(self.steps), **sizes, **wiring}


def _from_parts(scalar: Scalar | np.generic) -> Call:
    """A complex128 scalar as two float64 ones, since a scalar travels in a pointer's 8 bytes."""
    if isinstance(scalar, Scalar):
        parts: list[Expr] = [Scalar(_dtypes.float64, scalar.slot, offset) for offset in (0, 8)]
    else:
        parts = [scalar.real, scalar.imag]
    return call("complex", *parts, dtype=_dtypes.complex128)
