"""What a product kernel does with its sums: the values for shaders/matmul/epilogue.glsl."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from vkops import _dtypes
from vkops._core.expression import Expr, Input, Listing
from vkops._dtypes import DType
from vkops._layout import ALIGNMENT, Shape, View, contiguous_strides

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
    """An expression of the sums, and its other inputs, whose arrays have the result's shape."""

    listing: Listing
    inputs: Sequence[Input]
    dtype: DType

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
        sums = sums_node((), dtype)
        return cls.of(sums, sums)

    @property
    def arrays(self) -> list[View]:
        return [x for x in self.inputs if isinstance(x, View)]

    @property
    def fits(self) -> bool:
        """Whether the build for these sums can evaluate it."""
        listing = self.listing
        return listing.fits and listing.features <= _dtypes.features_of(listing.inputs[0].dtype)

    def with_arrays(self, arrays: Sequence[View]) -> "Epilogue":
        """The same expression, reading these views in place of its own."""
        given = iter(arrays)
        return self._replace(
            inputs=[next(given) if isinstance(x, View) else x for x in self.inputs]
        )

    def fields(self, target: View, lanes: int) -> dict[str, Any]:
        """A launch's links and fields. The arrays have three axes, and the target is contiguous."""
        strides = [x.strides if isinstance(x, View) else (0, 0, 0) for x in self.inputs]
        more = {"inputs": self.inputs[PUSHED_INPUTS:], "strides": strides[PUSHED_INPUTS:]}
        numbered = list(enumerate(self.inputs, 1))
        return self.listing.constants | {
            "links": self.listing.links,
            "LANES": lanes,
            "INPUTS": len(self.listing.inputs),
            "RESULT": self.listing.results[1],
            "RESULT_SIZE": target.dtype.itemsize,
            "SCALAR_INPUTS": sum(1 << k for k, x in numbered if not isinstance(x, View)),
            "WIDE_INPUTS": sum(
                1 << k for k, x in numbered if isinstance(x, View) and has_runs(x, 2, lanes)
            ),
            "STREAMED_INPUTS": sum(1 << k for k, x in numbered if _is_streamed(x)),
            "WIDE_TARGET": target.shape[-1] % lanes == 0,
            "target": target,
            "inputs": self.inputs[:PUSHED_INPUTS],
            "input_strides": [step for each in strides[:PUSHED_INPUTS] for step in each],
            "more": more if more["inputs"] else None,
        }


def _is_streamed(leaf: Input) -> bool:
    return isinstance(leaf, View) and not leaf.is_broadcast


def has_runs(view: View, axis: int, run: int) -> bool:
    """Whether an axis consists of aligned runs of so many adjacent elements."""
    others = (s for i, s in enumerate(view.strides) if i != axis and view.shape[i] > 1)
    return (
        view.strides[axis] == 1
        and view.shape[axis] % run == 0
        and view.is_aligned(min(run * view.dtype.itemsize, ALIGNMENT))
        and all(stride % run == 0 for stride in others)
    )
