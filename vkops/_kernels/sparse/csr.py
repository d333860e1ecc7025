"""The CSR form of a COO matrix's indices, as shaders/sparse/product.comp reads it.

As in DCSR (Buluc and Gilbert, 2008), only rows that have entries are listed. In place of row
pointers, a flag marks each row's last entry.
"""

from dataclasses import dataclass

import vkops as vk
from vkops._array import Array
from vkops._array.derived import Parts, is_known
from vkops._dtypes import bool_, int32
from vkops._kernels.elementwise.pointwise import COPY
from vkops._kernels.sort.sorting import SORT

# Marks the column of a row's last entry.
_LAST = -(2**31)


@dataclass(frozen=True)
class ToCsr:
    """Derives the shader's `columns`, `numbers`, `rows` and `order`, which hold no values.

    There is no `order` if the entries are known to be in the order of their rows.
    """

    height: int
    lanes: int

    def __call__(self, indices: Array) -> Parts:
        rows, columns = (vk.asarray(indices[:, axis], int32) for axis in (0, 1))
        order, device = None, indices.device
        if not is_known(lambda: not vk.any(rows[1:] < rows[:-1])):
            bits = (self.height - 1).bit_length()
            rows, order = SORT.results(rows, axis=0, indices=int32, bits=bits)
            columns = vk.take(columns, order)
        ends = vk.ones(rows.shape, bool_, device=device)
        vk.not_equal(rows[:-1], rows[1:], out=ends[:-1])
        numbers = vk.cumulative_sum(ends, dtype=int32, include_initial=True)[:-1]
        occupied = vk.zeros(min(rows.size, self.height), int32, device=device)
        occupied[numbers] = rows
        flagged = vk.where(ends, columns | _LAST, columns)
        return flagged, COPY(numbers[:: self.lanes]), occupied, order
