#version 460
// SpGEMM for long rows, by Gustavson's algorithm with a dense accumulator in shared memory. A workgroup takes one
// row of A and a window of columns. It adds the rows of B one after another, each invocation taking every
// WORKGROUP-th entry, and no two entries of a row share a column. A first launch only counts the results.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "sparse/numbers.glsl"

layout(constant_id = 4) const uint WINDOW = 2048;
layout(constant_id = 5) const bool COUNTS = false;
// WINDOW, or 1 for a launch that counts.
layout(constant_id = 6) const uint CELLS = 2048;
const uint MASKS = WINDOW / 32;

#include "sparse/cells.glsl"
#include "sparse/marks.glsl"

// `a_indices` and `b_indices` hold a row and a column for each entry. A task is a window of one of `rows`, and
// `places` has its first result.
layout(push_constant) uniform Push {
  Source a_indices, a_pointers, a_values, b_indices, b_pointers, b_values, rows, places;
  Target counts, indices, values;
  uint tasks, windows;
} p;

// For WORKGROUP entries of A, the entries of B that lie in the window.
shared uint lows[WORKGROUP], highs[WORKGROUP];

// The first entry of B from `low` up to `high` whose column is at least this one.
uint first_from(uint low, uint high, const uint column) {
  while (low < high) {
    const uint middle = (low + high) / 2;
    if (p.b_indices.words[2 * middle + 1] < column)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

void add_row(const uint entry, const uint low, const uint high, const uint first_column) {
  const Bits factor = load_nth(uvec2(p.a_values), entry, SIZE);
  for (uint source = low + gl_LocalInvocationID.x; source < high; source += WORKGROUP) {
    const uint cell = p.b_indices.words[2 * source + 1] - first_column;
    mark(cell);
    if (!COUNTS)
      set_cell(cell, plus(cell_at(cell), times(factor, load_nth(uvec2(p.b_values), source, SIZE))));
  }
}

void main() {
  const uint self = gl_LocalInvocationID.x, task = min(WORKGROUP_INDEX, p.tasks - 1);
  const uint row = p.rows.words[task / p.windows], first_column = task % p.windows * WINDOW;
  const uint first = p.a_pointers.words[row], end = p.a_pointers.words[row + 1];
  if (WORKGROUP_INDEX >= p.tasks)
    return;
  clear_cells();
  clear_marks();
  for (uint batch = first; batch < end; batch += WORKGROUP) {
    const uint inner = p.a_indices.words[2 * min(batch + self, end - 1) + 1];
    const uint stop = p.b_pointers.words[inner + 1];
    const uint low = first_from(p.b_pointers.words[inner], stop, first_column);
    lows[self] = low;
    highs[self] = first_from(low, stop, first_column + WINDOW);
    barrier();
    for (uint step = 0; step < min(WORKGROUP, end - batch); step++) {
      add_row(min(batch + step, end - 1), lows[step % WORKGROUP], highs[step % WORKGROUP], first_column);
      if (!COUNTS)
        barrier();
    }
    barrier();
  }
  count_marks();
  if (COUNTS) {
    if (self == 0)
      p.counts.words[task] = marks_through(WINDOW - 1);
    return;
  }
  const uint first_result = p.places.words[task];
  for (uint cell = self; cell < WINDOW; cell += WORKGROUP) {
    if (is_marked(cell)) {
      const uint result = first_result + marks_through(cell) - 1;
      store_nth(uvec2(p.indices), result, 8, Bits(row, first_column + cell, 0, 0));
      store_nth(uvec2(p.values), result, SIZE, cell_at(cell));
    }
  }
}
