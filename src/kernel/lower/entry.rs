//! The program's own function: control flow, scalar code on small arrays, and the calls to everything else.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::mem::offset_of;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use tensorlift_support::{Context, Status};

use super::point::{Emitter, Storage};
use super::tiles;
use crate::kernel::builder::{Builder, Values};
use crate::kernel::ir::{
    Access, Address, Binary, Callee, Condition, Conversion, Function, FunctionId, Inst, Memory, Target, Type, Unit,
    Value, Width,
};
use crate::kernel::{EffectSite, Module, Resources, TimedStep, TimingContext, element};
use crate::plan::Plan;
use crate::plan::expr::BufferId;
use crate::plan::nest::Nest;
use crate::plan::steps::{Case, Home, Kernel, Loop, Step, Work};
use crate::tensor::ElementType;

/// How many functions are remembered, to be used again where an equal one is needed.
const REMEMBERED_FUNCTIONS: usize = 512;

/// Hands each function to `keep` as it is made. If it is `timed`, the code reports the start and the end of each step.
pub fn lower<F>(
    plan: &Plan,
    target: Target,
    timed: bool,
    mut keep: impl FnMut(FunctionId, Arc<Function>) -> F,
) -> Module<F> {
    let resources =
        Resources { constants: plan.constants.clone(), arena_bytes: plan.arena_bytes, ..Resources::default() };
    let mut functions = PrimaryMap::new();
    let emit = &mut |function| functions.push(keep(functions.next_key(), function));
    let mut output =
        Output { emit, names: PrimaryMap::new(), resources, known: FxHashMap::default(), kernels: 0, timed };
    let function = lower_steps(plan, &plan.steps, &[], target, &mut output);
    let entry = output.add(function, "main".into());
    let Output { names, resources, .. } = output;
    Module { functions, names, entry, resources }
}

/// A function with the entry's signature. If memory is being `rotated`, a list of where it is follows.
fn lower_steps(plan: &Plan, steps: &[Step], rotated: &[BufferId], target: Target, output: &mut Output) -> Function {
    let (mut b, parameters) = Builder::new(target, Unit::Scalar, 64, 4 + usize::from(!rotated.is_empty()));
    let rotated =
        rotated.iter().enumerate().map(|(position, &buffer)| (buffer, pointer(&mut b, parameters[4], 8 * position)));
    let [context, inputs, results, arena] = [0, 1, 2, 3].map(|number| parameters[number]);
    let mut program = Program {
        plan,
        context,
        inputs,
        results,
        arena,
        storage: Storage::default(),
        rotated: rotated.collect(),
        output,
    };
    program.steps(&mut b, steps);
    let ok = b.index(Status::OK.0 as i64);
    b.finish(ok)
}

struct Output<'a> {
    emit: &'a mut dyn FnMut(Arc<Function>) -> FunctionId,
    names: PrimaryMap<FunctionId, String>,
    resources: Resources,
    known: FxHashMap<u64, (FunctionId, Arc<Function>)>,
    kernels: usize,
    timed: bool,
}

impl Output<'_> {
    /// Equal functions are compiled once.
    fn add(&mut self, function: Function, name: String) -> FunctionId {
        let hash = FxBuildHasher.hash_one(&function);
        if let Some(&(id, _)) = self.known.get(&hash).filter(|(_, known)| **known == function) {
            return id;
        }
        if self.known.len() == REMEMBERED_FUNCTIONS {
            self.known.clear();
        }
        let function = Arc::new(function);
        self.known.insert(hash, (self.names.push(name), function.clone()));
        (self.emit)(function)
    }
}

struct Program<'a, 'o> {
    plan: &'a Plan,
    context: Value,
    inputs: Value,
    results: Value,
    arena: Value,
    storage: Storage,
    /// Where the memory that a loop rotates is during this pass, by its owner.
    rotated: BTreeMap<BufferId, Value>,
    output: &'a mut Output<'o>,
}

