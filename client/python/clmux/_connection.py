"""Connecting, and everything that makes an object from nothing but a connection."""
from __future__ import annotations

import contextlib
import functools
import math
import operator
import os
import weakref
from typing import Any, Iterator, Mapping, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _by_value, _default, _dtypes, _events, _host_trips, _operands, _rings
from ._array import Array
from ._buffer import Buffer
from ._build_input import Options, Source, options_text, source_text
from ._catalogue import Operation
from ._channel import Channel
from ._dtypes import BOOL, FLOAT64, INT64, WIRE_NAMES, DType, Shape, ShapeLike
from ._elementwise import Shortcut
from ._errors import (Error, InvalidArgumentError, TooLargeError, TypeMismatchError,
                      UnsupportedError, fresh)
from ._events import Event, Queue
from ._fault_lookup import explain_loss
from ._future import Future
from ._headers import build_with_files
from ._lending import Loans
from ._objects import check_owned
from ._operands import Operand
from ._program import Program
from ._texture import Texture
from ._transfer import Transfers

_PROTOCOL_VERSION = 1
_KEPT_FOR_PICKLES: list[Connection] = []


def connect(socket: str | os.PathLike[str] | None = None, *, device: int | str | None = None,
            name: str | None = None, isolated: bool = False,
            priority: str | None = None, host_fallback: bool | None = None) -> Connection:
    """Connects to the daemon on `socket`, by default `$CLMUX_SOCKET` or the usual places.

    `device` is an index, a type such as "gpu", or part of a name. `name` labels this client in
    `status`. `isolated` asks for a worker process that shares nothing with other clients.
    `priority` is "low", "normal" or "high" among this user's clients. By default it is
    `$CLMUX_PRIORITY`, or else low for a niced process and normal for any other.
    With `host_fallback` false, or `$CLMUX_HOST_FALLBACK` 0, NumPy's functions run on the device or
    raise, where otherwise most of them copy the arrays to the host."""
    host_fallback = _host_trips.fallback_setting(host_fallback)
    hello = {"version": _PROTOCOL_VERSION, "device": device, "name": name,
             "isolated": bool(isolated)}
    if priority is None:
        priority = _priority_from_environment()
    if priority is not None:  # an older daemon refuses the key, even with nil
        hello["priority"] = priority
    channel = Channel(_rings.dial(socket))
    try:
        greeting = channel.call("hello", hello)
        channel.explain_loss = functools.partial(explain_loss, channel.path, greeting["worker_pid"])
        channel.adopt(greeting)
    except BaseException:
        channel.close()
        raise
    connection = Connection(channel, greeting, isolated, host_fallback)
    _default.CONNECTIONS[connection] = None
    return connection


_default.connect = connect


def _priority_from_environment() -> str | None:
    priority = os.environ.get("CLMUX_PRIORITY") or None
    if priority not in (None, "low", "normal", "high"):
        raise InvalidArgumentError(
            f"CLMUX_PRIORITY is {priority!r}, but must be low, normal or high")
    return priority


def _sharing_names(socket: str, device: int) -> list[Connection]:
    """This process's connections to that device's shared worker, the oldest first."""
    return [found for found in _default.open_connections() if not found._is_isolated
            and (found._channel.path, found.device["index"]) == (socket, device)]


def _connection_to(socket: str, device: int) -> Connection:
    """For an unpickled array: the oldest connection that can open it, or else a new one."""
    while True:  # threads that race to make the first one still end up with the same
        if found := _sharing_names(socket, device):
            return found[0]
        _KEPT_FOR_PICKLES[:] = [kept for kept in _KEPT_FOR_PICKLES if kept._channel.ending is None]
        _KEPT_FOR_PICKLES.append(connect(socket, device=device))


