import numpy as np
import pytest

import vkops as vk
from tests.support import assert_close, assert_same, on_device, sample

COPYING = ["constant", "edge", "reflect", "symmetric", "wrap"]


@pytest.mark.parametrize("mode", COPYING)
@pytest.mark.parametrize(
    ("shape", "width"),
    [
        ((4, 5), 2),
        ((4, 5), (0, 3)),
        ((2, 3, 4), [(0, 0), (2, 1), (3, 4)]),
        ((3, 1), [(14, 1), (2, 5)]),
        ((2, 2, 3, 2), 1),
        ((3, 0), np.array([[1, 2], [0, 0]])),
        ((3, 2), 0),
    ],
)
def test_copying_modes_equal_numpy(mode, shape, width):
    values = sample(shape, "float32")
    assert_same(vk.pad(on_device(values, "reversed"), width, mode), np.pad(values, width, mode))


@pytest.mark.parametrize("mode", ["reflect", "symmetric", "wrap"])
@pytest.mark.parametrize("size", [2, 3, 5])
def test_padding_wider_than_the_axis_keeps_the_period(mode, size):
    values = np.arange(size, dtype="float32")
    back = {"reflect": values[-2:0:-1], "symmetric": values[::-1], "wrap": values[:0]}[mode]
    period = np.concat([values, back])
    for before, after in [(1, 23), (23, 1), (size, size - 1), (40, 37)]:
        want = period[np.arange(-before, size + after) % period.size]
        assert_same(vk.pad(values, (before, after), mode), want)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "complex128"])
def test_constants_for_each_side_and_the_later_axis_takes_the_corners(dtype):
    values, constants = sample((2, 3), dtype), [(1, 0), (3, 4)]
    got = vk.pad(values, [(1, 2), (2, 1)], constant_values=constants)
    assert_same(got, np.pad(values, [(1, 2), (2, 1)], constant_values=constants))


def test_the_constant_may_be_an_array_and_the_widths_a_dict():
    x = vk.asarray([[1.0, 2.0]], "float32")
    assert_same(vk.pad(x, {-1: (1, 0)}, constant_values=x.max()), np.float32([[2, 1, 2]]))
    assert_same(vk.pad(x[:0], 1, constant_values=-vk.inf), np.full((2, 4), -np.inf, "float32"))


def test_the_empty_mode_keeps_the_middle():
    assert_same(vk.pad(vk.arange(3), (2, 1), "empty")[2:-1], np.arange(3))


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("maximum", {}),
        ("minimum", {"stat_length": 2}),
        ("mean", {"stat_length": (1, 3)}),
        ("median", {"stat_length": [(3, 2), (9, 4)]}),
        ("linear_ramp", {"end_values": (8, -16)}),
        ("reflect", {"reflect_type": "odd"}),
        ("symmetric", {"reflect_type": "odd"}),
    ],
)
def test_computed_modes_equal_numpy(mode, options, dtype):
    values, width = (10 * sample((3, 5), "float32")).astype(dtype), [(8, 1), (2, 4)]
    got, want = vk.pad(values, width, mode, **options), np.pad(values, width, mode, **options)
    assert_close(got, want, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((1, "mirror"), {}, ValueError, "mode must be one of"),
        ((-1,), {}, ValueError, "cannot be negative"),
        ((1.5,), {}, TypeError, "integer"),
        (([(1, 1)] * 3,), {}, ValueError, "pad_width must be"),
        (((1, 2, 3),), {}, ValueError, "pad_width must be"),
        ((1, "edge"), {"constant_values": 1}, ValueError, "does not take constant_values"),
        ((1, "reflect"), {"reflect_type": "both"}, ValueError, "reflect_type must be"),
        ((1, "wrap"), {}, ValueError, "empty axis 1"),
        (({0: 1}, "mean"), {"stat_length": 0}, ValueError, "at least 1"),
    ],
)
def test_bad_arguments_are_refused(arguments, options, error, message):
    with pytest.raises(error, match=message):
        vk.pad(vk.zeros((2, 0)), *arguments, **options)
