//! Times a call from Rust against the same computation written with `ndarray`, after checking that they agree.
//!
//! The first case is so small that it measures the overhead of a call. Both sides allocate their results, and both
//! use one thread, which is all that `ndarray` has.

mod timing;

use std::hint::black_box;

use ndarray::{Array, Array2, Axis, Dimension, IntoDimension, s};
use tensorlift::{Argument, Client, CompileOptions, ComputationBuilder, Result, Shape, Value};

/// Relative to the largest result. The two sides add in different orders and have different maths libraries.
const TOLERANCE: f32 = 1e-4;

fn main() -> Result<()> {
    println!("{:<24} {:>14} {:>14} {:>8}", "", "ndarray, us", "tensorlift, us", "ratio");
    axpy()?;
    chain_of_transforms()?;
    policy()?;
    gelu()?;
    softmax()?;
    heat()?;
    product()
}

fn axpy() -> Result<()> {
    let (x, y) = (random(64, 1), random(64, 2));
    let b = ComputationBuilder::new("axpy 64");
    race(&b, 1.5 * parameter(&b, &x) + parameter(&b, &y), (&x, &y), || 1.5 * black_box(&x) + &y)
}

fn chain_of_transforms() -> Result<()> {
    let links: Vec<_> = (0..7).map(|seed| random([4, 4], seed)).collect();
    let b = ComputationBuilder::new("chain of seven 4x4");
    let pose = links.iter().map(|link| parameter(&b, link)).reduce(Value::dot).expect("there are links");
    race(&b, pose, &links[..], || {
        black_box(&links)[2..].iter().fold(links[0].dot(&links[1]), |pose, link| pose.dot(link))
    })
}

fn policy() -> Result<()> {
    let x = random(40, 1);
    let (w1, w2, w3) = (random([64, 40], 2) / 4.0, random([32, 64], 3) / 4.0, random([2, 32], 4) / 4.0);
    let b = ComputationBuilder::new("40-64-32-2 policy");
    let action = [&w1, &w2, &w3].into_iter().fold(parameter(&b, &x), |x, w| parameter(&b, w).dot(x).tanh());
    race(&b, action, (&x, &w1, &w2, &w3), || {
        [&w2, &w3].into_iter().fold(w1.dot(black_box(&x)).mapv_into(f32::tanh), |x, w| w.dot(&x).mapv_into(f32::tanh))
    })
}

fn gelu() -> Result<()> {
    let input = random([384, 1024], 1);
    let b = ComputationBuilder::new("gelu 384x1024");
    let x = parameter(&b, &input);
    race(&b, 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh()), (&input,), || {
        black_box(&input).mapv(|x| 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh()))
    })
}

fn softmax() -> Result<()> {
    const ROWS: usize = 256;
    let input = random([ROWS, 1000], 1);
    let b = ComputationBuilder::new("softmax 256x1000");
    let x = parameter(&b, &input);
    let weights = (x - x.max([1]).reshape([ROWS, 1])).exp();
    race(&b, weights / weights.sum([1]).reshape([ROWS, 1]), (&input,), || {
        let mut weights = black_box(&input).clone();
        for mut row in weights.axis_iter_mut(Axis(0)) {
            let largest = row.fold(f32::NEG_INFINITY, |largest, &x| largest.max(x));
            row.mapv_inplace(|x| (x - largest).exp());
            row /= row.sum();
        }
        weights
    })
}

fn heat() -> Result<()> {
    const INNER: usize = 510;
    let input = random([INNER + 2, INNER + 2], 1);
    let b = ComputationBuilder::new("five-point stencil 512");
    let u = parameter(&b, &input);
    let at = |i, j| u.slice(ndarray::s![i..i + INNER, j..j + INNER]);
    race(&b, 0.25 * (at(0, 1) + at(2, 1) + at(1, 0) + at(1, 2)) - at(1, 1), (&input,), || {
        let at = |i: usize, j: usize| black_box(&input).slice(s![i..i + INNER, j..j + INNER]);
        ndarray::Zip::from(at(0, 1))
            .and(at(2, 1))
            .and(at(1, 0))
            .and(at(1, 2))
            .and(at(1, 1))
            .map_collect(|up, down, left, right, centre| 0.25 * (up + down + left + right) - centre)
    })
}

fn product() -> Result<()> {
    let [x, y]: [Array2<f32>; 2] = [1, 2].map(|seed| random([256, 256], seed));
    let b = ComputationBuilder::new("matmul 256");
    race(&b, parameter(&b, &x).dot(parameter(&b, &y)), (&x, &y), || black_box(&x).dot(&y))
}

/// Checks `result` against `by_hand`, then prints a row with the time of each.
fn race<'b, D: Dimension>(
    b: &'b ComputationBuilder,
    result: Value<'b>,
    arguments: impl Argument + Copy,
    by_hand: impl Fn() -> Array<f32, D>,
) -> Result<()> {
    let computation = b.build(result)?;
    let name = computation.name();
    if !timing::is_selected(name) {
        return Ok(());
    }
    let executable = Client::with_threads(1)?.compile(&computation, &CompileOptions::default())?;

    let got: Array<f32, D> = executable.execute(arguments)?.try_into()?;
    let expected = by_hand();
    let allowed = TOLERANCE * expected.fold(0.0, |largest, x| x.abs().max(largest));
    assert!((got - expected).iter().all(|error| error.abs() <= allowed), "{name}: the two results differ");

    let theirs = timing::seconds_per_call(|| Ok(by_hand()))?;
    let ours = timing::seconds_per_call(|| executable.execute(black_box(arguments)))?;
    println!("{name:<24} {:>14.3} {:>14.3} {:>7.2}x", theirs * 1e6, ours * 1e6, theirs / ours);
    Ok(())
}

fn parameter<'b, D: Dimension>(b: &'b ComputationBuilder, like: &Array<f32, D>) -> Value<'b> {
    b.parameter("input", Shape::array::<f32>(like.shape().iter().copied()))
}

fn random<D: Dimension>(dimensions: impl IntoDimension<Dim = D>, seed: u64) -> Array<f32, D> {
    let mut generator = fastrand::Rng::with_seed(seed);
    Array::from_shape_simple_fn(dimensions.into_dimension(), || 2.0 * generator.f32() - 1.0)
}
