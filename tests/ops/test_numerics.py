"""NumPy's numerical functions, each call made once with NumPy and once with vkops."""

import warnings

import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_close, assert_same, edge_values, on_device, run_python, sample

NAN, INF = np.nan, np.inf
A, B = sample((4, 5), "float64"), sample((4, 5), "float64", 1)
CUBE = sample((3, 4, 5), "float64", 2)
Z = sample((4, 5), "complex128", 3)
F32, BYTES = A.astype("float32"), sample((4, 5), "uint8")
HOLES = np.where((A > 1) | (np.arange(5) == 3), NAN, A)
MASK = B > -2
TIMES = np.array([0, 1, 3, 4, 9])
WEIGHTS = np.array([1.0, 0.5, 2.0, 0.25, 3.0])
SPECIALS = np.array([0.0, -0.0, 1.5, -2.5, INF, -INF, NAN])


def call(name, *args, **options):
    return pytest.param(name, args, options, id=name)


CALLS = [
    call("ptp", a=A),
    call("ptp", BYTES.view("int8"), 1, None, True),
    call("ptp", Z, axis=0),
    call("sum", a=np.array(2.0), axis=0),
    call("max", 2.0, -1, keepdims=True),
    call("argmin", 2.0, 0),
    call("nanmean", 2.0, 0),
    call("mean", BYTES, 0, "uint16"),
    call("var", A, 1, mean=B[:, :1]),
    call("std", Z, 1, where=MASK, mean=Z.mean(1, keepdims=True), correction=1),
    call("nansum", HOLES, 0, None, None, False, 2.0, MASK),
    call("nanprod", a=HOLES, initial=3, where=MASK),
    call("nanmean", HOLES, 1, where=MASK),
    call("nanvar", HOLES, 0, where=MASK, correction=2),
    call("nanstd", HOLES, 0, ddof=1, mean=B[:1]),
    call("nanmax", HOLES, 0, initial=-1.0, where=MASK),
    call("nanmin", HOLES, 0, initial=NAN),
    call("nanmax", np.where(A > 1, complex(0, NAN), Z), 1),
    call("nanmin", np.where(A > 1, NAN, Z), 1, initial=-3 + 1j),
    call("nanargmax", HOLES, 1, keepdims=True),
    call("nanargmin", HOLES),
    call("nanargmin", np.where(A > 1, complex(0, NAN), Z), 1),
    call("nanargmax", BYTES, 0),
    call("nancumsum", HOLES),
    call("nancumprod", HOLES, 1),
    call("average", BYTES),
    call("average", A, 0, returned=True, keepdims=True),
    call("average", BYTES, 1, TIMES, True),
    call("average", F32, weights=abs(F32)),
    call("average", CUBE, (2, 1), abs(B.T), True),
    call("average", [1, 2, 3], weights=[3, 2, 1], returned=True),
    call("cov", F32),
    call("cov", A[0]),
    call("cov", A[0], B[0], bias=True),
    call("cov", Z, B, False, ddof=2),
    call("cov", A, dtype="float32"),
    call("cov", A, fweights=TIMES),
    call("cov", Z, ddof=2, fweights=TIMES, aweights=WEIGHTS),
    call("cov", A[:, :1]),
    call("cov", A[:0]),
    call("corrcoef", BYTES),
    call("corrcoef", A[0], [1, 2, 3, 4, 6]),
    call("corrcoef", Z, rowvar=False),
    call("corrcoef", A[0]),
    call("diff", a=A, n=2),
    call("ediff1d", A),
    call("ediff1d", F32, [1, 2], 3.5),
    call("ediff1d", [], to_begin=1),
    call("gradient", CUBE),
    call("gradient", [1, 4]),
    call("gradient", [1, 4, 9], 0.5, edge_order=2),
    call("gradient", BYTES, 2, np.array(3.0)),
    call("gradient", F32, np.float64(0.1), axis=-1),
    call("gradient", CUBE, TIMES, 0.5, axis=(2, 0), edge_order=2),
    call("gradient", Z, WEIGHTS.cumsum(), axis=1),
    call("gradient", A[0], TIMES[::-1].astype("uint8")),
    call("gradient", A[0, :2], TIMES[3:]),
    call("gradient", [1, 2, NAN, 4, 6], np.arange(5.0)),
    call("gradient", A[:0], axis=1),
    call("trapezoid", BYTES),
    call("trapezoid", F32, dx=0.1, axis=0),
    call("trapezoid", CUBE, TIMES[:4], axis=1),
    call("trapezoid", A, B),
    call("trapezoid", []),
    call("unwrap", 2 * A),
    call("unwrap", 2 * F32, 5.0, 0),
    call("unwrap", np.array([0, 2, 0, 7, 1, -5]), period=4),
    call("unwrap", np.array([0, 2, 0, 7, 4, -5]), period=5),
    call("unwrap", [0, 180.0, 0, 540, NAN, 0], period=360),
    call("unwrap", A[:, :0]),
    call("cross", A[:, :3], [1, 2, 3]),
    call("cross", CUBE, CUBE[::-1], axis=0),
    call("cross", CUBE, A[:, :3].T[..., None], 0, 0, 1),
    call("kron", A, BYTES[0]),
    call("kron", a=F32[0], b=CUBE),
    call("kron", 2, 3.0),
    call("matmul", CUBE, A, axes=[(2, 1), (0, 1), (0, 2)]),
    call("matmul", BYTES, BYTES.T, dtype="int64"),
    call("vecdot", Z, A, axis=0, keepdims=True),
    call("vdot", Z, Z.T),
    call("dot", a=A, b=B.T),
    call("outer", a=A[0], b=[1, 2]),
    call("tensordot", a=A, b=B),
    call("polyval", A[0], B),
    call("polyval", CUBE.ravel()[:23], B / 9),
    call("polyval", [3, 0, 1], 5),
    call("polyval", A[:, None], Z),
    call("polyval", [2.0], SPECIALS),
    call("polyval", [], A),
    call("polyadd", A[0], [1, 2]),
    call("polysub", 3, F32[0]),
    call("polymul", [0, 0, 1, 2], TIMES),
    call("polydiv", A[0], B[0, :3]),
    call("polydiv", [1, 0, -1], [1, 1]),
    call("polydiv", [0, 1, 2], Z[0]),
    call("polydiv", TIMES, 2),
    call("polyder", TIMES, 2),
    call("polyder", A[0], 9),
    call("polyint", TIMES),
    call("polyint", A[0], 3, [1, 2, 3]),
    call("polyint", A[0], m=2, k=4),
    call("poly", TIMES),
    call("poly", F32[0]),
    call("poly", Z[0]),
    call("poly", [1 + 2j, 3, 1 - 2j]),
    call("poly", []),
    call("poly", A[:3, :3]),
    call("polyfit", TIMES, np.cos(TIMES), 2),
    call("polyfit", A.ravel(), CUBE.ravel()[: 2 * A.size].reshape(-1, 2), 3, cov=True),
    call("polyfit", A.ravel(), B.ravel(), 1, w=abs(B.ravel()), cov="unscaled"),
    call("polyfit", [0, 1, 2], [1, 3, 5], 1),
    *(
        call(name, size)
        for name in ("bartlett", "blackman", "hamming", "hanning")
        for size in (-1, 0, 1, 2, 9, 10.0)
    ),
    *(call("kaiser", size, beta) for size, beta in [(0, 1), (1, 5), (12, 14), (9, 0), (7, 300.0)]),
    call("angle", Z, deg=True),
    call("angle", SPECIALS),
    call("angle", 1j),
    call("sinc", SPECIALS),
    call("sinc", Z / 4),
    call("sinc", 0),
    call("i0", SPECIALS),
    call("i0", TIMES),
    call("fix", A),
    *(call(name, x) for name in ("isposinf", "isneginf") for x in (SPECIALS, TIMES, INF)),
    *(call(name, x) for name in ("iscomplex", "isreal") for x in ([1j, 2, NAN], SPECIALS, 1)),
    call("real_if_close", A + 1e-14j),
    call("real_if_close", A + 1e-13j),
    call("real_if_close", A + 1e-3j, tol=0.01),
]


