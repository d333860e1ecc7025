import numpy as np
import pytest

import vkops as vk
from tests.support import on_device, sample


@pytest.mark.parametrize(
    ("values", "text"),
    [
        (1.5, "Array(1.5, dtype=float64)"),
        ([[1, 2], [3, 40]], "Array([[ 1,  2],\n       [ 3, 40]], dtype=int64)"),
        ([True, False], "Array([ True, False], dtype=bool)"),
        ([], "Array([], dtype=float64)"),
        ([[], []], "Array([], shape=(2, 0), dtype=float64)"),
        (np.zeros(1001, "int8"), "Array([0, 0, 0, ..., 0, 0, 0], shape=(1001,), dtype=int8)"),
        ([0.5] * 13, "Array([" + ", ".join(["0.5"] * 13) + "],\n      dtype=float64)"),
    ],
)
def test_repr(values, text):
    assert repr(vk.asarray(values)) == text


@pytest.mark.parametrize("shape", [(), (4, 30), (7, 200), (6, 8, 1, 30)])
@pytest.mark.parametrize("options", [{}, {"edgeitems": 1, "threshold": 9, "precision": 2}])
def test_str_is_numpys_under_its_print_options(shape, options):
    values = sample(shape, "float32")
    with np.printoptions(**options):
        assert str(on_device(values, "transposed")) == str(values)


def test_only_the_printed_elements_are_downloaded(monkeypatch):
    sizes, download = [], vk._array.download
    monkeypatch.setattr(vk._array, "download", lambda x: sizes.append(x.size) or download(x))
    assert "shape=(40000, 50000)" in repr(vk.broadcast_to(vk.arange(50_000), (40_000, 50_000)))
    assert sizes == [7 * 7]
