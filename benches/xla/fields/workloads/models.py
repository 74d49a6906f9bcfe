"""Whole networks with their gradients; activations are smooth, so rounding cannot flip a slope."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from workload import EXACT, Arrays, Pair, bias, booleans, filters, gain, integers, normal, signed_bytes, sized, uniform, weights


@sized(
    lambda n, e, d: [normal(n, d), integers(2, e, high=n), integers(n, high=7), weights(d, d), weights(d, 7)],
    small=(31, 101, 12), large=(2707, 10_559, 48), tolerance=2e-5,
)
def graph_convolution_gradient(features: Array, edges: Array, labels: Array, *params: Array) -> Arrays:
    """Graphs: the loss and gradients of a two-layer node classifier."""
    senders, receivers = edges
    scale = lax.rsqrt(1 + jax.ops.segment_sum(jnp.ones(len(senders)), receivers, len(features)))[:, None]

    def spread(x: Array) -> Array:
        return (x * scale + jax.ops.segment_sum((x * scale)[senders], receivers, len(x))) * scale

    def loss(params: Arrays) -> Array:
        logits = spread(jax.nn.elu(spread(features @ params[0])) @ params[1])
        return -jax.nn.log_softmax(logits)[jnp.arange(len(labels)), labels].mean()

    value, gradients = jax.value_and_grad(loss)(params)
    return value, *gradients


@sized(
    lambda b, rows: [
        integers(b, 9, high=rows), booleans(b, density=0.3), normal(9, rows, 12, std=0.4), weights(144, 50), weights(50, 1),
    ],
    small=(7, 31), large=(509, 1009), tolerance=2e-5,
)
def click_model_gradient(categories: Array, clicked: Array, *params: Array) -> Arrays:
    """Recommenders: embeddings, their pairwise products and a small network, with gradients."""

    def loss(params: Arrays) -> Array:
        tables, hidden, head = params
        embedded = tables[jnp.arange(9), categories]
        pairs = jnp.einsum("bid,bjd->bij", embedded, embedded)[:, *np.triu_indices(9, 1)]
        logits = (jax.nn.silu(jnp.concatenate([embedded.reshape(len(pairs), -1), pairs], axis=1) @ hidden) @ head)[:, 0]
        return jnp.mean(jax.nn.softplus(logits) - clicked * logits)

    value, gradients = jax.value_and_grad(loss)(params)
    return value, *gradients


@sized(
    lambda rays, samples: [normal(rays, 3, std=0.3), normal(rays, 3, std=0.3), uniform(rays, samples, low=0.02, high=0.06),
                           weights(24, 48), weights(48, 48), weights(48, 4)],
    small=(3, 11), large=(251, 47), tolerance=2e-5,
)
def radiance_field(origins: Array, directions: Array, steps: Array, w1: Array, w2: Array, w3: Array) -> Array:
    """Graphics: sample a neural field along rays and composite the colours."""
    points = origins[:, None] + jnp.cumsum(steps, axis=1)[..., None] * directions[:, None]
    phases = (points[..., None] * 2.0 ** jnp.arange(4)).reshape(*steps.shape, 12)
    raw = jax.nn.relu(jax.nn.relu(jnp.concatenate([jnp.sin(phases), jnp.cos(phases)], axis=-1) @ w1) @ w2) @ w3
    alpha = 1 - jnp.exp(-jax.nn.softplus(raw[..., 3]) * steps)
    clear = jnp.cumprod(jnp.concatenate([jnp.ones_like(alpha[:, :1]), 1 - alpha[:, :-1]], axis=1), axis=1)
    return jnp.sum((alpha * clear)[..., None] * jax.nn.sigmoid(raw[..., :3]), axis=1)


@sized(
    lambda c, s: [
        signed_bytes(1, c, s, s), signed_bytes(4 * c, c, 1, 1), signed_bytes(4 * c, 1, 3, 3), signed_bytes(c, 4 * c, 1, 1),
    ],
    small=(4, 7), large=(24, 29), tolerance=EXACT,
)
def inverted_residual_int8(x: Array, expand: Array, depthwise: Array, project: Array) -> Array:
    """Quantised inference: a MobileNet block in NCHW."""

    def layer(x: Array, kernel: Array, low: int, groups: int = 1) -> Array:
        total = lax.conv_general_dilated(x, kernel, (1, 1), "SAME", feature_group_count=groups, preferred_element_type=jnp.int32)
        return jnp.clip((total + 256) >> 9, low, 127).astype(jnp.int8)

    y = layer(layer(layer(x, expand, 0), depthwise, 0, len(depthwise)), project, -128)
    return jnp.clip(x.astype(jnp.int16) + y, -128, 127).astype(jnp.int8)


@sized(
    lambda b, d: [normal(b, 17), normal(b, 6), normal(b), normal(b), weights(17, d), weights(d, d), weights(d, 7), bias(6)],
    small=(5, 12), large=(1021, 72), tolerance=5e-5,
)
def actor_critic_gradient(observations: Array, actions: Array, advantages: Array, returns: Array, *params: Array) -> Arrays:
    """Reinforcement learning: gradients for a Gaussian policy with a value head."""

    def loss(params: Arrays) -> Array:
        w1, w2, head, log_spread = params
        out = jnp.tanh(jnp.tanh(observations @ w1) @ w2) @ head
        logs = jax.scipy.stats.norm.logpdf(actions, out[:, :6], jnp.exp(log_spread)).sum(-1)
        return jnp.mean((out[:, 6] - returns) ** 2 - logs * advantages)

    return jax.grad(loss)(params)


@sized(
    lambda n, d: [uniform(n, 2, low=-1, high=1), weights(2, d), bias(d), weights(d, d), weights(d)],
    small=(7, 10), large=(997, 40), tolerance=3e-5,
)
def physics_informed_gradient(points: Array, *params: Array) -> Arrays:
    """PDEs: the gradient of a network's residual in Poisson's equation."""

    def loss(params: Arrays) -> Array:
        w1, b1, w2, w3 = params
        curvature = jax.vmap(jax.hessian(lambda x: jnp.tanh(jnp.tanh(x @ w1 + b1) @ w2) @ w3))(points)
        return jnp.mean((jnp.trace(curvature, axis1=1, axis2=2) - jnp.sin(jnp.pi * points).prod(1)) ** 2)

    value, gradients = jax.value_and_grad(loss)(params)
    return value, *gradients


@sized(
    lambda n, d: [normal(n, 3), integers(n, high=9), normal(9, d), weights(2, 13, d), weights(2, d, d), weights(d)],
    small=(5, 8), large=(71, 56), tolerance=3e-5,
)
def interatomic_forces(positions: Array, species: Array, embedding: Array, radial: Array, mix: Array, head: Array) -> Array:
    """Molecular dynamics: forces from two rounds of continuous-filter message passing."""

    def energy(x: Array) -> Array:
        distance = jnp.sqrt(jnp.sum((x[:, None] - x) ** 2, axis=-1) + 0.1)
        basis = jnp.exp(-2 * (distance[..., None] - jnp.linspace(0, 4, 13)) ** 2)
        h = embedding[species]
        for filter_, w in zip(radial, mix):
            h += jax.nn.softplus(jnp.mean(jnp.tanh(basis @ filter_) * h, axis=1) @ w)
        return jnp.sum(h @ head)

    return -jax.grad(energy)(positions)


@sized(
    lambda c, s: [
        normal(1, 3, 2 * s, 2 * s), filters(c, 3, 3, 3), filters(2 * c, c, 3, 3), filters(c, 3 * c, 3, 3), filters(3, c, 1, 1),
    ],
    small=(4, 5), large=(14, 37), tolerance=2e-5,
)
def unet_denoiser(image: Array, first: Array, down: Array, up: Array, last: Array) -> Array:
    """Imaging: a two-level NCHW U-Net with instance normalisation."""

    def block(x: Array, kernel: Array, stride: int) -> Array:
        return jax.nn.silu(jax.nn.standardize(lax.conv(x, kernel, (stride, stride), "SAME"), axis=(2, 3)))

    fine = block(image, first, 1)
    coarse = block(fine, down, 2).repeat(2, 2).repeat(2, 3)
    return image - lax.conv(block(jnp.concatenate([fine, coarse], axis=1), up, 1), last, (1, 1), "SAME")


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
