#version 460
// Pairs each place of a dense array with the element of another array that index arrays pick, and
// moves a value one way or the other. An invocation takes four places, a workgroup's width apart.

#extension GL_GOOGLE_include_directive : require
#include "lib/faults.glsl"
#include "lib/indexing.glsl"
#include "lib/storage.glsl"
#include "lib/workgroup.glsl"

const uint ITEMS = 4;

layout(constant_id = 0) const uint SIZE = 4;

// One index array, and the axis that it picks from.
struct Pick {
  Source indices;
  Axes axes;
  uint itemsize, is_signed;
  uint size, wrap; // `wrap` is added to a negative index
  int stride;
};

// One more pick follows the last, since lavapipe reads its `axes` as it leaves the loop; see lib/prelude.glsl.
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Picks {
  uint count;
  Pick pick[];
};

layout(push_constant) uniform Push {
  Source source;
  Target target;
  Axes picked_axes, dense_axes;
  Picks picks;
  Faults faults;
  uint count;
  int key_shift, bad_key;
} p;

// For each of the four places: its number, its two offsets, and whether it exists and its indices are good.
uvec4 place;
ivec4 picked, dense;
bvec4 live, good;

// The first operand's offsets at the four places. The table is read once for all of them.
ivec4 walk(const uvec2 table) {
  Axes axes = Axes(table);
  uvec4 rest = place;
  ivec4 offsets = ivec4(0);
  const uint outermost = axes.rank - 1;
  for (uint i = 0; i < outermost; i++) {
    const Divisor size = Divisor(axes.axis[i].size.size, axes.axis[i].size.multiplier, axes.axis[i].size.shift);
    const int stride = axes.axis[i].strides.x;
    EACH_ITEM offsets[item] += stride * int(peel(rest[item], size));
  }
  return offsets + axes.axis[outermost].strides.x * ivec4(rest);
}

// An integer of any dtype as the two words of a 64-bit one, cut from the aligned 8 bytes around it.
uvec2 load_index(const uvec2 address, const uint itemsize, const bool is_signed) {
  const uvec2 words = load_at(uvec2(address.x & ~7u, address.y), 8).xy;
  const uint spare = 32 - 8 * min(itemsize, 4);
  const uint top = ((address.x & 4u) == 0 ? words.x : words.y) << (spare - 8 * (address.x & 3u));
  const uvec2 narrow = is_signed ? uvec2(int(top) >> spare, int(top) >> 31) : uvec2(top >> spare, 0);
  return itemsize == 8 ? words : narrow;
}

void apply_pick(const uint k) {
  const uint itemsize = p.picks.pick[k].itemsize, size = p.picks.pick[k].size, wrap = p.picks.pick[k].wrap;
  const bool is_signed = p.picks.pick[k].is_signed != 0;
  const int stride = p.picks.pick[k].stride;
  const uvec2 indices = uvec2(p.picks.pick[k].indices);
  const ivec4 offsets = walk(uvec2(p.picks.pick[k].axes));
  uvec2 index[ITEMS];
  EACH_ITEM index[item] = load_index(advance(indices, offsets[item], itemsize), itemsize, is_signed);
  EACH_ITEM {
    const bool negative = is_signed && int(index[item].x) < 0;
    const uint position = index[item].x + (negative ? wrap : 0);
    if (index[item].y == (negative ? ~0u : 0u) && position < size) {
      picked[item] += stride * int(position);
    } else {
      good[item] = false;
      report_bad_index(p.faults, index[item], size);
    }
  }
}

// A bad index adds nothing to `picked`, so its load stays inside the array. It gives zero.
void gather() {
  Bits values[ITEMS];
  EACH_ITEM values[item] = load(p.source, picked[item], SIZE);
  EACH_ITEM if (live[item]) store(p.target, dense[item], SIZE, good[item] ? values[item] : Bits(0));
}

// Places that pick one element must hold one value.
void scatter() {
  Bits values[ITEMS];
  EACH_ITEM values[item] = load(p.source, dense[item], SIZE);
  EACH_ITEM if (live[item] && good[item]) store(p.target, picked[item], SIZE, values[item]);
}

// Integers of 4 or 8 bytes. Whoever overflows the low word carries, so any order gives the exact sum.
void add_atomically() {
  EACH_ITEM if (live[item] && good[item]) {
    const Bits value = load(p.source, dense[item], SIZE);
    Bytes4 cell = Bytes4(advance(uvec2(p.target), picked[item], SIZE));
    uint carry;
    uaddCarry(atomicAdd(cell.v[0], value.x), value.x, carry);
    if (SIZE == 8 && value.y + carry != 0)
      atomicAdd(cell.v[1], value.y + carry);
  }
}

// The picked offsets themselves, as keys to sort by.
void write_keys() {
  EACH_ITEM if (live[item]) p.target.words[place[item]] = uint(good[item] ? picked[item] + p.key_shift : p.bad_key);
}

// For each key, the last place that has it.
void claim() {
  EACH_ITEM if (live[item] && good[item]) atomicMax(p.target.words[picked[item] + p.key_shift], place[item] + 1);
}

void move() {}

void main() {
  place = WORKGROUP_INDEX * WORKGROUP * ITEMS + gl_LocalInvocationID.x + WORKGROUP * uvec4(0, 1, 2, 3);
  live = lessThan(place, uvec4(p.count));
  if (!live.x)
    return;
  place = min(place, p.count - 1);
  good = bvec4(true);
  picked = walk(uvec2(p.picked_axes));
  dense = walk(uvec2(p.dense_axes));
  for (uint k = 0; k < p.picks.count; k++)
    apply_pick(k);
  move();
}
