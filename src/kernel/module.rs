//! A whole program in kernel IR, with the plain data that its code refers to.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use serde::{Deserialize, Serialize};
use tensorlift_support::{Context, Fft, Pool, Prepared, Routine};

use super::ir::{Function, FunctionId};
use crate::error::Result;
use crate::ir::{Alias, Effect};
use crate::limits;
use crate::origin::Origin;
use crate::tensor::{ArrayShape, Tensor};

pub struct Module<F = Arc<Function>> {
    /// What is kept of each function.
    pub functions: PrimaryMap<FunctionId, F>,
    /// A name for each function, for listings and profilers.
    pub names: PrimaryMap<FunctionId, String>,
    /// Has the signature of [`tensorlift_support::Entry`].
    pub entry: FunctionId,
    pub resources: Resources,
}

/// What a program's code needs from whoever runs it. It refers to each list by position.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Resources {
    /// Stored apart from the rest, so that they can be shared with the program.
    #[serde(skip)]
    pub constants: Vec<Tensor>,
    pub routines: Vec<Routine>,
    pub effects: Vec<EffectSite>,
    /// The working memory of one call.
    pub arena_bytes: usize,
    /// The working memory of each thread that runs generated kernels. Routines ask for their own.
    pub local_bytes: usize,
    /// Whether any generated kernel is worth running on several threads.
    pub parallel: bool,
    /// Whether the code has a loop that polls for cancellation.
    pub has_loops: bool,
    /// The code expects each of these parameters to be in the memory of its result.
    pub aliases: Vec<Alias>,
    /// Unless there are none, the code must be given a [`TimingContext`].
    pub timed_steps: Vec<TimedStep>,
}

/// A stretch of the program that reports when it starts and ends. They never nest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TimedStep {
    pub name: String,
    /// The name and the origin of each op whose value it stores.
    pub sources: Vec<(String, Origin)>,
}

/// The table of code that has timed steps. The results of its two further functions mean nothing.
#[repr(C)]
pub struct TimingContext {
    pub context: Context,
    pub start_step: unsafe extern "C" fn(*const Context) -> usize,
    pub end_step: unsafe extern "C" fn(*const Context, number: usize) -> usize,
}

impl Resources {
    /// Makes the plans of the routines.
    pub fn prepare_routines(&self) -> Result<Vec<Box<dyn Prepared>>> {
        let prepare = |routine: &Routine| {
            if let Routine::Fft(Fft { double, lengths, .. }) = routine {
                // A length with a large prime factor is padded to a few times itself, and has several tables.
                let entries =
                    lengths.iter().map(|&length| if length.is_power_of_two() { 2 * length } else { 12 * length });
                let bytes = entries.sum::<usize>() * if *double { 16 } else { 8 };
                limits::check_memory(bytes, format_args!("plan a Fourier transform of {lengths:?} points"))?;
            }
            Ok(routine.prepare())
        };
        self.routines.iter().map(prepare).collect()
    }

    /// The first part of a call's working memory.
    pub fn padded_arena_bytes(&self) -> usize {
        padded(self.arena_bytes)
    }

    /// How far apart the threads' own memories are.
    pub fn padded_local_bytes(&self) -> usize {
        padded(self.local_bytes)
    }

    /// The second part: each thread's own memory while a kernel runs, and a routine's scratch while that runs.
    pub fn shared_bytes(&self, routines: &[Box<dyn Prepared>], pool: &Pool) -> usize {
        let locals = self.padded_local_bytes().saturating_mul(if self.parallel { pool.threads() } else { 1 });
        routines.iter().map(|routine| routine.scratch_bytes(pool)).fold(locals, usize::max)
    }

    /// Every place in the user's source that a run may name.
    pub fn origins_mut(&mut self) -> impl Iterator<Item = &mut Origin> {
        let Self {
            effects,
            timed_steps,
            aliases: _,
            constants: _,
            routines: _,
            arena_bytes: _,
            local_bytes: _,
            parallel: _,
            has_loops: _,
        } = self;
        let sources = timed_steps.iter_mut().flat_map(|step| &mut step.sources).map(|(_, origin)| origin);
        effects.iter_mut().map(|site| &mut site.origin).chain(sources)
    }
}

/// Neighbouring threads share no pair of cache lines, which processors fetch together.
fn padded(bytes: usize) -> usize {
    bytes.checked_next_multiple_of(128).unwrap_or(usize::MAX)
}

/// An effect, and the arrays whose addresses the code passes to it: its operands, then its results.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EffectSite {
    pub effect: Effect,
    pub operands: Vec<ArrayShape>,
    pub results: Vec<ArrayShape>,
    pub origin: Origin,
}
