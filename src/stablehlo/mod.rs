//! StableHLO text, in and out: the one text form for users, tests and bug reports. Knows nothing of passes.
//!
//! Reading has two steps. [`syntax`] turns short and generic forms alike into operations whose attributes are still
//! text, so that those we ignore cost only a scan. [`import`] turns the functions that the entry reaches into graphs.

mod import;
mod names;
mod print;
mod syntax;

pub use self::print::{print, print_with_attachments};
use crate::computation::Computation;
use crate::error::{Error, Result};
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

/// The text in a file's bytes. A byte-order mark may say that they are UTF-16, which is how PowerShell saves output.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
    };
    let text = match &bytes[..] {
        [b'M', b'L', 0xef, b'R', ..] => return Err(not_stablehlo("MLIR bytecode")),
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes).ok(),
    };
    text.ok_or_else(|| not_stablehlo("binary data (or text in another encoding than UTF-8)"))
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

/// The refusal of a program in another form, such as "HLO text".
pub fn not_stablehlo(form: &str) -> Error {
    Error::unsupported(format!(
        "this is {form}, not StableHLO text. To get that, save `jax.jit(f).lower(*args).as_text()`, or \
         `exported.mlir_module()` after `jax.export`"
    ))
}
