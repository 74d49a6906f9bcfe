//! Decides what fuses, in what order it runs, and in which memory. Knows no instruction set.
//!
//! 1. [`materialize`] picks the values that get buffers, and [`stages`] writes a loop nest for each.
//! 2. [`fuse`] groups nests that work on the same rows into kernels, and [`cut`] and [`tile`] make tasks of those.
//! 3. [`order`] lines the steps up so that updates can happen in place, and [`memory`] gives buffers their homes.

mod arena;
mod axes;
mod body;
mod check;
mod control;
mod cut;
mod describe;
pub mod expr;
mod fuse;
mod histogram;
mod holders;
pub mod index;
mod materialize;
mod memory;
pub mod nest;
mod order;
mod outline;
mod products;
mod repack;
mod routines;
mod rows;
mod stages;
pub mod steps;
mod tile;
pub mod vectorize;
mod widen;

pub use stages::identity;
pub use steps::Plan;

use crate::error::Result;
use crate::ir::{Alias, Graph};
use crate::limits;
use steps::Home;

#[derive(Clone, Copy)]
pub struct Options {
    /// The size of a vector register.
    pub vector_bytes: usize,
    pub vector_registers: usize,
    /// Tiles and splits even the smallest work, so that small tests reach the paths that large programs take.
    pub cramped: bool,
    /// Checks the buffer plan.
    pub verify: bool,
}

impl Options {
    /// How many lanes a nest will have, unless it is fused with one of wider data.
    fn lanes(&self, nest: &nest::Nest) -> i64 {
        (self.vector_bytes / nest.writes().map(|place| place.element.bytes()).fold(4, usize::max)) as i64
    }

    /// The work, in instructions on one element, from which a kernel is worth several threads.
    fn parallel_work(&self) -> f32 {
        if self.cramped { 64.0 } else { 160_000.0 }
    }

    /// How much a tile may touch, to stay in the first-level cache.
    fn tile_bytes(&self) -> f32 {
        if self.cramped { 256.0 } else { 32_768.0 }
    }

    /// The size of each function that a long program is cut into.
    fn part_instructions(&self) -> f32 {
        if self.cramped { 24.0 } else { 1500.0 }
    }

    /// The shortest side of a product that goes to the support library.
    fn library_side(&self) -> i64 {
        if self.cramped || !self.has_wide_vectors() { 24 } else { 512 }
    }

    /// The library has the processor's widest vectors, and its own register tiles for narrow ones.
    fn has_wide_vectors(&self) -> bool {
        self.vector_bytes > 16
    }
}

/// Plans a graph that has the form which the passes leave. No parameter or result is in two aliases.
pub fn plan(graph: &Graph, aliases: &[Alias], options: &Options) -> Result<Plan> {
    let mut planner = body::Planner::new(*options);
    let inputs = graph.shapes(&graph.parameters).enumerate().map(|(number, shape)| {
        let buffer = planner.buffers.add(shape.clone());
        planner.buffers[buffer].home = Some(Home::Input(number));
        buffer
    });
    let inputs: Vec<_> = inputs.collect();
    let donated: Vec<_> = aliases.iter().map(|alias| inputs[alias.parameter]).collect();
    let mut body = planner.body(graph, &inputs, &donated)?;
    let mut targets = vec![None; graph.results.len()];
    for (alias, &buffer) in aliases.iter().zip(&donated) {
        planner.buffers[buffer].home = Some(Home::Result(alias.result));
        targets[alias.result] = Some(buffer);
    }
    planner.deliver(&mut body, &targets);
    let body::Planner { mut buffers, mut constants, .. } = planner;
    limits::check_memory((largest_kernel(&body.steps) * BYTES_PER_INSTRUCTION) as usize, "compile a kernel")?;
    outline::outline(&mut body.steps, options);
    let arena_bytes = memory::assign_homes(&body.steps, &mut buffers, &mut constants)?;
    let plan = Plan { buffers, steps: body.steps, donated, results: body.results, constants, arena_bytes };
    if options.verify {
        check::check(&plan)?;
    }
    Ok(plan)
}

/// What kernel IR takes for each instruction that the plan expects, once functions are written out and loops unrolled.
const BYTES_PER_INSTRUCTION: f32 = 1024.0;

/// Roughly how many instructions the largest kernel has.
fn largest_kernel(steps: &[steps::Step]) -> f32 {
    let size = |step: &steps::Step| {
        let exprs = step.work.nests().flat_map(|nest| nest.exprs.iter()).map(|(_, expr)| expr.cost());
        let own = exprs.chain(step.work.nests().flat_map(|nest| &nest.folds).map(nest::Fold::cost)).sum();
        step.work.bodies().into_iter().map(largest_kernel).fold(own, f32::max)
    };
    steps.iter().map(size).fold(0.0, f32::max)
}
