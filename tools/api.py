"""Rewrite tests/data/api.txt, the snapshot of every public name, signature and flag."""

import argparse
import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import vkops
from vkops._cli import make_parser

SNAPSHOT = Path(__file__).parent.parent / "tests/data/api.txt"
# Only vkops makes these, so their constructors are private.
NOT_CONSTRUCTED = {"Device", "Model", "ModelMetadata", "NodeArg", "Profile", "flatiter", "ufunc"}
# Special methods that serve Python's own machinery, and that its versions add to classes.
_PLUMBING = re.compile(
    r"__(annotate.*|del|delattr|dir|getattr.*|getnewargs|[gs]etstate|init.*|new|reduce.*|replace"
    r"|repr|setattr)__"
)


def public_names(module: ModuleType) -> list[str]:
    """Its `__all__`, or else the names without an underscore and the Array API's own."""
    names = [name for name in vars(module) if name[0] != "_" or name.startswith("__array_")]
    lazy = getattr(module, "_SUBMODULES", ())
    return sorted({*(names if module is vkops else getattr(module, "__all__", names)), *lazy})


def is_foreign(value: Any) -> bool:
    """Whether it is NumPy's own module, class or function, which NumPy describes."""
    home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
    return (home or "").partition(".")[0] in ("numpy", "ml_dtypes", "typing", "types")


def exports(module: ModuleType = vkops) -> Iterator[tuple[str, Any]]:
    """Each public path, with what it names, unless that is NumPy's."""
    for name in public_names(module):
        path, value = f"{module.__name__}.{name}", getattr(module, name)
        if is_foreign(value):
            continue
        if inspect.ismodule(value):
            yield from exports(importlib.import_module(path))
        else:
            yield path, value


def _signature(function: Any) -> str:
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature(bare))


def _describe_class(path: str, cls: Any, classes: dict[type, str]) -> Iterator[str]:
    """The class, and the members that it does not take from a public or a foreign class."""
    bases = [
        each for each in cls.__mro__[1:-1] if each in classes or "vkops" not in each.__module__
    ]
    nearest = [base for base in bases if not any(base in other.__mro__[1:] for other in bases)]
    parents = ", ".join(classes.get(base, base.__name__) for base in nearest)
    constructor = cls.__new__ if issubclass(cls, tuple) else cls.__init__
    yield f"class {path}({parents})"
    if inspect.isfunction(constructor) and cls.__name__ not in NOT_CONSTRUCTED:
        yield f"{path}.{constructor.__name__}{_signature(constructor)}"
    inherited = {each for base in bases for each in base.__mro__}
    names = {name for each in cls.__mro__[:-1] if each not in inherited for name in vars(each)}
    names.update(inspect.get_annotations(cls))
    names.update(re.findall(r"^ +(\w+): ", (cls.__doc__ or "").partition("Attributes:")[2], re.M))
    for name in sorted(names):
        member = inspect.getattr_static(cls, name, None)
        if name[0] != "_" or name == "__call__":
            yield f"{path}.{name}{_signature(member) if inspect.isfunction(member) else ''}"
        elif name.endswith("__") and inspect.isfunction(member) and not _PLUMBING.fullmatch(name):
            yield f"{path}.{name}"


def _describe_commands(parser: argparse.ArgumentParser) -> Iterator[str]:
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield command.prog
                yield from _describe_commands(command)
        elif action.dest != "help":
            facts = {key: getattr(action, key) for key in ("nargs", "choices", "default")}
            given = [f"{key}={value!r}" for key, value in facts.items() if value]
            yield " ".join([parser.prog, *(action.option_strings or [action.dest]), *given])


def describe() -> list[str]:
    """The public API, as one line for each name."""
    found = dict(exports())
    # A class goes by the first of its names.
    classes = {value: path for path, value in reversed(found.items()) if inspect.isclass(value)}
    lines: list[str] = []
    for path, value in found.items():
        if inspect.isclass(value) and classes[value] != path:
            lines.append(f"{path} is {classes[value]}")
        elif inspect.isclass(value):
            lines += _describe_class(path, value, classes)
        else:
            lines.append(path + _signature(value) if callable(value) else path)
    lines += [
        f"vkops.{name} from NumPy"
        for name in public_names(vkops)
        if is_foreign(getattr(vkops, name))
    ]
    return [*lines, *_describe_commands(make_parser())]


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join([*describe(), ""]), "utf-8")
