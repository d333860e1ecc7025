"""Interpolation and the spline filters, against SciPy."""

import numpy as np
import pytest
import scipy.ndimage

import vkops as vk
from tests.gradients import check_gradients
from tests.support import LAYOUTS, assert_close, assert_same, on_device, sample, split_launches
from vkops import ndimage

MODES = ["constant", "grid-constant", "nearest", "mirror", "reflect", "grid-mirror", "wrap"]
MODES += ["grid-wrap"]
# SciPy 1.17 starts its recursion wrongly in "reflect", which shows in lines shorter than this.
LONG = 24
SHEAR = [[0.9, 0.3], [-0.2, 1.1]]
# Halves, thirds and right angles put many samples on a tie or on an edge.
MOVES = [
    ("shift", [0.5, -7.5]),
    ("shift", [-301.3, 0]),
    ("zoom", [1.7, 1]),
    ("zoom", 4 / 3),
    ("rotate", 90),
    ("rotate", 45),
    ("rotate", -150, (0, 1), False),
    ("affine_transform", [-1 / 3, 0.7], [5, -2.1]),
    ("affine_transform", np.round(np.multiply(SHEAR, 3), 1), -20.5),
]


def agree(name, x, *args, layout="contiguous", **options):
    """A float is within a few roundings of the largest value, and an integer is the same."""
    want = getattr(scipy.ndimage, name)(x, *args, **options)
    got = getattr(ndimage, name)(on_device(x, layout), *args, **options)
    if want.dtype.kind in "fc" and (options.get("order", 3) or want.dtype != x.dtype):
        largest = np.abs(want[np.isfinite(want)]).max(initial=0)
        assert_close(got, want, rtol=0, atol=40 * np.finfo(want.dtype).eps * largest)
    else:
        assert_same(got, want.view("uint8") != 0 if want.dtype == bool else want, zero_signs=False)


def quarters(shape, reach, dtype="float64"):
    """Coordinates, of which half are on a cell or midway between two."""
    return (np.random.default_rng(1).integers(-4 * reach, 4 * reach, shape) / 4).astype(dtype)


@pytest.mark.parametrize("order", range(6))
def test_each_mode_goes_on_past_the_edges(order):
    for mode in MODES:
        for size in [LONG] if order > 1 and mode in ("reflect", "grid-mirror") else [1, 2, 5, LONG]:
            x, places = sample(size, "float64"), quarters((1, 400), 3 * size)
            for prefilter in True, False:
                options = {"order": order, "mode": mode, "cval": 2.5, "prefilter": prefilter}
                agree("map_coordinates", x, places, **options)


@pytest.mark.parametrize(
    ("shape", "order", "dtype"),
    [
        ((LONG, 29), 0, "int32"),
        ((LONG, 29), 1, "uint8"),
        ((LONG, 29), 3, "float32"),
        ((135, 150), 0, "float32"),
        ((135, 150), 1, "float32"),
        pytest.param((135, 150), 4, "float32", marks=pytest.mark.slow),
        pytest.param((135, 150), 3, "float32", marks=pytest.mark.slow),
        pytest.param((135, 150), 1, "int16", marks=pytest.mark.slow),
    ],
)
def test_ties_and_edges_fall_as_in_scipy(shape, order, dtype):
    x = sample(shape, dtype)
    for turn, (name, *args) in enumerate(MOVES):
        # On a large image the other modes take turns.
        for mode in MODES if x.size < 1000 else [MODES[0], MODES[1 + turn % 7]]:
            agree(name, x, *args, order=order, mode=mode, cval=-1.5)
    agree("zoom", x, (1.5, 2.2), order=order, mode="grid-constant", grid_mode=True)
    for coordinates in "float32", "float64":
        agree("map_coordinates", x, quarters((2, *shape), 200, coordinates), order=order)


def test_the_last_cell_of_a_zoom_is_inside_when_scipy_s_is():
    x = np.ones(28, "float32")
    for samples in range(180, 200):
        agree("zoom", x, samples / 28, order=1)


