"""Train a small CNN on scikit-learn's handwritten digits, and score it on unseen ones."""

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits  # type: ignore[import-untyped]
from sklearn.model_selection import train_test_split  # type: ignore[import-untyped]
from tqdm import tqdm  # type: ignore[import-untyped]

import vkops as vk
from vkops import nn, optim
from vkops.nn import functional as F

BATCH = 32
PEAK_RATE = 0.01


def make_model() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 8, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(8, 16, 3, padding=1, bias=False),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Dropout(0.1),
        nn.Linear(16 * 4 * 4, 10),
    )


def train(model: nn.Module, images: vk.Array, labels: vk.Array, epochs: int, seed: int) -> None:
    optimizer = optim.AdamW(model.parameters(), PEAK_RATE)

    @vk.jit
    def step(rows: Any) -> vk.Array:
        optimizer.zero_grad()
        loss = F.cross_entropy(model(images[rows]), labels[rows])
        loss.backward()
        optimizer.step()
        return loss

    rng, batches = np.random.default_rng(seed), len(images) // BATCH
    model.train()
    with tqdm(total=epochs * batches, desc="Training", unit="step") as bar:
        for epoch in range(epochs):
            order = rng.choice(len(images), (batches, BATCH), replace=False)
            for number, rows in enumerate(order):
                progress = (epoch + number / batches) / epochs
                optimizer.param_groups[0]["lr"] = PEAK_RATE * (1 + math.cos(math.pi * progress)) / 2
                bar.set_postfix(loss=f"{float(step(rows)):.3f}", refresh=False)
                bar.update()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", type=Path, help="write the weights to this safetensors file")
    args = parser.parse_args()
    if args.epochs < 1 or args.seed < 0:
        parser.error("--epochs must be at least 1, and --seed at least 0")

    digits = load_digits()
    images = (digits.images[:, None] / 16).astype(np.float32)
    parts = train_test_split(images, digits.target, random_state=0, stratify=digits.target)
    seen, unseen, seen_labels, unseen_labels = map(vk.asarray, parts)
    print(f"Device: {vk.default_device().name}")
    nn.manual_seed(args.seed)
    model = make_model()
    train(model, seen, seen_labels, args.epochs, args.seed)

    model.eval()
    with vk.no_grad():
        right = int((model(unseen).argmax(1) == unseen_labels).sum())
    print(f"Held-out accuracy: {100 * right / len(unseen):.1f} % ({right} of {len(unseen)})")
    if args.save:
        nn.save_file(model.state_dict(), args.save)


if __name__ == "__main__":
    main()
