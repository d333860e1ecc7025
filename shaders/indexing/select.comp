#version 460
// Moves a value one way or the other between each place of a dense array and the element that it picks.
// A workgroup takes one tile of places.

#extension GL_GOOGLE_include_directive : require
#include "indexing/picks.glsl"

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

// The picked offsets themselves, as keys to sort by.
void write_keys() {
  EACH_ITEM if (live[item]) p.target.words[place[item]] = uint(good[item] ? picked[item] + p.key_shift : p.bad_key);
}

void move() {}

void main() {
  if (pick_in(WORKGROUP_INDEX))
    move();
}
