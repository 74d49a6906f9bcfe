//! What may and may not be reordered, and that the order never depends on the run or the threads.

use ndarray::Array2;
use tensorlift::ElementType::*;
use tensorlift::{Backend, BinaryOp, Client, DotAxes, Isa, Padding, Tensor, Window};

use crate::ops::data::*;
use crate::ops::indexing::rows;
use crate::ops::reductions::folded;
use crate::ops::runner::{Body, Runner, assert_same, on_every_backend};

on_every_backend!(
    short_sums_add_in_index_order,
    long_sums_keep_six_digits,
    half_precision_sums_accumulate_in_f32,
    an_unrecognised_reducer_runs_in_index_order_accumulator_first,
    the_initial_value_is_used_exactly_once,
    one_nan_anywhere_makes_an_extreme_nan,
    extremes_and_sums_keep_the_sign_of_zero,
);

/// Numbers of such different sizes that almost any other order of adding them gives other bits.
fn uneven(seed: u64, dimensions: &[usize]) -> Tensor {
    let mut random = fastrand::Rng::with_seed(seed);
    let values = (0..dimensions.iter().product()).map(|_: usize| (random.f64() - 0.5) * 2_f64.powi(random.i32(-8..8)));
    floats(F32, values).reshape(dimensions.to_vec()).unwrap()
}

fn short_sums_add_in_index_order(runner: &Runner) {
    for terms in [3, 4, 8, 15, 16] {
        let input = uneven(1, &[37, terms]);
        let matrix = Array2::<f32>::try_from(&input).unwrap();
        let sums = matrix.map_axis(ndarray::Axis(1), |row| row.iter().fold(0.0, |sum, term| sum + term));
        runner.check(
            [&input, &tensor(matrix.t())],
            |b, [rows, columns]| {
                let windows = rows.reduce_window(0, &Window::new([1, terms], [1, 1], Padding::Valid), |a, b| a + b);
                let last = rows.accumulate(0, 1, |a, b| a + b).slice_axis(1, terms - 1..terms);
                b.tuple([rows.sum([1]), columns.sum([0]), windows.reshape([37]), last.reshape([37])])
            },
            (&sums, &sums, &sums, &sums),
        );
    }
}

fn long_sums_keep_six_digits(runner: &Runner) {
    let tenths = tensor(vec![0.1_f32; 1_000_000]);
    runner.check_near(
        [&tenths],
        |b, [x]| b.tuple([x.sum([0]), x.reshape([500_000, 2]).sum([0])]),
        (100_000_f32, [50_000_f32; 2]),
        5e-6,
    );
}

fn half_precision_sums_accumulate_in_f32(runner: &Runner) {
    // In its own type, a sum of ones stops growing at 2048 or at 256.
    for element in [F16, BF16] {
        let (ones, total) = (floats(element, [1.0; 4096]), floats(element, [4096.0]));
        runner.check(
            [&ones],
            |b, [x]| {
                let (signal, window) = (x.reshape([1, 1, 4096]), Window::new([4096], [1], Padding::Valid));
                let sums = [
                    x.sum([0]),
                    x.dot(x),
                    signal.conv(signal, [1], Padding::Valid),
                    x.reduce_window(0, &window, |a, b| a + b),
                    x.accumulate(0, 0, |a, b| a + b).slice_axis(0, 4095..4096),
                ];
                b.tuple(sums.map(|sum| sum.reshape([1])))
            },
            (&total, &total, &total, &total, &total),
        );
    }
}

fn an_unrecognised_reducer_runs_in_index_order_accumulator_first(runner: &Runner) {
    for dimensions in [[2, 3], [37, 70], [3, 3000]] {
        let input = drawn(1, &dimensions, 0..=99);
        for axes in [&[0][..], &[1], &[0, 1]] {
            let expected = |reducer: fn(i64, i64) -> i64| typed(I64, &folded(&input, axes, 5, reducer));
            runner.check(
                [&typed(I64, &input)],
                |b, [x]| {
                    let axes = || axes.to_vec();
                    b.tuple([
                        x.reduce(5, axes(), |a, b| a * 31 + b),
                        x.reduce(5, axes(), |a, b| a - b),
                        x.reduce(5, axes(), |a, b| b - a),
                        x.reduce(5, axes(), |a, b| a + b * b),
                        x.reduce(5, axes(), |_, b| b),
                    ])
                },
                (
                    expected(|a, b| a.wrapping_mul(31).wrapping_add(b)),
                    expected(|a, b| a - b),
                    expected(|a, b| b - a),
                    expected(|a, b| a + b * b),
                    expected(|_, b| b),
                ),
            );
        }
    }
}

