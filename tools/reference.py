"""An extension of Griffe, which reads the source for the API reference in docs/reference/."""

import copy
from collections.abc import Iterator
from typing import Any

import griffe


def _functions(module: griffe.Module) -> Iterator[griffe.Function]:
    for member in module.members.values():
        if isinstance(member, griffe.Module):
            yield from _functions(member)
        elif isinstance(member, griffe.Function):
            yield member


class Ufuncs(griffe.Extension):
    """A ufunc has the parameters of a call, and not those of the function that declares it."""

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        calling = pkg["_ops.ufuncs.calling"]
        for function in _functions(pkg["_ops"]):
            kind = "".join(each.callable_path for each in function.decorators).rpartition(".")[2]
            if not kind.endswith("_ufunc"):
                continue
            model = calling["generalized" if kind == "generalized_ufunc" else "elementwise"]
            operands = [
                griffe.Parameter(
                    name, annotation="ArrayLike", kind=griffe.ParameterKind.positional_only
                )
                for name in (["x"] if kind == "unary_ufunc" else ["x1", "x2"])
            ]
            options = map(copy.copy, list(model.parameters)[2:])
            function.parameters = griffe.Parameters(*operands, *options)
            function.returns = "tuple[Array, Array]" if str(function.returns) == "Ops" else "Array"
            function.decorators = []
            function.labels.add("ufunc")


class RandomFunctions(griffe.Extension):
    """A function of `vkops.random` is described by the method of `RandomState` that it calls."""

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        module = pkg["random"]
        for name, member in list(module.members.items()):
            call = member.value if isinstance(member, griffe.Attribute) else None
            if isinstance(call, griffe.ExprCall) and str(call.function) == "_function_of":
                method = module[str(call.arguments[0])]
                function = griffe.Function(
                    name,
                    parameters=griffe.Parameters(*map(copy.copy, list(method.parameters)[1:])),
                    returns=method.returns,
                    docstring=copy.copy(method.docstring),
                )
                module.set_member(name, function)


class PublicNames(griffe.Extension):
    """A package that has no `__all__` exports all that it imports without an underscore."""

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        names = "fft", "linalg", "ndimage", "signal", "sparse", "sparse.linalg", "special"
        for package in (pkg, *(pkg[name] for name in names)):
            package.exports = [name for name in package.members if not name.startswith("_")]
