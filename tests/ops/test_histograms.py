import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.support import LAYOUTS, assert_close, assert_same, on_device, run_python, sample
from vkops._kernels.indexing import histogram

INF, NAN = np.inf, np.nan
RULES = ["auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges"]


def agrees(name, *args, rtol=0, **kwargs):
    got, want = (getattr(library, name)(*args, **kwargs) for library in (vk, np))
    if name == "histogramdd":
        got, want = ((totals, *edges) for totals, edges in (got, want))
    assert_close(got[0], want[0], rtol=rtol, atol=rtol)
    for ours, theirs in zip(got[1:], want[1:], strict=True):
        assert_same(ours, theirs)


def around(edges):
    """Each edge and its two neighbours."""
    return np.concatenate([edges, *(np.nextafter(edges, end) for end in (INF, -INF))])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("bins", [1, 7, 4097, 20_000, 100_003])
def test_values_on_and_beside_even_edges(dtype, bins):
    for limits in (-0.7, 1.9), (1000, 1100.1), (1e-28, 3e-27), (-1e37, 3e36):
        edges = np.histogram_bin_edges(np.zeros(0, dtype), bins, limits)
        agrees("histogram", np.append(around(edges), np.array([NAN, INF], dtype)), bins, limits)
        agrees("histogram", edges, bins)


def test_edges_that_are_spaced_less_precisely_than_they_are_stored():
    limits = np.float32(450388.25), np.float32(450741.06)
    agrees("histogram", around(np.histogram_bin_edges([0.0], 999, limits)), 999, limits)


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64", "float16", "float32"])
def test_dtypes(dtype):
    a = sample(5001, dtype)
    agrees("histogram", a)
    agrees("histogram", a, 5, (np.float32(-1), 100))
    agrees("histogram", a, np.sort(a[:40]))


@pytest.mark.parametrize(
    "edges",
    [
        np.geomspace(1e-9, 9, 300),
        [-INF, -1, 0, 0, 2, INF],
        [0, 1, 1],
        [2, 2],
        [3],
        np.arange(-9, 9, dtype="int8"),
        np.sort(sample(9000, "float32")),
    ],
)
def test_given_edges(edges):
    a = np.concatenate([sample(3000, "float64"), around(np.asarray(edges, float)), [NAN]])
    agrees("histogram", a, edges)
    assert_same(vk.histogram(a, vk.asarray(edges))[0], np.histogram(a, edges)[0])


def test_large_integers_are_compared_exactly():
    agrees("histogram", 2**62 + np.arange(9), [-(2**63), 2**62 + 1, 2**62 + 4, 2**62 + 7])


@pytest.mark.parametrize("bins", [3, 8000, 30_000])
def test_more_in_one_bin_than_16_bits_count(bins, monkeypatch):
    monkeypatch.setattr(histogram, "_chunk", lambda *sizes: histogram.MAX_CHUNK)
    a = np.repeat(np.array([1, bins - 1, 0], "int16"), [70_000, 140_000, 60_000])
    assert_same(histogram.HISTOGRAM(vk.asarray(a), bins=bins), np.bincount(a))


@pytest.mark.parametrize("a", [[], 3, [2.5, 2.5], [[1, 2], [2, 7]], np.full(3, 7, "float32")])
def test_few_values(a):
    agrees("histogram", a)
    agrees("histogram", a, 4, (2, 2))
    assert_same(vk.histogram_bin_edges(a, 3), np.histogram_bin_edges(a, 3))


