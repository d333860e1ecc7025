"""The VKOPS_* environment variables. They are read when the devices are first listed."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from vkops._runtime.disk_cache import DiskCache, default_folder

OPTIONAL_FEATURES = frozenset(
    {
        *("int8", "int16", "int64", "float16", "float64", "int64_atomics", "float32_atomics"),
        *("float32_specials", "float64_specials"),
        *("float16_subnormals", "float32_subnormals", "float64_subnormals"),
        *("subgroup_vote", "subgroup_arithmetic", "subgroup_ballot", "subgroup_shuffle"),
        *("subgroup_size_control", "cooperative_matrix_khr", "cooperative_matrix_nv"),
        *("cooperative_matrix_bfloat16", "memory_model", "scalar_layout"),
        *("timestamps", "unified_memory"),
    }
)
_NO_LIMIT = 2**63
# The limits that can be lowered, and the least that Vulkan allows a device for each.
LOWEST_LIMITS = {"workgroup_size": 128, "shared_memory": 16384}


class Settings(NamedTuple):
    device: str
    disabled: frozenset[str]
    debug: frozenset[str]
    memory_limit: int
    limits: Mapping[str, int]
    cache: DiskCache | None


def read_settings() -> Settings:
    disabled = _words("VKOPS_DISABLE", {"all", *OPTIONAL_FEATURES})
    limit = os.environ.get("VKOPS_MEMORY_LIMIT", "").strip()
    if limit and not limit.isdecimal():
        raise ValueError(f"VKOPS_MEMORY_LIMIT must be a whole number of bytes, not {limit!r}")
    return Settings(
        device=os.environ.get("VKOPS_DEVICE", "").strip(),
        disabled=OPTIONAL_FEATURES if "all" in disabled else disabled,
        debug=_words("VKOPS_DEBUG", {"poison", "split", "unordered", "validate"}),
        memory_limit=min(int(limit), _NO_LIMIT) if limit else _NO_LIMIT,
        limits=_limits(os.environ.get("VKOPS_LIMITS", "")),
        cache=_cache(os.environ.get("VKOPS_CACHE", "").strip()),
    )


def _limits(choice: str) -> dict[str, int]:
    limits = {}
    for entry in choice.replace(",", " ").lower().split():
        name, _, value = entry.partition("=")
        if name not in LOWEST_LIMITS or not value.isdecimal() or int(value) < LOWEST_LIMITS[name]:
            lowest = " or ".join(f"{each}={least}" for each, least in LOWEST_LIMITS.items())
            raise ValueError(f"VKOPS_LIMITS: expected {lowest}, or a higher number, not {entry!r}")
        limits[name] = int(value)
    return limits


def _cache(choice: str) -> DiskCache | None:
    if choice == "0":
        return None
    try:
        folder = Path(os.path.expanduser(choice)).absolute() if choice else default_folder()
    except OSError:  # the working directory is gone
        return None
    return DiskCache(folder / "pipelines") if folder else None


def _words(variable: str, known: Collection[str]) -> frozenset[str]:
    words = frozenset(os.environ.get(variable, "").replace(",", " ").lower().split())
    if unknown := words.difference(known):
        choices = ", ".join(sorted(known))
        raise ValueError(f"{variable}: unknown {', '.join(sorted(unknown))}; choose from {choices}")
    return words
