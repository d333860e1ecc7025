"""Mixed precision: a float32 graph that keeps its tensors narrow where that is safe.

`roles` says what each op needs, `rewriting` puts `steps` between the nodes to match, and `running`
turns what those steps find into OverflowError. "Wide" means float32, and "narrow" float16 or
bfloat16. The same tensors stay wide for both: where float16 lacks the range, as for a sum or a
position, bfloat16 lacks the digits. It has float32's range, so nothing watches it for overflow.
"""
