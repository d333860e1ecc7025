"""How an axis goes on past its ends: the values for shaders/window/boundary.glsl."""

from collections.abc import Iterable
from typing import Any

from vkops._kernels.window.geometry import Slide

# The modes by their names in scipy.ndimage, in the shader's order, with their names in `pad`.
MODES = {
    "constant": "constant",
    "nearest": "edge",
    "wrap": "wrap",
    "reflect": "symmetric",
    "mirror": "reflect",
}


def boundary_fields(mode: str, slides: Iterable[Slide], tuned: bool) -> dict[str, Any]:
    """Unless `tuned`, all overhangs share the general pipeline."""
    far = not tuned or any(axis.overhang >= axis.size for axis in slides)
    return {"mode": list(MODES).index(mode), "OVERHANG": far}
