#version 460
// Binary search of sorted rows. An invocation takes one value, and finds how many elements come
// before it, or with MEMBERSHIP whether one equals it. An unsorted row is still read within bounds.

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "sort/keys.glsl"

layout(constant_id = 1) const bool MEMBERSHIP = false;
// Whether an element is two parts of SIZE bytes.
layout(constant_id = 2) const bool COMPLEX = false;

// Each row has `per_row` of the values. With `right`, equal elements count as before the value.
// `invert` turns membership around.
layout(push_constant) uniform Push {
  Source elements, values;
  Target result;
  Order order;
  uint row_length, per_row, count, right, invert, index_size;
} p;

// The keys of the real and of the imaginary part.
uvec4 keys_at(const uvec2 address, const uint index) {
  if (!COMPLEX)
    return uvec4(key_of(load(address, index, SIZE).xy, ORDER), 0, 0);
  const Bits both = load(address, index, 2 * SIZE);
  return uvec4(key_of(extract_lane(both, 0, SIZE).xy, ORDER), key_of(extract_lane(both, 1, SIZE).xy, ORDER));
}

bool has_nan(const uvec4 keys) { return is_nan_key(keys.xy, ORDER) || (COMPLEX && is_nan_key(keys.zw, ORDER)); }

bool comes_before(const uvec4 a, const uvec4 b) {
  if (COMPLEX && has_nan(a) != has_nan(b))
    return has_nan(b);
  return COMPLEX && a.xy == b.xy ? precedes(a.zw, b.zw) : precedes(a.xy, b.xy);
}

void main() {
  if (INVOCATION_INDEX >= p.count)
    return;
  const uvec4 wanted = keys_at(uvec2(p.values), INVOCATION_INDEX);
  const uint start = INVOCATION_INDEX / p.per_row * p.row_length;
  uint low = 0, high = p.row_length;
  while (low < high) {
    const uint middle = (low + high) / 2;
    const uvec4 other = keys_at(uvec2(p.elements), start + middle);
    const bool before = comes_before(other, wanted) || (p.right != 0 && other == wanted);
    low = before ? middle + 1 : low;
    high = before ? high : middle;
  }
  if (!MEMBERSHIP) {
    store_index(p.result, INVOCATION_INDEX, p.index_size, low);
    return;
  }
  bool found = false;
  if (low < p.row_length && !has_nan(wanted))
    found = keys_at(uvec2(p.elements), start + low) == wanted;
  store(p.result, INVOCATION_INDEX, 1, Bits(uint(found) ^ p.invert, 0, 0, 0));
}
