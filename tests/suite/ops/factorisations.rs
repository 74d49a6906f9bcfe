//! Each factorisation against the identities that define it, on matrices of every awkward kind, and the back ends
//! against each other where the answer is unique.

use ndarray::{Array2, Axis, s};
use num_complex::Complex64;
use tensorlift::ElementType::{self, *};
use tensorlift::{Backend, Computation, ComputationBuilder, Isa, Tensor, Transposition, TriangularOptions, Value};

use super::data::{floats, parts};
use super::runner::{Body, Runner};

type Matrix = Array2<Complex64>;

/// One back end and one element type. The instruction set does not matter to a routine.
struct Case {
    runner: Runner,
    element: ElementType,
}

fn cases() -> impl Iterator<Item = Case> {
    let on =
        |backend| [F32, F64, C64, C128].map(|element| Case { runner: Runner::new(backend, Isa::Native, 3), element });
    [Backend::Interpreter, Backend::Jit].into_iter().flat_map(on)
}

impl Case {
    /// These sizes, and on the JIT also those that take it past its plain loops, where the interpreter is slow.
    fn sizes<T>(&self, small: impl IntoIterator<Item = T>, large: impl IntoIterator<Item = T>) -> Vec<T> {
        small.into_iter().chain(large.into_iter().filter(|_| self.runner.options.backend == Backend::Jit)).collect()
    }

    fn random(&self, rows: usize, columns: usize) -> Matrix {
        let mut random = fastrand::Rng::with_seed((1000 * rows + columns) as u64);
        let mut part = |is_used: bool| if is_used { f64::from(random.f32() - 0.5) } else { 0.0 };
        Matrix::from_shape_simple_fn([rows, columns], || Complex64::new(part(true), part(self.element.is_complex())))
    }

    /// A random matrix and, unless it is large, ones of no rank, low rank, repeated values and extreme scale.
    fn kinds(&self, rows: usize, columns: usize) -> Vec<Matrix> {
        let random = self.random(rows, columns);
        if rows.max(columns) > 40 {
            return vec![random];
        }
        let pattern = |element: fn(usize, usize) -> bool| {
            Matrix::from_shape_fn([rows, columns], |(row, column)| f64::from(element(row, column)).into())
        };
        let extreme = 2_f64.powi(if self.element.real() == F32 { 90 } else { 900 });
        let patterns =
            [|_, _| false, |_, _| true, |i, j| i == j, |i, j| i + 1 == j, |i, j| i == (j + 1) % 3].map(pattern);
        [&random * extreme, &random / extreme, random].into_iter().chain(patterns).collect()
    }

    fn encode(&self, batch: &[Matrix]) -> Tensor {
        let width = 1 + usize::from(self.element.is_complex());
        let values = batch.iter().flatten().flat_map(|z| [z.re, z.im].into_iter().take(width));
        floats(self.element, values).reshape([batch.len(), batch[0].nrows(), batch[0].ncols()]).unwrap()
    }

    /// The results for each item of the batches. A vector is one row.
    #[track_caller]
    fn run<const N: usize, const M: usize>(&self, batches: [&[Matrix]; N], body: impl Body<N>) -> Vec<[Matrix; M]> {
        let results = self.runner.run(batches.map(|batch| self.encode(batch)).each_ref(), body);
        let results: Vec<_> = results.iter().map(decode).collect();
        (0..batches[0].len()).map(|item| std::array::from_fn(|number| results[number][item].clone())).collect()
    }

    /// These algorithms are backward stable: their error is a small multiple of the order, in units of the last place.
    #[track_caller]
    fn assert_near(&self, actual: &Matrix, expected: &Matrix, scale: f64) {
        let precision = if self.element.real() == F32 { f32::EPSILON.into() } else { f64::EPSILON };
        let allowed = 10.0 * (4 + actual.nrows().max(actual.ncols())) as f64 * precision * scale;
        let near = actual.dim() == expected.dim() && (actual - expected).iter().all(|error| error.norm() <= allowed);
        assert!(near, "{:?}, {}:\n{actual:.3e}\nis not\n{expected:.3e}", self.runner.options.backend, self.element);
    }

    #[track_caller]
    fn assert_orthonormal(&self, columns: &Matrix) {
        self.assert_near(&adjoint(columns).dot(columns), &Matrix::eye(columns.ncols()), 1.0);
    }
}

