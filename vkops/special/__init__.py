"""Special functions, as in scipy.special."""

from vkops._public import publish as _publish
from vkops.special._bessel import *
from vkops.special._error import *
from vkops.special._gamma import *
from vkops.special._incomplete import *
from vkops.special._logarithms import *
from vkops.special._softmax import *

_publish(globals())
