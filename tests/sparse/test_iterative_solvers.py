import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import vkops as vk
from tests.gradients import check_gradients
from tests.sparse.systems import N, matrix, noise, poisson, replays, traces
from tests.support import assert_close, assert_same, launches
from vkops import sparse
from vkops.sparse import linalg
from vkops.sparse.linalg import LinearOperator, _fused, _gmres, _loop

slow = pytest.mark.slow
NAMES = ["cg", "bicgstab", "gmres", pytest.param("minres", marks=slow)]
B = noise()


def matrix_for(name, dtype="float64", seed=0):
    return matrix(dtype, name in ("cg", "minres"), seed)


def watched(library, name, *args, **options):
    """The solution, `info`, and what the callback got."""
    seen = []
    options = ({"callback_type": "pr_norm"} if name == "gmres" else {}) | options
    x, info = getattr(library, name)(*args, callback=lambda x: seen.append(np.array(x)), **options)
    return x, info, seen


def assert_as_scipy(name, *args, tolerance=1e-9, **options):
    want, info, seen = watched(scipy.sparse.linalg, name, *args, **options)
    got, our_info, our_seen = watched(linalg, name, *args, **options)
    assert (our_info, len(our_seen)) == (info, len(seen))
    assert_close(got, want, rtol=tolerance, atol=tolerance)
    np.testing.assert_allclose(our_seen, seen, rtol=tolerance, atol=tolerance)
    return got, info


@pytest.mark.parametrize("name", NAMES)
def test_replays_end_where_scipy_does(name):
    a = matrix_for(name)
    for options in {}, {"x0": noise(seed=1), "rtol": 1e-9, "maxiter": 1}:
        each, info = assert_as_scipy(name, a, B[:, None], **options)
        x, our_info = getattr(linalg, name)(a, B, **options)
        assert our_info == info
        assert_close(x, np.asarray(each), rtol=1e-12)
    before = traces()
    getattr(linalg, name)(matrix_for(name, seed=1) + 0.01 * scipy.sparse.eye_array(N, k=3), B + 1)
    assert traces() == before


@pytest.mark.parametrize("name", NAMES)
def test_zeros_nans_and_extreme_sizes(name):
    a, solver = matrix_for(name), getattr(linalg, name)
    x, info = solver(a, 0 * B, B)
    assert (info, x.tolist()) == (0, [0] * N)
    assert solver(a, B * np.nan, maxiter=10**12)[1] == 10**12
    for scale in 1e-250, 1e250:
        x, info = solver(a, B * scale, rtol=1e-10)
        assert info == 0
        assert_close(a @ np.asarray(x / scale) - vk.asarray(B), 0 * B, rtol=0, atol=1e-7)
    # The second one's norm overflows.
    for b in B, np.full(N, 1e308):
        x, info = solver(scipy.sparse.eye_array(N) * 2, b)
        assert info == 0
        assert_close(x, b / 2, rtol=1e-14)


@slow
def test_a_complex_system_with_a_preconditioner():
    a = matrix("complex128")
    jacobi = scipy.sparse.diags_array(1 / a.diagonal())
    assert_as_scipy("cg", a, noise(N, "complex128"), "Mb", M=jacobi, atol=1e-3)


@slow
def test_minres_shifts_preconditions_and_checks():
    a = matrix()
    jacobi = scipy.sparse.diags_array(1 / a.diagonal())
    assert_as_scipy("minres", a, B, shift=3.0, M=jacobi, check=True, maxiter=15)
    with pytest.raises(ValueError, match="indefinite"):
        linalg.minres(a, B, M=-jacobi)
    with pytest.raises(ValueError, match="non-symmetric"):
        linalg.minres(matrix(hermitian=False), B, check=True)


