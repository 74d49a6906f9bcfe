"""Whole networks and training steps."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from workload import (
    Arrays,
    filters,
    integers,
    normal,
    sized,
    weights,
)


@sized(
    lambda t, d: [normal(2, t, d), weights(t, t), weights(d, 2 * d), weights(2 * d, d)],
    small=(3, 5),
    large=(99, 120),
    tolerance=5e-5,
)
def mixer_gradient(x: Array, across: Array, up: Array, down: Array) -> Arrays:
    """Vision: the gradients of a block that mixes tokens and then channels."""

    def loss(across: Array, up: Array, down: Array) -> Array:
        y = x + jax.nn.gelu(jax.nn.standardize(x).mT @ across).mT
        return jnp.square(y + jax.nn.gelu(jax.nn.standardize(y) @ up) @ down).mean()

    return jax.grad(loss, (0, 1, 2))(across, up, down)


@sized(
    lambda b, d: [normal(b, 2 * d), normal(b, 3 * d), weights(2 * d, d), weights(3 * d, d)],
    small=(3, 4),
    large=(227, 67),
    tolerance=1e-4,
)
def contrastive_gradient(images: Array, texts: Array, first: Array, second: Array) -> Arrays:
    """Retrieval: the gradients of a symmetric softmax over all pairs in a batch."""

    def loss(first: Array, second: Array) -> Array:
        a, b = (x / jnp.linalg.norm(x, axis=1, keepdims=True) for x in (images @ first, texts @ second))
        return -jnp.diag(jax.nn.log_softmax(5 * a @ b.T, 0) + jax.nn.log_softmax(5 * a @ b.T, 1)).mean()

    return jax.grad(loss, (0, 1))(first, second)


@sized(
    lambda n, d: [normal(n, d), integers(n, 9, high=n), weights(d, d), weights(2, d)],
    small=(5, 4),
    large=(1_499, 40),
    tolerance=2e-5,
)
def graph_attention(x: Array, neighbours: Array, projection: Array, scorer: Array) -> Array:
    """Graphs: each node attends to nine neighbours."""
    h = x @ projection
    own, other = scorer @ h.T
    shares = jax.nn.softmax(jax.nn.leaky_relu(own[:, None] + other[neighbours]))
    return jax.nn.elu(jnp.einsum("nk,nkd->nd", shares, h[neighbours]))


@sized(lambda t, c: [normal(1, c, t), *(filters(2 * c, c, 2) for _ in range(4))], small=(19, 2), large=(2_003, 24), tolerance=2e-5)
def gated_dilated_stack(x: Array, *kernels: Array) -> Array:
    """Audio: four causal gated layers whose reach doubles."""
    for level, kernel in enumerate(kernels):
        signal, gate = jnp.split(lax.conv_general_dilated(x, kernel, (1,), [(2**level, 0)], rhs_dilation=(2**level,)), 2, axis=1)
        x = x + jnp.tanh(signal) * jax.nn.sigmoid(gate)
    return x
