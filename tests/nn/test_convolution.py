"""The convolution functions: shapes, options, layouts, gradients, fusion and errors."""

import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.nn.convolution_reference import FIRST, LAST, Convolution, laid_out, whole
from tests.support import assert_same, launches, sample
from vkops.nn import functional as F

PLAIN = Convolution((2, 5, 6, 6), (4, 5, 3, 3), padding=1)


def operands(conv, dtype="float32"):
    return [whole(shape, dtype, seed) for seed, shape in enumerate((conv.x, conv.w, conv.y))]


def test_filters_are_not_flipped_and_transposed_ones_are_spread():
    x, w = np.float32([[1, 2, 3, 4]]), np.float32([[[1, 10]]])
    assert F.conv1d(x, w).tolist() == [[21, 32, 43]]
    assert F.conv_transpose1d(x, w, stride=3).tolist() == [[1, 10, 0, 2, 20, 0, 3, 30, 0, 4, 40]]


def test_same_padding_puts_the_odd_cell_last():
    x, w = np.float32([[1, 2, 3, 4]]), np.float32([[[1, 10]]])
    assert F.conv1d(x, w, padding="same").tolist() == [[21, 32, 43, 4]]
    assert F.conv1d(x, w, padding="valid").tolist() == [[21, 32, 43]]


def test_output_padding_may_exceed_the_stride_under_a_dilation():
    x, w = vk.asarray([[1.0, 2.0]], requires_grad=True), np.float32([[[1, 10]]])
    y = F.conv_transpose1d(x, w, output_padding=2, dilation=3)
    assert y.tolist() == [[1, 2, 0, 10, 20, 0, 0]]
    y.backward(np.arange(7.0)[None])
    assert x.grad.tolist() == [[30, 41]]


@pytest.mark.parametrize("layout", [FIRST, LAST])
def test_results_and_gradients_lie_as_their_arrays_do(layout):
    values = operands(PLAIN)
    x, w = (laid_out(each, layout).detach().requires_grad_() for each in values[:2])
    y = PLAIN(x, w)
    y.backward(values[2])
    wanted = PLAIN.expected(*values)
    for got, want in zip((y, x.grad, w.grad), wanted, strict=True):
        assert_same(got.detach(), want.astype("float32"), zero_signs=False)
        assert got.strides == laid_out(want.astype("float32"), layout).strides


def test_channels_last_operands_are_read_in_place():
    x, w, _ = (laid_out(each, LAST) for each in operands(PLAIN))
    assert len(launches(PLAIN, x, w)) == 1


def test_bias_and_an_image_without_a_batch():
    x, w, g = operands(PLAIN)
    bias = vk.asarray([1.0, 2.0, 3.0, 4.0], "float32", requires_grad=True)
    y = PLAIN(x[0], w, bias)
    want = PLAIN.expected(x, w, g)[0][0] + np.arange(1, 5)[:, None, None]
    assert_same(y.detach(), want.astype("float32"), zero_signs=False)
    y.backward(g[0])
    assert_same(bias.grad, g[0].sum((1, 2)), zero_signs=False)


def test_operands_promote():
    x, w, g = operands(PLAIN)
    want = PLAIN.expected(x, w, g)[0].astype("float32")
    assert_same(PLAIN(x.astype("int8"), w), want, zero_signs=False)


def test_float16_is_rounded_once_after_the_bias():
    x, w = np.float16([[2048, 1]]), np.float16([[[1, 1]]])
    assert_same(F.conv1d(x, w, np.float16([1])), np.float16([[2050]]))


@pytest.mark.parametrize("transposed", [False, True])
def test_first_and_second_derivatives(transposed):
    conv = Convolution((2, 4, 8), (6, 2, 3), stride=2, padding=[(2, 1)], groups=2)
    images, outputs = (conv.y, 4) if transposed else (conv.x, 6)
    inputs = (sample(shape, "float64") for shape in (images, conv.w, outputs))
    check_gradients(conv.transposed if transposed else conv, *inputs, order=2)


def test_an_infinite_pixel_reaches_only_its_windows():
    x, w, _ = (np.abs(each) + 1 for each in operands(PLAIN))
    x[0, 0, 0, 0] = np.inf
    y = np.asarray(PLAIN(x, w))
    assert np.isposinf(y[0, :, :2, :2]).all()
    assert np.isfinite(y).sum() == y.size - 4 * 2 * 2


