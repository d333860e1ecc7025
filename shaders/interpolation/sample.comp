#version 460
// Evaluates a tensor-product B-spline, or one of its derivatives, from its coefficients, which are the cells.
// samples.glsl maps samples to invocations. A row is the taps along the last axis.
// variants: f32 f32+float64 f64+float64 f64+float64+int64

#extension GL_GOOGLE_include_directive : require
#include "interpolation/taps.glsl"

// All the rows of a sample, if there is unrolled code for one whose taps all lie inside; else 0.
layout(constant_id = 7) const uint INNER_ROWS = 0;
layout(constant_id = 8) const bool UNIT_STRIDE = false;
// The nearest cell's bits are the result's, as are those of `cval`.
layout(constant_id = 9) const bool VERBATIM = false;
// The result is an integer, to which a sum is rounded away from zero and clamped.
layout(constant_id = 10) const bool ROUNDS = false;

// A run between these many cells from each end has all its taps inside, and is in no doubt about an edge.
const uint LOW_MARGIN = ORDER < 2 ? 1 : ORDER / 2, HIGH_MARGIN = ORDER == 0 ? 1 : ORDER == 1 ? 2 : ORDER - ORDER / 2;

Real as_real(const Bits cell) { return decode_real(convert(widen, cell)); }
Real cval() { return decode_real(Bits(p.cval, 0, 0)); }

Bits as_result(const Real sum) {
  precise Real value = sum;
  if (ROUNDS) {
    const Real lowest = p.details.lowest, highest = p.details.highest;
    value += value > 0 ? 0.5 : -0.5;
    value = value > highest ? highest : value < lowest ? lowest : value;
  }
  return convert(narrow, encode_real(value));
}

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

// A sample whose taps all lie inside.
Bits inner_sample() {
  int first = plane_offset;
  const int step = UNIT_STRIDE ? 1 : stride_of(RANK - 1);
  UNROLLED(axis, RANK) first += places[axis].first * (axis == RANK - 1 ? step : stride_of(axis));
  const uvec2 corner = advance(uvec2(p.source), first, SIZE);
  if (VERBATIM)
    return load_at(corner, SIZE);
  find_weights();
  Real sum = 0;
  UNROLLED(row, INNER_ROWS) {
    Real values[TAPS], factors[RANK];
    int offset = 0;
    uint number = row;
    [[unroll]] for (int axis = int(RANK) - 2; axis >= 0; axis--, number /= TAPS) {
      offset += int(number % TAPS) * stride_of(axis);
      factors[axis] = weights[axis * TAPS + number % TAPS];
    }
    const uvec2 start = advance(corner, offset, SIZE);
    UNROLLED(tap, TAPS)
      values[tap] = as_real(UNIT_STRIDE ? load_nth(start, tap, SIZE) : load(start, int(tap) * step, SIZE));
    add_row(sum, values, factors);
  }
  return as_result(ORDER < 2 ? sum : sum * p.gain);
}

Bits any_sample() {
  find_offsets();
  Real values[TAPS], factors[RANK];
  if (VERBATIM) {
    int offset = plane_offset;
    return pick_taps(0, RANK, offset, factors) ? load(p.source, offset, SIZE) : outside();
  }
  find_weights();
  const Real fill = ORDER < 2 ? cval() : cval() * p.details.shrink;
  Real sum = RESUME ? decode_real(load_nth(uvec2(p.earlier), sample_offset, REAL_SIZE)) : 0;
  [[dont_unroll]] for (uint row = 0; row < p.details.count; row++) {
    int start = plane_offset;
    const bool present = pick_taps(p.details.first + row, RANK - 1, start, factors);
    UNROLLED(tap, TAPS) {
      const int offset = offsets[(RANK - 1) * TAPS + tap];
      const Real cell = as_real(load(p.source, start + (offset == ABSENT ? 0 : offset), SIZE));
      values[tap] = present && offset != ABSENT ? cell : fill;
    }
    add_row(sum, values, factors);
  }
  return as_result(ORDER < 2 ? sum : sum * p.gain);
}

bool taps_are_inside() {
  bool inside = INNER_ROWS != 0;
  UNROLLED(axis, RANK) inside = inside && uint(places[axis].first) < size_of(axis) - ORDER;
  return inside;
}

// A run is straight, so its ends tell whether all of it is well inside or well outside. Returns whether it was done.
bool do_plain_run() {
  bool inside = true, beyond = false, usable = at[SAMPLE_RANK - 1] + (ITEMS - 1) * tile_width() < p.columns;
  UNROLLED(axis, RANK) {
    Fixed knot = plus(positions[axis], Fixed(TO_KNOT, 0));
    const int start = int(knot.y), size = int(size_of(axis));
    EACH_ITEM {
      knot = item == 0 ? knot : plus(knot, steps[axis]);
      inside = inside && !(ORDER == 0 && qualities[axis] == ROUNDED && is_near(knot, 0));
    }
    const int low = min(start, int(knot.y)), high = max(start, int(knot.y));
    inside = inside && low >= int(LOW_MARGIN) && high < size - int(HIGH_MARGIN);
    beyond = beyond || high < -1 || low > size;
    usable = usable && qualities[axis] != WILD;
  }
  if (!usable || !inside && !(beyond && p.details.folding == CONSTANT))
    return false;
  Bits results[ITEMS];
  EACH_ITEM results[item] = outside();
  if (inside) {
    EACH_ITEM {
      UNROLLED(axis, RANK) places[axis] = place_at(positions[axis], false);
      results[item] = inner_sample();
      step_positions();
    }
  }
  const uint step = tile_width() * p.column_stride;
  EACH_ITEM store_nth(uvec2(p.target), sample_offset + item * step, RESULT_SIZE, results[item]);
  return true;
}

void main() {
  if (!find_run())
    return;
#ifndef F64
  if (AFFINE) {
    start_run();
    if (INNER_ROWS != 0 && do_plain_run())
      return;
  }
#endif
  [[dont_unroll]] for (uint item = 0; item < ITEMS; item++) {
    const Bits result = !find_places() ? outside() : taps_are_inside() ? inner_sample() : any_sample();
    store_nth(uvec2(p.target), sample_offset, RESULT_SIZE, result);
    if (!next_sample())
      break;
  }
}
