//! The array API, against `ndarray` and sums written out in plain Rust.

use half::f16;
use ndarray::{ArrayD, Axis, NewAxis, Slice, array, s};
use tensorlift::ElementType::*;
use tensorlift::Tensor;

use super::data::{Grid, drawn, floats, grid, indices, tensor, typed};
use super::runner::{Runner, on_every_backend};

on_every_backend!(
    operators_match_axes_from_the_last,
    axes_may_count_from_the_end,
    means_of_half_floats_do_not_overflow,
    argmax_is_the_first_nan_or_the_first_greatest,
    slices_are_those_of_ndarray,
    take_puts_the_axes_of_the_indices_in_place_of_one,
    axes_are_added_dropped_swapped_joined_and_split,
    matmul_broadcasts_batches_and_takes_vectors,
    einsum_sums_over_the_letters_that_the_result_lacks,
    activations_have_their_tabled_values,
    softmax_and_layer_norm_work_along_one_axis,
    for_loop_counts_between_fixed_or_given_bounds,
    scan_stacks_the_outputs_of_its_steps,
);

fn operators_match_axes_from_the_last(runner: &Runner) {
    let (cube, column, row) = (drawn(1, &[2, 1, 5], -9..=9), drawn(2, &[3, 1], -9..=9), drawn(3, &[5], -9..=9));
    let chosen = grid(&[2, 3, 5], |at| if column[[at[1], 0]] < row[at[2]] { cube[[at[0], 0, at[2]]] } else { 7 });
    runner.check(
        [&cube, &column, &row].map(|each| typed(F32, each)).each_ref(),
        |b, [cube, column, row]| b.tuple([row * cube - column, column.lt(row).select(cube, 7)]),
        (typed(F32, &(&(&row * &cube) - &column)), typed(F32, &chosen)),
    );
}

fn axes_may_count_from_the_end(runner: &Runner) {
    let x = drawn(1, &[2, 3, 20], -9..=9).mapv(|n| n as f64);
    let mut running = x.clone();
    running.accumulate_axis_inplace(Axis(1), |before, own| *own += before);
    let expected = (
        x.sum_axis(Axis(2)),
        x.sum(),
        x.mean_axis(Axis(2)).unwrap().mean_axis(Axis(0)).unwrap(),
        x.var_axis(Axis(1), 0.0),
        x.fold_axis(Axis(0), -99.0_f64, |a, b| a.max(*b)),
        x.fold_axis(Axis(2), 99.0_f64, |a, b| a.min(*b)),
        running,
    );
    // The means round in another order.
    runner.check_near(
        [&tensor(&x)],
        |b, [x]| b.tuple([x.sum(-1), x.sum(..), x.mean([-1, 0]), x.var(1), x.max(-3), x.min(Axis(2)), x.cumsum(-2)]),
        expected,
        1e-14,
    );
}

fn means_of_half_floats_do_not_overflow(runner: &Runner) {
    runner.check(
        [&floats(F16, vec![2.0; 70_000])],
        |b, [x]| b.tuple([x.mean(0), x.var(0), x.slice(s![..0]).mean(0)]),
        (f16::from_f32(2.0), f16::ZERO, f16::NAN),
    );
}

fn argmax_is_the_first_nan_or_the_first_greatest(runner: &Runner) {
    let (nan, infinity) = (f32::NAN, f32::INFINITY);
    runner.check(
        [&tensor(array![[1.0, 3.0, 3.0, 1.0], [9.0, nan, -9.0, nan], [-infinity, -infinity, -infinity, -infinity]])],
        |b, [x]| b.tuple([x.argmax(-1), x.argmin(1), x.gt(2).argmax(0)]),
        ([1, 1, 0], [0, 1, 0], [1, 0, 0, 0]),
    );
    let long = drawn(1, &[3, 200], 0..=30);
    let first = long.map_axis(Axis(1), |row| row.iter().position(|n| Some(n) == row.iter().max()).unwrap() as i32);
    for element in [F32, U8] {
        runner.check([&typed(element, &long)], |_, [x]| x.argmax(1), &first);
    }
}

fn slices_are_those_of_ndarray(runner: &Runner) {
    let x = drawn(1, &[4, 7, 5], 0..=999);
    let (mixed, single) = (s![1.., -1, NewAxis, ..;2], s![2, 3, -4]);
    runner.check(
        [&tensor(&x)],
        |b, [x]| b.tuple([x.slice(mixed), x.slice(single), x.slice(s![-2])]),
        (x.slice(mixed), x.slice(single), x.index_axis(Axis(0), 2)),
    );
    let bounds = [(0, None), (1, Some(6)), (-5, Some(-1)), (7, None), (4, Some(2))];
    let ranges = bounds.map(|(start, end)| [1, 3, -1, -2, -3, 100].map(|step| Slice::new(start, end, step))).concat();
    let parts = runner.run([&tensor(&x)], |b, [x]| b.tuple(ranges.iter().map(|&range| x.slice_axis(-2, range))));
    assert_eq!(parts, Vec::from_iter(ranges.iter().map(|&range| tensor(x.slice_axis(Axis(1), range)))));
}

