import numpy as np
import pytest

import vkops as vk
from tests.support import LAYOUTS, assert_same, on_device, sample

SHAPES = [(), (0,), (5,), (4099,), (3, 16), (3, 21), (17, 2, 9), (2, 0, 3)]


def axes_of(shape):
    return [None, *range(-1, max(len(shape), 1))]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", ["bool", "int8", "int64"])
def test_packbits(shape, dtype):
    a = np.where(sample(shape, "bool", 1), sample(shape, dtype), np.zeros((), dtype))
    for axis in axes_of(shape):
        for order in "big", "little":
            assert_same(vk.packbits(a, axis, order), np.packbits(a, axis, order))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("count", [None, 0, 3, 16, 200, -5])
def test_unpackbits(shape, count):
    a = sample(shape, "uint8")
    for axis in axes_of(shape) if a.size or not count else ():
        for order in "big", "little":
            assert_same(vk.unpackbits(a, axis, count, order), np.unpackbits(a, axis, count, order))


def test_the_bits_of_nothing_are_zeros():
    assert_same(vk.unpackbits(np.zeros((2, 0), "uint8"), 1, 3), np.zeros((2, 3), "uint8"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_and_numpys_names(layout):
    a = sample((5, 16), "uint8") & 0x81
    assert_same(np.packbits(on_device(a, layout), axis=1), np.packbits(a, axis=1))
    assert_same(np.unpackbits(on_device(a, layout), axis=1), np.unpackbits(a, axis=1))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: vk.packbits([0.5]), TypeError, "bools or integers"),
        (lambda: vk.packbits([1], bitorder="middle"), ValueError, "'big' or 'little'"),
        (lambda: vk.packbits([1], bitorder=1), TypeError, "string"),
        (lambda: vk.packbits([1], axis=1), np.exceptions.AxisError, "axis 1"),
        (lambda: vk.unpackbits([1]), TypeError, "uint8"),
        (lambda: vk.unpackbits(np.ones(1, "uint8"), count=-9), ValueError, "9 off 8 bits"),
        (lambda: vk.unpackbits(np.ones(1, "uint8"), count=2**31), MemoryError, "elements"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
