#version 460
// Finds the elements of given ranks in rows, by an MSD radix select that moves no element. For each of
// TARGETS ranks, a step counts the next digit among the keys that begin as the wanted one does, and the
// next step chooses the digit in which the rank falls. A workgroup takes one chunk of a row. If that is
// the whole row it takes every step; else a launch takes one, and the chunks add up their counts.

#extension GL_GOOGLE_include_directive : require
#include "sort/digits.glsl"
#include "sort/keys.glsl"

// At most 8, so that each has PARTS invocations to sum its counts.
layout(constant_id = 1) const uint TARGETS = 4;
const uint PARTS = 16, PART = DIGITS / PARTS, BINS = TARGETS * DIGITS;
// Loads in flight for each invocation.
const uint ITEMS = 4;

// A row has `wanted` ranks, `rank_stride` after the last row's, and a batch for each TARGETS of them.
// A launch hands the next each batch's counts, and its searches as they stood before those.
layout(push_constant) uniform Push {
  Source elements, ranks, old_counts, old_searches;
  Target new_counts, new_searches, values;
  Order order;
  uint rows, row_length, wanted, rank_stride, batches, chunks, chunk, first_step, last_step;
} p;

shared uint counts[BINS], sums[TARGETS * PARTS];
// The key's digits so far, and the rank among the keys that have them.
shared uvec3 searches[TARGETS];

// Unlike `key_of`, this can be undone, since it puts -0.0 before 0.0.
uvec2 encode(const uvec2 element) {
  const uint top = SIZE == 8 ? element.y : SIZE == 1 ? min(element.x, p.order.ceiling) : element.x;
  const uint low = SIZE == 8 ? element.x : 0, magnitude = top & ~p.order.sign;
  const bool floating = p.order.infinity != 0;
  const uint flip = floating && top != magnitude ? p.order.nan : 0;
  const bool nan = floating && (magnitude | min(low, 1u)) > p.order.infinity;
  const uvec2 key = nan ? uvec2(p.order.nan) : uvec2(low ^ flip, top ^ (flip | p.order.sign));
  return SIZE == 8 ? key : uvec2(key.y, 0);
}

uvec2 decode(const uvec2 key) {
  const uint top = SIZE == 8 ? key.y : key.x;
  const uint flip = p.order.infinity != 0 && (top & p.order.sign) == 0 ? p.order.nan : 0;
  const uint restored = top ^ (flip | p.order.sign);
  return SIZE == 8 ? uvec2(key.x ^ flip, restored) : uvec2(restored, 0);
}

// Searches that have the same digits so far share the counts of the first of them.
void count_digits(const uint start, const uint count, const uint first_bit) {
  const uint self = gl_LocalInvocationID.x;
  for (uint bin = self; bin < BINS; bin += WORKGROUP)
    counts[bin] = 0;
  const uvec2 mask = SIZE == 8 && first_bit >= 32 ? uvec2(0, ~0xffu << (first_bit & 31)) : uvec2(~0xffu << first_bit, ~0u);
  uvec2 prefixes[TARGETS];
  [[unroll]] for (uint target = 0; target < TARGETS; target++)
    prefixes[target] = searches[target].xy;
  barrier();
  // Equal bins in a row are added at once, so that constant and sorted input does not contend for one.
  uint held = BINS, run = 0;
  for (uint first = self; first < count; first += ITEMS * WORKGROUP) {
    uvec2 elements[ITEMS];
    EACH_ITEM elements[item] = load_element(start + min(first + item * WORKGROUP, count - 1));
    EACH_ITEM {
      const uvec2 key = encode(elements[item]), prefix = key & mask;
      uint base = BINS;
      [[unroll]] for (int target = int(TARGETS) - 1; target >= 0; target--)
        base = prefix.x == prefixes[target].x && (SIZE < 8 || prefix.y == prefixes[target].y) ? target * DIGITS : base;
      if (base < BINS && first + item * WORKGROUP < count) {
        const uint bin = base + bits_from(key, first_bit) % DIGITS;
        if (bin != held && run != 0) {
          atomicAdd(counts[held], run);
          run = 0;
        }
        held = bin;
        run++;
      }
    }
  }
  if (run != 0)
    atomicAdd(counts[held], run);
  barrier();
}

// Steps over the next count, `place` and `passed` with it, if the rank lies beyond that.
void pass_over(const uint count, const uint rank, inout uint seen, inout uint place, inout uint passed) {
  seen += count;
  place += uint(seen <= rank);
  passed = seen <= rank ? seen : passed;
}

void choose_digits(const uint first_bit) {
  const uint self = gl_LocalInvocationID.x, target = min(self / PARTS, TARGETS - 1), own_part = self % PARTS;
  uvec3 search = searches[target];
  uint base = 0;
  if (self < TARGETS * PARTS) {
    [[unroll]] for (int other = int(TARGETS) - 1; other >= 0; other--)
      base = searches[other].xy == search.xy ? other * DIGITS : base;
    uint sum = 0;
    [[unroll]] for (uint i = 0; i < PART; i++)
      sum += counts[base + own_part * PART + (i + own_part) % PART];
    sums[self] = sum;
  }
  barrier();
  if (self < TARGETS * PARTS && own_part == 0) {
    uint part = 0, digit = 0, seen = 0, passed = 0;
    [[unroll]] for (uint i = 0; i < PARTS - 1; i++)
      pass_over(sums[self + i], search.z, seen, part, passed);
    seen = passed;
    [[unroll]] for (uint i = 0; i < PART - 1; i++)
      pass_over(counts[base + part * PART + i], search.z, seen, digit, passed);
    const uint bits = part * PART + digit << (first_bit & 31);
    searches[target] = uvec3(search.xy | (first_bit >= 32 ? uvec2(0, bits) : uvec2(bits, 0)), search.z - passed);
  }
  barrier();
}

void main() {
  const uint self = gl_LocalInvocationID.x, batch = WORKGROUP_INDEX / p.chunks, chunk = WORKGROUP_INDEX % p.chunks;
  const uint row = batch / p.batches;
  if (row >= p.rows)
    return;
  const uint target = min(self, TARGETS - 1), nth = batch % p.batches * TARGETS + target;
  uvec3 search = uvec3(0, 0, p.ranks.words[row * p.rank_stride + min(nth, p.wanted - 1)]);
  if (p.first_step > 0) {
    search = load(p.old_searches, batch * TARGETS + target, 16).xyz;
    for (uint bin = self; bin < BINS; bin += WORKGROUP)
      counts[bin] = p.old_counts.words[batch * BINS + bin];
  }
  if (self < TARGETS)
    searches[self] = search;
  barrier();

  const uint start = chunk * p.chunk, count = min(p.chunk, p.row_length - start);
  [[dont_unroll]] for (uint step = p.first_step; step <= p.last_step; step++) {
    if (step > 0)
      choose_digits(8 * (SIZE - step));
    if (step < SIZE)
      count_digits(row * p.row_length + start, count, 8 * (SIZE - 1 - step));
  }

  if (p.last_step == SIZE) {
    if (self < TARGETS && nth < p.wanted)
      store(p.values, row * p.wanted + nth, SIZE, Bits(decode(searches[self].xy), 0, 0));
    return;
  }
  if (self < TARGETS && chunk == 0)
    store(p.new_searches, batch * TARGETS + self, 16, Bits(searches[self], 0));
  for (uint bin = self; bin < BINS; bin += WORKGROUP)
    if (counts[bin] != 0)
      atomicAdd(p.new_counts.words[batch * BINS + bin], counts[bin]);
}
