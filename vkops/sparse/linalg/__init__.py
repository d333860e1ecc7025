"""Iterative solvers and eigensolvers, with the signatures and results of scipy.sparse.linalg."""

from vkops._public import publish as _publish
from vkops.sparse.linalg._operators import *

_publish(globals())
