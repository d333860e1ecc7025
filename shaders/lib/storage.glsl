// Loads and stores of elements as raw bits. They know an element's size in bytes and nothing of its
// type. Pass a constant size, so that the driver keeps one branch.
#ifndef STORAGE_GLSL
#define STORAGE_GLSL

#include "lib/prelude.glsl"

// One element of any dtype, as it is in memory, in the low bits. The other bits are zero.
#define Bits uvec4

layout(buffer_reference, std430, buffer_reference_align = 1) buffer Bytes1 { uint8_t v[]; };
layout(buffer_reference, std430, buffer_reference_align = 2) buffer Bytes2 { uint16_t v[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Bytes4 { uint v[]; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Bytes8 { uvec2 v[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Bytes16 { uvec4 v[]; };

// The address of element `index`, which may be negative. `pointer.v[i]` is not safe for that.
uvec2 advance(const uvec2 address, const int index, const uint size) {
  const int shift = findLSB(size);
  uint carry;
  const uint low = uaddCarry(address.x, uint(index) << shift, carry);
  return uvec2(low, address.y + uint(index >> min(32 - shift, 31)) + carry);
}

// `size` is 1, 2, 4, 8 or 16, and the address is a multiple of it. An index that is never negative
// needs no `advance`, and leaves the driver to form the address.
Bits load_nth(const uvec2 address, const uint index, const uint size) {
  if (size == 1)
    return Bits(uint(Bytes1(address).v[index]), 0, 0, 0);
  if (size == 2)
    return Bits(uint(Bytes2(address).v[index]), 0, 0, 0);
  if (size == 4)
    return Bits(Bytes4(address).v[index], 0, 0, 0);
  if (size == 8)
    return Bits(Bytes8(address).v[index], 0, 0);
  return Bytes16(address).v[index];
}

void store_nth(const uvec2 address, const uint index, const uint size, const Bits bits) {
  if (size == 1)
    Bytes1(address).v[index] = uint8_t(bits.x);
  else if (size == 2)
    Bytes2(address).v[index] = uint16_t(bits.x);
  else if (size == 4)
    Bytes4(address).v[index] = bits.x;
  else if (size == 8)
    Bytes8(address).v[index] = bits.xy;
  else
    Bytes16(address).v[index] = bits;
}

Bits load_at(const uvec2 address, const uint size) { return load_nth(address, 0, size); }
void store_at(const uvec2 address, const uint size, const Bits bits) { store_nth(address, 0, size, bits); }

// Macros, because glslang makes a variable of every pointer that is passed to a function.
#define load(pointer, index, size) load_at(advance(uvec2(pointer), int(index), size), size)
#define store(pointer, index, size, bits) store_at(advance(uvec2(pointer), int(index), size), size, bits)

// Element `lane` of the 16 / size that one wide load brings.
Bits extract_lane(const uvec4 wide, const uint lane, const uint size) {
  if (size == 16)
    return wide;
  if (size == 8)
    return Bits(lane == 0 ? wide.xy : wide.zw, 0, 0);
  const uint word = wide[lane * size / 4];
  return Bits(size == 4 ? word : bitfieldExtract(word, int(lane * size % 4 * 8), int(size * 8)), 0, 0, 0);
}

// `wide` with element `lane`, which must be zero so far, set for one wide store.
uvec4 insert_lane(const uvec4 wide, const uint lane, const uint size, const Bits bits) {
  if (size == 16)
    return bits;
  if (size == 8)
    return lane == 0 ? uvec4(bits.xy, wide.zw) : uvec4(wide.xy, bits.xy);
  const bvec4 chosen = equal(uvec4(0, 1, 2, 3), uvec4(lane * size / 4));
  return wide | mix(uvec4(0), uvec4(bits.x << (lane * size % 4 * 8)), chosen);
}

#endif