impl Program<'_, '_> {
    fn steps(&mut self, b: &mut Builder, steps: &[Step]) {
        if !self.output.timed {
            return self.untimed(b, steps);
        }
        // Scalar steps are too short to time singly.
        let is_scalar = |step: &Step| matches!(step.work, Work::Unrolled(_));
        for steps in steps.chunk_by(|first, second| is_scalar(first) && is_scalar(second)) {
            let Some(timed) = self.describe(steps) else {
                self.untimed(b, steps);
                continue;
            };
            let start = pointer(b, self.context, offset_of!(TimingContext, start_step));
            b.call(Callee::Pointer(start), &[self.context]);
            self.untimed(b, steps);
            let end = pointer(b, self.context, offset_of!(TimingContext, end_step));
            let number = b.index(self.resources().timed_steps.len() as i64);
            b.call(Callee::Pointer(end), &[self.context, number]);
            self.resources().timed_steps.push(timed);
        }
    }

    /// Control flow is not timed as a whole, because the steps inside it are.
    fn describe(&self, steps: &[Step]) -> Option<TimedStep> {
        let fused = steps.iter().flat_map(|step| step.work.nests()).flat_map(|nest| nest.sources.iter().cloned());
        let (name, sources): (String, Vec<_>) = match &steps[0].work {
            Work::Unrolled(_) => ("scalar code".into(), fused.collect()),
            Work::Kernel(_) => (format!("kernel{}", self.output.kernels), fused.collect()),
            Work::Routine { source, .. } => (source.0.into(), vec![source.clone()]),
            Work::Effect { effect, origin, .. } => (effect.name().into(), vec![(effect.name(), origin.clone())]),
            Work::Loop(_) | Work::Case(_) | Work::Part(_) => return None,
        };
        let mut sources: Vec<_> = sources.into_iter().map(|(op, origin)| (op.to_owned(), origin)).collect();
        sources.dedup();
        Some(TimedStep { name, sources })
    }

    fn untimed(&mut self, b: &mut Builder, steps: &[Step]) {
        for step in steps {
            match &step.work {
                Work::Unrolled(nest) => self.unrolled(b, nest),
                Work::Kernel(kernel) => self.kernel(b, kernel),
                Work::Routine { routine, arguments, .. } => {
                    let number = self.resources().routines.len();
                    self.resources().routines.push(routine.clone());
                    self.call_table(b, offset_of!(Context, routine), number, arguments);
                }
                Work::Effect { effect, operands, origin } => {
                    let number = self.resources().effects.len();
                    self.output.resources.effects.push(EffectSite {
                        effect: effect.clone(),
                        operands: operands.iter().map(|(_, shape)| shape.clone()).collect(),
                        results: step.writes.iter().map(|&buffer| self.plan.buffers[buffer].shape.clone()).collect(),
                        origin: origin.clone(),
                    });
                    let buffers = operands.iter().map(|(buffer, _)| buffer).chain(&step.writes);
                    let arguments: Vec<_> = buffers.map(|&buffer| (buffer, 0)).collect();
                    self.call_table(b, offset_of!(Context, effect), number, &arguments);
                }
                Work::Loop(repeat) => self.repeat(b, repeat),
                Work::Case(case) => self.case(b, case, &step.writes),
                Work::Part(steps) => self.part(b, steps),
            }
        }
    }

    fn resources(&mut self) -> &mut Resources {
        &mut self.output.resources
    }

    fn part(&mut self, b: &mut Builder, steps: &[Step]) {
        let rotated: Vec<_> = self.rotated.keys().copied().collect();
        let function = lower_steps(self.plan, steps, &rotated, b.target, self.output);
        let id = self.output.add(function, "part".into());
        let mut arguments = vec![self.context, self.inputs, self.results, self.arena];
        if !rotated.is_empty() {
            arguments.push(self.argument_list(b, rotated.into_iter().map(|buffer| (buffer, 0))));
        }
        let status = b.call(Callee::Function(id), &arguments);
        return_if_failed(b, status);
    }

    fn unrolled(&mut self, b: &mut Builder, nest: &Nest) {
        self.storage.bases.clear();
        for place in nest.reads().chain(nest.writes()).filter(|place| self.plan.buffers.home(place.buffer).is_some()) {
            let base = self.base(b, place.buffer);
            self.storage.bases.insert(place.buffer, base);
        }
        Emitter::new(b, nest, None, &self.plan.buffers, &mut self.storage).unrolled();
    }

