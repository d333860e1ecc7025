"""A jitted function sees every change to the Python state that it reads, and no other."""

import array
import collections
import contextvars
import copy
import cProfile
import ctypes
import dataclasses
import functools
import gc
import logging
import os
import pickle
import pstats
import sys
import threading
import time
import types
import weakref
from operator import attrgetter

import numpy as np
import pytest

import vkops as vk
from vkops import nn, optim

SCALE = 2


def ones():
    return vk.ones(2, "float32")


class Box:
    shared = 2

    def __init__(self, **attributes):
        vars(self).update(attributes)

    @property
    def doubled(self):
        return self.value * 2

    def times(self, x):
        return x * self.value


class Slotted:
    __slots__ = ("value",)


class Tensor:
    """Another library's array, which hashes by identity."""

    def __init__(self, values):
        self._values = values

    def __array__(self, dtype=None, copy=None):
        return self._values

    def mean(self):
        return 100.0


class Producer:
    def __init__(self, values):
        self.__dlpack_device__, self._export = values.__dlpack_device__, values.__dlpack__

    def __dlpack__(self, **options):
        return self._export(**options)


READS = {}


def reads(scenario):
    """A scenario gives a function of an array, and a function that changes what it gives."""
    READS[scenario.__name__] = scenario


def _scaled(x):
    return x * SCALE


@reads
def global_of_a_helper():
    return lambda x: _scaled(x), lambda: globals().update(SCALE=SCALE + 1)


@reads
def global_by_import():
    def f(x):
        from tests import support  # noqa: PLC0415

        return x * getattr(support, "scale", 1)

    def change():
        from tests import support  # noqa: PLC0415

        support.scale = getattr(support, "scale", 1) + 1

    return f, change


@reads
def closure_that_names_another_array():
    w = ones()

    def change():
        nonlocal w
        w = w + 1

    return lambda x: x * w, change


@reads
def sign_of_a_zero():
    box = Box(value=0.0)
    return lambda x: x / (x * box.value), lambda: setattr(box, "value", -box.value)


@reads
def ctypes_number():
    number = ctypes.c_float(1)
    return lambda x: x * number.value, lambda: setattr(number, "value", number.value + 1)


@reads
def ctypes_array():
    numbers = (ctypes.c_int * 2)(1, 1)
    return lambda x: x * numbers[1], lambda: numbers.__setitem__(1, numbers[1] + 1)


@reads
def ctypes_structure():
    class Pair(ctypes.Structure):
        _fields_ = (("a", ctypes.c_int), ("b", ctypes.c_int))

    pair = Pair(1, 1)
    return lambda x: x * pair.b, lambda: setattr(pair, "b", pair.b + 1)


@reads
def equality_of_namespaces():
    a, b = types.SimpleNamespace(on=True), types.SimpleNamespace(on=True)
    return lambda x: x * (2 if a == b else 3), lambda: setattr(a, "on", not a.on)


@reads
def spelling_of_nested_namespaces():
    inner = types.SimpleNamespace(name="a")
    held = [{"outer": types.SimpleNamespace(inner=inner)}]
    return lambda x: x * len(repr(held)), lambda: setattr(inner, "name", inner.name + "a")


def _toggle(logger):
    logger.setLevel(logging.ERROR if logger.isEnabledFor(logging.INFO) else logging.INFO)


@reads
def level_of_a_logger():
    logger = logging.getLogger("levels.held")
    return lambda x: x * logger.isEnabledFor(logging.INFO), lambda: _toggle(logger)


@reads
def level_of_the_parent_of_a_logger_that_is_looked_up():
    return (
        lambda x: x * logging.getLogger("levels.parent.child").isEnabledFor(logging.INFO),
        lambda: _toggle(logging.getLogger("levels.parent")),
    )


@reads
def type_of_a_number():
    box = Box(value=1)
    return (
        lambda x: x.astype("int8") * 100 * box.value * 2,
        lambda: setattr(box, "value", float(box.value) if type(box.value) is int else 1),
    )


