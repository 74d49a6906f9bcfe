"""The ops of `xla_client` that apply other computations, multiply or draw random numbers."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from xla_support import assert_refused, assert_same, build, counting, f32, on_scalars, op, run, s32

from tensorlift.xla_client import PaddingType

SAME, VALID = PaddingType.SAME, PaddingType.VALID


def test_call_takes_any_number_of_operands_of_the_right_shapes():
    seven, subtract = build(lambda c: c.ConstantF32Scalar(7)), on_scalars("Sub")
    assert_same(run(lambda c, x: c.Call(subtract, operands=[c.Call(seven, []), x]), f32(2)), f32(5))
    assert_refused(r"takes \(f32\[\], f32\[\]\), not \(f32\[\]\)", lambda c, x: c.Call(subtract, [x]), f32(2))


@pytest.mark.parametrize(("turns", "expected"), [(5, [32, -32]), (0, [1, -1])])
def test_while_tests_first_and_carries_a_tuple(turns, expected):
    def step(c, state):
        left, values = (c.GetTupleElement(state, index) for index in range(2))
        c.Tuple(c.Sub(left, c.ConstantS32Scalar(1)), c.Add(values, values))

    start = (s32(turns), f32([1, -1]))
    go_on = build(lambda c, state: c.Gt(c.GetTupleElement(state, 0), c.ConstantS32Scalar(0)), start)
    assert_same(run(lambda c, x: c.While(cond=go_on, body=build(step, start), init=x), start), (s32(0), f32(expected)))
    assert_refused("while: the body must give", lambda c, x: c.While(go_on, go_on, x), start)
    assert_refused("while: ", lambda c, x: c.While(build(step, start), build(step, start), x), start)


def test_map_may_change_the_type():
    lhs, rhs = counting(2, 3), np.full((2, 3), 2, np.float32)
    assert_same(run(lambda c, *xs: c.Map(xs, on_scalars("Lt"), [0, 1]), lhs, rhs), lhs < rhs)
    for dimensions in [[0], [1, 0]]:
        assert_refused("Map: dimensions must be all", lambda c, *xs, d=dimensions: c.Map(xs, on_scalars("Lt"), d), lhs, rhs)
    assert_refused("map: ", lambda c, *xs: c.Map(xs, on_scalars("Lt"), [0, 1]), lhs, rhs.T)
    assert_refused("map: ", lambda c: c.Map([], build(lambda c: c.ConstantF32Scalar(1)), []))


def test_map_passes_its_static_operands_whole():
    table = f32([10, 20, 30])

    def look_up(c, index, table):
        c.Reshape(c.DynamicSlice(table, c.Reshape(index, [], [1]), [1]), [0], [])

    function = build(look_up, s32(0), table)
    assert_same(
        run(lambda c, x, t: c.Map([x], function, [0], static_operands=[t]), s32([2, 0, 2, 1]), table), f32([30, 10, 30, 20])
    )


@pytest.mark.parametrize("dimensions", [(), (1,), (2, 0), (0, 1, 2)])
def test_reduce_takes_its_dimensions_in_any_order(dimensions):
    box, add = counting(2, 3, 4), on_scalars("Add")
    result = run(lambda c, x, zero: c.Reduce(x, init_value=zero, computation_to_apply=add, dimensions=dimensions), box, f32(0))
    assert_same(result, np.asarray(box.sum(dimensions)))


def test_reduce_needs_a_scalar_start_and_a_reducer_of_its_type():
    assert_refused("reduce: ", lambda c, x: c.Reduce(x, x, on_scalars("Add"), [0]), f32([1, 2]))
    assert_refused(r"takes \(s32", lambda c, x, zero: c.Reduce(x, zero, on_scalars("Add", np.int32), [0]), f32([1, 2]), f32(0))


@pytest.mark.parametrize(
    ("size", "stride", "padding", "expected"),
    [
        (2, 2, VALID, [3, 12]),
        (2, 2, SAME, [3, 12, 16]),
        (3, 1, SAME, [3, 7, 14, 28, 24]),
        (4, 1, SAME, [7, 15, 30, 28, 24]),
        (1, 3, SAME, [1, 8]),
    ],
)
def test_same_padding_puts_the_odd_element_at_the_high_end(size, stride, padding, expected):
    def windows(c, x, start):
        c.ReduceWindow(x, start, on_scalars("Add"), window_dimensions=[1, size], window_strides=[1, stride], padding=padding)

    assert_same(run(windows, f32([[1, 2, 4, 8, 16]]), f32(0)), f32([expected]))


def test_padding_counts_as_the_start_of_the_reduction():
    result = run(lambda c, x, start: c.ReduceWindow(x, start, on_scalars("Max"), [3], [1], SAME), f32([-3, -5, -4]), f32(-np.inf))
    assert_same(result, f32([-3, -3, -4]))


def test_a_window_covers_every_axis():
    add = on_scalars("Add")
    assert_refused("needs 2 window sizes", lambda c, x, z: c.ReduceWindow(x, z, add, [2], [1], SAME), counting(2, 2), f32(0))
    assert_refused("must be positive", lambda c, x, z: c.ReduceWindow(x, z, add, [2], [0], SAME), counting(2), f32(0))


def scattered(select, operand, size, stride, padding, source, start=0):
    def add_op(c, x, source, start):
        window = {"window_dimensions": size, "window_strides": stride, "padding": padding}
        c.SelectAndScatter(x, select=on_scalars(select), **window, source=source, init_value=start, scatter=on_scalars("Add"))

    return run(add_op, f32(operand), f32(source), f32(start))


def test_select_and_scatter_breaks_ties_as_select_says():
    assert_same(scattered("Ge", [[1, 7], [7, 7]], [2, 2], [1, 1], VALID, [[5]], 100), f32([[100, 105], [100, 100]]))
    assert_same(scattered("Gt", [[1, 7], [7, 7]], [2, 2], [1, 1], VALID, [[5]], 100), f32([[100, 100], [100, 105]]))


def test_select_and_scatter_accumulates_overlaps_and_never_chooses_padding():
    assert_same(scattered("Ge", [-3, -1, -2, -4], [3], [1], SAME, [1, 2, 4, 8]), f32([0, 7, 8, 0]))
    with pytest.raises(RuntimeError, match="select_and_scatter: "):
        scattered("Ge", [1, 2, 3], [2], [1], VALID, [1, 2, 3])


@pytest.mark.parametrize(("lhs", "rhs"), [((3,), (3,)), ((2, 3), (3,)), ((3,), (3, 4)), ((2, 3), (3, 4))])
def test_dot_multiplies_vectors_and_matrices(lhs, rhs):
    assert_same(run(op("Dot"), counting(*lhs), counting(*rhs)), np.asarray(counting(*lhs) @ counting(*rhs)))


def test_dot_refuses_scalars_and_batches():
    assert_refused("dot: takes vectors and matrices", op("Dot"), f32(1), f32(1))
    assert_refused("dot: takes vectors and matrices", op("Dot"), counting(2, 2, 2), counting(2, 2, 2))


IMAGES, KERNELS = counting(2, 3, 5, 6) % 7, counting(4, 3, 2, 3) % 5


def correlated(images, kernels, strides, padding):
    windows = sliding_window_view(np.pad(images, [(0, 0), (0, 0), *padding]), kernels.shape[2:], axis=(2, 3))
    return np.einsum("bfyxij,ofij->boyx", windows[:, :, :: strides[0], :: strides[1]], kernels)


def dilated(array, rows, columns):
    spread = np.zeros((*array.shape[:2], (array.shape[2] - 1) * rows + 1, (array.shape[3] - 1) * columns + 1), array.dtype)
    spread[:, :, ::rows, ::columns] = array
    return spread


@pytest.mark.parametrize(
    ("strides", "padding", "amounts"),
    [((2, 1), VALID, [(0, 0)] * 2), ((1, 1), SAME, [(0, 1), (1, 1)]), ((3, 2), SAME, [(0, 0), (0, 1)])],
)
def test_conv_does_not_flip_the_kernel(strides, padding, amounts):
    result = run(lambda c, x, k: c.Conv(x, k, window_strides=strides, padding=padding), IMAGES, KERNELS)
    assert_same(result, correlated(IMAGES, KERNELS, strides, amounts))


def test_general_padding_comes_after_dilation():
    def convolved(padding, lhs_dilation, rhs_dilation):
        return run(lambda c, x, k: c.ConvWithGeneralPadding(x, k, (1, 2), padding, lhs_dilation, rhs_dilation), IMAGES, KERNELS)

    amounts = [(2, 0), (1, 3)]
    assert_same(convolved(amounts, (), ()), correlated(IMAGES, KERNELS, (1, 2), amounts))
    assert_same(convolved(amounts, (2, 1), (3, 2)), correlated(dilated(IMAGES, 2, 1), dilated(KERNELS, 3, 2), (1, 2), amounts))
    assert_same(convolved([(-1, 0), (0, 0)], (), ()), correlated(IMAGES[:, :, 1:], KERNELS, (1, 2), [(0, 0)] * 2))
    with pytest.raises(RuntimeError, match="pairs of a low and a high padding"):
        convolved([(1, 2, 3)] * 2, (), ())


def test_normal_draws_have_their_mean_and_deviation():
    draws = run(lambda c, mu, sigma: c.RngNormal(mu, sigma, dims=[200, 100]), f32(3), f32(2))
    assert (draws.dtype, draws.shape) == (np.float32, (200, 100))
    # Over six standard errors of 20,000 draws.
    np.testing.assert_allclose([draws.mean(), draws.std()], [3, 2], atol=0.1)


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.uint32])
def test_uniform_draws_never_reach_the_upper_end(dtype):
    draws = run(lambda c, a, b: c.RngUniform(a, b, dims=(1000,)), dtype(2), dtype(5))
    assert draws.dtype == dtype
    assert set(np.floor(draws)) == {2, 3, 4}


def test_no_two_draws_are_the_same_whether_ops_runs_or_executables():
    def twice(c):
        zero, one = c.ConstantF32Scalar(0), c.ConstantF32Scalar(1)
        c.Tuple(c.RngNormal(zero, one, [8]), c.RngNormal(zero, one, [8]))

    first, second = build(twice).Compile(), build(twice).Compile()
    assert len({draw.tobytes() for compiled in [first, first, second] for draw in compiled.Execute()}) == 6


def test_the_bounds_of_a_draw_are_scalars_of_one_type():
    assert_refused("random_uniform: ", lambda c, a, b: c.RngUniform(a, b, [2]), f32(0), s32(1))
    assert_refused("random_normal: ", lambda c, a, b: c.RngNormal(a, b, [2]), f32([0, 0]), f32(1))
    assert_refused("random_normal: ", lambda c, a, b: c.RngNormal(a, b, [2]), s32(0), s32(1))
