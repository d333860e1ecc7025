import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, on_device, sample


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float32"])
def test_orders_and_axes(dtype):
    a = sample((4, 6), dtype)
    for n, axis in [(0, 0), (1, -1), (2, 0), (5, 1), (9, 0)]:
        assert_same(vk.diff(on_device(a, "reversed"), n, axis), np.diff(a, n, axis))


def test_arrays_at_the_ends():
    a, ends = sample((4, 6), "int32"), {"prepend": sample((2, 6), "int32"), "append": [[7] * 6]}
    assert_same(vk.diff(a, axis=0, n=2, **ends), np.diff(a, axis=0, n=2, **ends))


def test_scalars_at_the_ends():
    for dtype, end in [("bool", 0), ("bool", False), ("uint8", -1), ("float64", 0.1)]:
        a = sample((2, 5), dtype)
        assert_same(vk.diff(a, prepend=end), np.diff(a, prepend=end))
    a = sample(5, "uint64")
    with vk.set_default_dtype("float32"):
        assert_same(vk.diff(a, append=1), np.diff(a, append=np.uint64(1)))


def test_bad_arguments():
    with pytest.raises(ValueError, match="diff: n cannot be negative"):
        vk.diff([1, 2], -1)
    with pytest.raises(np.exceptions.AxisError, match="diff"):
        vk.diff(1.0)
    with pytest.raises(ValueError, match=r"shapes \(2, 1\) and \(1, 2\)"):
        vk.diff([[1, 2]], prepend=[[1], [2]])
