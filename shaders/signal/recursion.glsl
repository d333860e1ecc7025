// What the kernels of a recursive filter share: its table, and products with that table's entries.
#ifndef RECURSION_GLSL
#define RECURSION_GLSL

#include "lib/indexing.glsl"
#include "signal/numbers.glsl"

// Some entries are too large for a Number. Each entry is then m f f, and f lies `factors` places after m.
layout(constant_id = 1) const bool GROWS = false;

// sum + entry * value. Zero times the power of an unstable filter is zero, however large that is.
Number add_entry(const Number sum, const uvec2 table, const uint index, const uint factors, const Number value) {
  if (!GROWS)
    return sum + product(element(table, index), value);
  const Real factor = Real(element(table, index + factors));
  precise Number term = product(element(table, index), value) * factor * factor;
  return sum + term;
}

#endif
