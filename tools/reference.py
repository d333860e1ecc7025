"""An extension of Griffe, which reads the source for the API reference in docs/reference/."""

from typing import Any

import griffe


class PublicNames(griffe.Extension):
    """A package that has no `__all__` exports all that it imports without an underscore."""

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        for package in (pkg, pkg["ndimage"], pkg["sparse"]):
            package.exports = [name for name in package.members if not name.startswith("_")]
