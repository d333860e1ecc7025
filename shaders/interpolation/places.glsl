// Where a sample lies among the cells, once the boundary mode has folded its position back.
//
// SciPy computes positions in doubles, and their rounding decides ties and which side of an edge a sample is on. So
// a position is found in fixed point, and again with SciPy's own sums if it lies very near such a threshold.
#ifndef INTERPOLATION_PLACES_GLSL
#define INTERPOLATION_PLACES_GLSL

#include "interpolation/samples.glsl"

#ifdef FLOAT64
#define Wide double
#define decode_wide decode_float64
const bool HAS_DOUBLES = true;
#else
#define Wide float
#define decode_wide decode_float32
const bool HAS_DOUBLES = false;
#endif

// Sums in doubles need such positions, and a table has few.
#if defined(F64) || defined(FLOAT64) && defined(TABULATE)
#define ONLY_DOUBLES
#endif

// Each axis of the samples moves a position along that axis of the cells alone, so a row has one factor.
layout(constant_id = 5) const bool DIAGONAL = false;
const uint FACTORS = DIAGONAL ? 1 : SAMPLE_RANK;

// More than a Fixed and a double differ by, in the last place of the first.
const uint SLACK = 1 << 12;
// A spline of even order has its knots between the cells.
const uint TO_KNOT = ORDER % 2 == 0 ? HALF : 0;
// A position from 2^FARTHEST_BITS on counts as infinite.
const int FARTHEST_BITS = 63;

struct Place {
  // The first tap's cell, and how far the position is past the knot before it.
  int first;
  Real fraction;
  // Whether it moves against the position that was given.
  bool flipped;
};

Place places[RANK];
Fixed positions[RANK], steps[RANK];
uint qualities[RANK];

uint size_of(const uint axis) { return p.details.axis[axis].size; }

// The sample's position under an affine map, and the steps to the next of its run.
void map_sample() {
  UNROLLED(axis, RANK) {
    const uint row = axis * (FACTORS + 1);
    const Bits offset = load_nth(uvec2(p.fixed_map), row + FACTORS, 16);
    positions[axis] = Fixed(offset.y, offset.z + p.details.padding);
    qualities[axis] = offset.w;
    steps[axis] = Fixed(0);
    UNROLLED(column, SAMPLE_RANK) if (!DIAGONAL || column == axis) {
      const LongFixed factor = load_nth(uvec2(p.fixed_map), row + (DIAGONAL ? 0 : column), 16).xyz;
      positions[axis] = plus(positions[axis], times(factor, at[column]));
      if (column == RUN_AXIS)
        steps[axis] = times(factor, run_step());
    }
  }
}

Bits coordinate(const uint axis) {
  const int index = int(axis) * p.details.coordinate_strides[0] + int(at[0]) * p.details.coordinate_strides[1] +
                    int(at[SAMPLE_RANK - 1]) * p.details.coordinate_strides[2];
  return load(p.positions, index, COORDINATE_SIZE);
}

// The period of a mode that repeats the cells. SciPy's "wrap" lays each last cell on the next first one.
uint period_of(const uint size) {
  const uint folding = p.details.folding, overlap = uint(p.details.extension == MIRROR);
  return folding == WRAP ? size - overlap : folding > WRAP ? 2 * (size - overlap) : 0;
}

// Finds how a position x folds: to `shift + x`, or `shift - x` if it is flipped. Returns false if it takes `cval`.
bool fold(const uint size, const int cell, const bool whole, out int shift, out bool flipped) {
  const int ceiling = cell + int(!whole), n = int(size);
  const uint folding = p.details.folding;
  shift = 0;
  flipped = false;
  if (cell >= 0 && ceiling < n)
    return true;
  if (folding < WRAP || size == 1)
    return folding != CONSTANT;
  const int period = int(period_of(size)), gap = int(folding == REFLECT);
  const uint distance = uint(cell < 0 ? -ceiling : cell);
  const int turns = distance < period ? 0 : int(distance / uint(period)) * period;
  if (cell < 0) {
    flipped = folding == REFLECT ? cell + turns >= -n : folding == MIRROR && ceiling + turns > 1 - n;
    shift = flipped ? -turns - gap : turns + period;
  } else {
    flipped = folding != WRAP && cell - turns >= n;
    shift = flipped ? turns + period - gap : -turns;
  }
  return true;
}

// The place of a position that needs no folding.
Place place_at(const Fixed position, const bool flipped) {
  const Fixed knot = plus(position, Fixed(TO_KNOT, 0));
  return Place(int(knot.y - ORDER / 2), Real(float(knot.x >> 8) * (1.0 / (1 << 24))), flipped);
}

bool is_near(const Fixed position, const uint threshold) { return position.x - threshold + SLACK < 2 * SLACK; }

