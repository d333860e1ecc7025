import importlib

import numpy as np
import pytest
from PIL import Image

import vkops as vk
from tests.support import ROOT

SIZE = 32


@pytest.fixture
def flow(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    return importlib.import_module("flow")


def test_the_solver_follows_exact_solutions(flow):
    y, x = np.mgrid[:SIZE, :SIZE].astype("float32") * (2 * np.pi / SIZE)
    with vk.set_default_dtype("float32"):
        solver = flow.Solver(SIZE, viscosity=0.1)
        # The stream function is sin x + sin(2 y) / 4.
        advected = solver.advection(solver.spectrum_of(vk.asarray(np.sin(x) + np.sin(2 * y))))
        want = 1.5 * np.cos(x) * np.cos(2 * y)
        vk.testing.assert_allclose(solver.on_grid(advected), want, atol=1e-5)
        # Taylor and Green's vortices only decay.
        vortices = np.cos(x) * np.cos(y)
        spectrum = solver.spectrum_of(vk.asarray(vortices))
        for _ in range(5):
            spectrum = solver.step(spectrum, 0.2)
        vk.testing.assert_allclose(solver.on_grid(spectrum), vortices * np.exp(-0.2), atol=1e-5)
        assert solver.step.cache_info().replays == 5

        # Without viscosity, any flow keeps its energy.
        solver = flow.Solver(SIZE, viscosity=0)
        start = spectrum = solver.spectrum_of(flow.shear_layers(SIZE) + np.sin(x + y))
        for _ in range(10):
            spectrum = solver.step(spectrum, 0.05)
        assert solver.energy(spectrum) == pytest.approx(solver.energy(start), rel=1e-5)
        assert abs(solver.on_grid(spectrum - start)).max() > 1


def test_it_prints_a_falling_energy_and_draws(flow, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["flow.py", "--size", str(SIZE)])
    flow.main()
    energies = [float(line.split()[1]) for line in capsys.readouterr().out.splitlines()[3:8]]
    assert (np.diff(energies) < 0).all()
    with Image.open("flow.png") as sheet:
        assert np.ptp(np.asarray(sheet), axis=-1).max() > 50
