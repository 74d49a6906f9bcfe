"""Short ways to build and run the small computations that the tests of `xla_client` need."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from tensorlift.xla_client import ComputationBuilder


def f32(value):
    return np.array(value, np.float32)


def s32(value):
    return np.array(value, np.int32)


def counting(*dimensions, dtype=np.float32):
    return np.arange(np.prod(dimensions), dtype=dtype).reshape(dimensions)


def build(add_ops, *examples):
    """The computation that `add_ops(builder, *parameters)` records."""
    c = ComputationBuilder("test")
    add_ops(c, *map(c.ParameterFromNumpy, examples))
    return c.Build()


def run(add_ops, *arguments):
    """Arguments are parameters, so that generated code runs and nothing is folded."""
    return build(add_ops, *arguments).CompileWithExampleArguments(arguments).Execute(arguments)


def op(name):
    return getattr(ComputationBuilder, name)


def on_scalars(name, dtype=np.float32):
    return build(op(name), dtype(0), dtype(0))


def assert_same(actual, expected):
    """Equal in nesting, dtype, dimensions and values."""
    if isinstance(expected, tuple):
        assert type(actual) is tuple
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    else:
        assert type(actual) is np.ndarray
        np.testing.assert_array_equal(actual, expected, strict=True)
        assert actual.shape == np.shape(expected)


def assert_refused(message, add_ops, *examples):
    """Adding the ops raises nothing, and `Build` raises this."""
    c = ComputationBuilder("test")
    add_ops(c, *map(c.ParameterFromNumpy, examples))
    with pytest.raises(RuntimeError, match=message):
        c.Build()


def in_new_process(scenario):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(scenario).result()
