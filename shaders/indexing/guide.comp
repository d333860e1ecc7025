#version 460
// Makes the guide table of bins.glsl. An invocation takes one cell, and finds its first edge by binary search.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "lib/prelude.glsl"
#include "lib/workgroup.glsl"

layout(push_constant) uniform Push {
  Source edges;
  Target guide;
  uint bins, cells;
} p;

#include "indexing/bins.glsl"

void main() {
  const uint cell = INVOCATION_INDEX;
  if (cell > p.cells)
    return;
  measure_edges();
  uint low = 0, high = p.bins - 1;
  while (low < high) {
    const uint middle = (low + high + 1) / 2;
    const Bits inner = edge(middle);
    const bool before = cell_at(is_inside(inner) ? position_of(inner) : INFINITY) < cell;
    low = before ? middle : low;
    high = before ? high : middle - 1;
  }
  p.guide.words[1 + cell] = low;
  if (cell == 0)
    p.guide.words[0] = floatBitsToUint(scale);
}