    fn kernel(&mut self, b: &mut Builder, kernel: &Kernel) {
        let (function, buffers) = tiles::lower_kernel(kernel, &self.plan.buffers, b.target);
        let id = self.output.add(function, format!("kernel{}", self.output.kernels));
        self.output.kernels += 1;
        self.resources().local_bytes = self.resources().local_bytes.max(kernel.local_bytes);
        self.resources().parallel |= kernel.tasks > 1;

        let arguments = self.argument_list(b, buffers.into_iter().map(|buffer| (buffer, 0)));
        if kernel.tasks > 1 {
            let parallel = pointer(b, self.context, offset_of!(Context, parallel));
            let (function, tasks) = (b.pure(Inst::FunctionAddress(id), Type::Index), b.index(kernel.tasks));
            b.call(Callee::Pointer(parallel), &[self.context, function, arguments, tasks]);
        } else {
            let (local, task) = (pointer(b, self.context, offset_of!(Context, local)), b.index(0));
            b.call(Callee::Function(id), &[arguments, local, task]);
        }
    }

    /// Calls the context's function at `field`, and returns its status from the program if it failed.
    fn call_table(&mut self, b: &mut Builder, field: usize, number: usize, arguments: &[(BufferId, usize)]) {
        let arguments = self.argument_list(b, arguments.iter().copied());
        let (function, number) = (pointer(b, self.context, field), b.index(number as i64));
        let status = b.call(Callee::Pointer(function), &[self.context, number, arguments]);
        return_if_failed(b, status);
    }

    /// The address of a list of addresses. It is good until the next list is made.
    fn argument_list(&mut self, b: &mut Builder, arguments: impl ExactSizeIterator<Item = (BufferId, usize)>) -> Value {
        let list = b.pure(Inst::Stack(8 * arguments.len().next_power_of_two().max(16) as u32), Type::Index);
        // Working each address out afresh is cheaper than keeping it in a register across calls.
        b.enclose(|b| {
            for (position, (buffer, skipped)) in arguments.enumerate() {
                let (base, offset) = self.base(b, buffer);
                let address = b.binary_with(Binary::Add, base, offset + skipped as i64);
                b.store(word(list, 8 * position), address);
            }
            Values::new()
        });
        list
    }

    fn repeat(&mut self, b: &mut Builder, repeat: &Loop) {
        self.output.resources.has_loops = true;
        let buffers = &self.plan.buffers;
        let small: Vec<_> = repeat.carries.iter().filter(|carry| buffers[carry.current].in_registers).collect();
        let rotating: Vec<_> = repeat.rotation.iter().map(|&(buffer, _)| buffers.owner(buffer)).collect();
        let mut initial: Values = rotating.iter().map(|&buffer| self.address(b, buffer)).collect();
        initial.extend(self.elements(b, small.iter().map(|carry| (carry.initial, carry.current))));
        let (outer, cancelled) = (self.rotated.clone(), pointer(b, self.context, offset_of!(Context, cancelled)));

        let last = b.repeat_until_break(&initial, |b, carried| {
            self.rotated.extend(rotating.iter().copied().zip(carried.iter().copied()));
            self.define(b, small.iter().map(|carry| carry.current), &carried[rotating.len()..]);
            self.steps(b, &repeat.condition);
            let predicate = self.element(b, repeat.predicate, 0, ElementType::Pred);
            let goes_on = b.convert(Conversion::Any, predicate, Type::Flag);
            let exit = b.break_unless(goes_on, carried);
            self.steps(b, &repeat.body);
            let mut next: Values =
                repeat.rotation.iter().map(|&(_, from)| self.rotated[&buffers.owner(from)]).collect();
            next.extend(self.elements(b, small.iter().map(|carry| (carry.next, carry.current))));

            let flag = b.ordered(Inst::Load(Memory { width: Width::Bits32, ..word(cancelled, 0) }), Type::Index);
            let (zero, status) = (b.index(0), b.index(Status::CANCELLED.0 as i64));
            let is_cancelled = b.compare(Condition::Ne, flag, zero);
            b.return_if(is_cancelled, status);
            (exit, next)
        });
        self.rotated.extend(rotating.iter().copied().zip(last.iter().copied()));
        self.steps(b, &repeat.exit);
        self.rotated = outer;
        self.define(b, small.iter().map(|carry| carry.result), &last[rotating.len()..]);
    }

