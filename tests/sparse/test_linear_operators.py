import copy

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import vkops as vk
from tests.sparse.systems import noise
from tests.support import assert_close
from vkops import sparse
from vkops.sparse import linalg
from vkops.sparse.linalg import LinearOperator, aslinearoperator

A, B = noise((3, 4), "complex128"), noise((4, 4), "complex128", 1)


class ByVectors(LinearOperator):
    def __init__(self, a):
        super().__init__(a.dtype, a.shape)
        self.a = vk.asarray(a)

    def _matvec(self, x):
        return self.a @ x

    def _rmatvec(self, x):
        return self.a.conj().T @ x


class ByMatrices(LinearOperator):
    def __init__(self, a):
        self.a, self.shape, self.dtype = a, a.shape, a.dtype

    def _matmat(self, x):
        return self.a @ np.asarray(x)

    def _adjoint(self):
        return ByMatrices(self.a.conj().T)


FORMS = {
    "dense": aslinearoperator,
    "functions": lambda a: LinearOperator(a.shape, lambda x: a @ x, lambda x: a.conj().T @ x),
    "SciPy's": lambda a: aslinearoperator(scipy.sparse.linalg.aslinearoperator(a)),
    "by vectors": ByVectors,
    "by matrices": ByMatrices,
}


@pytest.mark.parametrize("form", FORMS)
def test_the_algebra_is_that_of_matrices(form):
    a, b = FORMS[form](A), FORMS[form](B)
    for got, want in (
        (a, A),
        (a.T, A.T),
        (a.H, A.conj().T),
        (copy.copy(a.T.H), A.conj()),
        (2j * a - a @ b**2 / 4, 2j * A - A @ B @ B / 4),
        (-(a * b).T, -(A @ B).T),
    ):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        x, y = (noise((n, 2), "complex128") for n in want.shape[::-1])
        assert_close(got @ x, want @ x, rtol=1e-12)
        assert_close(got.matvec(x[:, :1]), want @ x[:, :1], rtol=1e-12)
        assert_close(got.rmatvec(y[:, 0]), want.conj().T @ y[:, 0], rtol=1e-12)
        assert_close(got.rmatmat(y), want.conj().T @ y, rtol=1e-12)
        assert_close(vk.asarray(y.T) @ got, y.T @ want, rtol=1e-12)
        assert_close(y[:, 0] @ got, y[:, 0] @ want, rtol=1e-12)


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda a: a @ np.ones(3), ValueError),
        (lambda a: a @ np.ones((4, 1, 1)), ValueError),
        (lambda a: a @ 2, ValueError),
        (lambda a: a @ a, ValueError),
        (lambda a: a + a.T, ValueError),
        (lambda a: a**2, ValueError),
        (lambda a: (a @ a.T) ** -1, ValueError),
        (lambda a: a / a, ValueError),
        (lambda a: a + 1, TypeError),
        (lambda a: a @ scipy.sparse.eye_array(4), TypeError),
        (lambda a: aslinearoperator("matrix"), TypeError),
        (lambda a: aslinearoperator(np.ones((2, 2, 2))), ValueError),
        (lambda a: LinearOperator((3,), a.matvec), ValueError),
        (lambda a: LinearOperator((3, 4), a.matvec).H @ np.ones(3), NotImplementedError),
    ],
)
def test_misuse_raises(misuse, error):
    with pytest.raises(error):
        misuse(aslinearoperator(A))


INDICES = np.array([[2, 1], [0, 0], [2, 1], [0, 3], [1, 1], [2, 2], [1, 0]])
ORDERS = [(None, None), (1, None), (-np.inf, (1, 0)), (2, -1), (3, 0), (np.inf, 1)]


@pytest.mark.parametrize(("order", "axis"), ORDERS)
@pytest.mark.parametrize("scale", [1, 1e200])
def test_norm_sums_duplicates_and_does_not_overflow(order, axis, scale):
    a = sparse.COO(INDICES, noise(7), (3, 5))
    want = scipy.sparse.linalg.norm(a.to_scipy().tocsr(), order, axis)
    got = linalg.norm(a * scale, order, axis)
    assert_close(got, want * scale, rtol=1e-13)


def test_norm_refuses_what_scipy_does():
    a = sparse.COO(INDICES, noise(7), (3, 5))
    for arguments, error in (
        ((A,), TypeError),
        ((a, "nuc"), ValueError),
        ((a, "fro", 0), ValueError),
        ((a, None, (0, 0)), ValueError),
        ((a, -2), NotImplementedError),
    ):
        with pytest.raises(error):
            linalg.norm(*arguments)
