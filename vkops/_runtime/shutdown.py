"""The end of the process: queued work finishes, and errors that nobody read back are printed."""

import atexit
import contextlib
import sys

from vkops._errors import DeviceError
from vkops._runtime import _native

MAX_PRINTED = 10
_handles: list[_native.Device] = []


def drain_at_exit(handle: _native.Device) -> None:
    _handles.append(handle)
    # The forked workers of multiprocessing end without calling atexit's functions.
    if "multiprocessing.util" in sys.modules and sys.modules["multiprocessing"].parent_process():
        sys.modules["multiprocessing.util"].Finalize(None, _drain, exitpriority=0)


# At import, so that it runs after the exit functions of the program, which may still use arrays.
@atexit.register
def _drain() -> None:
    """Lets queued work finish while the driver is still whole."""
    errors: list[str] = []
    for handle in _handles:
        # A lost device has nothing to tell, and in a forked child the errors are the parent's.
        with contextlib.suppress(DeviceError):
            handle.empty_cache()
            errors += handle.take_unraised()
    if errors and sys.stderr is not None:
        more = [f"and {len(errors) - MAX_PRINTED} more"] * (len(errors) > MAX_PRINTED)
        heading = "vkops: queued ops failed, and no read-back or vkops.synchronize() followed:"
        print(heading, *errors[:MAX_PRINTED], *more, sep="\n", file=sys.stderr)
