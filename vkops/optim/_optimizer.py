"""What all optimizers share: groups of parameters, the step, and state dicts."""

from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from typing import Any, ClassVar, TypeAlias

from vkops._array import Array
from vkops._autograd.leaves import clear_grads, leaf_of
from vkops._autograd.mode import enable_grad, no_grad
from vkops._public import check_format
from vkops._tracing import Cell
from vkops.optim._group import Check, Group
from vkops.optim._state import State

Params: TypeAlias = Iterable[Array] | Iterable[Mapping[str, Any]]

# Format 1 has no master weights. They then start from the parameters, as in a new optimizer.
_PICKLE_FORMAT = 2


class Optimizer:
    """The base of the optimizers. One of your own defines `step` over `param_groups`.

    If it keeps state, it also extends `state_dict` and `load_state_dict`, which do not know of it.

    Args:
        params: Leaves, or dicts that each have "params" and the settings that differ for those.
        defaults: The settings.

    Attributes:
        defaults: The settings of a new group that gives none of its own.
    """

    _checks: ClassVar[Mapping[str, Check]] = {}
    # The state of every parameter that has any, and what it has only with some settings.
    _state_names: ClassVar[tuple[str, ...]] = ()
    _optional_state_names: ClassVar[tuple[str, ...]] = ()

    def __init__(self, params: Params, defaults: Mapping[str, Any]) -> None:
        name = type(self).__name__
        if isinstance(params, (Array, Mapping)) or not isinstance(params, Iterable):
            raise TypeError(
                f"{name}: params must be an iterable of arrays or of dicts, such as "
                f"module.parameters(), not {type(params).__name__}"
            )
        self.defaults = self._checked(defaults)
        self._groups: list[Group] = []
        self._count = Cell(0)
        self._states: dict[int, State] = {}
        entries: list[Any] = _in_order(name, params)
        if not entries:
            raise ValueError(f"{name}: there are no parameters")
        for group in entries if isinstance(entries[0], Mapping) else [{"params": entries}]:
            self.add_param_group(group)

    @property
    def param_groups(self) -> Sequence[MutableMapping[str, Any]]:
        """Each group's "params" and settings. A new setting takes effect in jitted steps too."""
        return tuple(self._groups[: self._count.get()])

    def add_param_group(self, param_group: Mapping[str, Any]) -> None:
        """Optimize more parameters: "params", and the settings that differ for those."""
        name = type(self).__name__
        if not isinstance(param_group, Mapping) or "params" not in param_group:
            raise TypeError(f"{name}: a group must be a dict that has 'params'")
        settings = {**self.defaults, **param_group}
        given = settings.pop("params")
        params = [given] if isinstance(given, Array) else _in_order(name, given)
        for each in params:
            if not isinstance(each, Array):
                raise TypeError(f"{name}: can optimize only arrays, not {type(each).__name__}")
            if each.requires_grad and leaf_of(each) is None:
                raise ValueError(f"{name}: an array of shape {each.shape} is not a leaf")
        states = {id(each): State(each) for each in params}
        if len(states) < len(params) or not states.keys().isdisjoint(self._states):
            raise ValueError(f"{name}: a parameter is listed twice")
        self._groups.append(Group(params, self._checked(settings), self._checks))
        self._states |= states
        self._count.set(len(self._groups))

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop every parameter's `grad`, or else fill it with zeros."""
        clear_grads((x for group in self.param_groups for x in group["params"]), set_to_none)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters that have a `grad`. Returns what `closure`, called first, gives."""
        with enable_grad():
            loss = None if closure is None else closure()
        with no_grad():
            for group in self._groups[: self._count.get()]:
                pairs = [(self._states[id(x)], x.grad) for x in group["params"]]
                self._update(group, [(state, grad) for state, grad in pairs if grad is not None])
        return loss

    def _update(self, group: Group, work: Sequence[tuple[State, Array]]) -> None:
        """Update some of a group's parameters, each given by its state and its gradient."""
        raise NotImplementedError(f"{type(self).__name__} does not define step")

    def _checked(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The settings in the form in which they are kept; raises if they make no sense."""
        name = type(self).__name__
        if missing := [key for key in self._checks if key not in settings]:
            raise ValueError(f"{name}: the settings lack {', '.join(missing)}")
        checked = {k: check(f"{name}: {k}", settings[k]) for k, check in self._checks.items()}
        return {**settings, **checked}

    def state_dict(self) -> dict[str, Any]:
        """The settings, and the state on the optimizer's own memory, laid out as in PyTorch."""
        numbers = {key: number for number, key in enumerate(self._states)}
        return {
            "state": {numbers[k]: saved for k, s in self._states.items() if (saved := s.saved())},
            "param_groups": [
                group.settings() | {"params": [numbers[id(x)] for x in group["params"]]}
                for group in self._groups
            ],
        }

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Take on saved settings and state, in place. If it raises, nothing has changed."""
        if not isinstance(state_dict, Mapping) or not {"state", "param_groups"} <= set(state_dict):
            raise ValueError("load_state_dict: expected a dict with 'state' and 'param_groups'")
        groups = state_dict["param_groups"]
        given, own = ([len(group["params"]) for group in each] for each in (groups, self._groups))
        if given != own:
            raise ValueError(f"load_state_dict: the groups have {given} parameters, not {own}")
        settings = [self._checked({k: v for k, v in g.items() if k != "params"}) for g in groups]
        ready = []
        numbers = [number for group in groups for number in group["params"]]
        for number, state in zip(numbers, self._states.values(), strict=True):
            saved = state_dict["state"].get(number, {})
            try:
                ready.append(state.prepare(saved, self._state_names, self._optional_state_names))
            except ValueError as error:
                raise ValueError(f"load_state_dict: parameter {number} {error}") from None
        for state, arrays in zip(self._states.values(), ready, strict=True):
            state.load(arrays)
        for group, values in zip(self._groups, settings, strict=True):
            group.update(values)

    def __repr__(self) -> str:
        return "\n  ".join([f"{type(self).__name__}(", *map(repr, self._groups)]) + "\n)"

    def __getstate__(self) -> dict[str, Any]:
        rebuilt = ("_groups", "_count", "_states")
        return {
            "format": _PICKLE_FORMAT,
            "attributes": {k: v for k, v in vars(self).items() if k not in rebuilt},
            "params": [group["params"] for group in self._groups],
            "state_dict": self.state_dict(),
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        check_format("optimizer", saved["format"], _PICKLE_FORMAT)
        vars(self).update(saved["attributes"])
        Optimizer.__init__(self, [{"params": each} for each in saved["params"]], self.defaults)
        self.load_state_dict(saved["state_dict"])


def _in_order(name: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(values, (set, frozenset)):
        raise TypeError(f"{name}: a set has no order by which to save its state; use a list")
    return list(values)
