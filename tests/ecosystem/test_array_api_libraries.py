import array_api_compat as compat
import array_api_extra as xpx
import pytest
from einops import array_api as einops

import vkops as vk
from tests.ecosystem.clients import check

CASES = {
    "at.set": lambda x: xpx.at(x)[1].set(2.0),
    "at.add": lambda x: xpx.at(x, x > 0.5).add(1.0, copy=True),
    "apply_where": lambda x: xpx.apply_where(x > 0.5, x, lambda part: part * part, fill_value=0),
    "cov": lambda x: xpx.cov(x),
    "isclose": lambda x, y: xpx.isclose(x, y, atol=0.2),
    "kron": lambda x, y: xpx.kron(x, y),
    "one_hot": lambda labels: xpx.one_hot(labels, 3),
    "pad": lambda x: xpx.pad(x, 2),
    "rearrange": lambda x: einops.rearrange(x, "(a b) c -> b (c a)", a=3),
    "reduce": lambda x: einops.reduce(x, "(a b) c -> b", "max", a=3),
    "repeat": lambda x: einops.repeat(x, "a b -> (a 2) b 3"),
    "pack": lambda x, y: einops.pack([x, y[:, 0]], "a *")[0],
}


@pytest.mark.parametrize("name", CASES)
def test_array_api_extra_and_einops(name):
    check(CASES[name])


def test_array_api_compat_finds_the_namespace_and_the_device():
    x = vk.ones((2, 3))
    assert compat.array_namespace(x, 1.0, None) is vk
    assert compat.device(x) is vk.default_device()
    assert compat.to_device(x, compat.device(x)) is x
    assert compat.size(x) == 6
    assert compat.is_array_api_obj(x)
    assert not compat.is_lazy_array(x)
