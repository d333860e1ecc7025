"""A plan: the memory and the launches that a primitive lowers to, with no addresses in it yet."""

import operator
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from vkops._dtypes import DType
from vkops._layout import Shape, View, contiguous
from vkops._runtime import _native
from vkops._runtime.device import Device
from vkops._runtime.kernel import Shader, builtin_shader, variant
from vkops._runtime.launch import SECTOR, Launch, grid_of
from vkops._runtime.pipelines import await_pipelines

# The slot of a result that has no memory yet.
FRESH = -1
# A kernel that states no work spends this many times as long on memory as on arithmetic.
BYTES_PER_ARITHMETIC = 8
# GPUs build 64-bit integer arithmetic from so many 32-bit instructions.
INT64_COST = 3


def fresh(shape: Shape, dtype: DType, order: Sequence[int] | None = None) -> View:
    """What `infer` gives for a result in new memory. `order` is as for `contiguous`."""
    return contiguous(shape, dtype, order).in_slot(FRESH)


class Plan:
    """What a lowering builds. Its first slots are the operands; `empty` adds more."""

    def __init__(self, device: Device, operands: int) -> None:
        self.device = device
        self.operands = operands
        self.sizes: list[int] = []
        self.launches: list[Launch] = []

    def empty(self, shape: Shape, dtype: DType, order: Sequence[int] | None = None) -> View:
        """New memory. Unless it is a result, it lives from its first launch to its last."""
        return self.allocate(contiguous(shape, dtype, order))

    def allocate(self, view: View) -> View:
        """New memory for a view that `fresh` gave, or for one that is a permutation of such."""
        self.device._require_dtype(view.dtype)
        self.sizes.append(view.size * view.dtype.itemsize)
        return view.in_slot(self.operands + len(self.sizes) - 1)

    def launch(
        self,
        shader: str | Shader,
        groups: int,
        /,
        *,
        tags: Collection[str] = (),
        links: Mapping[str, str] | None = None,
        subgroup_size: int = 0,
        work: int = 0,
        float64_work: int | None = None,
        traffic: int | None = None,
        accesses: int | None = None,
        ends_early: bool = False,
        repeats: int = 1,
        **fields: Any,
    ) -> None:
        """Run `groups` workgroups of a shader; none does nothing.

        Args:
            shader: Its path under shaders/, without the suffix.
            groups: Any number; the launcher lays them out in a grid, or in pieces.
            tags: The features and variants that pick one of the shader's builds.
            links: For each hook, the function to call in its place.
            subgroup_size: The size to ask for, where the device lets one choose.
            work: Its arithmetic, as the bytes of memory traffic that take as long in float32.
                The launcher splits a launch by this, weighted by dtype, and by its traffic.
                Neither may be far too high, for a launch that ends early raises the budget.
            float64_work: In a float64 build, the part of `work` that is on doubles, if not all.
            traffic: The bytes that it moves, if they are not about those of its views.
            accesses: The most elements that it reads and writes, if it may skip most of a view.
            ends_early: Whether `work` is the worst case, and some data takes far less.
            repeats: How many times it runs in a row, for a kernel that resumes its own work.
            **fields: Specialization constants and push constants by name; see `Launch`.
        """
        if groups == 0 or repeats == 0:
            return
        if isinstance(shader, str):
            shader = builtin_shader(variant(shader, tags))
        interface = shader.interface
        constants = {name: fields.pop(name) for name in interface.constants.keys() & fields.keys()}
        constants = shader.fitted(self.device) | constants
        pipeline = shader.pipeline(self.device, constants, links or {}, subgroup_size)
        launch = Launch(pipeline, grid_of(groups), interface.push, fields, divisible=True)
        traffic = launch.work if traffic is None else traffic
        if accesses is not None:
            traffic = min(traffic, accesses * SECTOR)
        unstated = traffic // BYTES_PER_ARITHMETIC
        on_doubles = (work if float64_work is None else float64_work) or unstated
        work = work or unstated
        launch.work = max(traffic, work * INT64_COST if "int64" in tags else work)
        launch.float64_work = on_doubles if "float64" in tags else 0
        launch.ends_early, launch.repeats = ends_early, operator.index(repeats)
        self.launches.append(launch)

    def compile(self, results: Sequence[int]) -> _native.Program:
        """The program that runs the launches and returns the memory of the slots in `results`."""
        if unmade := [each.pipeline for each in self.launches if not each.pipeline.ready]:
            await_pipelines(self.device, unmade)
        return self.device._handle.program(self.operands, self.sizes, results, self.launches)