@pytest.mark.usefixtures("float32_rule")
@pytest.mark.parametrize(
    ("dtype", "edged"), [("int8", "float32"), ("bfloat16", "bfloat16"), ("float64", "float64")]
)
def test_the_float32_rule(dtype, edged):
    x = vk.asarray([0, 1, 1, 4], dtype)
    for limits in None, (0, 4), (x[0], 4.0):
        counts, edges = vk.histogram(x, 4, limits)
        assert_same(counts, np.array([1, 2, 0, 1]))
        assert_same(edges, np.arange(5).astype(edged))
    assert_same(vk.histogram(x[1:3], 1)[1], np.array([0.5, 1.5], edged))
    totals, edges, _ = vk.histogram2d(x, x, 2)
    assert_same(totals, np.array([[3, 0], [0, 1]], "float32"))
    assert_same(edges, np.array([0, 2, 4], edged))


def test_bools_count_as_integers():
    assert_same(vk.histogram([True, False, True], 2)[0], np.array([1, 2]))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_numpys_name(layout):
    a, weights = sample((30, 7), "float32"), sample((30, 7), "int32") // 1000
    got = np.histogram(on_device(a, layout), weights=on_device(weights, layout))
    assert_same(got[0], np.histogram(a, weights=weights)[0])
    assert_same(np.histogram(on_device(a, layout))[0], np.histogram(a)[0])


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("bins", [6, [-2, 0, 0.5, 4]])
def test_weights_and_density(dtype, bins):
    a, weights = sample(900, "float64"), (sample(900, dtype, 1) + 9).round()
    agrees("histogram", a, bins, (-3, 3), weights=weights)
    agrees("histogram", a, bins, (-3, 3), True, weights, rtol=1e-14)
    agrees("histogram", a, bins, density=True, rtol=1e-14)


def test_the_gradient_of_weights():
    a = sample(40, "float64")
    check_gradients(lambda w: vk.histogram(a, 4, (-3, 3), True, w)[0], np.abs(a) + 1)


@pytest.mark.parametrize("rule", RULES)
def test_rules(rule):
    values = sample(400, "float64")
    for a in values, values.astype("float32"), (values * 40).astype("int16"), np.ones(5), []:
        agrees("histogram", a, rule)
    agrees("histogram", values, rule, (-2, 9))


def test_rules_give_integers_no_bins_narrower_than_one():
    assert_same(vk.histogram_bin_edges(np.arange(900) % 4, "sqrt"), np.arange(4.0))


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_several_dimensions(dtype):
    points, weights = (10 * sample((700, 3), "float32")).astype(dtype), sample(700, "float32")
    agrees("histogramdd", points)
    agrees("histogramdd", points[:, 0], 4)
    agrees("histogramdd", points[:0], 2)
    agrees("histogramdd", list(points.T), (2, [-9, 0, 1, 30], 5), [(-20, 20), None, None])
    agrees("histogramdd", points, 3, density=True, weights=weights + 9, rtol=1e-13)
    x, y, _ = points.T
    for bins in 4, (3, 5), [-9, 0, 2, 30], ([-9, 0, 9], 3):
        agrees("histogram2d", x, y, bins)
    agrees("histogram2d", x, y, 200, [[-9, 9], [0, 30]], weights=weights, rtol=1e-13)


@pytest.mark.parametrize("right", [False, True])
@pytest.mark.parametrize("bins", [[0, 1, 1, 2.5], [2.5, 1, 1, 0], [1, 1], [], [0, 1, NAN]])
def test_digitize(bins, right):
    x = np.array([[-1, 0, 0.5, 1], [2.5, 3, NAN, INF]])
    want = np.digitize(x, bins, right)
    assert_same(vk.digitize(x, bins, right), want)
    assert_same(np.digitize(vk.asarray(x), vk.asarray(bins), right=right), want)
    assert_same(vk.jit(vk.digitize)(vk.asarray(x), vk.asarray(bins), right), want)
    assert_same(vk.digitize(1, bins, right), np.digitize(1, bins, right))