def _unpickle(socket: str, device: int, name: str, shape: Shape, dtype: DTypeLike) -> Array:
    expected = Array(_connection_to(socket, device), shape, _dtypes.storable(dtype))
    try:
        opened = expected.connection.open(name)
        if (_dtypes.wire_layout(opened.shape, opened.dtype)
                != _dtypes.wire_layout(shape, expected.dtype)):
            raise TypeMismatchError(f"the name {name!r} has passed to another array, {opened!r}")
    except Error as error:
        # A pool loses a task that fails to unpickle, and then waits for it for ever.
        expected._absence = fresh(error)
        return expected
    if (opened.shape, opened.dtype) != (shape, expected.dtype):  # bools and structures are bytes
        opened = opened._alias(shape, expected.dtype)
        opened._set_name(name)
    return opened


class Connection:
    """The use of one device, from `connect`. Closing it frees all that it made."""

    _array_class = Array  # for the operations' modules, which `Array` imports

    def __init__(self, channel: Channel, greeting: dict[str, Any], is_isolated: bool,
                 host_fallback: bool = True) -> None:
        self.device: dict[str, Any] = greeting["device"]
        self.limits: dict[str, int] = greeting["limits"]
        self._features: list[str] = greeting["features"]
        self._channel = channel
        self._is_isolated = is_isolated
        self._host_fallback = host_fallback
        self._warned_about: set[str] = set()  # the functions that have taken arrays to the host
        self._has_fp64: bool = self.device["fp64"]
        self._has_arrays = "arrays" in self._features
        self._transfers = Transfers(channel, self.limits)
        self._operations: dict[str, Operation] = {}
        self._shortcuts: dict[tuple[Any, ...], Shortcut] = {}
        # The arrays that have a name, by their `id`, since an array cannot be hashed.
        self._named: weakref.WeakValueDictionary[int, Buffer] = weakref.WeakValueDictionary()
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
        """Waits for all that any thread has queued so far, and raises its first error."""
        self._channel.sync()

    def fence(self) -> Future[None]:
        """Like `sync`, without waiting."""
        return Future(self._channel, self._channel.ask_to_finish(), lambda *_: None)

    def call(self, method: str, /, **arguments: Any) -> Any:
        """Sends any method of the protocol and returns its result. An object stands for its id."""
        self._check_owned(arguments)
        if (queue := arguments.pop("queue", None)) is not None:
            state = queue._state if isinstance(queue, Queue) else self._channel.find_queue(queue)
            with self._channel.using(state):
                return self._call(method, arguments)
        if method == "sync" and not arguments:
            return self.sync()
        return self._call(method, arguments)

    def _call(self, method: str, arguments: dict[str, Any]) -> Any:
        loans = Loans()
        result = self._channel.call(method, loans.lend_arguments(method, arguments))
        loans.write_back()
        return result

    @contextlib.contextmanager
    def as_default(self) -> Iterator[Connection]:
        """For a `with` block in which this thread or task has this as its default connection."""
        token = _default.CHOSEN.set(self)
        try:
            yield self
        finally:
            _default.CHOSEN.reset(token)

    def status(self) -> dict[str, Any]:
        return dict(self.call("status"))

    def devices(self) -> list[dict[str, Any]]:
        return list(self.call("devices"))

    def _check_owned(self, value: Any) -> None:
        check_owned(self._channel, value)

    # Queues and events

    def queue(self, *, priority: str | None = None) -> Queue:
        """A new queue, whose commands neither wait for nor hold up unrelated ones on others.

        `priority` is "low", "normal" or "high", and by default the connection's."""
        return Queue(self._channel_with_queues(), priority)

    def mark(self) -> Event:
        """An event that completes when the commands so far on this thread's queue have."""
        return _events.mark(self._channel_with_queues())

    def wait_for(self, *events: Event) -> None:
        """Later commands on this thread's queue start only after these events. Returns at once."""
        _events.wait_for(self._channel, events)

    @contextlib.contextmanager
    def record(self) -> Iterator[list[Event]]:
        """For a `with` block: a list that gets an event for each command of this thread."""
        channel = self._channel_with_queues()
        caller, events = channel.caller(), list[Event]()
        outer = caller.recorder

        def recorder(name: str) -> Event:
            event = Event(channel, name) if outer is None else cast(Event, outer(name))
            events.append(event)
            return event

        try:
            caller.recorder = recorder
            yield events
        finally:
            caller.recorder = outer

    def _channel_with_queues(self) -> Channel:
        if not self._channel.has_queues:
            raise UnsupportedError("this daemon is too old for queues and events; upgrade it")
        return self._channel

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
        is_on_device = isinstance(fill_value, Array)
        if dtype is None:
            dtype = (fill_value if is_on_device else np.asarray(fill_value)).dtype  # type: ignore
        array = self._describe(shape, dtype)
        if is_on_device or np.ndim(fill_value) or array.dtype.kind == "V":
            self._create(array, {})[...] = fill_value
            return array
        return self._create(array, {"fill": _dtypes.element(fill_value, array.dtype)})

    def _describe(self, shape: ShapeLike, dtype: DTypeLike) -> Array:
        array = Array(self, _dtypes.as_shape(shape), _dtypes.storable(dtype))
        if array.nbytes > self.limits["buffer_bytes"]:
            raise TooLargeError(f"shape {array.shape} of {array.dtype} takes {array.nbytes} bytes, "
                                f"past the device's limit of {self.limits['buffer_bytes']}")
        return array

    def _wire_layout(self, shape: Shape, dtype: DType) -> tuple[str, Shape]:
        if dtype is BOOL and self._has_arrays:
            return "bool", shape
        return _dtypes.wire_layout(shape, dtype)

    def _create(self, array: Array, arguments: dict[str, Any]) -> Array:
        arguments["dtype"], arguments["shape"] = self._wire_layout(array._shape, array._dtype)
        self._channel.create(array, "buffer.create", arguments, array.nbytes)
        return array

    def _filled_by(self, method: str, arguments: dict[str, Any], key: str, shape: Shape,
                   dtype: DType) -> Array:
        """A new array that `method` writes, given to it under `key`.

        The result is a view that is made after the write. If the write fails, the halt skips the
        view, so that the program is left with no array rather than one of zeros."""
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
        array._is_shared, array._is_readonly = True, answer["readonly"]
        array._set_name(name)
        return array

    def published(self) -> list[dict[str, Any]]:
        return list(self.call("buffer.list"))

    def unlink(self, name: str) -> None:
        """Removes a name. Those who hold the array keep it."""
        self.call("buffer.unlink", name=name)
        # Arrays forget the name, or their pickles would open whatever is published under it next.
        neighbours = () if self._is_isolated else _sharing_names(self._channel.path,
                                                                 self.device["index"])
        for connection in {self, *neighbours}:
            for reference in connection._named.valuerefs():
                if (each := reference()) is not None and each._name == name:
                    each._name = None

    def _reduce(self, array: Array) -> tuple[Any, ...]:
        """An array pickles as its name, or else as its values."""
        if array._name is None:
            return _by_value.unpickle, (array.numpy(),)
        if self._is_isolated:
            raise TypeMismatchError("no other process can open an isolated connection's arrays")
        return _unpickle, (self._channel.path, self.device["index"], array._name, array._shape,
                           array._dtype)

    # Kernels

    def build(self, source: Source, options: Options = "", *,
              path: str | os.PathLike[str] | None = None,
              headers: Mapping[str, Source] | None = None) -> Program:
        """Compiles OpenCL C, unless the daemon has it cached, and waits.

        An `#include` is looked for beside `path`, which names the source's own file, then among
        `headers`, and then in the working folder and those of `-I`.
        """
        arguments: dict[str, Any] = {"source": source_text(source),
                                     "options": options_text(options)}
        if headers:
            arguments["headers"] = {name: source_text(text) for name, text in headers.items()}
        if "headers" not in self._features:
            return Program(self, arguments)
        if path is not None:
            arguments["path"] = os.fsencode(path)
        return build_with_files(functools.partial(Program, self), arguments)

    def preloaded(self, name: str) -> Program:
        """The program that the daemon has preloaded from NAME.cl in its --kernel-dir."""
        return Program(self, {"name": name})

    def texture(self, texels: Operand, *, channels: int = 1) -> Texture:
        """A texture of 1 to 3 axes. With 2 or 4 channels, those are one more axis of `texels`."""
        return Texture(self, texels, operator.index(channels))
