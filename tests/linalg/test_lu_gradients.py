"""The gradients of solve, inv, det, slogdet, lu_factor and lu_solve."""

import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.linalg.hard_matrices import gaussian, general
from vkops.linalg import det, inv, lu_factor, lu_solve, slogdet, solve

SQUARE = (2, 5, 5)
RULES = {
    "solve": (solve, SQUARE, (2, 5, 3)),
    "solve of a vector": (solve, SQUARE, (5,)),
    "solve of a batch": (solve, (5, 5), (2, 5, 3)),
    "inv": (inv, SQUARE),
    "det": (det, SQUARE),
    "slogdet": (slogdet, SQUARE),
    "logabsdet": (lambda a: slogdet(a).logabsdet, SQUARE),
    "lu_factor, tall": (lambda a: lu_factor(a)[0], (2, 5, 3)),
    "lu_factor, wide": (lambda a: lu_factor(a)[0], (2, 3, 5)),
    "lu_solve": (lambda a, b: lu_solve(lu_factor(a), b), SQUARE, (2, 5, 3)),
    "lu_solve, adjoint": (lambda a, b: lu_solve(lu_factor(a), b, 2), SQUARE, (2, 5, 3)),
}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *((name, "complex128") for name in RULES),
        *((name, "float64") for name in ("solve", "inv", "det", "slogdet")),
    ],
)
def test_gradients(name, dtype):
    function, *shapes = RULES[name]
    inputs = [gaussian(shape, dtype, seed) for seed, shape in enumerate(shapes)]
    check_gradients(function, *inputs, order=2, directions=1)


def of_every_rank(n, dtype):
    """With repeated rows, then zeros, then a nilpotent matrix, all of whose pivots are zero."""
    a = gaussian((n, n), dtype)
    repeated = [a[np.minimum(np.arange(n), last)] for last in range(n)]
    return np.stack([*repeated, 0 * a, np.eye(n, k=1)])


@pytest.mark.parametrize("n", [1, 2, 3, 5])
def test_det_is_differentiable_at_every_rank(n):
    check_gradients(det, of_every_rank(n, "complex128"), order=2 if n > 1 else 1, directions=1)


def cofactors(a):
    n = a.shape[-1]
    minors = [np.delete(np.delete(a, i, -2), j, -1) for i in range(n) for j in range(n)]
    signs = (-1) ** np.add.outer(range(n), range(n))
    return signs * np.stack([np.linalg.det(x) for x in minors], -1).reshape(a.shape)


@pytest.mark.parametrize("jitted", [False, True])
def test_the_gradient_of_det_is_the_cofactors(jitted):
    nearly = general("random", (8, 5, 4), "float64") @ general("random", (8, 4, 5), "float64", 3)
    dependent = np.random.default_rng(0).integers(-3, 4, (8, 5, 5))
    dependent[:, -1] = dependent[:, :-1].sum(1)
    a = np.concatenate([of_every_rank(5, "float64"), nearly, dependent / 4])
    gradient = vk.grad(lambda x: vk.sum(det(x)))
    got = (vk.jit(gradient) if jitted else gradient)(vk.asarray(a))
    np.testing.assert_allclose(got, cofactors(a), atol=1e-12)


def test_the_gradient_of_det_passes_nan_on():
    a = of_every_rank(5, "float64")
    a[0, 1, 1] = np.nan
    got = np.asarray(vk.grad(lambda x: vk.sum(det(x)))(vk.asarray(a)))
    assert np.isnan(got[0]).all()
    np.testing.assert_allclose(got[1:], cofactors(a[1:]), atol=1e-12)
