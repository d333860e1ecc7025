// Numbers modulo a prime. A float is a whole number times a power of two, so it has a residue, and sums and
// products of residues are those of the exact results. The arithmetic is Montgomery's: each product is divided by 2^32.
#ifndef LINALG_RESIDUES_GLSL
#define LINALG_RESIDUES_GLSL

#include "linalg/numbers.glsl"

struct Field {
  // The prime's inverse is modulo 2^32. `root` is 2^32 times a square root of -1.
  uint prime, inverse, root;
};

// Under 2^30, and drawn at random, so that no likely determinant is a multiple of both.
const uint FIELDS = 2;
Field field_at(const uint index) {
  return index == 0 ? Field(976486237, 1347505397, 121847553) : Field(901571309, 1302514405, 662362888);
}

// Of two residues.
uint difference_in(const Field f, const uint a, const uint b) { return min(a - b, a - b + f.prime); }

// x / 2^32, for two words of which the high one is under the prime.
uint reduced_in(const Field f, const uvec2 x) {
  uvec2 multiple;
  umulExtended(x.x * f.inverse, f.prime, multiple.y, multiple.x);
  return difference_in(f, x.y, multiple.y);
}

// a b / 2^32, for a residue and any word.
uint product_in(const Field f, const uint a, const uint b) {
  uvec2 product;
  umulExtended(a, b, product.y, product.x);
  return reduced_in(f, product);
}

// Of a finite x, times a power of two that is the same for all.
uint real_residue(const Field f, const Real x) {
  const int field = exponent_field(x), last_field = REAL_SIZE == 4 ? 255 : 2047;
  const Bits digits = encode_real(with_exponent_field(x, min(field, 1)));
  uint residue = reduced_in(f, uvec2(digits.x, REAL_SIZE == 4 ? 0 : digits.y));
  [[dont_unroll]] for (int halvings = last_field - max(field, 1); halvings > 0; halvings -= 31)
    residue = product_in(f, residue, 1u << (32 - min(halvings, 31)));
  return sign_bit(x) ? difference_in(f, 0, residue) : residue;
}

uint residue_of(const Field f, const Number z) {
#ifdef COMPLEX
  return difference_in(f, real_residue(f, z.x), product_in(f, real_residue(f, z.y), f.root));
#else
  return real_residue(f, z);
#endif
}

#endif
