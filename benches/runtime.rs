//! Times the runtime around a program: managed runs, concurrent callers, and the tail of a prepared call.

mod timing;

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use ndarray::{Array1, Array2};
use tensorlift::{
    Client, CompileOptions, Computation, ComputationBuilder, Device, Executable, PreparedCall, Result, RunOptions,
    Shape, Tensor, TriangularOptions,
};

const CALLERS: usize = 16;

fn main() -> Result<()> {
    type Case = fn(&Client) -> Result<()>;
    let cases: [(_, Case); _] = [("overhead", overhead), ("callers", callers), ("prepared", prepared), ("info", info)];
    cases.into_iter().filter(|(name, _)| timing::is_selected(name)).try_for_each(|(_, case)| case(&Client::new()))
}

fn compile(client: &Client, computation: Result<Computation>) -> Result<Executable> {
    client.compile(&computation?, &CompileOptions::default())
}

fn axpy() -> Result<Computation> {
    let b = ComputationBuilder::new("axpy 64");
    let [x, y] = ["x", "y"].map(|name| b.parameter(name, Shape::array::<f32>([64])));
    b.build(1.5 * x + y)
}

/// Halves a few values until they are small, so that its time depends on them.
fn short_loop() -> Result<Computation> {
    let b = ComputationBuilder::new("short loop");
    let x = b.parameter("x", Shape::array::<f32>([4]));
    b.build(b.while_loop(x, |x| x.dot(x).gt(1e-6), |x| x * 0.5))
}

/// Two square dense layers on a batch.
fn layers(batch: usize, width: usize) -> Result<Computation> {
    let b = ComputationBuilder::new(format!("two layers {batch}x{width}"));
    let [x, weights] = [batch, width].map(|rows| b.parameter("input", Shape::array::<f32>([rows, width])));
    b.build(x.dot(weights).tanh().dot(weights).tanh())
}

fn inputs(computation: &Computation) -> Result<Vec<Tensor>> {
    tensorlift::random_inputs(computation, tensorlift::Distribution::Plain, 0)
}

fn overhead(client: &Client) -> Result<()> {
    let (executable, device, inputs) = (compile(client, axpy())?, Device::new(client)?, inputs(&axpy()?)?);
    let (mut prepared, plain) = (PreparedCall::new(compile(client, axpy())?)?, RunOptions::default());
    let timed = RunOptions { timeout: Some(Duration::from_secs(1)), cancel: None };
    device.add("f", compile(client, axpy())?)?;
    let called_back = || {
        let (sender, receiver) = mpsc::sync_channel(1);
        device.submit("f", &inputs, &plain)?.on_done(move |_, result| _ = sender.send(result));
        std::iter::repeat_with(|| receiver.try_recv().inspect_err(|_| thread::yield_now())).flatten().next().transpose()
    };
    let rows = [
        ("direct", timing::seconds_per_call(|| executable.execute(black_box(&inputs)))?),
        ("direct, with a time-out", timing::seconds_per_call(|| executable.execute_with(&inputs, &timed))?),
        ("prepared", timing::seconds_per_call(|| prepared.execute(black_box(&inputs)).map(drop))?),
        ("managed, waited for", timing::seconds_per_call(|| device.submit("f", &inputs, &plain)?.wait())?),
        ("managed, with a time-out", timing::seconds_per_call(|| device.submit("f", &inputs, &timed)?.wait())?),
        ("managed, on a worker and back", timing::seconds_per_call(called_back)?),
    ];
    println!("{:<32} {:>10} {:>10}", "axpy 64, back to back", "us", "adds, us");
    for (name, seconds) in rows {
        println!("{name:<32} {:>10.3} {:>10.3}", seconds * 1e6, (seconds - rows[0].1) * 1e6);
    }
    Ok(())
}

