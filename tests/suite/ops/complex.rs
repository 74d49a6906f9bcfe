//! Element-wise ops on complex numbers, and Fourier transforms.

use std::f64::consts::TAU;

use ndarray::{ArrayD, Dimension};
use num_complex::Complex64;
use tensorlift::ElementType::{self, *};
use tensorlift::{FftKind, Tensor, UnaryOp};

use super::data::*;
use super::runner::{Runner, on_every_backend};

on_every_backend!(
    complex_arithmetic_is_exact_on_whole_numbers,
    complex_numbers_order_by_real_then_imaginary_part,
    complex_functions_take_the_principal_branch,
    fft_matches_the_defining_sum,
);

/// With tolerances for a few roundings of each part.
const TYPES: [(ElementType, f64); 2] = [(C64, 2e-5), (C128, 1e-12)];

fn complexes(element: ElementType, values: impl IntoIterator<Item = Complex64>) -> Tensor {
    floats(element, values.into_iter().flat_map(|z| [z.re, z.im]))
}

fn complex_arithmetic_is_exact_on_whole_numbers(runner: &Runner) {
    let (left, right) = pairs(
        &[(1.0, 2.0), (-3.0, 4.0), (5.0, -12.0), (-8.0, -6.0), (7.0, 11.0)].map(|(re, im)| Complex64::new(re, im)),
    );
    for (element, tolerance) in TYPES {
        let each = |op: fn(Complex64, Complex64) -> Complex64| {
            complexes(element, left.iter().zip(&right).map(|(&a, &b)| op(a, b)))
        };
        let part = |op: fn(Complex64) -> f64| floats(element.real(), left.iter().map(|&z| op(z)));
        let inputs = [&each(|a, _| a), &each(|_, b| b)];
        runner.check(
            inputs,
            |b, [x, y]| {
                b.tuple([x + y, x - y, x * y, -x, x.real(), x.imag(), x.imag().complex(y.real()), x * Complex64::I])
            },
            (
                each(|a, b| a + b),
                each(|a, b| a - b),
                each(|a, b| a * b),
                each(|a, _| -a),
                part(|z| z.re),
                part(|z| z.im),
                each(|a, b| Complex64::new(a.im, b.re)),
                each(|a, _| a * Complex64::I),
            ),
        );
        let expected = (each(|a, b| a / b), part(Complex64::norm), each(|a, _| a / a.norm()));
        runner.check_near(inputs, |b, [x, y]| b.tuple([x / y, x.abs(), x.sign()]), expected, tolerance);
    }
}

fn complex_numbers_order_by_real_then_imaginary_part(runner: &Runner) {
    for (element, _) in TYPES {
        let (x, y) = (floats(element, [1.0, 9.0, 2.0, 3.0, 4.0, 5.0]), floats(element, [2.0, 0.0, 2.0, 1.0, 4.0, 5.0]));
        let (greater, lesser) =
            (floats(element, [2.0, 0.0, 2.0, 3.0, 4.0, 5.0]), floats(element, [1.0, 9.0, 2.0, 1.0, 4.0, 5.0]));
        let expected = (greater, lesser, [false, false, true], [true, true, false], [true, false, false]);
        runner.check([&x, &y], |b, [x, y]| b.tuple([x.maximum(y), x.minimum(y), x.eq(y), x.ne(y), x.lt(y)]), expected);
    }
}

fn complex_functions_take_the_principal_branch(runner: &Runner) {
    use UnaryOp::*;
    type Z = Complex64;
    type Function = fn(Z) -> Z;
    #[rustfmt::skip]
    let table: [(UnaryOp, Function); _] = [
        (Sqrt, Z::sqrt), (Rsqrt, |z| z.sqrt().inv()), (Cbrt, Z::cbrt), (Exp, Z::exp), (Expm1, |z| z.exp() - 1.0),
        (Log, Z::ln), (Log1p, |z| (z + 1.0).ln()), (Logistic, |z| ((-z).exp() + 1.0).inv()), (Sin, Z::sin),
        (Cos, Z::cos), (Tan, Z::tan), (Asin, Z::asin), (Acos, Z::acos), (Atan, Z::atan), (Sinh, Z::sinh),
        (Cosh, Z::cosh), (Tanh, Z::tanh), (Asinh, Z::asinh), (Acosh, Z::acosh), (Atanh, Z::atanh),
    ];
    let points = [Z::new(0.5, 0.25), Z::new(-1.5, 0.75), Z::new(-0.25, -2.0), Z::new(2.0, -1.25), Z::new(0.125, 1.5)];
    for (element, tolerance) in TYPES {
        let input = complexes(element, points);
        for (op, reference) in table {
            runner.check_near([&input], |_, [x]| x.unary(op), complexes(element, points.map(reference)), tolerance);
        }
        let other = Z::new(1.5, -0.5);
        let angle = |y: Z| -Z::I * ((other + Z::I * y) / (other * other + y * y).sqrt()).ln();
        let expected = (complexes(element, points.map(|z| z.powc(other))), complexes(element, points.map(angle)));
        runner.check_near([&input], |b, [x]| b.tuple([x.pow(other), x.atan2(other)]), expected, tolerance);
    }
}

/// The transform over all axes but the first.
fn defining_sum(signal: &ArrayD<Complex64>) -> ArrayD<Complex64> {
    let sizes = &signal.shape()[1..];
    ArrayD::from_shape_fn(signal.raw_dim(), |at| {
        let term = |from: Vec<usize>| {
            let turns: f64 =
                from.iter().zip(&at.slice()[1..]).zip(sizes).map(|((&t, &k), &n)| (t * k % n) as f64 / n as f64).sum();
            signal[&[&[at[0]], &from[..]].concat()[..]] * Complex64::cis(-TAU * turns)
        };
        indices(sizes).map(term).sum()
    })
}

fn fft_matches_the_defining_sum(runner: &Runner) {
    for dimensions in [&[2, 1][..], &[3, 8], &[1, 13], &[2, 30], &[0, 4], &[2, 3, 5], &[2, 4, 6], &[1, 2, 3, 4]] {
        let (lengths, last) = (dimensions[1..].to_vec(), dimensions.len() - 1);
        let [real, imaginary] = [1, 2].map(|seed| drawn(seed, dimensions, -4..=4));
        let signal =
            ndarray::Zip::from(&real).and(&imaginary).map_collect(|&re, &im| Complex64::new(re as f64, im as f64));
        let real_spectrum = defining_sum(&signal.mapv(|z| z.re.into()));
        let half = real_spectrum.slice_axis(ndarray::Axis(last), (..=dimensions[last] / 2).into()).to_owned();
        for (element, tolerance) in TYPES {
            let encode = |array: &ArrayD<Complex64>| {
                complexes(element, array.iter().copied()).reshape(array.shape().to_vec()).unwrap()
            };
            let (spectrum, signal, half, real) =
                (encode(&defining_sum(&signal)), encode(&signal), encode(&half), typed(element.real(), &real));
            for (kind, input, expected) in [
                (FftKind::Forward, &signal, &spectrum),
                (FftKind::Inverse, &spectrum, &signal),
                (FftKind::RealForward, &real, &half),
                (FftKind::RealInverse, &half, &real),
            ] {
                runner.check_near([input], |_, [x]| x.fft(kind, lengths.clone()), expected, tolerance);
            }
        }
    }
}
