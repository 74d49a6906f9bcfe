//! Where in the user's source an op came from.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A place in a Rust file or in StableHLO text. Passes copy it to whatever they make of an op.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Origin {
    /// The source file, if the text came from one.
    pub file: Option<Arc<str>>,
    /// Counted from 1; 0 when unknown.
    pub line: u32,
    /// Counted from 1; 0 when unknown.
    pub column: u32,
    /// What the user or their framework called the op, such as the Python line in a `loc(...)`.
    pub label: Option<Arc<str>>,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.as_deref().unwrap_or("<program>"))?;
        for position in [self.line, self.column].into_iter().take_while(|&position| position != 0) {
            write!(f, ":{position}")?;
        }
        match &self.label {
            Some(label) => write!(f, " ({label})"),
            None => Ok(()),
        }
    }
}
