#version 460
// Reports an overflow, an invalid value or a LinAlgError, if one bool is true. One invocation does it.

#extension GL_GOOGLE_include_directive : require
#include "lib/faults.glsl"
#include "lib/storage.glsl"

layout(local_size_x = 1) in;
layout(constant_id = 0) const bool INVALID = false;
layout(constant_id = 1) const bool LINALG = false;

layout(push_constant) uniform Push {
  Source failed;
  Target result; // not touched: as an output, it is what the runtime takes a report to spoil
  Faults faults;
} p;

void main() {
  if (load(p.failed, 0, 1).x == 0)
    return;
  if (LINALG)
    report_linalg(p.faults);
  else if (INVALID)
    report_invalid(p.faults);
  else
    report_overflow(p.faults);
}
