"""The models in JAX on XLA:CPU. Weights are arguments that stay on the device, and the cache is donated."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from contender import Arrays, Call, serve

LAYERS, HEADS = 6, 12
Weights = dict[str, Array]
Caches = list[list[Array]]


def linear(weights: Weights, name: str, x: Array) -> Array:
    return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


def norm(weights: Weights, name: str, x: Array, epsilon: float) -> Array:
    return jax.nn.standardize(x, epsilon=epsilon) * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def heads(x: Array) -> Array:
    return x.reshape(*x.shape[:-1], HEADS, -1).swapaxes(-2, -3)


def attend(queries: Array, keys: Array, values: Array, is_visible: Array) -> Array:
    scores = jnp.where(is_visible, queries @ keys.mT * queries.shape[-1] ** -0.5, -jnp.inf)
    attended = (jax.nn.softmax(scores) @ values).swapaxes(-2, -3)
    return attended.reshape(*attended.shape[:-2], -1)


@jax.jit
def encode(weights: Weights, ids: Array, mask: Array) -> Array:
    words, positions, types = (weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type"))
    x = norm(weights, "embeddings.LayerNorm", words[ids] + types[0] + positions[: ids.shape[1]], 1e-12)
    for name in (f"encoder.layer.{layer}" for layer in range(LAYERS)):
        queries, keys, values = (
            heads(linear(weights, f"{name}.attention.self.{part}", x)) for part in ("query", "key", "value")
        )
        x += linear(weights, f"{name}.attention.output.dense", attend(queries, keys, values, mask[:, None, None] > 0))
        x = norm(weights, f"{name}.attention.output.LayerNorm", x, 1e-12)
        hidden = jax.nn.gelu(linear(weights, f"{name}.intermediate.dense", x), approximate=False)
        x = norm(weights, f"{name}.output.LayerNorm", x + linear(weights, f"{name}.output.dense", hidden), 1e-12)
    sums = (x * mask[..., None]).sum(1)
    return sums / jnp.linalg.norm(sums, axis=-1, keepdims=True)


def minilm(stored: Arrays, inputs: Arrays) -> Call:
    weights = {name: array.T.copy() if name.startswith("encoder") else array for name, array in stored.items()}
    arguments = jax.device_put((weights, inputs["ids"], inputs["mask"]))
    return lambda: np.asarray(encode(*arguments))


@partial(jax.jit, donate_argnums=3)
def step(weights: Weights, token: Array, position: Array, caches: Caches) -> tuple[Array, Caches]:
    x, updated = (weights["wte.weight"][token] + weights["wpe.weight"][position])[None], []
    for layer, cache in enumerate(caches):
        name = f"h.{layer}"
        mixed = linear(weights, f"{name}.attn.c_attn", norm(weights, f"{name}.ln_1", x, 1e-5))
        queries, *added = map(heads, jnp.split(mixed, 3, -1))
        keys, values = (jax.lax.dynamic_update_slice_in_dim(*pair, position, 1) for pair in zip(cache, added, strict=True))
        updated.append([keys, values])
        x += linear(weights, f"{name}.attn.c_proj", attend(queries, keys, values, jnp.arange(keys.shape[1]) <= position))
        hidden = jax.nn.gelu(linear(weights, f"{name}.mlp.c_fc", norm(weights, f"{name}.ln_2", x, 1e-5)))
        x += linear(weights, f"{name}.mlp.c_proj", hidden)
    return jnp.argmax(weights["wte.weight"] @ norm(weights, "ln_f", x[0], 1e-5)), updated


def distilgpt2(stored: Arrays, inputs: Arrays) -> Call:
    weights = jax.device_put({name.removeprefix("transformer."): array for name, array in stored.items()})
    count = int(inputs["count"])

    def call() -> np.ndarray:
        tokens = [int(inputs["ids"][0, 0])]
        caches = [[jnp.zeros((HEADS, count, 64)) for _ in range(2)] for _ in range(LAYERS)]
        for position in range(count):
            token, caches = step(weights, tokens[-1], position, caches)
            tokens.append(int(token))
        return np.array(tokens[1:])

    return call


if __name__ == "__main__":
    serve(minilm=minilm, distilgpt2=distilgpt2)
