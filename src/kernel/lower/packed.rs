//! Nests that work only on 8-bit, or only on 16-bit, elements in memory order fill every byte of a vector.
//!
//! That holds between the borders of the vector axis. What is left over takes a lane for each element, as usual.

use cranelift_entity::EntityRef;

use super::point::{Emitter, Point, Verdict};
use super::schedule::{Schedule, Segment, breakpoints, segments};
use crate::ir::{BinaryOp, Elementwise};
use crate::kernel::element::packed::{Slots, has_rule};
use crate::kernel::ir::{Access, Memory, Type, Value, Width};
use crate::plan::expr::{Expr, Place};
use crate::plan::index::{ExprId, Index};
use crate::tensor::ElementType;

impl Emitter<'_> {
    /// Gives packed segments as much of the vector axis as they can take.
    pub fn pack(&self, schedule: &mut Schedule) {
        let Some(axis) = self.vector_axis.filter(|&axis| self.can_pack(axis)) else { return };
        let (nest, width) = (self.nest, (self.b.lanes() * 32 / usize::from(self.slot_bits())) as i64);
        let (extent, breakpoints) = (nest.axes[axis].extent, breakpoints(nest, axis));
        let mut cuts: Vec<_> = breakpoints.iter().map(|&at| at.clamp(0, extent)).chain([0, extent]).collect();
        cuts.sort_unstable();

        let owner = |place: &Place| self.buffers.owner(place.buffer);
        let is_in_place = nest.reads().any(|read| nest.writes().any(|written| owner(read) == owner(written)));
        let (mut all, mut done) = (Vec::new(), 0);
        let plain = |start: i64, end: i64| {
            let own = segments(end - start, schedule.steps[axis], breakpoints.iter().map(|at| at - start));
            own.into_iter().map(move |segment| Segment { start: start + segment.start, ..segment })
        };
        for &[start, end] in cuts.array_windows().filter(|[start, end]| end - start >= width) {
            all.extend(plain(done, start));
            let whole = Segment { start, steps: (end - start) / width, length: width, is_packed: true };
            all.push(whole);
            done = start + whole.steps * width;
            // The last vector goes over some elements again, which is harmless unless they have changed.
            if done < end && !is_in_place {
                all.push(Segment { start: end - width, steps: 1, ..whole });
                done = end;
            }
        }
        all.extend(plain(done, extent));
        schedule.segments[axis] = all;
    }

    fn slot_bits(&self) -> u8 {
        8 * self.nest.stores[0].0.element.bytes() as u8
    }

    fn can_pack(&self, axis: usize) -> bool {
        let (nest, exprs) = (self.nest, &self.nest.exprs);
        if !nest.folds.is_empty() || !nest.guard.is_empty() || nest.stores.is_empty() || self.slot_bits() > 16 {
            return false;
        }
        let moves = |index: &Index| exprs.axes_in(index) >> axis & 1 == 1;
        let fills_slot = |element: ElementType| 8 * element.bytes() == usize::from(self.slot_bits());
        let is_in_order = |place: &Place| {
            fills_slot(place.element) && place.offset.stride(axis) == 1 && !moves(&place.offset.irregular())
        };
        let fits = |id: ExprId| fills_slot(exprs.element(id)) || exprs.element(id) == ElementType::Pred;
        let is_packable = |(id, expr): (ExprId, &Expr)| match expr {
            Expr::Load(place) => is_in_order(place),
            Expr::Apply(op, operands) => {
                use BinaryOp::{ShiftLeft, ShiftRightArithmetic, ShiftRightLogical};
                let is_shift = matches!(op, Elementwise::Binary(ShiftLeft | ShiftRightLogical | ShiftRightArithmetic));
                let last = operands[operands.len() - 1];
                fits(id)
                    && operands.iter().all(|&operand| fits(operand))
                    && has_rule(*op, exprs.element(last))
                    && (!is_shift || matches!(exprs.get(last), Expr::Constant(_)))
            }
            Expr::Choose { tests, .. } => {
                fits(id) && tests.iter().all(|test| !moves(test) || test.is_affine() && test.terms().len() == 1)
            }
            Expr::Constant(_) | Expr::Position(_) | Expr::MulAdd(_) => false,
        };
        nest.writes().all(is_in_order) && exprs.iter().filter(|&(id, _)| self.varies(id)).all(is_packable)
    }

    pub fn store_packed(&mut self, point: &mut Point) {
        let values: Vec<_> = self.nest.stores.iter().map(|&(_, value)| self.packed(point, value)).collect();
        for ((place, _), value) in self.nest.stores.iter().zip(values) {
            let memory = self.words(point, place);
            self.b.store(memory, value);
        }
    }

    fn packed(&mut self, point: &mut Point, id: ExprId) -> Value {
        let exprs = &self.nest.exprs;
        let slots = Slots { bits: self.slot_bits(), element: exprs.element(id) };
        if !self.varies(id) {
            let value = self.value(point, id);
            return slots.repeat(self.b, value);
        }
        point.values.resize(exprs.count(), None.into());
        if let Some(known) = point.values[id.index()].expand() {
            return known;
        }
        let value = match exprs.get(id) {
            Expr::Load(place) => {
                let memory = self.words(point, place);
                let words = self.b.load(memory, Type::I32, self.is_unchanging(place));
                slots.loaded(self.b, words)
            }
            Expr::Apply(op, operands) => {
                let values: Vec<_> = operands.iter().map(|&operand| self.packed(point, operand)).collect();
                Slots { element: exprs.element(operands[operands.len() - 1]), ..slots }.apply(self.b, *op, &values)
            }
            &Expr::Choose { ref tests, inside, outside } => match self.verdict(point, tests) {
                Verdict::Nowhere => self.packed(point, outside),
                Verdict::Everywhere => self.packed(point, inside),
                Verdict::Flag(flag) => self.branch(flag, |this, holds| {
                    smallvec::smallvec![this.packed(&mut point.clone(), if holds { inside } else { outside })]
                })[0],
                Verdict::Lanes(..) => unreachable!("a packed segment has no border in it"),
            },
            Expr::Constant(_) | Expr::Position(_) | Expr::MulAdd(_) => unreachable!("the nest can be packed"),
        };
        point.values[id.index()] = value.into();
        value
    }

    fn words(&mut self, point: &mut Point, place: &Place) -> Memory {
        let first = self.parts(&point.index(&place.offset)).uniform;
        let access = Access::Contiguous { mask: self.b.constant(Type::Mask, 1) };
        Memory { address: self.address(point, place, &first), width: Width::Bits32, access }
    }
}