fn decode(tensor: &Tensor) -> Vec<Matrix> {
    let numbers: Vec<Complex64> = match tensor.shape().element {
        I32 => tensor.as_slice::<i32>().unwrap().iter().map(|&integer| f64::from(integer).into()).collect(),
        C64 | C128 => parts(tensor).chunks(2).map(|pair| Complex64::new(pair[0], pair[1])).collect(),
        _ => parts(tensor).into_iter().map(Complex64::from).collect(),
    };
    let (&items, sizes) = tensor.shape().dimensions.split_first().unwrap();
    let [rows, columns] = *[&[1, 1], sizes].concat().last_chunk().unwrap();
    let item =
        |item| Matrix::from_shape_fn([rows, columns], |(row, column)| numbers[(item * rows + row) * columns + column]);
    (0..items).map(item).collect()
}

fn adjoint(matrix: &Matrix) -> Matrix {
    matrix.t().map(Complex64::conj)
}

fn largest(matrix: &Matrix) -> f64 {
    matrix.iter().map(|element| element.norm()).fold(0.0, f64::max)
}

/// The elements whose column minus row is in `offsets`, and `filler` for the others.
fn band(matrix: &Matrix, offsets: impl std::ops::RangeBounds<isize>, filler: f64) -> Matrix {
    let keeps = |row: usize, column: usize| offsets.contains(&(column as isize - row as isize));
    Matrix::from_shape_fn(
        matrix.dim(),
        |(row, column)| if keeps(row, column) { matrix[[row, column]] } else { filler.into() },
    )
}

/// One triangle, with NaN in the other, which must never be read.
fn triangle(matrix: &Matrix, lower: bool) -> Matrix {
    if lower { band(matrix, ..=0, f64::NAN) } else { band(matrix, 0.., f64::NAN) }
}

fn integers(row: &Matrix) -> Vec<usize> {
    row.iter().map(|integer| integer.re as usize).collect()
}

/// The product of reflectors that start `below` rows under the diagonal.
fn reflection(factors: &Matrix, taus: &Matrix, below: usize) -> Matrix {
    let mut product = Matrix::eye(factors.nrows());
    for (number, &tau) in taus.iter().enumerate() {
        let mut vector = band(factors, ..-(below as isize), 0.0).select(Axis(1), &[number]);
        vector[[number + below, 0]] = Complex64::ONE;
        product = &product - (product.dot(&vector) * tau).dot(&adjoint(&vector));
    }
    product
}

#[test]
fn cholesky_reads_one_triangle_and_names_the_failing_minor() {
    for case in cases() {
        for (order, lower) in case.sizes([(0, true), (1, false), (5, true), (17, false)], [(49, true), (49, false)]) {
            let random = case.random(order, order);
            let definite = random.dot(&adjoint(&random)) + Matrix::eye(order);
            let mut indefinite = definite.clone();
            indefinite.diag_mut().slice_mut(s![order * 2 / 3..]).fill(-Complex64::ONE);
            let batch = [&definite, &indefinite].map(|matrix| triangle(matrix, lower));
            let results = case.run([&batch], |b, [a]| b.tuple(<[_; 2]>::from(a.cholesky(lower))));
            let [[factor, status], [failed, minor]] = &results[..] else { panic!() };
            let factor = if lower { factor } else { &adjoint(factor) };
            case.assert_near(&factor.dot(&adjoint(factor)), &definite, largest(&definite));
            assert_eq!([integers(status), integers(minor)], [[0], [(order * 2 / 3 + 1).min(order)]]);
            assert!(band(factor, ..=0, 0.0) == factor && failed.iter().all(|element| element.is_nan()));
        }
    }
}

#[test]
fn triangular_solves_of_every_form_recover_their_sides() {
    let cases: Vec<Case> = cases().collect();
    for (case, flags) in cases.iter().flat_map(|case| (0..24).map(move |flags| (case, flags))) {
        let [left_side, lower, unit_diagonal] = [1, 2, 4].map(|bit| flags & bit != 0);
        let transpose = [Transposition::None, Transposition::Transpose, Transposition::Adjoint][flags / 8];
        for (order, count) in case.sizes([(3, 2)], [(37, 21)]) {
            let stored = case.random(order, order) / 4.0 + Matrix::eye(order);
            let mut matrix = if lower { band(&stored, ..=0, 0.0) } else { band(&stored, 0.., 0.0) };
            matrix.diag_mut().iter_mut().filter(|_| unit_diagonal).for_each(|element| *element = Complex64::ONE);
            let matrix = [matrix.clone(), matrix.t().to_owned(), adjoint(&matrix)][flags / 8].clone();
            let sides = [if left_side { case.random(order, count) } else { case.random(count, order) }];
            let options = TriangularOptions { left_side, lower, unit_diagonal, transpose };
            let [[x]] =
                &case.run([&[triangle(&stored, lower)], &sides], |_, [a, b]| a.triangular_solve(b, options))[..]
            else {
                panic!()
            };
            case.assert_near(&if left_side { matrix.dot(x) } else { x.dot(&matrix) }, &sides[0], 1.0);
        }
    }
}

