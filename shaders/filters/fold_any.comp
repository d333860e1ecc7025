#version 460
// Folds windows of any rank over an array that is padded already. An invocation takes one window, and
// finds each tap at an offset from the window's corner.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_spirv_intrinsics : require
#include "filters/rules.glsl"
#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"

// The bytes in a widened element.
layout(constant_id = 0) const uint WIDE_SIZE = 4;
layout(constant_id = 1) const bool WEIGHTED = false;

layout(push_constant) uniform Push {
  Source x, offsets, weights, earlier;
  Target result;
  Axes corners;
  uint count, taps;
} p;

void main() {
  const uint window = INVOCATION_INDEX;
  if (window >= p.count)
    return;
  const uint corner = locate(p.corners, window).x;
  Bits state = RESUME ? load_nth(uvec2(p.earlier), window, WIDE_SIZE) : EMPTY;
  for (uint tap = 0; tap < p.taps; tap++) {
    const Bits cell = convert(widen, load_nth(uvec2(p.x), corner + p.offsets.words[tap], SIZE));
    state = meet(state, cell, WEIGHTED ? load_nth(uvec2(p.weights), tap, WIDE_SIZE) : Bits(0));
  }
  store_nth(uvec2(p.result), window, RESULT_SIZE, result_of(convert(settle, state), p.taps));
}
