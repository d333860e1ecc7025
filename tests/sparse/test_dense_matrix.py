import numpy as np
import pytest
import scipy.sparse

from vkops import sparse

A = np.array([[1.0, 0, 2], [0, 3, 0], [4, 5, 0]])


def multiplied_in_place(m):
    m *= A
    return m


@pytest.mark.parametrize(
    "program",
    [
        lambda m: (m + 1) * A,
        lambda m: (1 - m / 2).T * A,
        lambda m: 2 * m * m * A,
        lambda m: np.sqrt(abs(-m)) * A,
        lambda m: m**2,
        lambda m: (m * 2).A1,
        multiplied_in_place,
    ],
)
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_arithmetic_on_a_dense_matrix_gives_a_matrix(program):
    got, want = (program(module.csr_matrix(A).todense()) for module in (sparse, scipy.sparse))
    np.testing.assert_allclose(np.asarray(got), np.asarray(want), rtol=1e-14)
