"""Convolution, spectra, resampling and filters, with the signatures and results of scipy.signal."""

from vkops._public import publish as _publish
from vkops.signal import windows as windows
from vkops.signal._convolution import *
from vkops.signal._densities import *
from vkops.signal._fourier import *
from vkops.signal._multirate import *
from vkops.signal._peaks import *
from vkops.signal._recursive import *
from vkops.signal._smoothing import *
from vkops.signal._spectra import *
from vkops.signal._trends import *
from vkops.signal.windows import get_window as get_window

_publish(globals())
