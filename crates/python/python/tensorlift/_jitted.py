"""The function that `tensorlift.jit` returns. Its warm calls are native code, and all the rest is here."""

import functools
import sys
from collections.abc import Callable
from types import MethodType
from typing import Any, Self

import jax

from . import _jax
from ._native import Compiler, Dispatcher, Specialisation
from .exceptions import Unknown

# As many keys as `jax.jit` keeps. Static arguments may take any number of values.
MOST_KEYS = 4096


class CallbackError(Unknown, jax.errors.JaxRuntimeError):
    """A callback failed, such as the one behind Equinox's `error_if`. Code that catches JAX's error catches this."""


class Jitted(Dispatcher):
    """A JAX function that tensorlift compiles once for each set of shapes, types and static arguments."""

    _by_jax: Any
    _compiler: Compiler
    _recipe: tuple[Callable[..., Any], dict[str, Any], dict[str, Any]]

    def __new__(cls, function: Callable[..., Any], options: dict[str, Any], jax_options: dict[str, Any]) -> Self:
        by_jax = jax.jit(function, **jax_options)
        self = super().__new__(cls, _jax.Hooks, *_jax.static_arguments(by_jax))
        # The attributes of a function that is jitted already would hide ours.
        vars(self).update({name: value for name, value in getattr(function, "__dict__", {}).items() if not hasattr(cls, name)})
        functools.update_wrapper(self, function, updated=())
        self._by_jax, self._compiler, self._recipe = by_jax, Compiler(**options), (function, options, jax_options)
        return self

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return f"<tensorlift.jit of {self._recipe[0]!r}>"

    def __reduce__(self) -> str | tuple[type[Self], tuple[Any, ...]]:
        # A decorated function has lost its name to this one, so it is this one that is pickled by name.
        name = getattr(self, "__qualname__", "")
        named = functools.reduce(lambda scope, part: getattr(scope, part, None), name.split("."), sys.modules.get(self.__module__))
        return name if named is self else (type(self), self._recipe)

    def trace(self, /, *args: Any, **kwargs: Any) -> jax.stages.Traced:
        """`jax.jit`'s method of this name."""
        return self._by_jax.trace(*args, **kwargs)

    def lower(self, /, *args: Any, **kwargs: Any) -> jax.stages.Lowered:
        """`jax.jit`'s method of this name. `tensorlift.compile` takes the result's `as_text()`."""
        return self._by_jax.lower(*args, **kwargs)

    def eval_shape(self, /, *args: Any, **kwargs: Any) -> Any:
        """`jax.jit`'s method of this name."""
        return self._by_jax.eval_shape(*args, **kwargs)

    def clear_cache(self) -> None:
        """Forget every trace, and free the compiled code."""
        self._specialisations.clear()
        self._by_jax.clear_cache()

    def _defer(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._by_jax(*args, **kwargs)

    def _specialise(self, key: object, args: tuple[Any, ...], kwargs: dict[str, Any] | None) -> Specialisation:
        lowering = _jax.lower(self._by_jax, args, kwargs or {})
        executable = self._compiler.compile(lowering.text, lowering.host_functions, constants=lowering.constants)
        specialisation, known = Specialisation(executable, lowering), self._specialisations
        if len(known) >= MOST_KEYS:
            known.pop(next(iter(known)), None)
        known.setdefault(key, []).append(specialisation)
        return specialisation

    @staticmethod
    def _explain(error: BaseException) -> BaseException:
        if not isinstance(error, Unknown):
            return error
        explained = CallbackError(*error.args)
        explained.__cause__ = error.__cause__
        return explained
