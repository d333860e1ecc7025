#version 460
// Packs rows of bytes into bits, set where the byte is not zero. An invocation makes one word, from the
// aligned blocks of 16 bytes that hold its cells.

#extension GL_GOOGLE_include_directive : require
#include "filters/bits.glsl"

layout(push_constant) uniform Push {
  Source x;
  Target result;
  Divisor words;
  uint width, count, border;
} p;

uint pack_block(const uint block) {
  const uvec4 bytes = load_nth(uvec2(p.x), block, 16);
  const uvec4 ones = ((bytes & 0x7f7f7f7fu) + 0x7f7f7f7fu | bytes) >> 7 & 0x01010101u;
  // The product gathers the four bytes' low bits in its top byte.
  const uvec4 nibbles = ones * 0x01020408u >> 24;
  return nibbles.x | nibbles.y << 4 | nibbles.z << 8 | nibbles.w << 12;
}

void main() {
  uint row = INVOCATION_INDEX;
  if (row >= p.count)
    return;
  const uint word = peel(row, p.words), first = row * p.width + min(32 * word, p.width - 1);
  const uint cells = min(cells_from(word, p.width), 32), block = first / 16, end = first % 16 + cells;
  const uint low = pack_block(block) | pack_block(end > 16 ? block + 1 : block) << 16;
  const uint high = end > 32 ? pack_block(block + 2) : 0;
  p.result.words[INVOCATION_INDEX] = with_border(bits_at(low, high, first % 16), cells, p.border);
}
