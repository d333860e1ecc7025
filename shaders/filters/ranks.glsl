// Unsigned keys that order as their elements do, with NaN last, and that give the elements back.
#ifndef FILTERS_RANKS_GLSL
#define FILTERS_RANKS_GLSL

#include "window/elements.glsl"
#include "window/geometry.glsl"

// These describe the top word of an element, and are 0 where the dtype has none.
layout(constant_id = 15) const uint SIGN = 0;
layout(constant_id = 16) const uint INFINITE = 0;

uvec2 flipped(const uvec2 bits, const bool wholly) {
  const uint top = wholly ? SIGN | (SIGN - 1) : SIGN;
  return bits ^ (SIZE == 8 ? uvec2(wholly ? ~0u : 0, top) : uvec2(top, 0));
}

uint top_word(const uvec2 bits) { return SIZE == 8 ? bits.y : bits.x; }

EXPORT(to_key) {
  const uint top = top_word(a.xy), magnitude = top & ~SIGN;
  const bool nan = INFINITE != 0 && (magnitude | (SIZE == 8 ? min(a.x, 1u) : 0)) > INFINITE;
  const uvec2 bits = !nan ? a.xy : SIZE == 8 ? uvec2(a.x, magnitude) : uvec2(magnitude, 0);
  return Bits(flipped(bits, INFINITE != 0 && !nan && top != magnitude), 0, 0);
}

Bits from_key(const uvec2 key) { return Bits(flipped(key, INFINITE != 0 && (top_word(key) & SIGN) == 0), 0, 0); }

bool precedes(const uvec2 a, const uvec2 b) { return SIZE < 8 || a.y == b.y ? a.x < b.x : a.y < b.y; }

#endif