def test_the_kernels_of_cg_take_short_rows_in_any_order(monkeypatch):
    # Two workgroups, whose invocations take several rows. Duplicates make one row long.
    monkeypatch.setattr(_fused, "groups_for", lambda *_: 2)
    a, b = scipy.sparse.diags_array(np.linspace(1, 2, 600)).tocoo(), noise(600)
    rows, columns = np.append(a.row, [3, 599] * 10), np.append(a.col, [599, 3] * 10)
    a = scipy.sparse.coo_array((np.append(a.data, [0.1] * 20)[::-1], (rows[::-1], columns[::-1])))
    jacobi = scipy.sparse.diags_array(1 / a.diagonal())
    assert_as_scipy("cg", a, b, M=jacobi)
    assert any("cg_product" in name for name in launches(linalg.cg, a, b, M=jacobi, maxiter=1))


def test_breakdowns_have_scipys_codes():
    turn = scipy.sparse.eye_array(N, k=1) + scipy.sparse.eye_array(N, k=1 - N)
    first = np.eye(N)[0]
    assert assert_as_scipy("bicgstab", turn, first)[1] == -11
    assert assert_as_scipy("bicgstab", turn + scipy.sparse.eye_array(N), first)[1] == -10
    assert assert_as_scipy("gmres", scipy.sparse.eye_array(N, k=1), first)[1] == 10 * N


def test_gmres_counts_cycles_or_iterations():
    a = poisson()
    assert_as_scipy("gmres", a, B, callback_type="x", rtol=1e-12)
    assert assert_as_scipy("gmres", a, B, callback_type="legacy", rtol=1e-12, maxiter=20)[1] == 20
    with pytest.warns(DeprecationWarning, match="callback_type"):
        linalg.gmres(a, 0 * B, callback=print)


@slow
def test_gmres_grows_a_long_basis(monkeypatch):
    monkeypatch.setattr(_gmres, "FIRST_ROOM", 5)
    assert_as_scipy("gmres", matrix(hermitian=False), B, restart=20)


class Stencil(LinearOperator):
    def __init__(self):
        super().__init__("float64", (N, N))
        self.a, self.shift = sparse.from_scipy(matrix()), 0.0

    def _matvec(self, x):
        return self.a @ x + self.shift * x


def test_an_operator_is_replayed_and_guarded(monkeypatch):
    a, looks, join = Stencil(), [], _loop.concat
    monkeypatch.setattr(_loop, "concat", lambda parts: looks.append(0) or join(parts))
    for a.shift in 1.0, 2.0, 2.0:
        before, shifted = (traces(), replays()), matrix() + a.shift * scipy.sparse.eye_array(N)
        want, _, seen = watched(scipy.sparse.linalg, "cg", shifted, B, rtol=1e-13)
        looks.clear()
        assert_close(linalg.cg(a, B, rtol=1e-13)[0], want, rtol=1e-9)
        assert replays() > before[1]
        assert len(looks) <= 2 < len(seen) / 8
    assert traces() == before[0]


@pytest.mark.parametrize("kind", ["counts", "reads", "host", "in place", "SuperLU"])
def test_an_operator_that_cannot_be_traced_gets_scipys_calls(kind):
    a, ours, calls, result = matrix(), sparse.from_scipy(matrix()), [], vk.empty(N)

    def counts(x):
        calls.append(0)
        result[...] = ours @ x
        x[...] = 0
        return result

    def in_place(x):
        y = np.zeros(N)
        y += x
        return a @ y

    identity = scipy.sparse.linalg.splu(scipy.sparse.eye_array(N, format="csc"))
    products = {
        "SuperLU": lambda x: a @ identity.solve(x),
        "counts": counts,
        "in place": in_place,
        "reads": lambda x: ours @ x if x.any() else x,
        "host": scipy.sparse.linalg.aslinearoperator(a).matvec,
    }
    want, _, seen = watched(scipy.sparse.linalg, "cg", a, B)
    for _ in range(2):
        calls.clear()
        x, info = linalg.cg(LinearOperator(a.shape, products[kind], dtype=a.dtype), B)
        assert_close(x, want, rtol=1e-9)
        assert (info, len(calls)) == (0, len(seen) * (kind == "counts"))


