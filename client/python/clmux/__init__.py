"""Arrays and OpenCL kernels on a GPU that many processes share through clmuxd.

    x = clmux.arange(4, dtype=clmux.float32)
    print((x * x + 1).sum())

This module is also the namespace of the Python array API standard.
"""
# flake8: noqa: F401, F403
import math as _math
import typing as _typing

import numpy as _np

from . import _default, _elementwise, _functions
from . import fft as fft
from . import linalg as linalg
from . import random as random
from ._array import API_VERSIONS as _API_VERSIONS
from ._array import Array as Array
from ._connection import Connection as Connection
from ._connection import connect as connect
from ._daemon import private_daemon as private_daemon
from ._default import default_connection as default_connection
from ._errors import *
from ._events import Event as Event
from ._events import Queue as Queue
from ._events import Times as Times
from ._functions import *
from ._future import Future as Future
from ._host_trips import HostFallbackWarning as HostFallbackWarning
from ._inspection import __array_namespace_info__ as __array_namespace_info__
from ._kernel_arguments import Local as Local
from ._numpy.numerics import *
from ._numpy.ordering import *
from ._numpy.parts import *
from ._numpy.selection import *
from ._numpy.shapes import *
from ._numpy.statistics import *
from ._products import *
from ._program import Kernel as Kernel
from ._program import Program as Program
from ._texture import Sampler as Sampler
from ._texture import Texture as Texture

__version__ = "0.1.0"
__array_api_version__ = _API_VERSIONS[-1]

e, inf, nan, pi, newaxis = _math.e, _math.inf, _math.nan, _math.pi, None

bool = _np.bool_
int8, int16, int32, int64 = _np.int8, _np.int16, _np.int32, _np.int64
uint8, uint16, uint32, uint64 = _np.uint8, _np.uint16, _np.uint32, _np.uint64
float16, float32, float64 = _np.float16, _np.float32, _np.float64
complex64, complex128 = _np.complex64, _np.complex128

if not _typing.TYPE_CHECKING:  # a type checker follows the imports, but neither of these
    # With these four, `from clmux import *` would hide Python's own.
    __all__ = [name for name in globals()
               if not name.startswith("_") and name not in ("bool", "pow", "random", "round")]

    def __getattr__(name):
        """Finds an elementwise operation that is newer than this package, but never connects."""
        if not name.startswith("_"):
            for connection in _default.open_connections():
                if _elementwise.knows(connection, name):
                    return _functions.elementwise.by_name(name)
        raise AttributeError(f"module 'clmux' has no attribute {name!r}")

    # Tracebacks and pickles then use the public names.
    for _name in __all__:
        if isinstance(_value := globals()[_name], type) and _value.__module__.startswith(__name__):
            _value.__module__ = __name__