def _attribute(function, box=None):
    box = box or Box()
    box.value = 1
    return function(box), lambda: setattr(box, "value", box.value + 1)


for _name, _function in {
    "attribute": lambda box: lambda x: x * box.value,
    "property": lambda box: lambda x: x * box.doubled,
    "method": lambda box: lambda x: box.times(x),
    "bound_method": lambda box: box.times,
    "partial": lambda box: functools.partial(Box.times, box),
    "default": lambda box: lambda x, box=box: x * box.value,
    "result_of_a_call": lambda box: lambda x: x * (lambda: box)().value,
    "loop": lambda box: lambda x, boxes=(box,): sum(x * each.value for each in boxes),
    "computed_name": lambda box: lambda x, end="ue": x * getattr(box, "val" + end),
    "computed_owner": lambda box: lambda x, i=0, name="value": x * getattr([box][i], name),
    "vars": lambda box: lambda x: x * vars(box)["value"],
    "format": lambda box: lambda x: x * int("{.value}".format(box)),  # noqa: UP032
    "attrgetter": lambda box: functools.partial(lambda get, x: x * get(box), attrgetter("value")),
    "copy": lambda box: lambda x: x * copy.copy(box).value,
    "weak_reference": lambda box: functools.partial(
        lambda ref, x: x * ref().value, weakref.ref(box)
    ),
    "weak_proxy": lambda box: functools.partial(Box.times, weakref.proxy(box)),
    "through_grad": lambda box: vk.grad(lambda x: (x * box.value).sum()),
    "inner_jit": lambda box: functools.partial(lambda inner, x: inner(x), vk.jit(box.times)),
    "cached_singleton": lambda box: functools.partial(
        lambda get, x: x * get().value, functools.cache(lambda: box)
    ),
    "vectorized": lambda box: functools.partial(
        lambda f, x: x * f(1), np.vectorize(lambda n: n * box.value)
    ),
}.items():
    READS[_name] = functools.partial(_attribute, _function)

for _kind in (Slotted, types.SimpleNamespace, threading.local, nn.Module):
    READS[_kind.__name__] = lambda kind=_kind: _attribute(lambda b: lambda x: x * b.value, kind())


@reads
def class_attribute_and_its_shadow():
    class Local(Box):
        pass

    box, owners = Local(), iter([Box(), Local, None])
    next(owners)
    return lambda x: x * box.shared, lambda: setattr(next(owners) or box, "shared", box.shared + 1)


@reads
def closure_of_a_special_method():
    factor = 1

    class Scaler:
        def __rmul__(self, x):
            return x * factor

    def change():
        nonlocal factor
        factor += 1

    scaler = Scaler()
    return lambda x: x * scaler, change


@reads
def attribute_that_is_set_for_a_while():
    box, other = Box(current=None), Box(value=1)

    def f(x):
        box.current = other
        y = x * box.current.value
        box.current = None
        return y

    return f, lambda: setattr(other, "value", other.value + 1)


@reads
def item_of_a_dict():
    config = {"optimizer": {"rates": [1, 2]}}
    rates = config["optimizer"]["rates"]
    return lambda x: x * config["optimizer"]["rates"][-1], lambda: rates.append(len(rates) + 1)


@reads
def new_key():
    table = {}
    return lambda x: x * table.get("key", 1), lambda: table.update(key=table.get("key", 1) + 1)


for _kind in (list, collections.deque, collections.UserList, bytearray):
    READS[_kind.__name__] = lambda kind=_kind: (
        lambda items: (lambda x: x * sum(items), lambda: items.append(1))
    )(kind([1]))


@reads
def length():
    items = [1]
    return lambda x: x * len(items), lambda: items.append(1)


@reads
def member_of_a_set():
    names = set()
    return lambda x: x * ("a" in names), lambda: names.symmetric_difference_update("a")