#[test]
fn tridiagonal_solves_pivot_and_report_singular_systems() {
    for case in cases() {
        for order in [1, 2, 3, 12] {
            let (bands, sides) =
                ([case.random(3, order), Matrix::zeros([3, order])], [(); 2].map(|()| case.random(order, 3)));
            let results = case.run([&bands, &sides], |b, [bands, sides]| {
                let diagonal = |row| bands.take(row, 1);
                b.tuple(<[_; 2]>::from(sides.tridiagonal_solve(diagonal(0), diagonal(1), diagonal(2))))
            });
            let [[x, status], [_, singular]] = &results[..] else { panic!() };
            let element = |(row, column): (usize, usize)| bands[0].get([(column + 1).wrapping_sub(row), row]).copied();
            let matrix = Matrix::from_shape_fn([order, order], |index| element(index).unwrap_or_default());
            case.assert_near(&matrix.dot(x), &sides[0], largest(x));
            assert_eq!([integers(status), integers(singular)], [[0], [1]]);
        }
    }
}

const RECTANGLES: [(usize, usize); 7] = [(0, 3), (3, 0), (1, 1), (3, 3), (7, 4), (2, 5), (9, 8)];

#[test]
fn lu_multiplies_back_and_finds_the_first_zero_pivot() {
    for case in cases() {
        for (rows, columns) in case.sizes(RECTANGLES, [(20, 37), (70, 50)]) {
            let (batch, short) = (case.kinds(rows, columns), rows.min(columns));
            let results = case.run([&batch], |b, [a]| b.tuple(<[_; 3]>::from(a.lu())));
            for (matrix, [factors, pivots, status]) in batch.iter().zip(results) {
                let mut order: Vec<usize> = (0..rows).collect();
                integers(&pivots).into_iter().enumerate().for_each(|(row, pivot)| order.swap(row, pivot - 1));
                let lower =
                    band(&factors, ..0, 0.0).slice_move(s![.., ..short]) + Matrix::eye(rows).slice(s![.., ..short]);
                let product = lower.dot(&band(&factors, 0.., 0.0).slice(s![..short, ..]));
                case.assert_near(&product, &matrix.select(Axis(0), &order), largest(matrix));
                assert!(largest(&lower) <= 2_f64.sqrt());
                let zero = factors.diag().iter().position(|&pivot| pivot == Complex64::ZERO);
                assert_eq!(integers(&status), [zero.map_or(0, |step| step + 1)]);
            }
        }
    }
}

#[test]
fn qr_has_lapacks_reflectors_and_each_op_on_them_agrees() {
    for case in cases() {
        for (rows, columns) in case.sizes(RECTANGLES, [(70, 66)]) {
            let (batch, short) = (case.kinds(rows, columns), rows.min(columns));
            let others = vec![case.random(rows, rows); batch.len()];
            let results = case.run([&batch, &others], |b, [a, other]| {
                let (factors, taus) = a.qr();
                let thin = factors.slice_axis(-1, ..short).householder_product(taus);
                let apply = |left_side, adjoint| factors.apply_householder(taus, other, left_side, adjoint);
                b.tuple([
                    factors,
                    taus,
                    thin,
                    apply(true, false),
                    apply(true, true),
                    apply(false, false),
                    apply(false, true),
                ])
            });
            for (matrix, [factors, taus, thin, qc, qhc, cq, cqh]) in batch.iter().zip(results) {
                let (q, c) = (reflection(&factors, &taus, 0), &others[0]);
                case.assert_orthonormal(&q);
                case.assert_near(&q.dot(&band(&factors, 0.., 0.0)), matrix, largest(matrix));
                case.assert_near(&thin, &q.slice(s![.., ..short]).to_owned(), 1.0);
                for (actual, expected) in
                    [(qc, q.dot(c)), (qhc, adjoint(&q).dot(c)), (cq, c.dot(&q)), (cqh, c.dot(&adjoint(&q)))]
                {
                    case.assert_near(&actual, &expected, 1.0);
                }
                // The image has the sign that avoids cancellation, and is real.
                assert!(taus.iter().all(|tau| *tau == Complex64::ZERO || (1.0..=2.0).contains(&tau.re)));
                assert!(factors.diag().iter().all(|element| element.im == 0.0));
            }
        }
    }
}

