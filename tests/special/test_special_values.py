"""Errors against mpmath, special values and dtypes against SciPy, and ufuncs' options."""

import itertools
import pickle

import numpy as np
import pytest
import scipy.special

import vkops as vk
from tests.support import (
    assert_close,
    assert_same,
    launches,
    on_device,
    run_python,
    sample,
)
from tools.accuracy import sweep_special
from tools.accuracy.special import ROWS
from vkops import special
from vkops._array import ArrayScalar
from vkops._dtypes import bfloat16

inf, nan = np.inf, np.nan
UFUNCS = [name for name in dir(special) if isinstance(getattr(special, name), vk.ufunc)]
SLOW = pytest.mark.slow
TABLE = {row.name: row for row in ROWS}
# Each algorithm is written once, so a few functions show that the other precision is sound.
SINGLES = ["gamma", "betainc", "zeta(x)", "ndtri", "erfc", "y1", "k0e"]
COMPLEX = {"gamma": 100, "loggamma": 40, "digamma": 10, "erf": 10, "log_ndtr": 30}


@pytest.mark.parametrize(
    ("name", "dtype", "ulps"),
    [
        *((name, "float64", 6) for name in TABLE),
        *(pytest.param(name, "float32", 6, marks=SLOW) for name in SINGLES),
        *(pytest.param(name, "complex128", ulps, marks=SLOW) for name, ulps in COMPLEX.items()),
        pytest.param("erfcx", "complex64", 10, marks=SLOW),
    ],
)
def test_errors_against_mpmath(name, dtype, ulps):
    error, operands = sweep_special(TABLE[name], dtype, 40)
    assert error <= ulps, operands


@pytest.mark.parametrize("name", UFUNCS)
def test_special_values_are_scipys(name):
    ours, theirs = getattr(special, name), getattr(scipy.special, name)
    edges = [0.0, -0.0, 1, -1, 2, -3, 0.5, -0.5, inf, -inf, nan]
    operands = np.array(list(itertools.product(edges, repeat=ours.nin))).T.copy()
    if name in ("beta", "betaln"):
        # Where two limits meet, SciPy's sign and its choice between inf and NaN follow no rule.
        a, b = operands
        is_pole = (operands <= 0) & (operands == np.floor(operands))
        operands = operands[:, np.isfinite(a) & np.isfinite(b) & ~is_pole.all(axis=0)]
    assert_close(ours(*operands), theirs(*operands), rtol=1e-13, atol=1e-300)


@pytest.mark.parametrize(
    ("name", "operands", "want"),
    [
        ("gamma", [np.arange(1.0, 24)], np.cumprod([1.0, *range(1, 23)])),
        ("gamma", [[172, -200.5, 1e308]], [inf, -0.0, inf]),
        ("gammaln", [[1.0, 2, 1e308]], [0, 0, inf]),
        ("betaln", [[1.0, nan, -1], [1.0, 0, -1]], [0, nan, inf]),
        ("beta", [[inf, inf, 1e308], [2.5, inf, 1e308]], [0, nan, 0]),
        ("gammainc", [1e300, [1e299, 1e300, 1e301]], [0, 0.5, 1]),
        ("betainc", [1e308, 1e308, [0.4, 0.5, 0.6]], [0, 0.5, 1]),
        ("betainc", [1, 1, [0.25, 0.1]], [0.25, 0.1]),
        ("ndtr", [[0.0, -1e200, 1e200]], [0.5, 0, 1]),
        ("ndtri", [[0.5, 0, 1]], [0, -inf, inf]),
        ("zeta", [[0, 1, -2, -1e300, 1e300, inf, -inf, nan]], [-0.5, inf, 0, 0, 1, 1, nan, nan]),
        (
            "zeta",
            [[1, 0.5, 2, 2.5, 2, 1e300], [3, 3, -2, -0.5, inf, 2]],
            [inf, nan, inf, nan, 0, 0],
        ),
        ("polygamma", [[-1, 0.5, 1, 2, 200], [3, 3, 0, -1, -0.01]], [nan, nan, inf, -inf, inf]),
    ],
)
def test_exact_values(name, operands, want):
    assert_same(getattr(special, name)(*operands), np.array(want, float))


