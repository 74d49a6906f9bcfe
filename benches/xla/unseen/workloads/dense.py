"""Products and convolutions."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from workload import Arrays, complex_normal, filters, normal, sized, weights


@sized(
    lambda n, r: [normal(n, n + 2, n + 4, dtype=np.float64), *(normal(n + k, r, dtype=np.float64) for k in (2, 4))],
    small=(5, 3), large=(79, 23), tolerance=1e-12, x64=True
)
def khatri_rao_product(tensor: Array, second: Array, third: Array) -> Array:
    """Chemometrics: one factor's right-hand side in a canonical polyadic decomposition."""
    return jnp.einsum("ijk,jr,kr->ir", tensor, second, third)


@sized(
    lambda t, d, r: [normal(t, d), weights(d, d), weights(d, r), weights(r, d)],
    small=(3, 19, 2), large=(173, 383, 12), tolerance=2e-5
)
def low_rank_adapter_gradient(x: Array, frozen: Array, down: Array, up: Array) -> Arrays:
    """Language models: the gradients of a low-rank update beside a frozen layer."""
    return jax.grad(lambda down, up: jnp.square(jnp.tanh(x @ frozen + x @ down @ up)).mean(), (0, 1))(down, up)


@sized(
    lambda t, c: [normal(2, c, t), filters(c, 1, 15), filters(2 * c, c, 1)], small=(23, 3), large=(499, 144), tolerance=2e-5
)
def conformer_convolution(x: Array, depthwise: Array, pointwise: Array) -> Array:
    """Speech: a gated pointwise convolution, then a depthwise one along time."""
    gated = jax.nn.glu(lax.conv(x, pointwise, (1,), "VALID"), axis=1)
    return jax.nn.silu(lax.conv_general_dilated(gated, depthwise, (1,), "SAME", feature_group_count=x.shape[1]))


@sized(lambda q: [complex_normal(*[4] * q), complex_normal(q, 4, 4)], small=(2,), large=(8,), tolerance=2e-5)
def qudit_circuit(state: Array, gates: Array) -> Array:
    """Quantum computing: one gate on each four-level system of a state vector."""
    for axis, gate in enumerate(gates):
        state = jnp.moveaxis(jnp.tensordot(gate, state, (1, axis)), 0, axis)
    return state