#[test]
fn pivoted_qr_takes_the_fixed_columns_and_then_the_longest() {
    for case in cases() {
        for (rows, columns) in [(3, 3), (7, 4), (2, 5), (9, 8)] {
            let batch = case.kinds(rows, columns);
            let results = case.run([&batch], |b, [a]| {
                let fixed = b.iota(tensorlift::ArrayShape::new(I32, [batch.len(), columns]), 1).eq(2).convert(I32);
                b.tuple(<[_; 3]>::from(a.pivoted_qr(fixed)))
            });
            for (matrix, [factors, permutation, taus]) in batch.iter().zip(results) {
                let order: Vec<usize> = integers(&permutation).into_iter().map(|column| column - 1).collect();
                let product = reflection(&factors, &taus, 0).dot(&band(&factors, 0.., 0.0));
                case.assert_near(&product, &matrix.select(Axis(1), &order), largest(matrix));
                let sizes: Vec<f64> = factors.diag().iter().skip(1).map(|element| element.norm()).collect();
                assert!(order[0] == 2 && sizes.is_sorted_by(|first, second| second - first <= 1e-5 * largest(matrix)));
            }
        }
    }
}

#[test]
fn reductions_to_hessenberg_and_tridiagonal_form_are_similarities() {
    for case in cases() {
        for (order, lower) in [(0, true), (1, true), (2, false), (6, true), (19, false)] {
            let batch = case.kinds(order, order);
            for (matrix, [factors, taus]) in
                batch.iter().zip(case.run([&batch], |b, [a]| b.tuple(<[_; 2]>::from(a.hessenberg()))))
            {
                let q = reflection(&factors, &taus, 1);
                case.assert_near(&q.dot(&band(&factors, -1.., 0.0)).dot(&adjoint(&q)), matrix, largest(matrix));
            }
            let batch: Vec<_> = batch.iter().map(|matrix| matrix + adjoint(matrix)).collect();
            let stored: Vec<_> = batch.iter().map(|matrix| triangle(matrix, lower)).collect();
            for (matrix, results) in
                batch.iter().zip(case.run::<1, 4>([&stored], |b, [a]| b.tuple(<[_; 4]>::from(a.tridiagonalize(lower)))))
            {
                let step = if lower { 1 } else { -1 };
                let oriented = |matrix: &Matrix| matrix.slice(s![..;step, ..;step]).to_owned();
                let [factors, diagonal, off_diagonal, taus] = results.each_ref().map(oriented);
                let reduced = Matrix::from_shape_fn([order, order], |(row, column)| match row.abs_diff(column) {
                    0 => diagonal[[0, row]],
                    1 => off_diagonal[[0, row.min(column)]],
                    _ => Complex64::ZERO,
                });
                let q = reflection(&factors, &taus, 1);
                case.assert_near(&q.dot(&reduced).dot(&adjoint(&q)), &oriented(matrix), largest(matrix));
            }
        }
    }
}

#[test]
fn hermitian_eigenvectors_are_orthonormal_and_their_values_rise() {
    for case in cases() {
        for (order, lower) in case.sizes([(0, true), (1, true), (2, false), (3, true), (12, false)], [(35, true)]) {
            let batch: Vec<_> = case.kinds(order, order).iter().map(|matrix| matrix + adjoint(matrix)).collect();
            let stored: Vec<_> = batch.iter().map(|matrix| triangle(matrix, lower)).collect();
            let results = case.run([&stored], |b, [a]| b.tuple(<[_; 3]>::from(a.symmetric_eigen(lower))));
            let alone = case.run([&stored], |_, [a]| a.symmetric_eigen(lower).1);
            for ((matrix, [vectors, values, status]), [alone]) in batch.iter().zip(results).zip(alone) {
                case.assert_near(&alone, &values, largest(&values));
                case.assert_orthonormal(&vectors);
                case.assert_near(&matrix.dot(&vectors), &(&vectors * &values), largest(&values));
                assert!(values.iter().map(|value| value.re).is_sorted() && integers(&status) == [0]);
            }
        }
    }
}

