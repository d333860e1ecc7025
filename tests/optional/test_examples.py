"""The examples that learn, run as a user runs them."""

import re

from PIL import Image

from tests.support import run_command
from vkops import nn


def test_a_cnn_reads_held_out_digits(tmp_path):
    done = run_command("examples/digits.py", "--save", tmp_path / "weights")
    assert float(re.search(r"accuracy: ([\d.]+) %", done.stdout)[1]) >= 97
    assert "Training: 100%" in done.stderr
    assert nn.load_file(tmp_path / "weights")["3.num_batches_tracked"] == 6 * 42


def test_a_structuring_element_is_recovered_and_plotted(tmp_path):
    done = run_command("examples/structuring_element.py", "--output", tmp_path / "out.png")
    assert float(re.search(r"height: ([\d.]+)", done.stdout)[1]) < 0.005
    with Image.open(tmp_path / "out.png") as picture:
        assert picture.size == (1200, 320)
