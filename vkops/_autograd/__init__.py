"""Reverse-mode differentiation: a tape on `apply`, an engine, and a rule for each primitive."""

from vkops._autograd import rules as rules
from vkops._autograd import tape as tape
from vkops._autograd.engine import backward as backward
from vkops._autograd.leaves import get_grad as get_grad
from vkops._autograd.leaves import set_grad as set_grad
from vkops._autograd.leaves import set_requires_grad as set_requires_grad
from vkops._autograd.mode import enable_grad, is_grad_enabled, no_grad
from vkops._autograd.transforms import custom_gradient, grad, value_and_grad

__all__ = ["custom_gradient", "enable_grad", "grad", "is_grad_enabled", "no_grad", "value_and_grad"]