@reads
def environment():
    os.environ["VKOPS_TEST_SCALE"] = "1"
    return (
        lambda x: x * len(os.getenv("VKOPS_TEST_SCALE")),
        lambda: os.environ.update(VKOPS_TEST_SCALE=os.environ["VKOPS_TEST_SCALE"] + "1"),
    )


@reads
def context_variable():
    variable = contextvars.ContextVar("scale", default=1)
    return lambda x: x * variable.get(), lambda: variable.set(variable.get() + 1)


for _name, _function in {
    "numpy_array": lambda host: lambda x: x + host,
    "numpy_view": lambda host: lambda x, view=host[::-1]: x + view,
    "numpy_on_the_host": lambda host: lambda x: x + float(host.sum()),
    "array_protocol": lambda host: functools.partial(lambda t, x: x + vk.asarray(t), Tensor(host)),
    "dlpack": lambda host: functools.partial(lambda t, x: x + vk.from_dlpack(t), Producer(host)),
    "memoryview": lambda host: functools.partial(lambda view, x: x + view[0], memoryview(host)),
}.items():
    READS[_name] = lambda function=_function: (
        lambda host: (function(host), lambda: np.add(host, 1, out=host))
    )(np.zeros(2, "float32"))


@reads
def object_of_numpys():
    polynomial = np.polynomial.Polynomial([1.0])
    return lambda x: x * polynomial(1.0), lambda: np.add(polynomial.coef, 1, out=polynomial.coef)


@reads
def typed_array():
    values = array.array("f", [1])
    return lambda x: x * values[0], lambda: values.insert(0, values[0] + 1)


@reads
def setting_of_a_builtin_layer():
    model = nn.Sequential(nn.LeakyReLU(0.5))
    layer = model[0]
    return lambda x: model(-x), lambda: setattr(layer, "negative_slope", layer.negative_slope + 1)


@reads
def list_within_a_submodule():
    class Scale(nn.Module):
        def forward(self, x):
            return x * self.factors[0]

    model = nn.Sequential(nn.Sequential(Scale()))
    factors = model[0][0].factors = [1]
    return model, lambda: factors.insert(0, factors[0] + 1)


@reads
def new_layer():
    model = nn.Sequential()
    return lambda x: model(x) * 1, lambda: model.append(nn.Sigmoid())


@pytest.mark.parametrize("scenario", READS)
def test_a_change_gives_the_new_result(scenario):
    function, change = READS[scenario]()
    jitted, results = vk.jit(function), []
    function(ones())
    for turn in range(3):
        if turn:
            change()
        results.append(function(ones()).tolist())
        assert [jitted(ones()).tolist() for _ in range(2)] == results[-1:] * 2
    assert results[0] != results[1] != results[2]
    assert jitted.cache_info()[1:] == (6, 0)
    assert jitted.cache_info().traces <= 3


@pytest.mark.parametrize("kind", [Box, nn.Module, types.SimpleNamespace])
def test_what_is_not_read_costs_no_trace(kind):
    trainer, other = kind(), Box(step=2)
    trainer.rate, trainer.history, trainer.data = 0.5, [], np.zeros(3)
    optimizer = optim.SGD([nn.Parameter(ones())])
    f = vk.jit(lambda self, x: optimizer.step() or x * self.rate * other.step * self.data.shape[0])
    for trainer.step in range(3):
        trainer.history.append(0)
        trainer.data += 1
        trainer.rate = float("0.5")
        assert f(trainer, ones()).tolist() == [3, 3]
    assert f.cache_info() == (1, 3, 0)


def test_a_change_to_a_builtin_layers_class_is_seen(monkeypatch):
    layer = nn.Linear(2, 2)
    f, results = vk.jit(layer), []
    for name, value in (("unused", 0), ("bias", None), ("forward", lambda self, x: x * 3)):
        monkeypatch.setattr(nn.Linear, name, value, raising=False)
        results.append(layer(ones()).tolist())
        assert f(ones()).tolist() == pytest.approx(results[-1])
    assert results[0] != results[1] != results[2]
    assert f.cache_info() == (3, 3, 0)


