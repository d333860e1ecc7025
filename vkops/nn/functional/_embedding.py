"""Embeddings."""

import operator

import vkops as vk
from vkops._array import Array, ArrayLike
from vkops._core.operands import as_array, device_of
from vkops._dtypes import float32
from vkops._kernels.indexing.embedding import EMBEDDING, ROWS
from vkops._kernels.indexing.gather import GATHER
from vkops._kernels.indexing.scatter import SCATTER
from vkops._ops.arguments import as_target
from vkops._ops.indexing.arguments import as_indices, sole_index
from vkops.nn.functional._checks import weak


def embedding(
    input: ArrayLike,
    weight: ArrayLike,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
) -> Array:
    """The rows of `weight` that the integers in `input` name, as [*input.shape, features].

    An index that is negative or past the last row raises IndexError by the next read-back.

    Args:
        input: The indices, in any shape.
        weight: The table, [rows, features].
        padding_idx: A row that gets no gradient. It may count from the end.
        max_norm: Named rows with a larger norm are first scaled down to it, in place.
        norm_type: The p of that p-norm.
        scale_grad_by_freq: Divide each row's gradient by the number of times that it is named.
    """
    if max_norm is not None:
        as_target("embedding", "with max_norm, weight", weight)
    table = as_array(weight, device_of((weight, input)))
    if table.ndim != 2:
        raise ValueError(f"embedding: weight must have two dimensions, not shape {table.shape}")
    padding = None if padding_idx is None else operator.index(padding_idx)
    if padding is not None and not -len(table) <= padding < len(table):
        raise IndexError(f"embedding: padding_idx {padding} is not a row of shape {table.shape}")
    indices = sole_index(as_indices(input, "embedding"), table, ROWS)
    if max_norm is not None:
        _limit_norms(table.detach(), indices, max_norm, norm_type)
    return EMBEDDING(table, indices, padding=padding, averaged=bool(scale_grad_by_freq))


def _limit_norms(table: Array, indices: Array, most: float, p: float) -> None:
    rows = GATHER(table, indices, how=ROWS)
    sizes = vk.abs(vk.astype(rows, vk.result_type(rows.dtype, float32), copy=False))
    most, p = weak(most, sizes.dtype), float(p)
    if p == vk.inf:
        norms = vk.max(sizes, -1, keepdims=True)
    else:
        norms = vk.sum(sizes**p, -1, keepdims=True) ** (1 / p)
    limited = vk.where(norms > most, rows * (most / (norms + 1e-7)), rows)
    SCATTER.results(table, limited, indices, how=ROWS)