#[test]
fn a_large_second_difference_matrix_has_its_known_eigenvalues() {
    let (order, case) = (260, Case { runner: Runner::new(Backend::Jit, Isa::Native, 2), element: F32 });
    let element =
        |(row, column): (usize, usize)| [2.0, -1.0].get(row.abs_diff(column)).map_or(Complex64::ZERO, Into::into);
    let batch = [Matrix::from_shape_fn([order, order], element)];
    let [[vectors, values, _]] = &case.run([&batch], |b, [a]| b.tuple(<[_; 3]>::from(a.symmetric_eigen(true))))[..]
    else {
        panic!()
    };
    let angle = |k: usize| (k + 1) as f64 * std::f64::consts::PI / (order + 1) as f64;
    case.assert_near(values, &Matrix::from_shape_fn([1, order], |(_, k)| (2.0 - 2.0 * angle(k).cos()).into()), 0.01);
    let first = Matrix::from_shape_fn([order, 1], |(k, _)| (angle(k).sin() * (2.0 / (order + 1) as f64).sqrt()).into());
    case.assert_near(&vectors.select(Axis(1), &[0]), &first, 0.01);
}

#[test]
fn general_eigenvectors_have_length_one_on_both_sides() {
    for case in cases() {
        for order in case.sizes([0, 1, 2, 3, 9], [24]) {
            let batch = case.kinds(order, order);
            let results = case
                .run([&batch], |b, [a]| b.tuple([<[_; 4]>::from(a.eigen()).as_slice(), &[a.eigenvalues().0]].concat()));
            for (number, (matrix, [values, left, right, status, alone])) in batch.iter().zip(results).enumerate() {
                let scale = largest(matrix).max(largest(&values));
                case.assert_near(&matrix.dot(&right), &(&right * &values), scale);
                case.assert_near(&adjoint(matrix).dot(&left), &(&left * &values.map(Complex64::conj)), scale);
                for vectors in [left, right] {
                    let squares = vectors.map(|element| Complex64::from(element.norm_sqr())).sum_axis(Axis(0));
                    case.assert_near(&squares.insert_axis(Axis(0)), &Matrix::ones([1, order]), 1.0);
                }
                assert!(values.iter().map(|value| -value.re).is_sorted() && integers(&status) == [0]);
                // The values of the patterned matrices are too ill-conditioned to compare.
                if number < 3 {
                    case.assert_near(&alone, &values, scale);
                }
            }
        }
    }
}

/// Unitary matrices, and matrices whose eigenvalues differ by rounding errors or little more.
fn crowded(case: &Case, order: usize) -> Vec<Matrix> {
    let draws = case.random(40 * order, order);
    let draws: Vec<_> = draws.axis_chunks_iter(Axis(0), order).map(|draw| draw.to_owned()).collect();
    let shift = Matrix::from_shape_fn([order, order], |(row, column)| f64::from(row + 1 == column).into());
    let kinds = draws.iter().zip(0..).flat_map(|(draw, number)| {
        let reflection = |line: ndarray::ArrayView1<Complex64>| {
            let line = line.insert_axis(Axis(1)).to_owned();
            Matrix::eye(order) - line.dot(&adjoint(&line)) * 2.0 / adjoint(&line).dot(&line)[[0, 0]]
        };
        let unitary = draw.rows().into_iter().fold(Matrix::eye(order), |product, row| product.dot(&reflection(row)));
        let near_identity = Matrix::eye(order) + draw * 2_f64.powi(-20 - number);
        [near_identity, unitary.dot(&(&shift + Matrix::eye(order))).dot(&adjoint(&unitary)), unitary]
    });
    kinds.collect()
}

#[test]
fn values_that_crowd_together_still_have_their_vectors() {
    for case in cases() {
        for order in case.sizes([2, 4, 7], [16, 23]) {
            let batch = crowded(&case, order);
            let results =
                case.run([&batch], |b, [a]| b.tuple([a.eigen().into(), <[_; 4]>::from(a.svd(false))].concat()));
            for (matrix, [values, left, right, _, sizes, u, vh, _]) in batch.iter().zip(results) {
                case.assert_near(&matrix.dot(&right), &(&right * &values), 8.0);
                case.assert_near(&adjoint(matrix).dot(&left), &(&left * &values.map(Complex64::conj)), 8.0);
                case.assert_near(&(&u * &sizes).dot(&vh), matrix, 2.0);
                assert!(right.columns().into_iter().all(|vector| vector.iter().any(|element| element.norm() > 0.1)));
            }
        }
    }
}

