//! A finished program, from the builder or from StableHLO text.

use std::fmt;
use std::sync::Arc;

use crate::error::Result;
use crate::ir::{Program, Signature};
use crate::stablehlo;
use crate::tensor::Tensor;

/// A well-typed program that is not compiled yet. Clones share it.
#[derive(Clone)]
pub struct Computation(Arc<Program>);

impl Computation {
    pub(crate) fn from_program(program: Program) -> Self {
        Self(Arc::new(program))
    }

    pub(crate) fn program(&self) -> &Program {
        &self.0
    }

    /// Reads StableHLO text. Its entry is `@main`, or its only function.
    pub fn from_stablehlo(text: &str) -> Result<Self> {
        stablehlo::parse(text, None).map(Self::from_program)
    }

    /// Reads StableHLO text whose `dense_resource<0>`, `dense_resource<1>` and so on stand for these constants.
    pub fn from_stablehlo_with_constants(text: &str, constants: Vec<Tensor>) -> Result<Self> {
        let attachments = stablehlo::Attachments { origins: Vec::new(), constants };
        stablehlo::parse_with_attachments(text, &attachments).map(Self::from_program)
    }

    /// The program as StableHLO text, which [`Computation::from_stablehlo`] reads back.
    pub fn to_stablehlo(&self) -> String {
        stablehlo::print(&self.0)
    }

    /// The name that it was built or written under.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What it takes and gives.
    pub fn signature(&self) -> &Signature {
        &self.0.signature
    }
}

impl fmt::Debug for Computation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Computation").field("name", &self.name()).field("signature", self.signature()).finish()
    }
}
