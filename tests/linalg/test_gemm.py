"""GEMM in place, on blocks of larger matrices."""

import numpy as np
import pytest

import vkops as vk
from tests.linalg.hard_matrices import gaussian, wide
from vkops._core.primitive import Primitive, no_results
from vkops._kernels.linalg.gemm import gemm


def lower_gemm(plan, c, a, b, **options):
    gemm(plan, c, a, b, **options)
    return ()


GEMM = Primitive("gemm", lower_gemm, infer=no_results, vjp=None, writes=1)
PLACES = {
    "rows": lambda x, m, n: x[:, 4 : 4 + m, 4 : 4 + n],
    "columns": lambda x, m, n: x.mT[:, 3 : 3 + m, 1 : 1 + n],
    "steps": lambda x, m, n: x[:, : 2 * m : 2, 2 * n : 0 : -2],
}
CONJUGATE_A, CONJUGATE_B = {"conjugate_a": True}, {"conjugate_b": True}


@pytest.mark.parametrize(
    ("shape", "dtype", "place", "options"),
    [
        ((1, 140, 132, 64), "float32", "rows", {"update": "subtract"}),
        ((1, 140, 132, 64), "float32", "rows", {"update": "subtract", "triangle": "lower"}),
        ((2, 131, 77, 35), "float32", "columns", {"update": "add", "triangle": "lower"}),
        ((2, 77, 131, 35), "float64", "steps", {"triangle": "upper"}),
        ((2, 90, 70, 33), "complex64", "columns", {"update": "subtract", **CONJUGATE_A}),
        ((2, 90, 70, 33), "complex128", "rows", {**CONJUGATE_A, **CONJUGATE_B}),
        ((1, 20, 20, 40000), "float32", "rows", {"update": "add", "triangle": "upper"}),
        ((1, 6, 6, 40000), "complex64", "rows", {"triangle": "lower", **CONJUGATE_B}),
        ((3, 50, 1, 41), "complex64", "rows", {"update": "subtract", **CONJUGATE_A}),
        ((3, 1, 48, 40), "float32", "columns", {"update": "subtract"}),
        ((3, 52, 48, 1), "float32", "rows", {"update": "add", "triangle": "lower"}),
        ((2, 3, 3, 0), "float32", "rows", {}),
        ((2, 3, 3, 0), "float32", "rows", {"update": "add"}),
    ],
)
def test_changes_its_block_and_nothing_else(shape, dtype, place, options):
    batch, m, n, k = shape
    a, b = gaussian((batch, m, k), dtype, 1), gaussian((batch, k, n), dtype, 2)
    want = gaussian((batch, 284, 284), dtype)
    got = vk.asarray(want)
    GEMM.results(PLACES[place](got, m, n), vk.asarray(a), vk.asarray(b), **options)

    a = a.conj() if "conjugate_a" in options else a
    b = b.conj() if "conjugate_b" in options else b
    old, product = PLACES[place](want, m, n), wide(a) @ wide(b)
    new = {None: product, "add": old + product, "subtract": old - product}[options.get("update")]
    row, column = np.ogrid[:m, :n]
    side = {None: 0, "lower": -1, "upper": 1}[options.get("triangle")]
    old[...] = np.where(side * (column // 4 - row // 4) >= 0, new, old)
    np.testing.assert_allclose(got, want, rtol=0, atol=50 * k**0.5 * np.finfo(dtype).eps)
