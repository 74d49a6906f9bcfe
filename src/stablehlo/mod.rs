//! StableHLO text, in and out: the one text form for users, tests and bug reports. Knows nothing of passes.
//!
//! Reading has two steps. [`syntax`] turns short and generic forms alike into operations whose attributes are still
//! text, so that those we ignore cost only a scan. [`import`] turns the functions that the entry reaches into graphs.

mod encoding;
mod import;
mod names;
mod print;
mod syntax;

pub use self::encoding::decode;
pub use self::print::{check_printable, print, print_with_attachments};
use crate::computation::Computation;
use crate::error::Result;
use crate::ir::Program;
use crate::origin::Origin;
use crate::tensor::Tensor;

impl Computation {
    /// Reads StableHLO text. Its entry is `@main`, or its only function.
    pub fn from_stablehlo(text: &str) -> Result<Self> {
        parse(text, None).map(Self::from_program)
    }

    /// Reads StableHLO text whose `dense_resource<0>`, `dense_resource<1>` and so on stand for these constants.
    pub fn from_stablehlo_with_constants(text: &str, constants: Vec<Tensor>) -> Result<Self> {
        let attachments = Attachments { origins: Vec::new(), constants };
        parse_with_attachments(text, &attachments).map(Self::from_program)
    }

    /// The program as StableHLO text, which [`Computation::from_stablehlo`] reads back.
    pub fn to_stablehlo(&self) -> String {
        print(self.program())
    }
}

/// What a printed program leaves out of its text.
#[derive(Default)]
pub struct Attachments {
    /// Where the op that starts on each line came from.
    pub origins: Vec<Origin>,
    /// What `dense_resource<0>`, `dense_resource<1>` and so on stand for.
    pub constants: Vec<Tensor>,
}

/// Reads a program. Its entry is `@main`, or its only function. Errors name `file`.
pub fn parse(text: &str, file: Option<&str>) -> Result<Program> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    import::program(&syntax::parse(text, file)?)
}

/// Reads what [`print_with_attachments`] gave.
pub fn parse_with_attachments(text: &str, attachments: &Attachments) -> Result<Program> {
    import::program(&syntax::Module { attachments: Some(attachments), ..syntax::parse(text, None)? })
}
