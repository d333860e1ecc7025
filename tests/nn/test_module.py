"""Parameters, modules and containers: their members, their state, and how jit sees them."""

import copy
import pickle
import sys

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_same
from vkops import nn

X = np.array([1, 2, 3], "float32")


class Scale(nn.Module):
    def __init__(self, factor=2.0):
        super().__init__()
        self.shift = 0
        self.register_buffer("calls", vk.zeros((), "int32"))
        self.weight = nn.Parameter(vk.full(3, factor, "float32"))
        self.register_parameter("bias", None)
        self.register_buffer("scratch", vk.ones(2), persistent=False)

    def forward(self, x):
        if self.training:
            self.calls = self.calls + 1
        return x * self.weight + self.shift


class Pair(nn.Module):
    def __init__(self):
        self.first = Scale()
        self.gain = nn.Parameter(np.float32([1]))
        self.rest = nn.Sequential(Scale(3.0), self.first)

    def forward(self, x):
        return self.rest(x) * self.gain


def names(pairs):
    return [name for name, _ in pairs]


def test_a_parameter_is_a_leaf_on_its_data_and_ops_give_plain_arrays():
    data = vk.asarray(X)
    p = nn.Parameter(data)
    y = p * p
    y.sum().backward()
    assert (type(y), type(p[1:]), data.requires_grad) == (vk.Array, vk.Array, False)
    assert_same(p.grad, 2 * X)
    p.data -= p.grad
    assert_same(data, -X)
    with pytest.raises(ValueError, match=r"shape \(3,\), not \(1,\)"):
        p.data = [1.0]
    with pytest.raises(TypeError, match="only float and complex"):
        nn.Parameter([1])
    assert len({p, p, nn.Parameter([1], requires_grad=False)}) == 2


def test_members_are_listed_once_and_saved_under_every_path():
    model = Pair()
    assert names(model.named_parameters()) == ["gain", "first.weight", "rest.0.weight"]
    assert names(model.named_parameters("top", recurse=False)) == ["top.gain"]
    assert names(model.named_modules()) == ["", "first", "rest", "rest.0"]
    assert names(model.first.named_buffers()) == ["calls", "scratch"]
    paths = [f"{path}.{x}" for path in ("first", "rest.0", "rest.1") for x in ("weight", "calls")]
    assert list(model.state_dict()) == ["gain", *paths]
    assert not any(x.requires_grad for x in model.state_dict().values())
    visited = []
    model.rest.apply(visited.append)
    assert visited == [*model.rest, model.rest]


def test_assignments_that_would_lose_a_member_are_refused():
    model = Scale()
    for name, value in [("weight", vk.ones(3)), ("bias", 1.0), ("calls", 1)]:
        with pytest.raises(TypeError, match=name):
            setattr(model, name, value)
    for name in ("train", "a.b", ""):
        with pytest.raises(KeyError):
            model.add_module(name, Scale())
    with pytest.raises(NotImplementedError, match="Module does not define forward"):
        nn.Module()(1)
    model.weight = None
    del model.calls
    assert (model.state_dict(), model.weight, hasattr(model, "calls")) == ({}, None, False)


def test_modes_freezing_and_zero_grad_reach_every_submodule():
    model = Pair()
    assert not any(module.training for module in model.eval().modules())
    model.first.requires_grad_(False)
    model(X).sum().backward()
    assert [p.grad is None for p in model.parameters()] == [False, True, False]
    model.zero_grad(set_to_none=False)
    assert model.gain.grad.tolist() == [0]
    model.zero_grad()
    assert model.gain.grad is None


@pytest.mark.parametrize("dtype", [vk.float64, "float16", np.float64])
def test_to_casts_floats_and_keeps_the_parameter_objects(dtype):
    model = Pair()
    model(X).sum().backward()
    weight = model.first.weight
    assert model.to(dtype).to(vk.default_device()) is model
    assert model.rest[1].weight is weight
    assert (weight.dtype, model.first.scratch.dtype, model.first.calls.dtype) == (
        dtype,
        dtype,
        "i4",
    )
    model(X.astype(dtype)).sum().backward()
    assert_same(weight.grad, (6 * X).astype(dtype))
    with pytest.raises(TypeError, match="only floating-point"):
        model.to(dtype="int32")


