//! Writes an artifact as an object file, behind one function that C can call.
//!
//! All that the runtime would supply is in a [`tensorlift_support::Object`] in read-only data. A program that needs
//! the support library hands it that. Any other makes its context from it, and needs nothing at all.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    AbiParam, AtomicRmwOp, InstBuilder, MemFlagsData, Signature, StackSlotData, StackSlotKind, Type, Value,
};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{DataDescription, DataId, FuncId, Linkage, Module, ModuleError, default_libcall_names};
use cranelift_object::{ObjectBuilder, ObjectModule};
use tensorlift_support::{Context, Object, Status};

use super::{Artifact, Machine};
use crate::error::{Error, Result};
use crate::limits::check_memory;

/// What the exported function returns if its scratch is null or misaligned.
pub const BAD_SCRATCH: i64 = 3;

/// How an object file runs its program.
pub struct ObjectLayout<'a> {
    /// Starts every symbol. It is a C identifier.
    pub name: &'a str,
    /// Whether the support library runs the program.
    pub needs_support: bool,
    pub threads: usize,
    /// As in [`Object`].
    pub arena_bytes: usize,
    pub shared_bytes: usize,
    pub local_bytes: usize,
    /// The numbers of the effects that draw a random state. Any other effect fails the run.
    pub random_effects: Vec<usize>,
    pub first_random_key: u64,
}

pub fn write_object(artifact: &Artifact, machine: &Machine, layout: &ObjectLayout<'_>) -> Result<Vec<u8>> {
    // The module, its section and the file each have a copy.
    let constants: usize = artifact.resources.constants.iter().map(|constant| constant.shape().bytes()).sum();
    check_memory(3 * constants, "write an object file")?;
    let builder = ObjectBuilder::new(machine.cranelift.clone(), layout.name, default_libcall_names());
    let module = ObjectModule::new(builder.map_err(|error| Error::unsupported(error.to_string()))?);
    let mut writer = Writer { module, layout };
    writer.program(artifact).map_err(Error::internal)?;
    writer.module.finish().emit().map_err(Error::internal)
}

type Defined<T> = Result<T, Box<ModuleError>>;

struct Writer<'a> {
    module: ObjectModule,
    layout: &'a ObjectLayout<'a>,
}

/// What a word of data holds.
#[derive(Clone, Copy)]
enum Word {
    Number(usize),
    Data(DataId),
    Function(FuncId),
}