def test_an_operator_follows_its_matrix():
    a = sparse.csr_array(matrix())
    wrapped = linalg.aslinearoperator(a)
    linalg.cg(wrapped, B, maxiter=1)
    a.data *= 2
    a.data = a.data * 3
    assert_close(linalg.cg(wrapped, B)[0], scipy.sparse.linalg.cg(6 * matrix(), B)[0], rtol=1e-9)


def test_operands_are_left_alone_and_checked():
    a, b, x0 = sparse.from_scipy(matrix()), vk.asarray(B), vk.asarray(B + 1)
    linalg.cg(a, b, x0)
    assert_same(b, B)
    assert_same(x0, B + 1)
    assert linalg.cg(np.zeros((0, 0)), np.zeros(0))[0].shape == (0,)
    for args, options in (
        ((a, B[1:]), {}),
        ((a, B, B[1:]), {}),
        ((np.ones((N, 2)), B), {}),
        ((a, B), {"M": np.eye(2)}),
        ((a, B), {"atol": -1}),
    ):
        with pytest.raises(ValueError, match="cg: "):
            linalg.cg(*args, **options)
    with pytest.raises(TypeError, match="complex"):
        linalg.cg(LinearOperator(a.shape, lambda x: 1j * x, dtype=float), B)
    with pytest.raises(vk.TraceError, match="cg"):
        vk.jit(lambda b: linalg.cg(a, b)[0])(b)


@pytest.mark.parametrize("name", ["cg", pytest.param("bicgstab", marks=slow)])
def test_the_gradient_is_the_adjoint_solve(name):
    a = sparse.from_scipy(matrix_for(name))
    mirror = np.lexsort(np.asarray(a.indices).T)

    def solution(values, b):
        values = (values + values[mirror]) / 2 if name == "cg" else values
        return getattr(linalg, name)(a.with_values(values), b, rtol=1e-13)[0]

    check_gradients(solution, a.values, B, directions=1, tolerance=1e-5)


def test_a_gradient_reaches_a_closure_or_raises():
    a, shift = sparse.from_scipy(matrix()), vk.asarray(1.0, requires_grad=True)
    shifted = LinearOperator(a.shape, lambda x: a @ x + shift * x)
    linalg.cg(shifted, B, rtol=1e-12)[0].sum().backward()
    inverse = np.linalg.inv(matrix().toarray() + np.eye(N))
    assert_close(shift.grad, -(inverse @ inverse @ B).sum(), rtol=1e-9)
    with pytest.raises(RuntimeError, match="did not converge"):
        linalg.cg(shifted, B, maxiter=1)[0].sum().backward()
    x = linalg.cg(shifted, B)[0]
    shift = shift + 1
    with pytest.raises(RuntimeError, match="has changed"):
        x.sum().backward()
    first = vk.grad(lambda t: linalg.cg(a.with_values(a.values * t), B)[0].sum())
    with pytest.raises(RuntimeError, match="not differentiable"):
        vk.grad(first)(1.0)


@slow
def test_lsqr_gives_scipys_ten_results():
    a = matrix(hermitian=False)[:, :30]
    for options, istop in (
        ({}, 2),
        ({"iter_lim": 3, "x0": noise(30)}, 7),
        ({"conlim": 5}, 3),
        ({"btol": 0.9}, 1),
        ({"x0": np.zeros(30), "b": 0 * B}, 0),
    ):
        options = {"b": B, "damp": 0.1, "calc_var": True, "atol": 0.02} | options
        got, want = linalg.lsqr(a, **options), scipy.sparse.linalg.lsqr(a, **options)
        assert got[1:3] == want[1:3] == (istop, got[2])
        for ours, theirs in zip(got, want, strict=True):
            np.testing.assert_allclose(np.asarray(ours), theirs, rtol=1e-8)
    with pytest.raises(RuntimeError, match="lsqr is not differentiable"):
        vk.grad(lambda b: linalg.lsqr(a, b, 0.1, iter_lim=1, calc_var=True)[0].sum())(B)
