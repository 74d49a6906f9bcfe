"""Reductions and running totals along inner, outer and several axes."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.special import logsumexp

from workload import EXACT, Arrays, Input, bias, booleans, gain, integers, normal, pixels, sized, uniform


def _lattice(side: int) -> Input:
    """Atoms near the sites of a cubic lattice, so that no two are close."""
    sites = 1.1 * np.indices((side, side, side)).reshape(3, -1).T
    return lambda rng: sites + rng.uniform(-0.05, 0.05, sites.shape)


@sized(lambda side: [_lattice(side)], small=(3,), large=(7,), tolerance=1e-12, x64=True)
def lennard_jones(positions: Array) -> Arrays:
    """Molecular dynamics: the energy in a periodic box with a smooth cut-off, and its gradient."""
    box = 1.1 * round(len(positions) ** (1 / 3))

    def energy(x: Array) -> Array:
        offset = x[:, None] - x[None]
        offset -= box * jnp.round(offset / box)
        r2 = jnp.sum(offset**2, axis=-1) + box**2 * jnp.eye(len(x))
        switch = jnp.maximum(1 - r2 / (box / 2) ** 2, 0) ** 2
        return jnp.sum(2 * (r2**-6 - r2**-3) * switch)

    return jax.value_and_grad(energy)(positions)


@sized(
    lambda n, c, s: [normal(n, c, s, s, mean=0.5), gain(c), bias(c), normal(n, c, s, s)],
    small=(2, 12, 5), large=(5, 96, 29), tolerance=2e-5,
)
def group_norm_backward(x: Array, scale: Array, shift: Array, cotangent: Array) -> Arrays:
    """Vision: group normalisation of an NCHW batch, and its three gradients."""

    def group_norm(x: Array, scale: Array, shift: Array) -> Array:
        groups = x.reshape(len(x), 4, -1, *x.shape[2:])
        groups = (groups - groups.mean((2, 3, 4), keepdims=True)) / jnp.sqrt(groups.var((2, 3, 4), keepdims=True) + 1e-5)
        return groups.reshape(x.shape) * scale[:, None, None] + shift[:, None, None]

    y, pullback = jax.vjp(group_norm, x, scale, shift)
    return y, *pullback(cotangent)


@sized(lambda days, assets: [normal(days, assets, std=0.01)], small=(61, 7), large=(757, 499), tolerance=2e-5)
def drawdown_and_sharpe(returns: Array) -> Arrays:
    """Finance: each asset's worst fall from a peak, and its Sharpe ratio; time is the outer axis."""
    wealth = jnp.exp(jnp.cumsum(returns, axis=0))
    return jnp.max(1 - wealth / lax.cummax(wealth, axis=0), axis=0), returns.mean(0) / returns.std(0) * 252**0.5


@sized(lambda n, k: [normal(n, 3), normal(k, 3, std=0.7), gain(k, 3), gain(k)], small=(101, 3), large=(20011, 11), tolerance=1e-4)
def gaussian_mixture_step(points: Array, means: Array, variances: Array, shares: Array) -> Arrays:
    """Statistics: one expectation-maximisation step for diagonal Gaussians in three dimensions."""
    squares = (points - means[:, None]) ** 2 / variances[:, None] + jnp.log(variances[:, None])
    joint = jnp.log(shares)[:, None] - squares.sum(-1) / 2
    evidence = logsumexp(joint, axis=0)
    belief = jnp.exp(joint - evidence)[..., None]
    mass = belief.sum(1)
    means = (belief * points).sum(1) / mass
    return means, (belief * (points - means[:, None]) ** 2).sum(1) / mass, mass[:, 0] / len(points), evidence.mean()


@sized(lambda n, m: [normal(2, n, 3), normal(2, m, 3)], small=(17, 23), large=(701, 997), tolerance=1e-5)
def chamfer_distance(first: Array, second: Array) -> Array:
    """Geometry: the mean squared distance to the nearest point of the other cloud, both ways."""
    squares = jnp.sum((first[:, :, None] - second[:, None]) ** 2, axis=-1)
    return squares.min(1).mean(1) + squares.min(2).mean(1)


