//! Walks a function's blocks, and translates its branches and calls.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, AbiParam, BlockArg, InstBuilder, StackSlotData, StackSlotKind, types};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::values::{Form, Translator};
use super::{FUNCTIONS, TABLES};
use crate::codegen::Machine;
use crate::kernel::ir::{BlockId, Bounds, Callee, Function, FunctionId, Inst, Terminator, Type, Value};

/// Fills the empty function `into`, and returns the tables that it refers to.
pub fn translate(id: FunctionId, source: &Function, machine: &Machine, into: &mut ir::Function) -> Vec<&'static [u32]> {
    into.name = ir::UserFuncName::user(FUNCTIONS, id.as_u32());
    into.signature = signature(machine, source.blocks[BlockId::from_u32(0)].parameters.len());
    let mut context = FunctionBuilderContext::new();
    let mut translator = Translator {
        source,
        machine,
        b: FunctionBuilder::new(into, &mut context),
        forms: SecondaryMap::with_capacity(source.values.len()),
        splats: FxHashMap::default(),
        tables: Vec::new(),
        signatures: FxHashMap::default(),
    };
    translator.blocks();
    translator.b.seal_all_blocks();
    translator.b.finalize(machine.cranelift.frontend_config());
    translator.tables
}

fn signature(machine: &Machine, parameters: usize) -> ir::Signature {
    let index = AbiParam::new(types::I64);
    ir::Signature {
        params: vec![index; parameters],
        returns: vec![index],
        call_conv: machine.cranelift.default_call_conv(),
    }
}

