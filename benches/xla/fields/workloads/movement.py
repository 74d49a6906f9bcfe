"""Gathers and scatters of single elements, high-rank transposes and sorts along an outer axis."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.ndimage import map_coordinates

from workload import EXACT, Arrays, distinct, gain, integers, normal, pixels, signed_bytes, sized, uniform


@sized(lambda n: [integers(n, high=4, dtype=np.uint8)], small=(503,), large=(300_007,), tolerance=EXACT)
def kmer_counts(bases: Array) -> Arrays:
    """Bioinformatics: count every six-letter word, and look up how common each position's word is."""
    words = jnp.zeros(len(bases) - 5, jnp.int32)
    for i in range(6):
        words = words * 4 + bases[i : i + len(words)]
    counts = jnp.bincount(words, length=4**6)
    return counts, counts[words]


@sized(
    lambda h, w: [normal(h, w, 3), uniform(2, h, w, low=-4, high=4)], small=(13, 17), large=(239, 317), tolerance=5e-5
)
def optical_flow_warp(image: Array, flow: Array) -> Array:
    """Video: resample an RGB frame bilinearly along a flow field."""
    coordinates = list(jnp.indices(image.shape[:2]) + flow)
    return jax.vmap(lambda plane: map_coordinates(plane, coordinates, order=1, mode="nearest"), 2, 2)(image)


@sized(
    lambda nodes, edges: [gain(nodes), integers(edges, high=nodes), integers(edges, high=nodes)],
    small=(53, 307), large=(10_007, 80_021), tolerance=5e-6,
)
def page_rank(preference: Array, senders: Array, receivers: Array) -> Array:
    """Graphs: eight power iterations over a list of edges."""
    degree = jnp.maximum(jnp.zeros_like(preference).at[senders].add(1), 1)

    def step(_: Array, rank: Array) -> Array:
        return 0.15 * preference + 0.85 * jnp.zeros_like(rank).at[receivers].add((rank / degree)[senders])

    return lax.fori_loop(0, 8, step, preference)


@sized(lambda n, h, w: [signed_bytes(n, 27, h, w)], small=(1, 5, 7), large=(2, 179, 241), tolerance=EXACT)
def pixel_shuffle(x: Array) -> Array:
    """Super-resolution: move int8 channels into 3x3 blocks of RGB pixels, by a transpose of rank 6."""
    n, _, h, w = x.shape
    return x.reshape(n, 3, 3, 3, h, w).transpose(0, 4, 2, 5, 3, 1).reshape(n, 3 * h, 3 * w, 3)


@sized(lambda frames, h, w: [distinct(frames, h, w)], small=(5, 7, 11), large=(11, 61, 67), tolerance=1e-6)
def median_stack(exposures: Array) -> Array:
    """Astronomy: the median of each pixel over a stack of exposures."""
    return jnp.median(exposures, axis=0)


@sized(
    lambda n, side: [integers(n, 3, high=side), gain(n), normal(side, side, side)],
    small=(89, 5), large=(100_003, 37), tolerance=5e-6
)
def particle_deposit(cells: Array, charges: Array, background: Array) -> Arrays:
    """Plasma physics: add each particle's charge to its cell, and read the total back."""
    index = tuple(cells.T)
    grid = background.at[index].add(charges)
    return grid, grid[index]


@sized(lambda h, w: [pixels(h, w, 3), pixels(17, 17, 17, 3)], small=(13, 19), large=(353, 467), tolerance=EXACT)
def colour_grade(image: Array, table: Array) -> Array:
    """Imaging: the nearest entry of a three-dimensional colour table."""
    cell = (image.astype(jnp.int32) + 8) // 16
    return table[cell[..., 0], cell[..., 1], cell[..., 2]]


@sized(lambda n, s, c: [normal(n, 7 * s, 7 * s, c, dtype=jnp.bfloat16)], small=(1, 2, 3), large=(3, 8, 72), tolerance=EXACT)
def shifted_windows_bf16(x: Array) -> Array:
    """Vision: shift a feature map and cut it into 7x7 windows."""
    n, h, w, c = x.shape
    return jnp.roll(x, (-3, -3), (1, 2)).reshape(n, h // 7, 7, w // 7, 7, c).swapaxes(2, 3).reshape(-1, 49, c)


@sized(lambda genes, samples: [distinct(genes, samples)], small=(31, 3), large=(1499, 7), tolerance=5e-6)
def quantile_normalise(expression: Array) -> Array:
    """Bioinformatics: give every column the same distribution."""
    return jnp.sort(expression, axis=0).mean(1)[expression.argsort(0).argsort(0)]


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
