"""Programs in OpenCL C, and their kernels as functions."""
from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterable

from ._array import Array
from ._dtypes import ShapeLike
from ._errors import InvalidArgumentError, NotFoundError, TypeMismatchError
from ._events import Event, Queue
from ._kernel_arguments import Parameter, grid
from ._ledger import PROMPT_BYTES
from ._lending import Loans
from ._objects import Resource

if TYPE_CHECKING:
    from ._connection import Connection


class Program(Resource):
    """From `build` or `preloaded`. Its kernels are `program.name` and `program["name"]`."""

    __slots__ = ("connection", "log", "_parameters", "_prints")

    def __init__(self, connection: Connection, arguments: dict[str, object]) -> None:
        super().__init__(connection._channel)
        answer = self._channel.call("program.build", arguments, self)
        self.connection = connection
        self.log: str = answer["log"]
        self._prints: bool = answer.get("prints", False)
        self._parameters = {kernel: [Parameter(kernel, each) for each in signature]
                            for kernel, signature in answer["signatures"].items()}

    @property
    def kernels(self) -> list[str]:
        return list(self._parameters)

    def __getitem__(self, name: str) -> Kernel:
        if name not in self._parameters:
            raise NotFoundError(f"there is no kernel {name!r}; the program has {self.kernels}")
        return Kernel(self, name)

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except NotFoundError as error:
            raise AttributeError(str(error)) from None

    def __repr__(self) -> str:
        return f"<clmux.Program {' '.join(self._parameters)}>"


class Kernel:
    """Call it with one argument for each of its parameters."""

    def __init__(self, program: Program, name: str) -> None:
        self.name = name
        self._program = program
        self._parameters = program._parameters[name]

    def __call__(self, *args: Any, global_size: ShapeLike | None = None,
                 local_size: ShapeLike | None = None, offset: ShapeLike | None = None,
                 global_offset: ShapeLike | None = None, g_times_l: bool = False,
                 allow_empty_ndrange: bool = True, wait_for: Iterable[Event] | None = None) -> None:
        """Queues a run, by default of one work-item for each element of the first array.

        As in PyOpenCL, the arguments may start with a queue, or the connection, and the two sizes.
        An empty range is always allowed, and runs nothing."""
        self._launch(args, global_size, local_size, global_offset if offset is None else offset,
                     g_times_l, wait_for, False)

    def time(self, *args: Any, global_size: ShapeLike | None = None,
             local_size: ShapeLike | None = None, offset: ShapeLike | None = None,
             global_offset: ShapeLike | None = None, g_times_l: bool = False,
             wait_for: Iterable[Event] | None = None) -> float:
        """Runs the kernel, waits, and returns the seconds that it took on the device."""
        answer = self._launch(args, global_size, local_size,
                              global_offset if offset is None else offset, g_times_l, wait_for,
                              True)
        return float(answer["device_ns"]) / 1e9

    def __repr__(self) -> str:
        parameters = ", ".join(each.declaration for each in self._parameters)
        return f"<clmux.Kernel {self.name}({parameters})>"

    def _launch(self, args: tuple[Any, ...], global_size: ShapeLike | None,
                local_size: ShapeLike | None, offset: ShapeLike | None, counts_groups: bool,
                wait_for: Iterable[Event] | None, is_timed: bool) -> Any:
        connection = self._program.connection
        if len(args) > 2 and type(args[0]) is Queue:
            connection._check_owned(args[0])
            with args[0]:
                return self._launch(args[3:], args[1], args[2], offset, counts_groups, wait_for,
                                    is_timed)
        if len(args) > 2 and args[0] is connection:
            global_size, local_size, args = args[1], args[2], args[3:]
        if len(args) != len(self._parameters):
            raise TypeMismatchError(
                f"{self!r} takes {len(self._parameters)} arguments, not {len(args)}")
        if wait_for is not None:  # first, since the copy of a strided argument reads it already
            connection.wait_for(*wait_for)
        encoded, loans, changes_shared = [], Loans(), False
        for value, parameter in zip(args, self._parameters):
            if parameter.is_read_only and not isinstance(value, Array):
                value = parameter.upload(connection, value)
            encoded.append(parameter.encode(connection, value, loans))
            if isinstance(value, Array):
                if global_size is None:
                    global_size = parameter.count_in(value)
                if not parameter.is_read_only:
                    value._check_writable()
                    changes_shared |= value._root._is_shared
        if global_size is None:
            raise InvalidArgumentError(f"{self.name} has no array argument, so give global_size")
        arguments = grid(global_size, local_size, offset, counts_groups)
        arguments.update(program=self._program, kernel=self.name, args=encoded)
        if is_timed:
            arguments["timing"] = True
        answer = None
        if is_timed or changes_shared:
            answer = connection._channel.call("dispatch", arguments)
        else:
            connection._channel.change("dispatch", arguments, PROMPT_BYTES)
        loans.write_back()
        return answer
