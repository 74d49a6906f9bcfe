"""`tensorlift.jit`. JAX is imported only when it is called."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, overload

from ._compile import Backend, Isa, Path
from ._native import Context

if TYPE_CHECKING:
    from ._jitted import Jitted


@overload
def jit(fun: None = None, /, **options: Any) -> Callable[[Callable[..., Any]], "Jitted"]: ...
@overload
def jit(fun: Callable[..., Any], /, **options: Any) -> "Jitted": ...
def jit(
    fun: Callable[..., Any] | None = None,
    /,
    *,
    backend: Backend | Literal["cpu"] = "jit",
    isa: Isa = "native",
    threads: int | None = None,
    cache_dir: Path | None = None,
    context: Context | None = None,
    **jax_options: Any,
) -> "Jitted | Callable[[Callable[..., Any]], Jitted]":
    """Compile a JAX function with tensorlift, in place of `jax.jit`. Without a function, give a decorator.

    The results are JAX arrays if any argument is one, and otherwise NumPy arrays. Under `jax.grad`, `jax.vmap` or another
    `jit`, the call is JAX's own.

    The named options are those of `tensorlift.compile`. Any other is `jax.jit`'s, such as `static_argnums`,
    `static_argnames`, `donate_argnums` and `donate_argnames`.
    """
    from ._jitted import Jitted

    # "cpu" is the one `backend` of `jax.jit`'s that can be honoured.
    backend = "jit" if backend == "cpu" else backend
    options = {"backend": backend, "isa": isa, "threads": threads, "cache_dir": cache_dir, "context": context}

    def decorate(function: Callable[..., Any]) -> Jitted:
        return Jitted(function, options, jax_options)

    return decorate if fun is None else decorate(fun)