def uploaded(value, layout="reversed"):
    return on_device(value, layout) if isinstance(value, np.ndarray) else value


def from_numpy(function, *args, **options):
    with warnings.catch_warnings(action="ignore"):
        return function(*args, **options)


def assert_like(got, want):
    assert isinstance(got, tuple) == isinstance(want, tuple)
    for ours, theirs in zip(got, want, strict=True) if isinstance(got, tuple) else [(got, want)]:
        rtol = 2e-6 if ours.dtype == "float32" else 1e-12
        assert_close(ours, theirs, rtol=rtol, atol=rtol)
        assert (type(ours) is vk.Array) == isinstance(theirs, np.ndarray)


@pytest.mark.parametrize(("name", "args", "options"), CALLS)
def test_results_are_numpys(name, args, options):
    got = getattr(vk, name)(*map(uploaded, args), **{k: uploaded(v) for k, v in options.items()})
    assert_like(got, from_numpy(getattr(np, name), *args, **options))


@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        call("sum", 1.0, 1),
        call("sum", 1.0, (0,)),
        call("mean", 1.0, 0),
        call("ptp", MASK),
        call("ptp", A[:0]),
        call("nanargmax", HOLES, 0),
        call("nanmax", HOLES, where=MASK),
        call("average", A, weights=WEIGHTS),
        call("average", A, 0, WEIGHTS),
        call("average", A, 1, [1, -1, 0, 2, -2]),
        call("cov", CUBE),
        call("cov", A, ddof=0.5),
        call("cov", A, fweights=WEIGHTS),
        call("cov", A, fweights=TIMES[1:]),
        call("cov", A, aweights=-WEIGHTS),
        call("ediff1d", TIMES, 0.5),
        call("gradient", A, 1, 2, 3),
        call("gradient", A, TIMES, TIMES),
        call("gradient", A[:1]),
        call("gradient", A[:2], edge_order=2),
        call("gradient", A, edge_order=3),
        call("gradient", MASK),
        call("cross", A, B),
        call("cross", 1, 2),
        call("vdot", A, TIMES),
        call("einsum", "ij,ij", A, A, dtype="float32", casting="safe"),
        call("convolve", A, TIMES),
        call("convolve", TIMES, []),
        call("correlate", TIMES, TIMES, "middle"),
        call("correlate", TIMES, TIMES, None),
        call("polyder", TIMES, -1),
        call("polyint", TIMES, 3, [1, 2]),
        call("poly", A),
        call("roots", A),
        call("polyfit", TIMES, TIMES, -1),
        call("polyfit", TIMES, TIMES[1:], 1),
        call("polyfit", [], [], 1),
        call("polyfit", A, A, 1),
        call("polyfit", TIMES, TIMES, 1, w=[1]),
        call("polyfit", [0, 1], [0, 1], 1, cov=True),
        call("poly1d", A),
        call("i0", Z),
        call("isposinf", Z),
    ],
)
def test_errors_are_numpys(name, args, options):
    with pytest.raises(Exception) as theirs:  # noqa: PT011
        from_numpy(getattr(np, name), *args, **options)
    builtin = next(kind for kind in theirs.type.__mro__ if kind.__module__ == "builtins")
    with pytest.raises(builtin):
        getattr(vk, name)(*map(uploaded, args), **options)


