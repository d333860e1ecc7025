"""Pipelines: native threads make them while lowering goes on, and a program then waits for all."""

import weakref
from collections.abc import Iterable

from vkops._runtime import _native
from vkops._runtime.device import Device
from vkops._runtime.disk_cache import key_of
from vkops._runtime.progress import Progress

# Between two of these waits, Ctrl-C is noticed and progress is shown.
_SLICE_SECONDS = 0.05
# A driver that has nothing to save gives only Vulkan's header.
HEADER_BYTES = 32

# Where the disk cache keeps each pipeline.
_keys: weakref.WeakKeyDictionary[_native.Pipeline, str] = weakref.WeakKeyDictionary()


def start_pipeline(
    device: Device, name: str, code: bytes, constants: tuple[int, ...], subgroup_size: int
) -> _native.Pipeline:
    """A pipeline that launches may name at once, but that needs `await_pipelines` to run."""
    cache = device._settings.cache
    if cache is None:
        return device._handle.start_pipeline(name, code, constants, subgroup_size, b"")
    context = device._adapter.cache_id, sorted(device.features), constants, subgroup_size
    key = key_of(repr(context).encode(), code)
    saved = cache.load(key)
    pipeline = device._handle.start_pipeline(name, code, constants, subgroup_size, saved)
    _keys[pipeline] = key
    return pipeline


def await_pipelines(device: Device, pipelines: Iterable[_native.Pipeline]) -> None:
    """Wait until these are made. After an error or Ctrl-C, those not yet begun are put off."""
    handle, waiting = device._handle, list(dict.fromkeys(pipelines))
    try:
        with Progress("vkops: compiling pipelines", len(waiting)) as progress:
            while waiting:
                handle.await_pipeline(waiting[0], _SLICE_SECONDS)
                made = {each for each in waiting if handle.await_pipeline(each, 0)}
                waiting = [each for each in waiting if each not in made]
                for pipeline in made:
                    _save(device, pipeline)
                progress.update(len(waiting))
    finally:
        for pipeline in waiting:
            pipeline.abandon()


def _save(device: Device, pipeline: _native.Pipeline) -> None:
    cache, data = device._settings.cache, pipeline.take_cache()
    if cache and len(data) > HEADER_BYTES:
        cache.store(_keys[pipeline], data)
