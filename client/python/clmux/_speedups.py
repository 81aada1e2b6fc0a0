"""The optional C extension, if it is installed and CLMUX_PURE_PYTHON does not rule it out."""
from __future__ import annotations

import os
from typing import Any, Callable

# The extension is a module of its own, so it may be left over from another version of the package.
_INTERFACE = 1

ARE_IN_USE = False
# Returns None for a message that it leaves to msgpack.
encode: Callable[[bytes, str, dict[str, Any]], bytes | None] | None = None

if not os.environ.get("CLMUX_PURE_PYTHON"):
    try:
        import _clmux_speedups as extension
    except ImportError:
        pass
    else:
        if getattr(extension, "INTERFACE", None) == _INTERFACE:
            encode = extension.encode
            ARE_IN_USE = True

__all__ = ["ARE_IN_USE", "encode", "extension"]
