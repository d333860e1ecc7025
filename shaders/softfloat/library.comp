// Soft-float: IEEE 754 doubles in 64-bit integers, for devices without Float64. It is never launched.
// _runtime/softfloat/ turns a module's instructions on doubles into calls of these functions.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_vote : require
#include "softfloat/arithmetic.glsl"
#include "softfloat/comparison.glsl"
#include "softfloat/conversions.glsl"
#include "softfloat/rounding.glsl"
#include "softfloat/subgroups.glsl"

void main() {}
