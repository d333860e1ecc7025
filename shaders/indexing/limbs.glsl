// A long fixed-point accumulator (Kulisch's) for each key, in which floats add up exactly, and so in any order.
// It has signed 64-bit limbs whose weights are SPACING bits apart. Their spare bits hold carries until the end.
//
// Memory has a header, and then planes of 8 bytes for each key: one of flags, and one for each limb from the
// lowest. Only the limbs that the values' exponents reach are used, and the largest values share one.
#ifndef INDEXING_LIMBS_GLSL
#define INDEXING_LIMBS_GLSL

#include "lib/storage.glsl"

// Whether the values are float64, and not float32.
layout(constant_id = 10) const bool DOUBLES = false;
layout(constant_id = 11) const uint SPACING = 16;

const uint FRACTION = DOUBLES ? 52 : 23, SPECIAL = DOUBLES ? 2047 : 255;
// A double is too long for one limb, so its bits past the first 32 go this many limbs higher.
const uint REACH = DOUBLES ? 32 / SPACING : 0;

// The header's words: the greatest exponent of a finite value other than 0, or 0 if there is none; SPECIAL less the
// least; and whether the target has a -0, which alone tells a sum of 0 from no sum.
const uint GREATEST = 0, LEAST = 1, HAS_NEGATIVE_ZERO = 2, HEADER_CELLS = 4;
// The bytes of a key's flags. NaN sets both infinities, and anything but -0 sets TOUCHED.
const uint PLUS_INFINITY = 0, MINUS_INFINITY = 1, TOUCHED = 2;

// The value is significand * 2^(exponent - bias - FRACTION), so a subnormal has exponent 1.
struct Parts {
  bool negative;
  uint exponent;
  uvec2 significand;
};

Parts parts_of(const Bits bits) {
  const uint top = DOUBLES ? bits.y : bits.x, width = FRACTION % 32, field = top >> width & SPECIAL;
  const uint leading = top & (1u << width) - 1 | uint(field != 0 && field != SPECIAL) << width;
  return Parts(int(top) < 0, max(field, 1), DOUBLES ? uvec2(bits.x, leading) : uvec2(leading, 0));
}

// The limbs in use, and the exponent of a significand that lies at the bottom of the lowest.
uint limbs;
int base;

void place_limbs(const uvec2 header) {
  const uint spanned = (header[GREATEST] + header[LEAST] - SPECIAL) / SPACING + 1;
  limbs = header[GREATEST] == 0 ? 0 : spanned + REACH;
  base = int(header[GREATEST] + 1 - spanned * SPACING);
}

// Places in memory, in units of 8 bytes.
uint flags_cell(const uint key) { return HEADER_CELLS + key; }
uint limb_cell(const uint key, const uint limb, const uint keys) { return HEADER_CELLS + (1 + limb) * keys + key; }

#endif
