"""Special functions, as in scipy.special."""

from vkops._public import publish as _publish
from vkops.special._gamma import *

_publish(globals())
