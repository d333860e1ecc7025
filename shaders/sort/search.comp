#version 460
// Binary search of a sorted row. An invocation takes one value, and finds how many elements come
// before it, or with MEMBERSHIP whether one equals it. An unsorted row is still read within bounds.

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "sort/keys.glsl"

layout(constant_id = 1) const bool MEMBERSHIP = false;

// With `right`, equal elements count as before the value. `invert` turns membership around.
layout(push_constant) uniform Push {
  Source elements, values;
  Target result;
  Order order;
  uint row_length, count, right, invert, index_size;
} p;

void main() {
  if (INVOCATION_INDEX >= p.count)
    return;
  const uvec2 key = key_of(load(p.values, INVOCATION_INDEX, SIZE).xy, ORDER);
  uint low = 0, high = p.row_length;
  while (low < high) {
    const uint middle = (low + high) / 2;
    const uvec2 other = load_key(middle);
    const bool before = precedes(other, key) || (p.right != 0 && other == key);
    low = before ? middle + 1 : low;
    high = before ? high : middle;
  }
  if (!MEMBERSHIP) {
    store_index(p.result, INVOCATION_INDEX, p.index_size, low);
    return;
  }
  bool found = false;
  if (low < p.row_length && !is_nan_key(key, ORDER))
    found = load_key(low) == key;
  store(p.result, INVOCATION_INDEX, 1, Bits(uint(found) ^ p.invert, 0, 0, 0));
}
