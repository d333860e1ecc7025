"""Packing by name, and the guards between a plan and the device."""

import numpy as np
import pytest

import vkops as vk
from tests.support import run_python
from vkops._core.primitive import Primitive, no_results
from vkops._kernels.elementwise.mapping import assign
from vkops._layout import contiguous
from vkops._runtime.kernel import builtin_shader
from vkops._runtime.launch import MAX_GROUPS, Launch, grid_of

MAP = "elementwise/map"
EMPTY = {"strides": (), "sizes": (), "inputs": (), "outputs": (), "table": None, "count": 0}


def packed(**fields):
    shader = builtin_shader(MAP)
    pipeline = shader.pipeline(vk.default_device(), {}, {})
    return Launch(pipeline, (1, 1, 1), shader.interface.push, EMPTY | fields)


def test_fields_go_where_the_spirv_says_and_are_padded_with_zeros():
    members = builtin_shader(MAP).interface.push.members
    view = contiguous((5,), vk.dtype("int16"))._replace(offset=3, slot=2)
    launch = packed(count=77, strides=[(1, -2)], outputs=[view])
    words = np.frombuffer(launch.data, "int32")
    assert words[members["count"][0] // 4] == 77
    assert words[members["strides"][0] // 4 :][:5].tolist() == [1, -2, 0, 0, 0]
    assert launch.pointers == [(members["outputs"][0], 2, 6, 6, 16, True)]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"cuont": 1}, "no field cuont; the fields are strides, "),
        ({"strides": [(1,)] * 9}, "strides has room for 3 values, not 9"),
        ({"sizes": [{"size": 1}]}, "no value for multiplier"),
    ],
)
def test_fields_that_the_shader_lacks_or_misses_are_refused(fields, message):
    with pytest.raises(TypeError, match=message):
        packed(**fields)


@pytest.mark.parametrize("groups", [1, MAX_GROUPS, MAX_GROUPS + 1, 2**31 - 1])
def test_a_folded_grid_covers_its_groups_with_few_to_spare(groups):
    x, y, z = grid_of(groups)
    assert max(x, y) <= MAX_GROUPS
    assert groups <= x * y * z < groups + y


def test_a_view_that_leaves_its_memory_is_never_launched():
    def lower(plan, x):
        assign(plan, [x.restrided((x.size + 1,), (1,))], [np.int32(0)])
        return ()

    with pytest.raises(ValueError, match="reaches outside its memory"):
        Primitive("overrun", lower, infer=no_results, vjp=None, writes=1).results(
            vk.asarray([1, 2], dtype="int32")
        )


def test_poison_shows_stale_memory_and_writes_outside_an_array():
    run_python(
        """
        from vkops._core.primitive import Primitive, no_results
        from vkops._kernels.elementwise.mapping import assign

        def lower(plan, x):
            assign(plan, [x.restrided((x.size + 1,), (1,))], [np.float32(0)])
            (launch,) = plan.launches
            launch.pointers = [(*each[:4], 4 * x.size, True) for each in launch.pointers]
            return ()

        x = vk.empty(3)
        assert np.isnan(np.asarray(x)).all()
        Primitive("overrun", lower, infer=no_results, vjp=None, writes=1).results(x)
        with pytest.raises(RuntimeError, match="elementwise/map.* wrote outside its array"):
            vk.synchronize()
        """
    )
