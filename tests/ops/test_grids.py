import numpy as np
import pytest

import vkops as vk
from tests.ops.numpy_table import check, check_error, check_traced, each, evaluated
from tests.support import assert_same


@each("""
    xp.arange(1, 5, None), xp.arange(stop=4), xp.arange(start=2, stop=4), xp.arange(5, step=2)
    xp.arange(i[2], i[0], dtype="int8"), xp.arange(3, like=v)
    xp.linspace(0, 1, 5, False, True), xp.linspace(start=0, stop=1, num=1, retstep=True)
    xp.linspace(0, 1, 0, retstep=True), xp.linspace(0, 8, 3, retstep=True, dtype="int8")
    xp.linspace(m, 7, 5, retstep=True, axis=1), xp.linspace([0, 1], [4, 9], 5, axis=-1)
    xp.logspace(0, 9, 10, dtype=int), xp.logspace(0, 20, 21, base=2), xp.geomspace(1, 1000, 4)
    xp.mgrid[:3], xp.mgrid[0.5:2], xp.mgrid[-1:1:5j], xp.mgrid[2:3:1j], xp.ogrid[4:0:-1]
    xp.mgrid[:2, 1:7:2, 3:1:-1], xp.mgrid[0:1:3j, :2], xp.mgrid[0:1:0.25, 0:0], xp.mgrid[:3,]
    xp.ogrid[:2, 1:7:2], xp.ogrid[-1:1:5j, :2], xp.mgrid[np.float32(0) : np.float32(1) : 0.25, :2]
    xp.mgrid[m.min() : m.max() : 3j, i[2] : i[0]]
    xp.indices((2, 3)), xp.indices([2, 0], "float32"), xp.indices((3, 1, 2), sparse=True)
    xp.indices(()), xp.indices((), sparse=True)
    xp.fromfunction(lambda a, b, k: a * k + b, (2, 3), k=10)
    xp.fromfunction(lambda a, b: a == b, (2, 2), dtype=int)
    xp.ix_([0, 2], i, [True, False, True], v > 0, [], range(2)), m[xp.ix_([2, 0], [1, 3])]
    xp.r_[v, 0, 1.5, v], xp.r_[1:4, 0, i], xp.r_[-1:1:5j, [0] * 2], xp.r_[m, m], xp.r_[3]
    xp.r_[c[0, 0], 7], xp.r_[True, v[0]], xp.r_[:3], xp.r_["-1", m, m], xp.r_["0,2", i, 1:5]
    xp.r_["0,2,0", i, i], xp.r_["1,3,1", i, :4], xp.r_["0,3,0", m, m], xp.r_["0,4,-2", m]
    xp.c_[i, i], xp.c_[m, 0:3], xp.c_[m[:1], 0, 0], xp.c_[i], xp.c_["0", i, i]
""")
def test_values(source):
    check(source)


@each("""
    xp.logspace(-3, 2.5, 7), xp.logspace(1, 2, 3, False, 3, "float32"), xp.logspace(0, 1, 0)
    xp.logspace([0, 1], 2, 3, base=[[2], [3], [4]], axis=-1), xp.logspace(v[:2], 2, 3)
    xp.geomspace(0.3, 70, 5), xp.geomspace(-1, -1e3, 3, False), xp.geomspace(2, 3, 1)
    xp.geomspace(1j, 1000j, 4), xp.geomspace(1, 1 + 1j, 3), xp.geomspace(1, 2, 0)
    xp.geomspace(abs(v[:2]), [[4], [9]], 3, axis=1)
""")
def test_progressions(source):
    check(source, rtol=2e-7)


@each("""
    xp.arange()
    xp.linspace(0, 1, axis=1)
    xp.geomspace(0, 1)
    xp.geomspace(1, m)
    xp.logspace(0, 1, -1)
    xp.indices((2, -1))
    xp.ix_(m)
    xp.r_["0,x", v]
    xp.r_[v, "0"]
    xp.r_[v, m]
""")
def test_errors(source):
    check_error(source)


@each("""
    xp.mgrid[:3, 0:1:4j] * m, xp.c_[m, 0:3], xp.geomspace(1, abs(v[:2]), 3)
""")
def test_nothing_is_read_back(source):
    check_traced(source)


def test_a_geometric_progression_has_exact_ends():
    assert_same(vk.geomspace(0.3, 20.3, 4)[::3], [0.3, 20.3])


def test_a_matrix_is_refused():
    with pytest.raises(TypeError, match=r"numpy\.matrix"):
        vk.r_["r", 1, 2]


@each("""
    xp.mgrid[0:1:3j, :2], xp.r_[0:1:3j, 2.0, i], xp.fromfunction(lambda a: a, (3,))
    xp.logspace(0, 30, 7), xp.geomspace(1, 1e30, 7), xp.linspace(0, 1, 3, retstep=True)[1]
""")
@pytest.mark.usefixtures("float32_rule")
def test_the_float32_rule_rounds_once(source):
    for got, want in zip(evaluated(source, vk), evaluated(source, np), strict=True):
        assert_same(got, want.astype("float32"))


def test_geomspace_takes_a_traced_end():
    jitted = vk.jit(lambda start: vk.geomspace(start, 8, 3))
    for start in (2.0, 0.5):
        np.testing.assert_allclose(jitted(start), np.geomspace(start, 8, 3))
