"""The shapes, values, parameters, metadata and errors of `xla_client`'s builder."""

import inspect
import re

import numpy as np
import pytest
from xla_support import assert_refused, assert_same, build, counting, f32, on_scalars, op, run, s32

from tensorlift import xla_client
from tensorlift.xla_client import ComputationBuilder, CurrentSourceInfoMetadata, OpMetadata, Shape, xla_data_pb2

NESTED = (s32([1, 2]), (np.array(0.5), ()), np.array([[True]]))


def line():
    return inspect.stack()[1].lineno


@pytest.mark.parametrize(
    ("name", "number", "dtype"),
    [
        ("PRED", 1, "?"),
        ("S32", 4, "i4"),
        ("S64", 5, "i8"),
        ("U32", 8, "u4"),
        ("U64", 9, "u8"),
        ("F32", 11, "f4"),
        ("F64", 12, "f8"),
    ],
)
def test_element_types_have_xlas_numbers_and_a_dtype(name, number, dtype):
    assert getattr(xla_client.xla_data_pb2, name) == number == Shape(np.dtype(dtype), ()).element_type()
    assert xla_client.XLA_ELEMENT_TYPE_TO_DTYPE[number] == np.dtype(dtype)
    assert xla_client.DTYPE_TO_XLA_ELEMENT_TYPE[str(np.dtype(dtype))] == number


def test_every_type_in_the_table_passes_through_a_computation():
    arrays = tuple(np.ones(2, dtype) for dtype in xla_client.XLA_ELEMENT_TYPE_TO_DTYPE.values() if dtype.kind != "O")
    assert_same(run(lambda c, x: c.Tuple(x, c.Constant(arrays)), arrays), (arrays, arrays))


def test_a_shape_is_an_array_or_a_tuple():
    whole = Shape.from_numpy(NESTED)
    vector, inner, _ = whole.tuple_shapes()
    assert whole.is_tuple() and whole.element_type() == xla_data_pb2.TUPLE and whole.np_dtype == np.dtype(object)
    assert not vector.is_tuple() and vector.dimensions() == (2,)
    assert inner == Shape(object, [Shape(np.float64, []), Shape(object, [])]) != vector
    assert len({vector, Shape.from_numpy(np.zeros(2, ">i4"))}) == 1
    assert repr(vector) == "xla_client.Shape(np_dtype=dtype('int32'), dimensions=(2,))"
    for wrong in [whole.dimensions, vector.tuple_shapes]:
        with pytest.raises(ValueError, match="tuple"):
            wrong()
    for wrong in [Shape.from_numpy("text").element_type, lambda: Shape.from_numpy(None)]:
        with pytest.raises(RuntimeError, match="no element type|expected an array"):
            wrong()


def test_host_data_is_made_dense_aligned_and_row_major():
    dense, misaligned = counting(2, 3), np.zeros(9, np.uint8)[1:].view(np.float32)
    kept, (transposed, aligned, scalar) = xla_client.require_numpy_array_layout((dense, (dense.T, misaligned, 2.0)))
    assert kept is dense and transposed.flags.c_contiguous and aligned.flags.aligned
    assert_same((transposed, scalar), (dense.T, np.array(2.0)))


def test_a_constant_is_a_copy_in_any_layout():
    c, array = ComputationBuilder("constants"), counting(2, 3)
    c.Tuple(c.Constant(array), c.Constant(array.T), c.Constant(array.astype(">f4")), c.Constant([1, 2]), c.Constant(NESTED))
    array[...] = 0
    assert_same(c.Build().Compile().Execute(), (counting(2, 3), counting(2, 3).T, counting(2, 3), np.array([1, 2]), NESTED))


def test_scalar_constants_have_the_type_in_their_name():
    types = {"F32": np.float32, "F64": np.float64, "S32": np.int32, "S64": np.int64, "Pred": np.bool_}
    results = run(lambda c: c.Tuple(*(op(f"Constant{name}Scalar")(c, 3) for name in types)))
    assert_same(results, tuple(np.array(3, dtype) for dtype in types.values()))


def test_the_result_is_the_last_op_and_the_builder_stays_usable():
    c = ComputationBuilder("last")
    one = c.ConstantS32Scalar(1)
    c.Add(one, one)
    c.GetShape(one)
    earlier = c.Build()
    c.Collapse(one, [])
    assert (earlier.Compile().Execute(), c.Build().Compile().Execute()) == (2, 1)


def test_shapes_are_inferred_as_ops_are_added():
    c = ComputationBuilder("shapes")
    x = c.ParameterWithShape(Shape(np.dtype("float32"), (2, 3)))
    assert c.GetShape(c.Trans(x)).dimensions() == (3, 2)
    assert c.GetShape(c.Tuple(c.Lt(x, x), c.Tuple())) == Shape.from_numpy((np.ones((2, 3), bool), ()))
    assert isinstance(x, xla_data_pb2.ComputationDataHandle) and x.handle != c.Neg(x).handle


def test_tuples_nest_and_are_taken_apart_by_constant_index():
    assert_same(run(lambda c, x: c.GetTupleElement(c.GetTupleElement(tup=x, index=1), 0), NESTED), np.array(0.5))
    assert_refused("has no element 3", lambda c, x: c.GetTupleElement(x, 3), NESTED)
    assert_refused("takes an array", op("Neg"), NESTED)


