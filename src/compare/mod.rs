//! Judges generated code against the interpreter.
//!
//! One ULP, which a maths function or a long sum is allowed, grows without bound through `floor` or a cancellation.
//! So no tolerance is put on the results. Unless they are the same bits, there are two more steps:
//!
//! 1. `lockstep` runs the JIT with every value exposed, and judges each op by itself, on the JIT's own operands.
//! 2. The fused program must give the results of that run. Fusion may reorder sums, so `shake` excuses an element
//!    that moves as far when the interpreter's inexact ops are disturbed within their allowances.

mod allowance;
mod difference;
mod factorisation;
mod inputs;
mod lockstep;
mod probe;
mod shake;

use cranelift_entity::EntityRef;

use self::difference::{differing, mismatch};
pub use self::inputs::{Distribution, random_inputs};
use self::probe::{Probed, Run};
use crate::computation::Computation;
use crate::error::{Error, ErrorKind, Result};
use crate::facade::{Backend, CompileOptions};
use crate::ir::{Graph, Op, Program, Region, ValueId};
use crate::runtime::Client;
use crate::tensor::{Shape, Tensor};

/// What [`compare`] runs a computation on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Inputs<'a> {
    /// One tensor for each array among the parameters, depth first.
    Given(&'a [Tensor]),
    /// One draw from each [`Distribution`].
    ///
    /// A draw is passed over if the program itself fails on it, or loops far longer than on the first. It is an
    /// error if every draw is.
    Random {
        /// The same seed gives the same inputs.
        seed: u64,
    },
}

/// Runs a computation on the JIT and on the interpreter, and fails with [`ErrorKind::Mismatch`] if they differ by
/// more than the numerical promises allow. The error names the first op that differs, its source line, the index and
/// both values.
///
/// The program runs several times, so its host functions must give the same answers each time.
///
/// ```
/// use tensorlift::{CompileOptions, ComputationBuilder, Inputs, Shape};
///
/// let b = ComputationBuilder::new("rounded_growth");
/// let x = b.parameter("x", Shape::array::<f32>([7, 100]));
/// let computation = b.build(x.exp().sum([1]).floor())?;
/// tensorlift::compare(&computation, Inputs::Random { seed: 0 }, &CompileOptions::default())?;
/// # Ok::<(), tensorlift::Error>(())
/// ```
pub fn compare(computation: &Computation, inputs: Inputs<'_>, options: &CompileOptions) -> Result<()> {
    Client::shared().compare(computation, inputs, options)
}

impl Client {
    /// [`compare`], on this client's threads, and one replica.
    pub fn compare(&self, computation: &Computation, inputs: Inputs<'_>, options: &CompileOptions) -> Result<()> {
        let options = &CompileOptions { backend: Backend::Jit, ..options.clone() };
        let program = computation.program();
        let client = self.alone();
        let jit = |program: &Program, options: &CompileOptions, inputs: &[Tensor]| {
            client.compile(&Computation::from_program(program.clone()), options)?.run(inputs)
        };
        match inputs {
            Inputs::Given(inputs) => {
                // The JIT goes first, because it checks the inputs.
                let actual = jit(program, options, inputs);
                if actual.as_ref().is_err_and(|error| !is_program_failure(error)) {
                    return actual.map(drop);
                }
                let mut run = Run::new(options, u64::MAX);
                let expected = run.plain(&program.graph, inputs)?;
                Trial { jit: &jit, options, inputs, iteration_limit: run.generous_limit() }
                    .judge(program, actual, &expected)
            }
            Inputs::Random { seed } => {
                let (mut limit, mut failure) = (None, None);
                for distribution in Distribution::ALL {
                    let inputs = &random_inputs(computation, distribution, seed)?;
                    let mut run = Run::new(options, limit.unwrap_or(FIRST_ITERATION_LIMIT));
                    match run.plain(&program.graph, inputs) {
                        Ok(expected) => {
                            limit.get_or_insert(run.generous_limit());
                            let trial = Trial { jit: &jit, options, inputs, iteration_limit: run.generous_limit() };
                            trial.judge(program, jit(program, options, inputs), &expected).map_err(|error| {
                                error.with_note(format!("on {distribution:?} inputs from seed {seed}"))
                            })?;
                        }
                        Err(error) => failure = failure.or(Some(error)),
                    }
                }
                failure.filter(|_| limit.is_none()).map_or(Ok(()), Err)
            }
        }
    }
}

