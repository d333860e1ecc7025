"""Ops on new sizes patch a program. Under poison, each is compared with a lowered one."""

import numpy as np
import pytest

import vkops as vk
from tests.support import assert_close, assert_same, sample
from vkops._core import templates
from vkops._core.plan import Plan, fresh
from vkops._core.primitive import Primitive
from vkops._kernels.elementwise.mapping import TUNED_SIZE, assign, evaluate
from vkops._runtime import _native
from vkops.nn import functional

X, W = sample((160, 8), "float32") / 3, sample((8, 8), "float32", 1)
LENGTHS = range(70, 120)


@pytest.fixture
def misses(monkeypatch):
    """The names of the calls that no template served."""
    names, compile_call = [], templates.Compiler.compile

    def noting(compiler, signature):
        if not any(template.derive(signature) for template in compiler._templates):
            names.append(compiler._primitive.name)
        return compile_call(compiler, signature)

    monkeypatch.setattr(templates.Compiler, "compile", noting)
    return names


def softmax(xp, x):
    return functional.softmax(x, -1) if xp is vk else np.exp(x) / np.exp(x).sum(-1, keepdims=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x: xp.sum(xp.exp(x * 2) @ xp.asarray(W), axis=0),
        lambda xp, x: xp.mean(x[::-1] + x[0], axis=0),
        lambda xp, x: xp.concat([x, xp.ones((len(x), 3), "float32")], axis=1),
        lambda xp, x: xp.cumsum(x, axis=0),
        softmax,
    ],
)
def test_most_new_lengths_are_not_lowered(misses, function):
    x = vk.asarray(X)
    for n in LENGTHS:
        assert_close(function(vk, x[:n]), function(np, X[:n]), rtol=1e-4, atol=1e-3)
    assert misses
    assert max(map(misses.count, misses)) <= len(LENGTHS) // 3


def test_a_template_is_not_used_past_a_branch_of_its_lowering(misses):
    host = np.arange(2 * TUNED_SIZE, dtype="int32")
    x = vk.asarray(host)
    for n in (*range(5, 12), 1, 0, *range(TUNED_SIZE - 2, TUNED_SIZE + 20), 3):
        assert_same(-x[:n], -host[:n])


def test_errors_are_raised_as_without_a_template(misses):
    x = vk.asarray(X)
    for n in LENGTHS:
        assert_same(x[:n] + x[:n], 2 * X[:n])
        vk.empty((n, 1 << 10), "float32")
    with pytest.raises(ValueError, match=r"add: shapes \(9, 8\) and \(7, 8\)"):
        x[:9] + x[:7]
    with pytest.raises(MemoryError, match="the most for one array"):
        vk.empty((1 << 21, 1 << 10), "float32")


def test_a_patched_program_is_checked_against_its_memory(misses):
    def lower(plan, x, count):
        assign(plan, [x.restrided((count,), (1,))], [np.int32(1)])
        return ()

    fill, x = (
        Primitive("overrun", lower, infer=lambda *_, **__: (), vjp=None, writes=1),
        vk.zeros(20, "int32"),
    )
    for count in range(5, 21):
        fill.results(x, count=count)
    with pytest.raises(ValueError, match="reaches outside its memory"):
        fill.results(x, count=21)
    assert len(misses) < 8


@pytest.mark.parametrize(
    "halve",
    [
        lambda n: int(n / 2),
        lambda n: (n ^ 0) // 2,
        lambda n: n // 2 if isinstance(n, int) else n // 3,
    ],
    ids=["pins", "raises", "branches on the type"],
)
def test_a_lowering_that_needs_real_ints_is_seldom_given_symbols(misses, halve):
    kinds = []

    def lower(plan, x):
        kinds.append(type(x.shape[0]))
        return evaluate(plan, x.sliced(0, 0, halve(x.shape[0])))

    def infer(device, x):
        return fresh((x.shape[0] // 2, 8), x.dtype)

    front, x = Primitive("front", lower, infer=infer, vjp=None), vk.asarray(X)
    for n in range(20, 160):
        assert_same(front(x[:n]), X[: n // 2])
    assert len(kinds) - kinds.count(int) <= 6


def test_a_number_that_does_not_fit_its_word_is_refused():
    plan = Plan(vk.default_device(), 0)
    assign(plan, [plan.empty((4,), np.dtype("int32"))], [np.int32(1)])
    program = plan.compile([0])
    patcher = program.patcher([("signed", 0, _native.PUSH_BYTES - 4), ("size", 0, 0)])
    assert not patcher.patched([0, 32]).equals(program)
    with pytest.raises(OverflowError, match="does not fit"):
        patcher.patched([2**31, 16])
