//! Builds a small neural network with its training loop, compiles it to native code, and runs it.
//!
//! The network learns which of three interleaved spirals a point lies on. All of training is one native call.

use std::time::Instant;

use ndarray::{Array1, Array2};
use tensorlift::{ComputationBuilder, ElementType, Result, Shape, Value};

const POINTS: usize = 384;
const HIDDEN: usize = 64;
const CLASSES: usize = 3;
const STEPS: usize = 2000;
const LEARNING_RATE: f64 = 1.0;

/// The weights and the bias of each of the two layers. A bias has one row, which stretches to every point.
type Model<'b> = [Value<'b>; 4];

/// The mean cross-entropy, and the number of points whose own class is given more than even odds.
fn score<'b>([w1, b1, w2, b2]: Model<'b>, points: Value<'b>, targets: Value<'b>) -> (Value<'b>, Value<'b>) {
    let hidden = (points.dot(w1) + b1).tanh();
    let of_label = ((hidden.dot(w2) + b2).log_softmax(-1) * targets).sum(1);
    (-of_label.mean(0), of_label.exp().gt(0.5).convert(ElementType::I32).sum(0))
}

fn main() -> Result<()> {
    let b = ComputationBuilder::new("spirals");
    let points = b.parameter("points", Shape::array::<f32>([POINTS, 2]));
    let labels = b.parameter("labels", Shape::array::<i32>([POINTS]));
    let targets = labels.expand_dims(-1).eq(b.arange(CLASSES)).convert(ElementType::F32);
    let untrained = [([2, HIDDEN], 2.0), ([1, HIDDEN], 1.0), ([HIDDEN, CLASSES], 0.1), ([1, CLASSES], 0.0)]
        .map(|(dimensions, deviation)| b.random_normal(Shape::array::<f32>(dimensions), 0.0, deviation));
    let trained = b.for_loop(0..STEPS, untrained, |_, model| {
        let gradient = b.grad(model, |model| score(model, points, targets).0);
        std::array::from_fn(|part| model[part] - gradient[part] * LEARNING_RATE)
    });
    let [before, after] = [untrained, trained].map(|model| score(model, points, targets));
    let computation = b.build((before, after))?;

    let started = Instant::now();
    let executable = computation.compile()?;
    let compile_time = started.elapsed();

    let (points, labels) = spirals();
    let started = Instant::now();
    let (before, after): ((f32, i32), (f32, i32)) = executable.execute((&points, &labels))?.try_into()?;
    let run_time = started.elapsed();

    println!("A 2-{HIDDEN}-{CLASSES} network on {POINTS} points of {CLASSES} spirals");
    for (when, (loss, right)) in [("before training", before), ("after training", after)] {
        println!("  {when:<16} loss {loss:.3}, {right} points right");
    }
    println!("  {:<16} {compile_time:.1?}", "compile");
    println!("  {:<16} {run_time:.1?} for {STEPS} steps, {:.1?} a step", "run", run_time / STEPS as u32);
    Ok(())
}

fn spirals() -> (Array2<f32>, Array1<i32>) {
    let points = Array2::from_shape_fn([POINTS, 2], |(point, axis)| {
        let radius = 0.1 + point as f32 / POINTS as f32;
        let angle = 5.0 * radius + std::f32::consts::TAU * (point % CLASSES) as f32 / CLASSES as f32;
        radius * if axis == 0 { angle.cos() } else { angle.sin() }
    });
    (points, Array1::from_shape_fn(POINTS, |point| (point % CLASSES) as i32))
}