@SLOW
def test_a_tiny_operand_keeps_its_digits_on_a_driver_that_flushes():
    a, b, x = np.array([[1e-8, 1, 20], [1e4, 1e4, 1e37], [3.5e-36, 3.5e-36, 1.7e-36]], "float32")
    want = scipy.special.betainc(*(each.astype("float64") for each in (a, b, x)))
    assert_close(special.betainc(a, b, x), want.astype("float32"), rtol=1e-6)


def test_hurwitz_zeta_and_polygamma_of_negative_numbers():
    n, x = np.array([[0], [1], [2], [5]]), np.array([-0.001, -0.5, -1.25, -7.5, -30.9])
    assert_close(special.polygamma(n, x), scipy.special.polygamma(n, x), rtol=1e-11)
    assert_close(special.zeta(n + 2, x), scipy.special.zeta(n + 2, x), rtol=1e-11, atol=1e-12)
    assert_close(special.zeta(2, -1e15 - 0.5), np.float64(np.pi**2), rtol=1e-14)


def result_dtype(function, *operands):
    """With no launch."""
    return function(*(np.empty(0, x) if isinstance(x, str) else x for x in operands)).dtype


@pytest.mark.parametrize("name", [*UFUNCS, "zeta", "polygamma"])
def test_dtypes_are_scipys(name):
    ours, theirs = getattr(special, name), getattr(scipy.special, name)
    dtypes, others = ["uint32", "int64", "float32", "float64"], ["float32", np.float32(2)]
    # Later versions of SciPy choose float32 for more of these.
    if scipy.__version__.startswith("1.17."):
        dtypes, others = [*dtypes, "bool", "int16"], [*others, "int8", 2, 2.0]
    for first in dtypes:
        for other in [first, *others]:
            operands = [other] * (getattr(ours, "nin", 2) - 1) + [first]
            assert result_dtype(ours, *operands) == result_dtype(theirs, *operands), operands


def test_the_float32_rule_makes_no_doubles():
    with vk.set_default_dtype("float32"):
        for operands in [("int64", 2), ("float32", 2.0), ("float32", "int32")]:
            assert result_dtype(special.beta, *operands) == "float32"
        assert result_dtype(special.erfinv, "int32") == "float32"
        assert result_dtype(special.beta, "float64", 2) == "float64"


@pytest.mark.parametrize("dtype", [np.float16, pytest.param(bfloat16, marks=SLOW)])
def test_narrow_floats_are_computed_as_float32_and_rounded_once(dtype):
    x = np.linspace(-5, 5, 101).astype(dtype)
    assert_same(special.erfc(x), np.asarray(special.erfc(x.astype("float32"))).astype(dtype))


@pytest.mark.parametrize("name", ["gammaln", "j0", "erfinv", "expit", "zeta"])
def test_complex_numbers_are_refused_where_there_is_no_formula(name):
    with pytest.raises(TypeError, match=f"{name}: dtype complex128 is not supported"):
        getattr(special, name)(1j)


@SLOW
def test_complex_xlogy():
    x, y = np.array([0, 0, 2j, 1 - 1j]), np.array([0, nan, -3, 0.5j])
    assert_close(special.xlogy(x, y), scipy.special.xlogy(x, y), rtol=1e-14)


def test_three_operands_broadcast_with_out_and_where():
    a, b, x = 0.1 + abs(sample((5, 7), "float64")), np.arange(1.0, 8), np.linspace(0, 1, 5)[:, None]
    out = on_device(np.full((5, 7), 9.0), "stepped")
    assert special.betainc(on_device(a, "transposed"), b, x, out, where=a > 1) is out
    assert_close(out, np.where(a > 1, scipy.special.betainc(a, b, x), 9), rtol=1e-13)
    with pytest.raises(ValueError, match="1 or 2 operands"):
        special.betainc.at(out, 0, 1)


