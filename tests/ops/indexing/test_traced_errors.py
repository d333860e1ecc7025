"""What indexing refuses from shapes alone, it refuses at the same line while jit traces."""

import pytest

import vkops as vk


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x, i: x[i, i[:2]], IndexError, "shape mismatch"),
        (lambda x, i: vk.take(x[:0], i, 0), IndexError, r"axis 0 of shape \(0, 4\)"),
        (lambda x, i: vk.take(x[:0, :0], i, 0), IndexError, r"axis 0 of shape \(0, 0\)"),
        (lambda x, i: x.__setitem__(i, x[:2]), ValueError, "cannot broadcast"),
        (lambda x, i: vk.scatter_add(x, i, x[:2]), ValueError, "scatter_add: cannot broadcast"),
    ],
)
@pytest.mark.parametrize("jitted", [False, True])
def test_shapes_are_checked_when_the_op_is_called(function, error, message, jitted):
    def attempt(x, indices):
        with pytest.raises(error, match=message):
            function(x, indices)
        return x + 1

    result = (vk.jit(attempt) if jitted else attempt)(vk.zeros((4, 4)), vk.arange(3))
    assert result.tolist() == [[1] * 4] * 4
