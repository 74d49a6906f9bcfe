"""The part of a builder that is not an op: it hands each op to the native builder with the line that added it."""

import os
import sys
from collections.abc import Iterable
from typing import NamedTuple, SupportsIndex

from .._native import ComputationDataHandle, XlaBuilder
from ..exceptions import InvalidArgument
from ._arguments import instance
from ._computation import LocalComputation
from ._service import service
from ._shapes import Shape, shape_from

Handle = ComputationDataHandle
Integers = Iterable[SupportsIndex]


class OpMetadata(NamedTuple):
    """What errors say about an op. With no `source_file`, they name the Python line that added it."""

    op_type: str | None = None
    op_name: str | None = None
    source_file: str | None = None
    source_line: int | None = None


def CurrentSourceInfoMetadata(op_type: str | None = None, op_name: str | None = None, skip_frames: int = 1) -> OpMetadata:
    """Metadata with the line and the file's base name of the caller, or with a `skip_frames` of 2 of its caller."""
    frame = sys._getframe(skip_frames)
    return OpMetadata(op_type, op_name, os.path.basename(frame.f_code.co_filename), frame.f_lineno)


class ComputationStats(NamedTuple):
    """The work and the memory of one run of the graph as written, with each loop counted once."""

    flops: int
    transcendentals: int
    bytes_moved: int
    peak_bytes: int
    parameter_bytes: int
    result_bytes: int
    has_loops: bool


class Recorder:
    def __init__(self, name: str) -> None:
        service()
        self._native = XlaBuilder(instance("name", name, str))

    def Build(self) -> LocalComputation:
        """The computation whose result is the last op added. Raises the first error of any op. The builder stays usable."""
        return LocalComputation(self._native.build(_user_line()), is_compiled=False)

    def GetShape(self, operand: Handle) -> Shape:
        """The shape of an op's result. Raises the first error of any op."""
        return shape_from(self._native.shape(operand, _user_line()))

    def GetComputationStats(self) -> ComputationStats:
        """Counts the work of the computation that `Build` would give now."""
        return ComputationStats(*self._native.build(_user_line()).statistics())

    def SetOpMetadata(self, op_metadata: OpMetadata) -> None:
        """Describes the ops that are added from now on."""
        try:
            texts = (op_metadata.op_type, op_metadata.op_name, op_metadata.source_file)
            op_type, op_name, file = (str(text) if text else None for text in texts)
            self._native.set_metadata(op_type, op_name, (file, op_metadata.source_line or 0) if file else None)
        except (AttributeError, TypeError, OverflowError) as error:
            raise InvalidArgument(f"expected an OpMetadata whose source_line is a line's number, not {op_metadata!r}") from error

    def ClearOpMetadata(self) -> None:
        """Goes back to describing each op by its Python line alone."""
        self._native.set_metadata(None, None, None)

    def _add(self, op: str, *operands: object) -> Handle:
        return self._native.add(op, operands, _user_line(depth=3))


def _user_line(depth: int = 2) -> tuple[str, int]:
    """Where the public method was called that is `depth - 1` calls above this one."""
    frame = sys._getframe(depth)
    return frame.f_code.co_filename, frame.f_lineno
