"""A jitted function's changes to Python's state happen once on each call, as without jit."""

import collections
import ctypes
import dataclasses
import datetime
import functools
import heapq
import io
import itertools
import logging
import queue
import random
import threading
import time
import warnings

import numpy as np
import pytest

import vkops as vk
from vkops import nn, optim

COUNT = 0
EVERY_CALL, ONCE = {}, {}


class Box:
    pass


def every_call(name):
    """A scenario gives a function of an array, which changes the state that has this name."""
    return lambda scenario: EVERY_CALL.update({scenario.__name__: (scenario, name)})


def once(scenario):
    ONCE[scenario.__name__] = scenario


@every_call("COUNT")
def global_counter():
    global COUNT
    COUNT = 0

    def f(x):
        global COUNT
        COUNT += 1
        return x * COUNT

    return f


@every_call("total")
def closure():
    total = 0

    def f(x):
        nonlocal total
        total = total + x
        return total

    return f


@every_call("model.n")
def accumulating_step():
    model = nn.Module()
    model.w, model.n = nn.Parameter(vk.ones(2, "float32")), 0
    optimizer = optim.SGD(model.parameters(), lr=0.5, momentum=0.5)

    def f(x):
        (model.w * x).sum().backward()
        model.n += 1
        if model.n % 2 == 0:
            optimizer.step()
            optimizer.zero_grad()
        return model.w.detach() * 1

    return f


@every_call("Counted.calls")
def class_attribute():
    class Counted:
        calls = 0

    def f(x):
        Counted.calls += 1
        return x * Counted.calls

    return f


@every_call("box")
def computed_attribute():
    box = Box()

    def f(x):
        setattr(box, f"item{len(vars(box))}", x)
        return x * len(vars(box))

    return f


@every_call("box.n")
def past_setattr():
    box = Box()
    box.n = 0
    return lambda x: object.__setattr__(box, "n", box.n + 1) or x * box.n


@every_call("rng.spawn")
def spawned_generator():
    rng = np.random.default_rng(0)
    return lambda x: x * rng.spawn(1)[0].random()


@every_call("heap")
def changed_in_c():
    heap = []
    return lambda x: heapq.heappush(heap, 1) or x * len(heap)


@every_call("history")
def growing_list():
    history = []
    return lambda x: history.append(x * 2) or sum(history)


@every_call("seen")
def counting_dict():
    seen = collections.Counter()
    return lambda x: seen.update("ab") or x * seen["a"]


@every_call("host")
def host_array():
    host = np.zeros(2, "float32")
    return lambda x: x * np.add(host, 1, out=host)


@every_call("counter")
def iterator():
    counter = itertools.count()
    return lambda x: x * next(counter)


@every_call("batches")
def iterator_of_a_helper_after_another_change():
    batches, box = (n * n for n in range(99)), Box()
    box.n = 0

    def draw():
        return next(batches)

    def f(x):
        box.n += 1
        return x * box.n + draw()

    return f


@every_call("file")
def open_file():
    file = io.StringIO()
    return lambda x: x * (file.write("step") + file.tell())


@every_call("SimpleQueue.put")
def native_queue():
    jobs = queue.SimpleQueue()
    return lambda x: jobs.put(1) or x * jobs.qsize()


@every_call("rng")
def numpy_generator():
    rng = np.random.default_rng(0)
    return lambda x: x * rng.random(2)


@every_call("np.random.rand")
def numpy_global_generator():
    np.random.seed(0)
    return lambda x: x * np.random.rand()


@every_call("random.gauss")
def python_generator():
    random.seed(0)
    return lambda x: x * random.gauss(0, 1)


@pytest.fixture(params=["alone", "among threads"])
def _company(request):
    done = threading.Event()
    if request.param != "alone":
        threading.Thread(target=done.wait).start()
    yield
    done.set()


@pytest.mark.usefixtures("_company")
@pytest.mark.parametrize("scenario", EVERY_CALL)
def test_a_change_on_every_call_runs_op_by_op_with_one_warning(scenario):
    make, name = EVERY_CALL[scenario]

    def results(function):
        return [function(vk.full(2, n, "float32")).tolist() for n in range(6)]

    want = results(make())
    with pytest.warns(RuntimeWarning, match=f"`[^`]*{name}`.*outside the function") as caught:
        assert results(jitted := vk.jit(make())) == want
    assert [each.filename for each in caught] == [__file__]
    assert jitted.cache_info() == (2, 0, 6)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: time.perf_counter_ns(),
        functools.partial(time.perf_counter_ns),
        lambda: datetime.datetime.now().timestamp(),
        lambda: np.random.default_rng().random(),
        lambda: random.Random().random(),
    ],
)
def test_the_clock_and_the_systems_entropy_are_read_on_every_call(draw):
    f = vk.jit(lambda: vk.asarray(draw()))
    with pytest.warns(RuntimeWarning):
        assert len({f().item() for _ in range(3)}) == 3


