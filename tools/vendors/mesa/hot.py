"""The hot kernels: the benchmark's main work, at its sizes. One line adds another.

Every pipeline that a line launches must compile with no spill and more than one wave per SIMD.
Nothing runs, so values do not matter, and whatever a line reads back is zero.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import vkops as vk
from vkops import morphology, ndimage, packed, signal, sparse
from vkops._kernels.sparse.cg import CG_STEPS
from vkops._kernels.sparse.dense import DENSIFY
from vkops._kernels.sparse.spgemm import MULTIPLY_ROWS, Accumulating, Merging, Method
from vkops.nn import functional

BIG = 4096
RESNET = (32, 128, 28, 28)
DEPTHWISE = (32, 144, 56, 56)
HEADS = (2, 12, 1024)
DISK = np.hypot(*np.ogrid[-7:8, -7:8]) <= 7


def empty(*shape: int, dtype: str = "float32") -> vk.Array:
    return vk.empty(shape, dtype=dtype)


def product(rows: int, depth: int, columns: int, dtype: str = "float32") -> vk.Array:
    return empty(rows, depth, dtype=dtype) @ empty(depth, columns, dtype=dtype)


def linear(rows: int, dtype: str = "float32") -> vk.Array:
    """With its bias and activation in the epilogue."""
    layer = vk.jit(lambda *arrays: functional.gelu(functional.linear(*arrays)))
    shapes = (rows, 768), (3072, 768), (3072,)
    return layer(*(empty(*shape, dtype=dtype) for shape in shapes))


def image(shape: tuple[int, ...], dtype: str = "float32", last: bool = False) -> vk.Array:
    """Its axes are (N, C, H, W), however it lies."""
    if last:
        return vk.moveaxis(empty(shape[0], *shape[2:], shape[1], dtype=dtype), -1, 1)
    return empty(*shape, dtype=dtype)


def backward(function: Callable[..., vk.Array], *inputs: vk.Array) -> None:
    """A function, and its gradient for every input."""
    result = function(*(x.requires_grad_() for x in inputs))
    result.backward(vk.empty_like(result))


def convolution(
    shape: tuple[int, ...], outputs: int, taps: int, stride: int = 1, groups: int = 1, **lying: Any
) -> None:
    weight = image((outputs, shape[1] // groups, taps, taps), **lying)
    options = None, stride, taps // 2, 1, groups
    backward(lambda x, w: functional.conv2d(x, w, *options), image(shape, **lying), weight)


def attention(*shape: int, dtype: str = "float32", mask: vk.Array | None = None) -> vk.Array:
    q, k, v = (empty(*shape, dtype=dtype) for _ in range(3))
    return functional.scaled_dot_product_attention(q, k, v, mask, is_causal=mask is None)


def layer_norm(rows: int, width: int) -> None:
    inputs = empty(rows, width), empty(width), empty(width)
    backward(lambda x, w, b: functional.layer_norm(x, (width,), w, b), *inputs)


def batch_norm(x: vk.Array) -> None:
    inputs = x, empty(x.shape[1]), empty(x.shape[1])
    backward(lambda x, w, b: functional.batch_norm(x, None, None, w, b, True), *inputs)


def dilation(shape: tuple[int, ...], taps: int) -> None:
    backward(morphology.dilation2d, empty(*shape), empty(taps, taps, shape[-1]))


def sparse_squared(method: Method, tables: int) -> vk.Array:
    """The primitive, since the op reads sizes from the device."""
    matrix = empty(BIG, 2, dtype="int32"), empty(BIG, dtype="int32"), empty(BIG)
    words = [empty(BIG, dtype="int32")] * (tables + 1)
    return MULTIPLY_ROWS.results(*matrix, *matrix, *words, nnz=BIG, method=method)[1]


def sparse_product(*columns: int) -> vk.Array:
    side, entries = 1 << 20, 1 << 25
    matrix = sparse.COO(empty(entries, 2, dtype="int32"), empty(entries), (side, side))
    return matrix @ empty(side, *columns)


def conjugate_gradients() -> None:
    """The primitive itself, since the solver would read back a right-hand side of zeros."""
    size, groups = BIG * BIG // 4, 1024
    floats = empty(size), empty(size), empty(2, size), empty(groups, 2), empty(2)
    integers = (empty(*shape, dtype="int32") for shape in ((1,), (2,), (5, size)))
    given = empty(5, size), empty(1), empty(1, dtype="int32")
    CG_STEPS.results(*floats, *integers, *given, count=1)


def small_matrices(n: int, dtype: str = "float32") -> None:
    a = empty(100_000, n, n, dtype=dtype)
    vk.linalg.solve(a, a[..., :1])
    for name in ("inv", "det", "cholesky", "qr", "eigh", "svd"):
        getattr(vk.linalg, name)(a)


def plane(dtype: str = "float32") -> vk.Array:
    return empty(BIG, BIG, dtype=dtype)


HOT: dict[str, Callable[[], object]] = {
    "matmul float32, 4096³": lambda: product(BIG, BIG, BIG),
    "matmul float32, 1024³": lambda: product(1024, 1024, 1024),
    "matmul float32, odd sizes": lambda: product(1023, 777, 1531),
    "matmul float32, split-K": lambda: product(64, 65536, 64),
    "matmul float16, 4096³": lambda: product(BIG, BIG, BIG, "float16"),
    "matmul float16, 1024³": lambda: product(1024, 1024, 1024, "float16"),
    "matmul bfloat16, 4096³": lambda: product(BIG, BIG, BIG, "bfloat16"),
    "matmul int32, 4096³": lambda: product(BIG, BIG, BIG, "int32"),
    "matmul float64, 1024³": lambda: product(1024, 1024, 1024, "float64"),
    "GEMV float32": lambda: product(8192, 8192, 1),
    "GEMV float16": lambda: product(8192, 8192, 1, "float16"),
    "linear and gelu, float32": lambda: linear(BIG),
    "linear and gelu, float16": lambda: linear(BIG, "float16"),
    "conv2d 7x7, stride 2": lambda: convolution((32, 3, 224, 224), 64, 7, 2),
    "conv2d 1x1": lambda: convolution(RESNET, 512, 1),
    "conv2d 3x3": lambda: convolution(RESNET, 128, 3),
    "conv2d 3x3, stride 2": lambda: convolution((32, 128, 56, 56), 128, 3, 2),
    "conv2d 3x3, channels last": lambda: convolution(RESNET, 128, 3, last=True),
    "conv2d 3x3, float16": lambda: convolution(RESNET, 128, 3, dtype="float16"),
    "conv2d 3x3, float16, last": lambda: convolution(RESNET, 128, 3, dtype="float16", last=True),
    "depthwise 3x3": lambda: convolution(DEPTHWISE, 144, 3, 1, 144),
    "depthwise, channels last": lambda: convolution(DEPTHWISE, 144, 3, 1, 144, last=True),
    "depthwise, stride 2": lambda: convolution(DEPTHWISE, 144, 3, 2, 144),
    "depthwise, stride 2, last": lambda: convolution(DEPTHWISE, 144, 3, 2, 144, last=True),
    "attention, 32 features": lambda: attention(32, 12, 128, 32),
    "attention, 64 features": lambda: attention(*HEADS, 64),
    "attention, 64, masked": lambda: attention(*HEADS, 64, mask=empty(1024, 1024)),
    "attention, 128 features": lambda: attention(*HEADS, 128),
    "attention, 128, float16": lambda: attention(*HEADS, 128, dtype="float16"),
    "softmax, rows of 1,024": lambda: backward(
        lambda x: functional.softmax(x, -1), empty(BIG, 1024)
    ),
    "softmax, rows of 4,096": lambda: functional.softmax(plane(), -1),
    "softmax, rows of 50,257": lambda: functional.softmax(empty(512, 50257), -1),
    "layer norm": lambda: layer_norm(32768, 768),
    "batch norm": lambda: batch_norm(image((128, 64, 56, 56))),
    "batch norm, channels last": lambda: batch_norm(image((128, 64, 56, 56), last=True)),
    "max_pool2d": lambda: backward(lambda x: functional.max_pool2d(x, 3, 2, 1), image(RESNET)),
    "avg_pool2d, channels last": lambda: functional.avg_pool2d(image(RESNET, last=True), 2),
    "add": lambda: plane() + plane(),
    "add, transposed": lambda: plane() + plane().T,
    "add, packed": lambda: packed.pack(plane()) + packed.pack(plane()),
    "exp, tanh and sin": lambda: vk.sin(vk.tanh(vk.exp(plane()))),
    "add, float64": lambda: plane("float64") + plane("float64"),
    "erfc and j0": lambda: vk.special.j0(vk.special.erfc(plane())),
    "gammaln": lambda: vk.special.gammaln(plane()),
    "betainc": lambda: vk.special.betainc(plane(), plane(), plane()),
    "exp, float64": lambda: vk.exp(plane("float64")),
    "sum, float64": lambda: vk.sum(plane("float64")),
    "sum": lambda: [vk.sum(plane(), axis=axis) for axis in (None, 0, 1)],
    "argmax": lambda: [vk.argmax(plane(), axis=axis) for axis in (None, 0, 1)],
    "var": lambda: [vk.var(plane(), axis=axis) for axis in (None, 0, 1)],
    "cumulative_sum": lambda: vk.cumulative_sum(empty(BIG * BIG)),
    "qr": lambda: vk.linalg.qr(empty(1024, 256)),
    "eig": lambda: vk.linalg.eig(empty(64, 64)),
    "fft, rows of 1,024": lambda: vk.fft.fft(empty(BIG, 1024, dtype="complex64")),
    "fft, complex128": lambda: vk.fft.fft(empty(BIG, 1024, dtype="complex128")),
    "rfft and irfft": lambda: vk.fft.irfft(vk.fft.rfft(empty(BIG, 1024))),
    "fft, rows of 1,000": lambda: vk.fft.fft(empty(BIG, 1000, dtype="complex64")),
    "fft, rows of 1,009": lambda: vk.fft.fft(empty(BIG, 1009, dtype="complex64")),
    "fft of 2²⁴": lambda: vk.fft.fft(empty(BIG * BIG, dtype="complex64")),
    "fft2": lambda: vk.fft.fft2(plane("complex64")),
    "convolve": lambda: vk.convolve(empty(BIG * BIG), empty(64)),
    "convolve2d": lambda: [
        vk.signal.convolve2d(plane(dtype), empty(15, 15, dtype=dtype))
        for dtype in ("float32", "complex64", "float64")
    ],
    "cholesky": lambda: vk.linalg.cholesky(plane()),
    "solve_triangular": lambda: vk.linalg.solve_triangular(plane(), plane()),
    "solve": lambda: vk.linalg.solve(plane(), empty(BIG)),
    "sort": lambda: vk.sort(empty(BIG * BIG)),
    "argsort": lambda: vk.argsort(empty(BIG * BIG)),
    "sort, rows of 4,096": lambda: vk.sort(plane()),
    "topk": lambda: vk.topk(plane(), 16),
    "median": lambda: vk.median(empty(BIG * BIG)),
    "partition": lambda: vk.partition(empty(BIG * BIG), 9),
    "histogram": lambda: vk.histogram(plane(), 256, (0, 1)),
    "interp": lambda: vk.interp(plane(), empty(1000), empty(1000)),
    "scatter-add of elements": lambda: vk.segment_sum(
        empty(BIG * BIG), empty(BIG * BIG, dtype="int32"), BIG
    ),
    "row gather": lambda: plane()[empty(BIG, dtype="int32")],
    "segment_sum": lambda: vk.segment_sum(plane(), empty(BIG, dtype="int32"), 64),
    "sparse @ vector": lambda: sparse_product(),
    "sparse @ sparse, short rows": lambda: sparse_squared(Merging(1024, 3), 2),
    "sparse @ sparse, long rows": lambda: sparse_squared(Accumulating(2048, 2, 1 << 20), 1),
    "sparse to_dense": lambda: DENSIFY(
        empty(BIG), *(empty(BIG, dtype="int32") for _ in range(3)), count=1 << 22
    ),
    "sparse @ 64 columns": lambda: sparse_product(64),
    "cg": conjugate_gradients,
    "random normal": lambda: vk.random.default_rng(0).standard_normal(BIG * BIG, dtype="float32"),
    "random Poisson": lambda: vk.random.default_rng(0).poisson(100.0, BIG * BIG),
    "random gamma": lambda: vk.random.default_rng(0).standard_gamma(2.0, BIG * BIG, "float32"),
    "small matrices, 3x3": lambda: small_matrices(3),
    "small matrices, 4x4": lambda: small_matrices(4),
    "small matrices, 8x8": lambda: small_matrices(8),
    "small matrices, float64": lambda: small_matrices(3, "float64"),
    "eigh": lambda: vk.linalg.eigh(empty(16, 256, 256)),
    "eigvalsh, complex64": lambda: vk.linalg.eigvalsh(empty(64, 64, dtype="complex64")),
    "dilation2d 3x3": lambda: dilation((8, 256, 256, 64), 3),
    "dilation2d 5x5": lambda: dilation((8, 256, 256, 64), 5),
    "dilation2d 7x7": lambda: dilation((8, 256, 256, 64), 7),
    "dilation2d 5x5, 1 channel": lambda: dilation((1, BIG, BIG, 1), 5),
    "dilation2d 5x5, 3 channels": lambda: dilation((1, BIG, BIG, 3), 5),
    "grey_dilation 31x31": lambda: ndimage.grey_dilation(plane("uint8"), size=31),
    "grey_dilation, disk": lambda: ndimage.grey_dilation(plane("uint8"), footprint=DISK),
    "binary_opening": lambda: ndimage.binary_opening(plane("bool"), DISK),
    "label": lambda: ndimage.label(plane("bool")),
    "distance_transform_edt": lambda: ndimage.distance_transform_edt(plane("bool")),
    "distance_transform_cdt": lambda: ndimage.distance_transform_cdt(plane("bool"), "taxicab"),
    "watershed_ift": lambda: ndimage.watershed_ift(*(empty(64, 64, dtype=t) for t in ("u1", "i4"))),
    "peak_widths": lambda: vk.jit(vk.signal.peak_widths)(empty(BIG), empty(64, dtype="int32")),
    "rotate, order 1": lambda: ndimage.rotate(plane(), 30, order=1),
    "rotate, order 3": lambda: ndimage.rotate(plane(), 30),
    "zoom, order 3": lambda: ndimage.zoom(plane(), 1.5),
    "affine_transform, 3-D": lambda: ndimage.affine_transform(empty(64, 64, 64), np.tri(3)),
    "gaussian_filter": lambda: ndimage.gaussian_filter(plane(), 3),
    "sosfilt": lambda: signal.sosfilt(np.ones((4, 6), "float32"), plane()),
    "resample_poly": lambda: signal.resample_poly(empty(BIG * BIG), 3, 2),
    "median_filter 3x3": lambda: ndimage.median_filter(plane("uint8"), 3),
    "median_filter 5x5": lambda: ndimage.median_filter(plane(), 5),
    "median_filter 7x7, 9x9": lambda: [ndimage.median_filter(plane(), n) for n in (7, 9)],
    "median_filter 15x15, 101x101": lambda: [ndimage.median_filter(plane(), n) for n in (15, 101)],
    "svd": lambda: vk.linalg.svd(empty(256, 256)),
}
