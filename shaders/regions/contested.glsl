// A word that other invocations write meanwhile is read and written by relaxed atomics: a plain access would be a
// data race. PLAIN_ACCESS is for a driver on which that only risks a stale value; see the device profile.
#ifndef REGIONS_CONTESTED_GLSL
#define REGIONS_CONTESTED_GLSL

#extension GL_KHR_memory_scope_semantics : require

layout(constant_id = 0) const bool PLAIN_ACCESS = false;
#define RELAXED gl_ScopeDevice, gl_StorageSemanticsNone, gl_SemanticsRelaxed
#define load_contested(word) (PLAIN_ACCESS ? word : atomicLoad(word, RELAXED))
#define store_contested(word, value) \
  if (PLAIN_ACCESS) word = value; \
  else atomicStore(word, value, RELAXED)

#endif