/// How often loops may go round on generated inputs, until one draw has shown what is usual.
const FIRST_ITERATION_LIMIT: u64 = 10_000_000;

/// Whether the program itself ended the run, as it may on either back end.
fn is_program_failure(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::CheckFailed | ErrorKind::HostFunction)
}

/// Compiles a program and runs it once.
type Jit<'a> = dyn Fn(&Program, &CompileOptions, &[Tensor]) -> Result<Vec<Tensor>> + 'a;

/// A comparison on one set of inputs.
struct Trial<'a> {
    jit: &'a Jit<'a>,
    options: &'a CompileOptions,
    inputs: &'a [Tensor],
    /// How often loops may go round once values are disturbed.
    iteration_limit: u64,
}

impl Trial<'_> {
    /// Judges the outcome of the fused program, given the interpreter's results.
    fn judge(&self, program: &Program, actual: Result<Vec<Tensor>>, expected: &[Tensor]) -> Result<()> {
        let actual = match actual {
            Err(error) if is_program_failure(&error) => {
                lockstep::run(self, program, &Probed::new(&program.graph)?)?;
                return Err(error.with_kind(ErrorKind::Mismatch).with_note("on the JIT, but not on the interpreter"));
            }
            other => other?,
        };
        let Some(mut found) = self.fused_mismatch(program, &actual, expected)? else { return Ok(()) };
        // Each op is right by itself. Find one that makes the ops before it, which are right together, go wrong.
        let (mut right, mut wrong) = (0, program.graph.nodes().len());
        while wrong - right > 1 {
            let middle = right.midpoint(wrong);
            let part = prefix(program, middle)?;
            let expected = Run::new(self.options, u64::MAX).plain(&part.graph, self.inputs)?;
            match self.fused_mismatch(&part, &(self.jit)(&part, self.options, self.inputs)?, &expected)? {
                Some(earlier) => (wrong, found) = (middle, earlier),
                None => right = middle,
            }
        }
        Err(found)
    }

    /// Fails if an op is wrong by itself, and gives the mismatch if only the fused program is.
    fn fused_mismatch(&self, program: &Program, actual: &[Tensor], expected: &[Tensor]) -> Result<Option<Error>> {
        if differing(actual, expected).next().is_none() {
            return Ok(None);
        }
        let probed = Probed::new(&program.graph)?;
        let unfused = lockstep::run(self, program, &probed)?;
        Ok(shake::unexcused(self, &probed, actual, &unfused, expected).map(|(result, position)| {
            let node = program.graph.producer(program.graph.results[result]);
            mismatch(node, &actual[result], &unfused[result], position)
                .with_note("only when it is compiled with the ops around it")
        }))
    }
}

/// The program's first `count` nodes. The results are the values that the rest of it reads.
fn prefix(program: &Program, count: usize) -> Result<Program> {
    let whole: &Graph = &program.graph;
    let in_prefix = |value: &ValueId| whole.producer_id(*value).index() < count;
    let mut graph = probe::copy(whole, |id, node, graph, operands| {
        if id.index() < count { graph.push(node.op.clone(), operands, &node.origin).map(Some) } else { Ok(None) }
    })?;
    let later_reads = whole.nodes().skip(count).flat_map(|(_, node)| &node.operands).chain(&whole.results);
    // Values in the prefix keep their numbers.
    graph.results = later_reads.copied().filter(in_prefix).collect();
    graph.results.retain(|&value| !matches!(whole.producer(value).op, Op::Parameter(_)));
    graph.results.sort_unstable();
    graph.results.dedup();
    let mut signature = program.signature.clone();
    signature.result = Shape::tuple(graph.shapes(&graph.results).cloned().map(Shape::from));
    Ok(Program { name: program.name.clone(), signature, graph: Region::new(graph) })
}

#[cfg(test)]
mod tests;
