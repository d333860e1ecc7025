// What every kernel starts with: extensions, array pointers, and its place in the grid.
#ifndef PRELUDE_GLSL
#define PRELUDE_GLSL

#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#ifdef INT64
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#endif

// The address of an array's first element. The runtime places barriers by whether a pointer in the
// push constants is `readonly`, so a kernel never writes through a Source.
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Source { uint words[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Target { uint words[]; };

// Lavapipe 26 makes a load whose address is the same for all invocations even when none of them is active, and it
// runs a loop's body once more with none, as it may a short branch (`visit_load_global`, `visit_loop` and `visit_if`
// in Mesa's lp_bld_nir_soa.c). So a condition does not guard such a load: clamp its index.

// Launches are one-dimensional, and the launcher folds long ones into two dimensions. That can add a
// few workgroups past the last, so every kernel checks its index against a count.
#define WORKGROUP_INDEX (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x)
#define INVOCATION_INDEX (WORKGROUP_INDEX * gl_WorkGroupSize.x + gl_LocalInvocationID.x)

// Over the neighbouring elements that an invocation takes at once, and over those that it has in flight.
// A kernel that uses one of these defines its constant.
#define EACH_LANE [[unroll]] for (uint lane = 0; lane < LANES; lane++)
#define EACH_ITEM [[unroll]] for (uint item = 0; item < ITEMS; item++)

#endif
