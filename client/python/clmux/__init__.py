"""Arrays and OpenCL kernels on a GPU that many processes share through clmuxd.

    gpu = clmux.connect()
    x = gpu.asarray(np.arange(4, dtype=np.float32))
    print((x * x + 1).sum().numpy())
"""
from . import fft
from ._array import Array
from ._connection import Connection, connect
from ._daemon import private_daemon
from ._elementwise import where
from ._errors import (AlreadyExistsError, BadMessageError, BuildFailedError, BusyError, DeviceError,
                      DisconnectedError, DiskError, Error, ForkedError, InvalidArgumentError,
                      NoDaemonError, NotFoundError, OutOfMemoryError, OutOfRangeError,
                      PermissionDeniedError, QuotaExceededError, TimedOutError, TooLargeError,
                      TypeMismatchError, UnknownMethodError, UnsupportedError)
from ._events import Event, Queue, Times
from ._functions import (abs, add, axpy, conj, cos, divide, equal, evaluate, exp, greater,
                         greater_equal, imag, less, less_equal, log, maximum, minimum, multiply,
                         negative, not_equal, power, real, relu, sigmoid, sin, sqrt, subtract, tanh)
from ._future import Future
from ._kernel_arguments import Local
from ._layout import conv2d, frame, gaussian_blur, take, transpose
from ._products import dot, matmul
from ._program import Kernel, Program
from ._reductions import all, any, argmax, argmin, cumsum, histogram, max, mean, min, sum
from ._texture import Sampler, Texture

__version__ = "0.1.0"

__all__ = [
    "connect", "private_daemon",
    "Array", "Connection", "Event", "Future", "Kernel", "Local", "Program", "Queue", "Sampler",
    "Texture", "Times",

    "add", "subtract", "multiply", "divide", "power", "minimum", "maximum", "equal", "not_equal",
    "less", "less_equal", "greater", "greater_equal", "negative", "abs", "sqrt", "exp", "log",
    "sin", "cos", "tanh", "relu", "sigmoid", "conj", "real", "imag", "where", "axpy", "evaluate",
    "sum", "mean", "min", "max", "any", "all", "argmin", "argmax", "cumsum", "histogram",
    "dot", "matmul", "transpose", "take", "frame", "conv2d", "gaussian_blur", "fft",

    "Error", "AlreadyExistsError", "BadMessageError", "BuildFailedError", "BusyError",
    "DeviceError", "DisconnectedError", "ForkedError", "InvalidArgumentError", "NoDaemonError",
    "NotFoundError", "OutOfMemoryError", "OutOfRangeError", "PermissionDeniedError",
    "QuotaExceededError", "TimedOutError", "TooLargeError", "TypeMismatchError",
    "UnknownMethodError", "UnsupportedError", "DiskError",
]

# Tracebacks and pickles then use the public names.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
