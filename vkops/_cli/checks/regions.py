"""Labels and distances, of images whose answers are known."""

from collections.abc import Iterator

import numpy as np

from vkops import ndimage
from vkops._cli.checks import Check, sample


def checks() -> Iterator[Check]:
    # Combs of many teeth, so that many invocations contend for each root.
    rows, columns = np.indices((400, 1100))
    combs = (rows % 100 == 98) | ((rows % 100 < 98) & (columns % 2 == 0))
    yield Check("label", ndimage.label(combs)[0], combs * (rows // 100 + 1))

    image = sample((60, 150)) < 2.5
    gaps = np.moveaxis(np.indices(image.shape), 0, -1)[:, :, None] - np.argwhere(~image)
    for sampling in (1, 1), (0.3, 0.7):
        want = np.linalg.norm(gaps * sampling, axis=-1).min(-1)
        got = ndimage.distance_transform_edt(image, sampling)
        yield Check(f"distances, sampling {sampling}", got, want, 1e-6)
    yield Check(
        "chamfer distances", ndimage.distance_transform_cdt(image), abs(gaps).max(-1).min(-1)
    )

    # Terraces, each of which has a marker and gentle slopes.
    terraces = np.indices((24, 50))[0] // 8
    heights = (100 * terraces + sample(terraces.shape, "uint8") // 5).astype("uint8")
    labels = np.array([2, -1, 1], "int32")[terraces]
    markers = np.zeros_like(labels)
    markers[3::8, 20] = labels[3::8, 20]
    yield Check("watershed", ndimage.watershed_ift(heights, markers), labels)
