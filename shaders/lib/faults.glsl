// How a kernel reports an index out of range. The next read-back raises it as IndexError.
#ifndef FAULTS_GLSL
#define FAULTS_GLSL

#include "lib/prelude.glsl"

// Put one in the push constants; the loader fills it in.
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Faults { uvec4 record; };

// `index` is a uvec2, the low and the high word of a signed 64-bit value. Skip the access after this.
#define report_bad_index(faults, index, axis_size) faults.record = uvec4(index, axis_size, 1)

#endif