def test_numpys_clock_is_read_on_every_call():
    f = vk.jit(lambda: vk.asarray(np.datetime64("now").astype("int64")))
    with pytest.warns(RuntimeWarning, match="datetime64"):
        before = [f().item() for _ in range(3)][-1]
    time.sleep(1.1)
    assert f().item() > before


def test_a_value_behind_a_ctypes_pointer_is_read_on_every_call():
    pointer = ctypes.pointer(ctypes.c_int(1))
    f = vk.jit(lambda x: x * pointer[0])
    for value in (1, 1, 2, 3):
        pointer[0] = value
        assert f(vk.ones(1)).item() == value


def test_a_generator_that_is_seeded_inside_is_replayed():
    f = vk.jit(lambda: vk.asarray(np.random.default_rng(1).random(2)))
    assert f().tolist() == f().tolist() == np.random.default_rng(1).random(2).tolist()
    assert f.cache_info() == (1, 2, 0)


@once
def item():
    state = {}

    def f(x):
        if not state:
            state["total"] = vk.zeros_like(x)
        state["total"] += x
        return state["total"] * 1

    return f


@once
def attribute():
    box = Box()

    def f(x):
        if not hasattr(box, "first"):
            box.first = x + 1
        return box.first + x

    return f


@once
def submodule():
    model = nn.Sequential()

    def f(x):
        if not len(model):
            nn.manual_seed(0)
            model.append(nn.Linear(2, 2))
        with vk.no_grad():
            return model(x) * len(model)

    return f


@once
def cached_property():
    class Table:
        @functools.cached_property
        def values(self):
            return vk.arange(2)

    table = Table()
    return lambda x: x + table.values


@once
def cached_function():
    ramp = functools.lru_cache(4)(lambda size: vk.arange(size))
    return lambda x: x + ramp(x.size)


@once
def optimizer_of_the_users():
    class Averaging(optim.Optimizer):
        def step(self):
            for p in self.param_groups[0]["params"]:
                if p not in self.state:
                    self.state[p] = vk.zeros_like(p)
                self.state[p] += p.grad
                p.data[...] -= self.state[p]

    w = nn.Parameter(vk.ones(2, "float32"))
    optimizer = Averaging([w], {})
    optimizer.state = {}

    def f(x):
        optimizer.zero_grad()
        (w * x).sum().backward()
        optimizer.step()
        return w.detach() * 1

    return f


@pytest.mark.usefixtures("_company")
@pytest.mark.parametrize("scenario", ONCE)
def test_state_that_is_made_once_costs_one_more_trace(scenario):
    def results(function):
        return [function(vk.full(2, n, "float32")).tolist() for n in range(1, 5)]

    want = results(ONCE[scenario]())
    assert results(jitted := vk.jit(ONCE[scenario]())) == want
    assert jitted.cache_info() == (2, 3, 1)


def test_a_function_that_stops_changing_state_is_replayed_again():
    box = Box()
    box.n = 0

    @vk.jit
    def warm_up():
        box.n = min(box.n + 1, 5)

    with warnings.catch_warnings(action="ignore"):
        for _ in range(300):
            warm_up()
    assert warm_up.cache_info().replays > 0


def test_print_and_logging_do_not_count_as_changes(capsys, caplog):
    logger = logging.getLogger("user")

    @vk.jit
    def f(x, t):
        print(x.shape, t)
        logger.warning("%s %.1f", x.shape, t)
        return x + t

    f(vk.ones(2), 1.0), f(vk.ones(2), 2.0)
    assert (capsys.readouterr().out, caplog.messages) == ("(2,) 1.0\n", ["(2,) 1.0"])
    assert f.cache_info() == (1, 2, 0)


def test_a_trace_that_raises_leaves_the_state_whole():
    box = Box()
    box.h = before = vk.ones(2)

    @vk.jit
    def f(x):
        box.h = box.h + x
        return box.h.tolist()

    with pytest.raises(vk.TraceError):
        f(vk.ones(2))
    assert box.h is before


def test_an_error_comes_after_the_effects_that_precede_it():
    box, x = Box(), vk.zeros(2)
    box.n = 0

    @vk.jit
    def f(x):
        box.n += 1
        x += 1
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        f(x)
    assert (box.n, x.tolist()) == (1, [1, 1])


