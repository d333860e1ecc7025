"""GPU arrays with NumPy's semantics, on every vendor's GPU, through Vulkan.

Each module imported with `*` lists its public names in `__all__`.
"""

import importlib as _importlib
import typing as _typing

from vkops import _array as _array
from vkops import _autograd as _autograd
from vkops import _ops as _ops
from vkops._array import Array as Array
from vkops._array.iterators import *
from vkops._array.pickling import _unpickle as _unpickle
from vkops._autograd import *
from vkops._default_dtype import *
from vkops._errors import DeviceError as DeviceError
from vkops._errors import FeatureError as FeatureError
from vkops._errors import TraceError as TraceError
from vkops._jit import *
from vkops._ops.attributes import *
from vkops._ops.bits import *
from vkops._ops.constants import *
from vkops._ops.convolution import *
from vkops._ops.creation import *
from vkops._ops.data_types import *
from vkops._ops.editing import *
from vkops._ops.einsum import *
from vkops._ops.elementwise.arithmetic import *
from vkops._ops.elementwise.bitwise import *
from vkops._ops.elementwise.choice import *
from vkops._ops.elementwise.comparison import *
from vkops._ops.elementwise.division import *
from vkops._ops.elementwise.exponentials import *
from vkops._ops.elementwise.representation import *
from vkops._ops.elementwise.rounding import *
from vkops._ops.elementwise.trigonometry import *
from vkops._ops.files import *
from vkops._ops.functional import *
from vkops._ops.grids import *
from vkops._ops.host_objects import *
from vkops._ops.hosting import *
from vkops._ops.indexing.choosing import *
from vkops._ops.indexing.counting import *
from vkops._ops.indexing.flat import *
from vkops._ops.indexing.functions import *
from vkops._ops.indexing.masks import *
from vkops._ops.inspection import *
from vkops._ops.interpolation import *
from vkops._ops.joining import *
from vkops._ops.linear_algebra import *
from vkops._ops.manipulation import *
from vkops._ops.matrices import *
from vkops._ops.padding import *
from vkops._ops.polynomials import *
from vkops._ops.ranges import *
from vkops._ops.repeating import *
from vkops._ops.scalar_types import *
from vkops._ops.selection import *
from vkops._ops.set_algebra import *
from vkops._ops.sets import *
from vkops._ops.sorting import *
from vkops._ops.special import *
from vkops._ops.statistics.correlation import *
from vkops._ops.statistics.cumulative import *
from vkops._ops.statistics.differences import *
from vkops._ops.statistics.histograms import *
from vkops._ops.statistics.moments import *
from vkops._ops.statistics.nans import *
from vkops._ops.statistics.order import *
from vkops._ops.statistics.reductions import *
from vkops._ops.ufuncs import *
from vkops._ops.windows import *
from vkops._profile import *
from vkops._public import missing as _missing
from vkops._public import publish as _publish
from vkops._runtime.device import *
from vkops._runtime.device import _unpickle_device as _unpickle_device
from vkops._user_kernel import *

ndarray = Array
__version__ = "0.1.0"
_publish(globals())

# Imported on first use, to keep start-up short.
_SUBMODULES = (
    "fft",
    "lib",
    "linalg",
    "morphology",
    "ndimage",
    "nn",
    "onnx",
    "optim",
    "packed",
    "random",
    "signal",
    "sparse",
    "special",
    "testing",
    "typing",
)

if _typing.TYPE_CHECKING:
    from vkops import fft as fft
    from vkops import lib as lib
    from vkops import linalg as linalg
    from vkops import morphology as morphology
    from vkops import ndimage as ndimage
    from vkops import nn as nn
    from vkops import onnx as onnx
    from vkops import optim as optim
    from vkops import packed as packed
    from vkops import random as random
    from vkops import signal as signal
    from vkops import sparse as sparse
    from vkops import special as special
    from vkops import testing as testing
    from vkops import typing as typing
else:
    # As NumPy's does, `from vkops import *` brings these modules too.
    __all__ = [*(name for name in dir() if name[0] != "_"), "fft", "lib", "linalg", "random"]

    def __getattr__(name: str) -> object:
        if name not in _SUBMODULES:
            raise _missing(__name__, name)
        return _importlib.import_module(f"vkops.{name}")