    fn case(&mut self, b: &mut Builder, case: &Case, results: &[BufferId]) {
        let index = self.element(b, case.index, 0, ElementType::I32);
        let index = b.pure(Inst::Extract(index, 0), Type::Index);
        let values = self.branches(b, index, 0, &case.branches, results);
        self.define(b, results.iter().copied().filter(|&result| self.plan.buffers[result].in_registers), &values);
    }

    /// Finds the branch by halving. A negative index is a huge one, so it picks the last too.
    fn branches(
        &mut self,
        b: &mut Builder,
        index: Value,
        first: usize,
        branches: &[(Vec<Step>, Vec<BufferId>)],
        results: &[BufferId],
    ) -> Values {
        if let [(steps, own)] = branches {
            self.steps(b, steps);
            let pairs = own.iter().copied().zip(results.iter().copied());
            return self.elements(b, pairs.filter(|&(_, result)| self.plan.buffers[result].in_registers));
        }
        let (before, after) = branches.split_at(branches.len() / 2);
        let middle = b.index((first + before.len()) as i64);
        let is_before = b.compare(Condition::LtUnsigned, index, middle);
        b.branch(is_before, |b, is_before| match is_before {
            true => self.branches(b, index, first, before, results),
            false => self.branches(b, index, first + before.len(), after, results),
        })
    }

    /// The elements of each first buffer, seen as an array like the second.
    fn elements(&mut self, b: &mut Builder, pairs: impl Iterator<Item = (BufferId, BufferId)>) -> Values {
        let mut values = Values::new();
        for (buffer, like) in pairs {
            let shape = &self.plan.buffers[like].shape;
            values.extend((0..shape.element_count()).map(|position| self.element(b, buffer, position, shape.element)));
        }
        values
    }

    fn element(&mut self, b: &mut Builder, buffer: BufferId, position: usize, element: ElementType) -> Value {
        self.storage.register(&self.plan.buffers, buffer, element, position as i64).unwrap_or_else(|| {
            let address = self.address(b, buffer);
            element::load(
                b,
                element,
                Address::new(address, (position * element.bytes()) as i32),
                Access::Uniform,
                false,
            )
        })
    }

    /// Deals `values` out to buffers in registers, and stores those that have a home too.
    fn define(&mut self, b: &mut Builder, buffers: impl Iterator<Item = BufferId>, mut values: &[Value]) {
        for buffer in buffers {
            let shape = &self.plan.buffers[buffer].shape;
            let own = values.split_off(..shape.element_count()).expect("there is a value for each element");
            self.storage.registers.insert(buffer, own.into());
            if self.plan.buffers.home(buffer).is_some() {
                let address = self.address(b, buffer);
                for (position, &value) in own.iter().enumerate() {
                    element::store(
                        b,
                        shape.element,
                        Address::new(address, (position * shape.element.bytes()) as i32),
                        Access::Uniform,
                        value,
                    );
                }
            }
        }
    }

    fn address(&self, b: &mut Builder, buffer: BufferId) -> Value {
        let (base, offset) = self.base(b, buffer);
        b.binary_with(Binary::Add, base, offset)
    }

    fn base(&self, b: &mut Builder, buffer: BufferId) -> (Value, i64) {
        if let Some(&address) = self.rotated.get(&self.plan.buffers.owner(buffer)) {
            return (address, 0);
        }
        match self.plan.buffers.home(buffer) {
            Some(Home::Input(number)) => (pointer(b, self.inputs, 8 * number), 0),
            Some(Home::Result(number)) => (pointer(b, self.results, 8 * number), 0),
            Some(Home::Constant(number)) => {
                let constants = pointer(b, self.context, offset_of!(Context, constants));
                (pointer(b, constants, 8 * number), 0)
            }
            Some(Home::Arena(offset)) => (self.arena, offset as i64),
            Some(Home::Local(_)) | None => unreachable!("{buffer} has no address outside a kernel"),
        }
    }
}

fn return_if_failed(b: &mut Builder, status: Value) {
    let ok = b.index(Status::OK.0 as i64);
    let failed = b.compare(Condition::Ne, status, ok);
    b.return_if(failed, status);
}

/// Loads an address that does not change while the function runs.
pub fn pointer(b: &mut Builder, base: Value, offset: usize) -> Value {
    b.pure(Inst::Load(word(base, offset)), Type::Index)
}

fn word(base: Value, offset: usize) -> Memory {
    Memory { address: Address::new(base, offset as i32), width: Width::Bits64, access: Access::Uniform }
}
