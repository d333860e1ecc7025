"""Windows, as in `scipy.signal.windows`.

Each has `M` points of the default float dtype, on `device`. It is symmetric, for the design of
filters, or with `sym=False` periodic, for spectra. SciPy's `xp` is accepted, and does nothing.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from vkops._array import Array, scalar_if_0d, upload
from vkops._default_dtype import rule_of
from vkops._ops.arguments import as_count
from vkops._runtime.device import DeviceLike, as_device
from vkops.signal._tapers import (
    Values,
    as_length,
    concentrations,
    host_window,
    on_host,
    peaking_at_one,
    slepians,
    taper,
)

__all__ = [
    "barthann",
    "bartlett",
    "blackman",
    "blackmanharris",
    "bohman",
    "boxcar",
    "chebwin",
    "cosine",
    "dpss",
    "exponential",
    "flattop",
    "gaussian",
    "general_cosine",
    "general_gaussian",
    "general_hamming",
    "get_window",
    "hamming",
    "hann",
    "kaiser",
    "kaiser_bessel_derived",
    "lanczos",
    "nuttall",
    "parzen",
    "taylor",
    "triang",
    "tukey",
]


def _uploaded(values: Values, device: DeviceLike) -> Array:
    target = as_device(device)
    return upload(values.astype(rule_of(target).real), target)


def get_window(
    window: str | float | tuple[Any, ...],
    Nx: int,
    fftbins: bool = True,
    *,
    xp: object = None,
    device: DeviceLike = None,
) -> Array:
    """A window of `Nx` points, from `signal.windows`.

    Args:
        window: A name; a tuple of a name and that window's parameters; or a Kaiser window's `beta`.
        Nx: Its length.
        fftbins: Whether it is periodic. A name's suffix, "_periodic" or "_symmetric", overrides it.
        xp: Does nothing.
        device: Where it is made.
    """
    return _uploaded(host_window(window, Nx, fftbins), device)


def dpss(
    M: int,
    NW: float,
    Kmax: int | None = None,
    sym: bool = True,
    norm: Literal[2, "approximate", "subsample"] | None = None,
    return_ratios: bool = False,
    *,
    xp: object = None,
    device: DeviceLike = None,
) -> Any:
    """The discrete prolate spheroidal (Slepian) sequences, for multitaper spectra.

    Args:
        M: Their length.
        NW: Half their bandwidth, in bins.
        Kmax: How many to give, as rows; by default the first alone.
        sym: Whether they are symmetric, and not periodic.
        norm: 2 gives each a norm of 1, and is the default with `Kmax`. The others make the first
            peak at 1, by an estimate or by interpolation.
        return_ratios: Whether to give, too, the share of each one's energy that is within the band.
        xp: Does nothing.
        device: Where they are made.
    """
    n, count = as_length("dpss", M), 1 if Kmax is None else as_count("dpss", "Kmax", Kmax)
    NW = on_host("dpss", NW)
    norm = ("approximate" if Kmax is None else 2) if norm is None else norm
    if norm not in (2, "approximate", "subsample"):
        raise ValueError(
            f"dpss: norm must be one of 2, 'approximate' and 'subsample', not {norm!r}"
        )
    if n < 2:
        rows, ratios, Kmax = np.ones((1, n)), np.ones(1), None
    elif not 0 < count <= n:
        raise ValueError(f"dpss: Kmax must be greater than 0 and at most M, not {Kmax}")
    else:
        rows = slepians(n + (not sym), NW, count)
        ratios = concentrations(rows, NW)
        if norm != 2:
            rows = peaking_at_one(rows, NW, norm == "subsample")
    picked = 0 if Kmax is None else slice(None)
    result = _uploaded(rows[picked, :n], device)
    return (
        (result, scalar_if_0d(_uploaded(np.asarray(ratios[picked]), device)))
        if return_ratios
        else result
    )


def barthann(M: int, sym: bool = True, *, xp: object = None, device: DeviceLike = None) -> Array:
    """The Bartlett-Hann window: a triangle blended with a raised cosine."""
    return _uploaded(taper("barthann", M, sym), device)


def bartlett(M: int, sym: bool = True, *, xp: object = None, device: DeviceLike = None) -> Array:
    """The triangular window whose ends are 0."""
    return _uploaded(taper("bartlett", M, sym), device)


def blackman(M: int, sym: bool = True, *, xp: object = None, device: DeviceLike = None) -> Array:
    """The Blackman window, a sum of three cosines."""
    return _uploaded(taper("blackman", M, sym), device)


def blackmanharris(
    M: int, sym: bool = True, *, xp: object = None, device: DeviceLike = None
) -> Array:
    """Harris's sum of four cosines with the lowest sidelobes."""
    return _uploaded(taper("blackmanharris", M, sym), device)


def bohman(M: int, sym: bool = True, *, xp: object = None, device: DeviceLike = None) -> Array:
    """The Bohman window: half a period of a cosine, convolved with itself."""
    return _uploaded(taper("bohman", M, sym), device)


