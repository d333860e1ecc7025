"""How a spline is sampled, and the values for shaders/interpolation/samples.glsl."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from vkops import _dtypes
from vkops._core.expression import cast
from vkops._core.indexer import axes_table, divisor
from vkops._core.plan import Plan
from vkops._dtypes import DType
from vkops._kernels.elementwise.mapping import as_contiguous, copy
from vkops._kernels.window import boundary
from vkops._layout import MAX_SIZE, Shape, View, ceil_div, contiguous_strides
from vkops._runtime.device import Device
from vkops._runtime.launch import Scalar


class Mode(NamedTuple):
    """One of SciPy's modes, as three of `window.boundary.MODES`.

    Attributes:
        folding: What brings a position back among the cells. "nearest" leaves it where it is.
        extension: What gives a tap that lies past an end.
        prefilter: How the prefilter extends a line.
    """

    folding: str
    extension: str
    prefilter: str


MODES = {
    "constant": Mode("constant", "mirror", "mirror"),
    "grid-constant": Mode("nearest", "constant", "mirror"),
    "nearest": Mode("nearest", "nearest", "reflect"),
    "mirror": Mode("mirror", "mirror", "mirror"),
    "reflect": Mode("reflect", "reflect", "reflect"),
    "grid-mirror": Mode("reflect", "reflect", "reflect"),
    "wrap": Mode("wrap", "mirror", "mirror"),
    "grid-wrap": Mode("wrap", "wrap", "wrap"),
}

# After its factors, a row of an affine map has an offset, a lead and a tail.
EXTRAS = 3
# The longest axis, of which a whole period must be in the range of the shaders' fixed point.
MAX_LENGTH = 1 << 29
# A workgroup is a tile of so many invocations, as a base-2 logarithm. Larger ones are slower.
TILE_BITS = 7
# The same for a tile's height in a volume, and under a rotation of many taps. A taller tile then
# reads fewer lines of the cache, and writes more. Any other tile is one row.
VOLUME_HEIGHT, TURNED_HEIGHT = 2, 3
# The samples that an invocation takes.
MAX_RUN = 8


class Sampling(NamedTuple):
    """A spline, and the samples to take of it.

    Attributes:
        shape: Of the samples.
        axes: The cells' axes that positions run along. Any other is an axis of the samples too.
        form: "coordinates", "affine", or "diagonal" for a map with one factor in each row.
        real: The dtype of the sums.
        padding: The cells that lie before position 0 on each of `axes`.
        headroom: The cells are held at 2**-headroom of their size.
    """

    shape: Shape
    axes: tuple[int, ...]
    form: str
    order: int
    mode: Mode
    real: DType
    padding: int = 0
    headroom: int = 0

    @property
    def taps(self) -> int:
        return int((self.order + 1) ** len(self.axes))

    def sample_axes(self, ndim: int) -> tuple[int, ...]:
        """The samples' axes that change the position, among cells of `ndim` axes."""
        return self.axes if len(self.axes) < ndim else tuple(range(len(self.shape)))


def entry_dtype(device: Device) -> DType:
    """What holds an entry of an affine map: a double, or else two floats that add up to it."""
    return _dtypes.float64 if device._widest_float == _dtypes.float64 else _dtypes.complex64