impl Translator<'_> {
    fn blocks(&mut self) {
        let source = self.source;
        let blocks: PrimaryMap<BlockId, ir::Block> = source.blocks.keys().map(|_| self.b.create_block()).collect();
        for (id, block) in &source.blocks {
            for &parameter in &block.parameters {
                let ty = source.type_of(parameter);
                let form = self.home(ty);
                self.forms[parameter][form as usize] = Some(self.b.append_block_param(blocks[id], form.type_for(ty)));
            }
            self.b.switch_to_block(blocks[id]);
            if block.cold {
                self.b.set_cold_block(blocks[id]);
            }
            self.splats.clear();
            block.insts.iter().for_each(|&value| self.define(value));
            let operands = self.all_at_home(block.terminator.operands());
            match block.terminator {
                Terminator::Jump(to, _) => {
                    let arguments: SmallVec<[BlockArg; 8]> = operands.into_iter().map(BlockArg::Value).collect();
                    self.b.ins().jump(blocks[to], &arguments)
                }
                Terminator::Branch(_, set, clear) if source.blocks[set].cold => {
                    self.b.ins().brif(operands[0], blocks[set], &[], blocks[clear], &[])
                }
                // Cranelift lays out the second target first, and a loop must go on there, not end.
                Terminator::Branch(_, set, clear) => {
                    let is_clear = self.negation(operands[0]);
                    self.b.ins().brif(is_clear, blocks[clear], &[], blocks[set], &[])
                }
                Terminator::Return(_) => self.b.ins().return_(&operands),
            };
        }
    }

    /// Makes an instruction's result in the given form. A store has none.
    pub fn emit(&mut self, inst: &Inst, ty: Type, form: Form) -> Option<ir::Value> {
        Some(match *inst {
            Inst::Parameter | Inst::Constant(_) | Inst::Lanes(_) => unreachable!("{inst:?} stands in no block"),
            Inst::Unary(op, x) => self.unary(op, x, ty, form),
            Inst::Binary(op, x, y) => self.binary(op, x, y, ty, form),
            Inst::Packed { op, bits, operands } => self.packed(op, bits, operands),
            Inst::Fma(x, y, z) => self.fma(x, y, z, form),
            Inst::Compare(condition, x, y) => self.compare(condition, x, y, form),
            Inst::Select(condition, x, y) => self.select(condition, x, y, form),
            Inst::Convert(conversion, x) => self.convert(conversion, x, ty, form),
            Inst::Shuffle(x, y, ref lanes) => self.shuffle(x, y, lanes),
            Inst::Special(_) | Inst::Prefetch(_) => unreachable!("only a leaf has {inst:?}"),
            Inst::Extract(x, lane) => self.extract(x, lane),
            Inst::Confine(x, bounds) => self.confine(x, bounds),
            Inst::Insert(x, lane, index) => self.insert(x, lane, index),
            Inst::Load(ref memory) => self.load(memory, ty),
            Inst::Store(ref memory, x) => {
                self.store(memory, x);
                return None;
            }
            Inst::Stack(bytes) => {
                let slot = self.b.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, 4));
                self.b.ins().stack_addr(types::I64, slot, 0)
            }
            Inst::Table(words) => {
                let index = self.tables.iter().position(|&table| std::ptr::eq(table, words)).unwrap_or_else(|| {
                    self.tables.push(words);
                    self.tables.len() - 1
                });
                self.address_of(TABLES, index as u32)
            }
            Inst::FunctionAddress(id) => self.address_of(FUNCTIONS, id.as_u32()),
            Inst::Call(callee, ref arguments) => self.call(callee, arguments),
        })
    }

    fn confine(&mut self, index: Value, Bounds { wrap, high, negative_is_high }: Bounds) -> ir::Value {
        let (index, outside, onward) = (self.at_home(index), self.b.create_block(), self.b.create_block());
        let is_outside = self.b.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, index, i64::from(high));
        self.b.ins().brif(is_outside, outside, &[], onward, &[index.into()]);

        self.b.switch_to_block(outside);
        self.b.set_cold_block(outside);
        let is_negative = self.b.ins().icmp_imm_s(IntCC::SignedLessThan, index, 0);
        let wrapped = self.b.ins().iadd_imm_u(index, i64::from(wrap));
        let mut confined = self.b.ins().select(is_negative, wrapped, index);
        let [low, high] = [0, high].map(|bound| self.b.ins().iconst(types::I64, i64::from(bound)));
        if !negative_is_high {
            confined = self.b.ins().smax(confined, low);
        }
        confined = self.b.ins().umin(confined, high);
        self.b.ins().jump(onward, &[confined.into()]);

        self.b.switch_to_block(onward);
        self.b.append_block_param(onward, types::I64)
    }

    fn call(&mut self, callee: Callee, arguments: &[Value]) -> ir::Value {
        let arguments = self.all_at_home(arguments);
        let call = match callee {
            Callee::Function(id) => {
                let callee = self.import(FUNCTIONS, id.as_u32(), arguments.len());
                self.b.ins().call(callee, &arguments)
            }
            Callee::Pointer(pointer) => {
                let (signature, pointer) = (self.callee_signature(arguments.len()), self.at_home(pointer));
                self.b.ins().call_indirect(signature, pointer, &arguments)
            }
        };
        self.b.inst_results(call)[0]
    }

    fn address_of(&mut self, namespace: u32, index: u32) -> ir::Value {
        let name = self.import(namespace, index, 0);
        self.b.ins().func_addr(types::I64, name)
    }

    fn import(&mut self, namespace: u32, index: u32, parameters: usize) -> ir::FuncRef {
        let name = self.b.func.declare_imported_user_function(ir::UserExternalName { namespace, index });
        let (name, signature) = (ir::ExternalName::User(name), self.callee_signature(parameters));
        self.b.import_function(ir::ExtFuncData { name, signature, colocated: true, patchable: false })
    }

    fn callee_signature(&mut self, parameters: usize) -> ir::SigRef {
        let entry = self.signatures.entry(parameters);
        *entry.or_insert_with(|| self.b.import_signature(signature(self.machine, parameters)))
    }

    fn all_at_home(&mut self, values: &[Value]) -> SmallVec<[ir::Value; 8]> {
        values.iter().map(|&value| self.at_home(value)).collect()
    }
}
