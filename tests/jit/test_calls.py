"""What a jitted function takes, gives, changes and refuses."""

import dataclasses
import logging
import threading
from typing import NamedTuple

import numpy as np
import pytest

import vkops as vk
from tests.support import LAYOUTS, assert_same, launches, on_device, sample
from vkops._jit.traces import MAX_TRACES
from vkops._runtime import kernel

A, B = sample((5, 7), "float32"), sample((5, 7), "float32", seed=1)


def test_a_signature_is_traced_once():
    f = vk.jit(lambda x, n: x * n)
    for values in (A, B):
        assert_same(f(vk.asarray(values), 2), values * 2)
    assert f.cache_info().traces == 1
    assert_same(f(vk.asarray(A), 3), A * 3)
    assert_same(f(vk.asarray(A[1:]), 2), A[1:] * 2)
    assert_same(f(vk.asarray(A.astype("int32")), 2), A.astype("int32") * 2)
    assert_same(f(on_device(A, "transposed"), 2), A * 2)
    assert f.cache_info().traces == 5


@pytest.mark.parametrize("layout", LAYOUTS)
def test_arguments_of_any_layout(layout):
    assert_same(vk.jit(lambda x: x[1:] - x[:-1])(on_device(A, layout)), A[1:] - A[:-1])


def test_views_that_differ_only_in_their_start_share_a_trace():
    f = vk.jit(lambda row: row + 1)
    values = sample((3, 8), "float32")
    x = vk.asarray(values)
    for i in range(3):
        assert_same(f(x[i]), values[i] + 1)
    assert f.cache_info().traces == 1


def test_the_cache_keeps_the_most_recent_traces():
    f = vk.jit(lambda n: n)
    for n in (*range(MAX_TRACES), 0, MAX_TRACES, 0):
        assert f(n) == n
    assert f.cache_info().traces == MAX_TRACES + 1
    f(1)
    assert f.cache_info().traces == MAX_TRACES + 2


class Pair(NamedTuple):
    left: object
    right: object


@dataclasses.dataclass(frozen=True)
class Scaled:
    values: object
    scale: float


def test_nested_arguments_and_results():
    @vk.jit
    def f(tree, *, scaled):
        total = tree["a"][0] + tree["b"].left
        return [total, {"n": tree["b"].right, "s": Scaled(scaled.values * scaled.scale, 1.0)}, None]

    for scale in (2.0, 3.0):
        tree = {"a": (vk.asarray(A),), "b": Pair(B, "text")}
        total, rest, nothing = f(tree, scaled=Scaled(vk.asarray(A), scale))
        assert_same(total, A + B)
        assert_same(rest["s"].values, A * scale)
        assert (rest["n"], nothing) == ("text", None)


def test_results_are_fresh():
    captured = vk.asarray(B)
    f = vk.jit(lambda x: (x + 1, x, captured[1], vk.asarray([1, 2])))
    x = vk.asarray(A)
    first = f(x)
    for result in f(x):
        result[...] = 0
    for result, want in zip((*first, *f(x)), 2 * (A + 1, A, B[1], np.array([1, 2])), strict=True):
        assert_same(result, want)


def test_arguments_and_captured_arrays_are_updated_on_every_call():
    total = vk.asarray(np.zeros(7, "float32"))

    @vk.jit
    def step(x):
        before = x * 2
        x += 1
        total[...] += x[0]
        return before

    x, values, want = vk.asarray(A), A.copy(), np.zeros(7, "float32")
    for _ in range(3):
        assert_same(step(x), values * 2)
        values += 1
        want += values[0]
    assert_same(x, values)
    assert_same(total, want)


@dataclasses.dataclass
class Body:
    place: object
    time: float

    def __post_init__(self):
        self.speed = 2


@pytest.mark.parametrize("mode", ["replayed", "nested", "off"])
def test_changes_to_containers_among_the_arguments_happen_on_every_call(mode, monkeypatch):
    def step(state, *, recent):
        body = state["body"]
        body.place = body.place + body.speed
        body.time += 0.5
        state["last"] = state.pop("next") * 2
        recent[:] = [body.place]

    monkeypatch.setenv("VKOPS_JIT", "0" if mode == "off" else "1")
    jitted = vk.jit(step)
    if mode == "nested":
        jitted = vk.jit(jitted)
    body, kept = Body(vk.asarray(A), 0.0), vk.asarray(B)
    for _ in range(2):
        state, recent = {"body": body, "next": kept, "kept": kept}, [1, 2, 3]
        jitted(state, recent=recent)
    assert (list(state), body.time, len(recent)) == (["body", "kept", "last"], 1.0, 1)
    assert state["kept"] is kept
    assert_same(state["last"], B * 2)
    assert_same(body.place, A + 2 + 2)
    assert_same(recent[0], A + 2 + 2)
    assert jitted.cache_info() == ((0, 0, 2) if mode == "off" else (1, 2, 0))


def test_a_write_to_a_numpy_argument_reaches_it():
    f = vk.jit(lambda x, y, rows: vk.add(x[rows], y[rows], out=x[rows]))
    x, want = A.copy(), A.copy()
    for _ in range(2):
        f(x, np.broadcast_to(B, B.shape), slice(1, 3))
        want[1:3] += B[1:3]
    np.testing.assert_array_equal(x, want)


def test_a_change_to_a_captured_array_is_seen():
    weights = vk.asarray(A)
    f = vk.jit(lambda x: x * weights)
    f(vk.asarray(B))
    weights[...] = 2
    assert_same(f(vk.asarray(B)), B * 2)


