"""Whole training steps under jit, against the same model from the same weights in eager PyTorch."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import vkops as vk
from bench import models
from bench.case import Case, Prepared, Target, noise
from bench.libraries import available, torch

Step = Callable[[], Any]

# After these, a step's loss shows whether the gradients and the updates before it were right.
WARM_UP_STEPS = 2


def adamw(optim: Any, params: Any) -> Any:
    return optim.AdamW(params, 1e-3)


def sgd(optim: Any, params: Any) -> Any:
    return optim.SGD(params, 0.01, momentum=0.9, weight_decay=1e-4)


def prepare(
    build: Callable[[Any], Any], optimize: Callable[[Any, Any], Any], how: str, *batch: Any
) -> Step:
    """A step on this batch, after the warm-up. `how` is "jit", "parts", "eager" or "torch".

    In "parts" the loss and the update are jitted apart, and `backward` goes through a replay.
    """
    vk.nn.manual_seed(0)
    library, model = vk, build(vk.nn)
    if how == "torch":
        weights = {name: torch.from_numpy(np.array(x)) for name, x in model.state_dict().items()}
        library, model = torch, build(torch.nn).to(batch[0].device)
        model.load_state_dict(weights)
    optimizer = optimize(library.optim, model.parameters())

    def forward(x: Any, labels: Any) -> Any:
        return library.nn.functional.cross_entropy(model(x), labels)

    parts: Any = (forward, optimizer.step)
    loss_of, update = map(vk.jit, parts) if how == "parts" else parts

    def step(x: Any, labels: Any) -> Any:
        optimizer.zero_grad()
        loss = loss_of(x, labels)
        loss.backward()
        update()
        return loss.detach()

    bound = functools.partial(vk.jit(step) if how == "jit" else step, *batch)
    for _ in range(WARM_UP_STEPS):
        bound()
    return bound


def training(
    name: str,
    build: Callable[[Any], Any],
    optimize: Callable[[Any, Any], Any],
    ratio: float,
    *batch: Any,
    ours: str = "jit",
) -> Case:
    def way(how: str) -> Prepared:
        return Prepared(functools.partial(prepare, build, optimize, how))

    def check(loss: Any, _: None) -> bool:
        """Against PyTorch where it has a GPU, and else against the same step run op by op."""
        libraries = available()
        how, library = ("torch", "torch") if "torch" in libraries else ("eager", "vkops")
        want = way(how).prepare(*map(libraries[library].upload, batch))()
        return math.isclose(loss, want, rel_tol=2e-3)

    peers, targets = {"torch": way("torch")}, [Target(ratio, "torch")]
    return Case(f"training step: {name}", batch, way(ours), None, peers, targets, check=check)


def cases(full: bool) -> Iterator[Case]:
    batch = 128 if full else 8
    digits = noise(batch, "int64") % 10
    yield training(f"MLP, batch {batch}", models.mlp, adamw, 2, noise((batch, 784)), digits)
    name = f"MLP, batch {batch}, backward through jit"
    yield training(name, models.mlp, adamw, 1, noise((batch, 784)), digits, ours="parts")
    images = noise((batch, 1, 28, 28))
    yield training(f"small CNN, batch {batch}", models.small_cnn, adamw, 2, images, digits)

    batch, tokens, width, layers = (32, 128, 256, 4) if full else (2, 16, 32, 1)
    words = np.random.default_rng(0).integers(0, 1000, (2, batch, tokens))
    build = functools.partial(
        models.transformer, width=width, layers=layers, tokens=tokens, vocabulary=1000
    )
    name = f"{layers}-layer transformer, width {width}, {batch}x{tokens} tokens"
    yield training(name, build, adamw, 1, words[0], words[1].ravel())
    name += ", backward through jit"
    yield training(name, build, adamw, 1, words[0], words[1].ravel(), ours="parts")

    batch, side, width = (64, 224, 64) if full else (4, 64, 4)
    build = functools.partial(models.resnet18, width=width)
    data = noise((batch, 3, side, side)), noise(batch, "int64")
    case = training(f"ResNet-18, batch {batch}, {side}x{side}", build, sgd, 0.6, *data)
    case.memory = Target(0.77, "torch")
    yield case
