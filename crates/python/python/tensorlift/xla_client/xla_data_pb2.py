"""The names from XLA's `xla_data.proto` that the client's API uses. The element types have XLA's numbers."""

from typing import Final

from .._native import ComputationDataHandle as ComputationDataHandle

PRIMITIVE_TYPE_INVALID: Final = 0
PRED: Final = 1
S8: Final = 2
S16: Final = 3
S32: Final = 4
S64: Final = 5
U8: Final = 6
U16: Final = 7
U32: Final = 8
U64: Final = 9
F16: Final = 10
F32: Final = 11
F64: Final = 12
TUPLE: Final = 13
OPAQUE: Final = 14
C64: Final = 15
BF16: Final = 16
C128: Final = 18