fn callers(client: &Client) -> Result<()> {
    println!("\n{:<32} {:>10} {:>10} {:>8}", "runs a second", "1 caller", format!("{CALLERS} callers"), "ratio");
    for computation in [axpy()?, short_loop()?, layers(8, 128)?, layers(32, 128)?, layers(128, 256)?, layers(512, 384)?]
    {
        let (device, inputs, options) = (Device::new(client)?, inputs(&computation)?, RunOptions::default());
        let executable = compile(client, Ok(computation.clone()))?;
        device.add("f", compile(client, Ok(computation.clone()))?)?;
        let direct = || executable.execute(&inputs).map(drop);
        let managed = || device.submit("f", &inputs, &options)?.wait().map(drop);
        for (way, call) in [("direct", &direct as &(dyn Fn() -> _ + Sync)), ("managed", &managed)] {
            // The two take turns, so that other work on the machine does not fall on one alone.
            let (mut one, mut many) = (0_f64, 0_f64);
            for _ in 0..3 {
                (one, many) = (one.max(throughput(1, call)?), many.max(throughput(CALLERS, call)?));
            }
            println!("{:<32} {one:>10.0} {many:>10.0} {:>7.2}x", format!("{}, {way}", computation.name()), many / one);
        }
    }
    Ok(())
}

fn throughput(callers: usize, call: &(dyn Fn() -> Result<()> + Sync)) -> Result<f64> {
    let (start, is_over) = (Instant::now(), AtomicBool::new(false));
    let repeat = || {
        (0..)
            .take_while(|_| !is_over.load(Ordering::Relaxed))
            .try_fold(0.0, |calls, _: u64| call().map(|()| calls + 1.0))
    };
    let calls: Result<f64> = thread::scope(|scope| {
        let threads: Vec<_> = (0..callers).map(|_| scope.spawn(repeat)).collect();
        thread::sleep(Duration::from_millis(200));
        is_over.store(true, Ordering::Relaxed);
        threads.into_iter().map(|thread| thread.join().expect("a caller does not panic")).sum()
    });
    Ok(calls? / start.elapsed().as_secs_f64())
}

/// A damped least-squares step for a 6 by 12 Jacobian, through a Cholesky factorisation.
fn controller() -> Result<Computation> {
    let b = ComputationBuilder::new("controller");
    let (jacobian, error) =
        (b.parameter("jacobian", Shape::array::<f32>([6, 12])), b.parameter("error", Shape::array::<f32>([6])));
    let (factor, _) = (jacobian.dot(jacobian.t()) + b.constant(Array2::<f32>::eye(6))).cholesky(true);
    let solve =
        |sides| factor.triangular_solve(sides, TriangularOptions { lower: true, ..TriangularOptions::default() });
    b.build(solve(jacobian).t().dot(solve(error.reshape([6, 1]))))
}

fn prepared(client: &Client) -> Result<()> {
    const TICKS: u32 = 5000;
    let mut call = PreparedCall::new(compile(client, controller())?)?;
    let jacobian = Array2::from_shape_fn([6, 12], |(row, column)| ((row * column) as f32).sin());
    let error = Array1::<f32>::ones(6);
    println!("\n{:<32} {:>10} {:>10} {:>10} {:>10}", "prepared call at 1 kHz, us", "median", "99%", "99.9%", "longest");
    for (name, compiles) in [("alone", false), ("while another thread compiles", true)] {
        let is_compiling = AtomicBool::new(compiles);
        let mut times = thread::scope(|scope| {
            let compiler = scope.spawn(|| {
                let mut turns = std::iter::repeat(()).take_while(|()| is_compiling.load(Ordering::Relaxed));
                // A new client has nothing in its cache.
                turns.try_for_each(|()| compile(&Client::new(), layers(128, 256)).map(drop))
            });
            let first = Instant::now();
            let times = (0..TICKS).map(|tick| {
                thread::sleep((first + Duration::from_millis(1) * tick).saturating_duration_since(Instant::now()));
                let start = Instant::now();
                call.execute((&jacobian, &error)).map(|_| start.elapsed().as_secs_f64() * 1e6)
            });
            let times: Result<Vec<_>> = times.collect();
            is_compiling.store(false, Ordering::Relaxed);
            compiler.join().expect("compiling does not panic").and(times)
        })?;
        times.sort_by(f64::total_cmp);
        let quantiles = [500, 990, 999, 1000].map(|thousandths| times[times.len() * thousandths / 1000 - 1]);
        println!("{name:<32}{}", quantiles.map(|time| format!(" {time:>10.2}")).concat());
    }
    Ok(())
}

fn info(client: &Client) -> Result<()> {
    println!("\n{:#?}", Device::new(client)?.info()?);
    Ok(())
}
