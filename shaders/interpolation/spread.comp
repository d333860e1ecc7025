#version 460
// The terms of the gradient for a spline's cells, which a scatter-add then sums. An invocation takes a sample, as
// in samples.glsl, and writes the cell and the term of each of some taps, in a plane for each tap.
// variants: f32 f32+float64 f64+float64

#extension GL_GOOGLE_include_directive : require
#define SPREAD
#include "interpolation/taps.glsl"

void main() {
  if (!find_run())
    return;
  const bool inside = find_places() == 0;
  // Terms of 0 go to many cells, so that their atomics do not contend.
  if (!inside)
    UNROLLED(axis, RANK) places[axis] = Place(int(sample_offset % size_of(axis)), 0, false);
  find_offsets();
  find_weights();
  const uint samples = p.planes * p.rows * p.columns * p.channels.size;
  const Real gradient = decode_real(convert(widen, load_nth(uvec2(p.source), sample_offset, SIZE))) * p.gain;
  [[dont_unroll]] for (uint tap = 0; tap < p.details.count; tap++) {
    int cell = plane_offset;
    Real factors[RANK], term = gradient;
    const bool present = pick_taps(p.details.first + tap, RANK, cell, factors) && inside;
    UNROLLED(axis, RANK) term *= factors[axis];
    store_nth(uvec2(p.keys), tap * samples + sample_offset, 4, encode_int32(cell));
    store_nth(uvec2(p.target), tap * samples + sample_offset, REAL_SIZE, encode_real(present ? term : 0));
  }
}
