// Under a diagonal map, the taps on an axis depend on one index alone, and so a table holds them: for each index,
// for each axis, each tap's weight and then its offset. The weight's sign marks an absent tap.
// It goes on past the last sample, as far as a run may.
#ifndef INTERPOLATION_TABLES_GLSL
#define INTERPOLATION_TABLES_GLSL

#include "interpolation/taps.glsl"

const uint ENTRY_SIZE = 2 * REAL_SIZE, SIGN_WORD = REAL_SIZE / 4 - 1;
// An index has whole loads of 16 bytes.
const uint PER_LOAD = 16 / ENTRY_SIZE, LOADS = (TAPS + PER_LOAD - 1) / PER_LOAD;

uint first_load(const uint axis, const uint index) { return (index * RANK + axis) * LOADS; }

#endif
