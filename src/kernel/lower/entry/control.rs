//! Loops and branches, whose small values pass from block to block in registers.

use std::mem::offset_of;

use tensorlift_support::{Context, Status};

use super::Program;
use crate::kernel::builder::{Builder, Values};
use crate::kernel::element;
use crate::kernel::ir::{Access, Address, Binary, Condition, Conversion, Inst, Memory, Type, Value, Width};
use crate::plan::expr::BufferId;
use crate::plan::steps::{Case, Loop, Step};
use crate::tensor::ElementType;

impl Program<'_, '_> {
    pub fn repeat(&mut self, b: &mut Builder, repeat: &Loop) {
        self.output.resources.has_loops = true;
        let buffers = &self.plan.buffers;
        let small: Vec<_> = repeat.carries.iter().filter(|carry| buffers[carry.current].in_registers).collect();
        let rotating: Vec<_> = repeat.rotation.iter().map(|&(buffer, _)| buffers.owner(buffer)).collect();
        let mut initial: Values = rotating.iter().map(|&buffer| self.address(b, buffer)).collect();
        initial.extend(self.elements(b, small.iter().map(|carry| (carry.initial, carry.current))));
        let initial = fresh_floats(b, &initial);
        let (outer, cancelled) = (self.rotated.clone(), b.pointer(self.context, offset_of!(Context, cancelled)));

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

            let flag =
                b.ordered(Inst::Load(Memory { width: Width::Bits32, ..Memory::word(cancelled, 0) }), Type::Index);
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

    pub fn case(&mut self, b: &mut Builder, case: &Case, results: &[BufferId]) {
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
            let address = Address::new(self.address(b, buffer), (position * element.bytes()) as i32);
            element::load(b, element, address, Access::Uniform, false)
        })
    }

    /// Deals `values` out to buffers in registers, and stores those that have a home too.
    fn define(&mut self, b: &mut Builder, buffers: impl Iterator<Item = BufferId>, mut values: &[Value]) {
        for buffer in buffers {
            let shape = &self.plan.buffers[buffer].shape;
            let own = values.split_off(..shape.element_count()).expect("there is a value for each element");
            self.storage.registers.insert(buffer, own.into());
            if self.plan.buffers.home(buffer).is_some() {
                for (position, &value) in own.iter().enumerate() {
                    let address = Address::new(self.address(b, buffer), (position * shape.element.bytes()) as i32);
                    element::store(b, shape.element, address, Access::Uniform, value);
                }
            }
        }
    }
}

/// The values, with a copy of each float that is older than a call. No float register survives one, and Cranelift would
/// keep the carry in memory all through the loop.
fn fresh_floats(b: &mut Builder, values: &[Value]) -> Values {
    let fresh = |&value: &Value| match b.type_of(value) {
        ty if ty.is_float() && b.is_older_than_a_call(value) => b.ordered(Inst::Binary(Binary::Or, value, value), ty),
        _ => value,
    };
    values.iter().map(fresh).collect()
}
