"""A program's source and options, from the forms that PyOpenCL takes to the wire's two strings."""
from __future__ import annotations

import os
from typing import Iterable, Union

from ._errors import TypeMismatchError

Source = Union[str, bytes, bytearray, memoryview]
Options = Union[str, bytes, Iterable[Union[str, bytes, "os.PathLike[str]"]], None]

_TAKE_A_VALUE = ("-D", "-I")


def source_text(source: Source) -> str:
    if isinstance(source, (bytes, bytearray, memoryview)):
        raw = bytes(source)
        try:
            source = raw.decode()
        except UnicodeDecodeError:
            source = raw.decode("latin-1")  # an old file, with a name in a comment
    if not isinstance(source, str):
        raise TypeMismatchError(f"the source must be str or bytes, not {type(source).__name__}")
    return source.removeprefix("\ufeff").rstrip("\0")


def options_text(options: Options) -> str:
    if options is None or isinstance(options, (str, bytes)):
        return os.fsdecode(options or "")
    try:
        items = [os.fsdecode(item) for item in options]
    except TypeError:
        raise TypeMismatchError(
            f"the options must be a string or a list of strings, not {options!r}") from None
    return " ".join(_quoted(item, before) for before, item in zip(["", *items], items))


def _quoted(item: str, before: str) -> str:
    """An item may be several options, as in "-D A=1 -w", or one whose value has spaces in it."""
    words = item.split()
    if len(words) < 2 or '"' in item or "'" in item:
        return item
    if before.strip() in _TAKE_A_VALUE:
        return f'"{item}"'
    is_several = all(word.startswith("-") or previous in _TAKE_A_VALUE
                     for previous, word in zip(["", *words], words))
    if is_several or not words[0].startswith(_TAKE_A_VALUE):
        return item
    return f'{words[0][:2]} "{item.strip()[2:].lstrip()}"'
