import numpy as np
import pytest

import vkops as vk
from tests.ops.numpy_table import check, check_error, check_traced, each


@each("""
    xp.take(v, i * 5, mode="wrap"), xp.take(m, i, 1, mode="clip"), xp.take(a=v, indices=[1])
    xp.take(v, i > 0), xp.take(m, [True, False], 1)
    xp.take(m, [-9, 9], 0, None, "wrap"), xp.take(m, i.astype("int8"), out=xp.zeros(4))
    xp.take(xp.arange(300), i.astype("int8"), mode="wrap"), xp.take(v, 9, mode="clip")
    xp.ravel_multi_index((i, i), (3, 2), ("wrap", "clip"), "F")
    xp.choose(i % 3, m), xp.choose(c % 2, [i, 7]), xp.choose(v > 0, (v, 0.5)), xp.choose(1, [1, 2])
    xp.choose(i, m, mode="wrap"), xp.choose([[9], [-1]], m, xp.zeros((2, 4)), "clip")
    xp.choose(i[:0], [1, 2]), xp.choose([0, 1], [[1, 2], [3, 4]]), xp.choose(i[2], m)
    xp.select([v > 3, v > 0], [v, 2], -1), xp.select([i > 0], [m]), xp.select([True], [1], 2.5)
    xp.select(xp.stack([i > 0, i < 0]), m[:2], v[0]), xp.select([c > 3], [c])
    xp.compress([0, 1, 1], m, 0), xp.compress(i > 0, m, axis=1), xp.compress(v, m)
    xp.compress([True, False, False, False], m, 0, xp.zeros((1, 4))), xp.compress([], m, 1)
    xp.extract(m > 0, m), xp.extract([[1, 0], [0, 1]], v), xp.extract(e, e)
    xp.put(m, [0, -1, 0, 5], [7, 8, 9])
    xp.put(v, i, m)
    xp.put(c, i * 9, 2.5, mode="clip")
    xp.put(m, [[13], [-14]], v, "wrap")
    xp.put(v, 2, [8, 9])
    xp.put(v, [1], [])
    xp.putmask(m, m > 0, -m)
    xp.putmask(m, m.T % 2, [7, 8, 9, 10, 11])
    xp.putmask(i, i > 0, 2.5)
    xp.putmask(v, v > 0, v[::-1])
    xp.place(m, m % 2 == 0, [7, 8, 9, 10])
    xp.place(m, m > 0, i)
    xp.place(v, v > 0, 1)
    xp.place(v, v > 9, [])
    xp.copyto(m, i)
    xp.copyto(m, m[::-1], where=i > 0)
    xp.copyto(c, m, "unsafe", [[1], [0], [1]])
    xp.copyto(v, 1.5, where=v != v)
    xp.copyto(c, 3, "safe", False)
""")
def test_values(source):
    check(source)


@each("""
    xp.take(v, [0], mode="fold")
    xp.take(e, [0], 0, mode="wrap")
    xp.take(v, [0], out=xp.zeros(2, "float32"))
    xp.ravel_multi_index((i, i), (3, 2), ("wrap",))
    xp.choose(i, m)
    xp.choose([-1], [1, 2])
    xp.choose(v, [1, 2])
    xp.choose([0, 1, 0], m)
    xp.choose(0, [])
    xp.select([i], [i])
    xp.select([i > 0], [i, i])
    xp.select([], [])
    xp.compress(m, m)
    xp.compress(i, m, 0)
    xp.put(v, [6], 0)
    xp.put(v, i + 2, 0)
    xp.put(e, [0], 0)
    xp.put([1], [0], 0)
    xp.putmask(m, i, 0)
    xp.putmask(i, i, v)
    xp.place(v, v > 0, [])
    xp.copyto(i, m[0])
    xp.copyto(i, 1.5)
    xp.copyto(v, m[0, :1], "safe")
    xp.copyto(i, c, where=i > 0)
    xp.copyto(m, 0, where=i)
""")
def test_errors(source):
    check_error(source)


@each("""
    xp.choose(i % 3, m), xp.select([v > 0], [v], 1), xp.compress([0, 1], m, 0), v[[i[0], i[1]]]
    (xp.put(v, i, m), xp.putmask(c, c > 3, [1, 2]), xp.place(m, m > 0, i)) and (v, c, m)
""")
def test_nothing_is_read_back(source):
    check_traced(source)


@pytest.mark.parametrize("name", ["put", "putmask", "place", "copyto", "fill_diagonal"])
def test_only_a_writable_device_array_is_written(name):
    arguments = {"put": (0, 1), "copyto": (1,), "fill_diagonal": (1,)}.get(name, ([1] * 4, 1))
    with pytest.raises(TypeError, match="must be a vkops array"):
        getattr(vk, name)(np.zeros((2, 2)), *arguments)
    with pytest.raises(ValueError, match="read-only"):
        getattr(vk, name)(vk.broadcast_to(vk.zeros(1), (2, 2)), *arguments)