class Walk:
    """The launches that visit each sample."""

    def __init__(
        self, plan: Plan, cells: View, positions: Sequence[View | Scalar], sampling: Sampling
    ) -> None:
        self.plan, self.cells, self.sampling = plan, cells, sampling
        self.shape, self.sample_axes = sampling.shape, sampling.sample_axes(cells.ndim)
        self.coordinate_strides: Sequence[int] = ()
        first = positions[0]
        self.fields: dict[str, Any] = {"fixed_map": None, "DIAGONAL": sampling.form == "diagonal"}
        if sampling.form == "coordinates":
            assert isinstance(first, View)
            self._take_coordinates(first)
        elif isinstance(first, View):
            self.fields["positions"] = as_contiguous(plan, cast(first, entry_dtype(plan.device)))
        else:
            self.fields["positions"] = {"entries": positions}
        doubles = first.dtype == _dtypes.float64
        self.tags = {"f32", "float64"} if doubles else {"f32"}
        if sampling.real == _dtypes.float64:
            self.tags = {"f64", "float64"}

    def _take_coordinates(self, coordinates: View) -> None:
        columns = self.shape[-1] if self.shape[-1] >> TILE_BITS else math.prod(self.shape)
        self.shape, self.sample_axes = (math.prod(self.shape) // columns, columns), (0, 1)
        shape = (coordinates.shape[0], *self.shape)
        view = coordinates.reshaped(shape) or copy(self.plan, coordinates).reshaped(shape)
        assert view is not None
        self.coordinate_strides = view.strides
        self.fields |= {"positions": view, "COORDINATE_SIZE": view.dtype.itemsize}

    def _fix_map(self) -> None:
        """Convert an affine map to fixed point."""
        # The last run may reach past the last sample.
        counts = [2 * self.shape[axis] + MAX_RUN for axis in self.sample_axes]
        rows = (
            [[n] for n in counts] if self.fields["DIAGONAL"] else [counts] * len(self.sampling.axes)
        )
        fixed = self.plan.empty((len(rows), len(rows[0]) + 1, 4), _dtypes.uint32)
        self.plan.launch(
            "interpolation/fix_map",
            1,
            DOUBLES=entry_dtype(self.plan.device) == _dtypes.float64,
            map=self.fields["positions"],
            fixed_map=fixed,
            counts={"samples": [count for row in rows for count in (*row, 1)]},
            rows=len(rows),
            factors=len(rows[0]),
        )
        self.fields["fixed_map"] = fixed

    def launch(
        self,
        shader: str,
        items: int,
        taps: int,
        details: dict[str, Any],
        indices: int | None = None,
        **fields: Any,
    ) -> None:
        """Run a kernel that spends `taps` on each sample, with `items` samples in a run.

        One that only visits so many `indices` has an invocation for each.
        """
        sampling, modes = self.sampling, list(boundary.MODES)
        invocations, geometry, axes = self._tiles(items)
        count = math.prod(self.shape)
        if indices is not None:
            count = invocations = indices
        table = {
            "folding": modes.index(sampling.mode.folding),
            "extension": modes.index(sampling.mode.extension),
            "padding": sampling.padding,
            "coordinate_strides": self.coordinate_strides,
            "shrink": 2.0**-sampling.headroom,
            **dict.fromkeys(("first", "count", "slope_axis", "lowest", "highest"), 0),
        }
        in_doubles = "f64" in self.tags or (indices is not None and "float64" in self.tags)
        has_map = sampling.form != "coordinates" and shader != "interpolation/separable"
        if has_map and not in_doubles and self.fields["fixed_map"] is None:
            self._fix_map()
        fields = {"tags": self.tags, **self.fields, **geometry, **fields}
        work = count * (taps + 4 * len(sampling.axes))
        self.plan.launch(
            shader,
            ceil_div(invocations, 1 << TILE_BITS),
            WORKGROUP=1 << TILE_BITS,
            work=work,
            float64_work=work if sampling.real == _dtypes.float64 else count // 16,
            accesses=count * (taps + 1 + len(sampling.axes)),
            RANK=len(sampling.axes),
            SAMPLE_RANK=len(self.sample_axes),
            ORDER=sampling.order,
            ITEMS=items,
            details=table | axes | details,
            **fields,
        )

    def _tiles(self, items: int) -> tuple[int, dict[str, Any], dict[str, Any]]:
        """How many invocations there are, and the fields and the details that give them runs."""
        cells, sampling, shape = self.cells, self.sampling, self.shape
        strides = contiguous_strides(shape)
        batch = [axis for axis in range(len(shape)) if axis not in self.sample_axes]
        channels, channel_stride = 1, 0
        if batch and batch[-1] == len(shape) - 1:
            channels, channel_stride = shape[-1], cells.strides[batch.pop()]
        lines = [(shape[axis], strides[axis]) for axis in self.sample_axes]
        *outer, (rows, row_stride), (columns, column_stride) = [(1, 0)] * (len(lines) < 2) + lines

        turns = sampling.form == "affine" and sampling.order > 1
        most_height = TURNED_HEIGHT if turns else VOLUME_HEIGHT if outer else 0
        # The further out a run's axis, the more of its cells a workgroup reads again.
        depth = 1
        if items > 1 and outer and outer[-1][0] >= items:
            depth = 3
        elif items > 1 and rows >= items << most_height:
            depth = 2
        run_width, run_height, run_depth = (items if depth == k else 1 for k in (1, 2, 3))
        height = _bits_within(ceil_div(rows, run_height), most_height)
        width = _bits_within(ceil_div(columns, run_width), TILE_BITS - height)
        # Filling the last tiles must not take an invocation's index past what a Divisor divides.
        if math.prod(shape) > MAX_SIZE // 4:
            height = width = 0
        across, down = ceil_div(columns, run_width << width), ceil_div(rows, run_height << height)
        runs = [size for size, _ in outer[:-1]] + [ceil_div(n, run_depth) for n, _ in outer[-1:]]
        planes = math.prod(runs) * math.prod(shape[axis] for axis in batch)

        of_cells = [{"size": cells.shape[k], "stride": cells.strides[k]} for k in sampling.axes]
        of_samples = [
            {"samples": size, "sample_stride": stride, "runs": divisor(count)}
            for (size, stride), count in zip(outer, runs, strict=True)
        ]
        unused = {"size": 1, "stride": 0, "samples": 1, "sample_stride": 0, "runs": divisor(1)}
        batches = (tuple(each[axis] for axis in batch) for each in (shape, cells.strides, strides))
        details = {
            "batches": axes_table(*batches),
            "axis": [
                {**unused, **(a or {}), **(b or {})} for a, b in zip_longest(of_cells, of_samples)
            ],
        }
        fields = {
            "RUN_DEPTH": depth,
            "channels": divisor(channels),
            "tiles_across": divisor(across),
            "tiles_down": divisor(down),
            "columns": columns,
            "rows": rows,
            "planes": planes,
            "column_stride": column_stride,
            "row_stride": row_stride,
            "channel_stride": channel_stride,
            "tile": width + height * 2**16,
        }
        return planes * channels * (across << width) * (down << height), fields, details


def _bits_within(size: int, most: int) -> int:
    """The base-2 logarithm of a size, rounded down, or `most` if that is less."""
    return next(bits for bits in range(most, -1, -1) if size >= 1 << bits)
