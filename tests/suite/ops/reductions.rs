//! `reduce`, `scan` and `map`.

use ndarray::{Axis, array};
use tensorlift::ElementType::{self, *};
use tensorlift::{BinaryOp, Shape};

use super::data::*;
use super::elementwise::integer_binary;
use super::runner::{Runner, on_every_backend};

on_every_backend!(
    reduce_takes_every_set_of_axes,
    reduce_takes_every_type,
    integer_reducers_wrap,
    reduce_takes_rows_and_columns_of_any_length,
    arg_max_gives_ties_to_the_first,
    reductions_feed_the_rows_that_they_came_from,
    scan_runs_both_ways_along_any_axis,
    scan_carries_several_arrays_in_order,
    map_changes_type_and_sees_static_operands_whole,
);

pub fn folded(input: &Grid, axes: &[usize], initial: i64, reducer: impl Fn(i64, i64) -> i64) -> Grid {
    let kept =
        |all: &[usize]| (0..all.len()).filter(|axis| !axes.contains(axis)).map(|axis| all[axis]).collect::<Vec<_>>();
    let mut result = grid(&kept(input.shape()), |_| initial);
    for at in indices(input.shape()) {
        let slot = &mut result[&kept(&at)[..]];
        *slot = reducer(*slot, input[&at[..]]);
    }
    result
}

fn sum(input: &Grid, axes: &[usize]) -> Grid {
    folded(input, axes, 0, |a, b| a + b)
}

fn reduce_takes_every_set_of_axes(runner: &Runner) {
    let input = drawn(1, &[3, 5, 2, 19], -50..=50);
    for set in 0..16 {
        let axes: Vec<_> = (0..4).rev().filter(|axis| set >> axis & 1 == 1).collect();
        for element in [F32, I64] {
            let expected = (typed(element, &sum(&input, &axes)), typed(element, &folded(&input, &axes, -99, i64::max)));
            runner.check(
                [&typed(element, &input)],
                |b, [x]| b.tuple([x.sum(axes.clone()), x.max(axes.clone())]),
                expected,
            );
        }
    }
}

fn reduce_takes_every_type(runner: &Runner) {
    let input = drawn(1, &[21, 37], 1..=6);
    for axes in [&[0][..], &[1]] {
        for element in ElementType::ALL.into_iter().filter(|&element| element != Pred) {
            runner.check([&typed(element, &input)], |_, [x]| x.sum(axes.to_vec()), typed(element, &sum(&input, axes)));
        }
        let input = drawn(2, &[21, 37], -100..=100);
        for element in INTEGERS.into_iter().chain(FLOATS) {
            let input = if element.is_integer() && limits(element).0 == 0 { &input + 101 } else { input.clone() };
            let expected = (
                typed(element, &folded(&input, axes, -999, i64::max)),
                typed(element, &folded(&input, axes, 999, i64::min)),
            );
            runner.check(
                [&typed(element, &input)],
                |b, [x]| b.tuple([x.max(axes.to_vec()), x.min(axes.to_vec())]),
                expected,
            );
        }
        let rare = input.mapv(|n| (n > 94).into());
        let any = folded(&rare, axes, 0, i64::max);
        runner.check(
            [&typed(Pred, &rare)],
            |b, [x]| {
                b.tuple([x.reduce(false, axes.to_vec(), |a, b| a | b), (!x).reduce(true, axes.to_vec(), |a, b| a & b)])
            },
            (typed(Pred, &any), typed(Pred, &(1 - &any))),
        );
    }
}

fn integer_reducers_wrap(runner: &Runner) {
    let input = drawn(1, &[5, 70], 0..=60) * 2 + 1;
    for element in [I8, U16, I32, U64] {
        for op in [BinaryOp::Add, BinaryOp::Multiply, BinaryOp::And, BinaryOp::Or, BinaryOp::Xor] {
            for axis in [0, 1] {
                let expected =
                    folded(&input, &[axis], 77, |a, b| integer_binary(op, element, a.into(), b.into()) as i64);
                runner.check(
                    [&typed(element, &input)],
                    |_, [x]| x.reduce(77, [axis], |a, b| a.binary(op, b, [])),
                    typed(element, &expected),
                );
            }
        }
    }
}

fn reduce_takes_rows_and_columns_of_any_length(runner: &Runner) {
    for dimensions in
        [[1, 1], [2, 3], [17, 16], [16, 17], [3, 65], [65, 3], [1, 4099], [4099, 1], [1030, 7], [130, 259]]
    {
        let input = drawn(1, &dimensions, -9..=9);
        let expected = [&[0][..], &[1], &[0, 1]].map(|axes| typed(F32, &sum(&input, axes)));
        runner.check(
            [&typed(F32, &input)],
            |b, [x]| b.tuple([x.sum([0]), x.sum([1]), x.sum([0, 1])]),
            <(_, _, _)>::from(expected),
        );
    }
}

