"""The vector-Jacobian product of a truncated pseudo-inverse, by divided differences of 1 / s.

Unlike that of the SVD's vectors, it is finite where singular values repeat.
"""

from collections.abc import Sequence

import vkops as vk
from vkops._array import Array
from vkops._core.primitive import Primitive
from vkops._core.vjp import ComplexVjp, conjugate_transpose
from vkops._kernels.elementwise.mapping import evaluate, layout_of


def _inverses(s: Array, kept: Array) -> Array:
    return vk.where(kept, 1 / vk.where(kept, s, 1), 0)


def _of_matrix(g: Array, u: Array, s: Array, vh: Array, kept: Array, b: Sequence[Array]) -> Array:
    g = g @ conjugate_transpose(b[0]) if b else g
    inverses, left = _inverses(s, kept), vh @ g
    row, column, inner = inverses[..., None, :], inverses[..., None], left @ u
    adjoint = conjugate_transpose(inner)
    either, one = kept[..., None] | kept[..., None, :], kept[..., None] ^ kept[..., None, :]
    sums = vk.where(either, s[..., None] + s[..., None, :], 1)
    gaps = vk.where(one, abs(s[..., None] - s[..., None, :]), -sums)
    core = (row + column) * ((inner + adjoint) / gaps + (adjoint - inner) / sums) / 2
    # One more term comes from outside the span of the longer singular vectors.
    if vh.shape[-1] > s.shape[-1]:
        outside = conjugate_transpose(g @ u) - adjoint @ vh
        return u @ (core @ vh + outside * column * column)
    if u.shape[-2] > s.shape[-1]:
        return (u @ core + (conjugate_transpose(left) - u @ adjoint) * row * row) @ vh
    return u @ core @ vh


def _of_sides(g: Array, u: Array, s: Array, vh: Array, kept: Array) -> Array:
    return u @ (_inverses(s, kept)[..., None] * (vh @ g))


# A copy of `x`, with the gradient of `pinv(a)`, or of `pinv(a) @ b`, which is its value. Next to
# `a` come its thin SVD, and which of the singular values count.
AS_PINV = Primitive(
    "pinv",
    lambda plan, x, *others: evaluate(plan, x),
    infer=lambda device, x, *others: layout_of(x),
    vjp=ComplexVjp("x a u s vh kept *b", a=_of_matrix, b=_of_sides, u=None, s=None, vh=None),
)
