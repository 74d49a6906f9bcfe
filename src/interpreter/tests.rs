//! The parts of the interpreter that no library supplies, against values from elsewhere.

use std::f64::consts::{FRAC_PI_2, PI};

use num_complex::Complex64;

use super::special::{bessel_i1e, digamma, erf_inv, polygamma, zeta};
use super::*;
use crate::error::ErrorKind;
use crate::ir::{BinaryOp, Check, FftKind, RandomAlgorithm, UnaryOp};
use crate::tensor::ElementType;

/// The expected values are `mpmath`'s, at 200 bits.
#[test]
fn special_functions_are_accurate_on_each_of_their_branches() {
    let cases = [
        (erf_inv(1e-12), 8.86226925452758e-13, 1e-15),
        (erf_inv(0.3), 0.2724627147267543, 1e-15),
        (erf_inv(-0.9), -1.1630871536766743, 1e-15),
        (erf_inv(0.9999999999999991), 5.686128441310391, 1e-15),
        (digamma(0.001), -1000.5755719318103, 1e-15),
        (digamma(1.5), 0.03648997397857652, 1e-13),
        (digamma(40.0), 3.676327374034843, 1e-15),
        (digamma(-7.25), 5.189977214956288, 1e-15),
        (bessel_i1e(0.01), 0.004950311047118276, 1e-15),
        (bessel_i1e(19.5), 0.08857608609431485, 1e-15),
        (bessel_i1e(20.0), 0.08750622218328867, 1e-15),
        (bessel_i1e(-300.0), -0.02300412204026895, 1e-15),
        (zeta(1.5, 0.25), 10.213055360466601, 1e-14),
        (zeta(30.0, 2.0), 9.313274324196682e-10, 1e-14),
        (zeta(3.0, -4.3), -34.397300247641205, 1e-14),
        (zeta(2.0, 1e12), 1.0000000000005e-12, 1e-14),
        (polygamma(1.0, 0.5), 4.934802200544679, 1e-14),
        (polygamma(4.0, -2.75), -24481.624740671534, 1e-14),
        (polygamma(200.0, 70.0), -11431.340361129758, 1e-12),
    ];
    for (actual, expected, relative) in cases {
        assert!((actual / expected - 1.0).abs() <= relative, "{actual} is not {expected}");
    }
}

#[test]
fn the_sign_of_a_zero_picks_the_side_of_a_branch_cut() {
    let acosh_of_two = (2.0 + 3f64.sqrt()).ln();
    for side in [1.0, -1.0] {
        for (op, real, expected) in [
            (UnaryOp::Sqrt, -4.0, (0.0, 2.0)),
            (UnaryOp::Log, -1.0, (0.0, PI)),
            (UnaryOp::Asin, 2.0, (FRAC_PI_2, acosh_of_two)),
            (UnaryOp::Acos, 2.0, (0.0, -acosh_of_two)),
            (UnaryOp::Acosh, -2.0, (acosh_of_two, PI)),
            (UnaryOp::Atanh, 2.0, (3f64.ln() / 2.0, FRAC_PI_2)),
        ] {
            let actual = complex::unary(op, Complex64::new(real, 0.0 * side)).unwrap();
            assert!((actual - Complex64::new(expected.0, expected.1 * side)).norm() < 1e-15, "{op:?} gives {actual}");
        }
    }
}

#[test]
fn complex_functions_overflow_only_when_their_results_do() {
    let huge = Complex64::new(f64::MAX, f64::MAX);
    assert_eq!(complex::binary(BinaryOp::Divide, huge, huge), Some(Complex64::ONE));
    for op in [UnaryOp::Sqrt, UnaryOp::Cbrt, UnaryOp::Log, UnaryOp::Sign, UnaryOp::Asin, UnaryOp::Atanh, UnaryOp::Tanh]
    {
        assert!(complex::unary(op, huge).unwrap().is_finite(), "{op:?}");
    }
    assert!(complex::unary(UnaryOp::Exp, Complex64::new(710.0, PI / 4.0)).unwrap().is_finite());
}

#[test]
fn transforms_of_smooth_and_prime_lengths_equal_their_definition() {
    for length in [1, 12, 61, 67, 134] {
        let signal: Vec<_> = (0..length).map(|index| Complex64::new((index % 7) as f64, (index % 3) as f64)).collect();
        let op = Op::Fft { kind: FftKind::Forward, lengths: [length][..].into() };
        let spectrum = evaluate(&op, &[Tensor::new([length], &signal).unwrap()]).unwrap();
        for (frequency, actual) in spectrum[0].as_slice::<Complex64>().unwrap().iter().enumerate() {
            let turn = |index: usize| Complex64::cis(-2.0 * PI * (index * frequency % length) as f64 / length as f64);
            let expected: Complex64 = signal.iter().enumerate().map(|(index, x)| x * turn(index)).sum();
            assert!((actual - expected).norm() < 1e-11, "{frequency} of {length}: {actual} is not {expected}");
        }
    }
}

/// The expected values are those of `lax.rng_bit_generator` in JAX 0.10.2, from a counter that is about to wrap.
#[test]
fn random_bits_are_laid_out_as_in_xla() {
    use ElementType::{U8, U16, U64};
    use RandomAlgorithm::{Philox, ThreeFry};
    let check = |algorithm, element, dimensions: &[usize], counter: u64, expected: &[u128]| {
        let op = Op::RandomBits { algorithm, shape: ArrayShape::new(element, dimensions.iter().copied()) };
        let results = evaluate(&op, &[Tensor::new([2], &[7, u64::MAX - 1]).unwrap()]).unwrap();
        assert_eq!(results[0].as_slice::<u64>().unwrap(), [7, counter]);
        assert_eq!(Scalar::all(&results[1]).map(Scalar::bits).collect::<Vec<_>>(), expected);
    };
    check(ThreeFry, U8, &[3, 3], 4, &[151, 7, 106, 234, 147, 185, 47, 177, 180]);
    check(ThreeFry, U16, &[3, 2], 1, &[56727, 44010, 38407, 8851, 10602, 21433]);
    check(ThreeFry, U64, &[3], 1, &[11623698188067921303, 6868590399942727175, 13563526760692328810]);
    check(Philox, U8, &[3, 3], 1, &[153, 38, 15, 217, 49, 15, 3, 137, 206]);
    check(Philox, U64, &[3], 0, &[7737797851250693273, 37151234922317839, 12582623120030231089]);
}

#[test]
fn each_kind_of_check_holds_up_to_its_bound_and_no_further() {
    let holds = |kind: Check, actual: f32, expected: f32| {
        let outcome = check(&kind, &Tensor::scalar(actual), &Tensor::scalar(expected));
        outcome.map_err(|error| assert_eq!(error.kind(), ErrorKind::CheckFailed)).is_ok()
    };
    assert!(holds(Check::Equal, -0.0, 0.0) && !holds(Check::Equal, f32::NAN, f32::NAN));
    let near = Check::Absolute { tolerance_bits: 0.5f64.to_bits() };
    assert!(holds(near, 1.0, 1.5) && !holds(near, 1.0, 1.5f32.next_up()) && holds(near, f32::NAN, f32::NAN));
    let (close, tiny) = (Check::Ulps { min: 1, max: 2 }, 0f32.next_up());
    assert!(holds(close, -tiny, tiny) && !holds(close, -tiny, 2.0 * tiny) && !holds(close, tiny, tiny));
    assert!(!holds(close, f32::MAX, f32::INFINITY));
}
