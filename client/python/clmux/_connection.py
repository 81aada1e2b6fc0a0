"""Connecting, and everything that makes an object from nothing but a connection."""
from __future__ import annotations

import contextlib
import functools
import math
import operator
import os
import time
import weakref
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _dtypes, _operands
from ._array import Array
from ._build_input import Options, Source, options_text, source_text
from ._channel import Channel
from ._dtypes import BOOL, FLOAT64, INT64, WIRE_NAMES, DType, Shape, ShapeLike
from ._errors import (DeviceError, DisconnectedError, Error, InvalidArgumentError, TooLargeError,
                      TypeMismatchError, fresh)
from ._future import Future
from ._objects import Resource
from ._operands import Operand
from ._program import Program
from ._stream import dial
from ._texture import Texture
from ._transfer import Transfers

_PROTOCOL_VERSION = 1
_FAULT_SECONDS = 2.0
_OPEN: weakref.WeakKeyDictionary[Connection, None] = weakref.WeakKeyDictionary()
_KEPT_FOR_PICKLES: list[Connection] = []


def connect(socket: str | os.PathLike[str] | None = None, *, device: int | str | None = None,
            name: str | None = None, isolated: bool = False) -> Connection:
    """Connects to the daemon on `socket`, by default `$CLMUX_SOCKET` or the usual places.

    `device` is an index, a type such as "gpu", or part of a name. `name` labels this client in
    `status`. `isolated` asks for a worker process that shares nothing with other clients."""
    channel = Channel(dial(socket))
    try:
        greeting = channel.call("hello", {"version": _PROTOCOL_VERSION, "device": device,
                                          "name": name, "isolated": bool(isolated)})
    except BaseException:
        channel.close()
        raise
    channel.message_bytes = greeting["limits"]["message_bytes"]
    channel.explain_loss = functools.partial(_explain_loss, channel.path, greeting["worker_pid"])
    connection = Connection(channel, greeting, isolated)
    _OPEN[connection] = None
    return connection


def _sharing_names(socket: str, device: int) -> list[Connection]:
    """This process's connections to that device's shared worker, the oldest first."""
    return [found for reference in _OPEN.keyrefs()
            if (found := reference()) is not None and found._channel.ending is None
            and not found._is_isolated
            and (found._channel.path, found.device["index"]) == (socket, device)]


def connection_to(socket: str, device: int) -> Connection:
    """For an unpickled array: the oldest connection that can open it, or else a new one."""
    while True:  # threads that race to make the first one still end up with the same
        if found := _sharing_names(socket, device):
            return found[0]
        _KEPT_FOR_PICKLES[:] = [kept for kept in _KEPT_FOR_PICKLES if kept._channel.ending is None]
        _KEPT_FOR_PICKLES.append(connect(socket, device=device))


def _explain_loss(socket: str, worker_pid: int) -> Error:
    # The supervisor may learn of the worker's end a moment after we do.
    deadline = time.monotonic() + _FAULT_SECONDS
    with contextlib.suppress(Error, OSError), contextlib.closing(Channel(dial(socket))) as channel:
        while True:
            reply = channel.ask("status", {})
            if not channel.wait(reply, 5 * _FAULT_SECONDS):
                break
            status = channel.collect(reply)
            for fault in status["faults"]:
                if fault["worker_pid"] == worker_pid:
                    return _describe_fault(fault)
            is_listed = any(worker["pid"] == worker_pid for worker in status["workers"])
            if not is_listed or time.monotonic() > deadline:
                break
            time.sleep(0.05)
    return DisconnectedError(f"the daemon on {socket} stopped or closed the connection; "
                             "see its log, and connect again")


def _describe_fault(fault: dict[str, Any]) -> Error:
    suspect = ""
    if fault["kernel"] is not None:
        suspect = f" (suspected: kernel {fault['kernel']!r} of process {fault['client_pid']})"
    return DeviceError(
        f"{fault['cause']}{suspect}; this worker's buffers are lost, so connect again", fault)