impl Writer<'_> {
    fn program(&mut self, artifact: &Artifact) -> Defined<()> {
        let layout = self.layout;
        let entry = artifact.define_in(&mut self.module, &format!("{}.", layout.name))?;
        let mut constants = Vec::new();
        for (number, constant) in artifact.resources.constants.iter().enumerate() {
            constants
                .push((8 * number, Word::Data(self.bytes(&format!("constant{number}"), constant.bytes(), false)?)));
        }
        let routines = Object::encode_routines(&artifact.resources.routines);
        let (context, effect) = (offset_of!(Object, context), Word::Function(self.effect()?));
        let mut fields = vec![
            (context + offset_of!(Context, parallel), Word::Function(self.one_task_at_a_time()?)),
            // It is never called, but a function pointer may not be null.
            (context + offset_of!(Context, routine), effect),
            (context + offset_of!(Context, effect), effect),
            (
                context + offset_of!(Context, constants),
                Word::Data(self.words("constants", 8 * constants.len(), &constants)?),
            ),
            (context + offset_of!(Context, cancelled), Word::Data(self.bytes("cancelled", &[0; 4], false)?)),
            (offset_of!(Object, entry), Word::Function(entry)),
        ];
        if layout.needs_support {
            fields.extend([
                (offset_of!(Object, routines), Word::Data(self.bytes("routines", &routines, false)?)),
                (offset_of!(Object, routines_bytes), Word::Number(routines.len())),
                (offset_of!(Object, arena_bytes), Word::Number(layout.arena_bytes)),
                (offset_of!(Object, shared_bytes), Word::Number(layout.shared_bytes)),
                (offset_of!(Object, local_bytes), Word::Number(layout.local_bytes)),
                (offset_of!(Object, threads), Word::Number(layout.threads)),
                (offset_of!(Object, state), Word::Data(self.bytes("state", &[0; 8], true)?)),
            ]);
        }
        let object = self.words("object", size_of::<Object>(), &fields)?;
        self.exported(object)
    }

    /// `int NAME_run(inputs, results, scratch)`.
    fn exported(&mut self, object: DataId) -> Defined<()> {
        let (layout, entry_signature) = (self.layout, self.signature(4, I64));
        // Reached through data, so that the code is the same whether or not the library is in the same binary.
        let runner = match layout.needs_support {
            true => {
                let runner = self.module.declare_function(Object::RUNNER, Linkage::Import, &entry_signature)?;
                Some(self.words("runner", 8, &[(0, Word::Function(runner))])?)
            }
            false => None,
        };
        let name = format!("{}_run", layout.name);
        self.function(&name, Linkage::Export, self.signature(3, I32), |module, b, [inputs, results, scratch]| {
            if layout.arena_bytes + layout.shared_bytes > 0 {
                let misaligned = b.ins().band_imm_u(scratch, 63);
                return_if(b, misaligned, I32, BAD_SCRATCH);
                let is_null = b.ins().icmp_imm_u(IntCC::Equal, scratch, 0);
                return_if(b, is_null, I32, BAD_SCRATCH);
            }
            let object = address(module, b, object);
            let (callee, context) = if let Some(runner) = runner {
                let runner = address(module, b, runner);
                (load(b, runner, 0), object)
            } else {
                let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, size_of::<Context>() as u32, 3);
                let slot = b.create_sized_stack_slot(slot);
                let context = b.ins().stack_addr(I64, slot, 0);
                for offset in (0..size_of::<Context>()).step_by(8) {
                    let word = match offset == offset_of!(Context, local) {
                        true => b.ins().iadd_imm_s(scratch, layout.arena_bytes as i64),
                        false => load(b, object, offset_of!(Object, context) + offset),
                    };
                    b.ins().store(MemFlagsData::trusted(), word, context, offset as i32);
                }
                (load(b, object, offset_of!(Object, entry)), context)
            };
            let signature = b.import_signature(entry_signature);
            let call = b.ins().call_indirect(signature, callee, &[context, inputs, results, scratch]);
            let status = b.inst_results(call)[0];
            b.ins().ireduce(I32, status)
        })?;
        Ok(())
    }

    /// [`Context::parallel`], on the calling thread.
    fn one_task_at_a_time(&mut self) -> Defined<FuncId> {
        let (name, kernel_signature) = (self.symbol("parallel"), self.signature(3, I64));
        self.function(&name, Linkage::Local, self.signature(4, I64), |_, b, [context, kernel, arguments, tasks]| {
            let (local, first) = (load(b, context, offset_of!(Context, local)), b.ins().iconst(I64, 0));
            let [test, body, end] = [(); 3].map(|()| b.create_block());
            let task = b.append_block_param(test, I64);
            b.ins().jump(test, &[first.into()]);
            b.switch_to_block(test);
            let goes_on = b.ins().icmp(IntCC::UnsignedLessThan, task, tasks);
            b.ins().brif(goes_on, body, &[], end, &[]);
            b.switch_to_block(body);
            let signature = b.import_signature(kernel_signature);
            b.ins().call_indirect(signature, kernel, &[arguments, local, task]);
            let next = b.ins().iadd_imm_s(task, 1);
            b.ins().jump(test, &[next.into()]);
            b.switch_to_block(end);
            b.ins().iconst(I64, Status::OK.0 as i64)
        })
    }

    /// [`Context::effect`]. A random state is the next key, and a counter of zero.
    fn effect(&mut self) -> Defined<FuncId> {
        let (layout, name) = (self.layout, self.symbol("effect"));
        let next_key = self.bytes("next_key", &layout.first_random_key.to_le_bytes(), true)?;
        self.function(&name, Linkage::Local, self.signature(3, I64), |module, b, [_, number, arguments]| {
            let mut is_other = b.ins().iconst(cranelift_codegen::ir::types::I8, 1);
            for &random in &layout.random_effects {
                let differs = b.ins().icmp_imm_u(IntCC::NotEqual, number, random as i64);
                is_other = b.ins().band(is_other, differs);
            }
            return_if(b, is_other, I64, Status::FAILED.0 as i64);
            let (next_key, state) = (address(module, b, next_key), load(b, arguments, 0));
            let (zero, one) = (b.ins().iconst(I64, 0), b.ins().iconst(I64, 1));
            let key = b.ins().atomic_rmw(I64, MemFlagsData::trusted(), AtomicRmwOp::Add, next_key, one);
            b.ins().store(MemFlagsData::trusted(), key, state, 0);
            b.ins().store(MemFlagsData::trusted(), zero, state, 8);
            b.ins().iconst(I64, Status::OK.0 as i64)
        })
    }

    /// Defines a function that returns what `body` gives.
    fn function<const N: usize>(
        &mut self,
        name: &str,
        linkage: Linkage,
        signature: Signature,
        body: impl FnOnce(&ObjectModule, &mut FunctionBuilder<'_>, [Value; N]) -> Value,
    ) -> Defined<FuncId> {
        let id = self.module.declare_function(name, linkage, &signature)?;
        let (mut context, mut builder_context) = (self.module.make_context(), FunctionBuilderContext::new());
        context.func.signature = signature;
        let mut b = FunctionBuilder::new(&mut context.func, &mut builder_context);
        let start = b.create_block();
        let parameters = [(); N].map(|()| b.append_block_param(start, I64));
        b.switch_to_block(start);
        let result = body(&self.module, &mut b, parameters);
        b.ins().return_(&[result]);
        b.seal_all_blocks();
        b.finalize(self.module.target_config());
        self.module.define_function(id, &mut context)?;
        Ok(id)
    }

    fn signature(&self, parameters: usize, result: Type) -> Signature {
        let (params, returns) = (vec![AbiParam::new(I64); parameters], vec![AbiParam::new(result)]);
        Signature { params, returns, ..self.module.make_signature() }
    }

    fn bytes(&mut self, name: &str, bytes: &[u8], is_writable: bool) -> Defined<DataId> {
        self.data(name, DataDescription::new(), bytes.into(), is_writable)
    }

    /// Read-only data that is zero but for the words at these offsets.
    fn words(&mut self, name: &str, bytes: usize, words: &[(usize, Word)]) -> Defined<DataId> {
        let (mut description, mut contents) = (DataDescription::new(), vec![0; bytes]);
        for &(offset, word) in words {
            match word {
                Word::Number(number) => contents[offset..][..8].copy_from_slice(&(number as u64).to_le_bytes()),
                Word::Data(id) => {
                    let data = self.module.declare_data_in_data(id, &mut description);
                    description.write_data_addr(offset as u32, data, 0);
                }
                Word::Function(id) => {
                    let function = self.module.declare_func_in_data(id, &mut description);
                    description.write_function_addr(offset as u32, function);
                }
            }
        }
        self.data(name, description, contents.into(), false)
    }

    fn data(
        &mut self,
        name: &str,
        mut data: DataDescription,
        contents: Box<[u8]>,
        is_writable: bool,
    ) -> Defined<DataId> {
        let id = self.module.declare_data(&self.symbol(name), Linkage::Local, is_writable, false)?;
        data.define(contents);
        data.set_align(64);
        self.module.define_data(id, &data)?;
        Ok(id)
    }

    fn symbol(&self, name: &str) -> String {
        format!("{}.{name}", self.layout.name)
    }
}

fn address(module: &ObjectModule, b: &mut FunctionBuilder<'_>, data: DataId) -> Value {
    let symbol = module.declare_data_in_func(data, b.func);
    b.ins().symbol_value(I64, symbol)
}

fn load(b: &mut FunctionBuilder<'_>, base: Value, offset: usize) -> Value {
    b.ins().load(I64, MemFlagsData::trusted(), base, offset as i32)
}

fn return_if(b: &mut FunctionBuilder<'_>, condition: Value, ty: Type, status: i64) {
    let (early, rest) = (b.create_block(), b.create_block());
    b.ins().brif(condition, early, &[], rest, &[]);
    b.switch_to_block(early);
    let status = b.ins().iconst(ty, status);
    b.ins().return_(&[status]);
    b.switch_to_block(rest);
}
