//! Unusual programs that use only what the tutorial and the page on gradients teach.
#![allow(clippy::reversed_empty_ranges, reason = "a negative bound counts from the end")]

use ndarray::s;
use safetensors::tensor::{Dtype, TensorView};
use tensorlift::{Backend, ComputationBuilder, ElementType, Shape, Tensor, Value, Weights};

use super::{assert_near, elements, run_on};

type Function = for<'b> fn(&'b ComputationBuilder, Value<'b>) -> Value<'b>;

const F64: ElementType = ElementType::F64;
const POINT: [f64; 4] = [0.7, -0.4, 1.3, 0.2];

fn evaluate(
    on: Backend,
    at: &[f64],
    function: impl for<'b> Fn(&'b ComputationBuilder, Value<'b>) -> Value<'b>,
) -> Vec<f64> {
    let b = ComputationBuilder::new("newcomer");
    let result = function(&b, b.parameter("x", Shape::array::<f64>([at.len()])));
    elements(&run_on(on, &b.build(result).unwrap(), &[Tensor::new([at.len()], at).unwrap()]))
}

#[track_caller]
fn gives(at: &[f64], function: Function, expected: &[f64]) {
    for on in [Backend::Interpreter, Backend::Jit] {
        assert_near(&evaluate(on, at, |b, x| function(b, x).convert(F64)), expected, 1e-12, "the value");
    }
}

/// The gradient of the sum, and the Hessian, against finite differences.
#[track_caller]
fn smooth(function: Function) {
    let slopes = |of: &dyn Fn(&[f64]) -> Vec<f64>| -> Vec<f64> {
        let along = |axis: usize| {
            let [below, above] = [-1e-6, 1e-6].map(|step| {
                let mut moved = POINT;
                moved[axis] += step;
                of(&moved)
            });
            Vec::from_iter(above.iter().zip(below).map(|(above, below)| (above - below) / 2e-6))
        };
        (0..POINT.len()).flat_map(along).collect()
    };
    let value = |at: &[f64]| evaluate(Backend::Interpreter, at, |b, x| function(b, x).sum(..));
    let gradient = |at: &[f64]| evaluate(Backend::Interpreter, at, |b, x| b.grad(x, |x| function(b, x).sum(..)));
    let both = evaluate(Backend::Jit, &POINT, |b, x| {
        let gradient = |x| b.grad(x, |x| function(b, x).sum(..));
        b.tuple([gradient(x), b.jacobian(x, gradient)])
    });
    assert_near(&both, &[slopes(&value), slopes(&gradient)].concat(), 1e-6, "the gradient, then the Hessian");
}

#[track_caller]
fn refused(function: Function, part: &str) {
    let b = ComputationBuilder::new("newcomer");
    let error = b.build(function(&b, b.parameter("x", Shape::array::<f64>([4])))).unwrap_err();
    assert!(error.message().contains(part) && error.to_string().contains("newcomer.rs"), "{error}");
}

#[test]
fn a_bound_of_a_range_of_axes_may_count_from_the_end() {
    gives(&POINT, |_, x| x.reshape([1, 2, 2]).sum(1..-1), &[2.0, -0.2]);
    gives(&POINT, |_, x| x.reshape([2, 2, 1]).sum(-2..3), &[0.3, 1.5]);
    gives(&POINT, |_, x| x.reshape([2, 1, 2]).sum(-2..0), &[0.3, 1.5]);
    gives(&POINT, |_, x| x.reshape([2, 1, 2]).max(1..), &[0.7, 1.3]);
    gives(&POINT, |_, x| x.reshape([2, 1, 2]).mean(..-1), &[1.0, -0.1]);
    refused(|_, x| x.sum(2..), "sum: f64[4] has no axis 2");
    refused(|_, x| x.sum(..-2), "sum: f64[4] has no axis -2");
}

#[test]
fn a_refusal_says_what_to_change() {
    refused(
        |b, x| {
            b.grad(x, |x| {
                b.while_loop((b.constant(0), x), |(i, y)| i.lt(30) & y.sum(0).lt(9), |(i, y)| (i + 1, y * 2)).1.sum(0)
            })
        },
        "number of trips",
    );
    refused(|b, x| b.grad(x, |x| b.for_loop(b.constant(0)..x.argmax(0), x, |_, y| y.sin()).sum(0)), "number of trips");
    refused(|_, x| x.gt(0).sum(0), "convert");
    refused(|_, x| x.gt(0).cumsum(0), "convert");
}

