"""Rules of packed arrays and of grey morphology."""

from collections.abc import Sequence
from typing import Any

import vkops as vk
from vkops._array import Array
from vkops._autograd.registry import define, not_differentiable
from vkops._autograd.transforms import grad
from vkops._dtypes import DType
from vkops._kernels.elementwise.pointwise import Elementwise
from vkops._kernels.morphology.dilation import FILTER_GRADIENT, INPUT_GRADIENT, WINNERS
from vkops._kernels.packed.texels import PACK, UNPACK
from vkops._layout import Shape


def _packed_binary(
    g: Array,
    operands: Sequence[Any],
    position: int,
    op: Elementwise,
    shapes: Sequence[Shape],
    dtype: DType,
) -> Array:
    """By the rule of the dense op."""
    pairs = zip(operands, shapes, strict=True)
    dense = [UNPACK(x, shape=shape) if isinstance(x, Array) else x for x, shape in pairs]

    def weighted(*values: Any) -> Array:
        result = op.primitive(*values, dtype=dtype)
        return vk.sum(result * UNPACK(g, shape=result.shape))

    return PACK(grad(weighted, position)(*dense))


def _dilation(
    g: Array, x: Array, filter: Array, needs: set[str], dtype: DType, slides: Any
) -> dict[str, Array]:
    winners = WINNERS(x, filter, dtype=dtype, slides=slides)
    kernels = {"x": INPUT_GRADIENT, "filter": FILTER_GRADIENT}
    return {name: kernels[name](g, winners, slides=slides) for name in sorted(needs)}


def _erosion(
    g: Array, x: Array, filter: Array, needs: set[str], dtype: DType, slides: Any
) -> dict[str, Array]:
    """Erosion is `-dilation(-x, flipped filter)`."""
    negated, flipped = -vk.astype(x, dtype, copy=False), filter[::-1, ::-1]
    gradients = _dilation(g, negated, flipped, needs, dtype, slides)
    return {name: each if name == "x" else -each[::-1, ::-1] for name, each in gradients.items()}


define("pack", "dense", dense=lambda g, dense_view: UNPACK(g, shape=dense_view.shape))
define("unpack", "texels", texels=lambda g: PACK(g))
define("packed.binary", "*operands", operands=_packed_binary)
define("dilation2d", "x filter", x=_dilation, filter=_dilation)
define("erosion2d", "x filter", x=_erosion, filter=_erosion)
not_differentiable("dilation2d_winners", "dilation2d_backward_input", "dilation2d_backward_filter")
not_differentiable("ndimage_fold", "ndimage_fold_padded", "ndimage_rank", "ndimage_rank_padded")
not_differentiable("ndimage_pack_bits", "ndimage_erode_bits", "ndimage_unpack_bits")
not_differentiable("ndimage_label", "ndimage_distance_transform")
