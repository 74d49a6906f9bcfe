//! Differentiates a graph into another graph. Knows nothing of the builder or of back ends.
//!
//! Each derivative is written once, as a [`forward`] rule that turns the tangents of an op's operands into those of
//! its results by linear ops. Reverse mode runs those ops [`backward`], for which only a linear op needs a rule. The
//! file of each op family holds both kinds.
//!
//! A tangent or a cotangent that is zero is `None`, and no op is made for it. [`activity`] finds the values that lie
//! between an input and an output, and no other is differentiated.

mod activity;
mod backward;
mod branches;
mod effects;
mod elementwise;
mod forward;
mod indexing;
mod jacobian;
mod linalg;
mod loops;
mod movement;
mod products;
mod reductions;
mod shorthand;
mod split;

use self::activity::{Analysis, Roles};
pub use self::jacobian::jacobian;
pub use self::split::Pullback;
use crate::error::Result;
use crate::ir::Region;
use crate::origin::Origin;
use crate::passes::Rewriter;

/// A function, of which the first `outputs` results are differentiated with respect to the first `inputs` parameters.
pub struct Problem<'a> {
    pub function: &'a Region,
    pub inputs: usize,
    pub outputs: usize,
    /// The line that asked for the derivative.
    pub origin: &'a Origin,
}

/// Takes the function's parameters, then a tangent for each input. Gives its results, then a tangent for each output.
pub fn jvp(problem: &Problem) -> Result<Region> {
    with_tangents(&Rewriter::keeping_derivatives(problem.origin), problem)
}

/// The function, and the way from a cotangent for each output to one for each input.
pub fn vjp(problem: &Problem) -> Result<Pullback> {
    let outer = Rewriter::keeping_derivatives(problem.origin);
    reverse(&outer, problem, &with_tangents(&outer, problem)?)
}

fn with_tangents(outer: &Rewriter, &Problem { function, inputs, outputs, .. }: &Problem) -> Result<Region> {
    let function = outer.rewritten(function)?;
    let (inputs, outputs) = (&function.parameters[..inputs], &function.results[..outputs]);
    let analysis = Analysis::of(&function, inputs, outputs);
    let shapes = function.shapes(&function.parameters).chain(function.shapes(inputs));
    outer.region(shapes.cloned(), |rewriter, parameters| {
        let (arguments, tangents) = parameters.split_at(function.parameters.len());
        let arguments = forward::Duals::scattered(arguments, 0..inputs.len(), tangents);
        forward::push_forward(rewriter, &function, analysis.top(), &arguments)?.flatten(rewriter, 0..outputs.len())
    })
}

/// Transposes what [`with_tangents`] made.
fn reverse(outer: &Rewriter, problem: &Problem, graph: &Region) -> Result<Pullback> {
    let (parameters, results) = (problem.function.parameters.len(), problem.function.results.len());
    let analysis = Analysis::of(graph, &graph.parameters[parameters..], &graph.results[results..]);
    let roles = |known: usize, all: usize| Roles { known: (0..known).collect(), linear: (known..all).collect() };
    let boundary = backward::Boundary {
        parameters: roles(parameters, graph.parameters.len()),
        results: roles(results, graph.results.len()),
        accumulated: Vec::new(),
        changing: 0,
        is_outermost: true,
    };
    backward::transpose(outer, graph, analysis.top(), &boundary)
}
