"""The element-wise ops of `xla_client`, and their broadcasting."""

import itertools

import numpy as np
import pytest
from xla_support import assert_refused, assert_same, counting, f32, op, run, s32

from tensorlift.xla_client import XLA_ELEMENT_TYPE_TO_DTYPE, xla_data_pb2

NUMBERS = [np.int32, np.int64, np.uint32, np.uint64, np.float32, np.float64]
ARITHMETIC = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Max": np.maximum, "Min": np.minimum, "Rem": np.fmod}
COMPARISONS = {"Eq": np.equal, "Ne": np.not_equal, "Ge": np.greater_equal, "Gt": np.greater, "Le": np.less_equal, "Lt": np.less}
FUNCTIONS = {"Exp": np.exp, "Log": np.log, "Cos": np.cos, "Sin": np.sin, "Tanh": np.tanh, "Floor": np.floor, "Ceil": np.ceil}


def every(names):
    return lambda c, *operands: c.Tuple(*(op(name)(c, *operands) for name in names))


@pytest.mark.parametrize("dtype", NUMBERS)
def test_binary_ops_agree_with_numpy_and_keep_the_type(dtype):
    lhs, rhs, references = np.array([9, 4, 2], dtype), np.array([2, 4, 5], dtype), ARITHMETIC | COMPARISONS
    assert_same(run(every(references), lhs, rhs), tuple(reference(lhs, rhs) for reference in references.values()))
    # Whole powers are exact for integers, and within a rounding for floats.
    np.testing.assert_allclose(run(op("Pow"), lhs, rhs), [81, 256, 32], rtol=2e-7)


def test_only_ne_holds_for_nan():
    results = run(every(COMPARISONS), f32([np.nan, np.nan]), f32([1, np.nan]))
    assert_same(results, tuple(np.full(2, name == "Ne") for name in COMPARISONS))


def test_division_truncates_and_the_remainder_has_the_dividends_sign():
    lhs, rhs, both = [7, -7, 7, -7], [2, 2, -2, -2], every(["Div", "Rem"])
    assert_same(run(both, s32(lhs), s32(rhs)), (s32([3, -3, -3, 3]), s32([1, -1, 1, -1])))
    assert_same(run(both, f32(lhs), f32(rhs)), (f32([3.5, -3.5, -3.5, 3.5]), f32([1, -1, 1, -1])))


def test_the_cases_that_stablehlo_leaves_open_do_not_trap():
    least = -(2**31)
    assert_same(run(every(["Div", "Rem"]), s32([5, least]), s32([0, -1])), (s32([-1, least]), s32([5, 0])))
    assert_same(run(every(["Abs", "Neg"]), s32(least)), (s32(least), s32(least)))
    assert_same(run(op("Pow"), s32([1, -1, -1, 2, 0, 0, 2]), s32([-3, -3, -2, -1, -1, 0, 32])), s32([1, -1, 1, 0, 0, 1, 0]))
    assert_same(run(op("Rem"), f32([1, np.inf, 3]), f32([0, 2, np.inf])), f32([np.nan, np.nan, 3]))
    greater, lesser = run(every(["Max", "Min"]), f32([np.nan, 1, -0.0, 0.0]), f32([1, np.nan, 0.0, -0.0]))
    assert np.isnan([greater[:2], lesser[:2]]).all()
    assert not np.signbit(greater[2:]).any() and np.signbit(lesser[2:]).all()


@pytest.mark.parametrize("dtype", [np.bool_, np.int32, np.uint64])
def test_and_or_and_not_are_logical_or_bitwise(dtype):
    lhs, rhs = np.array([12, 12, 0, 0], dtype), np.array([10, 0, 10, 0], dtype)
    assert_same(run(every(["And", "Or"]), lhs, rhs), (lhs & rhs, lhs | rhs))
    assert_same(run(op("Not"), lhs), ~lhs)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_functions_agree_with_numpy(dtype):
    x = np.array([0.25, 1.5, 6.75], dtype)
    for result, reference in zip(run(every(FUNCTIONS), x), FUNCTIONS.values(), strict=True):
        # Both sides may be a few units in the last place off.
        np.testing.assert_allclose(result, reference(x), rtol=8 * np.finfo(dtype).eps)
        assert result.dtype == dtype


def test_sign_keeps_zeros_and_nan():
    x = f32([-2.5, -0.0, 0.0, np.inf, np.nan])
    sign, magnitude, negation, is_finite = run(every(["Sign", "Abs", "Neg", "IsFinite"]), x)
    assert_same((sign, magnitude, negation, is_finite), (f32([-1, 0, 0, 1, np.nan]), abs(x), -x, np.isfinite(x)))
    assert list(np.signbit(sign[1:3])) == [True, False]
    assert_same(run(op("Sign"), s32([-7, 0, 7])), s32([-1, 0, 1]))
    assert_same(run(every(["Sign", "Abs"]), np.uint32([0, 7])), (np.uint32([0, 1]), np.uint32([0, 7])))


