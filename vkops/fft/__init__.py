"""Fourier, cosine and sine transforms, as in numpy.fft and scipy.fft."""

from vkops._public import publish as _publish
from vkops.fft._backend import __ua_domain__ as __ua_domain__
from vkops.fft._backend import __ua_function__ as __ua_function__
from vkops.fft._frequencies import *
from vkops.fft._transforms import *
from vkops.fft._trigonometric import *

_publish(globals())