@sized(
    lambda n, s: [normal(n, 5, s, s, s), integers(n, s, s, s, high=5, dtype=np.uint8)], small=(1, 5), large=(3, 31), tolerance=1e-4
)
def dice_scores(logits: Array, labels: Array) -> Array:
    """Medical imaging: the soft overlap of each class, with the classes on axis 1."""
    belief, truth = jax.nn.softmax(logits, axis=1), jax.nn.one_hot(labels, 5, axis=1)
    return 2 * jnp.sum(belief * truth, (0, 2, 3, 4)) / jnp.sum(belief + truth, (0, 2, 3, 4))


@sized(lambda h, w: [pixels(h, w, 3)], small=(11, 19), large=(359, 487), tolerance=EXACT)
def integral_image(image: Array) -> Array:
    """Vision: the summed-area table of an RGB image."""
    return image.astype(jnp.int32).cumsum(0).cumsum(1)


@sized(
    lambda people, sites: [integers(people, sites, low=-1, high=3, dtype=np.int8), normal(people)],
    small=(47, 13), large=(1013, 1201), tolerance=3e-5,
)
def association_scan(genotypes: Array, trait: Array) -> Arrays:
    """Genetics: each site's allele frequency and its slope against a trait; -1 is a missing call."""
    called = genotypes >= 0
    dose = jnp.where(called, genotypes, 0).sum(0) / called.sum(0)
    centred = jnp.where(called, genotypes - dose, 0)
    return dose / 2, jnp.sum(centred * trait[:, None], 0) / jnp.sum(centred**2, 0)


@sized(
    lambda n, m: [uniform(n, 4, low=0.1, high=1), uniform(m, 4, low=0.1, high=1)],
    small=(5, 3), large=(3_001, 97), tolerance=1e-5
)
def best_box_overlap(boxes: Array, truths: Array) -> Arrays:
    """Detection: the greatest intersection over union of each box, and of each true one."""
    a, b = boxes[:, None], truths[None]
    sides = jnp.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - jnp.maximum(a[..., :2], b[..., :2])
    shared = jnp.maximum(sides, 0).prod(-1)
    overlap = shared / (a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared)
    return overlap.max(1), overlap.max(0)


@sized(
    lambda years, rows, columns: [normal(years, 12, rows, columns, dtype=np.float64), gain(rows)],
    small=(2, 3, 5), large=(13, 47, 89), tolerance=1e-10, x64=True
)
def climate_anomalies(field: Array, areas: Array) -> Arrays:
    """Climate: the area-weighted departure from each month's mean, and each place's variance."""
    anomaly = field - field.mean(0)
    return (anomaly * areas[:, None]).mean((2, 3)), anomaly.var((0, 1))


@sized(
    lambda n, m, bits: [booleans(n, bits, density=0.3), booleans(m, bits, density=0.3)],
    small=(2, 3, 19), large=(37, 251, 167), tolerance=EXACT
)
def fingerprint_matches(queries: Array, library: Array) -> Arrays:
    """Drug discovery: how many features each pair of molecules shares, and how many either has."""
    return (queries[:, None] & library).sum(-1), (queries[:, None] | library).sum(-1)


@sized(lambda chains, draws, d: [normal(chains, draws, d)], small=(2, 9, 3), large=(4, 1_999, 53), tolerance=2e-5)
def chain_diagnostics(draws: Array) -> Arrays:
    """Statistics: the potential scale reduction of Markov chains, and each draw's importance weight."""
    within, between = draws.var(1, ddof=1).mean(0), draws.mean(1).var(0, ddof=1)
    return jnp.sqrt(1 + between / within), jax.nn.softmax(-0.05 * jnp.square(draws).sum(-1), axis=1)
