"""Without int64, an integer total is NumPy's or raises OverflowError."""

import numpy as np
import pytest

import vkops as vk
from tests.support import launches, run_python

TOP = 2**31 - 1
LONG = 40_000


def coo(x):
    return vk.sparse.COO(np.arange(x.size, dtype="int32")[:, None], x, x.shape)


def segments(x):
    return vk.segment_sum(x, vk.ones(x.shape, "int32"), 2)[1]


# Each has the function that gives its exact value from an array of Python's integers.
LONG_SUMS = [(vk.sum, np.sum), (vk.cumsum, np.cumsum), (segments, np.sum)]
SUMS = [
    *LONG_SUMS,
    (vk.jit(lambda x: vk.sum(x | 0)), np.sum),
    (vk.nansum, np.sum),
    (lambda x: vk.sum(x[1:], initial=x[0]), np.sum),
    (lambda x: vk.sum(vk.stack([x, x * 0], axis=1), axis=0)[0], np.sum),
    (lambda x: vk.trace(vk.broadcast_to(x, (x.size, x.size))), np.sum),
    (lambda x: vk.einsum("i->", x), np.sum),
    (lambda x: vk.sparse.sum(coo(x)), np.sum),
]
PRODUCTS = [
    (vk.prod, np.prod),
    (vk.cumprod, np.cumprod),
    (vk.nanprod, np.prod),
    (lambda x: vk.prod(x[1:], initial=x[0]), np.prod),
    (lambda x: vk.sparse.prod(coo(x)), np.prod),
    (lambda x: vk.sparse.sum_of_squares(coo(x)), lambda a: np.sum(a * a)),
]


def assert_exact_or_raises(cases, values, dtype="int32"):
    x, limits = vk.asarray(np.array(values, dtype)), np.iinfo(dtype[0].replace("i", "") + "int32")
    for function, exact in cases:
        want = np.array(exact(np.array(values, object)), object)
        if limits.min <= want.min() and want.max() <= limits.max:
            got = function(x)
            assert (got.dtype, got.tolist()) == (limits.dtype, want.tolist())
        else:
            with pytest.raises(OverflowError, match=f"does not fit in {limits.dtype}"):
                function(x).tolist()


def check_sums():
    large = np.random.default_rng(0).integers(0, TOP, LONG // 2).tolist()
    for rest in ([TOP, 0, 0], [TOP, 1, 0], [-TOP, -1, 0], [-TOP, -2, 0], [TOP, TOP, 2]):
        assert_exact_or_raises(SUMS, [0, 0, 0, 0, *rest])
        assert_exact_or_raises(SUMS, [TOP, TOP, -TOP, -TOP, *rest])
        assert_exact_or_raises(LONG_SUMS, [0] * LONG + rest)
        assert_exact_or_raises(LONG_SUMS, large + [-each for each in large] + rest)
    for rest in (TOP, TOP + 1):
        assert_exact_or_raises(SUMS[:1], [0] * LONG + [TOP + 1, rest], "uint32")
    # The sum is 2^48, so that even the sum of the high halves wraps to zero.
    assert_exact_or_raises(SUMS[:1], [2**30] * 2**18)
    for count in (2**16, 2**16 + 1):
        assert_exact_or_raises(SUMS[:1], [-(2**15)] * count, "int16")


def check_products():
    for values in (
        [46340, 1, 1],
        [46341, 1, 46340],
        [46341, -1, 46341],
        [2**16, -(2**15), 1],
        [2**16, 2**15, 1],
        [2**16, 2**16, 1],
        [TOP] * 6 + [0],
    ):
        assert_exact_or_raises(PRODUCTS, values)
    for count in (4, 5):
        assert_exact_or_raises(PRODUCTS[:1], [255] * count, "uint8")


def check_what_is_not_checked():
    a = np.array([TOP, TOP, 5], "int32")
    x = vk.asarray(a)
    for name in ("sum", "prod", "cumsum", "cumprod"):
        want = getattr(np, name)(a, dtype="int32")
        assert getattr(vk, name)(x, dtype="int32").tolist() == want.tolist()
    assert vk.sparse.sum(coo(x), dtype="int32").item() == a.sum(dtype="int32")
    assert vk.einsum("i->", x, dtype="int32").item() == a.sum(dtype="int32")
    assert vk.mean(x).item() == pytest.approx(a.mean(), rel=1e-6)
    assert vk.sum(x, where=x < 9).item() == 5
    assert vk.sum(vk.zeros((0, 3), "int32"), axis=1).shape == (0,)
    assert len(launches(vk.sum, x > 0)) == len(launches(vk.sum, x.astype("int8"))) == 1


def test_a_total_is_exact_or_raises():
    run_python(
        """
        from tests.ops.test_sums_without_int64 import *
        check_sums(), check_products(), check_what_is_not_checked()
        """,
        VKOPS_DISABLE="int64,float64",
    )


def test_a_device_with_int64_checks_nothing():
    if "int64" not in vk.default_device().features:
        pytest.skip("the device has no int64")
    x = vk.asarray([TOP, TOP], dtype="int32")
    assert [len(launches(total, x)) for total in (vk.sum, vk.prod, vk.cumsum)] == [1, 1, 1]
    assert vk.sum(x).item() == 2 * TOP
