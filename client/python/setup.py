"""Adds the optional C extension to what pyproject.toml describes.

It needs a compiler, the headers of Python and msgpack-c, and the repository's proto/ folder. Where
one is missing, or CLMUX_PURE_PYTHON is set, the package is installed without it. It also needs the
stable ABI, which only CPython with its global lock has."""
import os
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
SOURCES = [*sorted(HERE.glob("speedups/*.c")),
           *(ROOT / "proto" / name for name in ("ring.c", "text.c", "writer.c"))]
HAS_STABLE_ABI = (sys.implementation.name == "cpython"
                  and not sysconfig.get_config_var("Py_GIL_DISABLED"))

if (os.environ.get("CLMUX_PURE_PYTHON") or not HAS_STABLE_ABI
        or not all(source.exists() for source in SOURCES)):
    setup()
else:
    # With absolute paths, the object files stay inside the build folder.
    speedups = Extension("_clmux_speedups", list(map(str, SOURCES)), include_dirs=[str(ROOT)],
                         define_macros=[("_GNU_SOURCE", "1")],
                         extra_compile_args=["-std=c11", "-fvisibility=hidden"],
                         optional=True, py_limited_api=True)
    setup(ext_modules=[speedups], options={"bdist_wheel": {"py_limited_api": "cp310"}})
