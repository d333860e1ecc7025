"""Ops that work out positions or counts, at the ties where floats could fall either way."""

import math
from fractions import Fraction

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from tests.onnx.models import agrees, assert_near, expected, model
from tests.support import sample
from vkops.onnx import InferenceSession

HALF = Fraction(1, 2)
SIZES = [(10, 6), (10, 7), (10, 11), (14, 46), (20, 12), (20, 26), (26, 22), (30, 42), (2, 82)]
ROUNDINGS = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round_prefer_floor": lambda place: math.ceil(place - HALF),
    "round_prefer_ceil": lambda place: math.floor(place + HALF),
}
MAPPINGS = {
    "asymmetric": lambda i, old, new: Fraction(i * old, new),
    "half_pixel": lambda i, old, new: (i + HALF) * old / new - HALF,
    "half_pixel_symmetric": lambda i, old, new: (i + HALF) * old / new - HALF,
    "pytorch_half_pixel": lambda i, old, new: (i + HALF) * old / new - HALF,
    "tf_half_pixel_for_nn": lambda i, old, new: (i + HALF) * old / new,
    "align_corners": lambda i, old, new: Fraction(i * (old - 1), new - 1),
    "tf_crop_and_resize": lambda i, old, new: Fraction(i * (old - 1), new - 1),
}


def resize(mapping, rounding, inputs):
    options = f'coordinate_transformation_mode = "{mapping}", nearest_mode = "{rounding}"'
    kind = "int64" if inputs.count(",") == 3 else "float"
    text = f"g (float[1, 1, 1, n] x, {kind}[4] s) => (y) {{ y = Resize<{options}>({inputs}) }}"
    return model(text, 19)


def row(length):
    return np.arange(length, dtype="float32").reshape(1, 1, 1, length)


@pytest.mark.parametrize("mapping", MAPPINGS)
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_nearest_neighbours_by_sizes_are_exact(mapping, rounding):
    session = InferenceSession(resize(mapping, rounding, "x, , , s"))
    for old, new in SIZES:
        (got,) = session.run(None, {"x": row(old), "s": [1, 1, 1, new]})
        want = [ROUNDINGS[rounding](MAPPINGS[mapping](i, old, new)) for i in range(new)]
        assert got.ravel().tolist() == np.clip(want, 0, old - 1).tolist()


@pytest.mark.parametrize("mapping", ["asymmetric", "half_pixel", "align_corners"])
@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_nearest_neighbours_by_scales_are_those_of_onnx_runtime(mapping, rounding):
    session = InferenceSession(data := resize(mapping, rounding, "x, , s"))
    for old, new in SIZES:
        feeds = {"x": row(old), "s": np.array([1, 1, 1, new / old], "float32")}
        assert_near(session.run(None, feeds), expected(data, feeds), 0)


def test_a_size_that_keeps_the_aspect_ratio_rounds_its_tie_up():
    text = """g (float[22, 11] x) => (y) {
        y = Resize<keep_aspect_ratio_policy = "not_larger">(x, , , sizes) }"""
    session = InferenceSession(model(text, sizes=[15, 15]))
    assert session.run(None, {"x": np.ones((22, 11), "float32")})[0].shape == (15, 8)


def test_range_has_the_length_that_onnx_runtime_gives():
    data = model("g (float a, float b, float c) => (y) { y = Range(a, b, c) }")
    session = InferenceSession(data)
    for start, step, count in [
        (0, 0.1, 3),
        (0, 0.01, 7),
        (0.1, 0.7, 9),
        (-1, 0.3, 90),
        (0, 0.7, 70),
    ]:
        ends = zip("abc", (start, start + count * step, step), strict=True)
        feeds = {name: np.array(value, "float32") for name, value in ends}
        assert_near(session.run(None, feeds), expected(data, feeds))


@pytest.mark.parametrize("align", [0, 1])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_grid_sample_halfway_between_pixels(align, padding):
    options = f'align_corners = {align}, mode = "nearest", padding_mode = "{padding}"'
    text = f"""g (float[1, 1, 1, 7] x, float[1, 1, n, 2] at) => (y) {{
        y = GridSample<{options}>(x, at) }}"""
    places = np.arange(-14, 21, 0.5)
    units = places / 3 - 1 if align else (2 * places + 1) / 7 - 1
    grid = np.stack([units, 0 * units], -1).astype("float32")[None, None]
    agrees(model(text, 20), {"x": row(7) + 1, "at": grid}, tolerance=0)


def test_roi_align_counts_the_samples_of_whole_bins():
    text = """g (float[1, 1, 40, 40] x, float[n, 4] rois, int64[n] images) => (y) {
        y = RoiAlign<output_height = 7, output_width = 3, spatial_scale = 0.1>(x, rois, images) }"""
    rng = np.random.default_rng(0)
    corners = 5 * rng.integers(-3, 20, (50, 2))
    rois = np.hstack([corners, corners + rng.integers(0, 4, (50, 2)) * [30, 70]]).astype("float32")
    feeds = {"x": sample((1, 1, 40, 40), "float32"), "rois": rois, "images": np.zeros(50, "int64")}
    assert_near(InferenceSession(model(text)).run(None, feeds), expected(model(text), feeds))


@pytest.mark.parametrize("align", [0, 1])
def test_affine_grid_takes_a_batch_of_one(align):
    text = f"g (float[1, 2, 3] t) => (y) {{ y = AffineGrid<align_corners = {align}>(t, size) }}"
    data, feeds = model(text, 20, size=[1, 1, 3, 7]), {"t": sample((1, 2, 3), "float32")}
    assert_near(InferenceSession(data).run(None, feeds), ReferenceEvaluator(data).run(None, feeds))
