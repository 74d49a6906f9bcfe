//! Builds, links and calls one kernel function on any unit, for tests.

#![allow(unsafe_code)]

use tensorlift_support::Entry;

use super::{Artifact, Code, Isa, Machine, compile, link};
use crate::kernel::ir::{Access, Address, Condition, Function, FunctionId, Inst, Memory, Type, Unit, Value, Width};
use crate::kernel::{Builder, Module, Resources};

/// A unit, on a machine that has it.
#[derive(Clone)]
pub struct Setup {
    pub machine: Machine,
    pub unit: Unit,
}

impl std::fmt::Debug for Setup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} on {:?}", self.unit, self.machine.target())
    }
}

/// Every unit that this processor has. Cranelift's come once more with no extension: no FMA and no rounding.
pub fn setups() -> Vec<Setup> {
    let mut setups = Vec::new();
    for machine in [Machine::host(Isa::Native), Machine::baseline()].map(Result::unwrap) {
        setups.extend([Unit::Scalar, Unit::Vector128].map(|unit| Setup { machine: machine.clone(), unit }));
    }
    // Cranelift picks other instructions where it may not use AVX-512.
    setups.push(Setup { machine: Machine::host(Isa::Portable).unwrap(), unit: Unit::Vector128 });
    for (isa, unit) in [(Isa::Avx2, Unit::Avx2), (Isa::Native, Unit::Avx512)] {
        let machine = Machine::host(isa).ok().filter(|machine| machine.target().vector == unit);
        setups.extend(machine.map(|machine| Setup { machine, unit }));
    }
    setups
}

/// A module whose entry is its last function.
pub fn module(functions: impl IntoIterator<Item = Function>) -> Module {
    let functions: cranelift_entity::PrimaryMap<FunctionId, _> = functions.into_iter().map(Into::into).collect();
    let (names, entry) = (functions.keys().map(|_| "test".to_owned()).collect(), functions.keys().next_back().unwrap());
    Module { functions, names, entry, resources: Resources::default() }
}

pub fn compiled(functions: impl IntoIterator<Item = Function>, machine: &Machine) -> Artifact {
    let Module { functions, names, entry, resources } = module(functions);
    let lower = |emit: &mut dyn FnMut(_, _)| {
        let functions = functions.into_iter().map(|(id, function)| emit(id, function)).collect();
        Module { functions, names, entry, resources }
    };
    compile(machine, &tensorlift_support::Pool::new(None), lower).unwrap()
}

impl Setup {
    /// A function of `parameters` indices, whose widest data has `data_bits` bits. `body` gives its result.
    pub fn function(
        &self,
        data_bits: u32,
        parameters: usize,
        body: impl FnOnce(&mut Builder, &[Value]) -> Value,
    ) -> Function {
        let (mut b, parameters) = Builder::new(self.machine.target(), self.unit, data_bits, parameters);
        let result = body(&mut b, &parameters);
        b.finish(result)
    }

    /// Compiles and links functions, of which the last is the one to call.
    pub fn link(&self, functions: impl IntoIterator<Item = Function>) -> Callable {
        Callable(link(&compiled(functions, &self.machine)).unwrap())
    }

    /// Runs `body` on each position of equally long columns of bits, and gives a column for each of its results.
    /// A column holds data, or masks as 0 and 1.
    pub fn map(
        &self,
        data_bits: u32,
        inputs: &[(Type, &[u64])],
        body: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>,
    ) -> Vec<Vec<u64>> {
        let (length, lanes) = (inputs[0].1.len(), self.unit.lanes(data_bits));
        // The last vector is filled from the start of the column, so that it too holds valid operands.
        let padded = length.next_multiple_of(lanes);
        let mut result_types = Vec::new();
        let function = self.function(data_bits, 1, |b, parameters| {
            let (zero, end, mask) = (b.index(0), b.index(padded as i64), b.first_lanes(lanes));
            b.repeat(zero, end, lanes as i64, &[], |b, position, _| {
                let column = |b: &mut Builder, number: usize, ty: Type| {
                    let address = Address::new(parameters[0], 8 * number as i32);
                    let pointer = Memory { address, width: Width::Bits64, access: Access::Uniform };
                    let (base, width) = (b.pure(Inst::Load(pointer), Type::Index), width_of(ty));
                    let address = Address { base, index: Some((position, width.bytes() as u8)), offset: 0 };
                    Memory { address, width, access: Access::Contiguous { mask } }
                };
                let [no, yes] = [0, 1].map(|bits| b.constant(Type::I32, bits));
                let mut operands = Vec::new();
                for (number, &(ty, _)) in inputs.iter().enumerate() {
                    let load = Inst::Load(column(b, number, ty));
                    let loaded = b.pure(load, if ty == Type::Mask { Type::I32 } else { ty });
                    operands.push(if ty == Type::Mask { b.compare(Condition::Ne, loaded, no) } else { loaded });
                }
                for (number, result) in (inputs.len()..).zip(body(b, &operands)) {
                    let ty = b.type_of(result);
                    let (memory, data) =
                        (column(b, number, ty), if ty == Type::Mask { b.select(result, yes, no) } else { result });
                    b.store(memory, data);
                    result_types.push(ty);
                }
                Default::default()
            });
            zero
        });

        let inputs = inputs.iter().map(|&(ty, column)| {
            assert_eq!(column.len(), length);
            let elements = column.iter().cycle().take(padded);
            elements.flat_map(|bits| bits.to_le_bytes().into_iter().take(width_of(ty).bytes())).collect()
        });
        let results = result_types.iter().map(|&ty| vec![0u8; padded * width_of(ty).bytes()]);
        let mut columns: Vec<Vec<u8>> = inputs.chain(results).collect();
        let pointers: Vec<*mut u8> = columns.iter_mut().map(|column| column.as_mut_ptr()).collect();
        // SAFETY: the function reads this table, and touches `padded` elements of each column in it.
        unsafe { self.link([function]).call(&[pointers.as_ptr() as usize]) };
        let results = columns[columns.len() - result_types.len()..].iter().zip(result_types);
        results
            .map(|(bytes, ty)| bytes.chunks(width_of(ty).bytes()).take(length).map(little_endian).collect())
            .collect()
    }
}

pub fn width_of(ty: Type) -> Width {
    if ty.bits() == 64 { Width::Bits64 } else { Width::Bits32 }
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

pub struct Callable(Code);

impl Callable {
    /// # Safety
    /// All memory that the function touches, given these arguments, must be valid for that.
    pub unsafe fn call(&self, arguments: &[usize]) -> usize {
        type Any = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> usize;
        let [a, b, c, d, e, f] = std::array::from_fn(|position| arguments.get(position).copied().unwrap_or(0));
        // SAFETY: a function takes up to six indices and ignores the rest; the caller answers for its memory.
        unsafe { std::mem::transmute::<Entry, Any>(self.0.entry())(a, b, c, d, e, f) }
    }
}
