import itertools

import numpy as np
import pytest
import scipy.fft

import vkops as vk
from tests.gradients import check_gradients
from tests.support import assert_close, assert_same, sample

TYPES = pytest.mark.parametrize("type", [1, 2, 3, 4])
KINDS = pytest.mark.parametrize("name", ["dct", "dst"])


def check(name, x, *args, **options):
    want = getattr(scipy.fft, name)(x, *args, **options)
    given = vk.asarray(x)
    got = getattr(vk.fft, name)(given, *args, **options)
    assert_close(got, want, rtol=0, atol=20 * np.finfo(want.dtype).eps * abs(want).max(initial=0))
    assert_same(given, np.asarray(x))
    assert not vk.may_share_memory(got, given)


@TYPES
@pytest.mark.parametrize("name", ["dct", "idct", "dst", "idst"])
def test_norms_at_even_and_odd_lengths(name, type):
    norms = [None, "ortho", "forward"]
    for n, norm, orthogonalize in itertools.product([6, 7], norms, [None, False, True]):
        check(name, sample((3, n), "float32"), type, norm=norm, orthogonalize=orthogonalize)


@TYPES
@KINDS
def test_the_shortest_lengths_by_cutting_and_padding(name, type):
    for n in range(2 if (name, type) == ("dct", 1) else 1, 6):
        check(name, sample((3, 3), "float32"), type, n, norm="ortho")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("dctn", {"norm": "ortho"}),
        ("idctn", {"type": 4, "s": (4, -1)}),
        ("dstn", {"type": 1, "axes": 0}),
        ("idstn", {"s": (3, 6), "axes": (2, 0)}),
        ("dct", {"axis": 1}),
    ],
)
def test_axes_of_a_strided_array(name, options):
    check(name, sample((6, 3, 4), "float32")[::-1].transpose(1, 0, 2), **options)


@pytest.mark.parametrize("dtype", ["bool", "int16", "float16", "float64", "complex64"])
def test_dtypes(dtype):
    check("dct", sample((3, 6), dtype))


@TYPES
def test_an_empty_batch_and_no_axes(type):
    check("dst", np.zeros((0, 6), "float32"), type)
    check("dctn", sample((3, 6), "float32"), type, axes=())


@pytest.mark.parametrize(("type", "n"), [(1, 512), (2, 1024), (3, 1024), (4, 1024), (4, 1125)])
def test_the_error_is_within_three_times_scipys(type, n):
    x = sample((4, n + (type == 1)), "float32")
    exact = scipy.fft.dct(x.astype("float64"), type)
    ours, theirs = (np.linalg.norm(np.asarray(m.dct(x, type)) - exact) for m in (vk.fft, scipy.fft))
    assert ours <= 3 * theirs


@TYPES
@KINDS
def test_gradients_and_jit(name, type):
    def transform(x):
        return getattr(vk.fft, name)(x, type, norm="ortho")

    for n in (6, 7):
        x, g = (vk.asarray(sample((3, n), "float32", seed)) for seed in range(2))
        # The matrix is orthogonal, so its transpose is its inverse.
        want = getattr(scipy.fft, f"i{name}")(np.asarray(g), type, norm="ortho")
        gradient = vk.grad(lambda x, g: (transform(x) * g).sum())
        assert_close(gradient(x, g), want, rtol=0, atol=1e-5)
    jitted = vk.jit(gradient)
    assert_close(jitted(x, g), want, rtol=0, atol=1e-5)
    assert jitted.cache_info().replays == 1


def test_second_derivatives_of_complex_values():
    check_gradients(lambda z: vk.fft.dct(z, n=6) ** 2, sample((3, 4), "complex128"), order=2)


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda x: vk.fft.dct(x, 5), ValueError),
        (lambda x: vk.fft.dct(x, 1, 1), ValueError),
        (lambda x: vk.fft.dst(x, n=0), ValueError),
        (lambda x: vk.fft.dst(x[:, :0]), ValueError),
        (lambda x: vk.fft.idct(x, norm="unit"), ValueError),
        (lambda x: vk.fft.dct(x, axis=2), IndexError),
        (lambda x: vk.fft.dctn(x, axes=(0, -2)), ValueError),
        (lambda x: vk.fft.dctn(x, s=(2, 2, 2)), ValueError),
        (lambda x: vk.fft.dctn(x, s=(2, 2), axes=0), ValueError),
        (lambda x: vk.fft.dctn(x, s=(2.5,)), ValueError),
    ],
)
def test_misuse_is_refused(misuse, error):
    with pytest.raises(error):
        misuse(vk.ones((3, 4)))