@pytest.mark.parametrize("limits", [None, (-2.0, 2.5), (0, 3)])
def test_under_jit(limits):
    jitted = vk.jit(lambda x, limits: vk.histogram(x, 9, limits))
    for a in sample(500, "float32"), sample(500, "float32", 1), np.ones(500, "float32"):
        got, want = jitted(vk.asarray(a), limits), np.histogram(a, 9, limits)
        for ours, theirs in zip(got, want, strict=True):
            assert_same(ours, theirs)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: vk.histogram(x)[0], "not finite"),
        (lambda x: vk.histogram2d(x, x)[0], "not finite"),
        (lambda x: vk.histogram(x, 3, (x[0], x[1]))[0], "descend"),
        (lambda x: vk.histogram(x, x)[0], "descend"),
        (lambda x: vk.digitize(x, x), "only ascend"),
    ],
)
def test_bad_values_raise_at_once_or_under_jit_by_the_next_read_back(function, message):
    x = vk.asarray([2, 1, INF])
    with pytest.raises(ValueError, match=message):
        function(x)
    with pytest.raises(ValueError, match=message):
        np.asarray(vk.jit(function)(x))


def test_a_rule_cannot_be_traced():
    with pytest.raises(vk.TraceError):
        vk.jit(lambda x: vk.histogram(x, "sturges"))(vk.arange(9.0))


@pytest.mark.parametrize("disabled", ["float64", "int64,float64"])
def test_without_64_bit_types(disabled):
    code = """
        a = np.arange(-20, 300, dtype="float32") / 7
        assert vk.histogram(a, 13)[0].tolist() == np.histogram(a, 13)[0].tolist()
        assert vk.histogram([1, 2, 2, 9], 4, (0, 8))[0].tolist() == [1, 2, 0, 0]
        assert vk.histogram2d([1, 2], [1.0, 2], 2, weights=[3, 4])[0].tolist() == [[3, 0], [0, 4]]
        assert vk.interp([1, 3], [0, 4], [0, 1]).tolist() == [0.25, 0.75]
    """
    run_python(code, VKOPS_DISABLE=disabled)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: vk.histogram([1], 0), ValueError, "positive"),
        (lambda: vk.histogram([1], 2.5), TypeError, "integer"),
        (lambda: vk.histogram([1], 2**31), MemoryError, "elements"),
        (lambda: vk.histogram([1], [[1, 2]]), ValueError, "one dimension"),
        (lambda: vk.histogram([1], [2, 1]), ValueError, "descend"),
        (lambda: vk.histogram([1], "best"), ValueError, "one of"),
        (lambda: vk.histogram([1], "fd", weights=[1]), TypeError, "weighted"),
        (lambda: vk.histogram([1], 2, (0, NAN)), ValueError, "not finite"),
        (lambda: vk.histogram([1, 1 + 1e-15], 99), ValueError, "no room for 99 bins"),
        (lambda: vk.histogram([1], weights=[1, 2]), ValueError, "weights have shape"),
        (lambda: vk.histogram([1j]), TypeError, "real"),
        (lambda: vk.histogram2d([1], [1, 2]), ValueError, "one length"),
        (lambda: vk.histogramdd(np.ones((4, 2)), (1, 2, 3)), ValueError, "3 entries for 2"),
        (lambda: vk.histogramdd(np.ones((4, 4)), 1000), MemoryError, "elements"),
        (lambda: vk.digitize([1j], [1]), TypeError, "real"),
        (lambda: vk.digitize([1], [[1]]), ValueError, "one dimension"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("rule", ["float64", "float32"])
@pytest.mark.parametrize(
    "function",
    [
        lambda x, edges: np.histogram(x, edges)[0],
        np.digitize,
        np.isin,
        lambda x, values: np.searchsorted(x, values, "right"),
    ],
)
def test_lists_may_hold_arrays_and_traced_floats(function, rule):
    a = np.array([0.1, 0.3, 0.7, 0.9, 2])
    jitted = vk.jit(lambda x, end: function(x, [0.1, end, x[-1]]))
    with vk.set_default_dtype(rule):
        for end in 0.3, 0.7:
            assert_same(jitted(vk.asarray(a), end), function(a, [0.1, end, 2]))
