"""Gathers, scatters, transposes and sorts."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from workload import (
    EXACT,
    Arrays,
    distinct,
    integers,
    normal,
    pixels,
    sized,
)


@sized(lambda h, w: [pixels(h, w)], small=(7, 9), large=(487, 641), tolerance=EXACT)
def equalise_histogram(image: Array) -> Array:
    """Imaging: count the intensities, and map each to its rank."""
    ranks = jnp.bincount(image.ravel(), length=256).cumsum()
    return (ranks * 255 // image.size).astype(jnp.uint8)[image]


@sized(lambda n, m: [integers(n, m, high=256, dtype=np.uint8), normal(m, 256)], small=(5, 3), large=(20_011, 12), tolerance=1e-5)
def product_quantiser_scores(codes: Array, tables: Array) -> Array:
    """Retrieval: add one table entry for each part of each code, and keep the ten best sums."""
    return lax.top_k(tables[jnp.arange(len(tables)), codes].sum(1), min(10, len(codes)))[0]


@sized(lambda n, t: [distinct(n, t)], small=(2, 13), large=(173, 251), tolerance=1e-5)
def tail_risk(returns: Array) -> Arrays:
    """Finance: each asset's quartiles, and the mean of its worst tenth."""
    return jnp.quantile(returns, jnp.array([0.25, 0.5, 0.75]), axis=1), jnp.sort(returns)[:, : returns.shape[1] // 10].mean(1)


@sized(lambda t, s: [normal(2, 2 * t, 3, 4 * s, 4 * s, dtype=np.float16)], small=(1, 1), large=(5, 27), tolerance=EXACT)
def video_tubes(clips: Array) -> Array:
    """Video: mirror each clip and cut it into 2x4x4 tubes, by a transpose of rank 8."""
    b, t, c, h, w = clips.shape
    tubes = clips[..., ::-1].reshape(b, t // 2, 2, c, h // 4, 4, w // 4, 4).transpose(0, 1, 4, 6, 3, 2, 5, 7)
    return tubes.reshape(b, -1, 96)
