//! Shares a long scatter into a small array among threads: each task scatters into a copy of its own, and the
//! copies are then combined. Only ops that give the same bits in any order qualify.

use super::Options;
use super::expr::{BufferId, Expr, Place};
use super::fuse::Stage;
use super::index::{Index, Var};
use super::nest::{Nest, Rewrite, Role};
use super::rows::Member;
use super::stages::{commutative_op, identity};
use super::steps::{Buffers, Step, Takeover, Work};
use super::tile;
use crate::ir::{BinaryOp, Region};
use crate::tensor::ArrayShape;

const TASK_LIMIT: f32 = 8.0;

/// The stages that do what `nest` would do in place of `array`, if sharing it out pays.
pub fn in_copies(
    nest: &Nest,
    combine: &Region,
    array: BufferId,
    buffers: &mut Buffers,
    options: &Options,
) -> Option<[Stage; 3]> {
    let (op, result) = (commutative_op(combine)?, &nest.stores[0].0);
    let is_exact = !result.element.is_float() || matches!(op, BinaryOp::Minimum | BinaryOp::Maximum);
    let first = nest.axes.first().filter(|axis| is_exact && axis.role == Role::Sequential)?;
    let has_few_rows = |member: &Member| member.rows.iter().map(|&row| nest.axes[row].extent).product::<i64>() <= 16;
    let member = Some(Member::new(nest.clone(), buffers, options)).filter(has_few_rows)?;
    let elements = buffers[result.buffer].shape.element_count();
    let affordable = (member.work() / options.parallel_work()).min(member.work() / (32.0 * elements as f32));
    let wanted = affordable.min(TASK_LIMIT).log2().floor().exp2() as i64;
    let share = (first.extent + wanted - 1) / Some(wanted).filter(|&wanted| wanted > 1)?;
    let tasks = (first.extent + share - 1) / share;

    // Neighbouring copies share no cache line.
    let stride = elements.next_multiple_of(64) as i64;
    let [blank, copies] = [(); 2].map(|()| buffers.add(ArrayShape::new(result.element, [(tasks * stride) as usize])));
    let place = |buffer, offset| Place { buffer, element: result.element, offset };

    let mut fill = Nest { sources: nest.sources.clone(), ..Nest::default() };
    let (at, neutral) = (fill.add_axis((tasks * stride) as usize, Role::Free), identity(op, result.element)?);
    let neutral = fill.exprs.push(Expr::Constant(neutral), result.element);
    fill.stores.push((place(blank, at), neutral));

    let redirect = Redirect { from: result.buffer, to: copies, start: Index::var(Var::Task, tasks) * stride };
    let kernel = tile::one_tile_per_task(
        Member { nest: nest.rewritten(nest.axes.clone(), &redirect), rows: vec![0], ..member },
        share,
    );
    let step = Step {
        takeovers: vec![Takeover { from: blank, to: copies }],
        ..Step::of_nests(Work::Kernel(kernel), |_| false)
    };

    let mut finish = Nest { sources: nest.sources.clone(), ..Nest::default() };
    let at = finish.add_axis(elements, Role::Free);
    let start = finish.exprs.load(place(array, at.clone()));
    let total = (0..tasks).fold(start, |total, task| {
        let copy = finish.exprs.load(place(copies, at.clone() + task * stride));
        finish.exprs.binary(op, total, copy)
    });
    finish.stores.push((place(result.buffer, at), total));
    Some([Stage::Nest(fill), Stage::Step(step), Stage::Nest(finish)])
}

struct Redirect {
    from: BufferId,
    to: BufferId,
    start: Index,
}

impl Rewrite for Redirect {
    fn place(&self, place: &mut Place) {
        if place.buffer == self.from {
            (place.buffer, place.offset) = (self.to, self.start.clone().plus(&place.offset, 1));
        }
    }
}
