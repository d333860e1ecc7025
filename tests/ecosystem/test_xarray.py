import numpy as np
import pytest
import xarray as xr

import vkops as vk
from tests.support import assert_close, sample

VALUES = sample((12, 5), "float64")
VALUES[[3, 7, 8], [2, 0, 0]] = np.nan
COORDINATES = {"t": np.arange(12) ** 1.2, "x": list("abcde"), "kind": ("t", np.arange(12) % 3)}

CASES = {
    "reductions": lambda a: a.sum("t", min_count=11) + a.std("x") + a.max() - a.median("t"),
    "rolling": lambda a: a.rolling(t=3, center=True, min_periods=2).mean(),
    "quantile": lambda a: a.quantile([0.1, 0.9], "t"),
    "cumsum": lambda a: a.cumsum("t"),
    "differentiate": lambda a: a.differentiate("t", edge_order=2),
    "groupby": lambda a: a.groupby("kind") - a.groupby("kind").mean(),
    "where": lambda a: a.where(a > 0).fillna(a.min("x")),
    "coarsen": lambda a: a.coarsen(t=5, boundary="pad").max(),
    "concat": lambda a: xr.concat([a.sel(x=["d", "a"]), a.sel(x=["b"]).shift(t=1)], "x"),
}


def labelled(values):
    return xr.DataArray(values, dims=("t", "x"), coords=COORDINATES)


@pytest.mark.parametrize("name", CASES)
def test_xarray_keeps_the_data_on_the_device(name, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(vk.Array, "__array__", lambda *_, **__: pytest.fail("copied to the host"))
        got = CASES[name](labelled(vk.asarray(VALUES)))
    want = CASES[name](labelled(VALUES))
    assert got.dims == want.dims
    assert_close(got.data, want.data, rtol=1e-10, atol=1e-12)


def test_the_repr_shows_the_array():
    x = vk.asarray(VALUES)
    assert repr(x) in repr(labelled(x))
