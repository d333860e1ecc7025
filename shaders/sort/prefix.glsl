// A prefix sum over a workgroup, with no subgroup operations. Define PREFIX_WORD(i) first, as word i
// of WORKGROUP / 16 * 17 in shared memory.
#ifndef SORT_PREFIX_GLSL
#define SORT_PREFIX_GLSL

// Runs of 16 values, each followed by its sum.
const uint RUN = 16, RUNS = WORKGROUP / RUN;

// The sum of the values of the invocations before this one. A barrier must come between two calls.
uint sum_before(const uint value, out uint total) {
  const uint self = gl_LocalInvocationID.x, run = self / RUN;
  PREFIX_WORD(self + run) = value;
  barrier();
  if (self < RUNS) {
    uint sum = 0;
    for (uint i = 0; i < RUN; i++) {
      const uint next = PREFIX_WORD(self * (RUN + 1) + i);
      PREFIX_WORD(self * (RUN + 1) + i) = sum;
      sum += next;
    }
    PREFIX_WORD(self * (RUN + 1) + RUN) = sum;
  }
  barrier();
  uint before = PREFIX_WORD(self + run);
  total = 0;
  for (uint i = 0; i < RUNS; i++) {
    const uint sum = PREFIX_WORD(i * (RUN + 1) + RUN);
    before += i < run ? sum : 0;
    total += sum;
  }
  return before;
}

#endif
