"""`tensorlift.jit`, with `jax.jit` as the reference."""

import collections
import dataclasses
import enum
import gc
import inspect
import pickle
import weakref

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import io_callback
from numpy.testing import assert_allclose, assert_array_equal

import tensorlift
from tensorlift import _jax

X = np.arange(6, dtype=np.float32).reshape(2, 3)
Pair = collections.namedtuple("Pair", "left right")
Level = enum.IntEnum("Level", "LOW HIGH")


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Scaled:
    values: jax.Array
    power: int = dataclasses.field(metadata={"static": True})


@tensorlift.jit
def add_one(x):
    """Adds one."""
    return x + 1


def compiles():
    return tensorlift.get_perf_counter("compiles")


def assert_same(ours, theirs):
    assert jax.tree.structure(ours) == jax.tree.structure(theirs)
    for our, their in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs)):
        assert (our.dtype, our.shape) == (their.dtype, their.shape)
        if jnp.issubdtype(our.dtype, jax.dtypes.prng_key):
            our, their = jax.random.key_data(our), jax.random.key_data(their)
        if isinstance(our, jax.Array):
            assert our.weak_type == their.weak_type
        assert np.asarray(our).tobytes() == np.asarray(their).tobytes()


def check(function, *calls, **options):
    """One function serves every call, cold and then warm, so that keys which should differ must."""
    ours, theirs, before = tensorlift.jit(function, **options), jax.jit(function, **options), compiles()
    calls = [call if type(call) is tuple else (call,) for call in calls]
    for call in calls + calls:
        args, kwargs = (call[:-1], call[-1]) if call and isinstance(call[-1], Keywords) else (call, {})
        assert_same(ours(*args, **kwargs), theirs(*args, **kwargs))
    assert 0 < compiles() - before <= len(calls)


class Keywords(dict):
    pass


def test_pytrees_go_in_and_come_out():
    trees = [{"b": X, "a": [X[0], None]}, {"b": X, "c": [X[0], None]}, Pair(X, 2), [X, 2], Scaled(X, 2), None, [], [X]]
    check(lambda tree: (jax.tree.map(lambda leaf: leaf * 2, tree), None, {}), *trees)
    check(lambda tree: tree, [X], None, X)
    check(lambda scaled: scaled.values**scaled.power, Scaled(X, 2), Scaled(X, 3))
    check(lambda: jnp.arange(3), ())


def test_keyword_arguments_are_matched_by_name():
    calls = [(X, Keywords(b=2, c=X)), (X, Keywords(c=2, b=X)), (X, Keywords(c=X, b=2)), (X, 2), Keywords(a=X, self=3)]
    check(lambda a, b=1, c=5, self=0: a - b * 3 + c + self, *calls)


@pytest.mark.parametrize("x64", [False, True])
def test_numbers_and_arrays_get_jaxs_types(x64):
    numbers = [1.5, 3, True, 2j, np.float64(0.1), np.float32(2), np.int64(3), np.bool_(True), Level.HIGH]
    arrays = [X.astype(np.float64), X.astype(np.int64), X.astype(jnp.bfloat16), X.T, X[:, ::2], np.zeros((0, 2)), X.view(np.matrix)]
    with jax.enable_x64(x64):
        theirs = [jnp.asarray(1.5), jnp.float32(1.5), jnp.asarray(X, jnp.bfloat16), jnp.zeros(0), jnp.asarray(X > 2)]
        check(lambda x: (x, x * jnp.float16(2)), *numbers, *arrays, *theirs)


def test_settings_that_change_a_trace_compile_again():
    assert add_one(np.float64(0.1)).dtype == np.float32
    with jax.enable_x64():
        assert add_one(np.float64(0.1)) == 1.1
    assert add_one(np.float64(0.1)).dtype == np.float32
    broadcast = tensorlift.jit(lambda x: x + x[0])
    broadcast(X)
    with jax.numpy_rank_promotion("raise"), pytest.raises(ValueError, match="rank_promotion"):
        broadcast(X)


def test_prng_keys_go_in_and_come_out():
    check(lambda key: (jax.random.split(key), jax.random.bits(key, (5,))), jax.random.key(1), jax.random.PRNGKey(1))
    check(jax.random.key, 7)
    check(lambda keys: keys[::-1], jax.random.split(jax.random.key(0), 3), jax.random.split(jax.random.key(0, impl="rbg"), 3))


