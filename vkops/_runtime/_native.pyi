from collections.abc import Sequence

from typing_extensions import Buffer as HostBuffer

from vkops._runtime.launch import Launch

PUSH_BYTES: int

def list_adapters(get_proc_address: int, validate: bool, /) -> list[Adapter]: ...
def mark_forked() -> None: ...
def inject_fault(function: str, result: int, times: int, /) -> None: ...

class Adapter:
    name: str
    kind: str
    driver: str
    api_version: int
    missing: list[str]
    features: set[str]
    limits: dict[str, int]
    matrix_tiles: dict[str, list[tuple[int, int, int]]]
    def open(self, features: set[str], memory_limit: int, poison: bool, /) -> Device: ...

class Buffer:
    size: int
    # Grows with each program that writes to it.
    version: int
    # A program that would write to it raises ValueError.
    read_only: bool

class Pipeline:
    name: str

class Program:
    # Two values for each operand: a Buffer and a base in bytes, or a NumPy scalar and 0.
    def run(self, operands: list[object], /) -> list[Buffer]: ...

class Device:
    def allocate(self, nbytes: int, /) -> Buffer: ...
    def upload(self, buffer: Buffer, offset: int, source: HostBuffer, /) -> None: ...
    def download(self, buffer: Buffer, offset: int, target: HostBuffer, /) -> None: ...
    def pipeline(
        self, name: str, spirv: HostBuffer, constants: Sequence[int], subgroup_size: int, /
    ) -> Pipeline: ...
    def program(
        self, operands: int, sizes: Sequence[int], results: Sequence[int], launches: list[Launch], /
    ) -> Program: ...
    def synchronize(self) -> None: ...
    def empty_cache(self) -> None: ...
    def memory_stats(self) -> dict[str, int]: ...
    def reset_peak(self) -> None: ...
    def set_profiling(self, on: bool, /) -> None: ...
    # (kernel, start, end), in nanoseconds, of the launches that have finished.
    def take_timings(self) -> list[tuple[str, int, int]]: ...

class Hazards:
    # Each access is (begin, end, is a write).
    def needs_barrier(self, accesses: Sequence[tuple[int, int, bool]], /) -> bool: ...
