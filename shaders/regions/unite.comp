#version 460
// Unites the runs of each word with those that they touch in one earlier row, or in the word before. An
// invocation takes one word.

#extension GL_GOOGLE_include_directive : require
#include "regions/forest.glsl"

layout(push_constant) uniform Push {
  Source image;
  Target parents;
  // For each word that has the other row: its index less `first`, and its place in its row.
  Axes places;
  Forest forest;
  uint first, count, row_words;
  // How many words earlier the other row starts.
  uint back;
  // Whether a cell touches the other row's cell one column before it, in its own column, and one after it.
  uint before, straight, after;
} p;

#define PARENT(node) p.parents.words[slot_of(p.forest, node)]

// One to one, so that no two nodes tie.
uint hash(uint node) {
  node *= 0x9e3779b1u;
  node = (node ^ node >> 15) * 0x85ebca6bu;
  return (node ^ node >> 13) * 0xc2b2ae35u;
}

// Find, with path halving.
uint root_of(uint node) {
  for (uint parent = load_contested(PARENT(node)); parent != node; parent = load_contested(PARENT(node))) {
    const uint grandparent = load_contested(PARENT(parent));
    if (grandparent == parent)
      return parent;
    store_contested(PARENT(node), grandparent);
    node = grandparent;
  }
  return node;
}

// Each try that fails moves up one of the trees.
void unite(uint a, uint b) {
  while (true) {
    a = root_of(a);
    b = root_of(b);
    if (a == b)
      return;
    const bool lower = hash(a) < hash(b);
    const uint child = lower ? a : b;
    b = lower ? b : a;
    a = atomicCompSwap(PARENT(child), child, b);
    if (a == child)
      return;
  }
}

void main() {
  if (INVOCATION_INDEX >= p.count)
    return;
  const ivec4 place = locate(p.places, INVOCATION_INDEX);
  const uint word = p.first + place.x, other = word - p.back, ours = p.image.words[word], joined = p.forest.joined;
  if (ours == 0)
    return;
  const uint left = place.y > 0 ? p.image.words[other - 1] : 0, middle = p.image.words[other];
  const uint right = place.y + 1 < p.row_words ? p.image.words[other + 1] : 0;
  // A contact adds nothing where the two runs also meet straight on, or a column earlier.
  const uint covered = p.straight != 0 ? joined : 0;
  uint before = p.before != 0 ? ours & (middle << 1 | left >> 31) & ~(covered & (middle | ours << 1)) : 0;
  uint straight = p.straight != 0 ? ours & middle : 0;
  uint after = p.after != 0 ? ours & (middle >> 1 | right << 31) & ~(covered & (middle | ours >> 1)) : 0;
  before = heads_of(p.forest, p.back == 0 ? before & 1 : before);
  straight = heads_of(p.forest, straight);
  after = heads_of(p.forest, after);

  while ((before | straight | after) != 0) {
    const int shift = straight != 0 ? 0 : before != 0 ? -1 : 1;
    const int bit = findLSB(shift == 0 ? straight : shift < 0 ? before : after), theirs = bit + shift;
    const uint cells = theirs < 0 ? left : theirs > 31 ? right : middle;
    unite(node_at(p.forest, word, ours, bit), node_at(p.forest, other + (theirs >> 5), cells, theirs & 31));
    straight ^= uint(shift == 0) << bit;
    before ^= uint(shift < 0) << bit;
    after ^= uint(shift > 0) << bit;
  }
}
