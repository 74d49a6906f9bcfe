//! Times compilation of several kinds of graph, from about 10 ops to 100,000. Linear growth is 10x a step.
//!
//! The time is from a built `Computation` to an `Executable`, in a warm process; `tensorlift bench` gives the cold
//! time from text. Each repeat has a constant of its own, so that no two can share their code by being equal.

mod timing;

use tensorlift::{CacheSize, Client, ClientOptions, CompileOptions, Computation, ComputationBuilder, Result, Shape};

struct Kind {
    name: &'static str,
    /// The builder calls in one repeat, apart from constants and broadcasts.
    ops_per_repeat: usize,
    build: fn(repeats: usize) -> Result<Computation>,
}

const KINDS: [Kind; 9] = [
    Kind { name: "element-wise chain", ops_per_repeat: 5, build: elementwise_chain },
    Kind { name: "scalar recurrence", ops_per_repeat: 5, build: scalar_recurrence },
    Kind { name: "layers", ops_per_repeat: 10, build: layers },
    Kind { name: "small loops", ops_per_repeat: 10, build: small_loops },
    Kind { name: "barriers", ops_per_repeat: 2, build: barriers },
    Kind { name: "small updates", ops_per_repeat: 5, build: small_updates },
    Kind { name: "many results", ops_per_repeat: 1, build: many_results },
    Kind { name: "concatenation", ops_per_repeat: 2, build: concatenation },
    Kind { name: "many carries", ops_per_repeat: 5, build: many_carries },
];

fn main() -> Result<()> {
    let client = Client::with_options(&ClientOptions { memory_cache: CacheSize::ZERO, ..ClientOptions::default() })?;
    println!("{:<20} {:>8} {:>12} {:>10} {:>8}", "", "ops", "compile, ms", "us an op", "growth");
    for kind in KINDS.iter().filter(|kind| timing::is_selected(kind.name)) {
        let mut previous = None;
        for ops in [10, 100, 1_000, 10_000, 100_000] {
            let computation = (kind.build)(ops / kind.ops_per_repeat)?;
            let seconds = timing::seconds_per_call(|| client.compile(&computation, &CompileOptions::default()))?;
            let growth = previous.replace(seconds).map_or(String::new(), |before| format!("{:.1}x", seconds / before));
            let each = seconds / ops as f64;
            println!("{:<20} {ops:>8} {:>12.3} {:>10.2} {growth:>8}", kind.name, seconds * 1e3, each * 1e6);
        }
    }
    Ok(())
}

/// A value just below one that differs, even as an `f32`, for every repeat.
fn coefficient(repeat: usize) -> f64 {
    0.99 - repeat as f64 * 1e-6
}

fn elementwise_chain(repeats: usize) -> Result<Computation> {
    let b = ComputationBuilder::new("elementwise_chain");
    let [x, y] = ["x", "y"].map(|name| b.parameter(name, Shape::array::<f32>([1000])));
    b.build((0..repeats).fold(x, |x, repeat| (x * coefficient(repeat) + y).abs().sqrt().maximum(y)))
}

/// Every value is used twice, so a pass that walks the graph as a tree takes exponential time.
fn scalar_recurrence(repeats: usize) -> Result<Computation> {
    let b = ComputationBuilder::new("scalar_recurrence");
    let start = ["x", "y"].map(|name| b.parameter(name, Shape::scalar::<f64>()));
    b.build((0..repeats).fold(start, |[x, y], repeat| [x * coefficient(repeat) - y * 0.1, y + x * 0.1]))
}

/// Residual layers, each a product and a normalisation.
fn layers(repeats: usize) -> Result<Computation> {
    const ROWS: usize = 8;
    const WIDTH: usize = 32;
    let b = ComputationBuilder::new("layers");
    let x = b.parameter("x", Shape::array::<f32>([ROWS, WIDTH]));
    let w = b.parameter("w", Shape::array::<f32>([WIDTH, WIDTH]));
    b.build((0..repeats).fold(x, |x, repeat| {
        let y = x + x.dot(w).tanh() * coefficient(repeat);
        y / ((y * y).sum([1]) + 1e-5).sqrt().reshape([ROWS, 1])
    }))
}

/// The trip count is a parameter, so that no loop can be unrolled away.
fn small_loops(repeats: usize) -> Result<Computation> {
    let b = ComputationBuilder::new("small_loops");
    let x = b.parameter("x", Shape::array::<f32>([4]));
    let steps = b.parameter("steps", Shape::scalar::<i32>());
    b.build((0..repeats).fold(x, |x, repeat| {
        let (_, y) = b.while_loop(
            (b.constant(0), x),
            |(step, _)| step.lt(steps),
            |(step, y)| (step + 1, (y + x / (y.abs() + 1.0)) * coefficient(repeat)),
        );
        (x + y) * 0.5
    }))
}

/// Every value has the bytes of the first.
fn barriers(repeats: usize) -> Result<Computation> {
    let b = ComputationBuilder::new("barriers");
    let x = b.parameter("x", Shape::array::<f32>([400]));
    b.build((0..repeats).fold(x, |x, repeat| x.reshape([[20, 20], [10, 40]][repeat % 2]).barrier()))
}

/// Each element of the array depends on every update.
fn small_updates(repeats: usize) -> Result<Computation> {
    let b = ComputationBuilder::new("small_updates");
    let (x, y) = (b.parameter("x", Shape::array::<f32>([12])), b.parameter("y", Shape::scalar::<f32>()));
    let at = b.parameter("at", Shape::scalar::<i32>());
    b.build((0..repeats).fold(x, |x, repeat| {
        x.dynamic_update_slice((y * coefficient(repeat)).abs().reshape([1]), [at + repeat as i32])
    }))
}

fn many_results(repeats: usize) -> Result<Computation> {
    let b = ComputationBuilder::new("many_results");
    let x = b.parameter("x", Shape::array::<f32>([64]));
    b.build(b.tuple((0..repeats).map(|repeat| x * coefficient(repeat))))
}

fn concatenation(repeats: usize) -> Result<Computation> {
    let b = ComputationBuilder::new("concatenation");
    let x = b.parameter("x", Shape::array::<f32>([64]));
    b.build(b.concatenate((0..repeats).map(|repeat| (x * coefficient(repeat)).abs()), 0))
}

/// No carry can be updated in place, so each has two buffers that take turns.
fn many_carries(repeats: usize) -> Result<Computation> {
    let b = ComputationBuilder::new("many_carries");
    let (x, steps) = (b.parameter("x", Shape::array::<f32>([8, 8])), b.parameter("steps", Shape::scalar::<i32>()));
    let (_, arrays) = b.while_loop(
        (b.constant(0), b.tuple((0..repeats).map(|repeat| x * coefficient(repeat)))),
        |(step, _)| step.lt(steps),
        |(step, arrays)| (step + 1, b.tuple((0..repeats).map(|k| (arrays.element(k).t() * coefficient(k)).abs()))),
    );
    b.build(arrays)
}