#[test]
fn eigenvalues_of_a_badly_scaled_matrix_are_as_accurate_as_those_of_its_balanced_form() {
    let case = Case { runner: Runner::new(Backend::Jit, Isa::Native, 1), element: F64 };
    let balanced = case.random(5, 5);
    let scaled = Matrix::from_shape_fn([5, 5], |(i, j)| balanced[[i, j]] * 2_f64.powi(20 * (i as i32 - j as i32)));
    let [[expected], [values]] = &case.run([&[balanced, scaled]], |_, [a]| a.eigenvalues().0)[..] else { panic!() };
    case.assert_near(values, expected, 1.0);
}

#[test]
fn schur_forms_are_standard_and_similar_to_their_matrices() {
    for case in cases() {
        for order in case.sizes([0, 1, 2, 3, 4, 9], [21, 45]) {
            let (mut batch, random) = (case.kinds(order, order), case.random(order, order));
            let cycle =
                Matrix::from_shape_fn([order; 2], |(row, column)| f64::from(row == (column + 1) % order).into());
            batch.extend([cycle, &random - &random.t(), band(&random, ..0, 0.0) + Matrix::eye(order)]);
            let results = case.run([&batch], |b, [a]| b.tuple(<[_; 4]>::from(a.schur())));
            for (matrix, [form, vectors, values, status]) in batch.iter().zip(results) {
                case.assert_orthonormal(&vectors);
                case.assert_near(&vectors.dot(&form).dot(&adjoint(&vectors)), matrix, largest(matrix));
                let mut expected = form.diag().insert_axis(Axis(0)).to_owned();
                let pairs: Vec<_> = (1..order).filter(|&k| form[[k, k - 1]] != Complex64::ZERO).collect();
                for &k in &pairs {
                    let [above, below] = [form[[k - 1, k]].re, form[[k, k - 1]].re];
                    assert!(form[[k - 1, k - 1]] == form[[k, k]] && (above < 0.0) != (below < 0.0));
                    assert!(!case.element.is_complex() && !pairs.contains(&(k + 1)));
                    let imaginary = above.abs().sqrt() * below.abs().sqrt();
                    (expected[[0, k - 1]].im, expected[[0, k]].im) = (imaginary, -imaginary);
                }
                case.assert_near(&values, &expected, largest(matrix));
                assert!(band(&form, -1.., 0.0) == form && integers(&status) == [0]);
            }
        }
    }
}

#[test]
fn the_schur_call_gives_lapacks_results_and_does_not_sort() {
    let text = r#"func.func @main(%a: tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<i32>) {
      %0:6 = stablehlo.custom_call @lapack_sgees_ffi(%a) {mhlo.backend_config = {mode = 86 : ui8, sort = 78 : ui8},
        operand_layouts = [dense<[0, 1]> : tensor<2xindex>], result_layouts = [dense<[0, 1]> : tensor<2xindex>]}
        : (tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<i32>, tensor<i32>)
      return %0#0, %0#2, %0#3, %0#5 : tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<i32>
    }"#;
    let matrix = floats(F32, [3.0, -4.0, 1.0, 3.0]).reshape([2, 2]).unwrap();
    let executable = Computation::from_stablehlo(text).unwrap().compile().unwrap();
    let results = executable.run(std::slice::from_ref(&matrix)).unwrap();
    assert_eq!(results[..3].iter().map(parts).collect::<Vec<_>>(), [parts(&matrix), vec![3.0, 3.0], vec![2.0, -2.0]]);
    assert_eq!(results[3].as_slice::<i32>().unwrap(), [0]);
    let error = Computation::from_stablehlo(&text.replace("78", "83")).unwrap_err();
    assert!(error.message().contains("`sort` must be"), "{error}");
}

