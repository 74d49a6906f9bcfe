//! A finished program, from the builder or from StableHLO text.

use std::fmt;
use std::sync::Arc;

use crate::ir::{Program, Signature};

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
