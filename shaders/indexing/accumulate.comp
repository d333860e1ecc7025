#version 460
// Combines what each place of a dense array brings with the cell that it picks, by integer atomics, so that the
// order does not matter. A workgroup takes some tiles of places. It first tries each cell in a direct-mapped
// cache in shared memory, so a cell that many places pick gets one atomic from each workgroup.
// features: atomics

#extension GL_GOOGLE_include_directive : require
#ifdef ATOMICS
#define INT64
#extension GL_EXT_shader_atomic_int64 : require
#endif
#define MORE_CONSTANTS Source marks; uint last_mark;
#include "indexing/limbs.glsl"
#include "indexing/picks.glsl"

// Whether a cell has 8 bytes, and not 4.
layout(constant_id = 1) const bool WIDE = false;
layout(constant_id = 2) const uint TILES = 4;

const uint SLOTS = 1024;
const int VACANT = int(0x80000000u);

shared int cells[SLOTS];
shared uint lows[SLOTS], highs[SLOTS];

#ifdef ATOMICS
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Wide { uint64_t v; };
#endif

uvec2 address_of(const int cell) { return advance(uvec2(p.target), cell, WIDE ? 8 : 4); }

// Whoever overflows the low word carries, so any order gives the exact sum.
#define ADD_WORDS(low, high, amount) { \
    uint carry; \
    uaddCarry(atomicAdd(low, amount.x), amount.x, carry); \
    if (WIDE && amount.y + carry != 0) \
      atomicAdd(high, amount.y + carry); \
  }

// The two hooks of a combination: with a slot of the cache, and with a cell.
void merge(const uint slot, const uvec2 amount) {}
void commit(const int cell, const uvec2 amount) {}

void merge_sum(const uint slot, const uvec2 amount) ADD_WORDS(lows[slot], highs[slot], amount)

void commit_sum(const int cell, const uvec2 amount) {
#ifdef ATOMICS
  atomicAdd(Wide(address_of(cell)).v, packUint2x32(amount));
#else
  Bytes4 words = Bytes4(address_of(cell));
  ADD_WORDS(words.v[0], words.v[1], amount)
#endif
}

void merge_maximum(const uint slot, const uvec2 amount) { atomicMax(lows[slot], amount.x); }
void commit_maximum(const int cell, const uvec2 amount) {
  // SPIRV-Cross translates an atomic only through a variable.
  Bytes4 word = Bytes4(address_of(cell));
  atomicMax(word.v[0], amount.x);
}

// Neighbouring cells get neighbouring slots. Cells that collide in one workgroup seldom do in the next.
void offer(const int cell, const uvec2 amount) {
  const uint slot = (uint(cell) + (uint(cell) / SLOTS * ((2 * WORKGROUP_INDEX + 1) * 0x9e3779b1u) >> 22)) % SLOTS;
  const int holder = atomicCompSwap(cells[slot], VACANT, cell);
  if (holder == VACANT || holder == cell)
    merge(slot, amount);
  else
    commit(cell, amount);
}

void offer_values() { EACH_ITEM if (live[item] && good[item]) offer(picked[item], brought[item].xy); }

// A claim is 1 + a place, and the greatest stays.
void claim() { EACH_ITEM if (live[item] && good[item]) offer(picked[item] + p.key_shift, uvec2(place[item] + 1, 0)); }

// All who set a flag store the same byte.
void raise(const uint key, const uint flag) { store(address_of(int(flags_cell(key))), flag, 1, Bits(1, 0, 0, 0)); }

void add_to_limb(const uint key, const uint limb, const uvec2 magnitude, const bool negative) {
  const uvec2 negated = uvec2(-magnitude.x, -magnitude.y - min(magnitude.x, 1u));
  if (magnitude != uvec2(0))
    offer(int(limb_cell(key, limb, p.bad_key)), negative ? negated : magnitude);
}

// Into the accumulators of limbs.glsl, of which there are `bad_key`.
void add_floats() {
  place_limbs(load(p.target, 0, 8).xy);
  const bool notes_touches = p.target.words[HAS_NEGATIVE_ZERO] != 0;
  EACH_ITEM if (live[item] && good[item]) {
    const uint key = picked[item] + p.key_shift;
    const Parts x = parts_of(brought[item]);
    const bool has_digits = x.significand != uvec2(0);
    if (notes_touches && (has_digits || !x.negative))
      raise(key, TOUCHED);
    if (x.exponent == SPECIAL) {
      raise(key, x.negative ? MINUS_INFINITY : PLUS_INFINITY);
      if (has_digits)
        raise(key, x.negative ? PLUS_INFINITY : MINUS_INFINITY);
    } else {
      const uint position = x.exponent - base, limb = position / SPACING, shift = position % SPACING;
      const uvec2 kept = x.significand << shift, spilled = x.significand >> 1 >> 31 - shift;
      add_to_limb(key, limb, uvec2(kept.x, DOUBLES ? 0 : spilled.x), x.negative);
      if (DOUBLES)
        add_to_limb(key, limb + REACH, uvec2(kept.y | spilled.x, spilled.y), x.negative);
    }
  }
}

void move() {}

bool is_wanted() { return true; }
bool is_marked() { return p.marks.words[min(WORKGROUP_INDEX, p.last_mark)] != 0; }

void main() {
  if (!is_wanted())
    return;
  for (uint slot = gl_LocalInvocationID.x; slot < SLOTS; slot += WORKGROUP) {
    cells[slot] = VACANT;
    lows[slot] = highs[slot] = 0;
  }
  barrier();
  for (uint tile = 0; tile < TILES; tile++)
    if (pick_in(WORKGROUP_INDEX * TILES + tile))
      move();
  barrier();
  for (uint slot = gl_LocalInvocationID.x; slot < SLOTS; slot += WORKGROUP)
    if (cells[slot] != VACANT)
      commit(cells[slot], uvec2(lows[slot], highs[slot]));
}
