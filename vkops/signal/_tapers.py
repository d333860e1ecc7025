"""Windows on the host, in float64. They depend on a length and a few parameters alone."""

import functools
import inspect
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from vkops._core.operands import as_array
from vkops._layout import check_limits
from vkops._ops.arguments import holds_device_values
from vkops.ndimage._arguments import read_on_host

Values: TypeAlias = NDArray[Any]

# A Slepian sequence needs so many Legendre terms past those that its band and its order ask for.
_SPARE_DEGREES = 40
# From here on, I0 is near overflow, and its asymptotic series is exact in float64 after 6 terms.
_LARGE_BETA = 600


def _places(n: int) -> Values:
    """From -1 at the first point to 1 at the last."""
    return np.arange(1 - n, n, 2) / (n - 1)


def _offsets(n: int) -> Values:
    """How many samples each point is from the middle."""
    return np.abs(np.arange(1 - n, n, 2)) / 2


def _cosines(n: int, a: Sequence[float]) -> Values:
    angles = np.pi * _places(n)
    return sum((weight * np.cos(k * angles) for k, weight in enumerate(a)), np.zeros(n))


@dataclass(frozen=True)
class _CosineSum:
    weights: tuple[float, ...]

    def __call__(self, n: int) -> Values:
        return _cosines(n, self.weights)


def _cosines_of(*weights: float) -> _CosineSum:
    return _CosineSum(weights)


def _barthann(n: int) -> Values:
    t = np.abs(_places(n))
    return np.asarray(0.62 - 0.24 * t + 0.38 * np.cos(np.pi * t))


def _bohman(n: int) -> Values:
    rest = 1 - np.abs(_places(n))
    return np.asarray(np.sin(np.pi * rest) / np.pi - rest * np.cos(np.pi * rest))


def _parzen(n: int) -> Values:
    t = _offsets(n) / (n / 2)
    return np.where(_offsets(n) <= (n - 1) / 4, 1 - 6 * t**2 * (1 - t), 2 * (1 - t) ** 3)


def _tukey(n: int, alpha: float = 0.5) -> Values:
    if alpha <= 0:
        return np.ones(n)
    rise = np.minimum((1 - np.abs(_places(n))) / min(alpha, 1), 1)
    return np.asarray(0.5 - 0.5 * np.cos(np.pi * rise))


def _scaled_i0(x: Values) -> Values:
    """`exp(-x) I0(x)`, from 0 on."""
    small, large = np.minimum(x, _LARGE_BETA), np.maximum(x, _LARGE_BETA)
    series = functools.reduce(
        lambda tail, k: 1 + tail * (2 * k - 1) ** 2 / (8 * k * large), range(6, 0, -1), np.ones(())
    )
    return np.where(
        x < _LARGE_BETA, np.i0(small) * np.exp(-small), series / np.sqrt(2 * np.pi * large)
    )


def _kaiser(n: int, beta: float) -> Values:
    peak = np.abs(np.array([beta], float))
    heights = peak * np.sqrt(1 - _places(n) ** 2)
    return np.asarray(_scaled_i0(heights) / _scaled_i0(peak) * np.exp(heights - peak))


