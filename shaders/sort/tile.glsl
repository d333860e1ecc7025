// A stable radix sort of one tile in shared memory, by one workgroup. It moves entries, which
// hold 16 bits of a key above the element's place in the tile, so it is the same for every dtype.
#ifndef SORT_TILE_GLSL
#define SORT_TILE_GLSL

#include "lib/workgroup.glsl"

// Entries for each invocation. An odd number, so that neighbours read different banks; at least 11.
layout(constant_id = 1) const uint ITEMS = 15;
const uint TILE = WORKGROUP * ITEMS;

shared uint entries[TILE];

// Neighbouring invocations take neighbouring slots, as global memory likes.
#define EACH_SLOT [[unroll]] for (uint item = 0, slot = gl_LocalInvocationID.x; item < ITEMS; item++, slot += WORKGROUP)

uint make_entry(const uint key_bits, const uint place) { return key_bits << 16 | place; }
uint place_of(const uint entry) { return entry & 0xffffu; }

// While the entries are in registers, their memory holds a count for each digit and invocation.
// Digits d and d + 8 share a word, and one word in 33 is skipped to spread the banks.
const uint COUNT_WORDS = 8;
#define COUNT(i) entries[(i) + (i) / 32]
#define PREFIX_WORD(i) entries[COUNT_WORDS * WORKGROUP / 32 * 33 + (i)]
#include "sort/prefix.glsl"

// Orders the entries by the four bits from `first` on.
void split(const uint first) {
  const uint self = gl_LocalInvocationID.x;
  const uint own = self + self / 32, stride = WORKGROUP / 32 * 33;
  uint held[ITEMS], ranks[ITEMS];
  EACH_ITEM held[item] = entries[self * ITEMS + item];
  barrier();
  for (uint i = 0; i < COUNT_WORDS; i++)
    entries[own + i * stride] = 0;
  EACH_ITEM {
    const uint digit = held[item] >> first;
    ranks[item] = atomicAdd(entries[own + (digit & 7) * stride], 1u << (digit & 8) * 2);
  }
  barrier();

  uint counts[COUNT_WORDS], sum = 0, total;
  [[unroll]] for (uint i = 0; i < COUNT_WORDS; i++) {
    counts[i] = sum;
    sum += COUNT(self * COUNT_WORDS + i);
  }
  uint before = sum_before(sum, total);
  before += total << 16;
  [[unroll]] for (uint i = 0; i < COUNT_WORDS; i++)
    COUNT(self * COUNT_WORDS + i) = before + counts[i];
  barrier();

  EACH_ITEM {
    const uint digit = held[item] >> first;
    ranks[item] = (ranks[item] + entries[own + (digit & 7) * stride]) >> (digit & 8) * 2 & 0xffffu;
  }
  barrier();
  EACH_ITEM entries[ranks[item]] = held[item];
  barrier();
}

// Orders the entries by their lowest `bits` key bits, rounded up to four. Barriers are included.
void sort_entries(const uint bits) {
  barrier();
  [[dont_unroll]] for (uint done = 0; done < bits; done += 4)
    split(16 + done);
}

#endif
