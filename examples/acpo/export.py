"""Trains a small inlining model in JAX, and exports it as inline.mlir, for inline.acpo.

The labels come from a made-up rule. A real model would learn from measured builds.
"""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

Layers = list[tuple[jax.Array, jax.Array]]


def network(layers: Layers, x: jax.Array) -> jax.Array:
    for weights, bias in layers[:-1]:
        x = jax.nn.sigmoid(x @ weights + bias)
    weights, bias = layers[-1]
    return x @ weights + bias


def train(x: jax.Array, labels: jax.Array) -> Layers:
    def loss(layers: Layers) -> jax.Array:
        return -jnp.mean(jax.nn.one_hot(labels, 2) * jax.nn.log_softmax(network(layers, x)))

    def step(_: int, layers: Layers) -> Layers:
        return jax.tree.map(lambda value, slope: value - 2.0 * slope, layers, jax.grad(loss)(layers))

    first, second = jax.random.split(jax.random.key(0))
    start = [(jax.random.normal(first, (4, 8)), jnp.zeros(8)), (jax.random.normal(second, (8, 2)), jnp.zeros(2))]
    return jax.lax.fori_loop(0, 2000, step, start)


def main() -> None:
    calls = np.random.default_rng(0).integers([1, 1, 0, 0], [400, 12, 4, 4], size=(2000, 4)).astype(np.float32)
    instructions, users, loop_depth, constant_arguments = calls.T
    labels = instructions < 40 + 200 / users + 50 * loop_depth + 20 * constant_arguments
    mean, deviation = calls.mean(axis=0), calls.std(axis=0)
    layers = train(jnp.asarray((calls - mean) / deviation), jnp.asarray(labels, jnp.int32))

    # The server passes raw features and wants integers, so the scaling and the arg max belong to the model.
    def should_inline(features: jax.Array) -> jax.Array:
        return jnp.argmax(network(layers, (features - mean) / deviation), axis=1)

    text = jax.jit(should_inline).lower(jax.ShapeDtypeStruct((1, 4), jnp.float32)).as_text()
    Path(__file__).with_name("inline.mlir").write_text(text)
    print(f"it follows the rule on {np.mean(should_inline(jnp.asarray(calls)) == labels):.1%} of the training calls")


if __name__ == "__main__":
    main()
