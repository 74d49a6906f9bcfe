//! Half-precision derivatives that are sums of more terms than their type can count.

use tensorlift::ElementType::{self, BF16, F16, F32, I32};
use tensorlift::{ArrayShape, ComputationBuilder, Shape, Tensor, Value};

use super::run;
use crate::ops::indexing::rows;

type Function = for<'b> fn(&'b ComputationBuilder, Value<'b>) -> Value<'b>;

/// Both types hold this number, but neither gets there by adding ones.
const SHARES: usize = 4096;

/// The result of a function of `length` ones, which are known only at run time.
fn at_ones(
    element: ElementType,
    length: usize,
    function: impl for<'b> Fn(&'b ComputationBuilder, Value<'b>) -> Value<'b>,
) -> Vec<f64> {
    let b = ComputationBuilder::new("halves");
    let result = function(&b, b.parameter("x", Shape::array::<f32>([length])).convert(element));
    run(&b.build(result).unwrap(), &[Tensor::new([length], &vec![1.0_f32; length]).unwrap()])
}

#[test]
fn a_gradient_is_summed_in_f32_however_its_value_is_read() {
    fn first(x: Value<'_>) -> Value<'_> {
        x.take(0, 0).convert(F32)
    }
    let functions: [Function; 5] = [
        |b, x| x.take(b.arange(SHARES) / SHARES, 0).sum(0),
        |b, x| b.for_loop(0..SHARES, b.constant(0.0_f32), |_, sum| sum + first(x)),
        |b, x| {
            b.for_loop(0..SHARES, b.constant(0.0_f32), |_, sum| {
                sum + first(x.dynamic_slice_axis(0, sum.lt(0).convert(I32), 1))
            })
        },
        |b, x| b.for_loop(0..SHARES, b.constant(0.0_f32), |_, sum| b.if_else(sum.ge(0), || sum + first(x), || sum)),
        |b, x| b.for_loop(0..SHARES, (x, b.constant(0.0_f32)), |_, (x, sum)| (x.abs(), sum + first(x))).1,
    ];
    for element in [F16, BF16] {
        for (number, function) in functions.into_iter().enumerate() {
            let gradient = at_ones(element, 2, |b, x| b.grad(x, |x| function(b, x)));
            assert_eq!(gradient, [SHARES as f64, 0.0], "function {number} of {element}");
        }
    }
    let unrolled = at_ones(BF16, 1, |b, x| b.grad(x, |x| (0..512).fold(x, |sum, _| sum + x).sum(0)));
    assert_eq!(unrolled, [512.0], "513, rounded once");
}

#[test]
fn extremes_share_their_derivative_among_more_ties_than_the_type_can_count() {
    const TIES: usize = 1 << 17;
    let functions: [Function; 2] = [
        |_, x| x.max(0),
        |b, x| {
            let least = b.full(ArrayShape::new(x.shape().unwrap().leaves()[0].element, [1]), 0);
            b.scatter(least, b.arange(TIES) / TIES, x, &rows(1), Value::maximum).squeeze(0)
        },
    ];
    for (element, function) in [F16, BF16].into_iter().flat_map(|element| functions.map(|function| (element, function)))
    {
        let extremes = at_ones(element, TIES, |b, x| {
            let gradient = b.grad(x, |x| function(b, x));
            b.stack([gradient.min(0), gradient.max(0), b.jvp(x, x, |x| function(b, x)).1], 0)
        });
        assert_eq!(extremes, [1.0 / TIES as f64, 1.0 / TIES as f64, 1.0], "{element}");
    }
}
