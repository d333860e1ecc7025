"""Optimizers, with PyTorch's names, settings and state dicts."""

from vkops._public import publish as _publish
from vkops.optim._adam import Adam, AdamW
from vkops.optim._optimizer import Optimizer
from vkops.optim._sgd import SGD

__all__ = ["SGD", "Adam", "AdamW", "Optimizer"]

_publish(globals())
