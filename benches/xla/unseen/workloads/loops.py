"""Scans and fixed-point iterations."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from workload import EXACT, Arrays, Pair, gain, integers, normal, sized, uniform


@sized(lambda n, m: [uniform(n, m, low=0, high=2)], small=(5, 7), large=(211, 179), tolerance=2e-5)
def sinkhorn(cost: Array) -> Array:
    """Optimal transport: twenty rounds of scaling, in logarithms."""

    def scale(_: Array, potentials: Pair) -> Pair:
        rows = -jax.nn.logsumexp(potentials[1] - cost, axis=1)
        return rows, -jax.nn.logsumexp(rows[:, None] - cost, axis=0)

    rows, columns = lax.fori_loop(0, 20, scale, (jnp.zeros(len(cost)), jnp.zeros(cost.shape[1])))
    return jnp.exp(rows[:, None] + columns - cost)


@sized(
    lambda n, steps: [uniform(n, low=80, high=120, dtype=np.float64), gain(steps)],
    small=(2, 11), large=(23, 257), tolerance=1e-11, x64=True
)
def american_puts(strikes: Array, levels: Array) -> Array:
    """Finance: options that can be exercised early, backwards through a binomial tree."""
    prices = 100 * jnp.exp(0.01 * (2 * jnp.arange(len(levels)) - len(levels)))

    def step_back(_: Array, state: Pair) -> Pair:
        values, prices = state[0], state[1] * np.exp(0.01)
        held = 0.4999 * (values + jnp.roll(values, -1, axis=1))
        return jnp.maximum(held, strikes[:, None] - prices), prices

    return lax.fori_loop(1, len(levels), step_back, (jnp.maximum(strikes[:, None] - prices, 0), prices))[0][:, 0]


@sized(
    lambda n, t: [integers(n, t, high=256, dtype=np.uint8), integers(256, high=2**31)],
    small=(2, 29), large=(97, 1_499), tolerance=EXACT
)
def table_checksums(packets: Array, table: Array) -> Array:
    """Networking: a table-driven checksum of each packet."""

    def absorb(state: Array, byte: Array) -> tuple[Array, None]:
        return table[(state ^ byte) & 255] ^ (state >> 8), None

    return jax.vmap(lambda packet: lax.scan(absorb, jnp.int32(1), packet)[0])(packets)


@sized(lambda t: [uniform(4, low=0.1, high=0.4), uniform(t, low=0, high=0.1)], small=(19,), large=(3_001,), tolerance=1e-3)
def epidemic_fit_gradient(rates: Array, reported: Array) -> Arrays:
    """Epidemiology: the misfit of a four-compartment model, and its gradient."""

    def misfit(rates: Array) -> Array:
        def day(state: Array, cases: Array) -> Pair:
            flows = rates * state * jnp.array([4 * state[2], 1, 1, 0.1])
            return state + 0.1 * (jnp.roll(flows, 1) - flows), (flows[1] - cases) ** 2

        return lax.scan(day, jnp.array([0.97, 0.02, 0.01, 0.0]), reported)[1].mean()

    return jax.value_and_grad(misfit)(rates)


@sized(lambda n, d: [normal(n, d)], small=(13, 3), large=(4_001, 3), tolerance=1e-5)
def farthest_points(points: Array) -> Array:
    """Geometry: the covering radius as each point farthest from those chosen is added."""

    def choose(nearest: Array, _: None) -> Pair:
        nearest = jnp.minimum(nearest, jnp.square(points - points[nearest.argmax()]).sum(1))
        return nearest, nearest.max()

    return lax.scan(choose, jnp.full(len(points), jnp.inf), length=min(64, len(points) // 2))[1]
