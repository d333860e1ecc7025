"""Iterative solvers and eigensolvers, with the signatures and results of scipy.sparse.linalg."""

from vkops._public import publish as _publish
from vkops.sparse.linalg._conjugate import *
from vkops.sparse.linalg._eigen import *
from vkops.sparse.linalg._gmres import *
from vkops.sparse.linalg._lsqr import *
from vkops.sparse.linalg._minres import *
from vkops.sparse.linalg._norm import *
from vkops.sparse.linalg._operators import *

_publish(globals())
