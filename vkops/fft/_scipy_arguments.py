"""How scipy.fft reads lengths and axes, which differs from numpy.fft."""

from vkops._layout import Shape, ShapeLike, as_axes, as_ints


def lengths_and_axes(
    op: str, shape: Shape, s: ShapeLike | None, axes: ShapeLike | None
) -> tuple[Shape, Shape]:
    """A length for each of some distinct axes. `s` alone is for the last axes; -1 keeps a size."""
    try:
        asked, given = (None if each is None else as_ints(each) for each in (s, axes))
    except TypeError:
        raise ValueError(f"{op}: s and axes must be integers, not {s!r} and {axes!r}") from None
    if asked is not None and given is None:
        if len(asked) > len(shape):
            raise ValueError(f"{op}: s, {asked}, has more axes than the shape {shape}")
        given = tuple(range(-len(asked), 0))
    along = as_axes(given, len(shape), op)
    asked = (-1,) * len(along) if asked is None else asked
    if len(asked) != len(along):
        raise ValueError(f"{op}: s and axes differ in length: {asked} and {given}")
    return tuple(shape[a] if n == -1 else n for n, a in zip(asked, along, strict=True)), along
