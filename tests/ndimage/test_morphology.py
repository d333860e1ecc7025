import numpy as np
import pytest
import scipy.ndimage

import vkops as vk
from tests.ndimage.oracle import SEEDS, Draw, agree, disk, image
from tests.support import assert_same, launches, sample
from vkops import ndimage

COMPOSITES = ["grey_opening", "grey_closing", "white_tophat", "black_tophat"]
BINARY = ["binary_erosion", "binary_dilation", "binary_opening", "binary_closing"]


@pytest.mark.parametrize("seed", SEEDS)
def test_flat_grey_morphology_is_scipys(seed):
    names = ["grey_dilation", "grey_erosion", *COMPOSITES]
    draw = Draw(seed)
    for name in names + ["morphological_gradient"] * (draw.x.dtype != bool):
        agree(name, draw.x, draw.size, **draw.window)
        agree(name, draw.x, footprint=draw.footprint, **draw.window)


@pytest.mark.parametrize("seed", SEEDS[:6])
def test_structures_are_added_as_in_scipy(seed):
    draw = Draw(seed)
    heights = draw.rng.integers(-80, 80, draw.size) / draw.pick(1, 4)
    options = draw.window | {"structure": heights, "footprint": draw.pick(None, draw.footprint)}
    for name in "grey_dilation", "grey_erosion":
        agree(name, draw.x, **options)


@pytest.mark.parametrize("name", COMPOSITES)
def test_bools_keep_their_heights_between_two_filters(name):
    agree(name, sample((9, 11), "bool"), structure=[[0, 1, 2], [1, -1, 1]])


def test_the_morphological_laplacian_wraps_as_scipys():
    agree("morphological_laplace", image((6, 7), "uint8"), 3)
    agree("morphological_laplace", image((6, 7), "int32"), footprint=disk(1), mode="wrap")


def test_a_large_image_with_a_disk_and_with_a_structure():
    agree("grey_dilation", image((120, 300), "uint8"), footprint=disk(7))
    agree("grey_erosion", image((60, 70, 12), "float32"), structure=sample((3, 4, 1), "int8"))


def test_a_result_may_be_wider_than_the_cells():
    agree("grey_dilation", image((6, 7), "int32"), footprint=disk(1), output="float64")


def test_composites_take_an_output_dtype():
    for name in *COMPOSITES, "morphological_gradient":
        agree(name, image((6, 7), "uint8"), 3, output="int32")


@pytest.mark.parametrize("name", BINARY)
def test_binary_morphology_is_scipys(name):
    for seed in range(3 * len(SEEDS)):
        draw = Draw(seed)
        rng, shape = draw.rng, (*draw.x.shape[:-1], draw.pick(1, 7, 32, 33, 100))
        x = rng.random(shape) < (0.9 if name in BINARY[::2] else 0.1)
        agree(
            name,
            x * draw.pick(np.True_, np.uint8(128), np.float32(0.5)),
            draw.footprint,
            iterations=draw.pick(1, 1, 2, 3),
            mask=draw.pick(None, rng.random(shape) < 0.8),
            border_value=draw.pick(0, 1),
            origin=draw.origin,
            # SciPy's other method writes out of bounds if the structure is larger than the input.
            brute_force=True,
            axes=draw.axes,
            layout=draw.options["layout"],
        )


@pytest.mark.parametrize(
    "structure", [None, disk(7), np.ones((2, 75)), np.indices((25, 25)).sum(0) % 2 == 0]
)
def test_structures_with_long_spans_and_with_many(structure):
    rng = np.random.default_rng(0)
    x, mask = rng.random((70, 203)) < 0.002, rng.random((70, 203)) < 0.9
    agree("binary_dilation", x, structure, mask=mask)
    agree("binary_erosion", ~x, structure, border_value=1)


@pytest.mark.parametrize("width", [256, 257, 330, 383])
@pytest.mark.parametrize("border", [0, 1])
def test_rows_that_are_padded_with_whole_words(width, border):
    rng = np.random.default_rng(width)
    x, mask = rng.random((2, 67, width)) < 0.9
    agree("binary_opening", x, border_value=border)
    agree("binary_closing", ~x, disk(3), mask=mask, border_value=border)
    agree("binary_erosion", x | mask, np.ones((1, 75)), border_value=border)


def test_a_structure_that_changes_in_place_is_read_again():
    x, structure = sample((9, 40), "bool"), np.eye(3, dtype=bool)
    agree("binary_erosion", x, structure)
    structure[0, 0] = False
    agree("binary_erosion", x, structure)


