#version 460
// The bounding box of each label, by atomic maxima. An invocation takes one cell of a contiguous image. Only a cell
// whose neighbour has another label can be a bound, and only one that widens the box so far needs an atomic.

#extension GL_GOOGLE_include_directive : require
#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"
#include "regions/contested.glsl"

layout(push_constant) uniform Push {
  Source image;
  // [rank, 2, labels]: how far a label reaches from the end of an axis, and from its start.
  Target reaches;
  Axes axes;
  uint cells, labels;
} p;

void widen(const uint place, const uint reach) {
  if (load_contested(p.reaches.words[place]) < reach)
    atomicMax(p.reaches.words[place], reach);
}

void main() {
  const uint cell = INVOCATION_INDEX, label = cell < p.cells ? p.image.words[cell] : 0, rank = p.axes.rank;
  if (label - 1 >= p.labels)
    return;
  uint rest = cell, stride = 1;
  for (uint i = 0; i < rank; i++) {
    const Divisor axis = DIVISOR(p.axes.axis[i].size);
    const uint at = peel(rest, axis), place = 2 * (rank - 1 - i) * p.labels + label - 1;
    const uint before = p.image.words[at > 0 ? cell - stride : cell];
    const uint after = p.image.words[at + 1 < axis.size ? cell + stride : cell];
    if (at == 0 || before != label)
      widen(place, axis.size - at);
    if (at + 1 == axis.size || after != label)
      widen(place + p.labels, at + 1);
    stride *= axis.size;
  }
}
