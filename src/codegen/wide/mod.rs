//! The back end for leaves: x86-64 code with AVX2 or AVX-512, position-independent, with the System V convention.

mod allocate;
mod emit;
mod encode;
mod layout;
mod machine;
mod opcodes;
mod select;
#[cfg(test)]
mod tests;

use super::artifact::MachineCode;
use crate::error::Result;
use crate::kernel::ir::Function;

/// The code of a leaf and then its constants, to be loaded at a multiple of 64 bytes and entered at the first.
pub fn compile(function: &Function) -> Result<MachineCode> {
    let mut program = select::select(function)?;
    allocate::allocate(&mut program);
    Ok(MachineCode { bytes: emit::emit(&program)?, relocations: Vec::new(), frame_bytes: program.frame_bytes })
}
