#version 460
// Describes the runs of equal elements in a sorted row, given the number of each element's run, from
// 1 on. An invocation takes one element, and the first of a run also measures that run.

#extension GL_GOOGLE_include_directive : require
#include "lib/workgroup.glsl"
#include "sort/keys.glsl"

// An output of size 0 is not wanted. The payload holds the elements' places before the sort; without
// it, places are those in the row.
layout(push_constant) uniform Push {
  Source numbers, payload;
  Target firsts, labels, counts;
  uint row_length, has_payload, firsts_size, labels_size, counts_size;
} p;

bool in_run(const uint index, const uint number) {
  if (index >= p.row_length)
    return false;
  return load(p.numbers, index, 4).x == number;
}

// By steps that double and then halve, so a short run takes few loads.
uint run_length(const uint first, const uint number) {
  uint known = 1;
  while (in_run(first + 2 * known - 1, number))
    known *= 2;
  for (uint step = known / 2; step > 0; step /= 2)
    known += in_run(first + known + step - 1, number) ? step : 0;
  return known;
}

void main() {
  const uint index = INVOCATION_INDEX;
  if (index >= p.row_length)
    return;
  const uint number = load(p.numbers, index, 4).x;
  uint place = index;
  if (p.has_payload != 0)
    place = load(p.payload, index, 4).x;
  if (p.labels_size != 0)
    store_index(p.labels, place, p.labels_size, number - 1);
  // Before the first element, the index wraps to past the last.
  if (in_run(index - 1, number))
    return;
  if (p.firsts_size != 0)
    store_index(p.firsts, number - 1, p.firsts_size, place);
  if (p.counts_size != 0)
    store_index(p.counts, number - 1, p.counts_size, run_length(index, number));
}