def test_numpys_functions_reach_them():
    x = vk.asarray(A)
    assert_like(np.gradient(x, 2.0, axis=1), np.gradient(A, 2.0, axis=1))
    assert_like(np.average(x, 1, weights=WEIGHTS), np.average(A, 1, weights=WEIGHTS))
    assert_like(np.polyval([1, 2], x), np.polyval([1, 2], A))
    assert np.array_equiv(x[:1], A[0]) is True
    assert vk.array_equiv(x, A[0]) is vk.array_equiv(x, A.T) is False


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin"])
def test_complex_numbers_order_lexicographically_and_the_first_nan_wins(name, dtype):
    values = edge_values(dtype)
    pairs = np.stack(np.broadcast_arrays(values[:, None], values), -1)
    long = np.round(sample(40_000, dtype) / 4)
    spoiled = long.copy()
    spoiled[[12_345, 30_000]] = complex(1, NAN), complex(NAN, 2)
    for a in (pairs, long, spoiled):
        assert_same(getattr(vk, name)(a, -1), from_numpy(getattr(np, name), a, -1))


def test_vectors_of_two_components_have_a_third_of_zero():
    a, b = np.pad(A[:, :2], ((0, 0), (0, 1))), B[:, :3]
    assert_like(vk.cross(a[:, :2], b), np.cross(a, b))
    assert_like(vk.cross(b, a[:, :2]), np.cross(b, a))
    assert_like(vk.cross(a[:, :2], b[:, :2]), np.cross(a, b)[:, 2])


