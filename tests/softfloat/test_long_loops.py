"""Long loops to which emulation adds inner ones, so that lavapipe would cut them short."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

import vkops as vk
from tests.support import assert_close, assert_same
from vkops.nn import functional

RNG = np.random.default_rng(0)


@pytest.fixture
def there(emulating):
    return lambda x: vk.asarray(x, device=emulating)


def test_a_deep_complex_product(there, monkeypatch):
    # As on a device that the product fills, where splitting does not pay.
    monkeypatch.setattr(
        "vkops._kernels.matmul.tiles._cheapest", lambda _, tiles, *__: (tiles[-1], 1)
    )
    a = RNG.normal(size=(9, 12_000)) + 1j
    assert_close(there(a) @ there(a.T), a @ a.T, rtol=1e-11)


def test_a_correlation_of_many_taps(there):
    x, weights = RNG.normal(size=(3, 6000)), RNG.normal(size=3001)
    assert_close(
        vk.ndimage.correlate1d(there(x), weights),
        ndimage.correlate1d(x, weights),
        rtol=0,
        atol=1e-11,
    )


def test_a_dilation_of_many_taps(there):
    x, heights = RNG.normal(size=(1, 66, 70, 4)), RNG.normal(size=(64, 64, 4))
    windows = sliding_window_view(x, (64, 64), (1, 2))
    want = (windows + heights.transpose(2, 0, 1)).max((-2, -1))
    assert_same(vk.morphology.dilation2d(there(x), there(heights), padding="valid"), want)


def test_a_thin_convolution_of_many_taps(there):
    x, weight = RNG.normal(size=(1, 1, 66, 70)), RNG.normal(size=(1, 1, 63, 63))
    want = (sliding_window_view(x, (63, 63), (2, 3)) * weight).sum((-2, -1))
    assert_close(functional.conv2d(there(x), there(weight)), want, rtol=0, atol=1e-11)
