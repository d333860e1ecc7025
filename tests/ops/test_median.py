import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, sample


@pytest.mark.parametrize(
    ("axis", "keepdims"), [(None, False), (0, True), (-1, False), ((2, 0), True)]
)
def test_equals_numpy(axis, keepdims):
    values = sample((3, 5, 4), "float32")
    assert_same(
        vk.median(values, axis, keepdims=keepdims), np.median(values, axis, keepdims=keepdims)
    )


@pytest.mark.usefixtures("float32_rule")
def test_nan_is_passed_on_and_integers_give_float32():
    assert_same(vk.median([[1, 2, vk.nan], [3, 1, 2]], 1), np.float32([np.nan, 2]))
    assert_same(vk.median(vk.zeros(0)), np.float32(np.nan))
    assert_same(vk.median([4, 1]), np.float32(2.5))
