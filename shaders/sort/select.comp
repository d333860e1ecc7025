#version 460
// Keeps the `keep` elements with the lowest keys of each chunk of a row, in the order in which they
// lie; among equal keys, the earliest. A workgroup takes one chunk. It finds the last key to keep 8
// bits at a time, from the top, and then marks and gathers the elements up to that key.

#extension GL_GOOGLE_include_directive : require
#include "sort/digits.glsl"
#include "sort/keys.glsl"

// Loads in flight for each invocation, and the elements that one round of marks covers.
const uint BATCH = 4, MARKED = 32 * WORKGROUP;

// A row's chunks have `chunk` elements, and its first `longer` chunks one more.
// Without a payload, the indices are places in the row.
layout(push_constant) uniform Push {
  Source elements, payload;
  Target values, indices;
  Order order;
  uint rows, row_length, chunks, chunk, longer, keep, has_payload;
} p;

shared uint counts[DIGITS], marks[2 * WORKGROUP], sums[WORKGROUP / 16 * 17];
shared uvec3 found;
#define PREFIX_WORD(i) sums[i]
#include "sort/prefix.glsl"

uint start, count;
// Keys whose bits under `mask` come before `bound` are kept, and the first `ties` that equal it.
uvec2 bound = uvec2(0), mask = uvec2(0);
uint ties;

void load_batch(const uint first, out uvec2 keys[BATCH]) {
  [[unroll]] for (uint i = 0; i < BATCH; i++)
    keys[i] = load_key(start + min(first + i * WORKGROUP, count - 1));
}

// Adds one digit to the bound. Returns whether all keys that equal it are now kept.
bool refine(const uint first_bit) {
  const uint self = gl_LocalInvocationID.x;
  EACH_OWNED counts[digit] = 0;
  barrier();
  for (uint first = self; first < count; first += BATCH * WORKGROUP) {
    uvec2 keys[BATCH];
    load_batch(first, keys);
    [[unroll]] for (uint i = 0; i < BATCH; i++)
      if (first + i * WORKGROUP < count && (keys[i] & mask) == bound)
        atomicAdd(counts[bits_from(keys[i], first_bit) % DIGITS], 1);
  }
  barrier();
  uint own[OWNED], sum = 0, total;
  EACH_OWNED sum += own[nth] = counts[digit];
  uint before = sum_before(sum, total);
  EACH_OWNED {
    if (before < ties && ties <= before + own[nth])
      found = uvec3(digit, ties - before, own[nth]);
    before += own[nth];
  }
  barrier();
  const uvec2 unit = (SIZE == 8 && first_bit >= 32 ? uvec2(0, 1) : uvec2(1, 0)) << (first_bit & 31);
  bound |= unit * found.x;
  mask |= unit * (DIGITS - 1);
  ties = found.y;
  return found.y == found.z;
}

// One bit for each of MARKED elements: those before the bound, and those at it. Each invocation gets
// the two words of 32 neighbours.
uvec2 mark(const uint base) {
  const uint self = gl_LocalInvocationID.x, end = min(count, base + MARKED);
  marks[self] = marks[WORKGROUP + self] = 0;
  barrier();
  for (uint first = base + self; first < end; first += BATCH * WORKGROUP) {
    uvec2 keys[BATCH];
    load_batch(first, keys);
    [[unroll]] for (uint i = 0; i < BATCH; i++) {
      const uint place = first + i * WORKGROUP;
      const uvec2 key = keys[i] & mask;
      if (place < end && !precedes(bound, key))
        atomicOr(marks[(key == bound ? WORKGROUP : 0) + (place - base) / 32], 1u << place % 32);
    }
  }
  barrier();
  return uvec2(marks[self], marks[WORKGROUP + self]);
}

void main() {
  const uint row = WORKGROUP_INDEX / p.chunks, chunk = WORKGROUP_INDEX % p.chunks;
  if (row >= p.rows)
    return;
  const uint start_in_row = chunk * p.chunk + min(chunk, p.longer);
  start = row * p.row_length + start_in_row;
  count = p.chunk + uint(chunk < p.longer);
  ties = p.keep;
  [[dont_unroll]] for (int first_bit = 8 * int(SIZE) - 8; first_bit >= 0; first_bit -= 8)
    if (refine(first_bit))
      break;

  uvec2 passed = uvec2(0);
  for (uint base = 0; base < count; base += MARKED) {
    const uvec2 own = mark(base);
    uint total;
    const uint before = sum_before(bitCount(own.x) | bitCount(own.y) << 16, total);
    uint tie = passed.y + (before >> 16);
    uint target = WORKGROUP_INDEX * p.keep + passed.x + (before & 0xffffu) + min(tie, ties);
    passed += uvec2(total & 0xffffu, total >> 16);
    for (uint left = own.x | (tie < ties ? own.y : 0); left != 0; left &= left - 1) {
      const uint bit = findLSB(left), tied = own.y >> bit & 1;
      tie += tied;
      if (tied != 0 && tie > ties)
        continue;
      const uint place = base + 32 * gl_LocalInvocationID.x + bit;
      uint index = start_in_row + place;
      if (p.has_payload != 0)
        index = load(p.payload, start + place, 4).x;
      store(p.values, target, SIZE, Bits(load_element(start + place), 0, 0));
      store(p.indices, target, 4, Bits(index, 0, 0, 0));
      target++;
    }
  }
}
