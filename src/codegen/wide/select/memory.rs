//! Addresses, loads and stores, and loads folded into the instructions that use them.

use super::Selector;
use crate::codegen::wide::machine::{Base, Class, Instruction, Length, Operand, Place, Register};
use crate::codegen::wide::opcodes::*;
use crate::kernel::ir::{Access, Address, Binary, Conversion, Inst, Memory, Type, Value, Width};

impl Selector<'_> {
    /// A value as the last operand of an instruction.
    pub(super) fn operand(&mut self, value: Value, opcode: Opcode) -> Operand {
        match self.foldable(value, opcode) {
            Some(memory) => Place { broadcast: memory.access == Access::Uniform, ..self.place(memory.address) }.into(),
            None => self.register(value).into(),
        }
    }

    /// How much is gained by making a value the operand that may be in memory.
    pub(super) fn memory_rank(&self, value: Value, opcode: Opcode) -> u8 {
        if self.foldable(value, opcode).is_some() { 2 } else { self.is_constant(value).into() }
    }

    /// Where the `f16` lanes that a value loads lie, if the load can happen here instead.
    pub(super) fn foldable_halves(&mut self, value: Value) -> Option<Place> {
        let memory = self.movable_load(value).filter(|memory| memory.width == Width::U16 && self.is_whole(memory))?;
        Some(self.place(memory.address))
    }

    fn foldable(&self, value: Value, opcode: Opcode) -> Option<Memory> {
        self.movable_load(value).filter(|memory| {
            let bytes = memory.width.bytes();
            let broadcasts = self.avx512 && memory.access == Access::Uniform && opcode.broadcast_bytes() == bytes;
            bytes >= 4 && (broadcasts || self.is_whole(memory))
        })
    }

    fn movable_load(&self, value: Value) -> Option<Memory> {
        let Inst::Load(memory) = *self.sole(value)? else { return None };
        (self.facts(value).stores == self.stores).then_some(memory)
    }

    fn is_whole(&self, memory: &Memory) -> bool {
        matches!(memory.access, Access::Contiguous { mask } if self.function.prefix(mask) == Some(self.function.lanes))
    }

    /// The shortest length that holds a mask's lanes. A longer access would cross cache lines for nothing.
    fn covering(&self, mask: Value, ty: Type) -> Length {
        let lanes = self.function.constant_mask(mask).filter(|&lanes| self.avx512 && lanes != 0);
        lanes.map_or(self.length(ty), |lanes| {
            Length::of(((lanes.ilog2() as usize + 1) * self.element_bytes(ty)).next_power_of_two())
        })
    }

    fn place(&mut self, address: Address) -> Place {
        let mut offset = address.offset;
        let base = self.without_constant(address.base, 1, &mut offset);
        let place = match (address.index, self.local(base)) {
            (Some((index, scale)), _) => {
                let (index, scale) = if scale == 1 { self.scaled(index) } else { (index, scale) };
                let base = Place::new(Base::Register(self.register(base)), 0);
                if self.immediate(index).is_some_and(|index| add_scaled(&mut offset, index, scale)) {
                    base
                } else {
                    let index = self.without_constant(index, scale, &mut offset);
                    Place { index: Some(self.register(index)), scale, ..base }
                }
            }
            (None, Some(&Inst::Binary(Binary::Add, a, b))) if !self.facts(base).carried => self.sum(a, b),
            (None, _) => Place::new(Base::Register(self.register(base)), 0),
        };
        Place { offset, ..place }
    }

    /// Moves a constant term of `value` into `offset`. A loop's next counter stays whole, or the old one would
    /// have to outlive it.
    fn without_constant(&self, value: Value, scale: u8, offset: &mut i32) -> Value {
        match *self.function.inst(value) {
            Inst::Binary(Binary::Add, rest, term)
                if !self.facts(value).carried
                    && self.immediate(term).is_some_and(|term| add_scaled(offset, term, scale)) =>
            {
                rest
            }
            _ => value,
        }
    }

    pub(super) fn load(&mut self, memory: Memory, ty: Type) -> Option<Register> {
        let (place, bytes, length) = (self.place(memory.address), memory.width.bytes(), self.length(ty));
        let (scalar, whole) = match memory.width {
            Width::I8 => (MOVSX8, VPMOVSXBD),
            Width::U8 => (MOVZX8, VPMOVZXBD),
            Width::I16 => (MOVSX16, VPMOVSXWD),
            Width::U16 => (MOVZX16, VPMOVZXWD),
            Width::Bits32 => (MOV32, VMOVUPS),
            Width::Bits64 => (MOV, VMOVUPD),
        };
        let instruction = match memory.access {
            Access::Uniform if ty.is_uniform() || bytes < 4 => {
                let element = self.general(Instruction::new(scalar, place));
                return Some(if ty.is_uniform() { element } else { self.splat(element, ty) });
            }
            Access::Uniform => Instruction::new(self.sized(ty, VBROADCASTSS, VBROADCASTSD), place),
            Access::Contiguous { mask } => match self.function.prefix(mask).map(|lanes| lanes * bytes) {
                _ if self.is_whole(&memory) => Instruction::new(whole, place),
                Some(total) if (bytes >= 4 && total.is_power_of_two()) || (bytes < 4 && !self.avx512) => {
                    let packed = self.load_bytes(place, total);
                    if bytes >= 4 {
                        return Some(packed);
                    }
                    Instruction::new(whole, packed)
                }
                _ if self.avx512 => {
                    let instruction = Instruction::new(whole, place).mask(Some(self.mask_for(mask, ty)));
                    return Some(self.vector(self.covering(mask, ty), instruction));
                }
                _ if bytes < 4 => return None,
                _ => Instruction::new(self.sized(ty, VMASKMOVPS, VMASKMOVPD), place).first(self.mask_for(mask, ty)),
            },
            Access::Indexed { .. } if bytes < 4 => return None,
            Access::Indexed { offsets, scale, mask } => {
                let opcodes = [VGATHERDPS, VGATHERDPD, VGATHERQPS, VGATHERQPD];
                let gather = self.indexed(opcodes, place, (offsets, scale), mask, ty);
                return Some(self.define(Class::Vector, gather));
            }
        };
        Some(self.vector(length, instruction))
    }

    pub(super) fn prefetch(&mut self, memory: Memory) {
        let place = self.place(memory.address);
        self.code.push(Instruction::new(PREFETCHT0, place));
    }

    pub(super) fn store(&mut self, memory: Memory, value: Value) -> Option<()> {
        let (ty, place, bytes) = (self.function.type_of(value), self.place(memory.address), memory.width.bytes());
        let (data, log_bytes) = (self.register(value), bytes.ilog2() as usize);
        let instruction = match memory.access {
            Access::Uniform if ty.is_uniform() => {
                Instruction::new([MOV8_STORE, MOV16_STORE, MOV32_STORE, MOV_STORE][log_bytes], place)
            }
            Access::Uniform => {
                self.store_bytes(place, data, bytes);
                return Some(());
            }
            Access::Contiguous { mask } => {
                let total = self.function.prefix(mask).map(|lanes| lanes * bytes);
                if let Some(total) = total.filter(|total| !self.avx512 || total.is_power_of_two()) {
                    let packed = match *self.function.inst(value) {
                        _ if bytes >= 4 => data,
                        Inst::Convert(Conversion::ToHalf, floats) if bytes == 2 => self.halves(floats),
                        _ => self.pack(value, bytes),
                    };
                    self.store_bytes(place, packed, total);
                    return Some(());
                }
                let (length, mask) = (self.covering(mask, ty), self.mask_for(mask, ty));
                let instruction = if self.avx512 {
                    Instruction::new([VPMOVDB, VPMOVDW, VMOVUPS_STORE, VMOVUPD_STORE][log_bytes], place)
                        .mask(Some(mask))
                } else if bytes >= 4 {
                    Instruction::new(self.sized(ty, VMASKMOVPS_STORE, VMASKMOVPD_STORE), place).first(mask)
                } else {
                    return None;
                };
                instruction.length(length)
            }
            Access::Indexed { .. } if bytes < 4 => return None,
            Access::Indexed { offsets, scale, mask } => {
                self.indexed([VSCATTERDPS, VSCATTERDPD, VSCATTERQPS, VSCATTERQPD], place, (offsets, scale), mask, ty)
            }
        };
        self.code.push(instruction.input(data));
        Some(())
    }

    /// A gather or a scatter. The opcodes are for each width of data, with offsets of 32 and then of 64 bits.
    fn indexed(
        &mut self,
        opcodes: [Opcode; 4],
        mut place: Place,
        (offsets, scale): (Value, u8),
        mask: Value,
        ty: Type,
    ) -> Instruction {
        if place.index.is_some() {
            place = Place::new(Base::Register(self.general(Instruction::new(LEA, place))), 0);
        }
        let offset_type = self.function.type_of(offsets);
        let place = Place { index: Some(self.register(offsets)), scale, ..place };
        let opcode = opcodes[(offset_type.bits() / 64 * 2 + ty.bits() / 64) as usize];
        let mask = (self.function.prefix(mask) != Some(self.function.lanes)).then(|| self.mask_for(mask, ty));
        let instruction = Instruction::new(opcode, place).length(self.length(ty).max(self.length(offset_type)));
        Instruction { temporary: Some(self.fresh(self.class(Type::Mask))), ..instruction.mask(mask) }
    }

    /// Loads a power of two of bytes, or any number up to 16, and zeroes the rest of the register.
    fn load_bytes(&mut self, place: Place, bytes: usize) -> Register {
        let mut loaded = if bytes < 4 { 0 } else { 1 << bytes.ilog2() };
        let mut register = match loaded {
            0 => self.splat_constant(Type::I32, 0),
            4 => self.vector(Length::X, Instruction::new(VMOVSS, place)),
            8 => self.vector(Length::X, Instruction::new(VMOVSD, place)),
            _ => self.vector(Length::of(loaded), Instruction::new(VMOVUPS, place)),
        };
        for (piece, opcode) in [(4, VPINSRD), (2, VPINSRW), (1, VPINSRB)] {
            if bytes - loaded >= piece {
                let place = self.advanced(place, loaded);
                let instruction = Instruction::new(opcode, place).first(register).immediate((loaded / piece) as i32);
                register = self.vector(Length::X, instruction);
                loaded += piece;
            }
        }
        register
    }

    /// Stores a power of two of bytes, or any number up to 32, from the start of a register. Several plain stores
    /// are much faster than `vmaskmov` on AMD processors.
    fn store_bytes(&mut self, place: Place, mut data: Register, bytes: usize) {
        let mut stored = 0;
        while stored < bytes {
            let piece = 1 << (bytes - stored).ilog2();
            if stored == 16 {
                data = self.chunk(data, 1);
            }
            let opcode = match (piece, stored % 16) {
                (1, _) => VPEXTRB,
                (2, _) => VPEXTRW,
                (4, 0) => VMOVSS_STORE,
                (4, _) => VPEXTRD,
                (8, _) => VMOVSD_STORE,
                _ => VMOVUPS_STORE,
            };
            let instruction = Instruction::new(opcode, self.advanced(place, stored)).length(Length::of(piece));
            self.code.push(instruction.input(data).immediate((stored % 16 / piece) as i32));
            stored += piece;
        }
    }

    fn advanced(&mut self, place: Place, bytes: usize) -> Place {
        match place.offset.checked_add(bytes as i32) {
            Some(offset) => Place { offset, ..place },
            None => Place::new(Base::Register(self.general(Instruction::new(LEA, place))), bytes as i32),
        }
    }
}

/// Adds `term * scale` to `offset` if the sum fits, and tells whether it did.
fn add_scaled(offset: &mut i32, term: i32, scale: u8) -> bool {
    let sum = i32::try_from(i64::from(*offset) + i64::from(term) * i64::from(scale));
    sum.map(|sum| *offset = sum).is_ok()
}
