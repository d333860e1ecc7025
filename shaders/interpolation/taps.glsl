// The cells that a sample reads on each axis, and the B-spline's weights for them.
#ifndef INTERPOLATION_TAPS_GLSL
#define INTERPOLATION_TAPS_GLSL

#include "interpolation/places.glsl"

// The weights on one axis are those of the derivative along it.
layout(constant_id = 6) const bool SLOPE = false;

const uint FACTORIAL = ORDER < 2 ? 1 : ORDER == 2 ? 2 : ORDER == 3 ? 6 : ORDER == 4 ? 24 : 120;
// The offset of a tap that lies past an end, where `cval` stands for it.
const int ABSENT = int(SIGN_BIT);

Real weights[RANK * TAPS];
int offsets[RANK * TAPS];

int stride_of(const uint axis) { return p.details.axis[axis].stride; }

// The sign of the derivative. Nothing follows the last cell of a broken line, which takes the slope before it.
float direction_of(const uint axis) {
  const bool ends = ORDER == 1 && p.details.extension == MIRROR && p.details.folding != MIRROR;
  return places[axis].flipped != (ends && places[axis].first == size_of(axis) - 1) ? -1 : 1;
}

// The Cox-de Boor recurrence for even knots, with its divisions made first.
void find_weights() {
  UNROLLED(axis, RANK) {
    const Real t = places[axis].fraction;
    Real w[TAPS];
    w[0] = Real(1) / Real(FACTORIAL);
    [[unroll]] for (uint degree = 1; degree <= ORDER; degree++) {
      const bool differenced = SLOPE && degree == ORDER && axis == p.details.slope_axis;
      const Real slope = SLOPE ? Real(ORDER * direction_of(axis)) : 0;
      Real carried = 0;
      UNROLLED(tap, degree) {
        const Real rising = w[tap] * (differenced ? slope : tap + 1 == degree ? t : t + Real(degree - 1 - tap));
        const Real falling = w[tap] * (differenced ? -slope : Real(tap + 1) - t);
        w[tap] = tap == 0 ? falling : carried + falling;
        carried = rising;
      }
      w[degree] = carried;
    }
#ifdef F64
    if (ORDER == 1 && !SLOPE) {
      // As SciPy rounds it.
      precise Real rest = 1 - t;
      precise Real complement = 1 - rest;
      w[ORDER] = complement;
    }
#endif
    UNROLLED(tap, TAPS) weights[axis * TAPS + tap] = w[tap];
  }
}

void find_offsets() {
  UNROLLED(axis, RANK) UNROLLED(tap, TAPS) {
    const uint cell = extend(p.details.extension, size_of(axis), places[axis].first + tap);
    offsets[axis * TAPS + tap] = cell < size_of(axis) ? int(cell) * stride_of(axis) : ABSENT;
  }
}

// Adds the offsets of a tap on each of the first `axes`, numbered in C order, and gives their weights.
// Returns whether all are present. Choosing, where an index would do, keeps the arrays in registers.
bool pick_taps(uint number, const uint axes, inout int offset, out Real factors[RANK]) {
  bool present = true;
  [[unroll]] for (int axis = int(axes) - 1; axis >= 0; axis--) {
    int own = offsets[axis * TAPS];
    factors[axis] = weights[axis * TAPS];
    [[unroll]] for (uint tap = 1; tap < TAPS; tap++) {
      own = number % TAPS == tap ? offsets[axis * TAPS + tap] : own;
      factors[axis] = number % TAPS == tap ? weights[axis * TAPS + tap] : factors[axis];
    }
    present = present && own != ABSENT;
    offset += own == ABSENT ? 0 : own;
    number /= TAPS;
  }
  return present;
}

#endif
