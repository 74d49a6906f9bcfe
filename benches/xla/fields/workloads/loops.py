"""Scans with long scalar bodies, integer state and reversed time, and fixed-point iterations."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from workload import EXACT, Arrays, Pair, booleans, gain, integers, normal, sized, uniform


@sized(lambda n, t: [uniform(n, low=0.2, high=0.8), gain(3), normal(t)], small=(4, 23), large=(32, 199), tolerance=5e-5)
def pendulum_chain_gradient(start: Array, constants: Array, torques: Array) -> Arrays:
    """Control: the gradient of a rollout of coupled pendulums written scalar by scalar, in thousands of ops a step."""
    dt = 0.02

    def cost(constants: Array, torques: Array) -> Array:
        gravity, stiffness, damping = constants

        def accelerations(angles: list[Array], spins: list[Array], torque: Array) -> list[Array]:
            pulls = [-torque, *(stiffness * (b - a) for a, b in zip(angles, angles[1:])), jnp.zeros(())]
            return [pulls[i + 1] - pulls[i] - gravity * jnp.sin(a) - damping * spins[i] for i, a in enumerate(angles)]

        def advance(values: list[Array], rates: list[Array], time: float) -> list[Array]:
            return [value + time * rate for value, rate in zip(values, rates)]

        def step(state: Pair, torque: Array) -> tuple[Pair, Array]:
            angles, spins = list(state[0]), list(state[1])
            middle = advance(spins, accelerations(angles, spins, torque), dt / 2)
            spins = advance(spins, accelerations(advance(angles, spins, dt / 2), middle, torque), dt)
            moved = jnp.stack(advance(angles, middle, dt))
            return (moved, jnp.stack(spins)), moved @ moved

        return lax.scan(step, (start, jnp.zeros_like(start)), torques)[1].mean()

    value, gradients = jax.value_and_grad(cost, (0, 1))(constants, torques)
    return value, *gradients


@sized(
    lambda t, k: [integers(t, high=4, dtype=np.uint8), integers(k, k, low=-99, high=0), integers(k, 4, low=-99, high=0)],
    small=(53, 5), large=(1009, 37), tolerance=EXACT,
)
def viterbi(bases: Array, transitions: Array, emissions: Array) -> Arrays:
    """Bioinformatics: the best path of a hidden Markov model with integer log-odds scores."""

    def forward(scores: Array, base: Array) -> Pair:
        candidates = scores[:, None] + transitions
        return candidates.max(0) + emissions[:, base], candidates.argmax(0)

    scores, pointers = lax.scan(forward, emissions[:, bases[0]], bases[1:])
    first, rest = lax.scan(lambda state, row: (row[state], state), scores.argmax(), pointers, reverse=True)
    return jnp.append(first, rest), scores.max()


@sized(
    lambda t, n: [normal(t, n), normal(t + 1, n), booleans(t, n, density=0.02)],
    small=(31, 3), large=(1021, 251), tolerance=1e-5,
)
def advantage_estimate(rewards: Array, values: Array, done: Array) -> Arrays:
    """Reinforcement learning: generalised advantages, by a scan backwards in time."""

    def step(later: Array, transition: Arrays) -> Pair:
        reward, value, following, ended = transition
        advantage = reward - value + 0.99 * (1 - ended) * (following + 0.95 * later)
        return advantage, advantage

    _, advantages = lax.scan(step, jnp.zeros_like(values[0]), (rewards, values[:-1], values[1:], done), reverse=True)
    return advantages, advantages + values[:-1]


@sized(
    lambda channels, t: [normal(channels, t), uniform(4, 5, low=0.1, high=0.5)], small=(2, 127), large=(6, 4801), tolerance=1e-5
)
def biquad_cascade(audio: Array, sections: Array) -> Array:
    """Audio: four recursive filters in series on each channel; time is the inner axis."""

    def step(state: Array, x: Array) -> Pair:
        for i, (b0, b1, b2, a1, a2) in enumerate(sections):
            y = b0 * x + state[i, 0]
            state = state.at[i].set(jnp.array([b1 * x - a1 * y + state[i, 1], b2 * x - a2 * y]))
            x = y
        return state, x

    return jax.vmap(lambda channel: lax.scan(step, jnp.zeros((4, 2)), channel)[1])(audio)


@sized(
    lambda t: [uniform(3, low=0.1, high=0.4, dtype=np.float64), normal(t, std=1.5, dtype=np.float64)],
    small=(97,), large=(20_011,), tolerance=1e-11, x64=True,
)
def garch_likelihood(parameters: Array, returns: Array) -> Arrays:
    """Finance: a volatility model's negative log likelihood and its gradient."""

    def loss(theta: Array) -> Array:
        def step(variance: Array, r: Array) -> Pair:
            return theta[0] + theta[1] * r**2 + theta[2] * variance, jnp.log(variance) + r**2 / variance

        return lax.scan(step, returns.var(), returns)[1].mean()

    return jax.value_and_grad(loss)(parameters)


@sized(
    lambda n, m: [*[uniform(n, m, low=-1, high=0)] * 2, uniform(n, m, low=3, high=4), normal(n, m)],
    small=(3, 29), large=(257, 509), tolerance=5e-6,
)
def tridiagonal_sweeps(below: Array, above: Array, diagonal: Array, right: Array) -> Array:
    """PDEs: the Thomas algorithm along every row of a grid."""

    def eliminate(previous: Pair, row: Arrays) -> tuple[Pair, Pair]:
        a, b, c, d = row
        pivot = b - a * previous[0]
        reduced = c / pivot, (d - a * previous[1]) / pivot
        return reduced, reduced

    def substitute(following: Array, row: Pair) -> Pair:
        x = row[1] - row[0] * following
        return x, x

    def solve(*bands: Array) -> Array:
        zero = jnp.zeros(())
        return lax.scan(substitute, zero, lax.scan(eliminate, (zero, zero), bands)[1], reverse=True)[1]

    return jax.vmap(solve)(below, diagonal, above, right)


@sized(lambda n: [integers(n, n, low=1, high=1000)], small=(11,), large=(149,), tolerance=EXACT)
def floyd_warshall(lengths: Array) -> Array:
    """Graphs: the shortest paths between all pairs."""
    return lax.fori_loop(0, len(lengths), lambda k, d: jnp.minimum(d, d[:, k, None] + d[k]), lengths)


@sized(lambda n, t: [uniform(n, low=0.3, high=0.9), gain(t, 2)], small=(3, 19), large=(20, 149), tolerance=5e-5)
def reaction_network_gradient(rates: Array, feeds: Array) -> Arrays:
    """Chemistry: the gradient of a pathway's yield, with every species a scalar of its own."""

    def produced(rates: Array) -> Array:
        def step(species: list[Array], feed: Array) -> tuple[list[Array], Array]:
            for _ in range(2):
                flux = [feed[0], *(rates[i] * c / (feed[1] + c) / (1 + 0.1 * species[i - 1] ** 2) for i, c in enumerate(species))]
                species = [c + 0.05 * (flux[i] - flux[i + 1] - 0.1 * c) for i, c in enumerate(species)]
            return species, flux[-1]

        return lax.scan(step, list(jnp.ones_like(rates)), feeds)[1].mean()

    return jax.value_and_grad(produced)(rates)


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
