"""Reads the files that the daemon asks for while it looks for a program's headers.

On a CPU device a kernel can take over its worker, which could then ask for keys that the sandbox
keeps from it. So a private or hidden file is sent only if it is named as source code is, or the
program's own text names it. A header's text does not count, since a worker can write files."""
from __future__ import annotations

import os
import re
import stat
from typing import Any, Callable, TypeVar

from ._errors import NotFoundError

_HEADER_BYTES = 16 << 20
_PATHS = 16384
_SOURCE_NAME = re.compile(rb"\.(h|hh|hpp|hxx|cl|clh|ocl|c|cc|cpp|cxx|cu|cuh|inc|inl|def)\Z", re.I)
_WITHHELD = "a private or hidden file is sent only if its name ends in .h, .cl or the like"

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
        files += (_describe(path, arguments["source"]) for path in paths)


def _bytes(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def _describe(wanted: str | bytes, source: str | bytes) -> dict[str, Any]:
    path = _bytes(wanted)
    try:
        info = os.stat(path)
        if stat.S_ISDIR(info.st_mode):
            return {"path": path}
        if not stat.S_ISREG(info.st_mode):
            return {"path": path, "error": "it is not a plain file"}
        if info.st_size > _HEADER_BYTES:
            return {"path": path, "error": "File too large"}
        folder, name = os.path.realpath(os.path.dirname(path)), os.path.basename(path)
        is_public = info.st_mode & stat.S_IROTH and b"/." not in folder + b"/" + name
        if not (is_public or _SOURCE_NAME.search(name)
                or re.search(b'["</]%s[">]' % re.escape(name), _bytes(source))):
            return {"path": path, "error": _WITHHELD}
        with open(path, "rb") as file:
            return {"path": path, "contents": file.read(), "folder": folder}
    except (FileNotFoundError, NotADirectoryError):
        return {"path": path}
    except OSError as error:
        return {"path": path, "error": error.strerror}
