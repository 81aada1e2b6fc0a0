"""The functions of the `clmux` namespace that work on arrays, in a module for each subject.

Each takes the arguments of the array API standard, and NumPy's usual ones besides. They check all
that they can before anything is sent, so that a mistake is raised by the call that makes it."""
# flake8: noqa: F401, F403
import types
from typing import TYPE_CHECKING

from .creation import *
from .datatypes import *
from .elementwise import *
from .images import *
from .joining import *
from .padding import *
from .quantiles import *
from .reductions import *
from .selection import *
from .sets import *
from .shapes import *
from .sorting import *
from .statistics import *

if not TYPE_CHECKING:  # a type checker follows the imports, but not a list that is computed
    __all__ = [name for name, value in globals().items() if isinstance(value, types.FunctionType)]