def test_a_method_is_traced_for_each_instance_and_its_settings():
    @dataclasses.dataclass
    class Settings:
        gain: float
        offset = 0

    class Simulation:
        dt = 1.0

        @vk.jit
        def step(self, x, settings):
            return x * self.dt * settings.gain + settings.offset

    first, second = Simulation(), Simulation()
    assert first.step(ones(), Settings(2.0))[0] == 2
    first.dt, Settings.offset = 0.5, 10
    assert [each.step(ones(), Settings(4.0))[0] for each in (first, second)] == [12, 14]
    assert first.step.cache_info() == (3, 3, 0)


def test_state_that_differs_on_every_call_is_seldom_traced_and_then_replayed_again():
    box = Box()
    f = vk.jit(box.times)
    for box.value in range(40):
        assert f(ones())[0] == box.value
    assert f.cache_info().traces <= 10
    for _ in range(40):
        f(ones())
    replays = f.cache_info().replays
    f(ones())
    assert f.cache_info().replays == replays + 1


def test_signatures_that_never_come_again_are_seldom_traced():
    f = vk.jit(lambda n: n)
    assert [f(n) for n in range(400)] == list(range(400))
    assert f.cache_info().traces < 80


def test_arguments_keep_their_class_and_their_identity():
    layer = nn.Linear(1, 1)
    exempt = {layer.bias}

    def scales(arrays):
        return [(isinstance(x, nn.Parameter), x is arrays[0]) for x in arrays]

    arrays = [layer.weight, layer.bias, ones(), layer.weight]
    for function in (
        scales,
        lambda arrays: [x is layer.bias for x in arrays],
        lambda arrays: [x in exempt for x in arrays[:2]],
        lambda arrays: [id(x) == id(layer.bias) for x in arrays],
    ):
        assert vk.jit(function)(arrays) == function(arrays)


def test_a_small_part_of_a_large_host_array_is_not_worth_a_guard():
    data = np.zeros((1 << 20, 2), "float32")
    f = vk.jit(lambda x, row: x + data[row])
    for data[0] in (1, 2):
        assert f(ones(), 0).tolist() == (1 + data[0]).tolist()
    assert f.cache_info().replays == 0


@pytest.mark.parametrize("wrap", [Tensor, Producer])
def test_another_librarys_arrays_are_arguments(wrap):
    upload = vk.asarray if wrap is Tensor else vk.from_dlpack
    f = vk.jit(lambda x: upload(x) * isinstance(x, wrap))
    host = np.zeros(2, "float32")
    for host[:] in (1, 2, 3):
        assert f(wrap(host)).tolist() == host.tolist()
    assert f.cache_info() == (1, 3, 0)


def test_such_an_argument_keeps_its_own_methods():
    f = vk.jit(lambda x: vk.asarray(x) - x.mean())
    assert f(Tensor(np.ones(2, "float32"))).tolist() == [-99, -99]


class Net(nn.Module):
    def __init__(self):
        self.linear = nn.Linear(2, 2)
        self.fast = vk.jit(self.forward)

    def forward(self, x):
        return self.linear(x)

    @vk.jit
    def decorated(self, x):
        return self.linear(x)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("method", ["fast", "decorated"])
@vk.no_grad()
def test_a_copy_of_a_module_runs_its_own_weights(clone, method, monkeypatch):
    monkeypatch.setitem(sys.modules, __name__, types.SimpleNamespace(Net=Net))
    model = Net()
    before = getattr(model, method)(ones()).tolist()
    twin = clone(model)
    twin.linear.weight[...], twin.linear.bias[...] = 1, 0
    assert getattr(twin, method)(ones()).tolist() == [2, 2]
    assert getattr(model, method)(ones()).tolist() == before


