"""All that `tensorlift.jit` needs of JAX beyond its public API. No other file uses a private name of JAX's."""

import inspect
import itertools
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
from jax._src import array, config, core, tree_util
from jax._src.interpreters import mlir
from jax._src.lib import _jax, jax_jit
from jax._src.lib.mlir import ir
from jax._src.lib.mlir.dialects import hlo
from jax._src.random.prng import PRNGKeyArray
from numpy.typing import NDArray

from .exceptions import Unimplemented

# A constant of more elements than this is handed over as an array, and not as text.
LARGE_CONSTANT = 256
UNLENT_TYPES = {"bf16": jax.dtypes.bfloat16, "complex<f32>": np.complex64, "complex<f64>": np.complex128}
CALLBACK_TARGETS = ("xla_ffi_python_cpu_callback", "xla_ffi_partitioned_python_cpu_callback")


class Hooks:
    """What the native call path reads and calls."""

    # JAX itself gets a call unless each of these has this `value`: nothing is tracing, and no debugging mode is on.
    usual_settings = (
        (core.trace_state_strong_ref, core.eval_trace),
        (config.disable_jit, False),
        (config.debug_nans, False),
        (config.debug_infs, False),
    )
    # Gives every setting that a trace depends on, the 64-bit switch among them.
    trace_context = config.trace_context
    # Gives a key for the static arguments and the tree of the others, and that tree's leaves.
    parse_arguments = jax_jit.parse_arguments
    # In this registry a PRNG key is a node, whose one leaf is its data.
    registry = tree_util.dispatch_registry
    array_type = array.ArrayImpl
    device_put = _jax.batched_device_put
    zero_copy = _jax.HostBufferSemantics.ZERO_COPY
    # JAX lets go of the NumPy array behind a deleted one only at its next convenience.
    collect_garbage = _jax.collect_garbage

    @staticmethod
    def normalise(leaf: Any) -> tuple[NDArray[Any], int, bool] | None:
        """Give any leaf as a NumPy array, a number for what else its trace depends on, and whether it is JAX's.

        `None` is for a tracer, and for what JAX refuses, which its own message explains best.
        """
        try:
            declared = None if isinstance(leaf, core.Tracer) else core.shaped_abstractify(leaf)
        except (TypeError, OverflowError):
            return None
        if declared is None or isinstance(leaf, jax.ShapeDtypeStruct):
            return None
        if not isinstance(declared, core.ShapedArray):
            raise Unimplemented(f"tensorlift.jit takes arrays and numbers, not {declared}")
        if declared.dtype == jax.dtypes.float0:
            return np.zeros(declared.shape, bool), 2, False
        return np.asarray(leaf, declared.dtype), int(declared.weak_type), isinstance(leaf, jax.Array)


@dataclass(frozen=True)
class Lowering:
    """A function lowered for one set of arguments."""

    text: str
    # What `dense_resource<0>`, `dense_resource<1>` and so on stand for in the text.
    constants: list[NDArray[Any]]
    host_functions: dict[str, Callable[..., Any]]
    trace_context: object
    # The positions of the leaves that the program takes.
    kept: list[int]
    # For each array of the result, its type for JAX, and what makes a leaf of it if it is not one.
    results: list[tuple[core.ShapedArray, Callable[[Any], Any] | None]]
    # Makes the result of its leaves, unless it is a single one.
    unflatten: Callable[[list[Any]], Any] | None
    sharding: jax.sharding.Sharding
    devices: list[Any]


def static_arguments(jitted: Any) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """The numbers and the names of a `jax.jit` function's static arguments, each completed from the other."""
    return tuple(jitted._jit_info.static_argnums), tuple(jitted._jit_info.static_argnames)


def lower(jitted: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Lowering:
    """Trace and lower a `jax.jit` function for the CPU."""
    parameters = mlir.LoweringParameters(hoist_constants_as_args=False)
    lowered = jitted.trace(*args, **kwargs).lower(lowering_platforms=("cpu",), _private_parameters=parameters)
    details = lowered._lowering.compile_args
    if details["mut"] is not None:
        raise Unimplemented("tensorlift.jit cannot change a jax.Ref from outside the function")
    text, constants = _print(lowered.compiler_ir())
    device = jax.local_devices(backend="cpu")[0]
    return Lowering(
        text=text,
        constants=constants,
        host_functions={
            f"{target}.{index}": _without_token(callback)
            for index, callback in enumerate(details["host_callbacks"])
            for target in CALLBACK_TARGETS
        },
        trace_context=config.trace_context(),
        kept=sorted(details["kept_var_idx"]),
        results=[_describe_result(declared) for declared in details["global_out_avals"]],
        unflatten=None if lowered.out_tree == jax.tree.structure(0) else lowered.out_tree.unflatten,
        sharding=jax.sharding.SingleDeviceSharding(device),
        devices=[device],
    )


def _print(module: ir.Module) -> tuple[str, list[NDArray[Any]]]:
    """The text, with each op's Python line, and the large constants that it leaves out. JAX caches the module."""
    text = str(module.operation.get_asm(large_elements_limit=LARGE_CONSTANT, enable_debug_info=True, assume_verified=True))
    numbers = itertools.count()
    text, count = re.subn(r"constant dense_resource<__elided__>", lambda _: f"constant dense_resource<{next(numbers)}>", text)
    constants = []

    def collect(constant: Any) -> ir.WalkResult:
        if math.prod(constant.result.type.shape) > LARGE_CONSTANT and (value := _value_of(constant)) is not None:
            constants.append(value)
        return ir.WalkResult.ADVANCE

    if count:
        module.operation.walk(collect, op_class=hlo.ConstantOp)
    return text, constants


def _value_of(constant: Any) -> NDArray[Any] | None:
    """The array of a large constant, unless all its elements are equal: the printer then writes one, and elides nothing."""
    declared, attributes = constant.result.type, constant.attributes
    element = str(declared.element_type)
    if re.fullmatch(r"(f|u?i)(1|8|16|32|64)", element):
        return None if attributes["value"].is_splat else np.asarray(memoryview(attributes["value"]))
    # MLIR lends no memory of other types, but prints them in hexadecimal.
    named = next(attributes[at] for at in range(len(attributes)) if attributes[at].name == "value")
    if not (digits := re.search(r'dense<"0x(\w+)"', repr(named))):
        return None
    if element not in UNLENT_TYPES:
        raise Unimplemented(f"a constant has the element type {element}, which is not supported")
    return np.frombuffer(bytes.fromhex(digits[1]), UNLENT_TYPES[element]).reshape(declared.shape)


def _without_token(callback: Callable[..., Any]) -> Callable[..., Any]:
    """tensorlift runs effects in order, and passes no token for that."""
    return inspect.getclosurevars(callback).nonlocals.get("callback_without_token", callback)


def _describe_result(declared: Any) -> tuple[core.ShapedArray, Callable[[Any], Any] | None]:
    if not isinstance(declared, core.ShapedArray):
        raise Unimplemented(f"tensorlift.jit returns arrays, not {declared}")
    if declared.dtype == jax.dtypes.float0:
        return core.ShapedArray(declared.shape, bool), lambda placeholder: np.zeros(placeholder.shape, jax.dtypes.float0)
    physical = core.physical_aval(declared)
    on_one_device = core.ShapedArray(physical.shape, physical.dtype, physical.weak_type)
    is_key = jax.dtypes.issubdtype(declared.dtype, jax.dtypes.prng_key)
    return on_one_device, partial(PRNGKeyArray, declared.dtype._impl) if is_key else None
