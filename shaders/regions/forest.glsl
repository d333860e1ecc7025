// The union-find forest of connected runs of cells. The image has 32 cells in a word, and its rows start at
// words. A node is a run within one word, numbered in the image's order: a word has 2^`slot_bits` numbers.
//
// A root goes under the one of greater hash, so trees are of logarithmic depth whatever the image shows: this is
// concurrent union-find with randomized linking (Jayanti and Tarjan, 2016). A parent is only ever replaced by an
// ancestor, so a stale one that an invocation reads still leads to the root.
#ifndef REGIONS_FOREST_GLSL
#define REGIONS_FOREST_GLSL

#include "lib/indexing.glsl"
#include "lib/workgroup.glsl"
#include "regions/contested.glsl"

struct Forest {
  uint words, slot_bits;
  // All ones if neighbours in a row are connected. Otherwise 0, and each cell is a run.
  uint joined;
};

// The first cell of each run.
uint heads_of(const Forest forest, const uint cells) { return cells & ~(cells << 1 & forest.joined); }

uint node_of(const Forest forest, const uint word, const uint run) { return word << forest.slot_bits | run; }

// The node that holds a cell which is set.
uint node_at(const Forest forest, const uint word, const uint cells, const uint bit) {
  return node_of(forest, word, bitCount(heads_of(forest, cells) << (31 - bit)) - 1);
}

// A node's index in arrays. Every word's first run comes first, so that the slots in use lie together.
uint slot_of(const Forest forest, const uint node) {
  return bitfieldExtract(node, 0, int(forest.slot_bits)) * forest.words + (node >> forest.slot_bits);
}

#endif
