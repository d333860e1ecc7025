import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import vkops as vk
from tests.morphology import reference
from tests.support import (
    LAYOUTS,
    REALS,
    assert_close,
    assert_same,
    edge_values,
    golden_cases,
    on_device,
    run_python,
    sample,
)
from vkops._kernels.elementwise.mapping import TUNED_SIZE
from vkops._kernels.window.geometry import MAX_TAPS
from vkops.morphology import (
    dilation2d,
    dilation2d_backward_filter,
    dilation2d_backward_input,
    erosion2d,
)


def whole_numbers(shape, dtype, seed=0, most=3):
    """Values that tie often, and whose sums are exact in any order."""
    least = 0 if np.dtype(dtype).kind == "u" else -most
    return np.random.default_rng(seed).integers(least, most + 1, shape).astype(dtype)


def check_gradients(x, f, shape, dtype="float32", layout="contiguous", **window):
    grad = whole_numbers(shape, dtype, seed=2)
    arrays = [on_device(each, layout) for each in (grad, x, f)]
    for_x, for_filter = reference.gradients(grad, x, f, **window)
    assert_same(dilation2d_backward_input(*arrays, **window), for_x, zero_signs=False)
    assert_same(dilation2d_backward_filter(*arrays, **window), for_filter, zero_signs=False)


def check_all(x, f, grad_dtype="float32", layout="contiguous", erode=True, **window):
    arrays = on_device(x, layout), on_device(f, layout)
    want = reference.dilation(x, f, **window)
    assert_same(dilation2d(*arrays, **window), want, zero_signs=False)
    if erode:
        eroded = reference.erosion(x, f, **window)
        assert_same(erosion2d(*arrays, **window), eroded, zero_signs=False)
    check_gradients(x, f, want.shape, grad_dtype, layout, **window)


@pytest.mark.parametrize("case", golden_cases("dilation2d"))
def test_golden(case):
    got = dilation2d(*case["inputs"].values(), **case["args"])
    assert_close(got, case["outputs"]["out"], rtol=1e-6, atol=1e-6)


def two(strategy):
    return st.tuples(strategy, strategy)


@settings(max_examples=80)
@given(
    batch=st.sampled_from([(), (1,), (3,)]),
    size=two(st.integers(1, 12)),
    channels=st.integers(1, 5),
    taps=two(st.integers(1, 5)),
    strides=st.just((1, 1)) | two(st.integers(1, 4)),
    dilations=two(st.integers(1, 4)),
    padding=st.sampled_from(["same", "valid"]) | two(two(st.integers(0, 6))),
    dtype=st.sampled_from(["float32", "int8"]),
    layout=st.sampled_from(LAYOUTS),
)
def test_any_geometry(batch, size, channels, taps, strides, dilations, padding, dtype, layout):
    if padding != "same":
        size = np.maximum(size, np.subtract(taps, 1) * dilations).tolist()
    x = whole_numbers((*batch, *size, channels), dtype)
    f = whole_numbers((*taps, channels), dtype, seed=1)
    check_all(x, f, layout=layout, strides=strides, padding=padding, dilations=dilations)


@pytest.mark.parametrize("dtype", ["bool", *REALS])
def test_every_dtype_at_its_edges(dtype):
    edges, rng = edge_values(dtype), np.random.default_rng(0)
    x = rng.choice(edges, (2, 9, 11, len(edges)))
    f = np.stack([edges, edges, np.roll(edges, 1), edges]).reshape(2, 2, -1)
    check_all(x, f, "float32" if dtype == "bool" else dtype, padding=((2, 1), (1, 2)))


@pytest.mark.parametrize(
    ("shape", "taps", "dtype", "window"),
    [
        ((2, 37, 9, 32), (3, 3), "float32", {}),
        ((1, 7, 37, 96), (2, 4), "float32", {"padding": ((1, 0), (3, 5))}),
        ((131, 135, 1), (3, 2), "float32", {"padding": "valid"}),
        ((1, 75, 77, 3), (9, 1), "float16", {}),
        ((1, 13, 75, 64), (2, 2), "uint8", {"strides": 2, "dilations": (4, 2)}),
        ((1, 67, 63, 4), (2, 2), "float64", {"dilations": (2, 3)}),
        ((1, 167, 67, 3), (2, 9), "int16", {"strides": (2, 1), "dilations": (1, 3)}),
    ],
)
def test_tiled_kernels(shape, taps, dtype, window):
    x, f = whole_numbers(shape, dtype, most=9), whole_numbers((*taps, shape[-1]), dtype, seed=1)
    if x.dtype.kind == "f":
        x[..., ::5, ::3, :] = np.nan
    assert dilation2d(x, f, **window).size >= TUNED_SIZE
    check_all(x, f, dtype, "offset", erode=dtype == "uint8", **window)


