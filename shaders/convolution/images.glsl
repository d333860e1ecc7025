// A convolution's source, and the windows over it. _kernels/convolution/geometry.py fills this in.
#ifndef CONVOLUTION_IMAGES_GLSL
#define CONVOLUTION_IMAGES_GLSL

#include "lib/indexing.glsl"
#include "window/phases.glsl"

layout(constant_id = 1) const uint SOURCE_SIZE = 4;
const uint SUM_SIZE = SOURCE_SIZE < 4 ? 4 : SOURCE_SIZE;

// It shapes no loop of the tiled kernels, but as a push constant it would cost them up to 8 % of their speed.
FOR_AXES(uvec3, STRIDE, 95, 1);

// Strides count elements, and are not negative.
struct Images {
  uvec3 size;
  uint image_stride;
  uvec3 strides;
  uint channel_stride;
};

#endif
