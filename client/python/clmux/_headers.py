"""Reads the files that the daemon asks for while it looks for a program's headers."""
from __future__ import annotations

import os
import stat
from typing import Any, Callable, TypeVar

from ._errors import NotFoundError

_HEADER_BYTES = 16 << 20
_PATHS = 16384

T = TypeVar("T")


def build_with_files(build: Callable[[dict[str, Any]], T], arguments: dict[str, Any]) -> T:
    """Repeats the request, each time with the files that its last refusal asked for."""
    files: list[dict[str, Any]] = []
    while True:
        try:
            return build(arguments | {"files": files})
        except NotFoundError as error:
            # A halt's details are those of an earlier message.
            paths = None if "method" in error.details else error.details.get("files")
            if not paths or len(files) + len(paths) > _PATHS:
                raise
        files += map(_describe, paths)


def _describe(wanted: str | bytes) -> dict[str, Any]:
    path = wanted.encode() if isinstance(wanted, str) else wanted
    try:
        info = os.stat(path)
        if stat.S_ISDIR(info.st_mode):
            return {"path": path}
        if not stat.S_ISREG(info.st_mode):
            return {"path": path, "error": "it is not a plain file"}
        if info.st_size > _HEADER_BYTES:
            return {"path": path, "error": "File too large"}
        with open(path, "rb") as file:
            return {"path": path, "contents": file.read(),
                    "folder": os.path.realpath(os.path.dirname(path))}
    except (FileNotFoundError, NotADirectoryError):
        return {"path": path}
    except OSError as error:
        return {"path": path, "error": error.strerror}
