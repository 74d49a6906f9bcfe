"""Computations that are built or compiled, and the buffers that they run on."""

import copy
import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._native import Executable, XlaBuffer, XlaComputation
from ..exceptions import InvalidArgument
from ._arguments import each, instance
from ._service import service
from ._shapes import HostValue, Shape, describe, require_numpy_array_layout


class LocalBuffer:
    """A value that runs read where it is. Its memory is freed by `delete`, or when nothing refers to it."""

    def __init__(self, c_local_shaped_buffer: XlaBuffer) -> None:
        self.c_local_shaped_buffer: XlaBuffer | None = c_local_shaped_buffer

    @staticmethod
    def from_py(npval: HostValue) -> "LocalBuffer":
        """A buffer with a copy of an array, or of a tuple of such values."""
        service()
        return LocalBuffer(XlaBuffer(require_numpy_array_layout(npval)))

    def to_py(self) -> Any:
        """A copy of the value."""
        if self.c_local_shaped_buffer is None:
            raise InvalidArgument("the buffer was deleted")
        return copy.deepcopy(self.c_local_shaped_buffer.view())

    def delete(self) -> None:
        """Gives up the memory. Doing so again does nothing."""
        self.c_local_shaped_buffer = None

    def is_deleted(self) -> bool:
        """Whether `delete` was called."""
        return self.c_local_shaped_buffer is None


class _Compiled:
    def __init__(self, source: XlaComputation) -> None:
        self.source = source
        self.all_replicas = service().compile(source, first_replica_only=False)

    @functools.cached_property
    def first_replica(self) -> Executable:
        return self.all_replicas if service().replicas == 1 else service().compile(self.source, first_replica_only=True)


class LocalComputation:
    """What `Build` gives, which other computations can apply; or what `Compile` makes of that, which can be run."""

    def __init__(self, c_local_computation: XlaComputation | _Compiled, is_compiled: bool) -> None:
        self.c_local_computation = c_local_computation
        self.is_compiled = is_compiled

    def __repr__(self) -> str:
        return f"<xla_client.LocalComputation, {'' if self.is_compiled else 'not '}compiled>"

    def Compile(self, argument_shapes: Iterable[Shape] = ()) -> "LocalComputation":
        """A new, compiled computation. The shapes must be those of the parameters."""
        source = self.c_local_computation
        if isinstance(source, _Compiled):
            raise ValueError("cannot compile a computation that is compiled already")
        source.check_arguments(map(describe, each("argument_shapes", argument_shapes)))
        return LocalComputation(_Compiled(source), is_compiled=True)

    def CompileWithExampleArguments(self, arguments: Iterable[HostValue] = ()) -> "LocalComputation":
        """`Compile` with the shapes of these values."""
        return self.Compile(map(Shape.from_numpy, each("arguments", arguments)))

    def Execute(self, arguments: Iterable[HostValue] = ()) -> Any:
        """Runs all replicas on the same arguments, and gives the first one's result as NumPy arrays in tuples."""
        compiled, values = self._compiled(), each("arguments", arguments)
        arrays = [value if type(value) is np.ndarray else require_numpy_array_layout(value) for value in values]
        try:
            return compiled.all_replicas(*arrays)
        except InvalidArgument:
            # The runtime checks the shapes, so only a call that failed pays for saying it in XLA's words.
            compiled.source.check_arguments(describe(Shape.from_numpy(array)) for array in arrays)
            raise

    def ExecuteWithLocalBuffers(self, arguments: Iterable[LocalBuffer] = ()) -> LocalBuffer:
        """Runs once, as the first replica with no others, and copies neither the arguments nor the result."""
        compiled = self._compiled()
        buffers = [_contents(argument, position) for position, argument in enumerate(each("arguments", arguments))]
        try:
            return LocalBuffer(XlaBuffer.result_of(compiled.first_replica, buffers))
        except InvalidArgument:
            compiled.source.check_arguments(buffer.shape() for buffer in buffers)
            raise

    def _compiled(self) -> _Compiled:
        if not isinstance(self.c_local_computation, _Compiled):
            raise ValueError("cannot execute an uncompiled computation: call Compile first")
        return self.c_local_computation


def _contents(argument: LocalBuffer, position: int) -> XlaBuffer:
    contents = instance(f"argument {position}", argument, LocalBuffer).c_local_shaped_buffer
    if contents is None:
        raise ValueError(f"cannot execute with a deleted buffer as argument {position}")
    return contents
