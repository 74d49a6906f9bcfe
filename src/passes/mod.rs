//! Rewrites a graph into a leaner one with the same values and the same effects, in the same order.
//! Knows nothing of machine code.
//!
//! The work is done by one [`rewriter`], which decomposes, simplifies, folds and shares each node as it is made,
//! so nothing iterates to a fixed point and time is linear in the graph.
//!
//! # The form that comes out
//!
//! - There is no `Call`, `Map`, `Sort`, `SelectAndScatter` or `RandomBits`.
//! - The regions of `Reduce`, `ReduceWindow`, `Scan` and `Scatter` hold only scalar `Parameter`, `Constant` and
//!   `Elementwise` nodes.
//! - `Convolution` and `ReduceWindow` have `Padding::Valid` and no base dilation.
//! - A `Barrier` has one operand.
//! - Complex values are only the top graph's parameters and results, weights, and the operands and results of
//!   `Fft`, `Linalg`, `Effect` and `Reinterpret`. There is no `Real`, `Imag` or `Complex` op.
//! - A value with no elements is a `Constant`, a parameter of the top graph, or a result of an `Effect` or a
//!   `Linalg`. Only those two ops and the top graph's results use one.
//! - Each graph starts with its parameters, and every other node leads to a result or an effect.
//!
//! [`form::check`] tests all but the last. What [`simplify`] and [`control`] add is for speed alone: a back end may
//! expect it, but must be right without it.

mod barriers;
mod complex;
mod context;
mod control;
mod decompose;
mod differentiable;
mod fold;
mod form;
mod formula;
mod prune;
mod range;
mod rewriter;
pub mod shorthand;
mod simplify;
#[cfg(test)]
mod tests;

pub use self::form::is_plain;
pub use self::formula::Term;
pub use self::rewriter::{Copies, Rewriter, Shapes, operations};
use crate::error::{Error, Result};
use crate::ir::{self, Region};
use crate::limits;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Without it, the program's constants count as values that are known only at run time.
    pub fold_constants: bool,
    /// Whether to verify the graph after each pass, and its form after the last.
    pub verify: bool,
}

type Pass = fn(&Region, &Options) -> Result<Region>;

const PASSES: &[(&str, Pass)] = &[
    ("hide-constants", barriers::run), // First, so that the constants that later passes make stay visible.
    ("split-complex", complex::run),   // Before the rewrite rules, which know only real numbers.
    ("rewrite", rewriter::run),        // Resolves padding, inlines, decomposes, simplifies, folds, shares and prunes.
];

/// What a copy of the graph starts with, with the tables beside it. The rewriter asks for more as it goes.
const BYTES_PER_OP: usize = 384;

pub fn run(graph: &Region, options: &Options) -> Result<Region> {
    let mut graph = graph.clone();
    for (name, pass) in PASSES {
        limits::check_memory(graph.inlined_ops().saturating_mul(BYTES_PER_OP), "compile the program")?;
        graph = pass(&graph, options)?;
        if options.verify {
            ir::verify(&graph).map_err(|fault| Error::internal(format!("after {name}: {fault}")))?;
        }
    }
    if options.verify {
        form::check(&graph)?;
    }
    Ok(graph)
}
