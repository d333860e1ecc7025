"""RNN, GRU and LSTM. The inputs of all steps take one product, and the steps are unrolled."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Literal

import vkops as vk
from vkops import Array
from vkops.nn import functional as F
from vkops.onnx._ops import activations as named
from vkops.onnx._ops.registry import op

Activation = Callable[[Array], Array]
# From a step's projected input and the state, the next state.
Step = Callable[[Array, Sequence[Array]], list[Array]]


def _affine(x: Array, alpha: float = 1.0, beta: float = 0.0) -> Array:
    return alpha * x + beta


def _scaled_tanh(x: Array, alpha: float = 1.0, beta: float = 1.0) -> Array:
    return alpha * vk.tanh(beta * x)


_ACTIVATIONS: dict[str, Callable[..., Array]] = {
    "affine": _affine,
    "elu": F.elu,
    "hardsigmoid": named.hard_sigmoid,
    "leakyrelu": named.leaky_relu,
    "relu": named.relu,
    "scaledtanh": _scaled_tanh,
    "sigmoid": F.sigmoid,
    "softplus": lambda x: F.softplus(x),
    "softsign": F.softsign,
    "tanh": vk.tanh,
    "thresholdedrelu": named.thresholded_relu,
}


def _activations(
    names: Sequence[str], alphas: Sequence[float], betas: Sequence[float]
) -> list[Activation]:
    """Each function takes the next alpha and the next beta, if it has one."""
    remaining = {"alpha": list(alphas), "beta": list(betas)}
    functions: list[Activation] = []
    for name in names:
        if (function := _ACTIVATIONS.get(name.lower())) is None:
            raise ValueError(f"{name!r} is not an activation of a recurrent op")
        wanted = inspect.signature(function).parameters
        given = {key: rest.pop(0) for key, rest in remaining.items() if rest and key in wanted}
        functions.append(functools.partial(function, **given))
    return functions


def _rnn(r: Array, r_bias: Array, functions: Sequence[Activation], clip: Activation) -> Step:
    return lambda x, state: [functions[0](clip(state[0] @ r.T + x + r_bias))]


def _gru(
    r: Array,
    r_bias: Array,
    functions: Sequence[Activation],
    clip: Activation,
    linear_before_reset: int = 0,
) -> Step:
    (f, g), n = functions, 2 * r.shape[1]

    def step(x: Array, state: Sequence[Array]) -> list[Array]:
        (h,) = state
        sums = h @ r.T + r_bias if linear_before_reset else h @ r[:n].T + r_bias[:n]
        update, reset = vk.split(f(clip(sums[:, :n] + x[:, :n])), 2, axis=1)
        hidden = reset * sums[:, n:] if linear_before_reset else (reset * h) @ r[n:].T + r_bias[n:]
        return [(1 - update) * g(clip(hidden + x[:, n:])) + update * h]

    return step


def _lstm(
    r: Array,
    r_bias: Array,
    functions: Sequence[Activation],
    clip: Activation,
    peepholes: Array | None = None,
    input_forget: int = 0,
) -> Step:
    f, g, h = functions

    def gate(sums: Array, cell: Array, which: int) -> Array:
        return f(clip(sums if peepholes is None else sums + vk.split(peepholes, 3)[which] * cell))

    def step(x: Array, state: Sequence[Array]) -> list[Array]:
        hidden, cell = state
        enter, leave, forget, new = vk.split(hidden @ r.T + x + r_bias, 4, axis=1)
        entering = gate(enter, cell, 0)
        kept = 1 - entering if input_forget else gate(forget, cell, 2)
        cell = kept * cell + entering * g(clip(new))
        return [gate(leave, cell, 1) * h(cell), cell]

    return step


def _sweep(
    step: Step, inputs: Array, state: list[Array], lengths: Array | None, backward: bool
) -> list[Array]:
    """Every step's output, which is zero past a sequence's end, and the state at that end."""
    results = []
    for at in range(len(inputs))[:: -1 if backward else 1]:
        after = step(inputs[at], state)
        if lengths is None:
            state, output = after, after[0]
        else:
            live = (lengths > at)[:, None]
            state = [vk.where(live, new, old) for new, old in zip(after, state, strict=True)]
            output = vk.where(live, after[0], 0)
        results.append(output)
    steps = vk.stack(results[:: -1 if backward else 1]) if results else state[0][None][:0]
    if lengths is not None:
        # As in ONNX Runtime, an empty sequence ends in zeros.
        state = [vk.where((lengths > 0)[:, None], each, 0) for each in state]
    return [steps, *state]


def _recurrent(
    cell: Callable[..., Step],
    defaults: Sequence[str],
    x: Array,
    w: Array,
    r: Array,
    bias: Array | None = None,
    lengths: Array | None = None,
    first_h: Array | None = None,
    first_c: Array | None = None,
    peepholes: Array | None = None,
    *,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    activations: Sequence[str] = (),
    clip: float | None = None,
    direction: Literal["forward", "reverse", "bidirectional"] = "forward",
    hidden_size: int = 0,
    input_forget: int = 0,
    layout: Literal[0, 1] = 0,
    linear_before_reset: int = 0,
) -> tuple[Array, ...]:
    ways = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}[direction]
    if not len(ways) == len(w) == len(r):
        raise ValueError(
            f"weights of {w.shape} and {r.shape} do not suit the direction {direction}"
        )
    names = activations or [*defaults] * len(ways)
    functions = _activations(names, activation_alpha, activation_beta)
    firsts = [first_h, first_c] if cell is _lstm else [first_h]
    if layout:
        x = x.swapaxes(0, 1)
        firsts = [each if each is None else each.swapaxes(0, 1) for each in firsts]
    zeros = vk.zeros_like(x, shape=(x.shape[1], r.shape[2]))
    bias = vk.zeros_like(x, shape=(len(ways), 2 * w.shape[1])) if bias is None else bias

    sweeps = []
    for way, backward in enumerate(ways):
        options: dict[str, Any] = {
            "input_forget": input_forget or None,
            "linear_before_reset": linear_before_reset or None,
            "peepholes": None if peepholes is None else peepholes[way],
        }
        w_bias, r_bias = vk.split(bias[way], 2)
        step = cell(
            r[way],
            r_bias,
            functions[way * len(defaults) :][: len(defaults)],
            lambda sums: sums if clip is None else vk.clip(sums, -clip, clip),
            **{name: value for name, value in options.items() if value is not None},
        )
        state = [zeros if each is None else each[way] for each in firsts]
        sweeps.append(_sweep(step, x @ w[way].T + w_bias, state, lengths, backward))
    steps, *lasts = (vk.stack(each, axis=-3) for each in zip(*sweeps, strict=True))
    return tuple(vk.moveaxis(each, -2, 0) if layout else each for each in (steps, *lasts))


op("RNN")(functools.partial(_recurrent, _rnn, ["Tanh"]))
op("GRU")(functools.partial(_recurrent, _gru, ["Sigmoid", "Tanh"]))
op("LSTM")(functools.partial(_recurrent, _lstm, ["Sigmoid", "Tanh", "Tanh"]))
