// Polyphase windows on up to three axes, as a `Slide` of _kernels/window/geometry.py describes them.
// Positions wrap modulo 2^32, as in geometry.glsl.
//
// The transpose of a slide of stride s is PERIOD = s ordinary slides, its phases, whose results interleave.
// Each takes every TAP_STEP-th tap, and walks those backwards over the source, so no tap meets a stuffed zero.
#ifndef WINDOW_PHASES_GLSL
#define WINDOW_PHASES_GLSL

#include "window/axes.glsl"

// These take the constant ids from 80 to 94.
FOR_AXES(uvec3, TAPS, 80, 1);
FOR_AXES(uvec3, DILATION, 83, 1);
FOR_AXES(uvec3, PERIOD, 86, 1);
FOR_AXES(uvec3, TAP_STEP, 89, 1);
// The most taps that a phase has. Every other one has one fewer, or none.
FOR_AXES(uvec3, PHASE_TAPS, 92, 1);

const bool PHASED = PERIOD0 > 1 || PERIOD1 > 1 || PERIOD2 > 1;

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

// Where a phase's tap is among all those of the weights.
uint tap_index(const Phase phase, const uvec3 tap) { return flattened(phase.first + tap * TAP_STEP, TAPS); }

#endif