@pytest.mark.slow
def test_positions_far_along_a_line_keep_their_fractions():
    x = sample(300_000, "float32")
    agree("zoom", x, 1.1, order=1)
    agree("shift", x, 1000.3, mode="mirror")


def test_coordinates_within_a_rounding_of_a_threshold():
    x, thresholds = sample(6, "float32"), np.arange(-12, 12, 0.5)
    places = np.concatenate([np.nextafter(thresholds, way) for way in (-20, 20)])
    for mode in MODES:
        agree("map_coordinates", x, places[abs(places) > 0.1][None], order=0, mode=mode)
    agree("map_coordinates", x, [[-1e-300, 1e-300, np.nextafter(5, 6)]], order=0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_wild_positions_read_nothing_outside(dtype):
    x = sample(7, "float32")
    huge = np.array([[2.0**29, 2.0**30, 3e9, -3e9, 7e15, -(2.0**31), 2.0**32]], dtype)
    lost = np.array([[np.nan, np.inf, -np.inf, 1e30, -1e30]], dtype)
    for mode in MODES:
        agree("map_coordinates", x, huge, order=1, mode=mode, cval=9)
        want = {"nearest": [np.nan] * 3 + [x[-1], x[0]], "grid-constant": [np.nan] * 3 + [9, 9]}
        got = ndimage.map_coordinates(x, lost, order=1, mode=mode, cval=9)
        assert_same(got, np.array(want.get(mode, [9] * 5), "float32"))
    image = sample((135, 150), "float32")
    agree("affine_transform", image, [[1e9, 0], [0.5, 1]], order=1, mode="grid-wrap")
    assert (ndimage.shift(image, np.nan, order=1, cval=9) == 9).all()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_batches_channels_and_strides(layout):
    x = sample((3, 9, 2, 8, 3), "float32")
    agree("rotate", x, 20, (3, 1), order=1, layout=layout)
    agree("rotate", x, 20, (-1, 0), order=1, layout=layout)
    agree("zoom", x, (1, 2, 1, 0.7, 1), layout=layout)


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["contiguous", "reversed"])
def test_large_volumes_and_colour_images(layout):
    matrix = np.eye(3) + sample((3, 3), "float64") / 20
    for order in 1, 3:
        x = sample((20, 35, 30), "float32")
        agree("affine_transform", x, matrix, -1.5, order=order, layout=layout)
    agree("rotate", sample((70, 90, 3), "float32"), 30, order=1, layout=layout)
    with split_launches():
        agree("zoom", x, 1.3, order=1)


def test_matrices_of_each_shape():
    x, rows = sample((6, 7), "float64"), np.c_[SHEAR, [0.5, -1]]
    for matrix in rows, np.r_[rows, [[0, 0, 1]]]:
        agree("affine_transform", x, matrix, 99, (4, 9), order=1)
        got = ndimage.affine_transform(x, vk.asarray(matrix), order=1)
        assert_same(got, scipy.ndimage.affine_transform(x, matrix, order=1), zero_signs=False)
    agree("affine_transform", x, [[0.5], [0.75]], 1, (8,), order=1)
    agree("affine_transform", x[0], [[0.5, 0.25, 1]], 1, (2, 3, 4), order=1)
    assert_same(ndimage.affine_transform(x, [0, 1], [2, 0], order=1), x[[2] * 6])


@pytest.mark.slow
def test_a_sample_of_more_taps_than_a_launch_takes():
    x, places = sample((3,) * 6, "float32"), abs(quarters((6, 9), 2)) + 0.1
    agree("map_coordinates", x, places, prefilter=False)


@pytest.mark.parametrize(
    ("dtype", "output"),
    [
        ("int8", None),
        ("float64", "uint16"),
        ("bool", None),
        ("int64", "float32"),
        ("complex64", None),
    ],
)
def test_results_are_rounded_and_clamped(dtype, output):
    x = sample(40, dtype) * (30_000 if dtype == "float64" else True)
    cval = 1 + 2j if x.dtype.kind == "c" else 200.5
    for order in (0, 1) if dtype == "bool" else (0, 1, 3):
        agree("shift", x, 2.3 if order > 1 else 2.5, output=output, order=order, cval=cval)


