"""A training step for a new process to time. It imports no peer, as a user would not."""

from collections.abc import Callable

import vkops as vk
from bench import models
from bench.case import noise


def prepare(full: bool, jit: bool = True) -> Callable[[], float]:
    """A step that has never run, with its model and batch on the device. It gives the loss.

    The small model is an MLP, since a CPU driver takes half a minute to compile ResNet-18's step.
    """
    shape = (64, 3, 224, 224) if full else (8, 784)
    vk.nn.manual_seed(0)
    model = models.resnet18(vk.nn) if full else models.mlp(vk.nn)
    optimizer = vk.optim.SGD(model.parameters(), 0.01, momentum=0.9, weight_decay=1e-4)
    data = vk.asarray(noise(shape)), vk.asarray(noise(shape[0], "int64") % 10)

    def step(x: vk.Array, labels: vk.Array) -> vk.Array:
        optimizer.zero_grad()
        loss = vk.nn.functional.cross_entropy(model(x), labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    def run() -> float:
        loss = float((vk.jit(step) if jit else step)(*data))
        vk.synchronize()
        return loss

    vk.synchronize()
    return run
