/* _clmux_speedups: the parts of the Python client that are quicker in C, or impossible in Python.
 *
 * The package works without this module, so nothing here decides anything: it moves bytes and
 * encodes values. It keeps to the stable ABI, so one build serves every Python from 3.10 on.
 * _clmux_speedups.pyi describes it as Python sees it. */
#pragma once

#define Py_LIMITED_API 0x030A0000 /* NOLINT(readability-identifier-naming) */
#include <Python.h>
#include <stdbool.h>

/* A function's address as the slots of a module or type hold it, which ISO C does not foresee. */
#define SLOT(function) (__extension__(void *)(function))

/* Each adds its names to the module. On failure an exception is set. */
bool encoding_register(PyObject *module);
bool rings_register(PyObject *module);
