#version 460
// Marks the elements of a row that begin a run of equal ones. An invocation takes one element.

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "sort/keys.glsl"

layout(push_constant) uniform Push {
  Source elements;
  Target edges;
  Order order;
  uint row_length, equal_nan;
} p;

void main() {
  const uint index = INVOCATION_INDEX;
  if (index >= p.row_length)
    return;
  const uvec2 key = load_key(index), previous = load_key(max(index, 1) - 1);
  const bool edge = index == 0 || key != previous || (p.equal_nan == 0 && is_nan_key(key, ORDER));
  store(p.edges, index, 1, Bits(uint(edge), 0, 0, 0));
}
