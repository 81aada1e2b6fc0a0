"""Names for the public functions that a factory makes."""
from __future__ import annotations

from typing import Any, Callable, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def named(name: str, summary: str | None = None) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        function.__name__ = function.__qualname__ = name
        function.__module__ = "clmux"  # where pickle finds it
        function.__doc__ = summary or f"As `numpy.{name}`."
        return function

    return decorate