@pytest.mark.parametrize("dtype", [vk.float16, vk.bfloat16])
def test_narrow_floats_are_rounded_once(dtype):
    x = vk.asarray(sample(40, "float32"), dtype)
    want = ndimage.shift(x.astype("float32"), 2.3, order=1).astype(dtype)
    assert_same(ndimage.shift(x, 2.3, order=1), np.asarray(want))


@pytest.mark.parametrize("scale", [1e-30, 1.5e38])
def test_coefficients_neither_overflow_nor_underflow(scale):
    x = (np.indices((LONG, 29)).sum(0) % 2 * 2 - 1).astype("float32") * np.float32(scale)
    agree("shift", x, 0.1, mode="mirror")


def test_nan_spreads_as_in_scipy():
    x = sample((2, LONG, 99), "float32")
    x[0, 3, 4] = np.nan
    agree("rotate", x, 20, (1, 2))
    agree("shift", x[0], (0, 1), order=1)
    agree("spline_filter1d", x, output="float32")


@pytest.mark.parametrize("order", [2, 3, 4, 5])
def test_spline_filters(order):
    x = sample((LONG, 130), "float64")
    for mode in MODES:
        agree("spline_filter", x, order=order, mode=mode)
    agree("spline_filter1d", x[:2], order=order, axis=0, mode="grid-wrap")
    # The spline passes through the values, however short the line.
    assert_close(ndimage.shift(x[0, :3], 0, order=order, mode="reflect"), x[0, :3], rtol=1e-13)


def test_the_spline_filters_default_dtype(request):
    x = sample(9, "float32")
    assert ndimage.spline_filter1d(x, 1).dtype == "float64"
    request.getfixturevalue("float32_rule")
    assert ndimage.spline_filter1d(x, 1).dtype == "float32"
    assert ndimage.spline_filter1d(x, 1, output=np.float64).dtype == "float64"


def test_outputs_and_empty_arrays():
    x = sample((6, 7), "float64")
    given = vk.asarray(x)
    assert ndimage.shift(given, 1.5, given, 1) is given
    assert_same(given, scipy.ndimage.shift(x, 1.5, order=1), zero_signs=False)
    assert not vk.shares_memory(ndimage.zoom(given, 1), given)
    agree("shift", x > 0, 1.4, output="float64", mode="grid-constant", cval=0.7)
    agree("zoom", x[:0], 2)
    agree("zoom", x, 0.01, order=1)
    agree("map_coordinates", x, np.zeros((2, 0, 3)), order=1)
    agree("map_coordinates", x[:0], [[0], [0]], order=1, cval=3)


@pytest.mark.parametrize("order", [pytest.param(1, marks=pytest.mark.slow), 3])
def test_gradients_for_the_image_and_the_coordinates(order):
    x, places = sample((5, 6), "float64"), 2 + sample((2, 40), "float64", 1)
    for mode in MODES:
        options = {"order": order, "mode": mode, "cval": 1.5}
        check_gradients(lambda *a, o=options: ndimage.map_coordinates(*a, **o), x, places)


@pytest.mark.slow
def test_gradients_for_what_moves_the_grid():
    x, options = sample((5, 6), "float64"), {"mode": "mirror"}
    check_gradients(lambda *a: ndimage.affine_transform(*a, **options), x, SHEAR, [0.3, -0.4])
    check_gradients(lambda *a: ndimage.affine_transform(*a, **options), x, [0.7, 0], 0.3)
    check_gradients(lambda *a: ndimage.shift(*a, **options), x * (1 + 2j), [0.3, -1.4])
    planes = sample((2, 5, 6, 3), "float64")
    check_gradients(lambda *a: ndimage.rotate(*a, (1, 2), False, **options), planes, 100.0)
    check_gradients(lambda x: ndimage.spline_filter(x), x, order=2)