def test_the_f32_ops_take_nothing_else():
    names = ["SqrtF32", "SquareF32", "ReciprocalF32"]
    assert_same(run(every(names), f32([4, 0.25])), (f32([2, 0.5]), f32([16, 0.0625]), f32([0.25, 4])))
    for name in names:
        assert_refused(f"{name}: takes f32, not f64", op(name), np.float64(4))


def test_ops_refuse_the_wrong_family_of_types_and_never_promote():
    for name in [*FUNCTIONS, "IsFinite"]:
        assert_refused(r"s32\[2\]", op(name), s32([1, 2]))
    assert_refused(r"not: .*f32", op("Not"), f32(1))
    for name in ["And", "Or"]:
        assert_refused(f"{name.lower()}: .*f32", op(name), f32(1), f32(1))
    assert_refused("add: .*f32.*f64", op("Add"), f32(1), np.float64(1))


def test_scalars_and_axes_of_size_one_stretch_on_either_side():
    column, row = counting(4, 1), counting(1, 2)
    assert_same(run(op("Sub"), f32(1), column), 1 - column)
    assert_same(run(op("Lt"), column, f32(1)), column < 1)
    assert_same(run(op("Sub"), column, row), column - row)
    assert_same(run(lambda c, x, y: c.Sub(x, y, broadcast_dimensions=(0, 1)), column, row), column - row)


def test_broadcast_dimensions_place_the_operand_of_lower_rank():
    vector, row, box = counting(4), counting(1, 2), counting(2, 3, 4)
    assert_same(run(lambda c, x, y: c.Sub(x, y, broadcast_dimensions=(0,)), vector, row), vector[:, None] - row)
    assert_same(run(lambda c, x, y: c.Ge(x, y, [0, 2]), box, counting(2, 4) * 3), box >= counting(2, 1, 4) * 3)


@pytest.mark.parametrize(
    ("other", "dimensions"), [((3,), ()), ((3,), (2,)), ((3, 3), (1, 0)), ((3,), (0, 1)), ((2,), (0,)), ((2, 3), ())]
)
def test_ranks_are_never_aligned_unasked(other, dimensions):
    assert_refused("add: cannot combine", lambda c, x, y: c.Add(x, y, dimensions), counting(3, 3), counting(*other))


def test_any_array_type_converts_to_any_other():
    types = {number: dtype for number, dtype in XLA_ELEMENT_TYPE_TO_DTYPE.items() if dtype.kind in "biuf"}
    arrays = [np.array([0, 1, 100], dtype) for dtype in types.values()]
    results = run(lambda c, *xs: c.Tuple(*itertools.starmap(c.ConvertElementType, itertools.product(xs, types))), *arrays)
    assert_same(results, tuple(array.astype(dtype) for array in arrays for dtype in types.values()))


def test_conversions_round_to_even_truncate_and_saturate():
    def converted(value, element_type):
        return run(lambda c, x: c.ConvertElementType(x, element_type), value)

    assert_same(converted(s32([2**24 + 1, 2**24 + 3]), xla_data_pb2.F32), f32([2**24, 2**24 + 4]))
    assert_same(converted(f32([1.9, -1.9, 1e20, np.nan]), xla_data_pb2.S32), s32([1, -1, 2**31 - 1, 0]))
    assert_same(converted(f32([-0.0, 0.5, np.nan]), xla_data_pb2.PRED), np.array([False, True, True]))
    assert_same(converted(np.int64(2**32 + 5), xla_data_pb2.S32), s32(5))
    for wrong in [xla_data_pb2.TUPLE, xla_data_pb2.OPAQUE, "float32"]:
        with pytest.raises(RuntimeError, match="not one of the element types"):
            converted(f32(1), wrong)


def test_select_takes_an_array_predicate_or_a_scalar_one_with_tuples():
    assert_same(run(op("Select"), np.array([True, False]), s32([1, 2]), s32([3, 4])), s32([1, 4]))
    first, second = (s32([1, 2]), (f32(3),)), (s32([4, 5]), (f32(6),))
    assert_same(run(op("Select"), True, first, second), first)
    assert_same(run(op("Select"), False, first, second), second)
    assert_refused("select: the predicate", op("Select"), np.array([True, False]), first, second)
    assert_same(run(op("Select"), False, s32([1, 2]), s32([3, 4])), s32([3, 4]))
    assert_refused("select: ", op("Select"), True, s32([1, 2]), s32(1))
    assert_refused("select: ", op("Select"), np.array([True, False]), counting(2, 2), counting(2, 2))
