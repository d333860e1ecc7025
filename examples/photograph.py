"""Reads a photograph however it was saved, and writes captioned pictures side by side."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps, UnidentifiedImageError

Pixels = NDArray[np.float32]

# A smaller picture is enlarged to this many pixels on its longer side, to be seen.
MIN_PANEL = 384
CAPTION, MARGIN = 28, 8

# Pillow's default refuses the 200-megapixel photographs that phones take.
Image.MAX_IMAGE_PIXELS = 2**29


def read(path: Path, max_side: int) -> Pixels:
    """The upright picture as (H, W, 1) or (H, W, 3) in [0, 1], or else exit with a message."""
    try:
        with Image.open(path) as file:
            longest = max(file.size)
            file.draft(None, (max_side, max_side))
            bands = _bands(ImageOps.exif_transpose(file), max_side)
    except UnidentifiedImageError:
        raise SystemExit(
            f"{path} is not an image that Pillow can read; try a JPEG or PNG"
        ) from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise SystemExit(f"cannot read {path}: {getattr(error, 'strerror', '') or error}") from None
    if longest > max_side:
        print(f"Reduced from {longest} to {max_side} pixels on the longer side; see --max-side.")
    return np.stack(bands, -1).clip(0, 1)


def _bands(image: Image.Image, max_side: int) -> list[Pixels]:
    if image.mode[0] in "IF":
        # Pillow would clip these 16- and 32-bit greys to 255. Few use all of their range.
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        low, high = min(values.min(), 0), values.max()
        image, white = Image.fromarray(values - low), float(high - low) or 1.0
    else:
        mode, white = "L" if image.mode in ("1", "L", "LA") else "RGB", 255.0
        if image.has_transparency_data:
            paper = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(paper, image.convert("RGBA"))
        image = image.convert(mode)
    image.thumbnail((max_side, max_side))
    return [np.asarray(band, np.float32) / np.float32(white) for band in image.split()]


def write(path: Path, panels: Mapping[str, Pixels]) -> None:
    """A PNG of pictures of one size in [0, 1], two to a row, each under its caption."""
    height, width = next(iter(panels.values())).shape[:2]
    zoom = -(-MIN_PANEL // max(height, width))
    across, down = max(width * zoom, MIN_PANEL) + MARGIN, height * zoom + CAPTION + MARGIN
    sheet = Image.new("RGB", (2 * across + MARGIN, (len(panels) + 1) // 2 * down), "gainsboro")
    for number, (caption, pixels) in enumerate(panels.items()):
        left, top = number % 2 * across + MARGIN, number // 2 * down
        colours = np.broadcast_to(np.rint(255 * pixels).astype(np.uint8), (height, width, 3))
        sheet.paste(Image.fromarray(colours.repeat(zoom, 0).repeat(zoom, 1)), (left, top + CAPTION))
        ImageDraw.Draw(sheet).text((left, top + 5), caption, "black", font_size=16)
    try:
        sheet.save(path, "PNG")
    except OSError as error:
        raise SystemExit(f"cannot write {path}: {error.strerror or error}") from None
