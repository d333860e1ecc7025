import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, edge_values


@pytest.mark.parametrize("narrow", ["int8", "int32", "uint32"])
@pytest.mark.parametrize("name", ["left_shift", "right_shift", "floor_divide", "remainder", "less"])
def test_a_narrow_integer_meets_a_64_bit_one(name, narrow):
    wide, other = edge_values("int64")[:, None], edge_values(narrow)
    for a, b in [(wide, other), (other, wide)]:
        with np.errstate(all="ignore"):
            assert_same(getattr(vk, name)(a, b), getattr(np, name)(a, b))
