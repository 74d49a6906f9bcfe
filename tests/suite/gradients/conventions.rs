//! What is given where there is no derivative, and where a careless one would be NaN. At kinks the values are JAX's.

use tensorlift::{Computation, ComputationBuilder, DotAxes, ElementType, Padding, Shape, Tensor, Value, Window};

use super::{assert_near, run};
use crate::ops::data::{FLOATS, floats};
use crate::ops::indexing::rows;

/// Checks the gradient of the sum of a function's results, in both modes.
#[track_caller]
fn expect(at: &[f64], function: for<'b> fn(Value<'b>) -> Value<'b>, expected: &[f64]) {
    let b = ComputationBuilder::new("convention");
    let x = b.parameter("x", Shape::array::<f64>([at.len()]));
    let along =
        |axis: usize| b.jvp(x, b.arange(at.len()).eq(axis).convert(ElementType::F64), |x| function(x).sum(..)).1;
    let computation = b.build((b.grad(x, |x| function(x).sum(..)), b.stack((0..at.len()).map(along), 0))).unwrap();
    let results = run(&computation, &[floats(ElementType::F64, at.to_vec())]);
    assert_near(&results, &expected.repeat(2), 1e-14, "reverse, then forward");
}

#[test]
fn kinks() {
    expect(&[-0.0, 0.0, -2.0], |x| x.abs(), &[1.0, 1.0, -1.0]);
    expect(&[0.0, 1.0, 2.0], |x| x.maximum(1), &[0.0, 0.5, 1.0]);
    expect(&[0.0, 1.0, 2.0], |x| x.minimum(1), &[1.0, 0.5, 0.0]);
    expect(&[0.0, 1.0, 2.0, 3.0], |x| x.clamp(1, 3), &[0.0, 0.0, 1.0, 0.0]);
    expect(&[-1.0, 0.0, 1.0], |x| x.relu(), &[0.0, 0.0, 1.0]);
    expect(&[-800.0, 0.0, 800.0], |x| x.softplus(), &[0.0, 0.5, 1.0]);
    expect(&[0.0, 0.5], |x| x.sign() + x.floor() + x.round(), &[0.0, 0.0]);
    expect(&[0.0], |x| x.bessel_i1e(), &[0.5]);
}

#[test]
fn ties() {
    expect(&[3.0, 1.0, 3.0, 3.0, 3.0], |x| x.max(0), &[0.25, 0.0, 0.25, 0.25, 0.25]);
    let pooled: fn(Value) -> Value =
        |x| x.reduce_window(f64::NEG_INFINITY, &Window::new([2], [2], Padding::Same), |a, b| a.maximum(b));
    expect(&[3.0, 3.0, 1.0, 2.0, -5.0], pooled, &[1.0, 0.0, 0.0, 1.0, 1.0]);
    expect(&[2.0, 2.0, 1.0], |x| x.sort() * x.builder().arange(3).convert(ElementType::F64), &[1.0, 2.0, 0.0]);
    expect(&[2.0, 2.0, 1.0], |x| x.top_k(1).0, &[1.0, 0.0, 0.0]);
    let scattered: fn(Value) -> Value = |x| {
        let (b, column) = (x.builder(), x.expand_dims(1));
        let indices = b.full(Shape::array::<i32>([4]), 0);
        b.scatter(column.slice_axis(0, ..1), indices, column.slice_axis(0, 1..), &rows(2), |a, b| a.maximum(b))
    };
    expect(&[2.0, 2.0, 1.0, 2.0, 2.0], scattered, &[0.25, 0.25, 0.0, 0.25, 0.25]);
}

#[test]
fn zeros_in_powers_and_products() {
    expect(&[0.0], |x| x.pow(0) + x.pow(1) + x.pow(2), &[1.0]);
    expect(&[0.0, 0.0, 0.0], |x| x.pow(x.builder().arange(3).convert(ElementType::F64)), &[0.0, 1.0, 0.0]);
    expect(&[2.0], |x| x.floor().minimum(0).pow(x), &[0.0]);
    expect(&[-2.0], |x| x.pow(3), &[12.0]);
    expect(&[0.0], |x| x.sqrt(), &[f64::INFINITY]);
    expect(&[2.0, 0.0, 3.0], |x| x.reduce(1, [0], |a, b| a * b), &[0.0, 6.0, 0.0]);
    expect(&[2.0, 0.0, 3.0], |x| x.accumulate(1, 0, |a, b| a * b), &[1.0, 8.0, 0.0]);
}

#[test]
fn a_path_that_is_not_differentiated_makes_no_nan() {
    expect(&[0.0], |x| x.stop_gradient().sqrt() + x, &[1.0]);
    expect(&[0.0], |x| x.floor().sqrt() + x, &[1.0]);
    expect(&[-1.0], |x| x.builder().if_else(x.sum(0).gt(0), || x.sqrt(), || x * 2), &[2.0]);
    expect(
        &[0.0],
        |x| x.builder().for_loop(0..20, [x, x], |_, [kept, lost]| [kept + 1, lost.sqrt() * kept])[0],
        &[1.0],
    );
    expect(
        &[1.0],
        |x| x.builder().for_loop(0..20, [x, x.floor() - 1], |_, [x, zero]| [x + zero.sqrt(), zero * zero])[0],
        &[1.0],
    );
    let masked: fn(Value) -> Value = |x| x.gt(0).select(x, f64::NEG_INFINITY).softmax(0).slice_axis(0, ..1);
    expect(&[1.0, 1.0, -1.0], masked, &[0.25, -0.25, 0.0]);
}

#[test]
fn stop_gradient_holds_at_every_order_and_in_text() {
    let b = ComputationBuilder::new("stopped");
    let x = b.parameter("x", Shape::scalar::<f64>());
    let (held, _): (Value, Value) = b.tuple([x, b.constant(true)]).stop_gradient().unpack();
    let function = Computation::from_stablehlo(&b.build(x * x * held).unwrap().to_stablehlo()).unwrap();
    let first = function.grad([0]).unwrap();
    let results = [&function, &first, &first.grad([0]).unwrap()].map(|each| run(each, &[3.0.into()])[0]);
    assert_eq!(results, [27.0, 18.0, 6.0]);
}

#[test]
fn a_gradient_has_the_type_of_its_argument() {
    for element in FLOATS {
        let (b, point) = (ComputationBuilder::new("mixed"), floats(element, [1.0, 2.0]));
        let gradient = b.grad(b.parameter("x", point.shape().clone()), |x| {
            let wide = x.dot_general(x * 2, &DotAxes::contracting([0], [0]), Some(ElementType::F64));
            wide + x.convert(ElementType::F32).max(0).convert(ElementType::F64)
        });
        let results: Vec<Tensor> = b.build(gradient).unwrap().compile().unwrap().run(&[point]).unwrap();
        assert_eq!(results, [floats(element, [4.0, 9.0])]);
    }
}