def test_a_structure_with_no_true_cell():
    for name in BINARY[:2]:
        agree(name, sample((4, 5), "bool"), np.zeros((3, 3)))


def test_iterations_below_one_go_on_until_nothing_changes():
    mask = np.random.default_rng(1).random((90, 90)) < 0.7
    seed = np.zeros_like(mask)
    seed[:4, :4] = True
    agree("binary_dilation", seed, iterations=0, mask=mask)
    agree("binary_erosion", mask | seed, iterations=-1, mask=~seed, border_value=1)


def test_an_image_that_never_settles_raises():
    with pytest.raises(RuntimeError, match="binary_dilation: the image cycles"):
        ndimage.binary_dilation([0, 1, 0, 0], [1, 0, 1], iterations=0)


@pytest.mark.parametrize("border", [0, 1])
@pytest.mark.parametrize("structure", [None, np.eye(3), np.tri(3), np.ones((1, 5))])
def test_propagation_and_counts_that_are_never_reached(structure, border):
    rng = np.random.default_rng(2)
    seed, mask = rng.random((30, 40)) < 0.02, rng.random((30, 40)) < 0.6
    agree("binary_propagation", seed, structure, mask, border_value=border)
    agree("binary_propagation", seed, structure, border_value=border)
    agree("binary_opening", ~seed, structure, 10**9, mask=mask, border_value=border)


def test_propagation_along_a_long_path_takes_one_labelling():
    seed, mask = vk.arange(5000) == 0, vk.arange(5000) != 4000
    assert_same(ndimage.binary_propagation(seed, mask=mask), np.arange(5000) < 4000)
    assert len(launches(ndimage.binary_propagation, seed, mask=mask)) < 30


@pytest.mark.parametrize("count", [64, 65, 150, 151])
def test_counts_are_exact_on_either_side_of_a_look(count):
    agree("binary_dilation", np.arange(400) == 200, iterations=count)
    cycling = [0, 1, 0, 0], [1, 0, 1]
    want = scipy.ndimage.binary_dilation(*cycling, count)
    assert_same(ndimage.binary_dilation(*cycling, count + 10**9), want)


@pytest.mark.parametrize(("structure", "count"), [(None, 100), (None, 10**9), ([1, 1, 0], 10**9)])
def test_any_count_works_under_jit(structure, count):
    jitted = vk.jit(lambda x: ndimage.binary_dilation(x, structure, count))
    for x in np.eye(300, dtype=bool)[[20, 250]]:
        assert_same(jitted(vk.asarray(x)), scipy.ndimage.binary_dilation(x, structure, count))


def test_hit_or_miss_is_scipys():
    x, hit, miss = sample((20, 45), "bool"), [[1, 0], [1, 1]], [[0, 0, 1]]
    agree("binary_hit_or_miss", x)
    agree("binary_hit_or_miss", x, hit, origin1=(-1, 0))
    agree("binary_hit_or_miss", x, hit, miss, origin2=(0, -1))
    agree("binary_hit_or_miss", x, [1, 0, 1], axes=[0])
    output = vk.zeros(x.shape, "uint8")
    assert ndimage.binary_hit_or_miss(x, hit, output=output) is None
    assert_same(output, scipy.ndimage.binary_hit_or_miss(x, hit).astype("uint8"))


@pytest.mark.parametrize("structure", [disk(1), [[1, 0], [0, 2], [1, 0]], [1, 0, 0, 1]])
def test_iterated_structures_are_scipys(structure):
    for args in (1,), (2,), (4,), (3, -1):
        want = scipy.ndimage.iterate_structure(structure, *args)
        np.testing.assert_equal(ndimage.iterate_structure(structure, *args), want)


def test_an_opening_packs_and_unpacks_once():
    names = launches(ndimage.binary_opening, vk.asarray(sample((9, 40), "bool")), iterations=2)
    assert names == [f"filters/{name}_bits" for name in ("pack", *["erode"] * 4, "unpack")]


def test_binary_output_may_be_an_array_of_numbers():
    x, output = sample((5, 6), "bool"), vk.zeros((5, 6), "float32")
    assert ndimage.binary_dilation(x, output=output) is output
    assert_same(output, scipy.ndimage.binary_dilation(x).astype("float32"))


@pytest.mark.parametrize("rank", range(5))
def test_generated_structures_are_scipys(rank):
    for connectivity in range(6):
        got = ndimage.generate_binary_structure(rank, connectivity)
        want = scipy.ndimage.generate_binary_structure(rank, connectivity)
        np.testing.assert_array_equal(got, want, strict=True)
