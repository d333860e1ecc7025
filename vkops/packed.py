"""Arrays stored as texels of 2x2 blocks, as in TensorFlow.js, and binary ops on them."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array
from vkops._dtypes import DType, promotable_of_scalar
from vkops._kernels.elementwise.activations import PRELU, prelu_weight_shape
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._kernels.packed.texels import PACK, PACKED_BINARY, UNPACK, texels_shape
from vkops._layout import Shape, ShapeLike, as_shape, broadcast_shapes
from vkops._ops.elementwise.choice import WHERE
from vkops._ops.elementwise.exponentials import POW
from vkops._ops.manipulation import reshape
from vkops._ops.ufuncs import ufunc
from vkops._runtime.device import Device

__all__ = ["Packed", "binary", "pack", "unpack"]

_Operator: TypeAlias = Callable[["Packed", "Packed | complex"], "Packed"]


def _operator(name: str, reflected: bool = False) -> _Operator:
    def method(self: "Packed", other: "Packed | complex") -> Any:
        if other is None or not (_is_operand(other) or hasattr(other, "__array__")):
            return NotImplemented
        operands = (other, self) if reflected else (self, other)
        return _compute(Elementwise.by_name[name], *operands)

    return method


def _operators(name: str) -> tuple[_Operator, _Operator]:
    return _operator(name), _operator(name, reflected=True)


class Packed:
    """An array whose last two axes are stored in 2x2 blocks. `pack` makes one.

    Python's binary operators work between packed arrays and with scalars, as `binary` does.
    """

    __slots__ = ("_shape", "_texels")
    _jit_fields = ("_texels", "_shape")
    # NumPy's operators and Array's give way to ours.
    __array_ufunc__ = None

    def __init__(self, texels: ArrayLike, shape: ShapeLike) -> None:
        self._texels = as_array(texels)
        self._shape = as_shape(shape, "Packed")
        if self._texels.shape != texels_shape(self._shape):
            raise ValueError(
                f"Packed: shape {self._shape} needs texels of shape {texels_shape(self._shape)}, "
                f"not {self._texels.shape}"
            )

    @property
    def texels(self) -> Array:
        """The storage, of shape `[..., ceil(rows / 2), ceil(columns / 2), 4]`.

        A texel holds a block's top left, top right, bottom left and bottom right, and 0 for a
        missing cell. A vector is one row, in `[ceil(length / 2), 4]`; a 0-d array is in `[4]`.
        """
        return self._texels

    @property
    def shape(self) -> Shape:
        """The shape of the array that the texels stand for."""
        return self._shape

    @property
    def dtype(self) -> DType:
        """The elements' type."""
        return self.texels.dtype

    @property
    def device(self) -> Device:
        """The device whose memory holds the texels."""
        return self.texels.device

    @property
    def ndim(self) -> int:
        """The number of axes in `shape`."""
        return len(self.shape)

    def __repr__(self) -> str:
        return f"Packed(shape={self.shape}, dtype={self.dtype})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Packed, (self._texels, self._shape)

    def __bool__(self) -> bool:
        return bool(unpack(self))

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError("expected a dense array, not a packed one; use vkops.packed.unpack")

    __add__, __radd__ = _operators("add")
    __sub__, __rsub__ = _operators("subtract")
    __mul__, __rmul__ = _operators("multiply")
    __truediv__, __rtruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__ = _operators("floor_divide")
    __mod__, __rmod__ = _operators("remainder")
    __pow__, __rpow__ = _operators("pow")
    __and__, __rand__ = _operators("bitwise_and")
    __or__, __ror__ = _operators("bitwise_or")
    __xor__, __rxor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__ = _operators("bitwise_left_shift")
    __rshift__, __rrshift__ = _operators("bitwise_right_shift")

    __eq__ = _operator("equal")  # type: ignore[assignment]
    __ne__ = _operator("not_equal")  # type: ignore[assignment]
    __lt__ = _operator("less")
    __le__ = _operator("less_equal")
    __gt__ = _operator("greater")
    __ge__ = _operator("greater_equal")


def pack(x: ArrayLike, /) -> Packed:
    """`x` as texels, in new memory. See `Packed.texels` for the layout."""
    array = as_array(x)
    return Packed(PACK(array), array.shape)


def unpack(p: Packed, /) -> Array:
    """The dense array that a packed one stands for, in new memory."""
    if not isinstance(p, Packed):
        raise TypeError(f"unpack: expected a packed array, not {type(p).__name__}")
    return UNPACK(p.texels, shape=p.shape)


def binary(
    op: Callable[..., Array], a: Packed | complex, b: Packed | complex, /, **options: Any
) -> Packed:
    """`pack(op(unpack(a), unpack(b), **options))`, computed on the texels in one pass.

    Args:
        op: An elementwise function of two operands from `vkops` or `vkops.nn.functional`.
        a: A packed array or a scalar. The operands broadcast by their `shape`, as in NumPy.
        b: Likewise. At least one of the two is packed.
        **options: The op's further arguments, such as `alpha` of `elu_backward`.
    """
    elementwise, defaults = _describe(op)
    if unknown := options.keys() - defaults.keys():
        raise TypeError(f"packed.binary: {elementwise.name} has no option {min(unknown)!r}")
    if elementwise is PRELU and isinstance(a, Packed) and isinstance(b, Packed):
        shape = prelu_weight_shape(a.shape, b.shape)
        b = b if shape == b.shape else pack(reshape(unpack(b), shape))
    return _compute(elementwise, a, b, *(defaults | options).values())


@functools.lru_cache(maxsize=256)
def _describe(op: Callable[..., Array]) -> tuple[Elementwise, dict[str, Any]]:
    """A public function's op, and the defaults of its operands after the first two."""
    if isinstance(op, ufunc) and op.nin == 2 and len(op._ops) == 1:
        return op._ops[0], {}
    if inspect.isfunction(op) and op.__module__.partition(".")[0] == "vkops":
        operands = [
            parameter
            for parameter in inspect.signature(op).parameters.values()
            if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
            and parameter.name not in ("inplace", "out")
        ]
        elementwise = Elementwise.by_name.get(op.__name__)
        numeric = not any(isinstance(parameter.default, str) for parameter in operands)
        if elementwise and elementwise is not WHERE and numeric and len(operands) >= 2:
            return elementwise, {parameter.name: parameter.default for parameter in operands[2:]}
    raise TypeError(
        "packed.binary: expected an elementwise vkops function of two operands, such as "
        f"vkops.add, not {op!r}"
    )


def _compute(op: Elementwise, *values: object) -> Packed:
    if not any(isinstance(value, Packed) for value in values) or not all(map(_is_operand, values)):
        types = " and ".join(type(value).__name__ for value in values[:2])
        raise TypeError(
            f"{op.name}: expected a packed array with packed arrays or scalars, not {types}; "
            "use vkops.packed.pack"
        )
    if op is POW and isinstance(exponent := values[1], Packed) and exponent.dtype.kind == "i":
        # Its missing cells may be negative, which must not raise.
        values = values[0], pack(unpack(exponent))
    operands, dtype = op.resolve(*(x.texels if isinstance(x, Packed) else x for x in values))
    shapes = [x.shape if isinstance(x, Packed) else () for x in values]
    texels = PACKED_BINARY(*operands, op=op, shapes=tuple(shapes), dtype=dtype)
    return Packed(texels, broadcast_shapes(op.name, *shapes))


def _is_operand(value: object) -> bool:
    """Whether it is packed, a scalar, or the None of an absent bound."""
    kind: type = type(value)
    return isinstance(value, Packed) or value is None or promotable_of_scalar(kind) is not None