@pytest.mark.parametrize("shape", [(1, 17, 19, 64), (1, 0, 19, 64)])
def test_the_largest_tiles(shape):
    x, pads = sample(shape, "float32"), ((12, 12), (3, 3))
    for size in 5, 7:
        f = sample((size, size, 64), "float32", seed=1)
        assert_same(dilation2d(x, f, padding=pads), reference.dilation(x, f, padding=pads))


@pytest.mark.parametrize(
    ("taps", "stride", "dtype"),
    [
        ((15, 17), 1, "float32"),
        ((16, 16), 1, "float32"),
        ((70, 61), 1, "float16"),
        ((2, MAX_TAPS + 3), 2, "float32"),
    ],
)
def test_large_windows(taps, stride, dtype):
    x = whole_numbers((taps[0] + 2, taps[1] + 3, 2), dtype, most=200)
    f = whole_numbers((*taps, 2), dtype, seed=1)
    f[-1, -1, 0] = 500
    check_all(x, f, dtype, strides=stride, padding=((1, 1), (1, 1)))


def test_a_window_with_no_usable_tap_gives_the_extreme_and_no_gradient():
    x, f = np.float32([[[np.nan], [1]]]), np.zeros((1, 1, 1), "float32")
    pads, grad = ((0, 0), (0, 1)), np.float32([[[2], [3], [4]]])
    assert_same(dilation2d(x, f, padding=pads), np.float32([[[-np.inf], [1], [-np.inf]]]))
    assert_same(erosion2d(x, f, padding=pads), np.float32([[[np.inf], [1], [np.inf]]]))
    assert_same(dilation2d_backward_input(grad, x, f, padding=pads), np.float32([[[0], [3]]]))
    assert_same(dilation2d_backward_filter(grad, x, f, padding=pads), np.float32([[[3]]]))


def test_integer_sums_saturate():
    x, f = np.uint8([[[250], [3]]]), np.uint8([[[10]]])
    assert_same(dilation2d(x, f), np.uint8([[[255], [13]]]))
    assert_same(erosion2d(x, f), np.uint8([[[240], [0]]]))


def test_a_tie_goes_to_the_first_tap():
    x, grad = np.zeros((2, 2, 1), "float32"), np.float32([[[5]]])
    x[0, 0] = -1
    want = np.float32([[[0], [5]], [[0], [0]]])
    assert_same(dilation2d_backward_input(grad, x, 0 * x, padding="valid"), want, zero_signs=False)
    assert_same(dilation2d_backward_filter(grad, x, 0 * x, padding="valid"), want, zero_signs=False)


def test_float16_sums_tie_after_rounding():
    x, f = np.float16([[[2048], [2048]]]), np.float16([[[0], [0.5]]])
    got = dilation2d_backward_input(np.float16([[[1]]]), x, f, padding="valid")
    assert_same(got, np.float16([[[1], [0]]]))


def test_an_infinite_gradient_reaches_only_its_winner():
    x, f = np.float32([[[1], [2]]]), np.zeros((1, 2, 1), "float32")
    for op in dilation2d_backward_input, dilation2d_backward_filter:
        got = op(np.float32([[[np.inf]]]), x, f, padding="valid")
        assert_same(got, np.float32([[[0], [np.inf]]]))


def test_erosion_is_the_dual_of_dilation():
    x, f = sample((2, 9, 8, 3), "float32"), sample((4, 3, 3), "float32", seed=1)
    assert_same(erosion2d(x, f, 2), -np.asarray(dilation2d(-x, f[::-1, ::-1], 2)))


def test_gradients_are_accurate_and_the_same_on_every_run():
    x, grad = (sample((2, 37, 9, 32), "float32", seed) for seed in (0, 1))
    f = sample((3, 3, 32), "float32", seed=2)
    ops = dilation2d_backward_input, dilation2d_backward_filter
    for op, want in zip(ops, reference.gradients(grad, x, f), strict=True):
        first = op(grad, x, f)
        assert_close(first, want, rtol=1e-5, atol=1e-4)
        for _ in range(3):
            assert_same(op(grad, x, f), np.asarray(first))


def test_float16_gradients_add_up_in_float32():
    ones = np.ones((60, 100, 1), "float16")
    assert_same(dilation2d_backward_filter(ones, ones, ones[:1, :1]), np.float16([[[6000]]]))


def test_dtypes_promote():
    x, f = sample((5, 6, 2), "uint8"), sample((2, 2, 2), "float32")
    assert_same(dilation2d(x, f), reference.dilation(x.astype("float32"), f))
    f = sample((2, 2, 2), "int8")
    assert_same(erosion2d(x, f), reference.erosion(x.astype("int16"), f.astype("int16")))