fn the_initial_value_is_used_exactly_once(runner: &Runner) {
    for dimensions in [[1, 1], [0, 3], [3, 0], [19, 70], [3, 9000]] {
        let ones = grid(&dimensions, |_| 1);
        for element in [F32, I32] {
            let expected =
                [&[0][..], &[1], &[0, 1], &[]].map(|axes| typed(element, &folded(&ones, axes, 1000, |a, b| a + b)));
            runner.check(
                [&typed(element, &ones), &typed(element, &grid(&[], |_| 1000))],
                |b, [x, initial]| {
                    b.tuple([vec![0], vec![1], vec![0, 1], vec![]].map(|axes| x.reduce(initial, axes, |a, b| a + b)))
                },
                <(_, _, _, _)>::from(expected),
            );
        }
    }
}

fn one_nan_anywhere_makes_an_extreme_nan(runner: &Runner) {
    for element in FLOATS {
        // Row and column `n` of the square have their only NaN at position `n`.
        let square = floats(element, (0..70 * 70).map(|at| if at % 71 == 0 { f64::NAN } else { f64::from(at % 13) }));
        let nans = floats(element, [f64::NAN; 70]);
        runner.check(
            [&square.reshape([70, 70]).unwrap()],
            |b, [x]| b.tuple([x.max([0]), x.max([1]), x.min([0]), x.min([1])]),
            (&nans, &nans, &nans, &nans),
        );
        for position in [0, 4321, 10_000] {
            let long = floats(element, (0..10_001).map(|at| if at == position { f64::NAN } else { 1.0 }));
            runner.check([&long], |_, [x]| x.max([0]).reshape([1]), floats(element, [f64::NAN]));
        }
    }
}

fn extremes_and_sums_keep_the_sign_of_zero(runner: &Runner) {
    for length in [2, 37, 300] {
        let mixed: Vec<_> = (0..length).map(|at| if at == length / 2 { 0.0 } else { -0.0_f32 }).collect();
        runner.check(
            [&tensor(mixed), &tensor(vec![-0.0_f32; length])],
            |b, [mixed, negative]| {
                b.tuple([
                    mixed.max([0]),
                    (-mixed).min([0]),
                    negative.sum([0]),
                    negative.reduce(-0.0, [0], |a, b| a + b),
                ])
            },
            (0.0_f32, -0.0_f32, 0.0_f32, -0.0_f32),
        );
    }
}

#[track_caller]
fn check_every_thread_count<const N: usize>(inputs: [&Tensor; N], body: impl Body<N> + Copy) {
    for isa in [Isa::Native, Isa::Portable] {
        let mut runner = Runner::new(Backend::Jit, isa, 1);
        let alone = tensorlift::Literal::Tuple(runner.run(inputs, body).into_iter().map(Into::into).collect());
        for threads in [2, 3, 7] {
            runner.client = Client::with_threads(threads).unwrap();
            let executable = runner.compile(inputs, body);
            (0..2).for_each(|_| assert_same(&inputs, &executable.execute(inputs).unwrap().into_leaves(), &alone));
        }
    }
}

#[test]
fn every_run_and_thread_count_gives_the_same_bits() {
    let (large, square) = (uneven(1, &[1030, 1021]), uneven(2, &[300, 300]));
    check_every_thread_count([&large], |b, [x]| {
        b.tuple([x.sum([0]), x.sum([1]), x.sum([0, 1]), x.reshape([1030 * 1021]).accumulate(0, 0, |a, b| a + b)])
    });
    check_every_thread_count([&large], |_, [x]| x.tanh().exp().binary(BinaryOp::Divide, x.tanh().exp().sum([1]), [0]));
    check_every_thread_count([&large, &square], |b, [x, y]| {
        let (flat, batch) = (x.reshape([1030 * 1021]), y.reshape([25, 60, 60]));
        b.tuple([
            y.dot(y),
            flat.dot(flat),
            x.dot(x.slice_axis(0, 0..1).t()),
            batch.dot_general(batch, &DotAxes::contracting([2], [1]).batching([0], [0]), None),
        ])
    });
    check_every_thread_count([&uneven(3, &[4, 16, 40, 40]), &uneven(4, &[24, 16, 3, 3])], |_, [x, kernel]| {
        x.conv(kernel, [1, 1], Padding::Same)
    });
    check_every_thread_count([&large, &typed(I32, &drawn(5, &[1030], 0..=4))], |b, [x, at]| {
        b.scatter(x.slice_axis(0, 0..5), at, x, &rows(2), |a, b| a + b)
    });
}
