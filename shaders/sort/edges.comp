#version 460
// Marks where runs of equal elements begin and end in a row. An invocation takes one of the
// row_length + 1 gaps; the first and the last are always edges.

#extension GL_GOOGLE_include_directive : require
#include "sort/keys.glsl"

layout(local_size_x = 256) in;

layout(push_constant) uniform Push {
  Source elements;
  Target edges;
  Order order;
  uint row_length, equal_nan;
} p;

void main() {
  const uint gap = INVOCATION_INDEX;
  if (gap > p.row_length)
    return;
  bool edge = true;
  if (gap > 0 && gap < p.row_length) {
    const uvec2 key = load_key(gap);
    edge = key != load_key(gap - 1) || (p.equal_nan == 0 && is_nan_key(key, ORDER));
  }
  store(p.edges, gap, 1, Bits(uint(edge), 0, 0, 0));
}
