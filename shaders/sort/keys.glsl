// Turns elements of any real dtype into unsigned keys that sort as the elements should. Only integer
// operations are used, so subnormals keep their order on every driver.
#ifndef SORT_KEYS_GLSL
#define SORT_KEYS_GLSL

#include "lib/storage.glsl"

// The bytes in an element, from 1 to 8. Elements and keys are a uvec2, with the low word first.
layout(constant_id = 0) const uint SIZE = 4;

// `sign` and `infinity` describe the top word of an element, and are 0 where the dtype has none.
// `flip` is all ones for a descending order. `nan` is the key of every NaN. Bytes above
// `ceiling` equal it, which makes every nonzero byte the same bool.
struct Order {
  uint sign, infinity, flip, nan, ceiling;
};
#define ORDER Order(p.order.sign, p.order.infinity, p.order.flip, p.order.nan, p.order.ceiling)

uvec2 key_of(const uvec2 element, const Order order) {
  uint top = SIZE == 8 ? element.y : SIZE == 1 ? min(element.x, order.ceiling) : element.x, low = SIZE == 8 ? element.x : 0;
  const uint magnitude = top & ~order.sign, borrow = min(low, 1u);
  const bool floating = order.infinity != 0;
  // Negative floats count down from the middle, which makes the two zeros equal.
  const bool mirrored = floating && top != magnitude;
  top = mirrored ? order.sign - magnitude - borrow : top ^ order.sign;
  low = mirrored ? -low : low;
  const bool nan = floating && (magnitude | borrow) > order.infinity;
  const uvec2 key = nan ? uvec2(order.nan) : uvec2(low, top) ^ order.flip;
  return SIZE == 8 ? key : uvec2(key.y, 0);
}

bool is_nan_key(const uvec2 key, const Order order) {
  return order.infinity != 0 && key == uvec2(order.nan, SIZE == 8 ? order.nan : 0);
}

#define load_element(index) load_nth(uvec2(p.elements), index, SIZE).xy
#define load_key(index) key_of(load_element(index), ORDER)

// The key's 32 bits from `first` on.
uint bits_from(const uvec2 key, const uint first) {
  const uint shift = first & 31;
  if (SIZE < 8)
    return key.x >> shift;
  return first >= 32 ? key.y >> shift : key.x >> shift | key.y << 1 << 31 - shift;
}

// The key of an integer that is known to be no less than `base`.
uvec2 offset_from(const uvec2 base, const uvec2 element) {
  uint borrow;
  const uint low = usubBorrow(element.x, base.x, borrow);
  return uvec2(low, SIZE == 8 ? element.y - base.y - borrow : 0);
}

bool precedes(const uvec2 a, const uvec2 b) { return a.y < b.y || (a.y == b.y && a.x < b.x); }

// Indices take 4 bytes, or 8 in an int64 result.
#define store_index(pointer, place, size, index) store_index_at(uvec2(pointer), place, size, index)
void store_index_at(const uvec2 address, const uint place, const uint size, const uint index) {
  if (size == 8)
    store(address, place, 8, Bits(index, 0, 0, 0));
  else
    store(address, place, 4, Bits(index, 0, 0, 0));
}

#endif