def test_static_arguments_are_keys_by_value_and_type():
    def scale(x, factor, *, mode="times"):
        return x * factor if mode == "times" else x + factor

    integers = X.astype(np.int32)
    calls = [(integers, 2), (integers, 2.0), (integers, 3), (integers, Keywords(factor=3))]
    check(scale, *calls, static_argnums=1)
    check(scale, *calls[:3], static_argnums=-1)
    check(scale, *calls, (X, 2, Keywords(mode="plus")), static_argnames=["factor", "mode"])
    with pytest.raises(ValueError, match="Non-hashable static arguments"):
        tensorlift.jit(static_argnums=1)(scale)(X, [2])


def test_unused_arguments_and_float0_are_as_in_jax():
    check(lambda a, b, c: c - 1, (X, 2, X[0]), (1, X, jnp.ones(2)))
    check(lambda a, b: b, (X, 2), keep_unused=True)
    check(jax.grad(lambda x, count: x * count, argnums=(0, 1), allow_int=True), (2.0, 3))
    check(lambda zero, x: (x, zero), (np.zeros(2, jax.dtypes.float0), X), (np.zeros(2, bool), X))


def test_results_are_jaxs_arrays_only_if_an_argument_is():
    second = tensorlift.jit(lambda a, b: b * 2)
    assert type(second(X, X)) is np.ndarray
    result = second(jnp.asarray(X), X)
    assert isinstance(result, jax.Array)
    assert_array_equal(jnp.sqrt(result * result) + jax.jit(jnp.negative)(result), 0 * X)


def test_an_array_that_jax_is_still_computing_is_awaited():
    slow = jax.jit(lambda x: jax.lax.fori_loop(0, 200, lambda _, x: x + 1, x))
    for dtype in [jnp.float32, jnp.bfloat16]:
        zeros = jnp.zeros(100000, dtype)
        add_one(zeros)
        assert (np.asarray(add_one(slow(zeros))) == 201).all()


@pytest.mark.parametrize("dtype", [np.float32, bool, np.uint8, jnp.bfloat16, np.complex64])
def test_large_closed_over_arrays_stay_out_of_the_text(dtype):
    first, second, third = np.random.default_rng(0).integers(0, 2, (3, 100, 100)).astype(dtype)
    inner, level = jax.jit(lambda x: jnp.where(x, second, np.ones_like(first))), jnp.asarray(third)

    def function(x):
        return jnp.where(x, first, level), jax.lax.cond(x[0, 0], inner, lambda x: level, x)

    mask = np.eye(100, dtype=bool)
    check(function, mask, ~mask)
    assert len(_jax.lower(jax.jit(function), (mask,), {}).text) < first.size


def test_donation_deletes_jaxs_arrays_and_leaves_numpys():
    step = tensorlift.jit(lambda state, change: state + change, donate_argnames="state")
    state, change, ours = jnp.asarray(X), jnp.asarray(X), X.copy()
    assert_array_equal(step(state, change), 2 * X)
    assert (state.is_deleted(), change.is_deleted()) == (True, False)
    with pytest.raises(RuntimeError, match="deleted"):
        step(state, change)
    step(ours, change)
    assert_array_equal(ours, X)


def test_a_donated_result_is_updated_in_place_unless_it_has_a_view():
    step = tensorlift.jit(lambda state, at: state.at[at].add(1), donate_argnums=0)
    state = step(jnp.zeros(100000), 0)
    address = state.unsafe_buffer_pointer()
    state = step(state, 1)
    assert state.unsafe_buffer_pointer() == address
    view = np.asarray(state)
    state = step(state, 2)
    assert (view[:4].tolist(), state[:4].tolist()) == ([1, 1, 0, 0], [1, 1, 1, 0])


def test_under_a_transformation_the_call_is_jaxs():
    square, before = tensorlift.jit(lambda x: x * x), compiles()
    assert jax.grad(square)(3.0) == 6
    assert_array_equal(jax.vmap(square)(X), X * X)
    assert jax.grad(lambda x: tensorlift.jit(lambda y: x * y)(np.float32(2)))(3.0) == 2
    assert jax.jit(lambda x: square(x) + square(2.0))(3.0) == 13
    with jax.disable_jit():
        assert tensorlift.jit(lambda x: x if x > 0 else -x)(-2) == 2
    with jax.debug_nans(), pytest.raises(FloatingPointError):
        tensorlift.jit(jnp.log)(-1.0)
    assert compiles() == before
    assert tensorlift.jit(jax.grad(square))(3.0) == 6
    assert compiles() == before + 1


def test_callbacks_run_in_order(capsys):
    seen = []

    def function(x):
        def body(step, x):
            jax.debug.print("step {}", step, ordered=True)
            io_callback(lambda step: seen.append(int(step)), None, step, ordered=True)
            return jax.pure_callback(lambda pair: {"sum": np.add(*pair)}, {"sum": x}, (x, x))["sum"]

        jax.debug.print("start {x}", x=x[1, 2])
        return jax.lax.fori_loop(0, 2, body, x)

    assert_array_equal(tensorlift.jit(function)(X), 4 * X)
    assert (capsys.readouterr().out, seen) == ("start 5.0\nstep 0\nstep 1\n", [0, 1])
    assert tensorlift.jit(lambda: jax.debug.print("alone", ordered=True))() is None
    assert capsys.readouterr().out == "alone\n"