def test_a_caught_trace_error_does_not_steer_the_function():
    @vk.jit
    def f(x):
        try:
            return x * float(x[0])
        except TypeError:
            return x

    assert f(vk.full(2, 3.0)).tolist() == [9, 9]


@pytest.mark.parametrize(
    ("read", "write"),
    [
        (lambda box: box.value, lambda box: setattr(box, "value", 2)),
        (lambda box: box.table.get("key"), lambda box: box.table.update(key=2)),
        (lambda box: sum(box.items), lambda box: box.items.append(1)),
    ],
)
def test_another_threads_change_during_a_trace_stays(read, write):
    box, logger, asked = Box(), logging.Logger("threads"), threading.Event()
    box.value, box.table, box.items = 1, {"key": 1}, [1]
    thread = threading.Thread(target=lambda: asked.wait() and write(box))
    thread.start()
    logger.addFilter(lambda record: asked.set() or thread.join())
    f = vk.jit(lambda: (read(box), logger.warning(""))[0])
    f()
    assert (read(box), f()) == (2, 2)


def test_what_a_function_moves_or_hands_back_is_the_callers_own():
    @dataclasses.dataclass
    class Buffers:
        current: vk.Array
        following: vk.Array

        @vk.jit
        def step(self):
            self.following[...] = self.current + 1
            self.current, self.following = self.following, self.current
            return self

    first, second = vk.ones(1), vk.zeros(1)
    buffers = Buffers(first, second)
    assert buffers.step().step().step().step() is buffers
    assert (first.item(), second.item()) == (5, 4)
    assert vk.jit(lambda x: x.__iadd__(1))(first) is first
    assert Buffers.step.cache_info() == (1, 4, 0)


def test_a_counter_in_an_argument_warns():
    @vk.jit
    def count(state):
        state["calls"] += 1

    state = {"calls": 0}
    with pytest.warns(RuntimeWarning, match="'calls'"):
        any(count(state) for _ in range(40))
    assert (state["calls"], count.cache_info().traces) == (40, 9)


def test_a_new_order_of_an_arguments_keys_is_replayed():
    table, rotate = (
        collections.OrderedDict(a=1, b=2),
        vk.jit(lambda d: d.move_to_end(next(iter(d)))),
    )
    assert [rotate(table) or "".join(table) for _ in range(3)] == ["ba", "ab", "ba"]


def test_the_default_dtype_is_part_of_the_signature():
    f = vk.jit(lambda: vk.ones(1))
    with vk.set_default_dtype("float32"):
        assert f().dtype == vk.float32
    assert f().dtype == vk.float64


def test_a_container_under_two_names_is_one_container():
    @dataclasses.dataclass
    class Tally:
        total: vk.Array

    tally = Tally(vk.zeros(1))

    def add(first, second=None):
        first.total = first.total + 1
        return (second or tally).total * 1

    assert vk.jit(add)(tally).tolist() == [1]
    other, jitted = Tally(vk.zeros(1)), vk.jit(add)
    jitted(other, Tally(vk.zeros(1)))
    assert jitted(other, other).tolist() == [2]


def test_host_results_are_new_on_each_call():
    f = vk.jit(lambda: (np.zeros(1), {1}))
    for _ in range(2):
        values, members = f()
        assert (values.tolist(), members) == ([0], {1})
        values += 1
        members.add(2)


@pytest.mark.parametrize("mode", ["1", "0"])
@pytest.mark.parametrize(
    "views",
    [
        lambda grid: (grid[0], grid[:, 0]),
        lambda grid: (grid, grid),
        lambda grid: (grid[::-1], grid.T),
        lambda grid: (grid[:, 0], grid[:, 1]),
        lambda grid: (grid[1], grid[1].view("int32")),
    ],
)
def test_overlapping_host_arguments_lose_no_write(views, mode, monkeypatch):
    def bump(first, second):
        first += 1
        second += 2
        return first + second

    monkeypatch.setenv("VKOPS_JIT", mode)
    got, want = (np.arange(9, dtype="float32").reshape(3, 3) / 8 for _ in range(2))
    assert vk.jit(bump)(*views(got)).tolist() == bump(*views(want)).tolist()
    assert got.tolist() == want.tolist()


def test_a_write_to_a_host_argument_that_is_also_captured_raises():
    host = np.zeros(2)
    with pytest.raises(vk.TraceError, match="another name"):
        vk.jit(lambda x: vk.add(x, 1, out=x) + host)(host[:])


def test_a_write_to_a_read_only_host_argument_raises():
    with pytest.raises(ValueError, match="read-only"):
        vk.jit(lambda x: vk.add(x, 1, out=x))(np.frombuffer(bytes(8)))