def test_scalars_and_pickles():
    assert isinstance(special.gamma(5), ArrayScalar)
    assert all(
        pickle.loads(pickle.dumps(getattr(special, n))) is getattr(special, n) for n in UFUNCS
    )


def test_scipys_ufuncs_dispatch():
    host = np.array([1.5, 2.5, 7.0])
    x, out = vk.asarray(host), vk.zeros(3)
    calls = [("digamma", 1), ("beta", 2), ("zeta", 1), ("zeta", 2)]
    for name, count in calls:
        function = getattr(scipy.special, name)
        assert function(*[x] * count, out=out) is out
        assert_close(out, function(*[host] * count), rtol=1e-14)
    assert isinstance(scipy.special.beta.outer(x, x), vk.Array)
    with pytest.raises(TypeError, match="NotImplemented"):
        scipy.special.airy(x)


def test_they_fuse_with_each_other_and_with_plain_ops():
    host = np.linspace(0.1, 9, 1000)

    def function(module, x):
        return module.gammaln(x + 1) * module.erfc(-x) - module.entr(x / 2)

    fused, x = vk.jit(lambda x: function(special, x)), vk.asarray(host)
    assert_close(fused(x), function(scipy.special, host), rtol=1e-13)
    assert len(launches(fused, x)) == 1


@SLOW
def test_a_function_that_iterates_stays_out_of_a_reduction():
    """Inside one, its turns would add up past what lavapipe allows an invocation."""
    host = np.linspace(1.3, 1.4, 3000)
    total = vk.jit(lambda x: vk.sum(special.gammaincc(0.5, x)))
    assert_close(total(vk.asarray(host)), scipy.special.gammaincc(0.5, host).sum(), rtol=1e-13)
    assert "elementwise/map" in str(launches(total, vk.asarray(host)))


@SLOW
def test_only_a_program_that_uses_them_reads_their_library_and_none_imports_scipy():
    run_python(
        """
        import sys
        from vkops._runtime.kernel import special_library
        float(vk.exp(vk.ones(())))
        assert special_library.cache_info().currsize == 0 and "vkops.special" not in sys.modules
        assert float(vk.special.gamma(4)) == 6 and "scipy" not in sys.modules
        """
    )


@pytest.mark.parametrize("axis", [None, 1, -1, (2, 0), ()])
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax(name, axis):
    x = 300 * sample((3, 4, 5), "float64")
    want = getattr(scipy.special, name)(x, axis)
    assert_close(getattr(special, name)(x, axis), want, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("return_sign", [False, True])
@pytest.mark.parametrize(
    ("a", "options"),
    [
        (500 * sample((3, 4), "float64"), {"axis": 0, "keepdims": True}),
        (sample((3, 4), "float64"), {"axis": 1, "b": [1, -2, 0, 0.5]}),
        ([[0, -50], [inf, 1], [-inf, -inf], [nan, 1], [inf, inf], [inf, 800]], {"axis": 1}),
        (
            [[inf, 1], [2, 2], [800, 1], [1, inf]],
            {"axis": 1, "b": [[0, 1], [1, -1], [0, 1], [1, -1]]},
        ),
        (np.zeros((2, 0)), {"axis": 1}),
        ([1, 2, 3], {}),
        (3.0, {}),
        pytest.param(sample(5, "complex128"), {}, marks=SLOW),
    ],
)
def test_logsumexp(a, options, return_sign):
    got = special.logsumexp(a, return_sign=return_sign, **options)
    want = scipy.special.logsumexp(a, return_sign=return_sign, **options)
    for ours, theirs in zip(got, want, strict=True) if return_sign else [(got, want)]:
        assert_close(ours, theirs, rtol=1e-14)


def test_multigammaln():
    a = np.array([[1.6, 2], [30, 1e5]])
    assert_close(special.multigammaln(a, 4), scipy.special.multigammaln(a, 4), rtol=1e-14)
    assert special.multigammaln(np.empty(0, "float32"), 4).dtype == "float64"
    with pytest.raises(ValueError, match="must be above"):
        np.asarray(special.multigammaln(a, 5))
    with pytest.raises(ValueError, match="must be an integer"):
        special.multigammaln(a, 1.5)