def test_matvec_and_vecmat_broadcast_and_only_vecmat_conjugates():
    out = vk.empty((3, 4), "complex128")
    assert vk.matvec(CUBE, Z[:3], out) is out
    assert_like(out, np.einsum("bmn,bn->bm", CUBE, Z[:3]))
    assert_like(vk.vecmat(Z[:, 0], CUBE), np.einsum("n,bnm->bm", Z[:, 0].conj(), CUBE))
    with pytest.raises(ValueError, match="no matrix and vector"):
        vk.matvec(TIMES, TIMES)


def test_einsum_path_reads_only_shapes():
    got = vk.einsum_path("ij,kj,kl", vk.asarray(A), vk.asarray(B), A, optimize="optimal")
    assert got == np.einsum_path("ij,kj,kl", A, B, A, optimize="optimal")
    product = vk.einsum("ij,kj,kl", A, B, A, optimize=got[0], order="F")
    assert_like(product, A @ B.T @ A)
    assert product.strides == (8, 32)


@pytest.mark.parametrize(("dtype", "largest", "ulps"), [("float32", 91, 8), ("float64", 713, 16)])
def test_i0_is_accurate_until_it_overflows(dtype, largest, ulps):
    special = pytest.importorskip("scipy.special")
    x = np.concatenate([np.linspace(-40, 40, 1001), np.linspace(40, largest, 200)]).astype(dtype)
    half = np.exp(abs(x).astype("float64") / 2)
    want = half * special.i0e(x.astype("float64")) * half
    assert_close(vk.i0(x), want.astype(dtype), rtol=ulps * np.finfo(dtype).eps)
    assert vk.i0(np.array(10 * largest, dtype)) == INF


def test_gradient_passes_over_memory_once():
    a = sample(2**20 + 3, "float32")
    x = vk.asarray(a)
    vk.reset_peak_memory_stats()
    before = vk.memory_stats()["peak_in_use"]
    assert_same(vk.gradient(x, 0.3), np.gradient(a, 0.3))
    assert vk.memory_stats()["peak_in_use"] - before < 1.1 * a.nbytes


def test_large_integer_coordinates_keep_their_steps():
    assert_like(vk.gradient(A[0], TIMES + 2**60), np.gradient(A[0], TIMES))


POLYNOMIALS = [
    "p + q",
    "2 - p",
    "p - p",
    "p * q * 2",
    "[1, 2] * p",
    "p / 2",
    "xp.arange(3) * p, q[0] + p, q[1] / p, p * q[1], p - xp.arange(3)",
    "p / q",
    "-(p**3)",
    "q**0",
    "p(q)",
    "(p(0.5), p[0], p[2], p[7], *p)",
    "p.deriv(2), p.deriv(5), p.integ(2, [1, 2])",
    "xp.polyadd(p, [1]), xp.polyder(p), xp.poly1d([1, 2], r=True)",
]


