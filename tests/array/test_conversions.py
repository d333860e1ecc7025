import operator

import numpy as np
import pytest

import vkops as vk
from tests.support import LAYOUTS, assert_same, on_device, sample


def test_0_d_arrays_are_python_numbers():
    assert (bool(vk.asarray(0.5)), bool(vk.asarray([0]))) == (True, False)
    assert (int(vk.asarray(-2.75)), int(vk.asarray(2**64 - 1, "uint64"))) == (-2, 2**64 - 1)
    assert (float(vk.asarray(3)), complex(vk.asarray(1 - 2j))) == (3.0, 1 - 2j)
    assert (round(vk.asarray(2.5)), round(vk.asarray(0.126), 2)) == (2, 0.13)
    assert "abc"[vk.asarray(1)] == "b"
    assert f"{vk.asarray(0.125):.2e} {vk.asarray([1])}" == "1.25e-01 [1]"
    assert vk.zeros(vk.asarray([2, 3])).shape == (2, 3)


@pytest.mark.parametrize(
    ("convert", "value", "error"),
    [
        (bool, [1, 2], ValueError),
        (bool, [], ValueError),
        (int, [1], TypeError),
        (int, np.nan, ValueError),
        (int, np.inf, OverflowError),
        (float, 1j, TypeError),
        (operator.index, 1.0, TypeError),
        (operator.index, True, TypeError),
        (len, 1, TypeError),
        (iter, 1, TypeError),
        (hash, 1, TypeError),
        (vk.Array.item, [1, 2], ValueError),
        (lambda x: x.item(2), [1, 2], IndexError),
        (lambda x: np.asarray(x, copy=False), [1], ValueError),
    ],
)
def test_conversions_that_numpy_refuses_are_refused(convert, value, error):
    with pytest.raises(error):
        convert(vk.asarray(value))


def test_item_tolist_tobytes_iteration_and_membership():
    values = sample((2, 3), "int16")
    x = on_device(values, "transposed")
    assert [x.item(-2), x.item(1, 0), x.item((0, 2))] == values.ravel()[[-2, 3, 2]].tolist()
    assert x.tolist() == [row.tolist() for row in x] == values.tolist()
    assert x.tobytes() == values.tobytes()
    assert (values[1, 1] in x, 0.5 in x) == (True, False)
    assert "1" not in x


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["bool", "float16", "complex64"])
def test_dlpack_goes_both_ways_as_a_copy(dtype, layout):
    values = sample((3, 4), dtype)
    exported = np.from_dlpack(on_device(values, layout))
    np.testing.assert_array_equal(exported, values, strict=True)
    assert_same(vk.from_dlpack(exported[::-1]), values[::-1])


def test_dlpack_refuses_what_a_copy_on_the_host_cannot_give():
    x = vk.zeros(2)
    assert vk.from_dlpack(x, copy=False) is x
    for call in (
        lambda: x.__dlpack__(copy=False),
        lambda: x.__dlpack__(dl_device=(2, 0)),
        lambda: vk.from_dlpack(np.zeros(2), copy=False),
    ):
        with pytest.raises(BufferError):
            call()
