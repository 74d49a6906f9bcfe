"""diffrax and optimistix. Adaptive solvers run in 64 bits, where rounding does not change the steps that they take."""

from typing import Any

import diffrax
import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optimistix as optx
from jax import Array

from .program import Call, key, program


@program("diffrax", tolerance=1e-8, x64=True)
def lotka_volterra(rng: np.random.Generator) -> Call:
    def field(t: Any, y: Any, rates: Any) -> Any:
        prey, predators = y
        return rates[0] * prey - rates[1] * prey * predators, rates[3] * prey * predators - rates[2] * predators

    def solve(start: tuple[Array, Array], rates: Array) -> Any:
        saved, controller = diffrax.SaveAt(ts=jnp.linspace(0, 140, 200)), diffrax.PIDController(rtol=1e-7, atol=1e-7)
        term = diffrax.ODETerm(field)
        return diffrax.diffeqsolve(
            term, diffrax.Tsit5(), 0, 140, 0.1, start, rates, saveat=saved, stepsize_controller=controller
        ).ys

    return solve, (tuple(rng.uniform(8, 12, 2)), np.array([0.1, 0.02, 0.4, 0.02]))


@program("diffrax", tolerance=1e-6, x64=True)
def stiff_robertson(rng: np.random.Generator) -> Call:
    def field(t: Any, y: Any, rates: Any) -> Array:
        first, third = rates[2] * y[1] * y[2] - rates[0] * y[0], rates[1] * y[1] ** 2
        return jnp.stack([first, -first - third, third])

    def solve(rates: Array) -> Any:
        start, controller = jnp.array([1.0, 0, 0]), diffrax.PIDController(rtol=1e-8, atol=1e-8)
        term = diffrax.ODETerm(field)
        return diffrax.diffeqsolve(term, diffrax.Kvaerno5(), 0, 100, 2e-4, start, rates, stepsize_controller=controller).ys

    return solve, (np.array([0.04, 3e7, 1e4]) * rng.uniform(0.9, 1.1, 3),)


@program("diffrax", tolerance=1e-3)
def neural_ode_gradient(rng: np.random.Generator) -> Call:
    weights, structure = eqx.partition(eqx.nn.MLP(2, 2, 64, 2, jnp.tanh, key=key(rng)), eqx.is_array)

    def loss(weights: Any, paths: Array) -> Array:
        network, saved = eqx.combine(weights, structure), diffrax.SaveAt(ts=jnp.linspace(0, 2, paths.shape[1]))
        term = diffrax.ODETerm(lambda t, y, _: network(y))
        solved = jax.vmap(lambda y: diffrax.diffeqsolve(term, diffrax.Tsit5(), 0, 2, 0.1, y, saveat=saved).ys)(paths[:, 0])
        return jnp.mean((solved - paths) ** 2)

    return jax.value_and_grad(loss), (weights, rng.normal(size=(32, 10, 2)))


@program("diffrax", tolerance=1e-3)
def brownian_paths(rng: np.random.Generator) -> Call:
    def solve(seed: Array) -> Any:
        noise = diffrax.VirtualBrownianTree(0, 1, tol=1e-3, shape=(), key=seed)
        terms = diffrax.MultiTerm(diffrax.ODETerm(lambda t, y, _: -y), diffrax.ControlTerm(lambda t, y, _: 0.3 * y, noise))
        return diffrax.diffeqsolve(terms, diffrax.Euler(), 0, 1, 0.02, 1.0).ys

    return jax.vmap(solve), (jax.random.split(key(rng), 64),)


@program("optimistix", tolerance=1e-6, x64=True)
def curve_fit(rng: np.random.Generator) -> Call:
    def residuals(p: Array, data: tuple[Array, Array]) -> Array:
        return p[0] * jnp.exp(-p[1] * data[0]) * jnp.cos(p[2] * data[0]) + p[3] - data[1]

    def fit(start: Array, data: tuple[Array, Array]) -> Any:
        return optx.least_squares(residuals, optx.LevenbergMarquardt(rtol=1e-8, atol=1e-8), start, data).value

    times = np.linspace(0, 4, 200)
    return fit, (np.array([1, 1, 2.5, 0]), (times, 2 * np.exp(-0.7 * times) * np.cos(3 * times) + rng.normal(0.5, 0.02, 200)))


@program("optimistix", tolerance=1e-6, x64=True)
def rosenbrock_bfgs(rng: np.random.Generator) -> Call:
    def valley(y: Array, _: None) -> Array:
        return jnp.sum(100 * (y[1:] - y[:-1] ** 2) ** 2 + (1 - y[:-1]) ** 2)

    def minimise(start: Array) -> Any:
        return optx.minimise(valley, optx.BFGS(rtol=1e-9, atol=1e-9), start, max_steps=2000).value

    return minimise, (rng.uniform(0, 0.5, 10),)


@program("optimistix", tolerance=1e-8, x64=True)
def implicit_newton_gradient(rng: np.random.Generator) -> Call:
    def equilibrium(coupling: Array, drive: Array) -> Any:
        solver = optx.Newton(rtol=1e-10, atol=1e-10)
        return optx.root_find(lambda y, _: jnp.tanh(coupling @ y + drive) - y, solver, jnp.zeros_like(drive)).value

    def loss(coupling: Array, drives: Array) -> Array:
        return jnp.sum(jax.vmap(equilibrium, (None, 0))(coupling, drives) ** 2)

    return jax.value_and_grad(loss), (rng.normal(0, 0.1, (8, 8)), rng.normal(size=(32, 8)))
