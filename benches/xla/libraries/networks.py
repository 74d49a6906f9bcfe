"""flax and optax."""

from typing import Any

import flax.linen as nn
import jax
import numpy as np
import optax
from flax import nnx
from flax.training.train_state import TrainState
from jax import Array

from .program import Call, classified_points, key, program


def training_step(model: Any, rng: np.random.Generator, inputs: np.ndarray) -> Call:
    def step(state: Any, inputs: Array, labels: Array) -> Any:
        def loss(parameters: Any) -> Any:
            return optax.softmax_cross_entropy_with_integer_labels(state.apply_fn(parameters, inputs), labels).mean()

        value, gradients = jax.value_and_grad(loss)(state.params)
        return state.apply_gradients(grads=gradients), value

    state = TrainState.create(apply_fn=model.apply, params=jax.jit(model.init)(key(rng), inputs), tx=optax.sgd(0.01, 0.9))
    return step, (state, inputs, rng.integers(10, size=len(inputs)))


@program("flax", tolerance=1e-3)
def mlp_training_step(rng: np.random.Generator) -> Call:
    model = nn.Sequential([nn.Dense(256), nn.gelu, nn.Dense(128), nn.gelu, nn.Dense(10)])
    return training_step(model, rng, rng.normal(size=(128, 784)))


@program("flax", tolerance=1e-3)
def cnn_training_step(rng: np.random.Generator) -> Call:
    def pool(x: Array) -> Any:
        return nn.avg_pool(nn.gelu(x), (2, 2), (2, 2))

    layers = [nn.Conv(16, (3, 3)), pool, nn.Conv(32, (3, 3)), pool, lambda x: x.reshape(len(x), -1), nn.Dense(10)]
    return training_step(nn.Sequential(layers), rng, rng.normal(size=(32, 28, 28, 1)))


@program("flax", tolerance=1e-4)
def lstm_inference(rng: np.random.Generator) -> Call:
    model, inputs = nn.RNN(nn.OptimizedLSTMCell(64)), rng.normal(size=(8, 50, 32))
    return model.apply, (jax.jit(model.init)(key(rng), inputs), inputs)


@program("flax", tolerance=1e-4)
def nnx_attention_block(rng: np.random.Generator) -> Call:
    rngs = nnx.Rngs(key(rng))
    attention = nnx.MultiHeadAttention(4, 128, decode=False, rngs=rngs)
    layers = [nnx.LayerNorm(128, rngs=rngs), nnx.Linear(128, 512, rngs=rngs), nnx.gelu, nnx.Linear(512, 128, rngs=rngs)]
    structure, state = nnx.split((nnx.Sequential(nnx.LayerNorm(128, rngs=rngs), attention), nnx.Sequential(*layers)))

    def block(state: Any, x: Array) -> Array:
        for layer in nnx.merge(structure, state):
            x = x + layer(x)
        return x

    return block, (state, rng.normal(size=(4, 64, 128)))


def logistic_loss(weights: Any, points: Array, labels: Array) -> Any:
    return optax.sigmoid_binary_cross_entropy(points @ weights["slope"] + weights["offset"], labels).mean()


@program("optax", tolerance=1e-4)
def adamw_fit(rng: np.random.Generator) -> Call:
    schedule = optax.warmup_cosine_decay_schedule(0, 0.05, 20, 200)
    optimiser = optax.chain(optax.clip_by_global_norm(1), optax.adamw(schedule))

    def fit(weights: Any, *data: Array) -> Any:
        def step(carry: Any, _: None) -> Any:
            loss, gradients = jax.value_and_grad(logistic_loss)(carry[0], *data)
            updates, state = optimiser.update(gradients, carry[1], carry[0])
            return (optax.apply_updates(carry[0], updates), state), loss

        (weights, _), losses = jax.lax.scan(step, (weights, optimiser.init(weights)), length=200)
        return weights["slope"], losses

    return fit, ({"slope": np.zeros(20), "offset": np.zeros(())}, *classified_points(rng, 500, 20))


@program("optax", tolerance=1e-4)
def adam_update(rng: np.random.Generator) -> Call:
    optimiser = optax.adam(1e-3)

    def update(weights: Any, state: Any, gradients: Any) -> Any:
        updates, state = optimiser.update(gradients, state)
        return optax.apply_updates(weights, updates), state

    weights, gradients = (
        [{"kernel": rng.normal(size=(256, 256)), "bias": rng.normal(size=256)} for _ in range(4)] for _ in range(2)
    )
    return update, (weights, optimiser.init(weights), gradients)


@program("optax", tolerance=1e-6, x64=True)
def lbfgs_fit(rng: np.random.Generator) -> Call:
    optimiser = optax.lbfgs()

    def fit(weights: Any, *data: Array) -> Any:
        def loss(weights: Any) -> Any:
            return logistic_loss(weights, *data)

        def step(_: int, carry: Any) -> Any:
            weights, state = carry
            value, gradients = optax.value_and_grad_from_state(loss)(weights, state=state)
            updates, state = optimiser.update(gradients, state, weights, value=value, grad=gradients, value_fn=loss)
            return optax.apply_updates(weights, updates), state

        return jax.lax.fori_loop(0, 12, step, (weights, optimiser.init(weights)))[0]

    return fit, ({"slope": np.zeros(20), "offset": np.zeros(())}, *classified_points(rng, 500, 20))
