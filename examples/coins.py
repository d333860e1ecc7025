"""Registers and deconvolves a burst of poor frames, then segments and measures the coins in it.

The frames are made from scikit-image's photograph, and every step runs on the device.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import photograph
import skimage.data
from PIL import Image, ImageDraw

import vkops as vk
from vkops import ndimage, signal

# The camera: how far it shakes and how wide it blurs, in pixels, and its noise in grey levels.
FRAMES = 4
SHAKE = 8
BLUR_RADIUS = 3
NOISE = 6
DECONVOLUTION_STEPS = 10
# In pixels: a square that no coin can hold, and the radius of a disc that every coin can.
WIDER_THAN_A_COIN = 75
CORE_RADIUS = 8
# In grey levels: how much brighter than the table a coin is.
CONTRAST = 45


class Coins(NamedTuple):
    """Three images, and then a row for each coin."""

    levelled: vk.Array
    depths: vk.Array
    labels: vk.Array
    centres: vk.Array
    areas: vk.Array
    brightness: vk.Array
    relief: vk.Array


def lens() -> vk.Array:
    """The point spread function of a lens that is out of focus: a disc."""
    steps = vk.arange(-BLUR_RADIUS, BLUR_RADIUS + 1, dtype=vk.float32)
    disc = (vk.hypot(steps[:, None], steps) <= BLUR_RADIUS).astype(vk.float32)
    return disc / disc.sum()


def blurred(image: vk.Array, spread: vk.Array) -> vk.Array:
    return signal.fftconvolve(vk.pad(image, BLUR_RADIUS, "symmetric"), spread, "valid")


def burst(scene: vk.Array, spread: vk.Array) -> tuple[list[vk.Array], list[list[float]]]:
    """Frames of a scene, and how far each has moved from the first."""
    shakes = [
        [0.0, 0.0],
        *np.random.default_rng(0).uniform(-SHAKE, SHAKE, (FRAMES - 1, 2)).tolist(),
    ]
    noise = NOISE * vk.random.default_rng(0).standard_normal((FRAMES, *scene.shape), vk.float32)
    frames = [blurred(ndimage.shift(scene, shake, mode="nearest"), spread) for shake in shakes]
    return list(vk.stack(frames) + noise), shakes


def offset(frame: vk.Array, reference: vk.Array) -> list[float]:
    """How far a frame has moved, from the peak of the correlation of the edges."""
    edges, known = (ndimage.gaussian_laplace(each, 2) for each in (frame, reference))
    scores = signal.fftconvolve(edges, vk.flip(known), "same")
    row, column = ndimage.maximum_position(scores)
    lines = vk.stack([scores[row - 1 : row + 2, column], scores[row, column - 1 : column + 2]])
    # A parabola through three scores places the peak between pixels.
    before, peak, after = lines.T
    down, across = ((before - after) / (2 * (before - 2 * peak + after))).tolist()
    return [row + down - frame.shape[0] // 2, column + across - frame.shape[1] // 2]


@vk.jit
def deconvolution_step(guess: vk.Array, seen: vk.Array, spread: vk.Array) -> vk.Array:
    """One step of Richardson and Lucy's method."""
    return guess * blurred(seen / blurred(guess, spread), vk.flip(spread))


def restore(frames: list[vk.Array], spread: vk.Array) -> tuple[vk.Array, list[list[float]]]:
    """The scene, and how far each frame was found to have moved."""
    offsets = [offset(frame, frames[0]) for frame in frames]
    aligned = [
        ndimage.shift(frame, np.negative(moved), mode="nearest")
        for frame, moved in zip(frames, offsets, strict=True)
    ]
    guess = seen = vk.stack(aligned).mean(0).clip(1)
    for _ in range(DECONVOLUTION_STEPS):
        guess = deconvolution_step(guess, seen, spread)
    return guess.clip(0, 255), offsets


