#version 460
// Adds the carries of product.comp to a result whose rows are one run, in a single launch. An invocation takes
// one carry. The workgroup that has a row's last carry writes that row, and also sums its earlier carries.
// features: int64 float64

#extension GL_GOOGLE_include_directive : require
#include "sparse/sums.glsl"

// `rows` ascends.
layout(push_constant) uniform Push {
  Source carries, rows;
  Target result;
  uint count;
} p;

const uint NO_ROW = ~0u;

uint row_of(const uint carry) { return carry < p.count ? p.rows.words[min(carry, p.count - 1)] : NO_ROW; }
#define load_sums(pointer, index) load_nth(uvec2(pointer), index, RUN * SIZE)

void main() {
  const uint self = gl_LocalInvocationID.x, start = WORKGROUP_INDEX * WORKGROUP, carry = start + self;
  if (start >= p.count)
    return;
  const uint row = row_of(carry), first_row = row_of(start);
  Bits sums[RUN], earlier[RUN];
  EACH_COLUMN sums[column] = earlier[column] = Bits(0);
  if (row != NO_ROW)
    add_words(sums, load_sums(p.carries, carry));
  if (row_of(start + WORKGROUP) != first_row)
    for (uint before = carry - WORKGROUP; row_of(before) == first_row; before -= WORKGROUP)
      add_words(earlier, load_sums(p.carries, before));

  for (uint reach = WORKGROUP / 2; reach > 0; reach /= 2) {
    post(packed(earlier));
    add_words(earlier, posted_by(self ^ reach));
  }
  if (self == 0)
    add_words(sums, packed(earlier));
  scan_rows(sums, row, 1);
  if (row != row_of(carry + 1)) {
    add_words(sums, load_sums(p.result, row));
    store_nth(uvec2(p.result), row, RUN * SIZE, packed(sums));
  }
}
