// How a convolution's windows walk over its source, on up to three axes, innermost first.
// _kernels/convolution/geometry.py fills this in. Positions wrap modulo 2^32, as in window/geometry.glsl.
//
// A transposed convolution is PERIOD ordinary ones on each axis, its phases, whose results interleave.
// Each takes every TAP_STEP-th tap, and walks those backwards over the source.
#ifndef CONVOLUTION_WALK_GLSL
#define CONVOLUTION_WALK_GLSL

#include "lib/indexing.glsl"

layout(constant_id = 1) const uint SOURCE_SIZE = 4;
layout(constant_id = 2) const uint RANK = 2;
const uint SUM_SIZE = SOURCE_SIZE < 4 ? 4 : SOURCE_SIZE;

// The vector is not declared const, since glslang folds some operations on such into invalid SPIR-V.
#define PER_AXIS(name, id) \
  layout(constant_id = id) const uint name##0 = 1; \
  layout(constant_id = id + 1) const uint name##1 = 1; \
  layout(constant_id = id + 2) const uint name##2 = 1; \
  uvec3 name = uvec3(name##0, name##1, name##2);
#define EACH_AXIS [[unroll]] for (uint axis = 0; axis < RANK; axis++)

PER_AXIS(TAPS, 80)
PER_AXIS(STRIDE, 83)
PER_AXIS(DILATION, 86)
PER_AXIS(PERIOD, 89)
PER_AXIS(TAP_STEP, 92)
// The most taps that a phase has. Every other one has one fewer, or none.
PER_AXIS(MOST_TAPS, 95)
// Whether some tap falls outside the source.
PER_AXIS(PADDED, 98)

const bool PHASED = PERIOD0 > 1 || PERIOD1 > 1 || PERIOD2 > 1;

// Strides count elements, and are not negative.
struct Images {
  uvec3 size;
  uint image_stride;
  uvec3 strides;
  uint channel_stride;
};

// Its first window has its first tap at `origin`, and that is tap `first` of the weights.
struct Phase {
  uvec3 origin, first, taps;
};

// The phase that gives this cell of the result, one of the first PERIOD.
Phase phase_at(const uvec3 cell, const uvec3 origin) {
  Phase phase = Phase(origin, uvec3(0), TAPS);
  EACH_AXIS if (PERIOD[axis] > 1) {
    const uint period = PERIOD[axis], step = TAP_STEP[axis], reach = origin[axis] + cell[axis];
    const uint spacing = -DILATION[axis] * (period / step);
    uint first = spacing == 1 ? min(reach % period, TAPS[axis]) : TAPS[axis];
    if (spacing > 1)
      for (uint tap = 0; tap < min(step, TAPS[axis]); tap++)
        first = tap * spacing % period == reach % period ? tap : first;
    phase.origin[axis] = reach / period - first * spacing / period;
    phase.first[axis] = first;
    phase.taps[axis] = (TAPS[axis] - first + step - 1) / step;
  }
  return phase;
}

uint weighted_sum(const uvec3 coordinates, const uvec3 strides) {
  uint sum = 0;
  EACH_AXIS sum += coordinates[axis] * strides[axis];
  return sum;
}

// The place in C order of a cell among so many.
uint flattened(const uvec3 cell, const uvec3 sizes) { return weighted_sum(cell, uvec3(1, sizes.x, sizes.x * sizes.y)); }

// Where a phase's tap is among all those of the weights.
uint tap_index(const Phase phase, const uvec3 tap) { return flattened(phase.first + tap * TAP_STEP, TAPS); }

#endif
