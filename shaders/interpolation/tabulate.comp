#version 460
// Fills the table of tables.glsl, with an invocation for each index.
// variants: f32 f32+float64 f64+float64

#extension GL_GOOGLE_include_directive : require
#define TABULATE
#include "interpolation/tables.glsl"

void main() {
  const uint index = INVOCATION_INDEX;
  if (index >= p.details.count)
    return;
  UNROLLED(axis, RANK) at[axis] = index;
  const uint cut = find_places();
  find_offsets();
  find_weights();
  UNROLLED(axis, RANK) UNROLLED(tap, TAPS) {
    const int offset = offsets[axis * TAPS + tap];
    const bool present = offset != ABSENT && (cut >> axis & 1) == 0;
    Bits entry = encode_real(weights[axis * TAPS + tap]);
    entry[SIGN_WORD] = entry[SIGN_WORD] & ~SIGN_BIT | (present ? 0 : SIGN_BIT);
    entry[SIGN_WORD + 1] = present ? offset : 0;
    store_nth(uvec2(p.target), first_load(axis, index) * PER_LOAD + tap, ENTRY_SIZE, entry);
  }
}