fn take_puts_the_axes_of_the_indices_in_place_of_one(runner: &Runner) {
    let x = drawn(1, &[2, 300, 3], 0..=999);
    let rows = x.select(Axis(1), &[0, 127, 299, 172]);
    runner.check(
        [&tensor(&x), &tensor(array![[0_i8, 127], [-1, -128]]), &tensor([300, -301])],
        |b, [x, narrow, outside]| b.tuple([x.take(narrow, 1), x.take(outside, -2), x.take(-1, 2)]),
        (rows.to_shape([2, 2, 2, 3]).unwrap(), x.select(Axis(1), &[299, 0]), x.index_axis(Axis(2), 2)),
    );
    runner.check(
        [&tensor(array![[1, 2, 3], [4, 5, 6]]), &Tensor::from(2_u8)],
        |b, [x, at]| {
            b.tuple([x.dynamic_slice_axis(-1, at, 2), x.dynamic_update_slice_axis(1, at, -x.slice(s![.., ..1]))])
        },
        (array![[2, 3], [5, 6]], array![[1, 2, -1], [4, 5, -4]]),
    );
}

fn axes_are_added_dropped_swapped_joined_and_split(runner: &Runner) {
    runner.check(
        [&tensor(array![[1, 2], [3, 4], [5, 6]])],
        |b, [x]| {
            let ([rows, columns], [left, right]) = (x.dimensions(), x.split(-1));
            b.tuple([
                b.concatenate([right, left], -1),
                b.stack([left.squeeze(1), b.arange(rows)], -1),
                x.expand_dims(1).swap_axes(0, -1),
                b.arange(x.size(-1)).broadcast_to([1, columns, columns]),
            ])
        },
        (
            array![[2, 1], [4, 3], [6, 5]],
            array![[1, 0], [3, 1], [5, 2]],
            array![[[1, 3, 5]], [[2, 4, 6]]],
            array![[[0, 1], [0, 1]]],
        ),
    );
}

/// Adds up the product at every combination of the letters. An axis of size 1 stretches.
fn summed_products(operands: &[(&str, Grid)], result: &str) -> Grid {
    let mut sizes = [1; 26];
    let number = |letter: u8| usize::from(letter - b'a');
    for (letters, operand) in operands {
        letters.bytes().map(number).zip(operand.shape()).for_each(|(at, &size)| sizes[at] = sizes[at].max(size));
    }
    let pick = |all: &[usize], letters: &str| Vec::from_iter(letters.bytes().map(|letter| all[number(letter)]));
    let mut sums = Grid::zeros(pick(&sizes, result));
    for at in indices(&sizes) {
        let factor = |(letters, operand): &(&str, Grid)| {
            operand.broadcast(pick(&sizes, letters)).unwrap()[&pick(&at, letters)[..]]
        };
        sums[&pick(&at, result)[..]] += operands.iter().map(factor).product::<i64>();
    }
    sums
}