def test_a_constant_that_is_written_to_starts_afresh():
    @vk.jit
    def f(x):
        total = vk.asarray(np.ones(7, "float32"))
        total[1:] += x[0, 1:]
        return total

    for _ in range(2):
        assert_same(f(vk.asarray(A)), np.append(np.float32(1), 1 + A[0, 1:]))


def test_one_array_under_two_names():
    def f(x, y):
        x += 1
        return x * y

    jitted = vk.jit(f)
    assert_same(jitted(vk.asarray(A), vk.asarray(B)), (A + 1) * B)
    x = vk.asarray(A)
    assert_same(jitted(x, x), (A + 1) * (A + 1))
    x = vk.asarray(A)
    assert_same(vk.jit(lambda y: f(x, y))(x), (A + 1) * (A + 1))


def test_a_changed_float_makes_no_trace_and_no_pipeline():
    f = vk.jit(lambda x, rate: (x * np.sqrt(1 - rate / 2), rate * 2))
    x = vk.asarray(A)
    f(x, 0.5)
    pipelines = kernel._pipeline.cache_info().misses
    for rate in (0.1, 1.5, -3.0):
        scaled, doubled = f(x, rate)
        assert_same(scaled, A * np.sqrt(1 - rate / 2))
        assert doubled == rate * 2
    assert (f.cache_info().traces, kernel._pipeline.cache_info().misses) == (1, pipelines)


def test_a_float_keeps_the_precision_of_its_array():
    assert_same(vk.jit(lambda x, y: x + y)(vk.asarray(np.zeros(1)), 0.1), np.array([0.1]))


def test_a_static_float_may_steer_the_function():
    def f(x, threshold):
        return x + 1 if threshold > 0 else x - 1

    jitted, x = vk.jit(static_argnames="threshold")(f), vk.asarray(A)
    assert_same(jitted(x, 1.0), A + 1)
    assert_same(jitted(x, threshold=-1.0), A - 1)
    with pytest.raises(vk.TraceError, match="static_argnames"):
        vk.jit(f)(x, 1.0)
    with pytest.raises(ValueError, match="treshold"):
        vk.jit(f, static_argnames=["treshold"])


def test_arithmetic_that_a_float_cannot_be_traced_through_names_the_way_out():
    with pytest.raises(vk.TraceError, match=r"vkops\.asarray"):
        vk.jit(lambda x, scale: x * (A * scale))(vk.asarray(A), 2.0)


@pytest.mark.parametrize("unit", [-1j, np.complex64(2j)])
def test_a_float_is_traced_through_complex_arithmetic(unit):
    def turn(z, dt):
        phase = unit * dt
        return z * np.exp(phase).conjugate(), vk.full(2, phase), vk.asarray([phase, 1])

    jitted = vk.jit(turn)
    for dt in (0.5, 0.75):
        z = vk.ones(2, "complex64")
        got, want = jitted(z.requires_grad_(), dt), turn(z, dt)
        for ours, eager in zip(got, want, strict=True):
            assert_same(ours, np.asarray(eager))
        got[0].backward([1, 1])
        assert z.grad.tolist() == pytest.approx([np.exp(unit * dt)] * 2)
    assert jitted.cache_info().traces == 1


def test_a_jitted_function_gets_numpy_arguments_on_the_device_within_another():
    inner = vk.jit(lambda x: isinstance(x, vk.Array))
    assert vk.jit(lambda: inner(A))()


def test_an_unhashable_argument_is_refused():
    with pytest.raises(TypeError, match="must be hashable"):
        vk.jit(lambda x: x)({1, 2})


def test_a_jitted_function_fuses_into_its_caller():
    inner = vk.jit(lambda x, scale: x * scale)
    outer = vk.jit(lambda x, scale: inner(x, scale) + inner(x, 4.0))
    assert_same(outer(vk.asarray(A), 2.0), A * 2 + A * 4)
    assert len(launches(outer, vk.asarray(A), 2.0)) == 1


@pytest.mark.parametrize("read", [bool, np.asarray])
def test_reading_a_value_raises_and_ends_the_trace(read):
    with pytest.raises(vk.TraceError, match=r"reading a value.*outside the function"):
        vk.jit(lambda x: read(x[0, 0]))(vk.asarray(A))
    assert_same(vk.asarray(A) + 1, A + 1)


def test_a_tracer_that_escapes_its_trace_raises():
    # Through the logger, whose state a trace neither guards nor undoes.
    kept, logger = [], logging.Logger("kept")
    logger.addFilter(lambda record: kept.extend(record.args))
    vk.jit(lambda x, y: logger.warning("", x + 1, y))(vk.asarray(A), 1.0)
    array, number = kept
    x = vk.asarray(A)
    for use in (lambda: x + array, lambda: np.asarray(array), lambda: x * number):
        for function in (use, vk.jit(use)):
            with pytest.raises(vk.TraceError):
                function()


def test_other_threads_run_eagerly_during_a_trace():
    seen, logger = [], logging.Logger("threads")

    def in_a_thread(record):
        thread = threading.Thread(target=lambda: seen.append(np.asarray(vk.asarray(A) + 1)))
        thread.start()
        thread.join()

    logger.addFilter(in_a_thread)
    f = vk.jit(lambda x: logger.warning("") or x + 1)
    assert_same(f(vk.asarray(A)), seen[0])
    assert f.cache_info() == (1, 1, 0)


def test_the_environment_turns_it_off(monkeypatch):
    monkeypatch.setenv("VKOPS_JIT", "0")
    f = vk.jit(lambda x: x + 1 if x[0, 0] > 0 else x)
    for _ in range(2):
        assert_same(f(vk.asarray(abs(A))), abs(A) + 1)
    assert f.cache_info() == (0, 0, 2)