def test_a_state_that_does_not_fit_is_described_in_full_and_changes_nothing():
    model = Pair()
    state = {name: np.full(x.shape, 7) for name, x in model.state_dict().items()}
    del state["gain"]
    state |= {"extra": X, "rest.0.weight": X[:2], "rest.1.weight": X * 1j}
    with pytest.raises(RuntimeError) as error:
        model.load_state_dict(state)
    assert str(error.value).split("\n  ")[1:] == [
        "missing keys: gain",
        "unexpected keys: extra",
        "rest.0.weight has shape (2,) but must have (3,)",
        "rest.1.weight has dtype complex64 but must have float32",
    ]
    with pytest.raises(RuntimeError, match="has shape"):
        model.load_state_dict(state, strict=False)
    assert_same(model(X), 6 * X)
    del state["rest.0.weight"], state["rest.1.weight"]
    left_out = model.load_state_dict(state, strict=False)
    assert left_out == (["gain", "rest.0.weight"], ["extra"])
    assert_same(model(X), 21 * X)


def test_a_module_can_load_its_own_arrays_in_another_order():
    model = nn.Sequential(Scale(2.0), Scale(3.0))
    model.load_state_dict(nn.Sequential(model[1], model[0]).state_dict())
    assert [float(layer.weight[0]) for layer in model] == [3, 2]


def tied(tie=lambda weight: weight):
    model = nn.Sequential(nn.Embedding(3, 3), nn.Linear(3, 3, bias=False))
    model[1].weight = tie(model[0].weight)
    return model


SQUARE = np.arange(9, dtype="float32").reshape(3, 3)


@pytest.mark.parametrize("tie", [lambda w: w, lambda w: nn.Parameter(w.data)])
@pytest.mark.parametrize("keys", [["0.weight"], ["1.weight"], ["0.weight", "1.weight"]])
def test_tied_weights_load_under_either_name_or_both(keys, tie):
    model, values = tied(tie), np.where(SQUARE == 4, np.float32("nan"), SQUARE)
    assert model.load_state_dict({key: values.copy() for key in keys}) == ([], [])
    for layer in model:
        assert_same(layer.weight, values)
    assert model.load_state_dict({}, strict=False).missing_keys == ["0.weight", "1.weight"]


def test_a_tie_may_be_a_transpose_but_not_another_part_of_one_array():
    model = tied(lambda weight: nn.Parameter(weight.data.T))
    model.load_state_dict({"0.weight": -SQUARE, "1.weight": -SQUARE.T})
    model.load_state_dict({"1.weight": SQUARE})
    assert_same(model[0].weight, SQUARE.T)
    with pytest.raises(RuntimeError, match="are tied"):
        model.load_state_dict({"0.weight": SQUARE, "1.weight": SQUARE})
    model[0].weight, model[1].weight = map(nn.Parameter, vk.zeros((2, 3, 3), "float32"))
    with pytest.raises(RuntimeError, match=r"missing keys: 1\.weight"):
        model.load_state_dict({"0.weight": SQUARE})


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize("convert", [np.asarray, vk.asarray])
def test_different_values_for_tied_weights_are_refused(convert, strict):
    model = tied()
    model.load_state_dict({"0.weight": SQUARE})
    state = {"0.weight": convert(SQUARE + 1), "1.weight": convert(SQUARE + 2)}
    with pytest.raises(RuntimeError, match=r"0\.weight and 1\.weight are tied but have different"):
        model.load_state_dict(state, strict)
    assert_same(model[0].weight, SQUARE)


def test_a_jitted_function_can_copy_one_tied_model_to_another():
    source, target = tied(), tied()
    follow = vk.jit(lambda: target.load_state_dict(source.state_dict()).missing_keys)
    for values in (SQUARE, -SQUARE):
        source.load_state_dict({"0.weight": values})
        assert follow() == []
        assert_same(target[1].weight, values)


def test_a_jitted_module_freezes_nothing():
    model = nn.Sequential(Scale())

    @vk.no_grad()
    @vk.jit
    def run(x):
        return model(x)

    for mode in (True, True, False, True, False):
        model.train(mode)
        assert_same(run(X), 2 * X)
    model.load_state_dict({"0.weight": X, "0.calls": 10 + model[0].calls})
    assert_same(run(X), X * X)
    assert (int(model[0].calls), run.__wrapped__.cache_info().traces) == (13, 2)
    model[0].shift = 1
    assert_same(run(X), X * X + 1)
    model.append(Scale())
    assert_same(run(X), 2 * X * X + 2)
    model[0].weight = nn.Parameter(-X)
    assert_same(run(X), -2 * X * X + 2)
    model.requires_grad_(False).to("float64")
    assert_same(run(X), (-2 * X * X + 2).astype("float64"))


@pytest.mark.parametrize("protocol", ["deepcopy", 0, 5])
def test_a_copy_has_its_own_memory_and_the_same_ties(protocol):
    model = Pair().eval()
    model.gain.requires_grad = False
    if protocol == "deepcopy":
        twin = copy.deepcopy(model)
    else:
        twin = pickle.loads(pickle.dumps(model, protocol))
    model.first.weight.data = X
    assert_same(twin(X), 6 * X)
    assert twin.rest[1] is twin.first
    assert (twin.first.training, list(twin.state_dict())) == (False, list(model.state_dict()))
    assert [(type(p), p.requires_grad) for p in twin.parameters()] == [
        (nn.Parameter, wanted) for wanted in (False, True, True)
    ]


