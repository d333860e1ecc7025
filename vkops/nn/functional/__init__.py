"""Neural-network ops as functions, one module for each family."""

from vkops.nn.functional.activations import clip_backward, elu_backward, leaky_relu, prelu

__all__ = ["clip_backward", "elu_backward", "leaky_relu", "prelu"]
