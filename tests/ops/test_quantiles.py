import warnings

import numpy as np
import pytest

import vkops as vk
from tests.support import LAYOUTS, assert_close, assert_same, on_device, run_python, sample
from vkops._ops.statistics.plotting_positions import METHODS

Q = np.array([0, 0.05, 0.125, 0.25, 0.3, 0.375, 0.5, 0.7, 0.9, 0.99, 1])


def numpys(name, *args, **options):
    """Without its warnings about rows that hold no number."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return getattr(np, name)(*args, **options)


def check(name, a, *args, layout="contiguous", **options):
    got = getattr(np, name)(on_device(a, layout), *args, **options)
    assert_close(got, numpys(name, a, *args, **options), rtol=2 * np.finfo(got.dtype).eps)


def with_nans(shape, dtype="float64"):
    """Rows that hold from no number to no NaN."""
    a = sample(shape, dtype)
    a[np.random.default_rng(0).random(shape) < np.linspace(1, 0, shape[0])[:, None]] = np.nan
    return a


@pytest.mark.parametrize("method", METHODS)
def test_every_method_with_q_on_the_host_or_the_device(method):
    # NumPy 2.0.0 breaks this method's ties the other way.
    shares = Q * 0.999 if (method, np.__version__) == ("closest_observation", "2.0.0") else Q
    for length in 1, 2, 8, 11:
        a = sample((3, length), "float64")
        want = np.quantile(a, shares, 1, method=method)
        for q in shares, vk.asarray(shares):
            assert_same(vk.quantile(a, q, 1, method=method), want)
    a = with_nans((12, 11))
    check("quantile", a, shares, 1, method=method)
    check("nanpercentile", a, 100 * shares, 1, method=method)


@pytest.mark.parametrize("name", ["median", "nanmedian", "quantile", "nanpercentile"])
@pytest.mark.parametrize(
    ("axis", "keepdims"), [(None, False), (None, True), (0, True), (-1, False), ((2, 0), True)]
)
def test_axes(axis, keepdims, name):
    q = [] if name.endswith("median") else [[0.2, 0.9]]
    check(name, sample((3, 5, 4), "float64"), *q, axis=axis, keepdims=keepdims)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    a = with_nans((6, 9), "float32")
    for name in "median", "nanmedian":
        check(name, a, 1, layout=layout)


@pytest.mark.parametrize(
    ("dtype", "q", "method", "result"),
    [
        ("float32", 0.3, "linear", "float32"),
        ("float16", 0.3, "hazen", "float16"),
        ("bfloat16", 0.5, "midpoint", "bfloat16"),
        ("float32", [0.3], "linear", "float64"),
        ("float32", np.float64(0.3), "linear", "float64"),
        ("int16", np.float32([0.3]), "linear", "float32"),
        ("uint8", 0.3, "linear", "float64"),
        ("uint8", [0, 1], "linear", "uint8"),
        ("int64", [[0.3], [0.4]], "lower", "int64"),
        ("bool", 0.3, "nearest", "bool"),
        ("bool", True, "linear", "bool"),
    ],
)
def test_dtypes(dtype, q, method, result):
    a = np.array([9, 0, 4, 7, 100, 2]).astype(dtype)
    want = np.quantile(a.astype("float64"), q, method=method)
    assert_close(vk.quantile(a, q, method=method), np.asarray(want, result), rtol=1e-6)


def test_nothing_overflows_that_need_not():
    assert_same(vk.percentile(np.int8([-128, 127]), 50), -0.5)
    largest = np.finfo("float32").max
    for function in vk.median, vk.nanmedian:
        assert_same(function(np.full(3, largest)), largest)


@pytest.mark.usefixtures("float32_rule")
def test_the_float32_rule_keeps_the_digits_that_choose_a_rank():
    assert_same(vk.median([[1, 2, vk.nan], [3, 1, 2]], 1), np.float32([np.nan, 2]))
    assert_same(vk.median([4, 1]), np.float32(2.5))
    assert_same(vk.percentile([4, 1], [50]), np.float32([2.5]))
    for function in vk.quantile, vk.nanquantile:
        assert_same(function(vk.arange(11.0), [0.7 - 1e-12], method="lower"), np.float32([6]))


def test_complex_medians():
    z = np.array([[2 + 1j, 1 + 5j, 2 - 1j, 7], [1, complex(0, np.nan), 3, 2j]])
    assert_same(vk.median(z, 1), np.median(z, 1))
    assert_same(vk.nanmedian(z, 1), [2 + 0j, 1])


def test_empty_arrays_and_scalars():
    assert_same(vk.median(vk.zeros(0)), np.nan)
    assert_same(vk.nanmedian(vk.zeros((2, 0)), 1), [np.nan] * 2)
    assert_same(vk.nanquantile(vk.zeros(0), [0.1, 0.2]), [np.nan] * 2)
    assert_same(vk.quantile(vk.zeros((0, 3)), [0.5], 1), np.zeros((1, 0)))
    assert_same(vk.quantile([1.0, 2.0], []), np.zeros(0))
    assert_same(vk.percentile(3, 20), 3.0)
    assert hash(vk.quantile([1, 2], 0.5)) == hash(vk.median([1, 2])) == hash(1.5)


def test_out_is_written_and_the_input_is_not():
    a = sample((4, 6), "float64")
    x, out = vk.asarray(a), vk.empty((2, 4))
    assert vk.percentile(x, [10, 60], 1, out, True) is out
    assert_same(out, np.percentile(a, [10, 60], 1))
    vk.median(x, 1, out[0], True)
    assert_same(out[0], np.median(a, 1))
    assert_same(x, a)


@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
def test_weights(name):
    a = with_nans((8, 9))
    weights = np.random.default_rng(0).integers(1, 4, a.shape)
    check(name, a, Q, 1, method="inverted_cdf", weights=weights)
    a, weights = sample((4, 3, 5), "float64"), np.arange(20).reshape(5, 4) % 19
    repeated = np.repeat(a.transpose(1, 2, 0).reshape(3, 20), weights.ravel(), 1)
    got = getattr(vk, name)(a, Q, (2, 0), method="inverted_cdf", weights=vk.asarray(weights))
    assert_same(got, np.quantile(repeated, Q, 1, method="inverted_cdf"))


def test_an_element_without_weight_is_never_chosen():
    weights = np.random.default_rng(0).random(500) * (np.arange(500) % 10 == 5)
    got = vk.quantile(
        vk.arange(500.0), np.linspace(0, 1, 99), method="inverted_cdf", weights=weights
    )
    assert weights[np.asarray(got, int)].all()


def test_gradients_reach_the_neighbours_and_q():
    x = vk.asarray([4.0, 1.0, 9.0, 2.0], requires_grad=True)
    q = vk.asarray([0.25, 0.4], requires_grad=True)
    (vk.quantile(x, q).sum() + vk.nanmedian(x)).backward()
    assert_close(x.grad, [0.2 + 0.5, 0.25, 0, 0.75 + 0.8 + 0.5], rtol=1e-12)
    assert_close(q.grad, [3.0, 6.0], rtol=1e-12)


@pytest.mark.parametrize("name", ["percentile", "nanpercentile"])
def test_jit_takes_a_new_q_in_any_form(name):
    a, jitted = sample((3, 10), "float64"), vk.jit(lambda x, q: getattr(vk, name)(x, q, 1))
    for q in 10.0, 62.5:
        for given in q, [q, 50.0], np.array([q]), vk.asarray(q), 40:
            assert_close(
                jitted(vk.asarray(a), given), np.percentile(a, np.asarray(given), 1), rtol=1e-14
            )


WEIGHTED = {"q": 0.5, "method": "inverted_cdf"}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"q": 1.5}, ValueError, r"q must be in the range \[0, 1\]"),
        ({"q": [0.5, np.nan]}, ValueError, "q must be in the range"),
        ({"q": np.zeros((1, 1, 1))}, ValueError, "at most two dimensions"),
        ({"q": 0.5j}, TypeError, "q must be real"),
        ({"q": 0.5, "method": "cubic"}, ValueError, "method must be one of"),
        ({"q": 0.5, "a": [1j]}, TypeError, "takes real numbers"),
        ({"q": 0.5, "a": [True]}, TypeError, "between bools"),
        ({"q": 0.5, "a": []}, IndexError, "no values"),
        ({"q": 0.5, "weights": [1, 1]}, ValueError, "only the method 'inverted_cdf'"),
        (WEIGHTED | {"weights": [1]}, TypeError, "weights must have the shape"),
        (WEIGHTED | {"weights": [1], "axis": 0}, ValueError, "weights must have the shape"),
        (WEIGHTED | {"weights": [2, -1]}, ValueError, "cannot be negative"),
        (WEIGHTED | {"weights": [0, 0]}, ValueError, "finite sum above zero"),
        (WEIGHTED | {"weights": [1, np.inf]}, ValueError, "finite sum above zero"),
    ],
)
def test_bad_arguments_are_refused(options, error, message):
    with pytest.raises(error, match=f"quantile: .*{message}"):
        vk.quantile(**{"a": [1.0, 2.0]} | options).tolist()


@pytest.mark.parametrize("q", [-1e30, 101.0, np.nan])
def test_a_bad_q_on_the_device_raises_by_the_read_back(q):
    with pytest.raises(ValueError, match=r"percentile: q must be in the range \[0, 100\]"):
        vk.percentile(vk.arange(5.0), vk.asarray(q)).item()


def test_quantiles_need_no_optional_feature():
    run_python(
        """
        a = np.float32([5, np.nan, 1, 2, 8])
        assert vk.nanpercentile(a, [25, 100]).tolist() == [1.75, 8]
        assert vk.quantile(a[2:], vk.asarray(0.75)).item() == 5
        assert vk.nanquantile(a, 0.5, method="inverted_cdf", weights=[9, 1, 1, 1, 1]).item() == 5
        assert vk.nanmedian(a).item() == 3.5
        """,
        VKOPS_DISABLE="all",
    )