def test_float32_gradients_are_scipy_s_differences(monkeypatch):
    def loss(library, x, by):
        return (library.shift(x, by) * weights).sum()

    monkeypatch.setattr("vkops._kernels.interpolation.primitive.TERMS_PER_SCATTER", 200)
    x, weights, by = sample((6, 7), "float64"), sample((6, 7), "float32", 1), np.array([0.25, -1.5])
    got = vk.grad(loss, (1, 2))(ndimage, vk.asarray(x, "float32"), vk.asarray(by, "float32"))
    cells = [loss(scipy.ndimage, cell, by) for cell in np.eye(x.size).reshape(-1, *x.shape)]
    steps = [[loss(scipy.ndimage, x, by + h) for h in np.eye(2) * way] for way in (1e-6, -1e-6)]
    assert_close(got[0].ravel(), np.float32(cells), rtol=1e-5, atol=1e-4)
    assert_close(got[1], np.float32(np.subtract(*steps) / 2e-6), rtol=1e-5, atol=1e-4)


def test_a_homogeneous_matrix_on_the_device_has_a_gradient_under_jit():
    x, matrix = vk.asarray(sample((6, 7), "float32")), vk.eye(3, dtype="float32")
    matrix[:2] += 0.1
    gradient = vk.jit(vk.grad(lambda matrix: ndimage.affine_transform(x, matrix).sum()))
    assert_close(gradient(matrix)[:2], np.asarray(gradient(matrix[:2])), rtol=1e-5)


def test_a_new_angle_or_shift_needs_no_new_trace():
    def move(library, x, angle, by):
        turned = library.rotate(x, angle, reshape=False, order=1, cval=by)
        return library.affine_transform(library.shift(turned, (by, 1), order=1), [by, 1], order=1)

    x, jitted = sample((LONG, 29), "float64"), vk.jit(lambda *args: move(ndimage, *args))
    for args in (30.0, 0.5), (90.0, 1.25), (-7.5, 2.0):
        want = move(scipy.ndimage, x, *args)
        assert_close(jitted(vk.asarray(x), *args), want, rtol=0, atol=1e-13)
    assert jitted.cache_info().traces == 1
    grown = vk.jit(lambda x, angle: ndimage.rotate(x, angle, order=0))
    for angle in 10.0, 45.0:
        assert_same(grown(vk.asarray(x), angle), scipy.ndimage.rotate(x, angle, order=0))


@pytest.mark.parametrize(
    ("name", "args", "options", "error"),
    [
        ("shift", [1], {"order": 6}, RuntimeError),
        ("shift", [1], {"mode": "edge"}, RuntimeError),
        ("shift", [[1, 2, 3]], {}, RuntimeError),
        ("zoom", [2], {"output": np.empty((3, 4))}, RuntimeError),
        ("zoom", [-1], {}, ValueError),
        ("rotate", [1, (0, 2)], {}, ValueError),
        ("rotate", [1, (0, 0.5)], {}, ValueError),
        ("map_coordinates", [[1, 2]], {}, RuntimeError),
        ("map_coordinates", [[[1j], [2]]], {}, TypeError),
        ("affine_transform", [np.ones((3, 3))], {}, ValueError),
        ("affine_transform", [np.ones((3, 2))], {}, RuntimeError),
        ("affine_transform", [2], {}, RuntimeError),
        ("spline_filter", [1], {}, RuntimeError),
        ("spline_filter1d", [3, 2], {}, np.exceptions.AxisError),
    ],
)
def test_bad_arguments_raise_as_in_scipy(name, args, options, error):
    for library in scipy.ndimage, ndimage:
        with pytest.raises(error):
            getattr(library, name)(np.ones((3, 4)), *args, **options)


def test_what_is_refused_or_warned_of():
    x = vk.ones((3, 4))
    with pytest.raises(ValueError, match="last row"):
        np.asarray(ndimage.affine_transform(x, vk.ones((3, 3)), order=1))
    with pytest.raises(ValueError, match="lower the order"):
        ndimage.shift(vk.ones((2,) * 8), 0.5, order=5)
    with pytest.raises(RuntimeError, match="NumPy output is not differentiable"):
        vk.grad(lambda x: ndimage.shift(x, 0.5, np.zeros(x.shape), 1).sum())(x)
    with pytest.warns(UserWarning, match="grid-constant"):
        ndimage.zoom(x, 2, order=1, grid_mode=True)