def find_coins(image: vk.Array) -> Coins:
    # The light is uneven, so compare each pixel with the table around it.
    levelled = ndimage.white_tophat(ndimage.median_filter(image, 3), size=WIDER_THAN_A_COIN)
    depths = ndimage.distance_transform_edt(ndimage.binary_fill_holes(levelled > CONTRAST))
    # Only coins have deep cores. Each pixel near a core goes to the nearest one.
    cores, count = ndimage.label(depths > CORE_RADIUS)
    gaps, (rows, columns) = ndimage.distance_transform_edt(cores == 0, return_indices=True)
    labels = vk.where(gaps <= CORE_RADIUS, cores[rows, columns], 0)

    numbers, inside = vk.arange(1, count + 1), labels > 0
    return Coins(
        levelled,
        depths,
        labels,
        centres=ndimage.center_of_mass(inside, labels, numbers),
        areas=ndimage.sum_labels(inside, labels, numbers),
        brightness=ndimage.mean(image, labels, numbers),
        relief=ndimage.standard_deviation(image, labels, numbers),
    )


def tinted(image: vk.Array, coins: Coins) -> photograph.Pixels:
    """The photograph with each coin in a colour of its own, in a box, under its number."""
    # Steps of the golden angle keep neighbours' hues apart.
    with vk.set_default_dtype("float32"):
        angles = 2.4 * coins.labels[..., None] + vk.linspace(0, 2 * np.pi, 3, endpoint=False)
        grey = image[..., None] / 2
    colours = vk.where(coins.labels[..., None] > 0, grey + 64 + 63 * vk.cos(angles), grey)
    picture = Image.fromarray(np.asarray(colours.astype(vk.uint8)))
    pen = ImageDraw.Draw(picture)
    for rows, columns in filter(None, ndimage.find_objects(coins.labels)):
        pen.rectangle((columns.start, rows.start, columns.stop, rows.stop), outline="white")
    for number, (row, column) in enumerate(coins.centres.tolist(), 1):
        pen.text((column, row), str(number), "black", anchor="mm", font_size=20)
    return np.asarray(picture, np.float32) / np.float32(255)


def stretched(image: vk.Array) -> photograph.Pixels:
    return np.asarray(image.astype(vk.float32).clip(0) / image.max(), np.float32)[..., None]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("coins.png"), help="the PNG to write")
    output = parser.parse_args().output

    photo = vk.asarray(skimage.data.coins(), vk.float32)  # type: ignore[no-untyped-call]
    # A margin keeps every coin in every frame.
    scene = vk.pad(photo, SHAKE, "edge")
    spread = lens()
    frames, shakes = burst(scene, spread)
    image, offsets = restore(frames, spread)
    miss = np.abs(np.subtract(offsets, shakes)).max()
    print(f"{FRAMES} frames, registered within {miss:.2f} pixels")
    before, after = (float(vk.sqrt(vk.mean((each - scene) ** 2))) for each in (frames[0], image))
    print(f"The error in grey levels fell from {before:.1f} to {after:.1f}")

    coins = find_coins(image)
    diameters = 2 * vk.sqrt(coins.areas / np.pi)
    table = vk.stack([*coins.centres.T, coins.areas, diameters, coins.brightness, coins.relief], 1)
    print(f"{len(table)} coins, found on {image.device}\n")
    headings = "coin", "row", "column", "area", "diameter", "grey", "relief"
    print(*(f"{heading:>8}" for heading in headings))
    for number, measures in enumerate(table.tolist(), 1):
        print(f"{number:8}", *(f"{measure:8.1f}" for measure in measures))

    panels = {
        "One frame": stretched(frames[0]),
        "The frames as they came, averaged": stretched(vk.stack(frames).mean(0)),
        "Registered and deconvolved": stretched(image),
        "White top-hat": stretched(coins.levelled),
        "Distance from the table": stretched(coins.depths),
        f"{len(table)} coins": tinted(image, coins),
    }
    photograph.write(output, panels)
    print(f"\nWrote {output}")


if __name__ == "__main__":
    main()
