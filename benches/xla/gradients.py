"""Writes losses, and JAX's gradients of them, for comparison with tensorlift's own.

With no flag it writes `target/gradients/NAME/{loss,gradient}.mlir`, which `cargo bench --bench gradients` times.
With `--fixture` it writes a tiny transformer and JAX's results for the tests. The first argument of each loss is data,
and the gradient is by all the others.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from workload import Input, bias, gain, integers, normal, uniform, weights

ROOT = Path(__file__).resolve().parents[2]
HEADS = 4


def normalise(x: Array) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    return centred * lax.rsqrt(jnp.square(centred).mean(-1, keepdims=True) + 1e-5)


def transformer(tokens: Array, embedding: Array, head: Array, *blocks: Array) -> Array:
    """Next-token prediction. `tests/suite/gradients/transformer.rs` is the same model, written with the builder."""
    x = embedding[tokens[:, :-1]]
    batch, length, width = x.shape
    for start in range(0, len(blocks), 6):
        scale, shift, attend, merge, up, down = blocks[start : start + 6]
        parts = jnp.split((normalise(x) * scale + shift) @ attend, 3, axis=-1)
        query, key, value = (part.reshape(batch, length, HEADS, -1) for part in parts)
        scores = jnp.einsum("bqhd,bkhd->bhqk", query, key) / (width // HEADS) ** 0.5
        attention = jax.nn.softmax(jnp.where(jnp.tri(length, dtype=bool), scores, -jnp.inf))
        x = x + jnp.einsum("bhqk,bkhd->bqhd", attention, value).reshape(x.shape) @ merge
        x = x + jax.nn.gelu((normalise(x) * scale + shift) @ up) @ down
    is_next = tokens[:, 1:, None] == jnp.arange(head.shape[-1], dtype=tokens.dtype)
    return -jnp.where(is_next, jax.nn.log_softmax(x @ head), 0).sum(-1).mean()


def transformer_inputs(batch: int, length: int, width: int, vocabulary: int) -> list[Input]:
    block = [gain(width), bias(width), weights(width, 3 * width), weights(width, width)]
    block += [weights(width, 4 * width), weights(4 * width, width)]
    return [integers(batch, length + 1, high=vocabulary), normal(vocabulary, width), weights(width, vocabulary), *block * 2]


def convolutional(images: Array, first: Array, second: Array, head: Array) -> Array:
    layout = ("NHWC", "HWIO", "NHWC")
    x = jax.nn.relu(lax.conv_general_dilated(images, first, (1, 1), "SAME", dimension_numbers=layout))
    x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    x = jax.nn.silu(lax.conv_general_dilated(x, second, (2, 2), "SAME", dimension_numbers=layout))
    return jnp.square(x.reshape(len(x), -1) @ head).mean()


def lstm(inputs: Array, matrix: Array, offset: Array) -> Array:
    def step(state: tuple[Array, Array], x: Array) -> tuple[tuple[Array, Array], Array]:
        hidden, cell = state
        write, keep, new, read = jnp.split(jnp.concatenate([x, hidden], -1) @ matrix + offset, 4, axis=-1)
        cell = jax.nn.sigmoid(keep) * cell + jax.nn.sigmoid(write) * jnp.tanh(new)
        hidden = jax.nn.sigmoid(read) * jnp.tanh(cell)
        return (hidden, cell), hidden

    return jnp.square(lax.scan(step, (jnp.zeros_like(inputs[0]),) * 2, inputs)[1]).mean()


def pendulum(observed: Array, start: Array, rates: Array) -> Array:
    """The misfit of a damped pendulum, solved by the classical Runge-Kutta method."""

    def slope(y: Array) -> Array:
        return jnp.stack([y[1], -rates[0] * jnp.sin(y[0]) - rates[1] * y[1]])

    def step(y: Array, target: Array) -> tuple[Array, Array]:
        k1 = slope(y)
        k2 = slope(y + 0.005 * k1)
        k3 = slope(y + 0.005 * k2)
        y = y + 0.01 / 6 * (k1 + 2 * (k2 + k3) + slope(y + 0.01 * k3))
        return y, jnp.square(y[0] - target)

    return lax.scan(step, start, observed)[1].mean()


MODELS: dict[Callable[..., Array], list[Input]] = {
    transformer: transformer_inputs(8, 64, 128, 512),
    convolutional: [normal(32, 32, 32, 3), weights(3, 3, 3, 16), weights(3, 3, 16, 32), weights(2048, 10)],
    lstm: [normal(64, 16, 128), weights(256, 512), bias(512)],
    pendulum: [normal(2000), normal(2), uniform(2, low=0.1, high=1)],
}


def draw(makers: list[Input]) -> list[np.ndarray]:
    generator = np.random.default_rng(0)
    return [make(generator) for make in makers]


def with_gradient(loss: Callable[..., Array], count: int) -> Callable[..., object]:
    return jax.value_and_grad(loss, range(1, count))


def write_programs() -> None:
    for loss, makers in MODELS.items():
        folder, arguments = ROOT / "target/gradients" / loss.__name__, draw(makers)
        folder.mkdir(parents=True, exist_ok=True)
        for name, function in {"loss": loss, "gradient": with_gradient(loss, len(arguments))}.items():
            (folder / f"{name}.mlir").write_text(jax.jit(function).lower(*arguments).as_text())
        np.savez(folder / "inputs.npz", *arguments)


def write_fixture() -> None:
    tokens, *parameters = draw(transformer_inputs(2, 5, 8, 7))
    arguments = [tokens, *(parameter.astype(np.float64) for parameter in parameters)]
    with jax.enable_x64():
        text = jax.jit(transformer).lower(*arguments).as_text()
        results = jax.tree.leaves(jax.jit(with_gradient(transformer, len(arguments)))(*arguments))
    (ROOT / "tests/suite/gradients/transformer.mlir").write_text(text)
    np.savez_compressed(ROOT / "tests/suite/gradients/transformer.npz", *arguments, *results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fixture", action="store_true", help="write the tests' fixture")
    write_fixture() if parser.parse_args().fixture else write_programs()
