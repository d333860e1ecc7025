#version 460
// Evaluates a tensor-product B-spline, or one of its derivatives, from its coefficients, which are the cells.
// samples.glsl maps samples to invocations.
// variants: f32 f32+float64 f64+float64 f64+float64+int64

#extension GL_GOOGLE_include_directive : require
#include "interpolation/sums.glsl"

layout(constant_id = 8) const bool UNIT_STRIDE = false;
// Most samples go by `do_plain_samples`, which needs an affine map in fixed point.
layout(constant_id = 16) const bool RUNS = false;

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
      values[tap] = as_real(UNIT_STRIDE ? load_nth(start, tap, SIZE) : load(start, int(tap) * step, SIZE));
    add_row(sum, values, factors);
  }
  return finished(sum);
}

Bits any_sample() {
  find_offsets();
  Real values[TAPS], factors[RANK];
  if (VERBATIM) {
    int offset = plane_offset;
    return pick_taps(0, RANK, offset, factors) ? load(p.source, offset, SIZE) : outside();
  }
  find_weights();
  Real sum = RESUME ? decode_real(load_nth(uvec2(p.extra), sample_offset, REAL_SIZE)) : 0;
  [[dont_unroll]] for (uint row = 0; row < p.details.count; row++) {
    int start = plane_offset;
    const bool present = pick_taps(p.details.first + row, RANK - 1, start, factors);
    UNROLLED(tap, TAPS) {
      const int offset = offsets[(RANK - 1) * TAPS + tap];
      const Real cell = as_real(load(p.source, start + (offset == ABSENT ? 0 : offset), SIZE));
      values[tap] = present && offset != ABSENT ? cell : fill();
    }
    add_row(sum, values, factors);
  }
  return finished(sum);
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
    tie_doubts[axis] = qualities[axis] == ROUNDED ? 2 * SLACK : 0;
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
        const uvec2 nearness = position.x + SLACK + uvec2(0, HALF);
        in_doubt = any(bvec3(in_doubt, nearness.x < edge_doubts[axis], ORDER == 0 && nearness.y < tie_doubts[axis]));
        places[axis] = place_at(position, false);
        positions[axis] = plus(position, steps[axis]);
      }
      const bool plain = ORDER < 2 ? within : taps_are_inside();
      results[item] = mix(results[item], inner_sample(plain), bvec4(plain));
      others |= uint(any(bvec2(in_doubt, !plain && (within || !cuts)))) << item;
    }
  }
  store_run(results);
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
    const bool cut = find_places() != 0, unrolled = INNER_ROWS != 0 && !RUNS;
    const Bits result = cut ? outside() : unrolled && taps_are_inside() ? inner_sample(true) : any_sample();
    store_nth(uvec2(p.target), sample_offset, RESULT_SIZE, result);
  }
}
