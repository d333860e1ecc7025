"""Check vkops against the compilers of GPUs that are not at hand. docs/vendors.md describes it."""
