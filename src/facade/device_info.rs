//! What the host can do: its caches as the system describes them, and its speed as compiled programs find it.

use std::fs;
use std::time::Instant;

use super::compile::CompileOptions;
use crate::builder::{ComputationBuilder, Value};
use crate::error::Result;
use crate::runtime::{Client, Device};
use crate::tensor::{ArrayShape, ElementType, Tensor};

/// The host, as a [`Device`] sees it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// How many threads work on one run.
    pub threads: usize,
    /// The size of each level of the first core's data caches, from the nearest. Empty unless the system is Linux.
    pub cache_bytes: Vec<usize>,
    /// The best rate of a large `f32` matrix product, on all the threads.
    pub flops_per_second: f64,
    /// The best rate of reads plus writes in a pass over an array that no cache holds, on all the threads.
    pub memory_bytes_per_second: f64,
}

impl Device {
    /// Reads and measures the host. This keeps the client's threads busy for up to a few tenths of a second, and
    /// takes up to 512 MiB meanwhile. Other work on the machine lowers the rates.
    pub fn info(&self) -> Result<DeviceInfo> {
        const SIDE: usize = 768;
        let (client, cache_bytes) = (self.client(), cache_bytes());
        let streamed = cache_bytes.last().map_or(0, |bytes| 2 * bytes).clamp(64 << 20, 256 << 20);
        Ok(DeviceInfo {
            threads: client.threads(),
            cache_bytes,
            flops_per_second: 2.0 * (SIDE as f64).powi(3) / best_seconds(client, &[SIDE, SIDE], |x| x.dot(x))?,
            memory_bytes_per_second: 2.0 * streamed as f64 / best_seconds(client, &[streamed / 4], |x| -x)?,
        })
    }
}

fn cache_bytes() -> Vec<usize> {
    let read = |index, name| fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/{name}")).ok();
    let caches = (0..).map_while(|index| read(index, "type").zip(read(index, "size")));
    let sizes = caches.filter(|(kind, _)| kind.trim() != "Instruction");
    sizes.filter_map(|(_, size)| Some(size.trim().strip_suffix('K')?.parse::<usize>().ok()? << 10)).collect()
}

/// The least time that a function of one `f32` array takes, in a few runs. Its result has the same shape.
fn best_seconds(client: &Client, dimensions: &[usize], function: impl Fn(Value<'_>) -> Value<'_>) -> Result<f64> {
    const RUNS: usize = 6;
    let (b, shape) =
        (ComputationBuilder::new("device_info"), ArrayShape::new(ElementType::F32, dimensions.iter().copied()));
    let executable =
        client.compile(&b.build(function(b.parameter("x", shape.clone())))?, &CompileOptions::default())?;
    // Memory that was never written is one shared page, which a cache does hold. These bytes are about 0.75.
    let filled = || Tensor::build(shape.clone(), |bytes| bytes.fill(0x3f));
    let (input, mut output) = (filled()?, filled()?);
    (0..RUNS).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        executable.execute_into(&input, &mut output)?;
        Ok(best.min(start.elapsed().as_secs_f64()))
    })
}