def boxcar(M: int, sym: bool = True, *, xp: object = None, device: DeviceLike = None) -> Array:
    """The rectangular window: all ones."""
    return _uploaded(taper("boxcar", M, sym), device)


def chebwin(
    M: int, at: float, sym: bool = True, *, xp: object = None, device: DeviceLike = None
) -> Array:
    """The Dolph-Chebyshev window, whose sidelobes are all `at` decibels down."""
    return _uploaded(taper("chebwin", M, sym, at), device)


def cosine(M: int, sym: bool = True, *, xp: object = None, device: DeviceLike = None) -> Array:
    """Half a period of a cosine."""
    return _uploaded(taper("cosine", M, sym), device)


def exponential(
    M: int,
    center: float | None = None,
    tau: float = 1.0,
    sym: bool = True,
    *,
    xp: object = None,
    device: DeviceLike = None,
) -> Array:
    """`exp(-abs(n - center) / tau)`. Only a periodic one may have a `center` of its own."""
    return _uploaded(taper("exponential", M, sym, center, tau), device)


def flattop(M: int, sym: bool = True, *, xp: object = None, device: DeviceLike = None) -> Array:
    """A sum of five cosines whose main lobe is flat, for measuring amplitudes."""
    return _uploaded(taper("flattop", M, sym), device)


def gaussian(
    M: int, std: float, sym: bool = True, *, xp: object = None, device: DeviceLike = None
) -> Array:
    """A Gaussian whose standard deviation is `std` samples."""
    return _uploaded(taper("gaussian", M, sym, std), device)


def general_cosine(
    M: int, a: Sequence[float], sym: bool = True, *, xp: object = None, device: DeviceLike = None
) -> Array:
    """The sum of `a[k] * cos(k t)`, for t from -pi to pi."""
    return _uploaded(taper("general_cosine", M, sym, a), device)


def general_gaussian(
    M: int, p: float, sig: float, sym: bool = True, *, xp: object = None, device: DeviceLike = None
) -> Array:
    """`exp(-abs(n / sig) ** (2 p) / 2)`, where n counts from the middle."""
    return _uploaded(taper("general_gaussian", M, sym, p, sig), device)


def general_hamming(
    M: int, alpha: float, sym: bool = True, *, xp: object = None, device: DeviceLike = None
) -> Array:
    """`alpha + (1 - alpha) cos(t)`, for t from -pi to pi."""
    return _uploaded(taper("general_hamming", M, sym, alpha), device)


def hamming(M: int, sym: bool = True, *, xp: object = None, device: DeviceLike = None) -> Array:
    """The raised cosine whose ends are 0.08."""
    return _uploaded(taper("hamming", M, sym), device)


def hann(M: int, sym: bool = True, *, xp: object = None, device: DeviceLike = None) -> Array:
    """The raised cosine whose ends are 0."""
    return _uploaded(taper("hann", M, sym), device)


def kaiser(
    M: int, beta: float, sym: bool = True, *, xp: object = None, device: DeviceLike = None
) -> Array:
    """The Kaiser window. It is flat for a `beta` of 0, and narrows as that grows."""
    return _uploaded(taper("kaiser", M, sym, beta), device)


def kaiser_bessel_derived(
    M: int, beta: float, *, sym: bool = True, xp: object = None, device: DeviceLike = None
) -> Array:
    """The window of the MDCT that comes from Kaiser's. It is symmetric, and `M` is even."""
    return _uploaded(taper("kaiser_bessel_derived", M, sym, beta), device)


def lanczos(M: int, *, sym: bool = True, xp: object = None, device: DeviceLike = None) -> Array:
    """The main lobe of the sinc function."""
    return _uploaded(taper("lanczos", M, sym), device)


def nuttall(M: int, sym: bool = True, *, xp: object = None, device: DeviceLike = None) -> Array:
    """Nuttall's sum of four cosines with the lowest sidelobes."""
    return _uploaded(taper("nuttall", M, sym), device)


def parzen(M: int, sym: bool = True, *, xp: object = None, device: DeviceLike = None) -> Array:
    """The Parzen window, a cubic B-spline."""
    return _uploaded(taper("parzen", M, sym), device)


def taylor(
    M: int,
    nbar: int = 4,
    sll: float = 30,
    norm: bool = True,
    sym: bool = True,
    *,
    xp: object = None,
    device: DeviceLike = None,
) -> Array:
    """The Taylor window, with `nbar` sidelobes `sll` decibels down. `norm` makes its peak 1."""
    return _uploaded(taper("taylor", M, sym, nbar, sll, norm), device)


def triang(M: int, sym: bool = True, *, xp: object = None, device: DeviceLike = None) -> Array:
    """The triangular window whose ends are above 0."""
    return _uploaded(taper("triang", M, sym), device)


def tukey(
    M: int, alpha: float = 0.5, sym: bool = True, *, xp: object = None, device: DeviceLike = None
) -> Array:
    """A flat window of which the share `alpha` falls off as a cosine."""
    return _uploaded(taper("tukey", M, sym, alpha), device)
