import importlib

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from tests.support import ROOT, run_command

RAMP = np.arange(0, 240, 16, dtype="uint8").reshape(3, 5)
COLOURS = np.dstack([RAMP, 255 - RAMP, RAMP // 2])


@pytest.fixture
def demo(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    module = importlib.import_module("demo")
    monkeypatch.setattr(module, "TIMING_SECONDS", 0)
    return module


@pytest.fixture
def run(demo, monkeypatch, tmp_path):
    def main(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.argv", ["demo.py", *map(str, arguments)])
        demo.main()

    return main


def test_the_default_photograph(demo, tmp_path):
    output = tmp_path / "out.png"
    printed = run_command("examples/demo.py", "--output", output, "--max-side", 64).stdout
    for text in "Device:", "Reduced from 512", "clip_backward", "packed", "sparse tile", "matches":
        assert text in printed
    top, margin, side = demo.photograph.CAPTION, demo.photograph.MARGIN, demo.photograph.MIN_PANEL
    with Image.open(output) as sheet:
        row = np.asarray(sheet)[top : top + side : side // 64] / 255
    before, after = (row[:, at : at + side : side // 64] for at in (margin, 2 * margin + side))
    offsets = np.linspace(-1, 1, 2 * demo.RADIUS + 1)
    ball = -0.02 * (offsets[:, None] ** 2 + offsets**2)[..., None]
    detail = ndimage.black_tophat(before, structure=ball, mode="nearest")
    assert before.std() > 0.1
    np.testing.assert_allclose(after, np.clip(1 - demo.GAIN * detail, 0, 1), atol=0.51 / 255)


@pytest.mark.parametrize("size", [(1, 1), (7, 1), (2, 9)])
def test_tiny_images(run, tmp_path, size):
    Image.fromarray(RAMP).resize(size).save(tmp_path / "tiny.png")
    run("tiny.png")
    with Image.open(tmp_path / "demo.png") as sheet:
        assert sheet.width > 768


def test_a_wrong_result_stops_it(demo, run, monkeypatch):
    monkeypatch.setattr(demo.morphology, "erosion2d", demo.morphology.dilation2d)
    with pytest.raises(SystemExit, match=r"erosion2d: .* differs from NumPy's"):
        run("--max-side", 16)


@pytest.mark.parametrize(
    ("name", "image", "want"),
    [
        ("grey.png", Image.fromarray(RAMP), RAMP / 255),
        ("bits.png", Image.fromarray(RAMP > 99), RAMP > 99),
        ("palette.gif", Image.fromarray(COLOURS).quantize(), COLOURS / 255),
        ("cmyk.tif", Image.fromarray(COLOURS).convert("CMYK"), COLOURS / 255),
        ("16.png", Image.fromarray(RAMP * np.uint16(200)), RAMP / RAMP.max()),
        ("16.tif", Image.fromarray((RAMP * np.uint16(16)).astype(">u2")), RAMP / RAMP.max()),
        ("float.tif", Image.fromarray(RAMP * np.float32(1e-3)), RAMP / RAMP.max()),
        (
            "alpha.png",
            Image.fromarray(np.dstack([COLOURS, (RAMP > 99) * np.uint8(255)])),
            np.where(RAMP[..., None] > 99, COLOURS / 255, 1),
        ),
    ],
)
def test_ways_to_save_a_photograph(demo, tmp_path, name, image, want):
    image.save(tmp_path / name)
    got = demo.photograph.read(tmp_path / name, 100)
    assert got.dtype == np.float32
    np.testing.assert_allclose(got, np.atleast_3d(want), atol=1e-6)


def test_a_large_rotated_jpeg_is_upright_and_reduced(demo, tmp_path):
    image, exif = Image.new("RGB", (4000, 3000)), Image.Exif()
    image.paste("white", (0, 0, 2000, 3000))
    exif[0x0112] = 6  # Orientation: the left edge is the top.
    image.save(tmp_path / "phone.jpg", exif=exif)
    got = demo.photograph.read(tmp_path / "phone.jpg", 400)
    assert got.shape == (400, 300, 3)
    assert got[:190].min() > 0.99
    assert got[210:].max() < 0.01


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.jpg"], "cannot read missing.jpg: No such file"),
        (["."], "cannot read .: Is a directory"),
        (["notes.png"], "notes.png is not an image"),
        (["cut.png"], "cannot read cut.png: .*truncated"),
        (["whole.png", "--max-side", 4, "--output", "no/out.png"], "cannot write no/out.png"),
    ],
)
def test_unusable_files(run, tmp_path, arguments, message):
    (tmp_path / "notes.png").write_text("not a picture")
    Image.effect_noise((64, 64), 50).save(tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:2000])
    with pytest.raises(SystemExit, match=message):
        run(*arguments)
    assert not (tmp_path / "demo.png").exists()


def test_the_input_is_never_overwritten(run, tmp_path, capsys):
    Image.fromarray(RAMP).save(tmp_path / "demo.png")
    with pytest.raises(SystemExit):
        run("demo.png")
    assert "would overwrite demo.png" in capsys.readouterr().err
