"""The ops of `xla_client` that move elements."""

import numpy as np
import pytest
from xla_support import assert_refused, assert_same, counting, f32, op, run, s32

BOX = counting(2, 3, 4)
GRID = counting(4, 5, dtype=np.int32)


@pytest.mark.parametrize(
    ("name", "operand", "keywords", "expected"),
    [
        ("Broadcast", counting(3), {"sizes": (2,)}, f32([[0, 1, 2], [0, 1, 2]])),
        ("Broadcast", f32(7), {"sizes": np.array([1, 2])}, f32([[7, 7]])),
        ("Reshape", BOX, {"dimensions": range(3), "new_sizes": [12 / 2, 4]}, BOX.reshape(6, 4)),
        ("Reshape", BOX, {"dimensions": [1, 2, 0], "new_sizes": [8, 3]}, BOX.transpose(1, 2, 0).reshape(8, 3)),
        ("Reshape", f32([[5]]), {"dimensions": [0, 1], "new_sizes": []}, f32(5)),
        ("Reshape", f32(5), {"dimensions": [], "new_sizes": [1, 1]}, f32([[5]])),
        ("Collapse", BOX, {"dimensions": [0, 1]}, BOX.reshape(6, 4)),
        ("Collapse", BOX, {"dimensions": [1, 2]}, BOX.reshape(2, 12)),
        ("Collapse", BOX, {"dimensions": [1]}, BOX),
        ("Collapse", BOX, {"dimensions": []}, BOX),
        ("Transpose", BOX, {"permutation": (2, 0, 1)}, BOX.transpose(2, 0, 1)),
        ("Trans", GRID, {}, GRID.T),
        ("Rev", BOX, {"dimensions": [2, 0]}, BOX[::-1, :, ::-1]),
        ("Slice", GRID, {"start_indices": iter([1, 2]), "limit_indices": [3, 5]}, GRID[1:3, 2:5]),
        ("Slice", GRID, {"start_indices": [0, 1], "limit_indices": [4, 5], "strides": [3, 2]}, GRID[::3, 1::2]),
        ("Slice", GRID, {"start_indices": [2, 0], "limit_indices": [2, 5]}, GRID[2:2]),
        ("Sort", s32([[3, -1, 2], [0, 9, -4]]), {}, s32([[-1, 2, 3], [-4, 0, 9]])),
    ],
)
def test_elements_go_where_numpy_puts_them(name, operand, keywords, expected):
    assert_same(run(lambda c, x: op(name)(c, operand=x, **keywords), operand), expected)


@pytest.mark.parametrize(
    ("name", "attributes", "message"),
    [
        ("Reshape", ([0, 1, 2], [5, 5]), "reshape: "),
        ("Reshape", ([0, 1], [24]), "transpose: "),
        ("Reshape", ([0, 1, 2], [-1]), "Reshape: a size, an axis or an index cannot be -1"),
        ("Collapse", ([0, 2],), "not a run of consecutive axes"),
        ("Collapse", ([1, 0],), "not a run of consecutive axes"),
        ("Trans", (), "transpose: "),
        ("Rev", ([3],), "reverse: "),
        ("Slice", ([0, 0, -2], [2, 3, 4]), "Slice: a size, an axis or an index cannot be -2"),
        ("Slice", ([0, 0, 0], [2, 3, 5]), "slice: "),
    ],
)
def test_axes_and_ranges_that_are_not_there_are_refused(name, attributes, message):
    assert_refused(message, lambda c, x: op(name)(c, x, *attributes), BOX)


def test_concatenate_joins_one_or_more_arrays():
    assert_same(run(lambda c, *xs: c.Concatenate(xs, dimension=1), GRID, GRID[:, :2]), np.hstack([GRID, GRID[:, :2]]))
    assert_same(run(lambda c, x: c.Concatenate([x], 0), GRID), GRID)
    assert_same(run(lambda c: c.Concatenate((c.Constant(s32([n])) for n in range(3)), 0)), s32([0, 1, 2]))
    for operands in [(), (f32(1), f32(2)), (GRID, GRID[:, :2])]:
        assert_refused("concatenate: ", lambda c, *xs: c.Concatenate(xs, 0), *operands)


@pytest.mark.parametrize(
    ("starts", "row", "column"), [(s32([1, 2]), 1, 2), (np.int64([-3, 9]), 0, 2), (np.uint32([2**32 - 1, 0]), 2, 0)]
)
def test_dynamic_starts_are_one_vector_and_are_clamped(starts, row, column):
    box, updated = np.s_[row : row + 2, column : column + 3], GRID.copy()
    updated[box] = -GRID[:2, :3]
    assert_same(run(lambda c, x, at: c.DynamicSlice(x, start_indices=at, slice_sizes=(2, 3)), GRID, starts), GRID[box])
    assert_same(run(op("DynamicUpdateSlice"), GRID, -GRID[:2, :3], starts), updated)


def test_dynamic_starts_need_an_entry_for_each_axis():
    assert_refused("needs 2 starts", lambda c, x, at: c.DynamicSlice(x, at, (1, 1)), GRID, s32([0, 0, 0]))


def test_sort_is_stable_and_puts_nan_last():
    result = run(op("Sort"), f32([-np.nan, 0.0, np.inf, -0.0, -1]))
    assert_same(result, f32([-1, 0, 0, np.inf, np.nan]))
    assert list(np.signbit(result[1:3])) == [False, True]
