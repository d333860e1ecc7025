"""The elementwise kernel, and the primitives that are one expression of their operands."""
