// The workgroup of a kernel that has no reason for a size of its own. Vulkan promises only 128 invocations,
// and a device with fewer than 256 gets those: see `Shader.fitted` in _runtime/kernel.py.
#ifndef WORKGROUP_GLSL
#define WORKGROUP_GLSL

// Its id is past those of every kernel.
layout(constant_id = 80) const uint WORKGROUP = 256;
layout(local_size_x_id = 80) in;

#endif
