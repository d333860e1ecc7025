"""Linear algebra: numpy.linalg, and the solvers of scipy.linalg."""

from numpy.linalg import LinAlgError as LinAlgError

from vkops._public import publish as _publish
from vkops.linalg._cholesky import *
from vkops.linalg._eig import *
from vkops.linalg._eigh import *
from vkops.linalg._exponential import *
from vkops.linalg._least_squares import *
from vkops.linalg._lu import *
from vkops.linalg._norms import *
from vkops.linalg._products import *
from vkops.linalg._qr import *
from vkops.linalg._svd import *
from vkops.linalg._triangular import *

_publish(globals())
