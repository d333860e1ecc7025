#version 460
// Writes a sparse array out as a dense one, each cell once. A workgroup builds CELLS neighbouring cells in shared
// memory, from entries that are sorted by cell. The first of a cell's entries adds up the others, which are few.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "sparse/numbers.glsl"

layout(constant_id = 4) const uint CELLS = 1024;

#include "sparse/cells.glsl"

// `cells` ascends, `order` has the entry at each of its places, and `bounds` each tile's first place.
layout(push_constant) uniform Push {
  Source values, cells, order, bounds;
  Target dense;
  uint tiles, count;
} p;

void main() {
  const uint self = gl_LocalInvocationID.x, tile = min(WORKGROUP_INDEX, p.tiles - 1), first_cell = tile * CELLS;
  const uint first = p.bounds.words[tile], end = p.bounds.words[tile + 1];
  if (WORKGROUP_INDEX >= p.tiles)
    return;
  clear_cells();
  barrier();
  // Every invocation takes every turn: lavapipe 22 miscompiles the inner loop under a divergent outer one.
  for (uint batch = first; batch < end; batch += WORKGROUP) {
    const uint place = min(batch + self, end - 1), cell = p.cells.words[place];
    const bool leads = batch + self < end && (place == first || p.cells.words[max(place, 1) - 1] != cell);
    Bits sum = Bits(0);
    bool goes_on = leads;
    for (uint step = 0; goes_on; step++) {
      sum = plus(sum, load_nth(uvec2(p.values), p.order.words[min(place + step, end - 1)], SIZE));
      goes_on = place + step + 1 < end && p.cells.words[min(place + step + 1, end - 1)] == cell;
    }
    if (leads)
      set_cell(cell - first_cell, sum);
  }
  barrier();
  for (uint cell = self; cell < min(CELLS, p.count - first_cell); cell += WORKGROUP)
    store_nth(uvec2(p.dense), first_cell + cell, SIZE, cell_at(cell));
}
