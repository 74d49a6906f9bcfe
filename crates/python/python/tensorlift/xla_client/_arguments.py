"""Reads what a caller gave. Whatever is wrong with it is a `RuntimeError`, and not the exception that Python would raise."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..exceptions import InvalidArgument

T = TypeVar("T")


def instance(what: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise InvalidArgument(f"{what} must be a {kind.__name__}, not {type(value).__name__}")
    return value


def each(what: str, values: Iterable[T]) -> Iterator[T]:
    try:
        return iter(values)
    except TypeError as error:
        raise InvalidArgument(f"{what} must be a sequence, not {type(values).__name__}") from error


def as_array(value: object, dtype: DTypeLike | None = None) -> NDArray[Any]:
    try:
        return np.asarray(value, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidArgument(f"cannot make an array of this {type(value).__name__}: {error}") from error


def as_dtype(value: DTypeLike) -> np.dtype[Any]:
    try:
        return np.dtype(value)
    except (TypeError, ValueError) as error:
        raise InvalidArgument(f"expected a dtype, not {value!r}") from error
