//! Fetches the next panel of a packed weight while a product works on this one.
//!
//! A product goes down each panel once for each tile of rows. Only the first pass would wait for memory, which would
//! then idle during the others, so each pass fetches its share of the next panel.

use super::point::{Emitter, Point};
use super::schedule::Schedule;
use crate::kernel::ir::{Access, Address, Inst, Memory, Type, Width};
use crate::plan::index::Index;
use crate::plan::nest::Role;

const LINE_BYTES: i64 = 64;
/// How far ahead of itself a product fetches if it makes only one pass.
const LEAD_BYTES: i64 = 4096;

impl Emitter<'_> {
    /// `corner` is the first point of a register tile, at one of its terms.
    pub fn prefetch_panel(&mut self, schedule: &Schedule, corner: &Point) {
        let (nest, is_leaf) = (self.nest, self.b.function().unit.is_wide());
        let Some((place, width)) = self.buffers.streamed_weight(nest).filter(|_| is_leaf) else { return };
        let (along, bytes) = (nest.exprs.axes_in(&place.offset), place.element.bytes() as i64);
        let (panel_axes, row_axes): (Vec<_>, Vec<_>) = schedule.outer.iter().partition(|&axis| along >> axis & 1 == 1);
        // With one row, the processor's own guesses keep up.
        if row_axes.is_empty() {
            return;
        }
        let offset = |point: &Point| self.parts(&point.index(&place.offset)).uniform;
        let (pass, passes) = self.pass_along(&row_axes, schedule, corner);
        let passes = passes.iter().product::<usize>() as i64;
        let share = (width + passes - 1) / passes;
        let ahead = if passes == 1 {
            offset(corner) + LEAD_BYTES / bytes
        } else {
            let mut top = corner.clone();
            nest.axes_with(Role::Reduced).for_each(|axis| top.axes[axis] = 0.into());
            let term = offset(corner).plus(&offset(&top), -1).divide(width).0;
            let (panel, panels) = self.pass_along(&panel_axes, schedule, corner);
            for (&axis, next) in panel_axes.iter().zip((panel + 1).coordinates(&panels)) {
                top.axes[axis] = next * schedule.steps[axis];
            }
            let depth = nest.terms() as i64;
            let is_only = panels.iter().all(|&count| count == 1);
            (offset(&top) + if is_only { depth * width } else { 0 }).plus(&pass, depth * share).plus(&term, share)
        };
        let first = self.address(&mut corner.clone(), place, &ahead);
        for line in (0..share * bytes).step_by(LINE_BYTES as usize) {
            let address = Address { offset: first.offset + line as i32, ..first };
            self.b.ordered(Inst::Prefetch(Memory { address, width: Width::U8, access: Access::Uniform }), Type::Index);
        }
    }

    /// Which pass of the loops along some axes a point is in, and how many passes each of them makes.
    fn pass_along(&self, axes: &[usize], schedule: &Schedule, point: &Point) -> (Index, Vec<usize>) {
        let passes = axes.iter().map(|&axis| {
            let (extent, step) = (self.nest.axes[axis].extent, schedule.steps[axis]);
            (self.parts(&point.axes[axis]).uniform.divide(step).0, ((extent + step - 1) / step) as usize)
        });
        let (index, counts): (Vec<_>, Vec<_>) = passes.unzip();
        (Index::linear(&index, &counts), counts)
    }
}