@pytest.mark.parametrize("way", ["argument", "method", "bound", "list", "dict of arrays"])
def test_a_trace_keeps_no_deleted_model_alive(way):
    x, held = ones(), [Net()]
    gc.collect()
    vk.synchronize()
    before = vk.memory_stats()["in_use"]
    held[0].table = vk.zeros((1000, 2), "float32")
    if way == "dict of arrays":
        held[0] = {"table": held[0].table}
    f, call = {
        "argument": (vk.jit(lambda m: m(x) + m.table), lambda: f(held[0])),
        "method": (Net.decorated, lambda: held[0].decorated(x)),
        "bound": (vk.jit(lambda forward: forward(x)), lambda: f(held[0].forward)),
        "list": (vk.jit(lambda: held[0](x) + held[0].table), lambda: f()),
        "dict of arrays": (vk.jit(lambda: held[0]["table"] + x), lambda: f()),
    }[way]
    with vk.no_grad():
        call()
    alive = weakref.ref(held[0]["table"] if way == "dict of arrays" else held[0])
    held.clear()
    gc.collect()
    assert alive() is None
    assert vk.memory_stats()["in_use"] < before


def test_modules_and_optimizers_can_be_made_inside():
    def adapt(x):
        w = nn.Parameter(x * 1)
        optimizer = optim.SGD([w], lr=0.25, momentum=0.5)
        for _ in range(2):
            optimizer.zero_grad()
            model[1:](w * w).sum().backward()
            optimizer.step()
        return nn.Sequential(nn.Dropout().eval(), nn.ReLU())(w.detach())

    model = nn.Sequential(nn.Tanh(), nn.ReLU())
    jitted = vk.jit(adapt)
    assert [jitted(ones()).tolist() for _ in range(3)] == [adapt(ones()).tolist()] * 3
    assert jitted.cache_info() == (1, 3, 0)


def test_the_logger_says_why_each_trace_was_made(caplog):
    box = Box(value=1)
    f = vk.jit(lambda x: x * box.value)
    with caplog.at_level(logging.DEBUG, "vkops"):
        for box.value in (1, 1, 2):
            f(ones())
    first, second = caplog.messages
    assert "float32[2]" in first
    assert "`box.value` has changed" in second


def test_the_collectors_callbacks_are_no_part_of_the_function():
    times, thresholds = [], gc.get_threshold()
    gc.callbacks.append(lambda phase, info: times.append(time.time()))
    gc.set_threshold(10)
    try:
        f = vk.jit(lambda x: [x + n for n in range(20)])
        f(ones())
    finally:
        gc.callbacks.pop()
        gc.set_threshold(*thresholds)
    assert (f.cache_info(), gc.isenabled()) == ((1, 1, 0), True)


def test_a_profiler_goes_on_after_a_trace():
    with cProfile.Profile() as profiler:
        vk.jit(lambda x: x + 1)(ones())
        _scaled(1)
    assert "_scaled" in {name for _, _, name in pstats.Stats(profiler).stats}


def test_host_time_is_linear_in_the_views_among_the_arguments():
    @vk.jit
    def bump(rows):
        for row in rows:
            row += 1

    def seconds(count):
        rows, times = list(vk.ones((count, 4), "float32")), []
        for _ in range(4):
            vk.synchronize()
            start = time.thread_time()
            bump(rows)
            times.append(time.thread_time() - start)
        assert rows[-1].tolist() == [5] * 4
        return min(times)

    assert seconds(800) < 24 * seconds(100)
    assert bump.cache_info() == (2, 8, 0)


def test_a_new_class_makes_a_new_trace():
    class Doubled(nn.ReLU):
        def forward(self, x):
            return x * 2

    model, x = nn.Sequential(nn.ReLU()), vk.ones(2, "float32")
    jitted = vk.jit(lambda x: model(x))
    assert jitted(x)[0] == 1
    model[0].__class__ = Doubled
    assert jitted(x)[0] == 2
