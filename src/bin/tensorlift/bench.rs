//! `tensorlift bench`: times one cold compile, and then many calls.

use std::hint::black_box;
use std::time::{Duration, Instant};

use tensorlift::{
    Client, CompileOptions, Distribution, Executable, Feed, KernelTime, Literal, Result, Signature, Tensor,
};

use crate::{Outcome, Program, Target, print};

/// Calls are timed in batches at least this long, so that reading the clock is under a thousandth of the time.
const SHORTEST_BATCH: Duration = Duration::from_micros(50);

/// A median needs a few samples, however slow each is.
const FEWEST_BATCHES: usize = 3;

pub fn bench(
    program: &Program,
    target: &Target,
    client: &Client,
    duration: Duration,
    json: bool,
    kernels: bool,
) -> Outcome {
    if kernels && program.path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(format!("--kernels reads {} twice, so it must be a regular file", program.path.display()).into());
    }
    let start = Instant::now();
    let executable = program.compile(client, &target.options())?;
    let compile_s = start.elapsed().as_secs_f64();
    executable.pack_weights();
    let pack_s = start.elapsed().as_secs_f64() - compile_s;
    let statistics = client.cache_statistics();
    let cached = statistics.disk_hits + statistics.saved_hits > 0;

    let given = program.inputs(executable.signature())?;
    let arrays = given.map_or_else(|| random_arrays(executable.signature()), Ok)?;
    // This call reports wrong inputs, and starts the threads and maps the memory that later calls reuse.
    executable.run_with(&arrays, &target.run_options())?;
    let (parameters, mut arrays) = (executable.signature().parameters.iter(), arrays.into_iter());
    let arguments = parameters
        .map(|parameter| Literal::from_leaves(&parameter.shape, arrays.by_ref().take(parameter.shape.leaves().len())));
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    let (mut samples, calls_in_batch) = sample(client, &executable, &arguments, duration)?;
    let profiled = kernels.then(|| program.compile(client, &CompileOptions { profile: true, ..target.options() }));
    let kernels = profiled.map(|profiled| time_kernels(client, &profiled?, &arguments, duration)).transpose()?;

    samples.sort_by(f64::total_cmp);
    let (run_s, fastest_s, calls) = (samples[samples.len() / 2], samples[0], samples.len() * calls_in_batch);
    let scratch_bytes = executable.scratch_bytes();
    let report = if json {
        let mut report = serde_json::json!({
            "compile_s": compile_s, "run_s": run_s, "fastest_run_s": fastest_s, "calls": calls,
            "scratch_bytes": scratch_bytes, "cached": cached, "pack_s": pack_s,
        });
        if let Some((kernels, runs)) = kernels {
            let entry = |kernel: KernelTime| {
                serde_json::json!({
                    "name": kernel.name, "run_s": kernel.time.as_secs_f64() / runs, "calls": kernel.calls as f64 / runs,
                    "sources": kernel.sources,
                })
            };
            report["kernels"] = kernels.into_iter().map(entry).collect();
        }
        report.to_string()
    } else {
        let [compile, pack, run, fastest] = [compile_s, pack_s, run_s, fastest_s].map(Duration::from_secs_f64);
        let note = if cached { " (the code was already made)" } else { "" };
        format!(
            "compile  {compile:.2?}{note}\npack     {pack:.2?}\n\
             run      {run:.2?} (median of {calls} calls; fastest {fastest:.2?})\nscratch  {scratch_bytes} bytes"
        ) + &kernels.map(|(kernels, runs)| table(&kernels, runs)).unwrap_or_default()
    };
    print(report)
}

fn random_arrays(signature: &Signature) -> Result<Vec<Tensor>> {
    let shapes = signature.parameters.iter().flat_map(|parameter| parameter.shape.leaves());
    shapes.zip(0..).map(|(shape, seed)| Distribution::Plain.tensor(shape, seed)).collect()
}

/// What each kernel took, the slowest first, and in how many runs.
fn time_kernels(
    client: &Client,
    profiled: &Executable,
    arguments: &[Literal],
    duration: Duration,
) -> Result<(Vec<KernelTime>, f64)> {
    let (start, mut runs) = (Instant::now(), 0.0);
    while runs == 0.0 || start.elapsed() < duration {
        profiled.execute(arguments)?;
        drop_outfeeds(client)?;
        runs += 1.0;
    }
    let mut kernels = profiled.kernel_times();
    kernels.sort_by_key(|kernel| std::cmp::Reverse(kernel.time));
    Ok((kernels, runs))
}

fn drop_outfeeds(client: &Client) -> Result<()> {
    client.local_replicas().try_for_each(|replica| client.outfeed(replica).map(Feed::reset))
}

fn table(kernels: &[KernelTime], runs: f64) -> String {
    let total = kernels.iter().map(|kernel| kernel.time).sum::<Duration>().max(Duration::from_nanos(1));
    let row = |KernelTime { name, sources, calls, time, .. }: &KernelTime| {
        let (share, calls) = (100.0 * time.div_duration_f64(total), (*calls as f64 / runs).round());
        let sources = sources.join("; ").replace(char::is_control, " ");
        format!("\n{:>10.2?} {share:>5.1}% {calls:>7}  {name:<12} {sources}", time.div_f64(runs))
    };
    let heading = format!("\n\n{:>10} {:>6} {:>7}  {:<12} sources", "each run", "share", "calls", "kernel");
    heading + &kernels.iter().map(row).collect::<String>()
}

/// The seconds that one call took in each batch, and how many calls a batch has.
fn sample(
    client: &Client,
    executable: &Executable,
    arguments: &[Literal],
    duration: Duration,
) -> Result<(Vec<f64>, usize)> {
    let (start, mut samples, mut calls) = (Instant::now(), Vec::new(), 1);
    while samples.len() < FEWEST_BATCHES || start.elapsed() < duration {
        let batch_start = Instant::now();
        for _ in 0..calls {
            drop(black_box(executable.execute(black_box(arguments))?));
        }
        let elapsed = batch_start.elapsed();
        drop_outfeeds(client)?;
        // Only the first few batches set the size, so that one fast batch cannot throw away a long measurement.
        if elapsed < SHORTEST_BATCH && samples.len() < FEWEST_BATCHES {
            calls *= 2;
            samples.clear();
        } else {
            samples.push(elapsed.as_secs_f64() / calls as f64);
        }
    }
    Ok((samples, calls))
}
