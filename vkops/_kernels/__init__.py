"""Each family's primitives, with their shape functions, gradient rules and lowerings.

The folders mirror those of shaders/.
"""
