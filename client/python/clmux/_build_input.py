"""A program's source and options, from the forms that PyOpenCL takes to the wire's two strings."""
from __future__ import annotations

import os
import re
from typing import Iterable, Union

from ._errors import TypeMismatchError

Source = Union[str, bytes, bytearray, memoryview]
Options = Union[str, bytes, Iterable[Union[str, bytes, "os.PathLike[str]"]], None]

_TAKE_A_VALUE = ("-D", "-I")
# A minus that stands alone or before a number, as in "N=2 * -1", starts no option.
_NEXT_OPTION = re.compile(r"\s+(?=-+[A-Za-z])")


def source_text(source: Source) -> str | bytes:
    """Bytes that are not UTF-8 stay as they are, since a string constant may hold them."""
    if isinstance(source, (bytes, bytearray, memoryview)):
        raw = bytes(source)
        try:
            source = raw.decode()
        except UnicodeDecodeError:
            return raw.rstrip(b"\0")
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
    """An item may be several options, as in "-D A=1 -w", and their values may have spaces."""
    if '"' in item or "'" in item:
        return item
    first, *others = _NEXT_OPTION.split(item.strip())
    is_value = before.strip() in _TAKE_A_VALUE
    return " ".join([f'"{first}"' if is_value and len(first.split()) > 1 else _one_option(first),
                     *map(_one_option, others)])


def _one_option(option: str) -> str:
    value = option[2:].lstrip()
    has_spaces = option.startswith(_TAKE_A_VALUE) and len(value.split()) > 1
    return f'{option[:2]} "{value}"' if has_spaces else option
