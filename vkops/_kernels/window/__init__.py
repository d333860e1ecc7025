"""What the kernels that slide a window share.

`geometry`, `boundary`, `axes` and `elements` describe the windows and their arrays. There are three
ways to visit them: `gather` a box for each result, `sweep` a tile of windows in registers, or
`stage` a tile's cells in shared memory.
"""
