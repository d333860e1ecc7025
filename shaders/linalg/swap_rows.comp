#version 460
// Swaps row `first + k` with row `pivots[k]`, for k from 0 up to `count`, or back down (LAPACK's laswp), as one
// permutation. A workgroup takes COLUMNS columns. An invocation takes one of the 2 * count rows that the swaps name,
// and follows it back through them to the row that it gets. A pivot that is no row swaps nothing.

#extension GL_GOOGLE_include_directive : require
#include "lib/storage.glsl"
#include "lib/workgroup.glsl"

layout(constant_id = 0) const uint SIZE = 4;
layout(constant_id = 1) const uint COLUMNS = 8;

layout(push_constant) uniform Push {
  Target x;
  Source pivots;
  uint batch_step, row_step, column_step, pivots_step;
  uint batch, rows, columns, first, count;
  // The pivots count from so many rows above the first of `x`.
  uint top;
  // So many columns, from `gap_start` on, are passed over. `columns` does not count them.
  uint gap_start, gap;
  bool backwards;
} p;

#define EACH_COLUMN [[unroll]] for (uint c = 0; c < COLUMNS; c++)

shared uint pivots[WORKGROUP / 2];

void main() {
  const uint self = gl_LocalInvocationID.x, groups = (p.columns + COLUMNS - 1) / COLUMNS;
  const uint b = min(WORKGROUP_INDEX / groups, p.batch - 1), left = WORKGROUP_INDEX % groups * COLUMNS;
  const uint count = WORKGROUP_INDEX / groups < p.batch ? p.count : 0;
  if (self < count) {
    const uint pivot = p.pivots.words[b * p.pivots_step + self] - p.top;
    pivots[self] = pivot < p.rows ? pivot : p.first + self;
  }
  barrier();

  uint target = 0, source = 0;
  if (self < 2 * count) {
    target = source = self < count ? p.first + self : pivots[self - count];
    for (uint turn = 0; turn < count; turn++) {
      const uint k = p.backwards ? turn : count - 1 - turn, pivot = pivots[k];
      source = source == p.first + k ? pivot : source == pivot ? p.first + k : source;
    }
  }
  // A row that several swaps name gets the same values from each.
  uint starts[COLUMNS];
  Bits values[COLUMNS];
  EACH_COLUMN {
    const uint column = min(left + c, p.columns - 1);
    starts[c] = b * p.batch_step + (column < p.gap_start ? column : column + p.gap) * p.column_step;
    values[c] = Bits(0);
    if (source != target)
      values[c] = load_nth(uvec2(p.x), starts[c] + source * p.row_step, SIZE);
  }
  groupMemoryBarrier();
  barrier();
  EACH_COLUMN if (source != target && left + c < p.columns)
    store_nth(uvec2(p.x), starts[c] + target * p.row_step, SIZE, values[c]);
}
