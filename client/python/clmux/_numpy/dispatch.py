"""What one of NumPy's functions does when it is given a device array.

Without `host_fallback` it runs on the device or raises. With it, programs that count on a host
result still get one, and a warning: only the calls in `_ALWAYS_ON_DEVICE` stay on the device, and
those that write to a device array, which a copy could not serve."""
from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

import numpy as np

from .. import _elementwise, _functions, _host_trips, _products, fft, linalg
from .._buffer import Buffer
from .._errors import TypeMismatchError, UnsupportedError
from . import numerics, ordering, selection, shapes, statistics, ufuncs
from .inputs import first_array, upload

Function = Callable[..., Any]

# Where the device's function of the same name is looked for, by NumPy's module.
_HOMES = {
    "numpy": (numerics, ordering, selection, shapes, statistics, _functions, _products),
    "numpy.fft": (fft,),
    "numpy.linalg": (linalg,),
    "numpy.lib.stride_tricks": (shapes,),
}
_OTHER_NAMES = {"amin": "min", "amax": "max", "around": "round", "round_": "round", "fix": "trunc",
                "row_stack": "vstack", "trapz": "trapezoid", "asanyarray": "asarray",
                "ascontiguousarray": "array", "product": "prod"}
_OTHER_KEYWORDS = {"newshape": "shape", "a_min": "min", "a_max": "max", "interpolation": "method"}
# These choose an algorithm or a subclass, and never change the values.
_HINTS = frozenset(
    "assume_unique casting kind optimize overwrite_input sorted stable subok".split())

# For each function, one that accepts just the arguments with which it never goes to the host.
_ALWAYS_ON_DEVICE: dict[str, Function] = {
    **dict.fromkeys("sum mean min max amin amax any all argmin argmax".split(),
                    lambda x, axis=None, *, keepdims=False: None),
    **dict.fromkeys(["fft.fft", "fft.ifft", "fft.rfft"], lambda x, *, axis=None: None),
    **dict.fromkeys(["ravel", "real", "imag"], lambda x: None),
    # Copies on the host would never share any.
    **dict.fromkeys(["may_share_memory", "shares_memory"], lambda a, b: None),
    "cumsum": lambda x, axis=None: None,
    "dot": lambda a, b, /: None,
    "histogram": lambda x, bins=None, range=None: None,
    "reshape": lambda x, shape: None,
    "take": lambda x, indices, axis=None, *, mode=None: None,
    "transpose": lambda x, axes=None: None,
    "where": lambda condition, x, y: None,
}
_NEED_NO_ELEMENTS = frozenset(
    "shape ndim size result_type can_cast common_type iscomplexobj isrealobj".split())
# Bringing the elements to the host is what these are called for.
_EXPORTS = frozenset(
    "save savez savez_compressed savetxt array2string array_repr array_str".split())
_WRITE_TO_FIRST = frozenset("copyto fill_diagonal place put put_along_axis putmask".split())
# NumPy asks an array about these only when it is given as `like=`.
_CREATORS = frozenset("""arange array asanyarray asarray ascontiguousarray asfortranarray empty eye
    frombuffer fromfile fromfunction fromiter fromstring full genfromtxt identity loadtxt ones
    require tri zeros""".split())


@functools.lru_cache(maxsize=None)
def _look_up(function: Function) -> tuple[str, Function | None]:
    """The function's name under `numpy`, and the device's version of it."""
    module, name = function.__module__, function.__name__
    if getattr(np, name, None) is function or name in _CREATORS:
        module = "numpy"
    if function is np.linspace:  # only arrays as its ends bring NumPy here
        return name, numerics.linspace
    wanted = _OTHER_NAMES.get(name, name)
    found = (getattr(home, wanted) for home in _HOMES.get(module, ())
             if wanted in getattr(home, "__all__", vars(home)))
    return f"{module}.{name}".removeprefix("numpy."), next(found, None)


@functools.lru_cache(maxsize=None)
def _signature(function: Function) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except ValueError:  # NumPy 1 does not describe those that it has written in C
        return None


def _is_default(value: Any, default: Any) -> bool:
    return value is default or type(value) is type(default) and bool(value == default)


