import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same, on_device, sample


def operands(*shapes):
    return [sample(shape, "int32", seed) for seed, shape in enumerate(shapes)]


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("", [()]),
        ("ji", [(2, 3)]),
        ("aB", [(2, 3)]),
        ("ii", [(3, 3)]),
        ("iji->ji", [(3, 2, 3)]),
        ("iiijj->j", [(2, 2, 2, 3, 3)]),
        ("i...i->...", [(3, 2, 3)]),
        ("ij->", [(2, 3)]),
        ("ij, jk", [(2, 3), (3, 5)]),
        ("ij,kj->ki", [(2, 3), (5, 3)]),
        ("i,i", [(3,), (3,)]),
        ("i,j->ji", [(3,), (2,)]),
        ("ij,ij->ij", [(2, 3), (2, 1)]),
        ("ij,jk->ik", [(2, 1), (3, 5)]),
        ("ij,jk->ik", [(1, 3), (3, 1)]),
        ("ij,jk->k", [(2, 3), (3, 5)]),
        (",ij", [(), (2, 3)]),
        ("bqhd,bkhd->bhqk", [(2, 5, 2, 3), (2, 7, 2, 3)]),
        ("...ij,...jk", [(2, 1, 2, 3), (5, 3, 2)]),
        ("i...,i...->...", [(3, 2), (3, 5, 1)]),
        ("ij,jk,kl,li", [(2, 3), (3, 3), (3, 3), (3, 2)]),
        ("bi,ij,bj->b", [(2, 3), (3, 3), (2, 3)]),
        ("i,i,i->", [(3,), (3,), (3,)]),
        ("ij,jk", [(2, 0), (0, 3)]),
        ("ij,jk", [(0, 1), (3, 2)]),
        ("ij,j", [(2, 1), (0,)]),
    ],
)
def test_agrees_with_numpy(subscripts, shapes):
    arrays = operands(*shapes)
    assert_same(vk.einsum(subscripts, *map(on_device, arrays)), np.einsum(subscripts, *arrays))


def test_integer_subscripts():
    a, b = operands((2, 2, 3), (3, 5))
    for rest in ([..., 30], b, [30, 1]), ([0, 27, 2], b, [2, 3], [3, 27, 0]):
        assert_same(np.einsum(on_device(a), *rest), np.einsum(a, *rest))


def test_a_diagonal_is_a_writable_view():
    x = vk.zeros((3, 3))
    vk.einsum("ii->i", x)[:] = 1
    assert_same(x, np.eye(3))


def test_operands_are_promoted_before_any_sum():
    a, b = np.full((2, 3), 100, "int8"), np.ones(2, "int32")
    assert_same(vk.einsum("ij,i->", a, b), np.int32(600))
    assert_same(vk.einsum("ij->", a), np.einsum("ij->", a))
    assert_same(vk.einsum("ij->i", a > 0), np.array([True, True]))
    out = vk.empty((), dtype="int32")
    assert vk.einsum("ij->", a, dtype="int32", out=out) is out
    assert_same(out, np.int32(600))


def test_a_chain_is_contracted_without_large_intermediates():
    # From left to right, the first product would have 2^32 elements.
    ones = vk.ones((2**16, 2), "float32")
    got = vk.einsum("ij,kj,kl->il", ones, ones, ones)
    assert_same(got, np.full((2**16, 2), 2**17, "float32"))


@pytest.mark.parametrize(
    ("subscripts", "shapes", "message"),
    [
        ("ij,jk", [(2, 3)], "for 2 operands, not 1"),
        ("i", [], "for 1 operands, not 0"),
        ("i1", [(2, 3)], "must consist of letters"),
        ("i..j", [(2, 3)], "must consist of letters"),
        ("i->i->i", [(2,)], "must consist of letters"),
        ("i", [(2, 3)], "does not fit an operand of 2"),
        ("ij...k", [(2, 3)], "does not fit an operand of 2"),
        ("ii", [(1, 3)], "diagonal 'i' differ"),
        ("ij,jk", [(2, 3), (4, 2)], "sizes 3 and 4 of 'j'"),
        ("...,...", [(2,), (3,)], r"sizes 2 and 3 of '\.\.\.'"),
        ("...i->i", [(2, 3)], "needs a '...'"),
        ("i->j", [(2,)], "result's 'j'"),
        ("i->ii", [(2,)], "result's 'i'"),
    ],
)
def test_bad_subscripts_are_refused(subscripts, shapes, message):
    with pytest.raises(ValueError, match=f"^einsum: .*{message}"):
        vk.einsum(subscripts, *map(vk.empty, shapes))


def test_bad_integer_subscripts_are_refused():
    with pytest.raises(ValueError, match="subscript 52 is not from 0 to 51"):
        vk.einsum(vk.empty(2), [52])
    with pytest.raises(ValueError, match="at least one operand"):
        vk.einsum(vk.empty(2))


def test_float16_does_not_overflow_between_steps():
    big, small = np.full(2, 2**15, "float16"), np.full(2, 2**-16, "float16")
    assert_same(vk.einsum("i,i,i->i", big, big, small), np.full(2, 2**14, "float16"))
    assert_same(vk.einsum("i,j->j", big, small), np.ones(2, "float16"))