def test_sequences_of_modules_behave_as_lists():
    a, b, c = Scale(1.0), Scale(2.0), Scale(3.0)
    for modules in (nn.Sequential(a, b), nn.ModuleList([a, b])):
        modules.insert(1, c)
        modules += [a]
        assert (list(modules), list(modules[1:3]), modules[-1]) == ([a, c, b, a], [c, b], a)
        assert (modules.pop(0), type(modules[:1])) == (a, type(modules))
        modules[0] = b
        assert (list(modules), names(modules.named_children())) == ([b, b, a], ["0", "2"])
        with pytest.raises(IndexError, match="3 modules"):
            modules[3]
        with pytest.raises(TypeError, match="holds modules, not list"):
            modules.append([a])
    named = nn.Sequential({"up": b, "down": c}).append(a)
    assert (named.down, names(named[1:].named_children())) == (c, ["down", "2"])
    assert repr(named[:1]) == "Sequential(\n  (up): Scale()\n)"


def test_positions_follow_every_change_of_a_member():
    a, b, c = Scale(1.0), Scale(2.0), Scale(3.0)
    modules = nn.Sequential({"first": a, "2": b})
    modules.gain, modules.last = nn.Parameter(X), c
    modules.first = None
    assert (list(modules), len(modules), modules[0]) == ([b, c], 2, b)
    modules.first = a
    del modules.last
    modules.append(c).append(a)
    for each in (modules, copy.copy(modules)):
        assert [each[i] for i in range(len(each))] == [a, b, c, a]
    assert [key for key in modules.state_dict() if key[0] in "34"][::2] == ["3.weight", "4.weight"]
    copy.copy(modules).append(b)
    assert len(modules) == 4


@pytest.mark.parametrize(
    "make", [nn.ModuleList, lambda layers: nn.Sequential(*layers, *layers)[len(layers) :]]
)
def test_appending_and_indexing_take_no_longer_in_a_long_sequence(make):
    def calls(length):
        layer, events = nn.ReLU(), []
        modules = make([layer] * length).append(layer)
        before = sys.getprofile()
        sys.setprofile(lambda *event: events.append(None))
        try:
            modules.append(layer)
            modules[len(modules) // 2] = modules[-1]
        finally:
            sys.setprofile(before)
        return len(events)

    assert calls(300) == calls(3)


def test_a_dict_of_modules_behaves_as_a_dict():
    a, b = Scale(), Scale()
    modules = nn.ModuleDict({"train": a})
    modules.update([("head", b)])
    assert (list(modules.items()), modules.head) == ([("train", a), ("head", b)], b)
    assert (modules.pop("train"), "train" in modules, len(modules)) == (a, False, 1)
    assert names(modules.named_parameters()) == ["head.weight"]
    assert len({modules, nn.ModuleDict({"head": b})}) == 2


def test_data_can_be_swapped_out_and_back():
    p = nn.Parameter(X)
    loss = (p * p).sum()
    own, p.data = p.data, 2 * X
    assert_same(p, 2 * X)
    p.data = own
    loss.backward()
    assert_same(p, X)
    assert_same(p.grad, 2 * X)


@pytest.mark.parametrize("learns", [True, False])
@pytest.mark.parametrize("reach", [lambda p: p, lambda p: p[:], lambda p: p.data])
def test_jit_follows_a_parameter_to_other_memory(reach, learns):
    model = Scale().requires_grad_(learns)
    weight = model.weight
    read = vk.no_grad()(vk.jit(lambda: reach(weight) + 0))
    read()
    weight.data = X
    assert_same(read(), X)
    model.to("float64")
    assert_same(read(), X.astype("float64"))


def test_jit_writes_data_in_place_on_every_call():
    p = nn.Parameter(X)
    double = vk.jit(lambda: setattr(p, "data", p.data * 2))
    for factor in (2, 4, 8):
        double()
        assert_same(p, factor * X)


def test_jit_sees_a_new_attribute_of_a_module_that_it_never_calls():
    model = Scale()
    shifted = vk.jit(lambda x: x + model.shift)
    for model.shift in (1, 2):
        assert_same(shifted(X), X + model.shift)


def test_an_error_in_a_property_names_the_attribute_that_is_missing():
    class Model(nn.Linear):
        width = property(lambda self: self.wieght.shape[1])

    with pytest.raises(AttributeError, match="'Model' object has no attribute 'wieght'"):
        _ = Model(1, 1).width
