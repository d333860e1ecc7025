"""What emulation changes for a device. `.ci/emulated-float64` tests each family of kernels."""

import numpy as np
import pytest
from scipy import ndimage

import vkops as vk
from tests.support import assert_close, assert_same, run_command, run_python
from vkops._runtime import softfloat
from vkops._runtime.spirv import Module

X = np.random.default_rng(0).uniform(0.1, 9, 1000)


def test_a_device_with_only_int64_has_numpys_dtypes():
    code = """
        listed = vk.__array_namespace_info__().dtypes()
        print("float64" in vk.default_device().features, "complex128" in listed)
        print((vk.arange(3) / 10).tolist())
    """
    assert run_python(code, VKOPS_DISABLE="float64") == "False True\n[0.0, 0.1, 0.2]"


@pytest.mark.parametrize(("hidden", "state"), [("float64", "emulated"), ("all", "absent")])
def test_info_tells_how_float64_is_computed(hidden, state):
    lines = run_command("-m", "vkops", "info", VKOPS_DISABLE=hidden).stdout.splitlines()
    assert ["float64:", state] in [line.split() for line in lines]


def test_rerolling_changes_no_bit(emulating, monkeypatch, modules):
    inline = np.asarray(vk.log2(vk.asarray(X, device=emulating)))
    monkeypatch.setattr(softfloat, "BUDGET", 0)
    assert_same(vk.log2(vk.asarray(X, device=emulating._without("float64"))), inline)
    assert inlined_size(modules[1]) < 0.7 * inlined_size(modules[0])


def inlined_size(code):
    module, sizes = Module(code), {}

    def size(name):
        if name not in sizes:
            function = module.functions[name]
            callees = sum(size(module.words[call]) for call in function.calls)
            sizes[name] = function.end - function.start + callees
        return sizes[name]

    return max(map(size, module.functions))


def test_float32_distances_need_no_emulated_costs(emulating):
    x, distances = X.reshape(25, 40) > 0.3, vk.empty((25, 40), "float32", device=emulating)
    with vk.profile(emulating) as profile:
        vk.ndimage.distance_transform_edt(
            vk.asarray(x, device=emulating), (0.3, 0.7), distances=distances
        )
    assert_close(
        distances, ndimage.distance_transform_edt(x, (0.3, 0.7)).astype("float32"), rtol=3e-7
    )
    # Only the root of the least cost is a double.
    assert sum("float64" in event.name for event in profile.events) == 1


def test_jit_fuses_only_what_is_quick_to_compile(emulating):
    def launches(function):
        x, compiled = vk.asarray(X, device=emulating), vk.jit(function)
        assert_close(compiled(x), function(X), rtol=1e-13)
        with vk.profile(emulating) as profile:
            compiled(x)
        return len(profile.events)

    assert launches(lambda x: (x * x + 1) / x - 2 * x) == 1
    assert launches(lambda x: np.sin(np.sin(np.sin(x)))) == 3
    assert launches(lambda x: np.sum(x * x)) == 1
    assert launches(lambda x: np.sum(np.sin(x))) == 2
