"""Gathers, scatters, transposes and sorts."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from workload import EXACT, Arrays, distinct, integers, normal, pixels, sized


@sized(lambda v, f: [normal(v, 3), integers(f, 3, high=v)], small=(11, 17), large=(10_007, 20_011), tolerance=1e-5)
def vertex_normals(vertices: Array, faces: Array) -> Array:
    """Graphics: add each triangle's normal to its three corners."""
    corners = vertices[faces]
    normals = jnp.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return jnp.zeros_like(vertices).at[faces].add(normals[:, None])


@sized(lambda n, s: [pixels(n, s, s, 3), integers(n, 2, high=9)], small=(2, 5), large=(127, 61), tolerance=EXACT)
def shifted_crops(images: Array, corners: Array) -> Array:
    """Data augmentation: pad each image, and crop it at a place of its own."""
    padded = jnp.pad(images, ((0, 0), (4, 4), (4, 4), (0, 0)))
    return jax.vmap(lambda image, corner: jax.lax.dynamic_slice(image, (*corner, 0), images.shape[1:]))(padded, corners)


@sized(
    lambda beams, t, d: [normal(2, beams, 3, t, d, dtype=jnp.bfloat16), distinct(2, beams, 211)],
    small=(3, 2, 5), large=(5, 199, 72), tolerance=EXACT
)
def reorder_beams(cache: Array, scores: Array) -> Arrays:
    """Language models: keep the best continuations, and the cache of the beam that each came from."""
    best, places = jax.lax.top_k(scores.reshape(2, -1), scores.shape[1])
    beams, tokens = jnp.divmod(places, scores.shape[2])
    return best, tokens, jnp.take_along_axis(cache, beams[..., None, None, None], axis=1)


@sized(lambda h, w: [integers(2 * h, 2 * w, high=4096, dtype=np.uint16)], small=(3, 5), large=(379, 503), tolerance=EXACT)
def bayer_planes(raw: Array) -> Array:
    """Cameras: split a sensor's mosaic into red, mean green and blue."""
    return jnp.stack([raw[::2, ::2], (raw[::2, 1::2] + raw[1::2, ::2]) >> 1, raw[1::2, 1::2]], axis=-1)
