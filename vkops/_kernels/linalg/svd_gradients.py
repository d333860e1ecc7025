"""The vector-Jacobian product of the SVD (Townsend, 2016, and Wan and Zhang, 2019).

It is that of a loss which no other choice of signs or phases would change.
"""

import vkops as vk
from vkops._array import Array
from vkops._core.vjp import conjugate_transpose, is_complex


def svd_vjp(
    g_u: Array | None, g_s: Array | None, g_vh: Array | None, u: Array, s: Array, vh: Array
) -> Array:
    k, row = s.shape[-1], s[..., None, :]
    thin_u, thin_vh = u[..., :k], vh[..., :k, :]
    if g_s is not None and g_u is None and g_vh is None:
        return (thin_u * g_s[..., None, :]) @ thin_vh

    p, idle_u, off_u = _split(g_u, u, row)
    q, idle_v, off_v = _split(
        None if g_vh is None else conjugate_transpose(g_vh), conjugate_transpose(vh), row
    )
    idle, diagonal = idle_u & idle_v, vk.eye(k, dtype=vk.bool, device=s.device)
    idle = idle & idle.mT
    # 1 / (a^2 - b^2) is in partial fractions, since the squares may overflow.
    together = vk.where(diagonal, 0, _quotient(p + q, row - row.mT, idle | diagonal))
    apart = _quotient(p - q, row + row.mT, idle if is_complex(u) else idle | diagonal)
    inner = (together + apart) / 2
    if g_s is not None:
        inner = inner + vk.where(diagonal, g_s[..., None, :], 0)
    if off_v is not None:
        return thin_u @ (inner @ thin_vh + conjugate_transpose(off_v))
    return (thin_u @ inner if off_u is None else thin_u @ inner + off_u) @ thin_vh


def _split(g: Array | None, basis: Array, s: Array) -> tuple[Array, Array, Array | None]:
    """What one side's vectors contribute, for values `s` in a row.

    Returns the skew-Hermitian part of `g` in their own span, which of them have no gradient, and
    the term from outside that span, if there is an outside.
    """
    k = s.shape[-1]
    if g is None:
        return vk.zeros_like(s), vk.ones_like(s, dtype=vk.bool), None
    thin, own = basis[..., :k], g[..., :k]
    within, outside = conjugate_transpose(thin) @ own, None
    if basis.shape[-2] > k:
        outside = own - thin @ within
        if basis.shape[-1] > k:
            # The other columns stay orthogonal to these, and do not turn among themselves.
            outside = outside - basis[..., k:] @ (conjugate_transpose(g[..., k:]) @ thin)
        outside = _quotient(outside, s, _is_idle(outside))
    return within - conjugate_transpose(within), _is_idle(own), outside


def _is_idle(g: Array) -> Array:
    return vk.all(g == 0, axis=-2, keepdims=True)


def _quotient(x: Array, divisor: Array, idle: Array) -> Array:
    """Vectors that the loss does not use add nothing, even if their values are repeated or zero."""
    return x / vk.where(idle & (divisor == 0), 1, divisor)
