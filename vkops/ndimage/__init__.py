"""Image filters, morphology and measurements, with the signatures and results of scipy.ndimage."""

from vkops._public import publish as _publish
from vkops.ndimage._binary import *
from vkops.ndimage._grey import *
from vkops.ndimage._interpolation import *
from vkops.ndimage._linear import *
from vkops.ndimage._measurements import *
from vkops.ndimage._objects import *
from vkops.ndimage._ranks import *
from vkops.ndimage._regions import *
from vkops.ndimage._selection import *
from vkops.ndimage._splines import *
from vkops.ndimage._structures import *
from vkops.ndimage._watershed import *

_publish(globals())
