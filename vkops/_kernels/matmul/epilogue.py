"""What a product kernel does with its sums: the values for shaders/matmul/epilogue.glsl."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from vkops import _dtypes
from vkops._core.expression import HOSTED_COPIES, Expr, Input, Listing, call, cast
from vkops._dtypes import DType
from vkops._layout import ALIGNMENT, Shape, View, contiguous_strides
from vkops._runtime.device import Device

PUSHED_INPUTS = 2
# The builds of a kernel that includes shaders/matmul/numbers.glsl, by the dtype that they sum in.
BUILDS = {
    _dtypes.float32: ("f32",),
    _dtypes.uint32: ("u32",),
    _dtypes.complex64: ("c64",),
    _dtypes.uint64: ("int64", "u64"),
    _dtypes.float64: ("float64", "f64"),
    _dtypes.complex128: ("float64", "c128"),
}


def sum_dtype(dtype: DType) -> DType:
    """The dtype in which products of `dtype` are summed."""
    if dtype.kind in "biu":
        return _dtypes.uint64 if dtype.itemsize == 8 else _dtypes.uint32
    return _dtypes.accumulator_of(dtype)


def source_constants(dtype: DType) -> dict[str, int]:
    """The specialization constants that tell a product kernel its operands' dtype."""
    return {"SOURCE_SIZE": dtype.itemsize, "BFLOAT16": dtype == _dtypes.bfloat16}


def sums_node(shape: Shape, dtype: DType) -> View:
    """The leaf that stands for the sums of a product of `dtype`. It lies in no memory."""
    return View(sum_dtype(dtype), shape, contiguous_strides(shape), slot=-1)


class Epilogue(NamedTuple):
    """An expression of the sums, and its other inputs, whose arrays have the result's shape.

    `in_place` stores it in a target of any strides, which is the one other input if there is any.
    """

    listing: Listing
    inputs: Sequence[Input]
    dtype: DType
    in_place: bool = False

    @classmethod
    def of(cls, sums: View, node: Expr) -> "Epilogue":
        listing = Listing([sums, node])
        inputs = [
            x.broadcast_to(sums.shape) if isinstance(x, View) else x for x in listing.inputs[1:]
        ]
        return cls(listing, inputs, node.dtype)

    @classmethod
    def plain(cls, dtype: DType) -> "Epilogue":
        """Stores the sums of a product of `dtype` as they are."""
        return cls.rounding(sum_dtype(dtype))

    @classmethod
    @functools.cache
    def rounding(cls, dtype: DType) -> "Epilogue":
        """Stores the sums of a product of `dtype` in that dtype."""
        sums = sums_node((), dtype)
        return cls.of(sums, cast(sums, dtype))

    @classmethod
    def updating(cls, target: View, op: str | None) -> "Epilogue":
        """Stores `op(target, sums)` in place, or with no `op` the sums, which have its dtype."""
        return cls._updating(target.dtype, op).with_arrays([target])

    @classmethod
    @functools.cache
    def _updating(cls, dtype: DType, op: str | None) -> "Epilogue":
        sums = sums_node((), dtype)
        node = call(op, sums.in_slot(0), sums) if op else sums
        return cls.of(sums, node)._replace(in_place=True)

    @property
    def arrays(self) -> list[View]:
        return [x for x in self.inputs if isinstance(x, View)]

    def fits(self, device: Device) -> bool:
        """Whether the build for these sums can evaluate it."""
        listing = self.listing
        built = listing.features <= _dtypes.features_of(listing.inputs[0].dtype)
        return listing.fits and built and listing.is_light(device, HOSTED_COPIES)

    def with_arrays(self, arrays: Sequence[View]) -> "Epilogue":
        """The same expression, reading these views in place of its own."""
        given = iter(arrays)
        return self._replace(
            inputs=[next(given) if isinstance(x, View) else x for x in self.inputs]
        )

    def fields(self, target: View, lanes: int) -> dict[str, Any]:
        """A launch's links and fields. The arrays have three axes, and the target is contiguous."""
        wide = target.shape[-1] % lanes == 0
        return self.constants(lanes, wide) | self.operands(target)

    def constants(self, lanes: int, wide_target: bool) -> dict[str, Any]:
        """The links and specialization constants."""
        constants = _program(self.listing) | {
            "LANES": lanes,
            "RESULT_SIZE": self.dtype.itemsize,
            "WIDE_TARGET": wide_target,
            "IN_PLACE": self.in_place,
        }
        for k, x in enumerate(self.inputs, 1):
            if isinstance(x, View):
                constants["WIDE_INPUTS"] |= has_runs(x, 2, lanes) << k
                constants["STREAMED_INPUTS"] |= (not x.is_broadcast) << k
            else:
                constants["SCALAR_INPUTS"] |= 1 << k
        return constants

    def operands(self, target: View) -> dict[str, Any]:
        """The push constants."""
        strides = [x.strides if isinstance(x, View) else (0, 0, 0) for x in self.inputs]
        more = {"inputs": self.inputs[PUSHED_INPUTS:], "strides": strides[PUSHED_INPUTS:]}
        return {
            "target": target,
            "inputs": self.inputs[:PUSHED_INPUTS],
            "input_strides": target.strides if self.in_place else sum(strides[:PUSHED_INPUTS], ()),
            "more": more if more["inputs"] else None,
        }


@functools.lru_cache(maxsize=64)
def _program(listing: Listing) -> dict[str, Any]:
    return listing.constants | {
        "links": listing.links,
        "INPUTS": len(listing.inputs),
        "RESULT": listing.results[1],
        **dict.fromkeys(("SCALAR_INPUTS", "WIDE_INPUTS", "STREAMED_INPUTS"), 0),
    }


def has_runs(view: View, axis: int, run: int) -> bool:
    """Whether an axis consists of aligned runs of so many adjacent elements."""
    dtype, shape, strides, offset, _ = view
    if strides[axis] != 1 or shape[axis] % run:
        return False
    # Of the axes that move, this one alone may have a stride that is no multiple of the run.
    if run > 1 and sum([n > 1 and s % run != 0 for n, s in zip(shape, strides, strict=True)]) > 1:
        return False
    return offset * dtype.itemsize % min(run * dtype.itemsize, ALIGNMENT) == 0
