"""Long loops to which emulation adds inner ones, and which lavapipe must not cut short."""

import numpy as np
import pytest
from scipy import ndimage

import vkops as vk
from tests.support import assert_close, assert_same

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


def test_the_widest_gaussian_that_takes_tiles(there):
    x = RNG.integers(0, 256, (8, 2048), "uint8")
    assert_same(vk.ndimage.gaussian_filter1d(there(x), 375), ndimage.gaussian_filter1d(x, 375))