#[test]
fn slopes_are_right_where_their_textbook_formulas_overflow_or_cancel() {
    gives(&[1e200], |b, x| b.grad(x, |x| x.asinh().sum(0)) * x, &[1.0]);
    gives(&[1e200], |b, x| b.grad(x, |x| x.acosh().sum(0)) * x, &[1.0]);
    gives(&[-40.0], |b, x| b.grad(x, |x| x.expm1().sum(0)) / x.exp(), &[1.0]);
    gives(&[1e-200], |b, x| b.grad(x, |y| y.atan2(x).sum(0)) * x, &[0.5]);
    gives(&[300.0], |b, x| b.grad(x.convert(ElementType::F16), |x| x.asinh().sum(0)).gt(0.003), &[1.0]);
    gives(
        &[300.0],
        |b, x| b.grad(x.convert(ElementType::F16), |y| y.atan2(x.convert(ElementType::F16)).sum(0)).gt(0.001),
        &[1.0],
    );
    gives(&[f64::INFINITY, 0.0], |b, x| b.grad(x, |x| x.asinh().sum(0)), &[0.0, 1.0]);
    smooth(|_, x| (x / 0.7).asinh() + x.atan2(x.slice(s![2])) + (x + 2).acosh() + x.expm1());
}

#[test]
fn loops_with_odd_carries_and_no_trips() {
    smooth(|b, x| b.scan(x, x.slice(s![..0]), |c, e| (c * e, c)).1.sum(0) + x.sin());
    smooth(|b, x| {
        b.for_loop(0..30, (b.constant(1), x), |_, (k, y)| ((k * 3 + 1) % 7 - 3, (y * x.take(k, 0)).sin() + x)).1
    });
    smooth(|b, x| b.for_loop(0..21, [x, x.sin(), x.floor()], |_, [p, q, r]| [q, r, (p * x).cos()])[0]);
    smooth(|b, x| b.for_loop(b.constant(5)..b.constant(2), x.sin(), |_, y| (y * x).log()));
    smooth(|b, x| {
        b.for_loop(-10..12, x, |i, y| {
            y.dynamic_update_slice_axis(0, i, (y.dynamic_slice_axis(0, -i, 2) * x.slice(s![1..3])).cos())
        })
    });
}

#[test]
fn derivatives_and_branches_inside_loops() {
    smooth(|b, x| b.scan((), x, |(), e| ((), b.if_else(e.gt(0), || e.sqrt().log(), || (-e).sqrt()))).1);
    smooth(|b, x| {
        let (y, back) = b.vjp(x, |x| x.cumsum(0).sin());
        b.for_loop(0..20, y, |_, y| back(y).cos())
    });
}

#[test]
fn a_weight_is_carried_returned_and_differentiated_through_without_being_written() {
    for scale in [1.0, 2.0] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let matrix = Tensor::new([2, 2], &[1.0, 2.0, 3.0, 4.0].map(|element| element * scale)).unwrap();
        let stored = TensorView::new(Dtype::F64, vec![2, 2], matrix.bytes()).unwrap();
        safetensors::serialize_to_file([("w", stored)], None, file.path()).unwrap();
        let weights = Weights::open(file.path()).unwrap();
        let results = evaluate(Backend::Jit, &[1.0, -1.0], |b, x| {
            let w = b.weight::<f64>(&weights, "w", [2, 2]);
            let carried = b.for_loop(0..20, w, |i, w| w.dynamic_update_slice_axis(0, -i, w.slice(s![..1]) * x));
            let slope = b.grad(x, |x| b.scan((), w, |(), row| ((), w.matmul(x) + x.matmul(w) + row * x)).1.sum(..));
            b.tuple([carried, slope, w])
        });
        assert_eq!(results, [1.0, 2.0, 3.0, 4.0, 18.0, 32.0, 1.0, 2.0, 3.0, 4.0].map(|element| element * scale));
    }
}
