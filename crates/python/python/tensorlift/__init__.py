"""Compiles StableHLO programs and JAX functions to native code for the CPU."""

import logging

from ._compile import compile
from ._jit import jit
from ._native import Context, Executable, __version__, get_perf_counter, perf_counters, set_logger, set_perf_counter, set_verbosity
from .exceptions import (
    Aborted,
    AlreadyExists,
    Cancelled,
    DataLoss,
    DeadlineExceeded,
    Error,
    FailedPrecondition,
    Internal,
    InvalidArgument,
    NotFound,
    OutOfRange,
    PermissionDenied,
    ResourceExhausted,
    Unauthenticated,
    Unavailable,
    Unimplemented,
    Unknown,
)

__all__ = [
    "Aborted",
    "AlreadyExists",
    "Cancelled",
    "Context",
    "DataLoss",
    "DeadlineExceeded",
    "Error",
    "Executable",
    "FailedPrecondition",
    "Internal",
    "InvalidArgument",
    "NotFound",
    "OutOfRange",
    "PermissionDenied",
    "ResourceExhausted",
    "Unauthenticated",
    "Unavailable",
    "Unimplemented",
    "Unknown",
    "__version__",
    "compile",
    "get_perf_counter",
    "jit",
    "perf_counters",
    "set_logger",
    "set_perf_counter",
    "set_verbosity",
]

set_logger(logging.getLogger(__name__).log)
set_verbosity(1)