def _spell_out(function: Function, args: tuple[Any, ...],
               keywords: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """The required arguments in order, and by name those that differ from their defaults."""
    if (signature := _signature(function)) is None:
        return list(args), dict(keywords)
    leading, named = [], {}
    for name, value in signature.bind(*args, **keywords).arguments.items():
        parameter = signature.parameters[name]
        if parameter.kind is parameter.VAR_POSITIONAL:
            leading += value
        elif parameter.kind is parameter.VAR_KEYWORD:
            named.update(value)
        elif parameter.default is parameter.empty or parameter.kind is parameter.POSITIONAL_ONLY:
            leading.append(value)
        elif not _is_default(value, parameter.default):
            named[name] = value
    return leading, named


def _run_on_device(name: str, implementation: Function, leading: list[Any], named: dict[str, Any],
                   array: Buffer) -> Any:
    if leading and type(leading[0]) is np.ndarray and name not in _CREATORS:
        leading[0] = upload(array.connection, leading[0])
    if not isinstance(named.get("out"), (Buffer, type(None))):
        raise TypeMismatchError(ufuncs.NOT_INTO_HOST)
    if name == "empty_like" and np.dtype(named.get("dtype")).names:
        # Dask asks this way whether it can compute with records, and uses a dict if not.
        raise TypeMismatchError("no operation takes a structured array; clmux.empty_like makes one "
                                "for your own kernels")
    signature = _signature(implementation)
    assert signature is not None
    known, out = signature.parameters, None
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values()):
        for keyword in [keyword for keyword in named if keyword not in known]:
            value = named.pop(keyword)
            # The order in memory shows in no value.
            is_layout = keyword == "order" and value in tuple("CFAK")
            if keyword == "out":
                out = value
            elif _OTHER_KEYWORDS.get(keyword) in known:
                named[_OTHER_KEYWORDS[keyword]] = value
            elif keyword not in _HINTS and not is_layout:
                raise UnsupportedError(f"numpy.{name} does not take {keyword}= on the device; "
                                       "leave it out, or call numpy() on the array first")
    return _elementwise.store_exactly(implementation(*leading, **named), out)


def _on_host(value: Any) -> Any:
    """Read-only, because a change to the copy would be lost."""
    if type(value) in (list, tuple):
        return type(value)(map(_on_host, value))
    if not isinstance(value, Buffer):
        return value
    host = value.numpy()
    host.flags.writeable = False
    return host


def _run_on_host(function: Function, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return _run_undispatched(function, _on_host(args),
                             {key: _on_host(each) for key, each in keywords.items()})


def _run_undispatched(function: Function, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return np.empty(0).__array_function__(function, (np.ndarray,), args, keywords)


def _is_always_on_device(name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> bool:
    try:
        _ALWAYS_ON_DEVICE[name](*args, **keywords)
    except (KeyError, TypeError):
        return False
    return True


def _advice(name: str, implementation: Function | None) -> str:
    if implementation is None:
        return "the device has no such function, so call numpy() on the array first"
    package = name.partition(".")[0] + "." if name.startswith(("fft.", "linalg.")) else ""
    return (f"clmux.{package}{implementation.__name__} runs on the device, and so does "
            f"numpy.{name} with connect(host_fallback=False) or CLMUX_HOST_FALLBACK=0")


def _create_like(array: Buffer, function: Function, args: tuple[Any, ...],
                 keywords: dict[str, Any]) -> Any:
    name, implementation = _look_up(function)
    keywords = {key: each for key, each in keywords.items() if key != "like"}
    if array.connection._host_fallback:
        _host_trips.warn_once(array.connection, f"numpy.{name}", _advice(name, implementation),
                              "makes a NumPy array in spite of like=")
        return getattr(np, name)(*_on_host(args), **keywords)
    if implementation is None or name == "eye":
        return array.connection.asarray(getattr(np, name)(*args, **keywords))
    return _run_on_device(name, implementation, list(args),
                          keywords | {"device": array.connection}, array)


def apply_function(array: Buffer, function: Function, args: tuple[Any, ...],
                   keywords: dict[str, Any]) -> Any:
    """`array.__array_function__`."""
    name, implementation = _look_up(function)
    if name in _NEED_NO_ELEMENTS:
        return _run_undispatched(function, args, keywords)
    if name in _CREATORS:
        return _create_like(array, function, args, keywords)
    leading, named = _spell_out(function, args, keywords)
    changes_first = name in _WRITE_TO_FIRST or name == "nan_to_num" and "copy" in named
    target = leading[0] if changes_first and leading else named.get("out")
    if name in _EXPORTS or name == "copyto" and isinstance(target, np.ndarray):
        return _run_on_host(function, args, keywords)

    connection = array.connection
    if (connection._host_fallback and first_array(target) is None
            and not _is_always_on_device(name, args, keywords)):
        _host_trips.warn_once(connection, f"numpy.{name}", _advice(name, implementation))
        return _run_on_host(function, args, keywords)
    if implementation is None:
        raise UnsupportedError(f"numpy.{name} does not run on the device; call numpy() on the "
                               "array first")
    if changes_first and not isinstance(target, Buffer):
        raise TypeMismatchError(ufuncs.NOT_INTO_HOST)
    return _run_on_device(name, implementation, leading, named, array)
