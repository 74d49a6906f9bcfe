//! `dot` and `dot_general`.

use ndarray::array;
use tensorlift::ElementType::*;
use tensorlift::{BinaryOp, DotAxes};

use super::data::*;
use super::runner::{Runner, on_every_backend};

on_every_backend!(
    dot_takes_vectors_and_matrices,
    matrix_products_take_any_size_and_transposition,
    a_deep_product_adds_each_term_once,
    dot_general_takes_any_arrangement_of_axes,
    dot_general_takes_every_kind_of_number,
    products_take_and_feed_other_ops,
);

/// Sums products as `numpy.einsum` does. `size` gives the size of the axis that each letter names.
fn einsum([left, right, result]: [&str; 3], size: impl Fn(char) -> usize) -> [Grid; 3] {
    let sizes = |letters: &str| letters.chars().map(&size).collect::<Vec<_>>();
    let (lhs, rhs) = (drawn(1, &sizes(left), 1..=9), drawn(2, &sizes(right), 1..=9));
    let all: String = result.chars().chain(left.chars().filter(|&letter| !result.contains(letter))).collect();
    let [left, right] =
        [left, right].map(|letters| letters.chars().map(|letter| all.find(letter).unwrap()).collect::<Vec<_>>());
    let mut sums = grid(&sizes(result), |_| 0);
    for at in indices(&sizes(&all)) {
        let pick = |axes: &[usize]| axes.iter().map(|&axis| at[axis]).collect::<Vec<_>>();
        sums[&at[..result.len()]] += lhs[&pick(&left)[..]] * rhs[&pick(&right)[..]];
    }
    [lhs, rhs, sums]
}

fn matrices(rows: usize, terms: usize, columns: usize) -> [Grid; 3] {
    let [lhs, rhs] = [(1, [rows, terms]), (2, [terms, columns])]
        .map(|(seed, sizes)| drawn(seed, &sizes, 1..=9).into_dimensionality::<ndarray::Ix2>().unwrap());
    let product = lhs.dot(&rhs);
    [lhs, rhs, product].map(ndarray::Array::into_dyn)
}

fn dot_takes_vectors_and_matrices(runner: &Runner) {
    runner.check(
        [&tensor(array![[1.0, 2.0], [3.0, 4.0]]), &tensor([10.0, 1.0])],
        |b, [matrix, vector]| b.tuple([vector.dot(vector), matrix.dot(vector), vector.dot(matrix), matrix.dot(matrix)]),
        (101.0, [12.0, 34.0], [13.0, 24.0], array![[7.0, 10.0], [15.0, 22.0]]),
    );
}

fn matrix_products_take_any_size_and_transposition(runner: &Runner) {
    for (rows, terms, columns) in [
        (1, 1, 1),
        (3, 3, 3),
        (1, 70, 33),
        (33, 70, 1),
        (7, 1, 19),
        (13, 17, 49),
        (16, 16, 16),
        (65, 40, 131),
        (32, 70, 23),
        (7, 5, 37),
        (3, 0, 4),
        (0, 3, 4),
    ] {
        let [lhs, rhs, product] = matrices(rows, terms, columns);
        for element in [F32, F64] {
            let inputs = [lhs.clone(), rhs.clone(), lhs.clone().reversed_axes(), rhs.clone().reversed_axes()]
                .map(|grid| typed(element, &grid));
            let product = &typed(element, &product);
            runner.check(
                inputs.each_ref(),
                |b, [x, y, xt, yt]| {
                    b.tuple([
                        x.dot(y),
                        xt.t().dot(y),
                        x.dot_general(yt, &DotAxes::contracting([1], [1]), None),
                        yt.dot(xt).t(),
                    ])
                },
                (product, product, product, product),
            );
        }
    }
}

