// How a kernel reports an error. The next read-back of the thread that queued the kernel raises it.
#ifndef FAULTS_GLSL
#define FAULTS_GLSL

#include "lib/prelude.glsl"

// Put one in the push constants; the runtime gives each launch its own.
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Faults { uvec4 record; };

// IndexError. `index` is a uvec2, the low and the high word of a signed 64-bit value. Skip the access after this.
#define report_bad_index(faults, index, axis_size) faults.record = uvec4(index, axis_size, 1)

// OverflowError.
#define report_overflow(faults) faults.record = uvec4(0, 0, 0, 2)

// ValueError.
#define report_invalid(faults) faults.record = uvec4(0, 0, 0, 3)

// NumPy's LinAlgError.
#define report_linalg(faults) faults.record = uvec4(0, 0, 0, 4)

#endif
