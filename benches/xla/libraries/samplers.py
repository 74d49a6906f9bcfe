"""blackjax and numpyro. Chains are short and run in 64 bits, since a chain amplifies any difference in rounding."""

from typing import Any

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from numpyro import infer

from .program import Call, classified_points, key, program


def chain(sampler: Any, seed: Array, start: Array, length: int) -> Any:
    def step(state: Any, seed: Array) -> Any:
        state, _ = sampler.step(seed, state)
        return state, state.position

    return jax.lax.scan(step, sampler.init(start), jax.random.split(seed, length))[1]


@program("blackjax", tolerance=1e-6, x64=True)
def nuts_logistic_regression(rng: np.random.Generator) -> Call:
    points, labels = classified_points(rng, 300, 10)

    def log_density(weights: Array) -> Array:
        logits = points @ weights
        return jnp.sum(labels * logits - jnp.logaddexp(0, logits)) - weights @ weights / 2

    return lambda seed, start: chain(blackjax.nuts(log_density, 0.05, jnp.ones(10)), seed, start, 50), (key(rng), np.zeros(10))


@program("blackjax", tolerance=1e-6, x64=True)
def hmc_parallel_chains(rng: np.random.Generator) -> Call:
    def log_density(x: Array) -> Array:
        return -jnp.sum((x / jnp.linspace(0.5, 2, 20)) ** 2 + 0.1 * x**4) / 2

    sampler = blackjax.hmc(log_density, 0.1, jnp.ones(20), 10)
    return jax.vmap(lambda seed, start: chain(sampler, seed, start, 50)), (jax.random.split(key(rng), 8), rng.normal(size=(8, 20)))


@program("blackjax", tolerance=1e-6, x64=True)
def mala_banana(rng: np.random.Generator) -> Call:
    sampler = blackjax.mala(lambda x: -(x[0] ** 2) / 8 - (x[1] - x[0] ** 2 / 4) ** 2 / 2, 0.1)
    return lambda seed, start: chain(sampler, seed, start, 1000), (key(rng), rng.normal(size=2))


def regression(points: Array, labels: Array | None = None) -> None:
    scale = numpyro.sample("scale", dist.HalfNormal(1))
    weights = numpyro.sample("weights", dist.Normal(0, scale).expand([points.shape[1]]).to_event(1))
    with numpyro.plate("data", len(points)):
        numpyro.sample("labels", dist.Bernoulli(logits=points @ weights), obs=labels)


@program("numpyro", tolerance=1e-6, x64=True)
def nuts_eight_schools(rng: np.random.Generator) -> Call:
    def model(errors: Array, effects: Array) -> None:
        mean, spread = numpyro.sample("mean", dist.Normal(0, 5)), numpyro.sample("spread", dist.HalfCauchy(5))
        with numpyro.plate("schools", 8):
            numpyro.sample("effects", dist.Normal(mean + spread * numpyro.sample("offsets", dist.Normal()), errors), obs=effects)

    def sample(seed: Array, *data: Array) -> Any:
        sampler = infer.MCMC(infer.NUTS(model), num_warmup=20, num_samples=30, progress_bar=False)
        sampler.run(seed, *data)
        return sampler.get_samples()

    return sample, (key(rng), rng.uniform(9, 18, 8), rng.normal(8, 10, 8))


@program("numpyro", tolerance=1e-3)
def variational_fit(rng: np.random.Generator) -> Call:
    data = classified_points(rng, 500, 10)
    fitter = infer.SVI(regression, infer.autoguide.AutoNormal(regression), numpyro.optim.Adam(0.02), infer.Trace_ELBO())

    def fit(state: Any, *data: Array) -> Any:
        state, losses = jax.lax.scan(lambda state, _: fitter.update(state, *data), state, length=200)
        return fitter.get_params(state), losses

    return fit, (fitter.init(key(rng), *data), *data)


@program("numpyro", tolerance=1e-9, x64=True)
def prior_predictive(rng: np.random.Generator) -> Call:
    return infer.Predictive(regression, num_samples=500).__call__, (key(rng), rng.normal(size=(100, 10)))