#[test]
fn a_tall_matrix_has_the_singular_values_that_it_was_made_from() {
    for case in cases().filter(|case| case.runner.options.backend == Backend::Jit) {
        // A column of zeros, and rows that are spread out, turned and scaled over many orders.
        let size = |column: usize| if column == 8 { 0.0 } else { 0.1_f64.powi(column as i32) };
        let wave = |(row, column): (usize, usize)| {
            (std::f64::consts::PI * (row as f64 + 0.5) * (column + 1) as f64 / 260.0).cos() * size(column)
                / 130_f64.sqrt()
        };
        let mirror = Matrix::eye(9) - Matrix::ones([9, 9]) * (2.0 / 9.0);
        let batch = [Matrix::from_shape_fn([260, 9], |index| wave(index).into()).dot(&mirror)];
        let [[values, u, vh, _]] = &case.run([&batch], |b, [a]| b.tuple(<[_; 4]>::from(a.svd(false))))[..] else {
            panic!()
        };
        case.assert_near(values, &Matrix::from_shape_fn([1, 9], |(_, column)| size(column).into()), 1.0);
        case.assert_near(&(u * values).dot(vh), &batch[0], 0.1);
        case.assert_orthonormal(u);
    }
}

#[test]
fn values_found_alone_are_exact_for_a_diagonal_matrix_and_known_for_a_cycle() {
    for element in [F32, F64] {
        let case = Case { runner: Runner::new(Backend::Jit, Isa::Native, 3), element };
        let rising = Matrix::from_shape_fn([1, 70], |(_, k)| (f64::from(k as f32 - 30.0) * 0.375).into());
        let batch = [Matrix::from_diag(&rising.slice(s![0, ..;-1]))];
        let [[values, singular]] =
            &case.run([&batch], |b, [a]| b.tuple([a.symmetric_eigen(true).1, a.singular_values().0]))[..]
        else {
            panic!()
        };
        assert_eq!((values, singular[[0, 0]], singular[[0, 69]]), (&rising, rising[[0, 69]], Complex64::ZERO));
        let cycle = Matrix::from_shape_fn([21, 21], |(row, column)| f64::from(row == (column + 1) % 21).into());
        let turns = |k: usize| k.div_ceil(2) as f64 / if k % 2 == 1 { 21.0 } else { -21.0 };
        let roots = Matrix::from_shape_fn([1, 21], |(_, k)| Complex64::cis(std::f64::consts::TAU * turns(k)));
        case.assert_near(&case.run::<1, 1>([&[cycle]], |_, [a]| a.eigenvalues().0)[0][0], &roots, 1.0);
    }
}

#[test]
fn singular_vectors_are_orthonormal_and_multiply_back() {
    for case in cases() {
        for (rows, columns) in case.sizes(RECTANGLES, [(8, 20), (70, 3), (26, 33)]) {
            for full in [false, true] {
                let (batch, short) = (case.kinds(rows, columns), rows.min(columns));
                let results = case.run([&batch], |b, [a]| {
                    b.tuple([<[_; 4]>::from(a.svd(full)).as_slice(), &[a.singular_values().0]].concat())
                });
                for (matrix, [values, u, vh, status, alone]) in batch.iter().zip(results) {
                    case.assert_orthonormal(&u);
                    case.assert_orthonormal(&adjoint(&vh));
                    let product = (&u.slice(s![.., ..short]) * &values).dot(&vh.slice(s![..short, ..]));
                    case.assert_near(&product, matrix, largest(&values));
                    case.assert_near(&alone, &values, largest(&values));
                    assert!(values.iter().map(|value| -value.re).chain([0.0]).is_sorted() && integers(&status) == [0]);
                }
            }
        }
    }
}

