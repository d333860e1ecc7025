import importlib
import re

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from tests.support import ROOT


@pytest.mark.slow
def test_the_coins_are_restored_counted_and_measured(monkeypatch, capsys, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["coins.py"])
    example = importlib.import_module("coins")
    restored, find_coins = [], example.find_coins
    monkeypatch.setattr(example, "find_coins", lambda x: restored.append(x) or find_coins(x))
    example.main()
    registration, errors, *lines = capsys.readouterr().out.splitlines()
    assert float(registration.split()[-2]) < 0.05
    before, after = map(float, re.findall(r"[\d.]+", errors))
    assert after < 0.85 * before
    assert lines[0].startswith("24 coins")
    numbers, rows, columns, areas, _, greys, reliefs = np.loadtxt(lines[3:27]).T
    # They lie in four rows of six.
    assert np.histogram(rows, [40, 90, 170, 240, 300])[0].tolist() == [6] * 4

    image = np.asarray(restored[0])
    levelled = ndimage.white_tophat(ndimage.median_filter(image, 3), example.WIDER_THAN_A_COIN)
    depths = ndimage.distance_transform_edt(ndimage.binary_fill_holes(levelled > example.CONTRAST))
    inside = ndimage.distance_transform_edt(depths <= example.CORE_RADIUS) <= example.CORE_RADIUS
    labels = ndimage.label(inside)[0]
    centres = np.stack([rows, columns], 1)
    found = labels[tuple(centres.astype(int).T)]
    assert sorted(found) == numbers.tolist()
    np.testing.assert_array_equal(areas, ndimage.sum_labels(inside, labels, found))
    np.testing.assert_allclose(greys, ndimage.mean(image, labels, found), atol=0.05)
    np.testing.assert_allclose(reliefs, ndimage.standard_deviation(image, labels, found), atol=0.05)
    np.testing.assert_allclose(centres, ndimage.center_of_mass(inside, labels, found), atol=0.05)
    with Image.open("coins.png") as sheet:
        assert np.ptp(np.asarray(sheet), axis=-1).max() > 90
