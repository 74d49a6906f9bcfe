"""Whole networks and training steps."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from workload import Arrays, Pair, filters, gain, normal, sized, weights


@sized(
    lambda t, d, e: [normal(t, d), weights(d, e), normal(e, d, 2 * d, std=d**-0.5), normal(e, 2 * d, d, std=d**-0.5)],
    small=(3, 7, 3), large=(131, 88, 6), tolerance=2e-5
)
def mixture_of_experts(x: Array, router: Array, first: Array, second: Array) -> Array:
    """Language models: each token's two best experts, with every expert run densely."""
    scores, chosen = lax.top_k(x @ router, 2)
    gates = (jax.nn.softmax(scores)[..., None] * jax.nn.one_hot(chosen, router.shape[1])).sum(1)
    return x + jnp.einsum("te,eth,ehd->td", gates, jax.nn.gelu(jnp.einsum("td,edh->eth", x, first)), second)


@sized(
    lambda t, d, n: [normal(t, d), weights(d, 2 * n + d), gain(d, n)], small=(5, 6, 2), large=(257, 112, 16), tolerance=5e-5
)
def selective_state_space(x: Array, projection: Array, decay: Array) -> Array:
    """Sequence models: a linear recurrence whose step size and maps depend on the input."""
    n = decay.shape[1]
    into, out, steps = jnp.split(x @ projection, [n, 2 * n], axis=1)

    def advance(state: Array, token: Arrays) -> Pair:
        x, into, out, step = token
        state = jnp.exp(-step[:, None] * decay) * state + (step * x)[:, None] * into
        return state, state @ out

    return lax.scan(advance, jnp.zeros_like(decay), (x, into, out, jax.nn.softplus(steps)))[1] * jax.nn.silu(x)


@sized(
    lambda b, d, z: [normal(b, d), normal(b, z), weights(d, 2 * z), weights(z, d)],
    small=(2, 11, 3), large=(251, 601, 37), tolerance=5e-5
)
def autoencoder_gradient(x: Array, noise: Array, encoder: Array, decoder: Array) -> Arrays:
    """Generative models: the gradients of a variational bound."""

    def loss(encoder: Array, decoder: Array) -> Array:
        mean, spread = jnp.split(x @ encoder, 2, axis=1)
        logits = jnp.tanh(mean + jnp.exp(spread / 2) * noise) @ decoder
        return (jax.nn.softplus(logits) - (x > 0) * logits).sum() + (mean**2 + jnp.exp(spread) - spread).sum() / 2

    return jax.grad(loss, (0, 1))(encoder, decoder)


@sized(
    lambda s, c: [normal(2, c, s, s), filters(c, c, 3, 3), weights(c, c // 2), weights(c // 2, c)],
    small=(5, 4), large=(27, 56), tolerance=2e-5
)
def squeeze_and_excite(x: Array, kernel: Array, squeeze: Array, excite: Array) -> Array:
    """Vision: a residual NCHW block whose channels are gated by their means."""
    y = jax.nn.hard_swish(lax.conv(x, kernel, (1, 1), "SAME"))
    return x + y * jax.nn.sigmoid(jax.nn.relu(y.mean((2, 3)) @ squeeze) @ excite)[..., None, None]
