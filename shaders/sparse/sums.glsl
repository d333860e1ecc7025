// Sums for a run of a row's columns, and how a workgroup joins those that are of the same row.
#ifndef SPARSE_SUMS_GLSL
#define SPARSE_SUMS_GLSL

#include "sparse/posting.glsl"

uvec4 packed(const Bits parts[RUN]) {
  uvec4 words = uvec4(0);
  EACH_COLUMN words = insert_lane(words, column, SIZE, parts[column]);
  return words;
}

void add_words(inout Bits parts[RUN], const uvec4 earlier) {
  EACH_COLUMN parts[column] = plus(extract_lane(earlier, column, SIZE), parts[column]);
}

shared uint scanned_rows[WORKGROUP];

// A scan over teams of `width` invocations, which starts anew with each row.
void scan_rows(inout Bits parts[RUN], const uint row, const uint width) {
  const uint self = gl_LocalInvocationID.x;
  scanned_rows[self] = row;
  bool continues = true;
  for (uint reach = width; reach < WORKGROUP; reach *= 2) {
    post(packed(parts));
    continues = continues && self >= reach && scanned_rows[(self - reach) % WORKGROUP] == row;
    if (continues)
      add_words(parts, posted_by(self - reach));
  }
}

#endif
