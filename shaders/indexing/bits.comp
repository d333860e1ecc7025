#version 460
// Packs eight bytes, as zero or not, into the bits of one, or the reverse. Both arrays are contiguous, and differ
// in the length of one axis. An invocation takes one packed byte.

#extension GL_GOOGLE_include_directive : require
#include "lib/indexing.glsl"
#include "lib/storage.glsl"
#include "lib/workgroup.glsl"

// `inner` is the axis's stride. Its length is `bytes` in the packed array, and `bits` in the other.
layout(push_constant) uniform Push {
  Source source;
  Target target;
  Divisor inner, bytes;
  uint count, bits, big_endian;
} p;

// The place of the first of this byte's bits in the unpacked array, and how many it has there.
uint first, valid;

bool is_wide(const uvec2 array) { return p.inner.size == 1 && valid == 8 && (array.x + first) % 8 == 0; }
uint ordered(const uint byte) { return p.big_endian != 0 ? bitfieldReverse(byte) >> 24 : byte; }

void pack() {
  uint byte = 0;
  if (is_wide(uvec2(p.source))) {
    const uvec2 words = load_at(advance(uvec2(p.source), int(first), 1), 8).xy;
    // The top bit of each byte that is not zero; a product then gathers the four.
    const uvec2 tops = ((words & 0x7f7f7f7fu) + 0x7f7f7f7fu | words) & 0x80808080u;
    const uvec2 nibbles = tops * 0x204081u >> 28;
    byte = nibbles.x | nibbles.y << 4;
  } else {
    [[unroll]] for (uint bit = 0; bit < 8; bit++)
      byte |= min(load(p.source, first + min(bit, valid - 1) * p.inner.size, 1).x, uint(bit < valid)) << bit;
  }
  store(p.target, INVOCATION_INDEX, 1, Bits(ordered(byte), 0, 0, 0));
}

void unpack() {
  const uint byte = ordered(load(p.source, INVOCATION_INDEX, 1).x);
  if (is_wide(uvec2(p.target))) {
    const uvec2 words = uvec2(byte & 0xfu, byte >> 4) * 0x204081u & 0x01010101u;
    store_at(advance(uvec2(p.target), int(first), 1), 8, Bits(words, 0, 0));
  } else {
    for (uint bit = 0; bit < valid; bit++)
      store(p.target, first + bit * p.inner.size, 1, Bits(byte >> bit & 1u, 0, 0, 0));
  }
}

void move() {}

void main() {
  uint row = INVOCATION_INDEX;
  if (row >= p.count)
    return;
  const uint column = peel(row, DIVISOR(p.inner)), bit = 8 * peel(row, DIVISOR(p.bytes));
  first = (row * p.bits + bit) * p.inner.size + column;
  valid = min(8, p.bits - bit);
  move();
}
