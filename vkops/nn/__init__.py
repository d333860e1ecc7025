"""Neural networks, with PyTorch's names, argument order and NCHW layout."""

from vkops.nn import functional, utils
from vkops.nn._containers import ModuleDict, ModuleList, Sequential
from vkops.nn._files import load_file, save_file
from vkops.nn._module import Module
from vkops.nn._parameter import Parameter
from vkops.nn._random import manual_seed

__all__ = [
    "Module",
    "ModuleDict",
    "ModuleList",
    "Parameter",
    "Sequential",
    "functional",
    "load_file",
    "manual_seed",
    "save_file",
    "utils",
]
