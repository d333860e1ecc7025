#version 460
// For each contiguous value, its bin as an int32, or the number of bins if it is in none; or the piecewise linear
// function that has given heights at the edges. An invocation takes LANES neighbours.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "lib/prelude.glsl"
#include "lib/workgroup.glsl"

// Sizes in bytes of a value and of a result.
layout(constant_id = 0) const uint SIZE = 4;
layout(constant_id = 1) const uint RESULT_SIZE = 4;
layout(constant_id = 2) const uint LANES = 4;

// `left` and `right` each point to the function's one value on that side of the edges.
layout(push_constant) uniform Push {
  Source values, edges, guide, heights, slopes, left, right;
  Target result;
  uint count, bins, cells;
} p;

#include "indexing/bins.glsl"
#include "lib/lanes.glsl"

Bits find_bin(const Bits x) { return Bits(is_inside(x) ? bin_of(x) : p.bins, 0, 0, 0); }

// As in NumPy, a line that gives NaN from its left end is drawn from its right one, and then as a level one.
#define INTERPOLATE(T, NAME) \
  Bits interpolate_##NAME(const Bits bits) { \
    const T x = decode_##NAME(bits); \
    const bool is_left = LESS(bits, first_edge); \
    if (is_nan(x) || is_left || LESS(last_edge, bits)) \
      return is_nan(x) ? bits : load(is_left ? uvec2(p.left) : uvec2(p.right), 0, EDGE_SIZE); \
    const uint bin = bin_of(bits); \
    const bool at_end = x == decode_##NAME(last_edge); \
    const T start = decode_##NAME(edge(bin)), slope = decode_##NAME(load(p.slopes, bin, EDGE_SIZE)); \
    const T height = decode_##NAME(load(p.heights, bin + uint(at_end), EDGE_SIZE)); \
    precise T y = slope * (x - start) + height; \
    if (at_end || x == start) \
      return encode_##NAME(height); \
    [[dont_flatten]] if (is_nan(y)) { \
      const T next = decode_##NAME(load(p.heights, bin + 1, EDGE_SIZE)); \
      y = slope * (x - decode_##NAME(edge(bin + 1))) + next; \
      y = is_nan(y) && height == next ? height : y; \
    } \
    return encode_##NAME(y); \
  }
INTERPOLATE(float, float32)
WITH_FLOAT64(INTERPOLATE(double, float64))

Bits map(const Bits x) { return x; }

void main() {
  const uint first = INVOCATION_INDEX * LANES;
  if (first >= p.count)
    return;
  const uint valid = min(LANES, p.count - first);
  Bits lanes[LANES];
  load_lanes(advance(uvec2(p.values), int(first), SIZE), SIZE, valid, lanes);
  read_edges();
  EACH_LANE lanes[lane] = map(WIDEN(lanes[lane]));
  store_lanes(advance(uvec2(p.result), int(first), RESULT_SIZE), RESULT_SIZE, valid, lanes);
}