fn operands<'a, const N: usize>(described: [(&'a str, &[usize]); N]) -> [(&'a str, Grid); N] {
    std::array::from_fn(|number| (described[number].0, drawn(number as u64, described[number].1, -4..=4)))
}

fn matmul_broadcasts_batches_and_takes_vectors(runner: &Runner) {
    for (pair, result) in [
        (operands([("j", &[4]), ("j", &[4])]), ""),
        (operands([("j", &[4]), ("bjk", &[2, 4, 3])]), "bk"),
        (operands([("bij", &[2, 3, 4]), ("j", &[4])]), "bi"),
        (operands([("bij", &[2, 1, 4]), ("jk", &[4, 5])]), "bik"),
        (operands([("ij", &[3, 1]), ("bjk", &[2, 1, 5])]), "bik"),
        (operands([("abcij", &[2, 1, 2, 3, 4]), ("bcjk", &[3, 2, 4, 5])]), "abcik"),
    ] {
        let inputs = pair.each_ref().map(|(_, operand)| typed(F32, operand));
        runner.check(inputs.each_ref(), |_, [x, y]| x.matmul(y), typed(F32, &summed_products(&pair, result)));
    }
}

fn einsum_sums_over_the_letters_that_the_result_lacks(runner: &Runner) {
    fn check<const N: usize>(runner: &Runner, subscripts: &str, described: [(&str, &[usize]); N], result: &str) {
        let operands = operands(described);
        let inputs = operands.each_ref().map(|(_, operand)| typed(F32, operand));
        let expected = typed(F32, &summed_products(&operands, result));
        runner.check(inputs.each_ref(), |b, inputs| b.einsum(subscripts, inputs), expected);
    }
    check(runner, "ji", [("ji", &[2, 3])], "ij");
    check(runner, "ii", [("ii", &[3, 3])], "");
    check(runner, "ijii->ij", [("ijii", &[3, 2, 3, 3])], "ij");
    check(runner, "i, j", [("i", &[3]), ("j", &[2])], "ij");
    check(runner, ",ij->j", [("", &[]), ("ij", &[3, 2])], "j");
    check(runner, "bqhd,bkhd->bhqk", [("bqhd", &[2, 3, 2, 4]), ("bkhd", &[2, 5, 2, 4])], "bhqk");
    check(runner, "ij,jk->ik", [("ij", &[3, 1]), ("jk", &[4, 2])], "ik");
    check(runner, "i...j,...j->...i", [("iabj", &[2, 3, 1, 4]), ("bj", &[5, 4])], "abi");
    check(runner, "ij,jkx,kji->k", [("ij", &[2, 3]), ("jkx", &[3, 4, 2]), ("kji", &[4, 3, 2])], "k");
}

fn activations_have_their_tabled_values(runner: &Runner) {
    runner.check_near(
        [&tensor([-1000.0, -1.0, 0.0, 2.0, 1000.0])],
        |b, [x]| b.tuple([x.relu(), x.sigmoid(), x.silu(), x.gelu(), x.gelu_tanh(), x.softplus()]),
        (
            [0.0, 0.0, 0.0, 2.0, 1000.0],
            [0.0, 0.268941421, 0.5, 0.880797078, 1.0],
            [0.0, -0.268941421, 0.0, 1.761594156, 1000.0],
            [0.0, -0.158655254, 0.0, 1.954499736, 1000.0],
            [0.0, -0.158808009, 0.0, 1.954597694, 1000.0],
            [0.0, 0.313261688, std::f64::consts::LN_2, 2.126928011, 1000.0],
        ),
        1e-9,
    );
}

fn softmax_and_layer_norm_work_along_one_axis(runner: &Runner) {
    // Square, so that a reduction broadcast along the wrong axis would still fit.
    let (x, scale) = (drawn(1, &[19, 19], -9..=9).mapv(|n| n as f64), drawn(2, &[19], 1..=5).mapv(|n| n as f64));
    let softmax = |axis| -> ArrayD<f64> { x.exp() / x.exp().sum_axis(axis).insert_axis(axis) };
    let (mean, variance) = (x.mean_axis(Axis(1)).unwrap(), x.var_axis(Axis(1), 0.0));
    let normal = (&x - &mean.insert_axis(Axis(1))) / (variance + 0.5).sqrt().insert_axis(Axis(1));
    runner.check_near(
        [&tensor(&x + 1000.0), &tensor(&scale)],
        |b, [x, scale]| b.tuple([x.softmax(-1), x.log_softmax(0), x.layer_norm(scale, 3, 0.5)]),
        (softmax(Axis(1)), softmax(Axis(0)).ln(), normal * &scale + 3.0),
        1e-12,
    );
    runner.check([&tensor([4.0, f32::NEG_INFINITY, 4.0])], |_, [x]| x.softmax(0), [0.5_f32, 0.0, 0.5]);
}

fn for_loop_counts_between_fixed_or_given_bounds(runner: &Runner) {
    for (end, sum) in [(5_i64, 2 + 3 + 4), (-1, 0_i64)] {
        runner.check(
            [&Tensor::from(10), &Tensor::from(end)],
            |b, [base, end]| {
                let digits = b.for_loop(1..4, b.constant(0), |digit, number| number * base + digit);
                let sum = b.for_loop(b.constant(2_i64)..end, b.constant(0_i64), |index, sum| sum + index);
                b.tuple([digits, sum])
            },
            (123, sum),
        );
    }
}

fn scan_stacks_the_outputs_of_its_steps(runner: &Runner) {
    let (rows, weights) = (array![[1, 2], [3, 4], [5, 6]], tensor([10, 1]));
    let cases = [
        (3, [5, 4], array![[0, 0], [1, 2], [3, 0]], vec![12, 34, 56]),
        (0, [0, 0], ndarray::Array2::zeros([0, 2]), vec![]),
    ];
    for (length, last, before, numbers) in cases {
        runner.check(
            [&tensor(rows.slice(s![..length, ..])), &weights],
            |b, [rows, weights]| {
                let inputs = (rows, b.arange(length));
                let (last, (before, number)) = b.scan(b.constant([0, 0]), inputs, |carry, (row, step)| {
                    let next = b.if_else(step.eq(1), || row - carry * b.constant([0, 2]), || row - step * b.arange(2));
                    let (number, ()) = b.scan(b.constant(0), [row, weights], |sum, [x, weight]| (sum + x * weight, ()));
                    (next, (carry, number))
                });
                b.tuple([last, before, number])
            },
            (last, before, numbers),
        );
    }
}
