"""Hands what kernels print to `sys.stdout`, where a notebook or a test captures it."""
from __future__ import annotations

import sys
import warnings
from collections import deque
from typing import Any


def show(answers: deque[dict[str, Any]]) -> None:
    """Empties a list of the answers to `output.read`. Several threads may do so at once."""
    while True:
        try:
            answer = answers.popleft()
        except IndexError:
            return
        if answer["text"] and sys.stdout is not None:
            sys.stdout.write(answer["text"].decode(errors="replace"))
        if answer["dropped"]:
            warnings.warn("some of what kernels printed was dropped; print less, or wait more "
                          "often", RuntimeWarning)
