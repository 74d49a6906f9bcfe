//! The complete back end: kernel IR of the scalar and 128-bit units, through Cranelift.

mod arithmetic;
mod control;
mod lanes;
mod memory;
mod values;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::{CodegenError, Context, FinalizedRelocTarget, ir};

pub use control::translate;

use super::Machine;
use super::artifact::{MachineCode, Relocation, RelocationKind};
use crate::error::{Error, ErrorKind, Result};
use crate::kernel::ir::{Function, FunctionId, Inst};

/// The namespaces of the names that a function refers to. Tables go behind the function's own code.
const FUNCTIONS: u32 = 0;
const TABLES: u32 = 1;

/// `context` must be clear.
pub fn compile(id: FunctionId, function: &Function, machine: &Machine, context: &mut Context) -> Result<MachineCode> {
    let tables = translate(id, function, machine, &mut context.func);
    let isa = if only_makes_calls(function) { &machine.hasty_cranelift } else { &machine.cranelift };
    context.compile(&**isa, &mut ControlPlane::default()).map_err(|error| match error.inner {
        CodegenError::ImplLimitExceeded | CodegenError::CodeTooLarge => {
            Error::new(ErrorKind::ResourceExhausted, format!("a generated function is too large: {}", error.inner))
        }
        other => Error::internal(format!("{other:?}")),
    })?;
    let compiled = context.compiled_code().expect("the function has been compiled");

    let mut bytes = compiled.code_buffer().to_vec();
    let mut table_offsets = Vec::new();
    for table in tables {
        bytes.resize(bytes.len().next_multiple_of(16), 0);
        table_offsets.push(bytes.len() as i64);
        bytes.extend_from_slice(bytemuck::cast_slice(table));
    }
    let relocations = compiled.buffer.relocs().iter().map(|relocation| {
        let (FinalizedRelocTarget::ExternalName(ir::ExternalName::User(name)), Some(kind)) =
            (&relocation.target, RelocationKind::of(relocation.kind))
        else {
            return Err(Error::internal(format!("generated code needs {relocation:?}")));
        };
        let name = &context.func.params.user_named_funcs()[*name];
        let (target, start) = match name.namespace {
            TABLES => (id, table_offsets[name.index as usize]),
            _ => (FunctionId::from_u32(name.index), 0),
        };
        Ok(Relocation { offset: relocation.offset, kind, target, addend: start + relocation.addend })
    });
    let frame_bytes = compiled.buffer.frame_layout().map_or(0, |layout| layout.frame_to_fp_offset as usize);
    Ok(MachineCode { bytes, relocations: relocations.collect::<Result<_>>()?, frame_bytes })
}

/// Whether a function spends its time in its callees, as most entries do: it calls, and has no loop and no data.
fn only_makes_calls(function: &Function) -> bool {
    let mut insts = function.blocks.values().flat_map(|block| &block.insts).map(|&value| &function.values[value]);
    let has_loop = function.loops().next().is_some();
    !has_loop && insts.clone().all(|(_, ty)| ty.is_uniform()) && insts.any(|(inst, _)| matches!(inst, Inst::Call(..)))
}