def test_broadcast_operands():
    x, f = sample((5, 6, 3), "float32"), sample((2, 3, 1), "float32")
    filters, ones = vk.broadcast_to(f, (2, 3, 3)), vk.broadcast_to(np.float32(1), x.shape)
    want = reference.gradients(np.asarray(ones), x, np.asarray(filters))
    assert_same(dilation2d_backward_input(ones, x, filters), want[0])
    assert_same(dilation2d_backward_filter(ones, x, filters), want[1])


@pytest.mark.parametrize(
    ("shape", "padding"),
    [
        ((0, 4, 4, 2), "same"),
        ((1, 0, 4, 2), "same"),
        ((4, 4, 0), "same"),
        ((2, 4, 2), "valid"),
        ((1, 0, 4, 2), ((2, 2), (1, 1))),
    ],
)
def test_empty_arrays(shape, padding):
    check_all(np.zeros(shape, "float32"), sample((3, 3, shape[-1]), "float32"), padding=padding)


@pytest.mark.parametrize(
    ("short", "long"),
    [(2, ((2, 2), (2, 2))), ([1, 2], ((1, 1), (2, 2))), (np.eye(2, dtype=int), ((1, 0), (0, 1)))],
)
def test_spellings_of_padding(short, long):
    x, f = sample((5, 6, 2), "float32"), sample((3, 3, 2), "float32")
    assert_same(dilation2d(x, f, padding=short), reference.dilation(x, f, padding=long))


def test_steps_far_longer_than_the_image():
    x, f = sample((5, 6, 2), "float32"), sample((3, 1, 2), "float32")
    check_all(x, f, strides=(1, 2**40), dilations=(2**29, 2**40))
    check_all(x, f, strides=(2**29, 1), padding=((2**29, 2**30), (0, 0)))


@pytest.mark.usefixtures("float32_rule")
@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"x": np.zeros((4, 4))}, ValueError, r"x must have shape .* not \(4, 4\)"),
        ({"filter": np.zeros((3, 3))}, ValueError, r"filter must have shape .* not \(3, 3\)"),
        ({"filter": np.zeros((0, 3, 3))}, ValueError, "filter must have shape"),
        ({"filter": np.zeros((3, 3, 4))}, ValueError, "filter has 4 channels but x has 3"),
        ({"filter": np.zeros((3, 3, 3), "complex64")}, TypeError, "dtype complex64"),
        ({"filter": np.zeros((3, 3, 3), "uint64")}, TypeError, "no integer dtype holds both"),
        ({"strides": 0}, ValueError, "strides must be 1 or 2 integers of at least 1"),
        ({"strides": (1, 2, 2, 1)}, ValueError, "strides must be 1 or 2 integers"),
        ({"dilations": 1.5}, TypeError, "dilations must hold integers"),
        ({"dilations": 2**31}, ValueError, "an axis has at most"),
        ({"dilations": 3, "padding": "valid"}, ValueError, "the window spans 7 cells"),
        ({"padding": "full"}, ValueError, "padding must be"),
        ({"padding": None}, TypeError, "padding must hold integers"),
        ({"padding": ((1, -1), (0, 0))}, ValueError, "padding must be .* at least 0"),
        ({"padding": (1, 1, 1, 1)}, ValueError, "padding needs an entry for each of 2 axes"),
    ],
)
def test_bad_arguments(changes, error, message):
    arguments = {"x": np.zeros((4, 4, 3), "int8"), "filter": np.zeros((3, 3, 3), "int8")} | changes
    for op in dilation2d, erosion2d:
        with pytest.raises(error, match=f"^{op.__name__}: {message}"):
            op(**arguments)
    for op in dilation2d_backward_input, dilation2d_backward_filter:
        with pytest.raises(error, match=f"^{op.__name__}: {message}"):
            op(np.zeros((4, 4, 3)), **arguments)


@pytest.mark.parametrize("op", [dilation2d_backward_input, dilation2d_backward_filter])
def test_bad_gradients(op):
    x, f = np.zeros((4, 4, 3), "float32"), np.zeros((3, 3, 3), "float32")
    with pytest.raises(ValueError, match=r"grad has shape \(4, 4, 3\) .* has \(2, 2, 3\)"):
        op(x, x, f, padding="valid")
    with pytest.raises(TypeError, match="grad must hold real numbers, not bool"):
        op(x > 0, x, f)


def test_needs_no_optional_feature():
    code = """
        from vkops.morphology import *
        x, f = np.float32([[[1], [2], [0]]]), np.zeros((1, 2, 1), "float32")
        y = dilation2d(x, f)
        for each in y, dilation2d_backward_input(y, x, f), dilation2d_backward_filter(y, x, f):
            print(*np.asarray(each).ravel().astype(int), end=";")
    """
    assert run_python(code, VKOPS_DISABLE="int64,float64") == "2 2 0;0 4 0;2 2;"
