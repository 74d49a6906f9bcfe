//! A compiled program as plain data: it holds no address, so it means the same in any process.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::Signature;
use cranelift_entity::EntityRef;
use cranelift_module::{FuncId, Linkage, Module, ModuleError, ModuleReloc};
use serde::{Deserialize, Serialize};

use crate::kernel::Resources;
use crate::kernel::ir::FunctionId;

/// What the start of each function is aligned to.
pub const FUNCTION_ALIGNMENT: usize = 64;
/// What generated code must leave of the stack, for the routines and host functions that it calls.
pub const SPARE_STACK_BYTES: usize = 256 << 10;
const KERNEL_STACK_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Artifact {
    /// Each function's name and code, in the order of their ids.
    pub functions: Vec<(String, MachineCode)>,
    pub entry: FunctionId,
    pub resources: Resources,
}

/// One function: its instructions, then its constants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MachineCode {
    #[serde(with = "in_one_piece")]
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// The stack that it takes, but for a few saved registers.
    pub frame_bytes: usize,
}

/// A place that refers to the address of `target` plus `addend`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u32,
    pub kind: RelocationKind,
    pub target: FunctionId,
    pub addend: i64,
}

/// The ways in which code refers to code. All are relative, so the code may be put anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum RelocationKind {
    X86Relative,
    ArmCall,
    ArmPage,
    ArmPageOffset,
}

impl RelocationKind {
    pub(super) fn of(kind: Reloc) -> Option<Self> {
        [Self::X86Relative, Self::ArmCall, Self::ArmPage, Self::ArmPageOffset]
            .into_iter()
            .find(|known| known.in_cranelift() == kind)
    }

    fn in_cranelift(self) -> Reloc {
        match self {
            Self::X86Relative => Reloc::X86CallPCRel4,
            Self::ArmCall => Reloc::Arm64Call,
            Self::ArmPage => Reloc::Aarch64AdrPrelPgHi21,
            Self::ArmPageOffset => Reloc::Aarch64AddAbsLo12Nc,
        }
    }
}

impl Artifact {
    /// The most stack that a call of its own code takes.
    pub fn stack_bytes(&self) -> usize {
        let (callers, largest) = self.frames();
        callers + largest
    }

    /// Whether each kernel fits the stack of a pool's thread.
    pub fn can_share_kernels(&self) -> bool {
        self.frames().1 <= KERNEL_STACK_BYTES
    }

    /// The frames of all functions that call others, and the largest of the rest.
    fn frames(&self) -> (usize, usize) {
        let (mut callers, mut largest) = (0, 0);
        for (number, (_, code)) in self.functions.iter().enumerate() {
            // Nothing is recursive, so a function that refers to others is on the stack at most once.
            if code.relocations.iter().any(|relocation| relocation.target.index() != number) {
                callers += code.frame_bytes;
            } else {
                largest = code.frame_bytes.max(largest);
            }
        }
        (callers, largest)
    }

    pub fn code_bytes(&self) -> usize {
        self.functions.iter().map(|(_, code)| code.bytes.len()).sum()
    }

    /// Puts every function in `module`, as a local symbol that starts with `prefix`, and gives the entry.
    pub(super) fn define_in(&self, module: &mut dyn Module, prefix: &str) -> Result<FuncId, Box<ModuleError>> {
        // Nothing is compiled against these declarations, so their signature is never read.
        let signature = Signature::new(module.isa().default_call_conv());
        let mut ids = Vec::with_capacity(self.functions.len());
        for (number, (name, _)) in self.functions.iter().enumerate() {
            ids.push(module.declare_function(&format!("{prefix}{name}.{number}"), Linkage::Local, &signature)?);
        }
        for (&id, (_, code)) in ids.iter().zip(&self.functions) {
            let relocations = code.relocations.iter().map(|relocation| ModuleReloc {
                offset: relocation.offset,
                kind: relocation.kind.in_cranelift(),
                name: ids[relocation.target.index()].into(),
                addend: relocation.addend,
            });
            let relocations: Vec<_> = relocations.collect();
            module.define_function_bytes(id, FUNCTION_ALIGNMENT as u64, &code.bytes, &relocations)?;
        }
        Ok(ids[self.entry.index()])
    }
}

/// Serde would take a `Vec<u8>` one byte at a time.
mod in_one_piece {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytes)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Vec::from)
    }
}
