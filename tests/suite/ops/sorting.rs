//! `sort`, `argsort` and `top_k`.

use ndarray::Axis;
use tensorlift::ElementType::*;
use tensorlift::Shape;

use super::data::*;
use super::runner::{Runner, on_every_backend};

on_every_backend!(
    plain_sort_is_ascending_and_stable_with_nan_last,
    sort_is_stable_along_any_axis,
    sort_follows_a_comparator_over_several_keys,
    an_inconsistent_comparator_still_gives_a_permutation,
    argsort_is_stable,
    top_k_gives_ties_to_the_lower_position,
);

/// The positions that stably sort each lane along `axis`, and the lanes in that order.
fn sorted(input: &Grid, axis: usize, key: fn(i64) -> i64) -> (Grid, Grid) {
    let (mut values, mut positions) = (input.clone(), input.clone());
    for (mut lane, mut from) in values.lanes_mut(Axis(axis)).into_iter().zip(positions.lanes_mut(Axis(axis))) {
        let mut pairs: Vec<_> = lane.iter().copied().zip(0..).collect();
        pairs.sort_by_key(|&(value, _)| key(value));
        pairs.into_iter().enumerate().for_each(|(at, pair)| (lane[at], from[at]) = pair);
    }
    (values, positions)
}

fn plain_sort_is_ascending_and_stable_with_nan_last(runner: &Runner) {
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    for element in FLOATS {
        let input = floats(element, [0.0, -nan, 2.0, -0.0, infinity, nan, 0.0, -3.0, -infinity]);
        runner.check(
            [&input],
            |_, [x]| x.sort(),
            floats(element, [-infinity, -3.0, 0.0, -0.0, 0.0, 2.0, infinity, nan, nan]),
        );
        runner.check([&input], |_, [x]| x.argsort(), [8, 7, 0, 3, 6, 2, 4, 1, 5]);
    }
    for element in INTEGERS.into_iter().chain([Pred]) {
        let mut values = edge_integers(element);
        let input = integers(element, values.clone());
        values.sort_unstable();
        runner.check([&input], |_, [x]| x.sort(), integers(element, values));
    }
}

fn sort_is_stable_along_any_axis(runner: &Runner) {
    for (dimensions, axis) in [
        ([3, 4, 37], 0),
        ([3, 21, 5], 1),
        ([3, 4, 37], 2),
        ([1, 1, 1000], 2),
        ([2, 0, 3], 1),
        ([0, 2, 3], 2),
        ([2, 3, 1], 2),
    ] {
        let input = drawn(1, &dimensions, -9..=9);
        for (element, descending) in [(F32, false), (I64, true), (I8, false), (F16, true)] {
            let (values, positions) = sorted(&input, axis, if descending { |n| -n } else { |n| n });
            runner.check(
                [&typed(element, &input)],
                |b, [x]| {
                    let positions = b.iota(Shape::array::<i32>(dimensions), axis);
                    b.tuple(b.sort_by(
                        [x, positions],
                        axis,
                        |[a, _], [b, _]| if descending { a.gt(b) } else { a.lt(b) },
                    ))
                },
                (typed(element, &values), typed(I32, &positions)),
            );
        }
    }
}

fn sort_follows_a_comparator_over_several_keys(runner: &Runner) {
    runner.check(
        [
            &tensor([2_u8, 1, 2, 1]),
            &tensor([0.5, 0.25, 0.75, 9.0]),
            &floats(C64, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]),
        ],
        |b, arrays| {
            b.tuple(b.sort_by(arrays, 0, |[group, score, _], [other_group, other_score, _]| {
                group.lt(other_group) | group.eq(other_group) & score.gt(other_score)
            }))
        },
        ([1_u8, 1, 2, 2], [9.0, 0.25, 0.75, 0.5], floats(C64, [7.0, 8.0, 3.0, 4.0, 5.0, 6.0, 1.0, 2.0])),
    );
    let input = drawn(1, &[2, 75], 0..=999);
    let expected = typed(I32, &sorted(&input, 1, |n| n % 10).0);
    runner.check([&typed(I32, &input)], |b, [x]| b.sort_by(x, 1, |a, b| (a % 10).lt(b % 10)), expected);
}

fn an_inconsistent_comparator_still_gives_a_permutation(runner: &Runner) {
    let input = drawn(1, &[200], 0..=999);
    let expected = typed(I32, &sorted(&input, 0, |n| n).0);
    runner.check([&typed(I32, &input)], |b, [x]| b.sort_by(x, 0, |a, b| ((a * 7 + b) % 3).eq(0)).sort(), expected);
}

fn argsort_is_stable(runner: &Runner) {
    for dimensions in [[3, 5], [2, 700], [2, 0]] {
        let input = drawn(1, &dimensions, 0..=15);
        for (element, scale) in [(U32, 1 << 28), (U64, 1 << 59), (I8, 1), (F32, 1)] {
            runner.check(
                [&typed(element, &(&input * scale))],
                |_, [x]| x.argsort(),
                typed(I32, &sorted(&input, 1, |n| n).1),
            );
        }
    }
}

fn top_k_gives_ties_to_the_lower_position(runner: &Runner) {
    for (length, k) in [(9, 1), (9, 9), (300, 7), (5, 0)] {
        let input = drawn(1, &[3, length], -30..=30);
        let (values, positions) = sorted(&input, 1, |n| -n);
        let first = |grid: &Grid| grid.slice_axis(Axis(1), (..k).into()).to_owned();
        for element in [F32, BF16, F64, I8, I64] {
            runner.check(
                [&typed(element, &input)],
                |b, [x]| b.tuple(<[_; 2]>::from(x.top_k(k))),
                (typed(element, &first(&values)), typed(I32, &first(&positions))),
            );
        }
    }
    runner.check(
        [&tensor([-0.0_f32, f32::NAN, 0.0, -f32::NAN, f32::INFINITY])],
        |_, [x]| x.top_k(5).1,
        [1, 4, 2, 0, 3],
    );
}
