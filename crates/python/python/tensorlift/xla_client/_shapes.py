"""Element types and shapes, and their NumPy counterparts."""

from collections.abc import Hashable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..exceptions import InvalidArgument
from . import xla_data_pb2
from ._arguments import as_array, as_dtype, each, instance

# An array, or anything that NumPy makes one of. A Python tuple is always an XLA tuple.
HostValue: TypeAlias = "ArrayLike | tuple[HostValue, ...]"
# A shape as the native module takes and gives it.
Description: TypeAlias = "list[Description] | tuple[np.dtype[Any], Sequence[int]]"

_TUPLE_DTYPE = np.dtype(object)

XLA_ELEMENT_TYPE_TO_DTYPE: dict[int, np.dtype[Any]] = {
    xla_data_pb2.PRED: np.dtype("bool"),
    xla_data_pb2.S8: np.dtype("int8"),
    xla_data_pb2.S16: np.dtype("int16"),
    xla_data_pb2.S32: np.dtype("int32"),
    xla_data_pb2.S64: np.dtype("int64"),
    xla_data_pb2.U8: np.dtype("uint8"),
    xla_data_pb2.U16: np.dtype("uint16"),
    xla_data_pb2.U32: np.dtype("uint32"),
    xla_data_pb2.U64: np.dtype("uint64"),
    xla_data_pb2.F16: np.dtype("float16"),
    xla_data_pb2.F32: np.dtype("float32"),
    xla_data_pb2.F64: np.dtype("float64"),
    xla_data_pb2.C64: np.dtype("complex64"),
    xla_data_pb2.C128: np.dtype("complex128"),
    xla_data_pb2.TUPLE: _TUPLE_DTYPE,
}
DTYPE_TO_XLA_ELEMENT_TYPE: dict[str, int] = {dtype.name: number for number, dtype in XLA_ELEMENT_TYPE_TO_DTYPE.items()}


class Shape:
    """A dtype and an array's dimensions, or the dtype `object` and the shapes of a tuple's elements."""

    def __init__(self, np_dtype: DTypeLike, dimensions: Sequence[Any]) -> None:
        self.np_dtype = as_dtype(np_dtype).newbyteorder("=")
        self._dimensions = dimensions

    @staticmethod
    def from_numpy(npval: HostValue) -> "Shape":
        """The shape of an array, or of a tuple of such values."""
        if isinstance(npval, tuple):
            return Shape(_TUPLE_DTYPE, tuple(map(Shape.from_numpy, npval)))
        array = as_array(npval)
        if array.dtype == _TUPLE_DTYPE:
            raise InvalidArgument(f"expected an array of numbers or a tuple, not {npval!r}")
        return Shape(array.dtype, array.shape)

    def element_type(self) -> int:
        """The type's number in `xla_data_pb2`."""
        if self.np_dtype.name not in DTYPE_TO_XLA_ELEMENT_TYPE:
            raise InvalidArgument(f"xla_client has no element type for the dtype {self.np_dtype}")
        return DTYPE_TO_XLA_ELEMENT_TYPE[self.np_dtype.name]

    def is_tuple(self) -> bool:
        """Whether this is the shape of a tuple."""
        return self.np_dtype == _TUPLE_DTYPE

    def dimensions(self) -> Sequence[int]:
        """The size of each axis. A tuple has none, and raises `ValueError`."""
        if self.is_tuple():
            raise ValueError(f"a tuple has no dimensions: {self}")
        return self._dimensions

    def tuple_shapes(self) -> Sequence["Shape"]:
        """The shape of each element. An array has none, and raises `ValueError`."""
        if not self.is_tuple():
            raise ValueError(f"this is not a tuple shape: {self}")
        return self._dimensions

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shape) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> object:
        return self.np_dtype, tuple(self._dimensions)

    def __repr__(self) -> str:
        return f"xla_client.Shape(np_dtype={self.np_dtype!r}, dimensions={self._dimensions!r})"


def require_numpy_array_layout(value: HostValue) -> Any:
    """The value as dense, aligned, row-major arrays in the same tuples. Arrays that are so already are not copied."""
    if isinstance(value, tuple):
        return tuple(map(require_numpy_array_layout, value))
    return np.require(as_array(value), requirements=("C", "A"))


def dtype_of(element_type: int) -> np.dtype[Any]:
    is_known = isinstance(element_type, Hashable) and element_type in XLA_ELEMENT_TYPE_TO_DTYPE
    if not is_known or element_type == xla_data_pb2.TUPLE:
        raise InvalidArgument(f"{element_type!r} is not one of the element types of arrays in XLA_ELEMENT_TYPE_TO_DTYPE")
    return XLA_ELEMENT_TYPE_TO_DTYPE[element_type]


def describe(shape: Shape) -> Description:
    if instance("a shape", shape, Shape).is_tuple():
        return list(map(describe, each("a tuple's shapes", shape.tuple_shapes())))
    return shape.np_dtype, shape.dimensions()


def shape_from(description: Description) -> Shape:
    return Shape(_TUPLE_DTYPE, list(map(shape_from, description))) if isinstance(description, list) else Shape(*description)