def test_equinox_errors_are_raised_only_when_reached():
    root = tensorlift.jit(lambda x: jnp.sqrt(eqx.error_if(x, x < 0, "x is negative")))
    for caught in [jax.errors.JaxRuntimeError, tensorlift.Error]:
        with pytest.raises(caught, match="x is negative"):
            root(-4.0)
        assert root(4.0) == 2


def test_errors_name_the_python_line():
    def refused(x):
        return jax.ffi.ffi_call("elsewhere", x)(x)

    def failing(x):
        return jax.pure_callback(lambda x: 1 / 0, x, x)

    def narrow(x):
        return x.astype(jnp.float8_e5m2)

    source = "jax.jit(lambda x: jax.ffi.ffi_call('lapack_sunknown_ffi', x)(x))"
    library_function = eval(compile(source, "site-packages/library.py", "eval"))

    def refused_in_a_library(x):
        return library_function(x)

    for function in [refused, failing, narrow, refused_in_a_library]:
        with pytest.raises(tensorlift.Error, match=f"test_jit.py:{function.__code__.co_firstlineno + 1}"):
            tensorlift.jit(function)(X)


@pytest.mark.parametrize("backend", ["jit", "interpreter"])
def test_a_callback_in_a_librarys_function_names_the_call_that_failed(backend):
    def checked(x):
        x = eqx.error_if(x, x < 0, "out of range")
        return eqx.error_if(x, x > 9, "out of range")

    for argument, line in [(-1.0, 1), (10.0, 2)]:
        with pytest.raises(tensorlift.Unknown, match=f"test_jit.py:{checked.__code__.co_firstlineno + line}\\)"):
            tensorlift.jit(checked, backend=backend)(argument)


def test_a_float8_argument_is_refused_by_name():
    narrow = X.astype(jnp.float8_e4m3fn)
    for function in [tensorlift.jit(lambda x: x), tensorlift.compile(jax.jit(lambda x: -x).lower(X).as_text())]:
        for argument in [narrow, jnp.asarray(narrow)]:
            with pytest.raises(tensorlift.Unimplemented, match="float8_e4m3fn"):
                function(argument)


def test_what_jax_refuses_gets_jaxs_error():
    for argument, exception in [("text", TypeError), (2**40, OverflowError), (X.astype(object), TypeError)]:
        add_one(1)
        with pytest.raises(exception):
            add_one(argument)
    with pytest.raises(jax.errors.TracerBoolConversionError):
        tensorlift.jit(lambda x: x if x else -x)(1.0)
    with pytest.raises(tensorlift.Unimplemented, match="Ref"):
        tensorlift.jit(lambda ref: ref[...])(jax.new_ref(X))


def test_it_stands_in_for_the_function():
    class Model:
        @tensorlift.jit(static_argnums=0)
        def apply(self, x):
            return x * 2

    assert Model().apply(2) == 4
    assert (add_one.__name__, add_one.__doc__, str(inspect.signature(add_one))) == ("add_one", "Adds one.", "(x)")
    assert pickle.loads(pickle.dumps(add_one)) is add_one
    assert_allclose(pickle.loads(pickle.dumps(tensorlift.jit(jax.lax.tanh)))(X), np.tanh(X), rtol=1e-6)
    assert tensorlift.compile(add_one.lower(1.0).as_text())(1.0) == 2
    assert add_one.eval_shape(X).shape == X.shape


def test_it_keeps_the_functions_attributes_and_takes_any_keyword():
    def function(self):
        return self + 1

    function.tag = 5
    for wrapped in [function, jax.jit(function), tensorlift.jit(function)]:
        jitted = tensorlift.jit(wrapped, backend="cpu")
        assert (jitted.tag, jitted.__wrapped__, jitted.eval_shape(self=X).shape) == (5, wrapped, X.shape)
        assert type(jitted(self=X)) is np.ndarray


def test_a_dropped_function_frees_what_it_closes_over():
    class Model:
        def __init__(self):
            self.call = tensorlift.jit(lambda x: x + self.offset)
            self.offset = 1

    model = Model()
    assert model.call(1) == 2
    model.offset = 2
    assert model.call(1) == 2
    model.call.clear_cache()
    assert model.call(1) == 3
    model = weakref.ref(model)
    gc.collect()
    assert model() is None
