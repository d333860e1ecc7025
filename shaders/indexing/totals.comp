#version 460
// Sets up the accumulators of limbs.glsl, from the `ranges` that survey.comp has found; or rounds each to the nearest
// float, and adds that to the element that its key names. An invocation takes one key.
// variants: int64
// features: float64

#extension GL_GOOGLE_include_directive : require
#include "indexing/limbs.glsl"
#include "lib/workgroup.glsl"
#include "math/arithmetic.glsl"
#include "math/casts.glsl"

// The bytes in an element. The sum is a double for 8, and otherwise a float.
layout(constant_id = 0) const uint TARGET_SIZE = 4;
const uint SUM_FRACTION = TARGET_SIZE == 8 ? 52 : 23, SUM_SPECIAL = TARGET_SIZE == 8 ? 2047 : 255;
const uint SUM_SIGN = TARGET_SIZE == 8 ? 63 : 31;

layout(push_constant) uniform Push {
  Source ranges;
  Target memory, target;
  uint keys, chunks;
  int key_step, key_shift;
} p;

EXPORT(widen_target) { return a; }
EXPORT(add) { return a; }
EXPORT(narrow) { return a; }

uint key;
shared uint header[2];

uvec2 element() { return advance(uvec2(p.target), (int(key) - p.key_shift) * p.key_step, TARGET_SIZE); }
int64_t limb_at(const uint limb) { return decode_int64(load_nth(uvec2(p.memory), limb_cell(key, limb, p.keys), 8)); }

void clear() {
  const uint me = gl_LocalInvocationID.x;
  if (me < 2)
    header[me] = 0;
  barrier();
  uvec2 range = uvec2(0);
  for (uint chunk = me; chunk < p.chunks; chunk += WORKGROUP)
    range = max(range, load_nth(uvec2(p.ranges), chunk, 8).xy);
  atomicMax(header[GREATEST], range.x);
  atomicMax(header[LEAST], range.y);
  barrier();
  if (key < 2)
    p.memory.words[key] = header[key];
  if (key >= p.keys)
    return;
  place_limbs(uvec2(header[0], header[1]));
  store_nth(uvec2(p.memory), flags_cell(key), 8, Bits(0));
  for (uint limb = 0; limb < limbs; limb++)
    store_nth(uvec2(p.memory), limb_cell(key, limb, p.keys), 8, Bits(0));
  const uvec2 negative_zero = unpackUint2x32(uint64_t(1) << 8 * TARGET_SIZE - 1);
  if (load_at(element(), TARGET_SIZE).xy == negative_zero)
    p.memory.words[HAS_NEGATIVE_ZERO] = 1;
}

int leading_bit(const uint64_t x) {
  const uvec2 words = unpackUint2x32(x);
  return words.y != 0 ? 32 + findMSB(words.y) : findMSB(words.x);
}

// The accumulator as the bits of a float, with ties to even.
uint64_t rounded_sum() {
  int64_t carry = 0;
  for (uint limb = 0; limb < limbs; limb++)
    carry = carry + limb_at(limb) >> SPACING;
  const bool negative = carry < 0;

  // The magnitude's leading 64 bits so far, of which the first is bit `top`, and the last is sticky.
  uint64_t window = 0;
  int top = -1;
  carry = 0;
  for (uint limb = 0; limb < limbs; limb++) {
    const int64_t sum = carry + (negative ? -limb_at(limb) : limb_at(limb));
    const uint64_t digit = uint64_t(limb + 1 == limbs ? sum : sum & (1 << SPACING) - 1);
    carry = sum >> SPACING;
    if (digit != 0) {
      const int leading = leading_bit(digit), at = int(limb * SPACING) + leading, gap = min(at - top, 63);
      window = digit << 63 - leading | window >> gap | uint64_t(window << 64 - gap != 0);
      top = at;
    }
  }
  if (window == 0)
    return uint64_t(0);

  const int field = base + top - int(SPECIAL / 2 + FRACTION) + int(SUM_SPECIAL / 2);
  const int dropped = 63 - int(SUM_FRACTION) + max(1 - field, 0);
  const uint64_t kept = window >> dropped, rest = window << 64 - dropped, tie = uint64_t(1) << 63;
  const uint64_t bits = (uint64_t(uint(max(field - 1, 0))) << SUM_FRACTION) + kept + uint64_t((rest | kept & 1) > tie);
  return min(bits, uint64_t(SUM_SPECIAL) << SUM_FRACTION) | uint64_t(negative) << SUM_SIGN;
}

void finish() {
  if (key >= p.keys)
    return;
  place_limbs(load(p.memory, 0, 8).xy);
  const uint flags = load_nth(uvec2(p.memory), flags_cell(key), 8).x;
  const bool plus = (flags >> 8 * PLUS_INFINITY & 1) != 0, minus = (flags >> 8 * MINUS_INFINITY & 1) != 0;
  const uint64_t quiet = uint64_t(plus && minus) << SUM_FRACTION - 1, sign = uint64_t(!plus) << SUM_SIGN;
  const uint64_t sum = plus || minus ? uint64_t(SUM_SPECIAL) << SUM_FRACTION | quiet | sign : rounded_sum();
  if (sum == 0 && flags == 0)
    return;
  const Bits before = widen_target(load_at(element(), TARGET_SIZE), Bits(0), Bits(0));
  store_at(element(), TARGET_SIZE, narrow(add(before, encode_uint64(sum), Bits(0)), Bits(0), Bits(0)));
}

void act() {}

void main() {
  key = INVOCATION_INDEX;
  act();
}
