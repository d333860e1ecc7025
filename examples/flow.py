"""Two shear layers roll up into vortices: a jitted pseudo-spectral solver of 2-D Navier-Stokes."""

import argparse
import math
import time
from pathlib import Path

import numpy as np
import photograph

import vkops as vk
from vkops import fft

# The fluid's speed, and its layers' thickness, on a periodic square whose side is 2 pi.
SPEED = 1.0
THICKNESS = 0.2
# The share of a cell that fluid of that speed may cross in one step.
COURANT = 0.5
# When each picture is taken.
TIMES = 4, 7, 10, 16


class Solver:
    """Advances the spectrum of the vorticity w, where dw/dt + u . grad w = viscosity * lap w."""

    def __init__(self, size: int, viscosity: float) -> None:
        kx, ky = fft.rfftfreq(size, 1 / size), fft.fftfreq(size, 1 / size)[:, None]
        squares = kx**2 + ky**2
        to_stream = vk.where(squares > 0, 1 / squares, 0)
        # What takes the spectrum of w to those of u, v, dw/dx and dw/dy.
        self.fields = 1j * vk.stack(vk.broadcast_arrays(ky * to_stream, -kx * to_stream, kx, ky))
        # Products alias only into the top third of the wavenumbers, which is dropped (Orszag).
        self.kept = (3 * kx < size) & (3 * abs(ky) < size)
        self.damping = viscosity * squares
        self.shape = size, size
        self.step = vk.jit(self._step)

    def spectrum_of(self, vorticity: vk.Array) -> vk.Array:
        return fft.rfft2(vorticity) * self.kept

    def on_grid(self, spectrum: vk.Array) -> vk.Array:
        return fft.irfft2(spectrum, self.shape)

    def advection(self, spectrum: vk.Array) -> vk.Array:
        u, v, along_x, along_y = self.on_grid(self.fields * spectrum)
        return -self.spectrum_of(u * along_x + v * along_y)

    def energy(self, spectrum: vk.Array) -> float:
        return float(vk.mean(self.on_grid(self.fields[:2] * spectrum) ** 2))

    def _step(self, w: vk.Array, dt: float) -> vk.Array:
        """Runge-Kutta of order 4, with an integrating factor that makes viscosity exact."""
        decay = vk.exp(self.damping * (-dt / 2))
        a = self.advection(w)
        b = self.advection(decay * (w + dt / 2 * a))
        c = self.advection(decay * w + dt / 2 * b)
        d = self.advection(decay * (decay * w + dt * c))
        return decay * (decay * (w + dt / 6 * a) + dt / 3 * (b + c)) + dt / 6 * d


def shear_layers(size: int) -> vk.Array:
    """The vorticity of a band that moves against the rest, with a slight wave across it."""
    x = vk.linspace(0, 2 * math.pi, size, endpoint=False)
    lower, upper = (vk.cosh((x[:, None] - y * math.pi) / THICKNESS) ** -2 for y in (0.5, 1.5))
    return SPEED * ((upper - lower) / THICKNESS + 0.05 * vk.sin(x))


def coloured(vorticity: vk.Array) -> photograph.Pixels:
    """Red where the fluid turns one way, and blue where it turns the other."""
    level = vk.clip(vorticity[::-1, :, None] * (THICKNESS / SPEED), -1, 1)
    ink = vk.where(level > 0, vk.asarray([0.25, 0.9, 0.85]), vk.asarray([0.9, 0.65, 0.3]))
    return np.asarray(1 - abs(level) * ink, np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=256, help="the points along each side")
    parser.add_argument("--output", type=Path, default=Path("flow.png"), help="the PNG to write")
    options = parser.parse_args()
    if (size := options.size) < 8:
        parser.error("--size must be at least 8")

    with vk.set_default_dtype("float32"):
        # A finer grid resolves the thinner filaments of a less viscous fluid.
        solver = Solver(size, viscosity=16 / size**2)
        spectrum, now, panels = solver.spectrum_of(shear_layers(size)), 0, {}
        print(f"{size} x {size} points, on {spectrum.device}\n")
        print(f"{'time':>6} {'energy':>8} {'ms/step':>8}\n{now:6} {solver.energy(spectrum):8.5f}")
        for then in TIMES:
            steps = math.ceil((then - now) * SPEED * size / (2 * math.pi * COURANT))
            started = time.perf_counter()
            for _ in range(steps):
                spectrum = solver.step(spectrum, (then - now) / steps)
            energy, now = solver.energy(spectrum), then
            print(f"{now:6} {energy:8.5f} {(time.perf_counter() - started) / steps * 1e3:8.2f}")
            panels[f"Vorticity at t = {now}"] = coloured(solver.on_grid(spectrum))
    photograph.write(options.output, panels)
    print(f"\nWrote {options.output}")


if __name__ == "__main__":
    main()
