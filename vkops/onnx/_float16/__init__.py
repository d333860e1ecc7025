"""Mixed precision: a float32 graph that keeps its tensors as float16 where that is safe.

`roles` says what each op needs, `rewriting` puts `steps` between the nodes to match, and `running`
turns what those steps find into OverflowError. "Wide" means float32, and "narrow" float16.
"""
