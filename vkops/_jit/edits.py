"""What a function changed in the lists, dicts and dataclasses among its arguments.

The function is handed copies of them, so each call makes the same changes in the caller's own.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from vkops._tree import containers_in, parts_of


class Edit(NamedTuple):
    """The changes to one container, which goes by its place in a walk of the arguments."""

    place: int
    assigned: dict[Any, Any]
    removed: list[Any]


class Contents:
    """What the containers in a tree hold now."""

    def __init__(self, tree: Any) -> None:
        self._containers = [(each, _items(each)) for each in containers_in(tree)]

    def edits(self) -> list[Edit]:
        """What has changed since."""
        edits = []
        for place, (container, old) in enumerate(self._containers):
            new = _items(container)
            assigned = {key: x for key, x in new.items() if key not in old or old[key] is not x}
            removed = [key for key in reversed(old) if key not in new]
            kept = [key for key in old if key in new]
            if isinstance(container, dict) and kept != [*new][: len(kept)]:
                assigned, removed = new, [*old]
            if assigned or removed:
                edits.append(Edit(place, assigned, removed))
        return edits


def apply_edits(tree: Any, edits: Sequence[Edit]) -> None:
    """Make the changes in a tree of the structure that the `Contents` had."""
    containers = list(containers_in(tree))
    for place, assigned, removed in edits:
        container = containers[place]
        for key in removed:
            if isinstance(container, (list, dict)):
                del container[key]
            else:
                object.__delattr__(container, key)
        for key, value in assigned.items():
            if isinstance(container, list):
                container[key : key + 1] = [value]
            elif isinstance(container, dict):
                container[key] = value
            else:
                object.__setattr__(container, key, value)


def _items(container: Any) -> dict[Any, Any]:
    names, children = parts_of(container) or ((), ())
    return dict(enumerate(children) if names is None else zip(names, children, strict=True))