/// Every result of every op on one square matrix. The first fifteen are those of the four iterations.
fn everything<'b>(b: &'b ComputationBuilder, [a]: [Value<'b>; 1]) -> Value<'b> {
    let ((factors, taus), sizes) = (a.qr(), a.shape().unwrap().leaves()[0].dimensions.clone());
    let results: [&[Value<'b>]; 11] = [
        &<[_; 3]>::from(a.symmetric_eigen(false)),
        &<[_; 4]>::from(a.eigen()),
        &<[_; 4]>::from(a.svd(true)),
        &<[_; 4]>::from(a.schur()),
        &<[_; 2]>::from(a.cholesky(false)),
        &<[_; 3]>::from(a.lu()),
        &<[_; 3]>::from(a.pivoted_qr(b.constant(0).broadcast(sizes[..2].to_vec()))),
        &<[_; 2]>::from(a.hessenberg()),
        &<[_; 4]>::from(a.tridiagonalize(false)),
        &<[_; 2]>::from(a.tridiagonal_solve(taus * 0.25, taus + 1.0, taus * -0.5)),
        &[factors, taus, factors.householder_product(taus), factors.apply_householder(taus, a, false, true)],
    ];
    b.tuple(results.concat())
}

#[test]
fn the_back_ends_agree_on_signs_and_order_and_the_text_form_keeps_every_op() {
    for element in [F32, F64, C64, C128] {
        let [interpreter, jit] = [Backend::Interpreter, Backend::Jit]
            .map(|backend| Case { runner: Runner::new(backend, Isa::Native, 2), element });
        for order in [4, 10] {
            let input = jit.encode(&[jit.random(order, order), jit.random(order, order) + Matrix::eye(order) * 3.0]);
            let b = ComputationBuilder::new("everything");
            let text = b.build(everything(&b, [b.parameter("a", input.shape().clone())])).unwrap().to_stablehlo();
            let read_back = Computation::from_stablehlo(&text).unwrap().compile().unwrap().execute(&input).unwrap();
            jit.runner.check_near([&input], everything, read_back.clone(), 0.0);
            interpreter.runner.check_near(
                [&input],
                everything,
                read_back,
                if element.real() == F32 { 2e-4 } else { 1e-11 },
            );
        }
    }
}

#[test]
fn a_matrix_that_is_not_finite_fails_each_iteration_and_spoils_no_other_item() {
    for case in cases() {
        for (order, spoiler) in [(3, f64::NAN), (3, f64::INFINITY), (8, f64::NAN)] {
            let mut batch = [(); 2].map(|()| case.random(order, order));
            batch[0][[1, 1]] = spoiler.into();
            let [spoilt, sound] = &case.run::<1, 15>([&batch], everything)[..] else { panic!() };
            for (number, (spoilt, sound)) in spoilt.iter().zip(sound).enumerate() {
                let is_status = [2, 6, 10, 14].contains(&number);
                assert!(spoilt.iter().all(|element| if is_status { element.re == 1.0 } else { element.is_nan() }));
                assert!(sound.iter().all(|element| if is_status { element.re == 0.0 } else { element.is_finite() }));
            }
        }
    }
}

#[test]
fn half_precision_is_solved_in_single_and_rounded_once() {
    for (backend, element) in
        [Backend::Interpreter, Backend::Jit].into_iter().flat_map(|backend| [(backend, F16), (backend, BF16)])
    {
        let matrix = |values: [f64; 4]| floats(element, values).reshape([2, 2]).unwrap();
        Runner::new(backend, Isa::Native, 1).check(
            [&matrix([4.0, 2.0, 2.0, 3.0])],
            |b, [a]| b.tuple([a.cholesky(true).0, a.triangular_solve(a, TriangularOptions::default())]),
            (matrix([2.0, 0.0, 1.0, 2_f64.sqrt()]), matrix([1.0, 0.5, 0.0, 2.0 / 3.0])),
        );
    }
}

#[test]
fn lapack_calls_are_read_with_their_options_and_refused_when_they_mean_something_else() {
    let text = r#"func.func @main(%a: tensor<2x2xf32>) -> tensor<2x2xf32> {
      %0:2 = stablehlo.custom_call @lapack_spotrf_ffi(%a) {mhlo.backend_config = {uplo = 85 : ui8},
        operand_layouts = [dense<[0, 1]> : tensor<2xindex>],
        result_layouts = [dense<[0, 1]> : tensor<2xindex>, dense<> : tensor<0xindex>]}
        : (tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<i32>)
      return %0#0 : tensor<2x2xf32>
    }"#;
    let factor =
        Computation::from_stablehlo(text).unwrap().compile().unwrap().execute(ndarray::array![[4_f32, 2.], [9., 10.]]);
    assert_eq!(Array2::<f32>::try_from(factor.unwrap()).unwrap(), ndarray::array![[2., 1.], [0., 3.]]);
    for (old, new, cause) in [
        ("[0, 1]", "[1, 0]", "not column-major"),
        ("85", "88", "`uplo` must be"),
        ("spotrf", "dpotrf", "takes f64 elements, not f32[2,2]"),
        ("spotrf", "sgels", "lapack_sgels_ffi is not supported"),
        ("2x2", "2x3", "takes square matrices, not f32[2,3]"),
    ] {
        let error = Computation::from_stablehlo(&text.replace(old, new)).unwrap_err();
        assert!(error.message().contains(cause) && error.origin().unwrap().line == 2, "{error}");
    }
}