// Whether a rounding error could change the result by more than a rounding error.
bool is_in_doubt(const Fixed position, const uint size) {
  const int nearest = int(position.y + (position.x >> 31));
  return ORDER == 0 && is_near(position, HALF) || is_near(position, 0) && (nearest <= 0 || nearest >= int(size) - 1);
}

Wide entry(const uint axis, const uint column) {
  return decode_wide(Bits(p.positions.entries[axis * (FACTORS + EXTRAS) + column], 0, 0));
}

Wide wide_position(const uint axis) {
  precise Wide x;
  if (AFFINE) {
    x = entry(axis, FACTORS + TAIL);
    const Wide lead = entry(axis, FACTORS + LEAD);
    UNROLLED(column, FACTORS) {
      uint index = at[column];
      UNROLLED(other, (DIAGONAL ? SAMPLE_RANK : 0)) index = other == axis ? at[other] : index;
      x += (DIAGONAL ? Wide(index) + lead : Wide(index)) * entry(axis, column);
    }
  } else {
    const Bits bits = coordinate(axis);
    x = COORDINATE_SIZE == 8 ? decode_wide(bits) : Wide(decode_float32(bits));
  }
  x += Wide(p.details.padding);
  return x;
}

// SciPy's arithmetic. Returns false if the sample takes `cval`.
bool find_wide_place(const uint axis, out Place place) {
  precise Wide x = wide_position(axis);
  const uint size = size_of(axis), period = period_of(size);
  const float rough = float(x);
  place = Place(0, 0, false);
  if (!is_finite(rough) || abs(rough) >= RANGE) {
    if (p.details.folding != NEAREST && (!is_finite(rough) || abs(rough) >= ldexp(1.0, FARTHEST_BITS)))
      return false;
    // Long division, in which each subtraction is exact.
    [[dont_unroll]] for (int bit = period == 0 ? -1 : FARTHEST_BITS; bit >= 0; bit--) {
      const Wide multiple = Wide(period) * Wide(ldexp(1.0, bit));
      x -= x >= multiple ? multiple : x < -multiple ? -multiple : 0;
    }
    if (period == 0 || abs(float(x)) > RANGE)
      x = Wide(is_nan(rough) || rough < 0 ? -RANGE : RANGE);
  }
  const Wide below = floor(x);
  int shift;
  if (!fold(size, int(below), below == x, shift, place.flipped))
    return false;
  x = Wide(shift) + (place.flipped ? -x : x);
  if (TO_KNOT != 0)
    x += 0.5;
  const Wide knot = floor(x);
  place.first = int(knot) - int(ORDER / 2);
  place.fraction = is_finite(rough) ? Real(x - knot) : Real(NAN);
  return true;
}

// Fills `places`. Returns a bit for each axis on which the sample lies outside, so that it takes `cval`.
uint find_places() {
#ifndef ONLY_DOUBLES
  if (AFFINE)
    map_sample();
#endif
  // A bit for each axis that is left to doubles.
  uint doubts = 0, cut = 0;
  UNROLLED(axis, RANK) {
#ifdef ONLY_DOUBLES
    doubts |= 1 << axis;
#else
    Fixed position = positions[axis];
    uint quality = qualities[axis];
    if (!AFFINE) {
      LongFixed given;
      const bool in_range = to_fixed(coordinate(axis).xy, COORDINATE_SIZE == 8, given);
      position = Fixed(given.y | min(given.x, 1), given.z + p.details.padding);
      quality = !in_range ? WILD : COORDINATE_SIZE == 8 && position.x << 1 != 0 ? ROUNDED : EXACT;
    }
    const bool in_doubt = quality == ROUNDED && is_in_doubt(position, size_of(axis));
    if (quality == WILD || HAS_DOUBLES && in_doubt) {
      doubts |= 1 << axis;
      continue;
    }
    // With no doubles to ask, a near tie is taken for a tie.
    if (in_doubt)
      position = plus(position, Fixed(SLACK, 0)) & Fixed(HALF, ~0u);
    int shift;
    bool flipped;
    cut |= uint(!fold(size_of(axis), int(position.y), position.x == 0, shift, flipped)) << axis;
    position = flipped ? plus(~position, Fixed(1, shift)) : Fixed(position.x, position.y + shift);
    places[axis] = place_at(position, flipped);
#endif
  }
  [[dont_unroll]] for (; doubts != 0; doubts &= doubts - 1) {
    const uint doubted = max(findLSB(doubts), 0);
    Place place;
    cut |= uint(!find_wide_place(doubted, place)) << doubted;
    UNROLLED(axis, RANK) if (axis == doubted) places[axis] = place;
  }
  return cut;
}

#endif
