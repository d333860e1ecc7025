// A straight-line program over the functions in math/, assembled when a pipeline is made: the linker
// binds each step to a function, and WIRING picks its arguments. _core/expression.py fills both.
// Steps are expanded by macro, because drivers may not unroll a loop over them.
#ifndef EXPRESSION_GLSL
#define EXPRESSION_GLSL

#include "lib/dtypes.glsl"

const uint MAX_INPUTS = 12, MAX_STEPS = 32;

// The inputs, then each step's result.
Bits registers[MAX_INPUTS + MAX_STEPS];

#define EACH_INPUT(M) M(0) M(1) M(2) M(3) M(4) M(5) M(6) M(7) M(8) M(9) M(10) M(11)
#define EACH_STEP(M) \
  M(0) M(1) M(2) M(3) M(4) M(5) M(6) M(7) M(8) M(9) M(10) M(11) M(12) M(13) M(14) M(15) M(16) M(17) M(18) \
  M(19) M(20) M(21) M(22) M(23) M(24) M(25) M(26) M(27) M(28) M(29) M(30) M(31)

// These take the constant ids from 32 to 76, which leaves those below to the kernel.
layout(constant_id = 32) const uint STEPS = 0;

// An input's size in bytes, and one byte for the register of each of a step's arguments.
#define DECLARE_INPUT(k) layout(constant_id = 33 + k) const uint SIZE##k = 0;
#define DECLARE_STEP(i) \
  layout(constant_id = 45 + i) const uint WIRING##i = 0; \
  EXPORT(step##i) { return a; }
EACH_INPUT(DECLARE_INPUT)
EACH_STEP(DECLARE_STEP)

#define RUN_STEP(i) \
  if (i < STEPS) \
    registers[MAX_INPUTS + i] = \
        step##i(registers[WIRING##i & 0xff], registers[WIRING##i >> 8 & 0xff], registers[WIRING##i >> 16]);

void evaluate() { EACH_STEP(RUN_STEP) }

#endif
