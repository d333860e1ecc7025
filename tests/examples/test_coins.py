import importlib

import numpy as np
import skimage.data
from PIL import Image
from scipy import ndimage

from tests.support import ROOT


def test_the_coins_are_counted_and_measured(monkeypatch, capsys, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["coins.py"])
    example = importlib.import_module("coins")
    example.main()
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("24 coins")
    numbers, rows, columns, areas, _, greys = np.loadtxt(lines[3:27]).T
    # They lie in four rows of six.
    assert np.histogram(rows, [30, 80, 160, 230, 290])[0].tolist() == [6] * 4

    image = skimage.data.coins()
    levelled = ndimage.white_tophat(ndimage.median_filter(image, 3), example.WIDER_THAN_A_COIN)
    depths = ndimage.distance_transform_edt(ndimage.binary_fill_holes(levelled > example.CONTRAST))
    inside = ndimage.distance_transform_edt(depths <= example.CORE_RADIUS) <= example.CORE_RADIUS
    labels = ndimage.label(inside)[0]
    centres = np.stack([rows, columns], 1)
    found = labels[tuple(centres.astype(int).T)]
    assert sorted(found) == numbers.tolist()
    np.testing.assert_array_equal(areas, ndimage.sum_labels(inside, labels, found))
    np.testing.assert_allclose(greys, ndimage.mean(image, labels, found), atol=0.05)
    np.testing.assert_allclose(centres, ndimage.center_of_mass(inside, labels, found), atol=0.05)
    with Image.open("coins.png") as sheet:
        assert np.ptp(np.asarray(sheet), axis=-1).max() > 90
