"""Matrix products."""

import vkops as vk
from vkops import Array
from vkops.onnx._ops.registry import op

op("MatMul")(vk.matmul)


@op("Gemm")
def gemm(
    a: Array,
    b: Array,
    c: Array | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Array:
    result = (a.mT if transA else a) @ (b.mT if transB else b)
    result = result if alpha == 1 else alpha * result
    if c is not None and beta:
        result = result + (c if beta == 1 else beta * c)
    return result.astype(a.dtype, copy=False)


@op("Einsum")
def einsum(*operands: Array, equation: str) -> Array:
    return vk.einsum(equation, *operands)
