"""Counts and measures the coins in scikit-image's photograph, wholly on the device."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import photograph
import skimage.data
from PIL import Image, ImageDraw

import vkops as vk
from vkops import ndimage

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
    )


def tinted(image: vk.Array, coins: Coins) -> photograph.Pixels:
    """The photograph with each coin in a colour of its own, under its number."""
    # Steps of the golden angle keep neighbours' hues apart.
    with vk.set_default_dtype("float32"):
        angles = 2.4 * coins.labels[..., None] + vk.linspace(0, 2 * np.pi, 3, endpoint=False)
        grey = image[..., None] / 2
    colours = vk.where(coins.labels[..., None] > 0, grey + 64 + 63 * vk.cos(angles), grey)
    picture = Image.fromarray(np.asarray(colours.astype(vk.uint8)))
    for number, (row, column) in enumerate(coins.centres.tolist(), 1):
        ImageDraw.Draw(picture).text((column, row), str(number), "black", anchor="mm", font_size=20)
    return np.asarray(picture, np.float32) / np.float32(255)


def stretched(image: vk.Array) -> photograph.Pixels:
    return np.asarray(image.astype(vk.float32) / image.max(), np.float32)[..., None]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("coins.png"), help="the PNG to write")
    output = parser.parse_args().output

    image = vk.asarray(skimage.data.coins())  # type: ignore[no-untyped-call]
    coins = find_coins(image)
    diameters = 2 * vk.sqrt(coins.areas / np.pi)
    table = vk.stack([*coins.centres.T, coins.areas, diameters, coins.brightness], axis=1)
    print(f"{len(table)} coins, found on {image.device}\n")
    headings = "coin", "row", "column", "area", "diameter", "grey"
    print(*(f"{heading:>8}" for heading in headings))
    for number, measures in enumerate(table.tolist(), 1):
        print(f"{number:8}", *(f"{measure:8.1f}" for measure in measures))

    panels = {
        "Photograph": stretched(image),
        "White top-hat": stretched(coins.levelled),
        "Distance from the table": stretched(coins.depths),
        f"{len(table)} coins": tinted(image, coins),
    }
    photograph.write(output, panels)
    print(f"\nWrote {output}")


if __name__ == "__main__":
    main()
