// From a sample's taps to its result. A row is the taps along the last axis.
#ifndef INTERPOLATION_SUMS_GLSL
#define INTERPOLATION_SUMS_GLSL

#include "interpolation/taps.glsl"

// All the rows of a sample, where there is unrolled code for them; else 0.
layout(constant_id = 7) const uint INNER_ROWS = 0;
// The nearest cell's bits are the result's, as are those of `cval`.
layout(constant_id = 9) const bool VERBATIM = false;
// The result is an integer, to which a sum is rounded away from zero and clamped.
layout(constant_id = 10) const bool ROUNDS = false;

Real as_real(const Bits cell) { return decode_real(convert(widen, cell)); }
Real cval() { return decode_real(Bits(p.cval, 0, 0)); }

// What stands for an absent tap.
Real fill() { return ORDER < 2 ? cval() : cval() * p.details.shrink; }

Bits as_result(const Real sum) {
  precise Real value = sum;
  if (ROUNDS) {
    const Real lowest = p.details.lowest, highest = p.details.highest;
    value += value > 0 ? 0.5 : -0.5;
    value = value > highest ? highest : value < lowest ? lowest : value;
  }
  return convert(narrow, encode_real(value));
}

Bits finished(const Real sum) { return as_result(ORDER < 2 ? sum : sum * p.gain); }
Bits outside() { return SLOPE ? Bits(0) : VERBATIM ? Bits(p.cval, 0, 0) : as_result(cval()); }

void add_row(inout Real sum, const Real values[TAPS], const Real factors[RANK]) {
#ifdef F64
  // In SciPy's order, since linear interpolation of integers often ends in a tie.
  if (ORDER == 1) {
    UNROLLED(tap, TAPS) {
      precise Real term = values[tap];
      UNROLLED(axis, RANK) term *= axis < RANK - 1 ? factors[axis] : weights[axis * TAPS + tap];
      precise Real total = sum + term;
      sum = total;
    }
    return;
  }
#endif
  Real row = values[0] * weights[(RANK - 1) * TAPS], factor = 1;
  [[unroll]] for (uint tap = 1; tap < TAPS; tap++)
    row += values[tap] * weights[(RANK - 1) * TAPS + tap];
  UNROLLED(axis, RANK - 1) factor = axis == 0 ? factors[0] : factor * factors[axis];
  sum += row * factor;
}

void store_run(const Bits results[ITEMS]) {
  const uint stride = run_stride(), left = run_limit() - at[RUN_AXIS];
  EACH_ITEM if (item * run_step() < left)
    store_nth(uvec2(p.target), sample_offset + item * stride, RESULT_SIZE, results[item]);
}

#endif