fn arg_max_gives_ties_to_the_first(runner: &Runner) {
    for (dimensions, axis) in [([5, 133], 1), ([133, 21], 0), ([1, 3], 1), ([2, 5000], 1)] {
        let input = drawn(1, &dimensions, -20..=20);
        let first =
            input.map_axis(Axis(axis), |lane| lane.iter().position(|n| Some(n) == lane.iter().max()).unwrap() as i64);
        for element in [F32, F64, I16] {
            runner.check(
                [&typed(element, &input)],
                |b, [x]| {
                    let arrays = [x, b.iota(Shape::array::<i32>(dimensions), axis)];
                    let initial = [b.constant(-99).convert(element), b.constant(0)];
                    b.tuple(b.reduce(arrays, initial, [axis], |[best, at], [next, next_at]| {
                        let wins = best.gt(next) | best.ne(best);
                        [wins.select(best, next), (wins | best.eq(next) & at.lt(next_at)).select(at, next_at)]
                    }))
                },
                (typed(element, &folded(&input, &[axis], -99, i64::max)), typed(I32, &first)),
            );
        }
    }
}

/// The shape of a softmax and of a layer norm, in arithmetic that is exact.
fn reductions_feed_the_rows_that_they_came_from(runner: &Runner) {
    for dimensions in [[1, 5], [7, 33], [40, 8], [70, 300]] {
        for axis in [0, 1] {
            let input = drawn(1, &dimensions, 0..=9);
            let shifted = &input - &folded(&input, &[axis], 0, i64::max).insert_axis(Axis(axis));
            let total = sum(&(&shifted * &shifted), &[axis]);
            let expected = &shifted + &total.clone().insert_axis(Axis(axis));
            runner.check(
                [&typed(F32, &input)],
                |b, [x]| {
                    let shifted = x.binary(BinaryOp::Subtract, x.max([axis]), [1 - axis]);
                    let total = shifted.square().sum([axis]);
                    b.tuple([shifted.binary(BinaryOp::Add, total, [1 - axis]), total])
                },
                (typed(F32, &expected), typed(F32, &total)),
            );
        }
    }
}

fn scan_runs_both_ways_along_any_axis(runner: &Runner) {
    for (dimensions, axis) in
        [([3, 5, 37], 0), ([3, 5, 37], 1), ([3, 5, 37], 2), ([1, 1, 700], 2), ([2, 0, 3], 1), ([2, 1, 3], 1)]
    {
        let input = drawn(1, &dimensions, -3..=3);
        let running = |mut grid: Grid| {
            grid.accumulate_axis_inplace(Axis(axis), |&before, element| *element += before);
            grid + 5
        };
        let flipped = |mut grid: Grid| {
            grid.invert_axis(Axis(axis));
            grid
        };
        for element in [F32, F16, I8, F64] {
            runner.check(
                [&typed(element, &input)],
                |b, [x]| {
                    b.tuple([
                        x.accumulate(5, axis, |a, b| a + b),
                        b.accumulate(x, b.constant(5).convert(element), axis, true, |a, b| a + b),
                    ])
                },
                (typed(element, &running(input.clone())), typed(element, &flipped(running(flipped(input.clone()))))),
            );
        }
    }
}

fn scan_carries_several_arrays_in_order(runner: &Runner) {
    runner.check(
        [&tensor([1, 2, 3]), &tensor([2.0_f32, 1.0, 4.0])],
        |b, [digits, heights]| {
            b.tuple(b.accumulate(
                [digits, heights],
                [b.constant(9), b.constant(0.0_f32)],
                0,
                false,
                |[number, peak], [digit, height]| [number * 10 + digit, peak.maximum(height)],
            ))
        },
        ([91, 912, 9123], [2.0_f32, 2.0, 4.0]),
    );
}

fn map_changes_type_and_sees_static_operands_whole(runner: &Runner) {
    let (x, at) = (tensor(array![[1.0_f32, 2.0], [3.0, 4.0]]), tensor(array![[2, 0], [1, 9]]));
    runner.check(
        [&x, &at],
        |b, arrays| b.map(arrays, |[x, at]| x.convert(I32).gt(at)),
        array![[false, true], [true, false]],
    );
    runner.check(
        [&x, &at, &tensor([10.0_f32, 20.0, 30.0])],
        |b, [x, at, table]| b.map([x, at], |[x, at]| x + table.dynamic_slice(at, [1]).reshape([]) + table.sum([0])),
        array![[91.0_f32, 72.0], [83.0, 94.0]],
    );
    runner.check(
        [&tensor([1, 6, 7])],
        |b, [x]| {
            let collatz = |n| {
                b.while_loop(
                    [n, b.constant(0)],
                    |[n, _]| n.ne(1),
                    |[n, steps]| [(n % 2).eq(0).select(n / 2, 3 * n + 1), steps + 1],
                )[1]
            };
            b.map(x, collatz)
        },
        [0, 8, 16],
    );
}
