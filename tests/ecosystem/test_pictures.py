import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

import vkops as vk
from tests.support import assert_same, sample


@pytest.mark.parametrize(
    ("shape", "dtype"), [((5, 7, 3), "uint8"), ((5, 7), "float32"), ((5, 7), "bool")]
)
def test_an_image_goes_to_the_device_and_back_to_pillow(shape, dtype):
    pixels = sample(shape, dtype)
    image = Image.fromarray(pixels)
    x = vk.asarray(image)
    assert_same(x, pixels)
    assert Image.fromarray(np.asarray(x[::-1])) == image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)


def test_matplotlib_draws_what_it_draws_for_numpy():
    def drawn(picture, curve):
        canvas = FigureCanvasAgg(Figure(figsize=(1, 1)))
        axes = canvas.figure.add_axes((0, 0, 1, 1))
        axes.imshow(picture)
        axes.plot(curve)
        axes.set_axis_off()
        canvas.draw()
        return np.array(canvas.buffer_rgba())

    a = sample((6, 8), "float32")
    x = vk.asarray(a)
    np.testing.assert_array_equal(drawn(np.asarray(x.T), np.asarray(x[0])), drawn(a.T, a[0]))
