// Finds the bin of a value among ascending edges. Arithmetic brackets it, and a binary search of the edges
// decides, so a value on an edge is never misplaced. Unsorted edges are still read within bounds.
// Declare the push constants first, with `edges`, `guide`, `bins` and `cells`.
#ifndef INDEXING_BINS_GLSL
#define INDEXING_BINS_GLSL

#include "math/arithmetic.glsl"
#include "math/casts.glsl"
#include "math/comparison.glsl"

layout(constant_id = 10) const uint EDGE_SIZE = 4;
// For evenly spaced floats, the digits of their format. Other edges have 0, and a guide table (Chen and Asau,
// 1974): the span is cut into equal cells, and word 1 + c counts the inner edges before cell c. Word 0 is the scale.
layout(constant_id = 11) const int EVEN_DIGITS = 0;

// From a value's dtype to the edges'; and what is needed of that one.
EXPORT(widen) { return a; }
EXPORT(less) { return a; }
EXPORT(less_equal) { return a; }
EXPORT(subtract) { return a; }
EXPORT(to_float) { return a; }
#define WIDEN(a) widen(a, Bits(0), Bits(0))
#define LESS(a, b) (less(a, b, Bits(0)).x != 0)
#define LESS_EQUAL(a, b) (less_equal(a, b, Bits(0)).x != 0)
#define AS_FLOAT(a) uintBitsToFloat(to_float(a, Bits(0), Bits(0)).x)

Bits first_edge, last_edge;
// Cells for each unit, or 0 if floats cannot measure the span; and how many cells rounding may move an even edge.
float scale, margin;

Bits edge(const uint index) { return load_nth(uvec2(p.edges), index, EDGE_SIZE); }
float from_first(const Bits x) { return AS_FLOAT(subtract(x, first_edge, Bits(0))); }

void measure_edges() {
  first_edge = edge(0);
  last_edge = edge(p.bins);
  const float span = from_first(last_edge), size = max(abs(AS_FLOAT(first_edge)), abs(AS_FLOAT(last_edge)));
  const bool measurable = is_finite(span) && span > 1e-25 && span < 1e30 && is_finite(size);
  scale = measurable ? float(p.cells) / span : 0;
  // Making an edge and placing a value round in proportion to the span, 16 times at most, and thrice to the size.
  margin = measurable ? ldexp(float(p.cells), -20) + 3 * ldexp(size * scale, -EVEN_DIGITS) : 0;
}

void read_edges() {
  measure_edges();
  if (EVEN_DIGITS == 0)
    scale = uintBitsToFloat(p.guide.words[0]);
}

uint cell_at(const float position) { return min(uint(clamp(position, 0, 2147483648.0)), p.cells - 1); }

// It never falls as `x` rises.
float position_of(const Bits x) {
  precise float position = from_first(x) * scale;
  return scale == 0 ? 0 : position;
}

// How many inner edges are at most `x`, which lies between the outer ones.
uint bin_of(const Bits x) {
  const float position = position_of(x);
  uint low, high;
  if (EVEN_DIGITS == 0) {
    const uint cell = cell_at(position);
    low = p.guide.words[1 + cell];
    high = p.guide.words[2 + cell];
  } else {
    low = cell_at(position - margin);
    high = scale == 0 ? p.bins - 1 : cell_at(position + margin);
  }
  while (low < high) {
    const uint middle = (low + high + 1) / 2;
    const bool reached = LESS_EQUAL(edge(middle), x);
    low = reached ? middle : low;
    high = reached ? high : middle - 1;
  }
  return low;
}

// The last bin has both of its edges, and NaN is in none.
bool is_inside(const Bits x) { return LESS_EQUAL(first_edge, x) && !LESS(last_edge, x); }

#endif
