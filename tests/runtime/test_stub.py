"""_native.pyi against the signatures that nanobind records in the real module."""

import ast
import re
from importlib import resources

from vkops._runtime import _native

# The binding takes these as any Python object, or any list, and looks inside them itself.
LOOSER = {
    "HostBuffer": "object",
    "Resources": "object",
    "Sequence[tuple[int, int, bool]]": "object",
    "list[Launch]": "list",
    "list[object]": "list",
}


def signature(function):
    """The types of the parameters, but for self, and then that of the result."""
    parameters = [*function.args.posonlyargs, *function.args.args]
    nodes = [each.annotation for each in parameters if each.arg != "self"] + [function.returns]
    types = [re.sub(r"(\w+\.)+", "", ast.unparse(node)).replace("Set[", "set[") for node in nodes]
    return [LOOSER.get(each, each) for each in types]


def declared(scope):
    members = {}
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            members[node.name] = declared(node)
        elif isinstance(node, ast.FunctionDef):
            members[node.name] = ("read-only" if node.decorator_list else "call", signature(node))
        elif isinstance(node, ast.AnnAssign):
            members[node.target.id] = ("variable", [ast.unparse(node.annotation)])
    return members


def recorded(function):
    ((text, *_),) = function.__nb_signature__
    return signature(ast.parse(f"def f{text[text.index('(') :]}: ...").body[0])


def actual(value):
    if isinstance(value, property):
        return "variable" if value.fset else "read-only", recorded(value.fget)
    if isinstance(value, type) or value is _native:
        return {name: actual(each) for name, each in vars(value).items() if name[0] != "_"}
    return ("call", recorded(value)) if callable(value) else ("variable", [type(value).__name__])


def test_the_stub_declares_exactly_what_the_module_has():
    stub = resources.files("vkops._runtime").joinpath("_native.pyi").read_text("utf-8")
    assert declared(ast.parse(stub)) == actual(_native)


def test_the_package_is_marked_as_typed():
    assert resources.files("vkops").joinpath("py.typed").is_file()
