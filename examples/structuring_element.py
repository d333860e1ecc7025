"""Learn a structuring element from images and their dilations, and plot it beside the true one."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from skimage import data
from tqdm import trange  # type: ignore[import-untyped]

import vkops as vk
from vkops import nn, optim
from vkops.morphology import dilation2d
from vkops.nn import functional as F

SIDE, PATCH = 7, 32
GRAIN = 0.12
PEAK_RATE = 0.01


def hidden_element() -> NDArray[np.float32]:
    """A ridge in the shape of a ring, higher on one side, so that a flipped answer would show."""
    rows, columns = np.indices((SIDE, SIDE)) - SIDE // 2
    heights = -0.1 * np.abs(np.hypot(rows, columns) - 2) + 0.02 * columns + 0.01 * rows
    return np.asarray(heights - heights.max(), np.float32)


def patches(count: int) -> NDArray[np.float32]:
    """Grainy squares of a photograph of gravel, as [N, 1, H, W].

    A cell of the element shows only where it wins a window. In a smooth image some never do.
    """
    photograph = data.gravel()  # type: ignore[no-untyped-call]
    rng = np.random.default_rng(0)
    corners = rng.integers(0, len(photograph) - PATCH, (count, 2))
    squares = [photograph[top : top + PATCH, left : left + PATCH] for top, left in corners]
    return np.asarray(rng.normal(np.stack(squares)[:, None] / 255, GRAIN), np.float32)


def learn(images: vk.Array, targets: vk.Array, steps: int) -> nn.Dilation2d:
    layer = nn.Dilation2d(1, SIDE)
    optimizer = optim.Adam(layer.parameters(), PEAK_RATE, betas=(0.5, 0.9))

    @vk.jit
    def step() -> vk.Array:
        optimizer.zero_grad()
        loss = F.mse_loss(layer(images), targets)
        loss.backward()
        optimizer.step()
        return loss

    for number in (bar := trange(steps, desc="Learning", unit="step")):
        optimizer.param_groups[0]["lr"] = PEAK_RATE * (1 - number / steps)
        bar.set_postfix(loss=f"{float(step()):.1e}", refresh=False)
    return layer


def plot(path: Path, pair: list[vk.Array], elements: list[vk.Array]) -> None:
    figure = Figure(figsize=(12, 3.2), layout="constrained")
    axes = figure.subplots(1, 4, subplot_kw={"xticks": [], "yticks": []})
    for panel, image, title in zip(axes[:2], pair, ("An image", "Its dilation"), strict=True):
        panel.imshow(np.asarray(image), "gray", vmin=0, vmax=1)
        panel.set_title(title)
    for panel, element, title in zip(axes[2:], elements, ("True", "Learned"), strict=True):
        drawn = panel.imshow(np.asarray(element), vmin=float(elements[0].min()), vmax=0)
        panel.set_title(f"{title} element")
    figure.colorbar(drawn, ax=axes[2:], label="height")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--output", type=Path, default=Path("structuring_element.png"))
    args = parser.parse_args()

    images, element = vk.asarray(patches(16)), vk.asarray(hidden_element())
    targets = dilation2d(images.transpose(0, 2, 3, 1), element[..., None]).transpose(0, 3, 1, 2)
    learned = learn(images, targets, args.steps).weight.detach()[0]
    print(f"Largest error in a height: {float(abs(learned - element).max()):.4f}")
    plot(args.output, [images[0, 0], targets[0, 0]], [element, learned])
    print(f"Wrote {args.output}")


if __name__ == "__main__":
    main()