@pytest.mark.parametrize("expression", POLYNOMIALS)
def test_poly1d_computes_as_numpys(expression):
    def results(xp):
        found = eval(
            expression, {"xp": xp, "p": xp.poly1d([0, 1, -2, 3]), "q": xp.poly1d([2.0, 1])}
        )
        found = found if isinstance(found, tuple) else (found,)
        return [isinstance(x, xp.poly1d) for x in found], tuple(getattr(x, "c", x) for x in found)

    (kinds, got), (wanted_kinds, want) = results(vk), results(np)
    assert kinds == wanted_kinds
    assert_like(got, want)


def test_poly1d_prints_compares_and_changes_as_numpys():
    ours, theirs = (xp.poly1d([0, 1.5, 0, -2], variable="t") for xp in (vk, np))
    for p in (ours, theirs):
        p[4] = 2
        p.coeffs *= 2
    assert (str(ours), repr(ours), len(ours)) == (str(theirs), repr(theirs), len(theirs))
    assert ours == vk.poly1d(theirs) != ours + 1
    np.testing.assert_array_equal(np.asarray(ours), theirs.coeffs)
    with pytest.raises(ValueError, match="exponent"):
        ours**0.5


DIFFERENTIABLE = {
    "gradient": (lambda f, h: vk.stack(vk.gradient(f, h)), A, 0.7),
    "uneven": (lambda f, x: vk.gradient(f, x, axis=1, edge_order=2), A, WEIGHTS.cumsum()),
    "even": (lambda f, x: vk.gradient(f, x), A[0], np.arange(5.0)),
    "polyval": (vk.polyval, CUBE.ravel()[:12], A / 9),
    "polydiv": (lambda u, v: vk.concat(vk.polydiv(u, v)), A[0], B[0, :3]),
    "average": (lambda a, w: vk.average(a, 1, w), A, WEIGHTS),
    "corrcoef": (lambda a: vk.corrcoef(a)[0, 1:], A),
    "unwrap": (vk.unwrap, 2 * A),
    "special": (lambda x: vk.sinc(x) + vk.log(vk.i0(x)), np.array([0, -0.3, 5, -50])),
}


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradients(name):
    check_gradients(*DIFFERENTIABLE[name])


def test_under_jit_floats_are_traced_and_errors_wait_for_the_read_back():
    def function(xp, x, h):
        slopes = xp.gradient(x, h, axis=1, edge_order=2) + xp.unwrap(x, period=h * 7)
        return xp.cov(xp.polyval(CUBE.ravel()[:12], slopes / 50)) * xp.kaiser(4, h)

    jitted = vk.jit(lambda x, h: function(vk, x, h))
    for h in (0.5, 0.75):
        assert_like(jitted(vk.asarray(A), h), function(np, A, h))
    place = vk.jit(vk.nanargmax)
    assert place(vk.asarray(HOLES)) == np.nanargmax(HOLES)
    with pytest.raises(ValueError, match="only NaNs"):
        place(vk.full(A.shape, NAN)).item()


def test_a_device_without_64_bits_gives_float32():
    code = """
        x = np.array([1, 4, 9, 7, 3])
        for name, args in [
            ("average", (x, 0, x)), ("cov", (x, x[::-1], True, False, None, x)), ("poly", (x,)),
            ("gradient", (x, x.cumsum())), ("polyint", (x,)), ("kaiser", (5, 200.0)),
        ]:
            got = getattr(vk, name)(*args)
            assert got.dtype == "float32", name
            np.testing.assert_allclose(np.asarray(got), getattr(np, name)(*args), 1e-5, 1e-6)
        print("done")
    """
    assert run_python(code, VKOPS_DISABLE="int64,float64") == "done"