class Connection:
    """One queue of commands to one device, from `connect`. Closing it frees all that it made."""

    def __init__(self, channel: Channel, greeting: dict[str, Any], is_isolated: bool) -> None:
        self.device: dict[str, Any] = greeting["device"]
        self.limits: dict[str, int] = greeting["limits"]
        self._channel = channel
        self._is_isolated = is_isolated
        self._has_fp64: bool = self.device["fp64"]
        self._transfers = Transfers(channel, self.limits)
        self._expression_dtypes: dict[tuple[Any, ...], DType] = {}

    def __repr__(self) -> str:
        state = "to" if self._channel.ending is None else "closed, was to"
        return f"<clmux.Connection {state} {self.device['name']!r} on {self._channel.path}>"

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Drops unfinished work, and frees everything."""
        self._channel.close()

    def sync(self) -> None:
        """Waits for everything queued so far, and raises its first error."""
        self._channel.call("sync", {})

    def fence(self) -> Future[None]:
        """Like `sync`, without waiting."""
        return Future(self._channel, [self._channel.ask("sync", {})], lambda _: None)

    def call(self, method: str, /, **arguments: Any) -> Any:
        """Sends any method of the protocol and returns its result. An object stands for its id."""
        self._check_owned(arguments)
        return self._channel.call(method, arguments)

    def status(self) -> dict[str, Any]:
        return dict(self.call("status"))

    def devices(self) -> list[dict[str, Any]]:
        return list(self.call("devices"))

    def _check_owned(self, value: Any) -> None:
        if isinstance(value, Resource):
            if value._channel is not self._channel:
                raise fresh(value._channel.ending or self._channel.ending or InvalidArgumentError(
                    f"{value!r} belongs to another connection; publish it there and open it here"))
        elif isinstance(value, (dict, list, tuple)):
            for each in value.values() if isinstance(value, dict) else value:
                self._check_owned(each)

    # Arrays

    def asarray(self, values: Operand, dtype: DTypeLike = None) -> Array:
        """Copies anything that NumPy takes to the device. A device array is only converted."""
        if isinstance(values, Array):
            self._check_owned(values)
            return values if dtype is None else _operands.cast(values, _dtypes.storable(dtype))
        host = _dtypes.plain(values, dtype)
        if host.nbytes <= self._transfers.inline_bytes:
            array = self._describe(host.shape, host.dtype)
            return self._create(array, {"data": host.tobytes()})
        array = self.zeros(host.shape, host.dtype)
        self._transfers.write(array, host)
        return array

    def zeros(self, shape: ShapeLike, dtype: DTypeLike = np.float64) -> Array:
        return self._create(self._describe(shape, dtype), {})

    def ones(self, shape: ShapeLike, dtype: DTypeLike = np.float64) -> Array:
        return self.full(shape, 1, _dtypes.storable(dtype))

    def full(self, shape: ShapeLike, fill_value: ArrayLike, dtype: DTypeLike = None) -> Array:
        array = self._describe(shape, np.asarray(fill_value).dtype if dtype is None else dtype)
        if np.ndim(fill_value) or array.dtype.kind == "V":
            self._create(array, {})[...] = fill_value
            return array
        return self._create(array, {"fill": _dtypes.element(fill_value, array.dtype)})

    def _describe(self, shape: ShapeLike, dtype: DTypeLike) -> Array:
        array = Array(self, _dtypes.as_shape(shape), _dtypes.storable(dtype))
        if array.nbytes > self.limits["buffer_bytes"]:
            raise TooLargeError(f"shape {array.shape} of {array.dtype} takes {array.nbytes} bytes, "
                                f"past the device's limit of {self.limits['buffer_bytes']}")
        return array

    def _create(self, array: Array, arguments: dict[str, Any]) -> Array:
        arguments["dtype"], arguments["shape"] = _dtypes.wire_layout(array._shape, array._dtype)
        self._channel.create(array, "buffer.create", arguments, array.nbytes)
        return array

    def _filled_by(self, method: str, arguments: dict[str, Any], key: str, shape: Shape,
                   dtype: DType) -> Array:
        """The result is a view made last, so that a failure leaves no array rather than zeros."""
        target = arguments[key] = self.zeros(shape, dtype)
        result = Array(self, shape, dtype)
        self._channel.change(method, arguments, 0)
        self._channel.create(result, "buffer.view", {"src": target}, result.nbytes)
        return result

    def arange(self, start: float, stop: float | None = None, step: float = 1, *,
               dtype: DTypeLike = None) -> Array:
        given = (0, start, step) if stop is None else (start, stop, step)
        is_whole = all(isinstance(each, (int, np.integer)) for each in given)
        first, end, stride = (int(each) if is_whole else float(each) for each in given)
        if stride == 0 or not all(map(math.isfinite, (first, end, stride))):
            raise InvalidArgumentError(f"cannot count from {first} to {end} in steps of {stride}")
        if np.dtype(dtype).kind in "iu" and (first % 1 or end % 1 or stride % 1):
            raise TypeMismatchError(f"a range of integers takes whole numbers, not {given}")
        count = -((first - end) // stride) if is_whole else math.ceil((end - first) / stride)
        return self._generate("arange", max(int(count), 0),
                              INT64 if is_whole and dtype is None else dtype,
                              {"start": first, "stop": end, "step": stride})

    def linspace(self, start: float, stop: float, num: int = 50, *, endpoint: bool = True,
                 dtype: DTypeLike = None) -> Array:
        return self._generate("linspace", num, dtype, {
            "start": float(start), "stop": float(stop), "num": operator.index(num),
            "endpoint": bool(endpoint)})

    def hanning(self, length: int, *, periodic: bool = False,
                dtype: DTypeLike = None) -> Array:
        return self._window("window.hann", length, periodic, dtype)

    def hamming(self, length: int, *, periodic: bool = False,
                dtype: DTypeLike = None) -> Array:
        return self._window("window.hamming", length, periodic, dtype)

    def blackman(self, length: int, *, periodic: bool = False,
                 dtype: DTypeLike = None) -> Array:
        return self._window("window.blackman", length, periodic, dtype)

    def _window(self, name: str, length: int, periodic: bool, dtype: DTypeLike) -> Array:
        return self._generate(name, length, dtype,
                              {"length": operator.index(length), "periodic": bool(periodic)})

    def _generate(self, name: str, count: int, dtype: DTypeLike, params: dict[str, Any]) -> Array:
        if dtype is None:
            dtype = _operands.affordable(self, FLOAT64)
        like = self._describe(count, dtype)
        if like.dtype.kind not in ("iuf" if name == "arange" else "f"):
            raise TypeMismatchError(f"{name} cannot make {like.dtype}")
        return _operands.run(self, name, (), like.shape, like.dtype,
                             params | {"dtype": WIRE_NAMES[like.dtype]})

    # Names

    def open(self, name: str) -> Array:
        """The array that a client published under this name. Nothing is copied."""
        array = Array(self, (), BOOL)
        answer = self._channel.call("buffer.open", {"name": name}, array)
        array._adopt(answer)
        array._name, array._is_shared, array._is_readonly = name, True, answer["readonly"]
        return array

    def published(self) -> list[dict[str, Any]]:
        return list(self.call("buffer.list"))

    def unlink(self, name: str) -> None:
        """Removes a name. Those who hold the array keep it."""
        self.call("buffer.unlink", name=name)
        # Their pickles would open whatever takes the name next.
        neighbours = () if self._is_isolated else _sharing_names(self._channel.path,
                                                                 self.device["index"])
        for connection in {self, *neighbours}:
            for each in connection._channel.resources():
                if isinstance(each, Array) and each._name == name:
                    each._name = None

    # Kernels

    def build(self, source: Source, options: Options = "") -> Program:
        """Compiles OpenCL C, unless the daemon has it cached, and waits."""
        return Program(self, {"source": source_text(source), "options": options_text(options)})

    def preloaded(self, name: str) -> Program:
        """The program that the daemon has preloaded from NAME.cl in its --kernel-dir."""
        return Program(self, {"name": name})

    def texture(self, texels: Operand, *, channels: int = 1) -> Texture:
        """A texture of 1 to 3 axes. With 2 or 4 channels, those are one more axis of `texels`."""
        return Texture(self, texels, operator.index(channels))