def _kaiser_derived(n: int, beta: float) -> Values:
    sums = np.cumsum(_kaiser(n // 2 + 1, beta))
    rising = np.sqrt(sums[:-1] / sums[-1])
    return np.concatenate([rising, rising[::-1]])


def _exponential(n: int, center: float | None = None, tau: float = 1.0) -> Values:
    return np.exp(-(_offsets(n) if center is None else np.abs(np.arange(n) - center)) / tau)


def _chebyshev(n: int, at: float) -> Values:
    """The inverse DFT of a Chebyshev polynomial, whose ripples are `at` decibels below its peak."""
    k, degree = np.arange(n), n - 1
    x = np.cosh(np.arccosh(10 ** (abs(at) / 20)) / degree) * np.cos(np.pi * k / n)
    outside = np.sign(x) ** degree * np.cosh(degree * np.arccosh(np.maximum(np.abs(x), 1)))
    response = np.where(np.abs(x) > 1, outside, np.cos(degree * np.arccos(np.clip(x, -1, 1))))
    values = np.fft.ifft(response * (-1.0) ** k * np.exp(1j * np.pi * k / n)).real
    values = values + values[::-1]
    return np.asarray(values / values.max())


def _taylor(n: int, nbar: int = 4, sll: float = 30, norm: bool = True) -> Values:
    """A sum of cosines whose response has its first `nbar - 1` zeros where Dolph's has, dilated."""
    spread, m = (np.arccosh(10 ** (sll / 20)) / np.pi) ** 2, np.arange(1, nbar)
    zeros = nbar**2 * (spread + (m - 0.5) ** 2) / (spread + (nbar - 0.5) ** 2)
    weights = [
        (-1) ** (k + 1) * np.prod((1 - k**2 / zeros) / np.where(m == k, 1, 1 - k**2 / m**2))
        for k in m
    ]
    angles = 2 * np.pi * _offsets(n) / n
    values = sum((w * np.cos(k * angles) for k, w in enumerate(weights, 1)), np.ones(n))
    return values / (1 + sum(weights)) if norm else values


def slepians(n: int, bandwidth: float, count: int) -> Values:
    """The first discrete prolate spheroidal sequences, as rows of norm 1.

    They are eigenvectors of Slepian's tridiagonal matrix. Polynomials of a low degree hold them to
    rounding, so they are found in that space (Rayleigh-Ritz), with a basis by Arnoldi's method.
    """
    if not 0 < bandwidth < n / 2:
        raise ValueError(f"dpss: NW must be positive and less than M/2, not {bandwidth}")
    basis = np.zeros((min(n, count + int(2 * np.pi * bandwidth) + _SPARE_DEGREES), n))
    basis[0], places = n**-0.5, _places(n)
    for degree in range(1, len(basis)):
        row = basis[degree - 1] * places
        for _ in range(2):
            row -= basis[:degree] @ row @ basis[:degree]
        basis[degree] = row / np.linalg.norm(row)
    # The matrix, less a multiple of the identity, as two sums of squares that cannot cancel.
    k, steps = np.arange(1, n), np.diff(basis)
    potential = 2 * (_offsets(n) * np.sin(np.pi * bandwidth / n)) ** 2
    energy = steps * (k * (n - k) / 2) @ steps.T + basis * potential @ basis.T
    rows = np.linalg.eigh(energy)[1][:, :count].T @ basis
    # By convention an even one has a positive sum, and an odd one a positive first lobe.
    lobes = rows[np.arange(count), np.argmax(rows**2 > max(1e-7, 1 / n), axis=1)]
    signs = np.where(np.arange(count) % 2, lobes, rows.sum(axis=1))
    return np.asarray(np.where(signs[:, None] < 0, -rows, rows))


def concentrations(rows: Values, bandwidth: float) -> Values:
    """The share of each row's energy that lies within so many bins of frequency 0."""
    n = rows.shape[1]
    lags, band = np.arange(n), 2 * bandwidth / n
    correlations = np.fft.irfft(np.abs(np.fft.rfft(rows, 2 * n)) ** 2)[:, :n]
    return np.asarray(correlations @ (band * np.sinc(band * lags) * np.where(lags, 2, 1)))


def peaking_at_one(rows: Values, bandwidth: float, interpolated: bool = False) -> Values:
    """Slepian sequences scaled so that the first is 1 in the middle, which may be no sample."""
    rows, n = rows / rows.max(), rows.shape[1]
    if n % 2:
        return np.asarray(rows)
    if not interpolated:
        return np.asarray(rows * (n**2 / (n**2 + bandwidth)))
    turns = np.exp(1j * np.pi * (n - 1) / n * np.arange(n // 2 + 1))
    terms = (np.fft.rfft(rows[0]) * turns).real
    return np.asarray(rows * (n / (2 * terms.sum() - terms[0])))


# Each takes a length from 2 on, and gives the symmetric window. Its other names follow the first.
_SHAPES: dict[str, Callable[..., Values]] = {
    "barthann,brthan,bth": _barthann,
    "bartlett,bart,brt": lambda n: 1 - np.abs(_places(n)),
    "blackman,black,blk": _cosines_of(0.42, 0.5, 0.08),
    "blackmanharris,blackharr,bkh": _cosines_of(0.35875, 0.48829, 0.14128, 0.01168),
    "bohman,bman,bmn": _bohman,
    "boxcar,box,ones,rect,rectangular": _cosines_of(1.0),
    "chebwin,cheb": _chebyshev,
    "cosine,halfcosine": lambda n: np.cos(np.pi * _offsets(n) / n),
    "dpss": lambda n, NW: peaking_at_one(slepians(n, NW, 1), NW)[0],
    "exponential,poisson": _exponential,
    "flattop,flat,flt": _cosines_of(0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368),
    "gaussian,gauss,gss": lambda n, std: np.exp(-0.5 * (_offsets(n) / std) ** 2),
    "general_cosine,general cosine": _cosines,
    "general_gaussian,general gaussian,general_gauss,general gauss,ggs": lambda n, p, sig: np.exp(
        -0.5 * np.abs(_offsets(n) / sig) ** (2 * p)
    ),
    "general_hamming,general hamming": lambda n, alpha: _cosines(n, [alpha, 1 - alpha]),
    "hamming,hamm,ham": _cosines_of(0.54, 1 - 0.54),
    "hann,han": _cosines_of(0.5, 0.5),
    "kaiser,ksr": _kaiser,
    "kaiser_bessel_derived,kaiser bessel derived,kbd": _kaiser_derived,
    "lanczos,sinc": lambda n: np.sinc(_places(n)),
    "nuttall,nutl,nut": _cosines_of(0.3635819, 0.4891775, 0.1365995, 0.0106411),
    "parzen,parz,par": _parzen,
    "taylor,taylorwin": _taylor,
    "triang,triangle,tri": lambda n: 1 - _offsets(n) / ((n + 1) // 2),
    "tukey,tuk": _tukey,
}
_BY_NAME = {name: shape for names, shape in _SHAPES.items() for name in names.split(",")}


def cosine_weights(window: Any) -> tuple[float, ...]:
    """For the name of a periodic window that is a sum of cosines, their weights; else none."""
    shape = _BY_NAME.get(window.removesuffix("_periodic")) if isinstance(window, str) else None
    return shape.weights if isinstance(shape, _CosineSum) else ()


def as_length(op: str, length: Any) -> int:
    """A window's length, which may be a whole float."""
    if int(length) != length or length < 0:
        raise ValueError(f"{op}: Window length M must be a non-negative integer, not {length}")
    check_limits((int(length),))
    return int(length)


def on_host(op: str, parameter: Any) -> Any:
    """A window's parameter, which is read if it is on the device."""
    if not holds_device_values(parameter):
        return parameter
    return read_on_host(op, "its parameters", as_array(parameter))[()]


def taper(name: str, length: Any, symmetric: bool, *parameters: Any) -> Values:
    """A window by its name. A periodic one is the next longer one without its last point."""
    shape, n = _BY_NAME[name], as_length(name, length)
    parameters = tuple(on_host(name, each) for each in parameters)
    if shape is _kaiser_derived and (not symmetric or n % 2):
        raise ValueError(f"{name}: it is only defined for symmetric shapes of an even length")
    if shape is _exponential and symmetric and parameters and parameters[0] is not None:
        raise ValueError(f"{name}: the center of a symmetric window must be None")
    if shape is _chebyshev and abs(parameters[0]) < 45:
        message = f"{name}: below about 45 dB, this window is not suitable for spectral analysis"
        warnings.warn(message, stacklevel=3)
    return np.ones(n) if n < 2 else shape(n + (not symmetric), *parameters)[:n]


def host_window(window: Any, length: int, periodic: bool = True) -> Values:
    """What `get_window` gives, on the host."""
    length = on_host("get_window", length)
    if not isinstance(length, (int, np.integer)) or length < 1:
        raise ValueError(f"get_window: Nx must be a positive integer, not {length!r}")
    if not isinstance(periodic, (bool, np.bool_)):
        raise ValueError(f"get_window: fftbins must be a bool, not {periodic!r}")
    if not isinstance(window, (str, tuple)):
        try:
            window = "kaiser", float(on_host("get_window", window))
        except (TypeError, ValueError):
            raise ValueError(
                f"get_window: window must be a name, a tuple or a number, not {window!r}"
            ) from None
    name, *parameters = window if isinstance(window, tuple) and window else (window,)
    if not isinstance(name, str):
        raise ValueError(f"get_window: a tuple must start with a window's name, not {window!r}")
    stem, _, suffix = name.rpartition("_")
    if suffix in ("periodic", "symmetric"):
        name, periodic = stem, suffix == "periodic"
    if name not in _BY_NAME:
        raise ValueError(f"get_window: there is no window named {name!r}")
    try:
        inspect.signature(_BY_NAME[name]).bind(length, *parameters)
    except TypeError as error:
        raise ValueError(f"get_window: wrong parameters in {window!r}: {error}") from None
    return taper(name, length, not periodic, *parameters)