def test_statistics_count_the_graph_as_written():
    c = ComputationBuilder("counted")
    c.Exp(c.Dot(c.ParameterFromNumpy(counting(2, 3)), c.ParameterFromNumpy(counting(3, 5))))
    stats = c.GetComputationStats()
    assert isinstance(stats, xla_client.ComputationStats)
    assert (stats.flops, stats.transcendentals, stats.parameter_bytes, stats.result_bytes, stats.has_loops) == (
        60,
        10,
        84,
        40,
        False,
    )
    assert (stats.bytes_moved, stats.peak_bytes) == (204, 164)


def numbered(*numbers):
    return lambda c: c.Tuple(*(c.ParameterFromNumpy(s32(99), name=f"p{at}", parameter_num=n) for at, n in enumerate(numbers)))


def test_parameter_numbers_come_in_any_order_and_the_counter_ignores_them():
    arguments = [s32(10), s32(11), s32(12)]
    for numbers in [(2, 0, 1), (2, None, None)]:
        assert build(numbered(*numbers)).CompileWithExampleArguments(arguments).Execute(arguments) == (12, 10, 11)
    assert_refused("`p1` and `p0` both have number 0", numbered(0, None))
    assert_refused("none has number 1", numbered(0, 2))
    assert_refused("cannot be -1", numbered(-1))


def test_build_reports_the_first_error_at_the_line_that_added_the_op():
    c = ComputationBuilder("faulty")
    with pytest.raises(RuntimeError, match=re.escape(f"{__file__}:{line() + 1}: the computation `faulty` has no ops")):
        c.Build()
    x = c.Constant(f32([1, 2]))
    wrong, expected = c.Dot(x, c.Constant(f32([1, 2, 3]))), re.escape(f"{__file__}:{line()}: dot_general: ")
    c.RngNormal(c.Not(wrong), wrong, [-1])
    for report in [c.Build, c.GetComputationStats, lambda: c.GetShape(x)]:
        with pytest.raises(RuntimeError, match=expected):
            report()


def test_current_source_info_has_the_callers_base_name_and_line():
    def wrapper():
        return CurrentSourceInfoMetadata(skip_frames=2)

    assert CurrentSourceInfoMetadata("Dense", "layer1") == ("Dense", "layer1", "test_xla_builder.py", line())
    assert wrapper() == OpMetadata(op_type=None, op_name=None, source_file="test_xla_builder.py", source_line=line())


def test_metadata_describes_the_ops_added_until_it_is_cleared():
    c = ComputationBuilder("described")
    c.SetOpMetadata(OpMetadata("Dense", "layer1", "model.py", 41))
    c.ParameterFromNumpy(s32(0))
    c.SetOpMetadata(OpMetadata(None, "bias", None, None))
    places = ["model.py:41 (Dense layer1)", f"{__file__}:{line() + 1} (bias)", f"{__file__}:{line() + 3}"]
    c.ParameterFromNumpy(s32(0))
    c.ClearOpMetadata()
    c.ParameterFromNumpy(s32(0))
    for wrong, place in enumerate(places):
        with pytest.raises(RuntimeError, match="^Invalid argument shape.*" + re.escape(f"{place}: expected s32[], got f32[]")):
            c.Build().CompileWithExampleArguments([f32(0) if position == wrong else s32(0) for position in range(3)])


def test_a_computation_captures_nothing_from_another_builder():
    outer = ComputationBuilder("test").ConstantF32Scalar(1)
    assert_refused("Neg: a value from the builder `test` is used in", lambda c, _: c.Neg(outer), f32(0))


@pytest.mark.parametrize(
    ("add_op", "message"),
    [
        (lambda c, x: c.Add(x, 1.0), "Add: expected the result of an op, not 1.0"),
        (lambda c, x: c.GetShape(None), "GetShape: expected the result of an op, not None"),
        (lambda c, x: c.Concatenate(x, 0), "Concatenate: expected a sequence"),
        (lambda c, x: c.Broadcast(x, 3), "Broadcast: expected a sequence, not 3"),
        (lambda c, x: c.Broadcast(x, [1.5]), "Broadcast: expected a 64-bit integer, not 1.5"),
        (lambda c, x: c.Broadcast(x, [2**70]), "Broadcast: expected a 64-bit integer"),
        (lambda c, x: c.Constant("text"), "Constant: .*no element type for the dtype <U4"),
        (lambda c, x: c.Infeed(Shape(np.float32, [-2])), "Infeed: a dimension cannot be -2"),
        (lambda c, x: c.Call(c, [x]), "Call: expected a LocalComputation"),
        (lambda c, x: c.Call(on_scalars("Add").CompileWithExampleArguments([f32(0)] * 2), [x, x]), "Call: .*not compiled"),
        (lambda c, x: c.Conv(x, x, [], "SAME"), "Conv: expected a PaddingType"),
    ],
)
def test_an_object_of_the_wrong_type_is_refused_at_once(add_op, message):
    c = ComputationBuilder("wrong")
    with pytest.raises(RuntimeError, match=rf"test_xla_builder.py:{add_op.__code__.co_firstlineno}: {message}"):
        add_op(c, c.ConstantF32Scalar(1))


def test_a_limit_that_build_finds_is_reported_at_the_users_line():
    computation = build(lambda c: c.ConstantS32Scalar(1))
    with pytest.raises(RuntimeError, match=r"xla_support.py:\d+: regions and calls nest more than"):
        for _ in range(1000):
            computation = build(lambda c, inner=computation: c.Call(inner, []))


def test_a_long_chain_of_ops_builds_and_runs():
    def chain(c, x):
        one = c.ConstantS32Scalar(1)
        for _ in range(10_000):
            x = c.Add(x, one)

    assert_same(run(chain, s32([0, 5])), s32([10_000, 10_005]))
