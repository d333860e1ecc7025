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

// Most samples go by `do_plain_samples`, which needs an affine map in fixed point.
layout(constant_id = 17) const bool RUNS = false;
layout(constant_id = 16) const uint ADDRESSING = 0;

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

// A sample whose taps all lie inside. If it is not `wanted`, it reads the first cells in their place.
Bits inner_sample(const bool wanted) {
  int first = plane_offset;
  const int step = UNIT_STRIDE ? 1 : stride_of(RANK - 1);
  UNROLLED(axis, RANK) first += places[axis].first * (axis == RANK - 1 ? step : stride_of(axis));
  first = wanted ? first : 0;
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
      values[tap] = as_real(ADDRESSING == 1 ? load_nth(advance(uvec2(p.source), offset + int(tap), SIZE), first, SIZE) : ADDRESSING == 2 ? load_nth(uvec2(p.source), first + offset + tap, SIZE) : UNIT_STRIDE ? load_nth(start, tap, SIZE) : load(start, int(tap) * step, SIZE));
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
  bool inside = true;
  UNROLLED(axis, RANK) inside = all(bvec2(inside, uint(places[axis].first) < size_of(axis) - ORDER));
  return inside;
}

// Does the samples of a run that need no folding and are in no doubt, with no branch between them.
// Returns a bit for each of the others.
uint do_plain_samples() {
  map_sample();
  const bool cuts = p.details.folding == CONSTANT;
  bool beyond = false, wild = false;
  // A run is straight, so its ends tell which edges it comes near.
  uint edge_doubts[RANK], tie_doubts[RANK];
  UNROLLED(axis, RANK) {
    const int start = int(positions[axis].y), size = int(size_of(axis));
    const int end = int(plus(positions[axis], times(LongFixed(0, steps[axis]), ITEMS - 1)).y);
    edge_doubts[axis] = min(start, end) > 0 && max(start, end) < size - 2 ? 0 : 2 * SLACK;
    tie_doubts[axis] = ORDER == 0 && qualities[axis] == ROUNDED ? 2 * SLACK : 0;
    beyond = beyond || max(start, end) < -1 || min(start, end) >= size;
    wild = wild || qualities[axis] == WILD;
  }
  if (wild || beyond && !cuts)
    return (1 << ITEMS) - 1;

  uint others = 0;
  Bits results[ITEMS];
  EACH_ITEM results[item] = outside();
  if (!beyond) {
    EACH_ITEM {
      bool within = true, in_doubt = false;
      UNROLLED(axis, RANK) {
        const Fixed position = positions[axis];
        within = all(bvec2(within, position.y < size_of(axis) - 1));
        in_doubt = any(bvec3(in_doubt, position.x + SLACK < edge_doubts[axis], position.x + HALF + SLACK < tie_doubts[axis]));
        places[axis] = place_at(position, false);
        positions[axis] = plus(position, steps[axis]);
      }
      const bool plain = ORDER < 2 ? within : taps_are_inside();
      results[item] = mix(results[item], inner_sample(plain), bvec4(plain));
      others |= uint(any(bvec2(in_doubt, !plain && (within || !cuts)))) << item;
    }
  }
  EACH_ITEM if (at[RUN_AXIS] + item * run_step() < run_limit())
    store_nth(uvec2(p.target), sample_offset + item * run_stride(), RESULT_SIZE, results[item]);
  return others;
}

void main() {
  if (!find_run())
    return;
  const uint start = at[RUN_AXIS], start_offset = sample_offset;
  [[dont_unroll]] for (uint items = RUNS ? do_plain_samples() : 1; items != 0; items &= items - 1) {
    const uint item = max(findLSB(items), 0);
    at[RUN_AXIS] = start + item * run_step();
    sample_offset = start_offset + item * run_stride();
    if (at[RUN_AXIS] >= run_limit())
      break;
    const bool has_inner_code = INNER_ROWS != 0 && !RUNS;
    const Bits result = !find_places() ? outside() : has_inner_code && taps_are_inside() ? inner_sample(true) : any_sample();
    store_nth(uvec2(p.target), sample_offset, RESULT_SIZE, result);
  }
}
