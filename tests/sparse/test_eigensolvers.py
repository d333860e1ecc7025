import pickle

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

from tests.sparse.systems import N, matrix, noise, poisson, traces
from tests.support import assert_close
from vkops import sparse
from vkops.sparse import linalg
from vkops.sparse.linalg import _inverses

pytestmark = pytest.mark.slow
# A basis of 20 spans all of it.
SMALL = matrix()[:20, :20]
INDEFINITE = SMALL - 5.5 * scipy.sparse.eye_array(20)


def assert_pairs(a, pairs, want, mass=None, tolerance=1e-11):
    values, vectors = map(np.asarray, pairs)
    weighted = vectors if mass is None else mass @ vectors
    assert_close(pairs[0], want, rtol=0, atol=tolerance)
    np.testing.assert_allclose(a @ vectors, weighted * values, atol=tolerance)
    np.testing.assert_allclose(vectors.conj().T @ weighted, np.eye(len(want)), atol=tolerance)


@pytest.mark.parametrize("which", ["LM", "SM", "LA", "SA", "BE"])
def test_values_come_in_scipys_order(which):
    options = {"k": 3, "which": which, "v0": noise(20)}
    want = scipy.sparse.linalg.eigsh(INDEFINITE, return_eigenvectors=False, **options)
    assert_pairs(INDEFINITE, linalg.eigsh(INDEFINITE, **options), np.sort(want))
    if which == "LM":
        before = traces()
        got = linalg.eigsh(INDEFINITE * 1e200, return_eigenvectors=False, **options)
        assert_close(got, want * 1e200, rtol=1e-12)
        assert traces() == before


def test_repeated_values_are_all_found():
    path = np.diag([1.0, *[2] * 5, 1]) - np.eye(7, k=1) - np.eye(7, k=-1)
    a = scipy.sparse.csr_array(np.kron(np.eye(7), path))
    want = np.linalg.eigvalsh(a.toarray())[:8]
    assert_pairs(a, linalg.eigsh(a, 8, which="SA", v0=np.ones(N)), want)


def test_a_shift_on_an_eigenvalue_leaves_the_others_accurate():
    a = scipy.sparse.diags_array(np.arange(20.0))
    assert_pairs(a, linalg.eigsh(a, 3, sigma=0), np.arange(3.0))


@pytest.mark.parametrize(
    "options", [{}, {"sigma": 2.0}, {"sigma": 2.0, "mode": "cayley", "which": "LA"}], ids=str
)
def test_a_mass_matrix_and_a_shift(options):
    a, mass = SMALL, scipy.sparse.diags_array(np.linspace(1, 2, 20)).tocsc()
    want = scipy.sparse.linalg.eigsh(a.tocsc(), 3, mass, **options)[0]
    assert_pairs(a, linalg.eigsh(a, 3, mass, **options), np.sort(want), mass)


def test_buckling_without_a_mass_matrix():
    want = scipy.sparse.linalg.eigsh(SMALL.tocsc(), 3, sigma=2.0, mode="buckling")[0]
    assert_close(linalg.eigsh(SMALL, 3, sigma=2.0, mode="buckling")[0], np.sort(want), rtol=1e-12)


def test_minres_inverts_a_large_matrix_at_a_shift_on_an_eigenvalue(monkeypatch):
    monkeypatch.setattr(_inverses, "DENSE_ROWS", 0)
    a = scipy.sparse.csr_array([[1.0, -1, 0], [-1, 2, -1], [0, -1, 1]])
    assert_pairs(a, linalg.eigsh(a, 1, sigma=0), np.zeros(1))


def test_pairs_that_inexact_solves_spoil_are_refused(monkeypatch):
    monkeypatch.setattr(_inverses, "DENSE_ROWS", 0)
    monkeypatch.setattr(_inverses._Refinement, "solve", lambda _, b: b)
    with pytest.raises(ValueError, match="too close to an eigenvalue"):
        linalg.eigsh(SMALL, 3, sigma=0)


def test_no_convergence_keeps_the_pairs_that_converged():
    a = scipy.sparse.diags_array(np.append(np.linspace(1, 2, N - 1), 100))
    with pytest.raises(linalg.ArpackNoConvergence, match="1/3") as caught:
        linalg.eigsh(a, 3, maxiter=1)
    error = pickle.loads(pickle.dumps(caught.value))
    assert_pairs(a, (error.eigenvalues, error.eigenvectors), np.array([100.0]))
    with pytest.raises(linalg.ArpackError, match="NaN"):
        linalg.eigsh(a * np.nan, 3)


@pytest.mark.parametrize(
    "options",
    [{"k": 0}, {"which": "LR"}, {"ncv": 6}, {"maxiter": 0}, {"v0": [1.0]}, {"tol": -1}],
    ids=str,
)
def test_bad_options_raise(options):
    for solver in (linalg.svds,) if "tol" in options else (linalg.eigsh, linalg.svds):
        with pytest.raises(ValueError, match=solver.__name__):
            solver(poisson(), **options)


def test_svds_and_its_gradient():
    a = matrix(hermitian=False)[:20].tocoo()
    left, want, right = np.linalg.svd(a.toarray())
    ours = sparse.from_scipy(a)
    ours.values.requires_grad_()
    u, s, vh = linalg.svds(ours, 2)
    assert_close(s, want[1::-1], rtol=1e-12)
    assert_close((u * s) @ vh, (left[:, :2] * want[:2]) @ right[:2], rtol=0, atol=1e-11)
    s[-1].backward(retain_graph=True)
    assert_close(ours.values.grad, left[a.row, 0] * right[0, a.col], rtol=0, atol=1e-11)
    with pytest.raises(RuntimeError, match="not differentiable"):
        u.sum().backward()
