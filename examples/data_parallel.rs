//! Trains a small network on four data-parallel replicas. Each takes its own batches from its infeed, and they sum
//! their gradients at every step. Threads and MPI processes print the same text, down to the bits of the weights:
//!
//! ```sh
//! cargo run --release --example data_parallel
//! cargo build --release --features mpi --example data_parallel
//! mpirun -n 4 target/release/examples/data_parallel --mpi
//! ```

use std::thread;

use tensorlift::ndarray::Array2;
use tensorlift::{Client, ClientOptions, CompileOptions, Computation, ComputationBuilder, Result, Shape, Value};

const BATCH: usize = 32;
const INPUTS: usize = 4;
const HIDDEN: usize = 64;
const STEPS: i32 = 2000;
const LEARNING_RATE: f64 = 0.025;

fn main() -> Result<()> {
    // Small feeds keep the loaders just ahead of the training.
    let options = ClientOptions { replicas: 4, feed_bytes: 1 << 20, ..ClientOptions::default() };
    let client = match std::env::args().nth(1).as_deref() {
        None => Client::with_options(&options)?,
        #[cfg(feature = "mpi")]
        Some("--mpi") => Client::over_mpi(&options)?,
        Some(other) => panic!("the only argument is --mpi, with the feature `mpi`, not {other}"),
    };
    let train = client.compile(&training(client.replicas())?, &CompileOptions::default())?;

    let mut random = fastrand::Rng::with_seed(0);
    let initial = (uniform([INPUTS, HIDDEN], &mut random), uniform([HIDDEN, 1], &mut random) * 0.1);
    let weights = thread::scope(|scope| {
        let client = &client;
        client.local_replicas().for_each(|replica| _ = scope.spawn(move || load(client, replica)));
        let weights = train.execute(initial);
        // Closing an infeed ends its loader.
        client.local_replicas().try_for_each(|replica| client.infeed(replica).map(|infeed| infeed.close()))?;
        weights
    })?;

    if let Ok(losses) = client.outfeed(0) {
        for step in 0..STEPS {
            let loss = f32::try_from(losses.pop(&Shape::scalar::<f32>())?)?;
            if step % 400 == 0 || step == STEPS - 1 {
                println!("step {step:>4}  loss {loss}");
            }
        }
        let bytes: Vec<u8> = weights.into_leaves().iter().flat_map(|array| array.bytes().to_vec()).collect();
        println!("weights after {STEPS} steps on {} replicas: {}", client.replicas(), blake3::hash(&bytes));
    }
    Ok(())
}

/// The whole of gradient descent on `tanh(x . first) . second`, as one computation that outfeeds each step's loss.
fn training(replicas: usize) -> Result<Computation> {
    let b = ComputationBuilder::new("training");
    let first = b.parameter("first", Shape::array::<f32>([INPUTS, HIDDEN]));
    let second = b.parameter("second", Shape::array::<f32>([HIDDEN, 1]));
    let batch = Shape::tuple([Shape::array::<f32>([BATCH, INPUTS]), Shape::array::<f32>([BATCH, 1])]);
    let examples = (BATCH * replicas) as f64;
    let weights = b.for_loop(0..STEPS, [first, second], |_, weights| {
        let [x, target]: [Value; 2] = b.infeed(batch).unpack();
        let (loss, gradients) = b.value_and_grad(weights, |[first, second]| {
            (x.dot(first).tanh().dot(second) - target).square().sum(..) / examples
        });
        b.outfeed(loss.cross_replica_sum());
        [0, 1].map(|layer| weights[layer] - gradients[layer].cross_replica_sum() * LEARNING_RATE)
    });
    b.build(weights)
}

/// Feeds a replica its own samples of `sin(2 a) + b - c`, until its infeed is closed.
fn load(client: &Client, replica: usize) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1 + replica as u64);
    loop {
        let x = uniform([BATCH, INPUTS], &mut random);
        let target =
            Array2::from_shape_fn([BATCH, 1], |(row, _)| (2.0 * x[[row, 0]]).sin() + x[[row, 1]] - x[[row, 2]]);
        client.infeed(replica)?.push((x, target))?;
    }
}

fn uniform(dimensions: [usize; 2], random: &mut fastrand::Rng) -> Array2<f32> {
    Array2::from_shape_simple_fn(dimensions, || 2.0 * random.f32() - 1.0)
}