def test_empty_batches_and_channels():
    w = vk.ones((3, 2, 2), "float32").requires_grad_()
    y = F.conv1d(vk.ones((0, 2, 5), "float32"), w)
    assert y.shape == (0, 3, 4)
    y.sum().backward()
    assert_same(w.grad, np.zeros((3, 2, 2), "float32"))
    y = F.conv1d(vk.ones((1, 0, 3)), vk.ones((2, 0, 2)), [1.0, 2.0])
    assert y.tolist() == [[[1, 1], [2, 2]]]


@pytest.mark.parametrize(
    ("conv", "layout"),
    [
        (PLAIN, LAST),
        (Convolution((2, 8, 4, 4), (8, 8, 1, 1)), FIRST),
        (Convolution((2, 4, 5, 5), (4, 1, 3, 3), padding=1, groups=4), LAST),
    ],
)
def test_jit_folds_bias_residual_and_activation(conv, layout):
    @vk.jit
    def block(x, w, bias, residual):
        return vk.maximum(conv(x, w, bias) + residual, 0)

    x, w, residual = operands(conv)
    bias = whole(conv.w[0])
    arguments = (
        laid_out(x, layout),
        laid_out(w, layout),
        vk.asarray(bias),
        laid_out(residual, layout),
    )
    want = np.maximum(conv.expected(x, w, residual)[0] + bias[:, None, None] + residual, 0)
    assert_same(block(*arguments), want.astype("float32"), zero_signs=False)
    assert len(launches(block, *arguments)) == 1


X, W = (1, 4, 5, 5), (6, 4, 3, 3)


@pytest.mark.parametrize(
    ("name", "shapes", "options", "message"),
    [
        ("conv2d", [(5, 5), W], {}, "input needs 3 or 4 dimensions"),
        ("conv1d", [(4, 5), W], {}, "and weight 3"),
        ("conv2d", [(1, 3, 5, 5), W], {}, "takes 4 channels but input has 3"),
        ("conv2d", [X, W], {"groups": 4}, "groups must be positive and divide"),
        ("conv2d", [X, W], {"groups": 0}, "groups must be positive"),
        ("conv2d", [X, W, (4,)], {}, r"bias must have shape \(6,\)"),
        ("conv2d", [X, (6, 4, 0, 3)], {}, "axis is empty"),
        ("conv2d", [X, W], {"dilation": 3}, r"spans \(7, 7\) cells"),
        ("conv2d", [X, W], {"stride": 0}, "stride must be"),
        ("conv2d", [X, W], {"dilation": (1, 1, 1)}, "dilation must be"),
        ("conv2d", [X, W], {"padding": -1}, "none negative"),
        ("conv2d", [X, W], {"padding": [(1, 1, 1), 1]}, "pairs"),
        ("conv2d", [X, W], {"padding": "full"}, "'same', 'valid'"),
        ("conv2d", [X, W], {"padding": "same", "stride": 2}, "stride of 1"),
        ("conv2d", [X, W], {"padding": 2**31}, "at most"),
        ("conv_transpose2d", [X, W], {}, "takes 6 channels but input has 4"),
        ("conv_transpose2d", [X, (4, 6, 3, 3)], {"padding": "same"}, "padding must be"),
        ("conv_transpose2d", [X, (4, 6, 3, 3)], {"padding": 4}, "leaves nothing"),
        ("conv_transpose2d", [X, (4, 6, 3, 3)], {"output_padding": 1}, "less than the stride"),
    ],
)
def test_bad_arguments(name, shapes, options, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        getattr(F, name)(*map(vk.empty, shapes), **options)


@pytest.mark.parametrize("option", ["stride", "padding", "output_padding", "dilation"])
def test_an_option_that_is_no_integer_is_named(option):
    with pytest.raises(TypeError, match=f"conv_transpose2d: {option} must hold integers"):
        F.conv_transpose2d(vk.empty(X), vk.empty((4, 6, 3, 3)), **{option: 1.5})


@pytest.mark.parametrize("dtype", ["int32", "complex64"])
def test_other_dtypes_are_refused(dtype):
    with pytest.raises(TypeError, match="conv2d: expected real floats"):
        F.conv2d(vk.empty(X, dtype), vk.empty(W, dtype))
