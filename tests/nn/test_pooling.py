import itertools

import numpy as np
import pytest

import vkops as vk
from tests.gradients import check_gradients
from tests.support import LAYOUTS, assert_close, assert_same, launches, on_device, sample
from vkops.nn import functional as F


def channels_last(values):
    return vk.moveaxis(vk.asarray(np.moveaxis(values, 1, -1).copy()), -1, 1)


def sliding(size, taps, stride, dilation, before, after, ceil_mode=False):
    """Each window's positions within the padded axis."""
    last = size + after - (taps - 1) * dilation - 1
    starts = list(range(-before, last + 1, stride))
    if ceil_mode and starts[-1] < last and starts[-1] + stride < size:
        starts.append(starts[-1] + stride)
    return [range(s, size + after, dilation)[:taps] for s in starts]


def adaptive(size, count):
    return [range(i * size // count, -(-(i + 1) * size // count)) for i in range(count)]


def boxes(x, axes):
    """Each window's place, the numbers of its cells, and its size with the padding."""
    sizes = x.shape[2:]
    for place in np.ndindex(*map(len, axes)):
        sides = [axis[i] for axis, i in zip(axes, place, strict=True)]
        inside = [[p for p in side if 0 <= p < n] for side, n in zip(sides, sizes, strict=True)]
        cells = np.ravel_multi_index(np.ix_(*inside), sizes).ravel()
        yield (..., *place), cells, np.prod([len(side) for side in sides])


def maxima(x, axes):
    flat, winners = x.reshape(*x.shape[:2], -1), np.empty((*x.shape[:2], *map(len, axes)), int)
    for place, cells, _ in boxes(x, axes):
        seen = flat[..., cells]
        last_nan = cells[::-1][np.isnan(seen)[..., ::-1].argmax(-1)]
        winners[place] = np.where(np.isnan(seen).any(-1), last_nan, cells[seen.argmax(-1)])
    values = np.take_along_axis(flat, winners.reshape(*x.shape[:2], -1), -1)
    return values.reshape(winners.shape), winners


def means(x, axes, count_padding=True):
    flat, result = x.reshape(*x.shape[:2], -1), np.empty((*x.shape[:2], *map(len, axes)), x.dtype)
    for place, cells, padded in boxes(x, axes):
        result[place] = flat[..., cells].sum(-1, "float64") / (
            padded if count_padding else len(cells)
        )
    return result


# The spatial shape, then for each axis the taps, stride, dilation and padding, then `ceil_mode`.
WINDOWS = [
    ((11,), (3,), (2,), (3,), ((2, 1),), True),
    ((9, 8), (3, 3), (2, 2), (1, 1), ((1, 1), (1, 1)), True),
    ((5, 13), (2, 3), (2, 4), (1, 2), ((1, 1), (0, 2)), True),
    ((4, 5, 6), (4, 2, 3), (1, 3, 1), (1, 1, 2), ((0, 0), (1, 0), (1, 1)), False),
]


def windows_of(sizes, taps, strides, dilations, padding, ceil_mode):
    axes = zip(sizes, taps, strides, dilations, *zip(*padding, strict=True), strict=True)
    arguments = {"kernel_size": taps, "stride": strides, "dilation": dilations, "padding": padding}
    return [sliding(*axis, ceil_mode) for axis in axes], arguments | {"ceil_mode": ceil_mode}


def with_ties_and_specials(shape, dtype="float32"):
    x = np.round(sample(shape, dtype))
    x.flat[::37], x.flat[3::41], x[0, 0] = np.nan, np.inf, -np.inf
    return x


@pytest.mark.parametrize("window", WINDOWS)
def test_max_pool_takes_the_first_maximum_or_the_last_nan(window):
    x, (axes, arguments) = with_ties_and_specials((2, 3, *window[0])), windows_of(*window)
    pool, want = getattr(F, f"max_pool{len(axes)}d"), maxima(x, axes)
    for given in x, channels_last(x):
        values, indices = pool(given, return_indices=True, **arguments)
        assert_same(values, want[0])
        assert_same(indices, want[1])


@pytest.mark.parametrize("window", WINDOWS)
def test_avg_pool_counts_the_padding_if_asked_and_never_the_overhang(window):
    x, (axes, arguments) = sample((2, 3, *window[0]), "float32"), windows_of(*window)
    pool = getattr(F, f"avg_pool{len(axes)}d")
    for given, count in itertools.product((x, channels_last(x)), (True, False)):
        got = pool(given, count_include_pad=count, **arguments)
        assert_close(got, means(x, axes, count), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("window", WINDOWS)
def test_gradients(window):
    x, (axes, arguments) = sample((1, 2, *window[0]), "float64"), windows_of(*window)
    maximum, average = (getattr(F, f"{kind}_pool{len(axes)}d") for kind in ("max", "avg"))
    check_gradients(
        lambda x: maximum(x, **arguments) * average(x, count_include_pad=False, **arguments),
        x,
        order=2 if len(axes) == 2 else 1,
        directions=1,
    )


def test_divisor_override():
    x = np.arange(8.0).reshape(1, 2, 4)
    assert_same(F.avg_pool2d(x, 2, divisor_override=-2), np.array([[[-5.0, -9.0]]]))
    assert_same(F.avg_pool2d(x, (2, 4), divisor_override=1), np.array([[[28.0]]]))
    check_gradients(lambda x: F.avg_pool2d(x, 2, divisor_override=-2), x)


@pytest.mark.parametrize("counts", [(3, 4), (9, 1), (None, 25), (1, 1)])
def test_adaptive_windows(counts):
    x = sample((2, 3, 7, 10), "float64")
    axes = [adaptive(n, count or n) for n, count in zip(x.shape[2:], counts, strict=True)]
    assert_close(F.adaptive_avg_pool2d(x, counts), means(x, axes), rtol=1e-13)
    for got, want in zip(F.adaptive_max_pool2d(x, counts, True), maxima(x, axes), strict=True):
        assert_same(got, want)
    check_gradients(
        lambda x: F.adaptive_avg_pool2d(x, counts) + F.adaptive_max_pool2d(x, counts), x
    )


def test_adaptive_pooling_in_one_and_three_dimensions():
    x = sample((1, 2, 3, 4, 5), "float32")
    axes = [adaptive(n, 2) for n in x.shape[2:]]
    assert_close(F.adaptive_avg_pool3d(x[0], 2), means(x, axes)[0], rtol=1e-5)
    assert_same(F.adaptive_max_pool3d(x, 1), x.max((2, 3, 4), keepdims=True))
    assert_same(F.adaptive_max_pool1d(x[0, 0], 1), x[0, 0].max(-1, keepdims=True))


def test_adaptive_bounds_whose_products_pass_32_bits():
    size, count = 100_003, 70_001
    ends = np.arange(count + 1) * size
    middles = (ends[:-1] // count + -(-ends[1:] // count) - 1) / 2
    got = F.adaptive_avg_pool1d(np.arange(size, dtype="float32")[None], count)
    assert_same(got, middles.astype("float32")[None])


def test_windows_too_large_for_one_invocation():
    x = np.round(sample((1, 4, 140_001), "float32"))
    x[0, 0, [5, 77, 90_000]], x[0, 1] = np.nan, -np.inf
    axes = [adaptive(x.shape[2], 2)]
    for got, want in zip(F.adaptive_max_pool1d(x, 2, True), maxima(x, axes), strict=True):
        assert_same(got, want)
    assert_close(F.adaptive_avg_pool1d(x, 2), means(x, axes), rtol=1e-5, atol=1e-7)
    spread = vk.grad(lambda x: F.adaptive_avg_pool1d(x, 140_000).sum())(vk.ones((1, 2), "float32"))
    assert_same(spread, np.full((1, 2), 70_000, "float32"))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_channels_last_is_read_in_place_and_kept(dtype):
    x = np.round(sample((2, 64, 23, 24), dtype) * 4)
    axes, given = [sliding(n, 3, 2, 1, 1, 1) for n in x.shape[2:]], channels_last(x)
    want, winners = maxima(x, axes)
    assert launches(F.avg_pool2d, given, 3, 2, 1)[0].startswith("pooling/")
    assert_close(F.avg_pool2d(given, 3, 2, 1), means(x, axes), rtol=np.finfo(dtype).eps)
    assert_same(F.max_pool2d(given, 3, 2, 1, return_indices=True)[1], winners)
    y = F.max_pool2d(given.requires_grad_(), 3, 2, 1)
    assert_same(y.detach(), want)
    y.backward(vk.ones(y.shape, dtype))
    planes = np.arange(128).reshape(2, 64, 1, 1) * x[0, 0].size
    wins = np.bincount((planes + winners).ravel(), minlength=x.size)
    assert_same(given.grad, wins.reshape(x.shape).astype(dtype))
    assert y.strides[1] == given.grad.strides[1] == y.itemsize


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_strides(layout):
    x = with_ties_and_specials((2, 3, 4, 6))
    want = x.reshape(2, 3, 2, 2, 3, 2).max((3, 5))
    assert_same(F.max_pool2d(on_device(x, layout), 2), want, zero_signs=False)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_max_pool_of_bytes(dtype):
    x = sample((2, 3, 8), dtype)
    padded = np.pad(x, ((0, 0), (0, 0), (2, 0)), constant_values=np.iinfo(dtype).min)
    assert_same(F.max_pool1d(x, 2, padding=[(2, 0)]), padded.reshape(2, 3, 5, 2).max(-1))


def test_a_window_with_only_padding():
    x = vk.asarray([[1.0, 2.0]], requires_grad=True)
    values, indices = F.max_pool1d(x, 2, padding=[(2, 0)], return_indices=True)
    averages = F.avg_pool1d(x, 2, padding=[(2, 0)], count_include_pad=False)
    (values + averages).sum().backward()
    assert (values.tolist(), indices.tolist()) == ([[-np.inf, 2]], [[-1, 1]])
    assert (averages.tolist(), x.grad.tolist()) == ([[0, 1.5]], [[0.5, 1.5]])


def test_empty_batches_and_results():
    assert F.max_pool2d(vk.ones((0, 3, 4, 4)), 2, return_indices=True)[1].shape == (0, 3, 2, 2)
    gradient = vk.grad(lambda x: F.adaptive_avg_pool2d(x, (0, 2)).sum())(vk.ones((3, 4, 4)))
    assert_same(gradient, np.zeros((3, 4, 4)))


def test_under_jit():
    gradient = vk.grad(lambda x: (F.max_pool2d(x, 2) * F.avg_pool2d(x, 2)).sum())
    jitted = vk.jit(gradient)
    for seed in range(2):
        x = vk.asarray(sample((2, 3, 4, 6), "float32", seed))
        assert_same(jitted(x), np.asarray(gradient(x)))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: F.max_pool2d(x[0, 0], 2), ValueError, r"max_pool2d: .*\(N, C, H, W\).*\(4, 5\)"),
        (lambda x: F.max_pool2d(x[..., :0], 1), ValueError, "H, W > 0"),
        (lambda x: F.max_pool2d(x, 5), ValueError, "spans 5 cells but the axis has 4"),
        (lambda x: F.max_pool2d(x, (1, 2, 3)), ValueError, "kernel_size must be 1 or 2 integers"),
        (lambda x: F.max_pool2d(x, 2, 0), ValueError, "stride"),
        (lambda x: F.max_pool2d(x, 2.0), TypeError, "kernel_size must hold integers"),
        (lambda x: F.max_pool2d(x, 2, padding=2), ValueError, "at most half"),
        (lambda x: F.max_pool2d(x, 2, padding=[(1, 1)]), ValueError, "each of 2 axes"),
        (lambda x: F.max_pool2d(x, 2, 2**40, [(2**32, 0)] * 2), ValueError, "at most"),
        (lambda x: F.max_pool2d(x.astype("int32"), 2), TypeError, "int32"),
        (lambda x: F.avg_pool2d(x.astype("uint8"), 2), TypeError, "uint8"),
        (lambda x: F.avg_pool2d(x, 2, divisor_override=0), ValueError, "divisor_override"),
        (lambda x: F.adaptive_avg_pool2d(x, -1), ValueError, "output_size"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call(vk.ones((2, 3, 4, 5)))


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 3, 1)])
def test_a_global_average_gives_its_gradient_in_the_inputs_memory_format(order):
    x, g = sample((2, 4, 3, 5), "float32"), sample((2, 4, 1, 1), "float32", 1)
    leaf = vk.asarray(x.transpose(order).copy()).transpose(*np.argsort(order)).requires_grad_()
    F.adaptive_avg_pool2d(leaf, 1).backward(g)
    assert_close(leaf.grad, np.broadcast_to(g / 15, x.shape), rtol=2e-7)
    assert leaf.grad.strides == leaf.strides


def test_a_global_average_and_its_gradient_fuse_under_jit():
    x = sample((2, 4, 3, 5), "float64")

    def loss(x):
        return vk.sum(F.adaptive_avg_pool2d(x * x, 1) ** 2)

    slope = vk.jit(vk.grad(loss))
    assert_close(slope(vk.asarray(x)), (x * x).mean((2, 3), keepdims=True) * x * 4 / 15, rtol=1e-12)
    # Emulated doubles are fused less, to bound the time that they take to compile.
    emulated = vk.default_device()._profile.emulates(x.dtype)
    assert len(launches(slope, vk.asarray(x))) <= (5 if emulated else 3)
    check_gradients(vk.grad(loss), x, directions=1)


def test_a_float16_global_average_of_more_cells_than_float16_counts():
    leaf = vk.ones((1, 1, 1 << 17), "float16").requires_grad_()
    y = F.adaptive_avg_pool1d(leaf, 1)
    y.backward(vk.full(y.shape, 1024, "float16"))
    assert_same(y.detach(), np.ones((1, 1, 1), "float16"))
    assert_same(leaf.grad, np.full(leaf.shape, 1 / 128, "float16"))
