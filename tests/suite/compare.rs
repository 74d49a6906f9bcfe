//! Comparing the back ends, as a user calls it.

use std::sync::atomic::{AtomicI32, Ordering};

use tensorlift::{CompileOptions, ComputationBuilder, ErrorKind, Inputs, Shape, Tensor, compare};

const RANDOM: Inputs = Inputs::Random { seed: 0 };

#[test]
fn rounding_errors_that_grow_are_no_mismatch() {
    let b = ComputationBuilder::new("growth");
    let sums = b.parameter("x", Shape::array::<f32>([7, 100])).exp().sum([1]);
    let computation = b.build((sums.floor(), (sums * 1e6).sin())).unwrap();
    compare(&computation, RANDOM, &CompileOptions::default()).unwrap();
}

#[test]
fn a_draw_on_which_a_loop_never_ends_is_passed_over() {
    let b = ComputationBuilder::new("halvings");
    let largest = b.parameter("x", Shape::array::<f32>([1000])).abs().max([0]);
    let computation = b.build(b.while_loop(largest, |x| !x.lt(0.5), |x| x / 2.0)).unwrap();
    for seed in 0..4 {
        compare(&computation, Inputs::Random { seed }, &CompileOptions::default()).unwrap();
    }
}

#[test]
fn a_program_that_fails_on_every_draw_does_not_pass() {
    let b = ComputationBuilder::new("never");
    let x = b.parameter("x", Shape::scalar::<i32>());
    x.expect_eq(x + 1);
    let outcome = compare(&b.build(x).unwrap(), RANDOM, &CompileOptions::default());
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::CheckFailed);
}

#[test]
fn inputs_of_the_wrong_shape_are_refused() {
    let b = ComputationBuilder::new("double");
    let computation = b.build(b.parameter("x", Shape::array::<f32>([3])) * 2.0).unwrap();
    let outcome = compare(&computation, Inputs::Given(&[Tensor::scalar(1i32)]), &CompileOptions::default());
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::InvalidArgument);
}

#[test]
fn a_mismatch_names_the_op_and_its_line() {
    let b = ComputationBuilder::new("unrepeatable");
    let (count, line) = (b.call_host("count", [], Shape::scalar::<i32>()), line!());
    let (mut options, calls) = (CompileOptions::default(), AtomicI32::new(0));
    options.host_functions.register("count", move |_| Ok(vec![Tensor::scalar(calls.fetch_add(1, Ordering::Relaxed))]));
    let error = compare(&b.build(count * 2).unwrap(), Inputs::Given(&[]), &options).unwrap_err();
    assert_eq!((error.kind(), error.origin().unwrap().line), (ErrorKind::Mismatch, line));
    assert!(error.message().starts_with("custom_call: element [] of s32[] is "), "{error}");
}

#[test]
fn singular_tied_and_infinite_matrices_are_no_mismatch() {
    for side in [3, 6, 20] {
        let b = ComputationBuilder::new("factorisations");
        let x = b.parameter("x", Shape::array::<f32>([4, side, side]));
        let computation = b.build((x.lu(), x.qr(), x.cholesky(true), x.symmetric_eigen(true), x.svd(true))).unwrap();
        for seed in 0..4 {
            compare(&computation, Inputs::Random { seed }, &CompileOptions::default()).unwrap();
        }
    }
}
