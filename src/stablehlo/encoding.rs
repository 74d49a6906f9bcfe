//! Turns a file's bytes into text, and names what people often have in place of StableHLO text.

use crate::error::{Error, Result};
use crate::limits;

/// The text in a file's bytes. They are UTF-8, or UTF-16, which is how PowerShell saves output.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    let text = match &bytes[..] {
        [b'M', b'L', 0xef, b'R', ..] => return Err(not_stablehlo("MLIR bytecode")),
        [b'P', b'K', 3, 4, ..] | [0x93, b'N', ..] => return Err(not_stablehlo("a file of arrays")),
        [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => utf16(&bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => utf16(&bytes, u16::from_be_bytes)?,
        _ => String::from_utf8(bytes).map_err(|error| not_utf8(error.as_bytes(), error.utf8_error().valid_up_to()))?,
    };
    check_not_binary(text.as_bytes()).map(|()| text)
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    limits::check_memory(bytes.len().saturating_mul(2), "decode UTF-16")?;
    let text: Result<_, _> = char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit)).collect();
    text.map_err(|_| not_stablehlo(BINARY))
}

const BINARY: &str = "binary data (or text in another encoding than UTF-8 or UTF-16)";

/// Binary formats have a length or a tag, which is no letter, among their first bytes.
fn check_not_binary(bytes: &[u8]) -> Result<()> {
    const HEAD_BYTES: usize = 64;
    let is_binary = bytes.iter().take(HEAD_BYTES).any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
    if is_binary { Err(not_stablehlo(BINARY)) } else { Ok(()) }
}

fn not_utf8(bytes: &[u8], valid: usize) -> Error {
    check_not_binary(bytes).err().unwrap_or_else(|| {
        let line = 1 + memchr::memchr_iter(b'\n', &bytes[..valid]).count();
        Error::invalid_argument(format!("line {line} is not valid UTF-8; save the file in that encoding"))
    })
}

/// The refusal of a program in another form, such as "HLO text".
pub fn not_stablehlo(form: &str) -> Error {
    Error::unsupported(format!(
        "this is {form}, not StableHLO text. To get that, save `jax.jit(f).lower(*args).as_text()`, or \
         `exported.mlir_module()` after `jax.export`"
    ))
}
