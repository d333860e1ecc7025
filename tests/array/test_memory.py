"""Orders, flags, `base`, a shape that is set, and which arrays share memory."""

import itertools

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same

VALUES = np.arange(24.0).reshape(2, 3, 4)
VIEWS = {
    "whole": lambda a: a,
    "fortran": lambda a: a.T,
    "permuted": lambda a: a.transpose(1, 2, 0),
    "stepped": lambda a: a.T[::2, ::-1],
    "row": lambda a: a[1, 1],
}
ORDERED = {
    "copy": lambda xp, a, order: xp.copy(a, order),
    "array": lambda xp, a, order: xp.array(a, order=order),
    "asarray": lambda xp, a, order: xp.asarray(a, order=order),
    "astype": lambda xp, a, order: a.astype("int32", order),
    "ones_like": lambda xp, a, order: xp.ones_like(a, order=order),
    "full_like": lambda xp, a, order: xp.full_like(a, a[..., :1], order=order),
    "flatten": lambda xp, a, order: a.flatten(order),
}


@pytest.mark.parametrize("name", ORDERED)
def test_each_order_lays_out_as_in_numpy(name):
    for view, order in itertools.product(VIEWS.values(), "CFAKf"):
        x, a = view(vk.asarray(VALUES)), view(VALUES)
        got, want = ORDERED[name](vk, x, order), ORDERED[name](np, a, order)
        assert_same(got, want)
        assert got.strides == want.strides
        assert vk.shares_memory(got, x) == np.shares_memory(want, a)


def test_orders_in_which_elements_are_read():
    for view, order in itertools.product(VIEWS.values(), "CFAK"):
        x, a = view(vk.asarray(VALUES)), view(VALUES)
        assert_same(x.ravel(order), a.ravel(order))
        assert x.tobytes(order) == a.tobytes(order)
        assert_same(x.reshape(2, -1, order="A"), a.reshape(2, -1, order="A"))
    with pytest.raises(ValueError, match="order"):
        x.reshape(-1, order="K")


def test_new_arrays_in_fortran_order():
    assert vk.ndarray((2, 3), "int8", order="F").strides == (1, 2)
    for name, arguments in (("zeros", ()), ("ones", ()), ("full", (7,)), ("full", ([1, 2, 3],))):
        got, want = (getattr(xp, name)((2, 3), *arguments, order="F") for xp in (vk, np))
        assert_same(got, want)
        assert vk.isfortran(got)
        assert got.base is None
    assert vk.isfortran(vk.asfortranarray(VALUES))
    assert vk.zeros_like(VALUES.T).strides == VALUES.T.strides
    with pytest.raises(ValueError, match="order"):
        vk.zeros(3, order="K")
    with pytest.raises(ValueError, match="needs a copy"):
        vk.asarray(got, order="C", copy=False)


def test_flags_and_base():
    x, a = vk.asarray(VALUES), VALUES.copy()
    for view in VIEWS.values():
        assert repr(view(x).flags) == repr(view(a).flags)
        for key in ("C", "F", "O", "W", "FNC", "FORC", "CA"):
            assert view(x).flags[key] == view(a).flags[key]
    assert x[1:].T[0].base is x.view("int64").base is x
    assert x.base is x[[0]].base is x.copy("F").base is None
    assert_same(vk.arange(5)[2:].base, np.arange(5))
    with pytest.raises(KeyError):
        x.flags["BIG"]


WRITES = [
    lambda x: x.__setitem__(0, 1),
    lambda x: x.__iadd__(1),
    lambda x: x.T[1:].fill(0),
    lambda x: x.detach().__setitem__([0], 1),
    lambda x: x.__setitem__(x > 1, 1),
]


@pytest.mark.parametrize("write", [*WRITES, *map(vk.jit, WRITES)])
def test_an_array_can_be_locked_while_its_base_is_not(write):
    base = vk.arange(4.0)
    x = base[:]
    write(x)
    x.flags.writeable = False
    base[...] = 7
    with pytest.raises(ValueError, match="read-only"):
        write(x)
    assert_same(x, np.full(4, 7.0))
    assert x.copy().flags.writeable
    x.setflags(write=True)
    write(x)
    assert (base != 7).any()


