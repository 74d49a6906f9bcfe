//! Shows what the compiler makes of a computation, stage by stage.

mod graphviz;

use crate::codegen::{self, Machine};
use crate::computation::Computation;
use crate::error::Result;
use crate::facade::CompileOptions;
use crate::ir::Program;
use crate::{kernel, stablehlo};

/// A point on the way from a computation to machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Stage {
    /// The program as it was given, in StableHLO.
    Graph,
    /// The program after the graph passes, in StableHLO.
    #[cfg_attr(feature = "cli", value(alias = "optimised"))]
    Optimized,
    /// Which ops share a kernel.
    Fusions,
    /// Where each array lives.
    Buffers,
    /// The loops of each kernel, in kernel IR.
    Kernels,
    /// The functions that Cranelift compiles, in its IR.
    Cranelift,
    /// The machine code.
    Assembly,
    /// A picture of the program after the graph passes, in Graphviz's `dot` language.
    Graphviz,
}

impl Computation {
    /// The text of one stage, as native code would be compiled with these options.
    pub fn explain(&self, stage: Stage, options: &CompileOptions) -> Result<String> {
        let machine = Machine::host(options.isa)?;
        let lowered = || {
            let plan = self.clone().plan(options, &machine);
            plan.map(|plan| kernel::lower(&plan, machine.target(), options.profile, |_, function| function))
        };
        let printed =
            |program: &Program| stablehlo::check_printable(program, false).map(|()| stablehlo::print(program));
        Ok(match stage {
            Stage::Graph => printed(self.program())?,
            Stage::Optimized => printed(&Program { graph: self.optimize(options)?, ..self.program().clone() })?,
            Stage::Fusions => self.clone().plan(options, &machine)?.describe_fusions(),
            Stage::Buffers => self.clone().plan(options, &machine)?.describe_buffers(),
            Stage::Kernels => lowered()?.to_string(),
            Stage::Cranelift => codegen::cranelift_listing(&lowered()?, &machine)?,
            Stage::Assembly => codegen::assembly_listing(&lowered()?, &machine)?,
            Stage::Graphviz => graphviz::draw(self.name(), &*self.optimize(options)?),
        })
    }
}
