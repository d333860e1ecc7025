#version 460
// The steps of labelling other than uniting, one of which the linker puts in place of `stage`. They number the trees
// in the order of their first nodes. An invocation takes one word, or in `paint` one cell.

#extension GL_GOOGLE_include_directive : require
#include "regions/forest.glsl"

layout(buffer_reference, std430, buffer_reference_align = 4) coherent buffer Coherent { uint words[]; };

layout(push_constant) uniform Push {
  Source image;
  // At each root, `marks` holds the tree's first node, and in the end its label.
  Target parents, marks;
  // For each word: a bit for each run that is its tree's first; and how many those are, or in `number` how many
  // such runs the earlier words have.
  Target leaders, counts;
  Target labels, total;
  Forest forest;
  Divisor width;
  uint row_words, count;
} p;

#define PARENT(node) p.parents.words[slot_of(p.forest, node)]
#define MARK(root) p.marks.words[slot_of(p.forest, root)]
#define CURRENT_MARK(root) \
  (PLAIN_ACCESS ? Coherent(uvec2(p.marks)).words[slot_of(p.forest, root)] : atomicLoad(MARK(root), RELAXED))
#define EACH_RUN(word) \
  for (uint run = 0, runs = bitCount(heads_of(p.forest, p.image.words[word])), node = node_of(p.forest, word, 0); \
       run < runs; run++, node++)

void plant(const uint word) {
  EACH_RUN(word) {
    PARENT(node) = node;
    MARK(node) = node;
  }
}

// Puts every node right under its root, and marks the root.
void flatten(const uint word) {
  uint marked = ~0u;
  EACH_RUN(word) {
    uint root = node;
    for (uint parent = load_contested(PARENT(root)); parent != root; parent = load_contested(PARENT(root)))
      root = parent;
    store_contested(PARENT(node), root);
    // A look at the current mark spares a large tree's root nearly all of the atomics.
    if (root != marked && node < root && node < CURRENT_MARK(root))
      atomicMin(MARK(root), node);
    marked = root;
  }
}

void elect(const uint word) {
  uint leaders = 0;
  EACH_RUN(word) leaders |= uint(MARK(PARENT(node)) == node) << run;
  p.leaders.words[word] = leaders;
  p.counts.words[word] = bitCount(leaders);
}

void number(const uint word) {
  uint label = p.counts.words[word];
  for (uint leaders = p.leaders.words[word]; leaders != 0; leaders &= leaders - 1)
    MARK(PARENT(node_of(p.forest, word, findLSB(leaders)))) = ++label;
  if (word + 1 == p.count)
    p.total.words[0] = label;
}

void paint(const uint cell) {
  uint row = cell, label = 0;
  const uint column = peel(row, p.width), word = row * p.row_words + column / 32;
  const uint cells = p.image.words[word];
  if ((cells >> column % 32 & 1) != 0)
    label = MARK(PARENT(node_at(p.forest, word, cells, column % 32)));
  p.labels.words[cell] = label;
}

void stage(const uint index) {}

void main() {
  if (INVOCATION_INDEX < p.count)
    stage(INVOCATION_INDEX);
}
