"""`tensorlift.compile`."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal

from ._native import Compiler, Context, Executable

Backend = Literal["jit", "interpreter"]
Isa = Literal["native", "avx2", "portable"]
Path = str | os.PathLike[str]


def compile(
    text: str | bytes | os.PathLike[str],
    *,
    backend: Backend = "jit",
    isa: Isa = "native",
    threads: int | None = None,
    cache_dir: Path | None = None,
    context: Context | None = None,
    host_functions: Mapping[str, Callable[..., Any]] | None = None,
) -> Executable:
    """Compile a program to a callable from arrays to one NumPy array, or a tuple of them.

    Args:
        text: StableHLO text, the bytes of a saved executable, or the `pathlib.Path` of either.
        backend: Native code, or the slow reference interpreter.
        isa: The instructions that generated code may use.
        threads: How many threads work on one call, the caller's included. By default, one for each core.
        cache_dir: A folder that keeps compiled code for other processes. By default, `TENSORLIFT_CACHE_DIR` if that is set.
        context: Cancels, times out and logs the compile and every call.
        host_functions: What the program's `custom_call`s reach, by name. Each takes NumPy arrays, and returns one, a tuple
            of them or `None`.

    Raises:
        tensorlift.Error: The base of whatever this function and the callable raise.
    """
    recipe = partial(compile, text, backend=backend, isa=isa, threads=threads, cache_dir=cache_dir, host_functions=host_functions)
    return Compiler(backend, isa, threads, cache_dir, context).compile(text, host_functions, recipe=recipe)
