import itertools

import numpy as np

import vkops as vk
from tests.ops.numpy_table import assert_alike, check, check_error, check_traced, each
from tests.support import assert_same


@each("""
    xp.insert(v, 1, 9), xp.insert(v, -1, [7, 8]), xp.insert(v, 6, 1), xp.insert(i, 0, 2.7)
    xp.insert(v, [1, 1, -6, 6], [6, 7, 8, 9]), xp.insert(v, i, 0), xp.insert(v, [], [])
    xp.insert(m, 1, [7, 8, 9], 1), xp.insert(m, [1], [7, 8, 9], 1), xp.insert(m, 2, m, axis=0)
    xp.insert(m, i[1], [7, 8, 9], 1), xp.insert(m, i[:1], m, 1), xp.insert(m, i, m, -1)
    xp.insert(m, slice(None, None, -2), 0, 1), xp.insert(m, 5, v[0]), xp.insert(e, 0, 1, 0)
    xp.insert(c, 1, c[:, :, :2].transpose(2, 0, 1), 2)
    xp.insert(v, i.astype("int8")[2:], [[1, 2]])
    xp.delete(v, 1), xp.delete(v, -1), xp.delete(v, [0, 0, -2]), xp.delete(v, []), xp.delete(v, i)
    xp.delete(m, slice(1, 3), 1), xp.delete(m, slice(None, None, -2), 1), xp.delete(m, 5)
    xp.delete(v, slice(4, 2)), xp.delete(v, slice(-9, None, -1)), xp.delete(v, slice(3, 2, -1))
    xp.delete(v, v > 0), xp.delete(m, [True, False, True], 0), xp.delete(c, i[1], axis=1)
    xp.resize(m, (5, 5)), xp.resize(m, 3), xp.resize(e, (2, 2)), xp.resize(v, (0, 2))
    xp.resize(7, (2,)), xp.resize(m, ())
    xp.trim_zeros(xp.pad(v, 2)), xp.trim_zeros(xp.pad(v, 2), "F"), xp.trim_zeros(i * 0, "b")
    xp.trim_zeros(xp.pad(v, 2), trim="b"), xp.trim_zeros(v[:0])
    xp.block([[m, m[:, :1]], [i, 7]]), xp.block([1, v]), xp.block(m), xp.block([[[1]], [[2]]])
    xp.block([c, c]), xp.block([[c], [c]]), xp.block(3)
    xp.concatenate((m, m), 0, xp.zeros((6, 4), "float32")), xp.stack([i, i], 1, xp.zeros((4, 2)))
    xp.hstack([m, m], dtype="int8", casting="unsafe"), xp.vstack(tup=[i, i], casting="no")
    xp.split(ary=v, indices_or_sections=3.0), xp.tile(A=i, reps=2), xp.roll(a=i, shift=1)
    xp.pad(m, (1, 2), lambda x, n, axis, o: x[: n[0]].fill(x[n[0]] + o["k"] + axis), k=10)
    xp.eye(N=2, M=3, k=1, order="F"), xp.tri(N=2, M=3), xp.tril(m=m), xp.identity(2, like=v)
    xp.trace(m, 0, 0, 1, None, xp.zeros(())), xp.diagflat(m[:2, :2], -1), xp.diagflat([1, 2])
    xp.vander(i), xp.vander(v[:4], 3, True), xp.vander(c[0, 0], 1), xp.vander(i, 0), xp.vander([])
    xp.fill_diagonal(m, 9)
    xp.fill_diagonal(m, [[7, 8]])
    xp.fill_diagonal(m, v)
    xp.fill_diagonal(m, [])
    xp.fill_diagonal(c[:, :2, :2], [1, 2, 3])
    xp.fill_diagonal(m.T[:, :2], i, wrap=True)
    xp.diag_indices(3), xp.diag_indices(2, 3), xp.diag_indices_from(m[:, :3])
    xp.tril_indices_from(m, 1), xp.triu_indices_from(m, -1), xp.triu_indices(3)
    xp.mask_indices(3, xp.triu, 1), xp.mask_indices(3, xp.tril)
    xp.mask_indices(3, lambda x, k: xp.triu(x, k)[::-1], 1)
""")
def test_values(source):
    check(source)


@each("""
    xp.insert(v, 7, 0)
    xp.insert(v, [0, 7], 0)
    xp.insert(v, i[0] + 3, 0)
    xp.insert(v, i[1] - 6, 0)
    xp.insert(v, i + 2**32, 0)
    xp.insert(v, [[0]], 0)
    xp.insert(v, [0, 1], [1, 2, 3])
    xp.insert(m, 0, 0, 2)
    xp.delete(v, 6)
    xp.delete(v, i + 2)
    xp.delete(v, [True])
    xp.delete(v, [1.0, 2.0])
    xp.resize(v, -1)
    xp.block([[1], 2])
    xp.block([[1], []])
    xp.block([(1, 2)])
    xp.block([m, m.T])
    xp.concatenate((m, m), dtype="int32")
    xp.concatenate((m, m), out=xp.zeros((6, 4), "int32"))
    xp.concatenate((m, m), out=xp.zeros((4, 6)))
    xp.stack((m, m), out=xp.zeros((2, 3, 4)), dtype="float64")
    xp.vstack((m, i), casting="no")
    xp.hstack((i, i), casting="some")
    xp.pad(m, 1, k=1)
    xp.fill_diagonal(v, 0)
    xp.fill_diagonal(c, 0)
    xp.vander(m)
    xp.diag_indices_from(m)
    xp.tril_indices_from(c)
""")
def test_errors(source):
    check_error(source)


@each("""
    xp.insert(v, i, v[:4]), xp.insert(m, i[0], 0, 1), xp.delete(m, [0, 2], 1), xp.delete(v, 2)
    m[xp.triu_indices_from(m, 1)], xp.mask_indices(3, xp.tril), xp.fill_diagonal(m, i) or m
""")
def test_nothing_is_read_back(source):
    check_traced(source)


def test_triangles_are_counted_exactly():
    for n, m, k in itertools.product((0, 2, 5), (0, 3), (-6, -2, 0, 1, 3, 10**12)):
        assert_alike(vk.tril_indices(n, k, m), np.tril_indices(n, min(k, 9), m))
        assert_alike(vk.triu_indices(n, k, m), np.triu_indices(n, min(k, 9), m))


def test_a_mask_and_several_axes():
    """NumPy has these only from 2.2 on."""
    assert_same(vk.insert([1, 2, 3], vk.asarray([True, False, True]), 0), [0, 1, 2, 0, 3])
    framed = vk.pad([[1, 0], [0, 2]], ((1, 2), (0, 1)))
    assert_same(vk.trim_zeros(framed), [[1, 0], [0, 2]])
    assert_same(vk.trim_zeros(framed, "b", axis=0), framed[:3])
    assert_same(vk.row_stack([[1], [2]]), [[1], [2]])


def test_gradients_reach_the_array_and_the_values():
    x, new = (vk.ones(n).requires_grad_() for n in (3, 2))
    edited = vk.delete(vk.insert(x, vk.asarray([2, 0]), new), [1, 1])
    (edited * vk.arange(1, 5)).sum().backward()
    assert_same(vk.concat([x.grad, new.grad]), [0.0, 2, 4, 3, 1])
