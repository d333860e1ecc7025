"""Reverse-mode differentiation: a tape of primitives, and an engine that runs their rules."""

from vkops._autograd.engine import backward as backward
from vkops._autograd.leaves import get_grad as get_grad
from vkops._autograd.leaves import set_grad as set_grad
from vkops._autograd.leaves import set_requires_grad as set_requires_grad
from vkops._autograd.mode import enable_grad, is_grad_enabled, no_grad
from vkops._autograd.tape import Tape
from vkops._autograd.transforms import custom_gradient, grad, value_and_grad
from vkops._core.eager import Eager
from vkops._tracing import set_untraced_interpreter

set_untraced_interpreter(Tape(Eager()))

__all__ = ["custom_gradient", "enable_grad", "grad", "is_grad_enabled", "no_grad", "value_and_grad"]