fn a_deep_product_adds_each_term_once(runner: &Runner) {
    // A prime depth leaves terms over after the last whole block.
    let [lhs, rhs, product] = matrices(26, 2053, 70).map(|grid| typed(F32, &grid));
    runner.check([&lhs, &rhs], |_, [x, y]| x.dot(y), &product);
}

fn dot_general_takes_any_arrangement_of_axes(runner: &Runner) {
    let size = |letter| [3, 2, 5, 17, 4, 3]["bcijkl".find(letter).unwrap()];
    for letters @ [left, right, result] in [
        ["bik", "bkj", "bij"],
        ["ikb", "jbk", "bij"],
        ["bcik", "cbjk", "cbij"],
        ["kil", "ljk", "ij"],
        ["bik", "klj", "bilj"],
        ["bj", "jb", "b"],
        ["i", "j", "ij"],
        ["bj", "bj", "bj"],
        ["", "j", "j"],
    ] {
        let shared = |letter: &char| left.contains(*letter) && right.contains(*letter);
        let batch: Vec<_> = result.chars().filter(shared).collect();
        let summed: Vec<_> = left.chars().filter(|letter| shared(letter) && !batch.contains(letter)).collect();
        let find =
            |side: &str, letters: &[char]| letters.iter().map(|&letter| side.find(letter).unwrap()).collect::<Vec<_>>();
        let axes = DotAxes::contracting(find(left, &summed), find(right, &summed))
            .batching(find(left, &batch), find(right, &batch));
        let grids = einsum(letters, size);
        for element in [F32, I32] {
            let [lhs, rhs, expected] = grids.each_ref().map(|grid| typed(element, grid));
            runner.check([&lhs, &rhs], |_, [x, y]| x.dot_general(y, &axes, None), expected);
        }
    }
}

fn dot_general_takes_every_kind_of_number(runner: &Runner) {
    let axes = DotAxes::contracting([1], [0]);
    for (rows, terms, columns) in [(2, 3, 2), (35, 41, 37)] {
        let [lhs, rhs, product] = matrices(rows, terms, columns);
        let same = INTEGERS.into_iter().chain(FLOATS).map(|element| (element, element));
        for (from, to) in same.chain([(I8, I32), (U8, F32), (BF16, F32), (F32, F64)]) {
            runner.check(
                [&typed(from, &lhs), &typed(from, &rhs)],
                |_, [x, y]| x.dot_general(y, &axes, Some(to)),
                typed(to, &product),
            );
        }
        // (a + a i)(b + b i) is 2 a b i.
        for element in [C64, C128] {
            let expected =
                floats(element, product.iter().flat_map(|&n| [0.0, 2.0 * n as f64])).reshape([rows, columns]).unwrap();
            runner.check_near([&typed(element, &lhs), &typed(element, &rhs)], |_, [x, y]| x.dot(y), expected, 0.0);
        }
    }
    let edges = tensor(array![[true, true], [false, true]]);
    runner.check([&edges], |_, [x]| x.dot(x), &edges);
}

fn products_take_and_feed_other_ops(runner: &Runner) {
    for (rows, terms, columns) in [(2, 3, 4), (9, 20, 21), (70, 64, 90)] {
        let ([lhs, rhs, product], bias) = (matrices(rows, terms, columns), drawn(3, &[columns], 0..=2000));
        let activated = (&product * 2 - &bias).mapv(|n| n.max(1));
        runner.check(
            [&typed(F32, &lhs), &typed(F32, &rhs), &typed(F32, &bias)],
            |b, [x, w, bias]| {
                let y = (x + x).dot(w).binary(BinaryOp::Subtract, bias, [1]).maximum(1);
                b.tuple([y, y.sum([1]), x.reverse([1]).dot(w.reverse([0])).slice_axis(1, 1..columns)])
            },
            (
                typed(F32, &activated),
                typed(F32, &activated.sum_axis(ndarray::Axis(1))),
                typed(F32, &product.slice_axis(ndarray::Axis(1), (1..).into()).to_owned()),
            ),
        );
    }
}
