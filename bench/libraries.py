"""The libraries under test: how each takes an array and waits for its work.

`torch`, `cupy` and `webgpu`, which is ONNX Runtime's WebGPU provider, are None where they are not
installed.
"""

import importlib
import importlib.metadata
import importlib.util
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import vkops as vk


def _optional(name: str) -> Any:
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


torch = _optional("torch")
cupy = _optional("cupy")
webgpu = _optional("onnxruntime_ep_webgpu")


class Library(NamedTuple):
    version: str
    upload: Callable[[Any], Any]
    wait: Callable[[], Any]
    free: Callable[[], Any] = lambda: None
    # The most bytes of device memory in use since the last call.
    take_peak: Callable[[], int] | None = None


def _our_peak() -> int:
    peak = vk.memory_stats()["peak_in_use"]
    vk.reset_peak_memory_stats()
    return peak


def _torch_peak() -> int:
    peak: int = torch.cuda.max_memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    return peak


def available() -> dict[str, Library]:
    """vkops and NumPy, and the peers that are installed and have a device."""
    libraries = {
        "vkops": Library(vk.__version__, vk.asarray, vk.synchronize, vk.empty_cache, _our_peak),
        "numpy": Library(np.__version__, np.asarray, lambda: None),
    }
    if torch and torch.cuda.is_available():
        torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
        libraries["torch"] = Library(
            torch.__version__,
            lambda a: torch.from_numpy(a).cuda(),
            torch.cuda.synchronize,
            torch.cuda.empty_cache,
            _torch_peak,
        )
    if cupy and cupy.is_available():
        libraries["cupy"] = Library(
            cupy.__version__,
            cupy.asarray,
            cupy.cuda.runtime.deviceSynchronize,
            cupy.get_default_memory_pool().free_all_blocks,
        )
    if webgpu:
        version = importlib.metadata.version("onnxruntime-ep-webgpu")
        libraries["webgpu"] = Library(version, np.asarray, lambda: None)
    return libraries
