#version 460
// The direct correlation of two sequences: result i is the sum over t of x[origin + i + t] * v[t], for
// the t at which both exist. An invocation takes one result and one span of the taps; the spans of a
// launch are its layers, whose sums are added up afterwards (split-K).
// variants: f32 u32 c64 int64+u64 float64+f64 float64+c128

#extension GL_GOOGLE_include_directive : require
#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"
#include "matmul/numbers.glsl"

// The bytes in an element of the sequences, and in a sum.
layout(constant_id = 0) const uint SOURCE_SIZE = 4;
layout(constant_id = 1) const uint SUM_SIZE = 4;

// So many products are summed apart, which shortens the chain of roundings.
const uint BLOCK = 64;

layout(push_constant) uniform Push {
  Source x, v;
  Target sums;
  Divisor results;
  int origin;
  uint x_size, v_size, first_tap, span, count;
  // Whether to add to the sums that an earlier launch left.
  uint resume;
} p;

Number element(const uvec2 address, const uint index) {
  return widen(load_nth(address, index, SOURCE_SIZE), SOURCE_SIZE);
}

Number product(const Number a, const Number b) {
#if defined(C64) || defined(C128)
  return a.x * b + a.y * Number(-b.y, b.x);
#else
  return a * b;
#endif
}

void main() {
  const uint index = INVOCATION_INDEX;
  if (index >= p.count)
    return;
  uint layer = index;
  const int start = p.origin + int(peel(layer, DIVISOR(p.results)));
  // No tap outside x is visited, since an infinite one would make NaN of a padding zero.
  const uint low = uint(max(-start, 0)), high = start < int(p.x_size) ? p.x_size - uint(start) : 0;
  const uint first = p.first_tap + layer * p.span, end = min(min(first + p.span, p.v_size), high);

  const Number earlier = p.resume != 0 ? decode_number(load_nth(uvec2(p.sums), index, SUM_SIZE)) : Number(0);
  Number total = Number(0);
  for (uint block = max(first, low); block < end; block += BLOCK) {
    Number part = Number(0);
    for (uint tap = block; tap < min(block + BLOCK, end); tap++)
      part += product(element(uvec2(p.x), uint(start) + tap), element(uvec2(p.v), tap));
    total += part;
  }
  store_nth(uvec2(p.sums), index, SUM_SIZE, encode_number(earlier + total));
}
