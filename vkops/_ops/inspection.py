"""Inspection: what the namespace and its devices support."""

from typing import Any

from vkops import _dtypes
from vkops._array.core import API_VERSIONS
from vkops._default_dtype import rule_of
from vkops._dtypes import DType
from vkops._layout import MAX_RANK
from vkops._ops.data_types import isdtype
from vkops._runtime.device import Device, DeviceLike, as_device, default_device, devices

__all__ = ["__array_api_version__", "__array_namespace_info__"]

__array_api_version__ = API_VERSIONS[-1]


class Info:
    """The Array API's inspection namespace."""

    def capabilities(self) -> dict[str, Any]:
        """The optional behaviours that vkops has."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        """The device that new arrays go to."""
        return default_device()

    def devices(self) -> tuple[Device, ...]:
        """The usable devices, best first."""
        return tuple(devices())

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        """The dtypes that Python numbers and indices get on a device."""
        rule = rule_of(as_device(device))
        return {
            "real floating": rule.real,
            "complex floating": rule.of_number(complex),
            "integral": rule.integer,
            "indexing": rule.integer,
        }

    def dtypes(
        self, *, device: DeviceLike = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes that a device has, by name. It has no 16-bit floats."""
        features = as_device(device)._usable
        return {
            name: dtype
            for dtype, name in _dtypes.NAMES.items()
            if not _dtypes.is_narrow(dtype)
            and _dtypes.features_of(dtype) <= features
            and (kind is None or isdtype(dtype, kind))
        }


def __array_namespace_info__() -> Info:
    """An object that tells the capabilities, the devices and the dtypes."""
    return Info()
