"""Activation functions, and softmax."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Literal

import vkops as vk
from vkops import Array
from vkops._dtypes import is_floating
from vkops.nn import functional as F
from vkops.onnx._ops.registry import Op, op
from vkops.onnx._values import normalized

op("Celu")(F.celu)
op("Elu")(F.elu)
op("HardSwish")(F.hardswish)
op("Sigmoid")(F.sigmoid)
op("Softplus")(F.softplus)
op("Softsign")(F.softsign)


@op("Relu")
def relu(x: Array) -> Array:
    return F.relu(x) if is_floating(x.dtype) else vk.maximum(x, 0)


@op("LeakyRelu")
def leaky_relu(x: Array, alpha: float = 0.01) -> Array:
    return F.leaky_relu(x, alpha)


@op("PRelu")
def prelu(x: Array, slope: Array) -> Array:
    return vk.where(x < 0, x * slope, x)


@op("ThresholdedRelu")
def thresholded_relu(x: Array, alpha: float = 1.0) -> Array:
    return vk.where(x > alpha, x, 0)


@op("Selu")
def selu(x: Array, alpha: float = 1.6732631921768188, gamma: float = 1.0507010221481323) -> Array:
    return gamma * F.elu(x, alpha)


@op("HardSigmoid")
def hard_sigmoid(x: Array, alpha: float = 0.2, beta: float = 0.5) -> Array:
    return vk.clip(alpha * x + beta, 0, 1)


@op("Gelu")
def gelu(x: Array, *, approximate: Literal["none", "tanh"] = "none") -> Array:
    return F.gelu(x, approximate=approximate)


def masked_softmax(x: Array, axis: int, unseen: float = 0.0) -> Array:
    """A row that is all -inf gives `unseen`, and a gradient of zero."""
    hidden = vk.all(x == -math.inf, axis=axis, keepdims=True)
    return vk.where(hidden, unseen, F.softmax(vk.where(hidden, 0, x), axis))


def softmax_giving(unseen: float, softmax: Op) -> Op:
    """A version of the Softmax op, as `masked_softmax`."""
    along = _along_axis if softmax.since >= 13 else _from_axis_on
    function = functools.partial(along, functools.partial(masked_softmax, unseen=unseen))
    return dataclasses.replace(softmax, function=function)


def _hardmax(x: Array, axis: int) -> Array:
    axis = normalized(axis, x.ndim)
    return vk.one_hot(vk.argmax(x, axis), x.shape[axis], dtype=x.dtype, axis=axis)


def _along_axis(function: Callable[[Array, int], Array], x: Array, *, axis: int = -1) -> Array:
    return function(x, axis)


def _from_axis_on(function: Callable[[Array, int], Array], x: Array, *, axis: int = 1) -> Array:
    axis = normalized(axis, x.ndim)
    return function(x.reshape(*x.shape[:axis], math.prod(x.shape[axis:])), -1).reshape(x.shape)


for _op, _function in (
    ("Softmax", F.softmax),
    ("LogSoftmax", F.log_softmax),
    ("Hardmax", _hardmax),
):
    op(_op)(functools.partial(_from_axis_on, _function))
    op(_op, since=13)(functools.partial(_along_axis, _function))
