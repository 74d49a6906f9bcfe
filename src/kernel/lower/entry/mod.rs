//! The program's own function: scalar code on small arrays, and the calls to everything else.

mod control;
mod output;

use std::collections::BTreeMap;
use std::mem::offset_of;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use tensorlift_support::{Context, Status};

use self::output::Output;
use super::point::{Emitter, Storage};
use super::tiles;
use crate::kernel::builder::{Builder, Values};
use crate::kernel::ir::{Binary, Callee, Condition, Function, FunctionId, Inst, Memory, Target, Type, Unit, Value};
use crate::kernel::{EffectSite, Module, Resources, TimedStep, TimingContext};
use crate::plan::Plan;
use crate::plan::expr::BufferId;
use crate::plan::nest::Nest;
use crate::plan::steps::{Home, Kernel, Step, Work, distinct};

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
    let mut output = Output::new(emit, resources, timed);
    let function = lower_steps(plan, &plan.steps, &[], target, &mut output);
    let entry = output.add(function, "main".into());
    let Output { names, resources, .. } = output;
    Module { functions, names, entry, resources }
}

/// A function with the entry's signature. If memory is being `rotated`, a list of where it is follows.
fn lower_steps(plan: &Plan, steps: &[Step], rotated: &[BufferId], target: Target, output: &mut Output) -> Function {
    let (mut b, parameters) = Builder::new(target, Unit::Scalar, 64, 4 + usize::from(!rotated.is_empty()));
    let rotated =
        rotated.iter().enumerate().map(|(position, &buffer)| (buffer, b.pointer(parameters[4], 8 * position)));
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
            let start = b.pointer(self.context, offset_of!(TimingContext, start_step));
            b.call(Callee::Pointer(start), &[self.context]);
            self.untimed(b, steps);
            let end = b.pointer(self.context, offset_of!(TimingContext, end_step));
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
        let used = steps.iter().flat_map(|step| step.inputs().chain(step.writes.iter().copied()));
        let owners = used.map(|buffer| self.plan.buffers.owner(buffer));
        let rotated = distinct(owners.filter(|owner| self.rotated.contains_key(owner)));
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
            let parallel = b.pointer(self.context, offset_of!(Context, parallel));
            let (function, tasks) = (b.pure(Inst::FunctionAddress(id), Type::Index), b.index(kernel.tasks));
            b.call(Callee::Pointer(parallel), &[self.context, function, arguments, tasks]);
        } else {
            let (local, task) = (b.pointer(self.context, offset_of!(Context, local)), b.index(0));
            b.call(Callee::Function(id), &[arguments, local, task]);
        }
    }

    /// Calls the context's function at `field`, and returns its status from the program if it failed.
    fn call_table(&mut self, b: &mut Builder, field: usize, number: usize, arguments: &[(BufferId, usize)]) {
        let arguments = self.argument_list(b, arguments.iter().copied());
        let (function, number) = (b.pointer(self.context, field), b.index(number as i64));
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
                b.store(Memory::word(list, 8 * position), address);
            }
            Values::new()
        });
        list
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
            Some(Home::Input(number)) => (b.pointer(self.inputs, 8 * number), 0),
            Some(Home::Result(number)) => (b.pointer(self.results, 8 * number), 0),
            Some(Home::Constant(number)) => {
                let constants = b.pointer(self.context, offset_of!(Context, constants));
                (b.pointer(constants, 8 * number), 0)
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