def test_what_cannot_be_unlocked():
    base = vk.zeros(3)
    base.flags["WRITEABLE"] = False
    for x in (base[1:], vk.broadcast_to(vk.zeros(3), (2, 3))):
        with pytest.raises(ValueError, match="copy it"):
            x.flags.writeable = True


def test_setting_the_shape():
    x = vk.arange(6)
    view = x[:]
    x.shape = -1, 2
    assert_same(x, np.arange(6).reshape(3, 2))
    assert view.shape == (6,)
    with pytest.raises(ValueError, match="cannot reshape"):
        x.shape = 5
    for refusing in (x.T, vk.ones((3, 2)).requires_grad_(), x.sum()):
        with pytest.raises(AttributeError, match="use reshape"):
            refusing.shape = refusing.size


def test_gradients_flow_through_a_shape_that_was_set():
    leaf = vk.ones(4).requires_grad_()
    y = leaf * 2
    y.shape = 2, 2
    y[1].sum().backward()
    assert leaf.grad.tolist() == [0, 0, 2, 2]


def test_jit_sees_and_passes_on_a_shape_that_is_set():
    state = vk.arange(6.0)
    summed, counted = vk.jit(lambda: state.sum(0)), vk.jit(lambda x: x + len(state))
    for shape in (6, 6, (2, 3), (3, 2)):
        state.shape = shape
        assert_same(summed(), np.arange(6.0).reshape(shape).sum(0))
        assert counted(vk.zeros(())) == len(state)

    @vk.jit
    def flatten(x):
        x.shape = -1

    arrays = [vk.zeros((2, 2)) for _ in range(3)]
    with pytest.warns(RuntimeWarning, match="sets the shape"):
        list(map(flatten, arrays))
    assert [x.shape for x in arrays] == [(4,)] * 3


def test_jit_replays_what_is_set_on_its_own_arrays():
    @vk.jit
    def rows(x):
        y = x * 2
        y.shape = 2, -1
        y.flags.writeable = False
        return y, y.sum(0)

    for a in (np.arange(6.0), np.ones(6)):
        y, sums = rows(vk.asarray(a))
        assert_same(y, 2 * a.reshape(2, 3))
        assert_same(sums, 2 * a.reshape(2, 3).sum(0))
    assert rows.cache_info().op_by_op == 0


def set_flat(x):
    x.shape = -1
    return x


@pytest.mark.parametrize("use", [lambda x: x.T.ravel("A"), set_flat])
def test_the_padding_of_a_dynamic_shape_does_not_show(use):
    def run(x, n):
        return use(x[:, :n].copy())

    a, jitted = VALUES.reshape(2, 12), vk.jit(run, dynamic_argnames="n")
    with pytest.warns(RuntimeWarning, match="dynamic shape"):
        assert_same(jitted(vk.asarray(a), 5), a[:, :5].ravel())


def test_which_arrays_share_memory():
    x, a = vk.arange(12), np.arange(12)
    keys = np.s_[::2, 1::2, :6, 6:, ::-3, 3:3]
    for one, other in itertools.product(keys, keys):
        for name in ("shares_memory", "may_share_memory"):
            assert getattr(vk, name)(x[one], x[other]) == getattr(np, name)(a[one], a[other])
    assert not vk.may_share_memory(x, x.copy())
    assert not vk.may_share_memory(x, a)
    asked = vk.jit(lambda p, q: p + vk.shares_memory(p, q))
    with pytest.warns(RuntimeWarning, match="share memory"):
        assert [int(asked(x[:2], q)[0]) for q in (x[2:4], x[:2], x[2:4])] == [0, 1, 0]


def test_require():
    x = vk.asarray(VALUES)
    assert vk.require(x, "f8", ["C", "WRITEABLE", "O", "A"]) is x
    assert vk.require(x, "f4", "F").strides == np.require(VALUES, "f4", "F").strides
    assert vk.require(x[1:], requirements="O").base is None
    with pytest.raises(ValueError, match="both"):
        vk.require(x, requirements="CF")
