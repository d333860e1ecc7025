import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, on_device


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("flat", [[[0, 7], [255, 100]], 5, np.zeros((0, 2))])
def test_flat_indices_go_to_places_and_back(flat, order):
    flat, shape = np.asarray(flat, "uint8"), (300, 1, 7)
    places = np.unravel_index(on_device(flat, "transposed"), shape, order)
    for got, want in zip(places, np.unravel_index(flat, shape, order), strict=True):
        assert_same(got, want)
    assert_same(np.ravel_multi_index(places, shape, order=order), flat.astype("int64"))


def test_places_broadcast_and_may_pass_32_bits():
    rows, shape = np.array([[1], [99_999]], "int32"), (100_000, 100_000)
    want = np.ravel_multi_index((rows, [0, 5]), shape)
    assert_same(vk.ravel_multi_index((vk.asarray(rows), [0, 5]), shape), want)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: vk.unravel_index(vk.asarray([6]), (2, 3)), ValueError, "index 6 .* size 6"),
        (lambda: vk.unravel_index([-1], (2, 3)), ValueError, "index -1"),
        (lambda: vk.unravel_index(0, (0, 3)), ValueError, "index 0 .* size 0"),
        (lambda: vk.unravel_index(0, ()), ValueError, "at least one axis"),
        (lambda: vk.unravel_index(0, (2**40, 2**40)), ValueError, "too large"),
        (lambda: vk.unravel_index(0, 3, "K"), ValueError, "order"),
        (lambda: vk.unravel_index([0.5], 3), TypeError, "must be integers"),
        (lambda: vk.ravel_multi_index([0, 3], (2, 3)), ValueError, "index 3 .* size 3"),
        (lambda: vk.ravel_multi_index([0], (2, 3)), ValueError, "1 index arrays"),
    ],
)
def test_bad_arguments_raise(call, error, message):
    with pytest.raises(error, match=message):
        call()
