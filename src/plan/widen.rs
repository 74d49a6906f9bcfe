//! Converts a half-precision factor of a product once, where a register tile would convert it for every few terms.
//!
//! Only the factor that is broadcast gains: the other is converted a vector at a time, and wider it would crowd the cache.

use super::body::Planner;
use super::expr::{Expr, Place};
use super::index::Index;
use super::nest::{Nest, Role};
use super::steps::Home;
use super::vectorize::best_axis;
use crate::ir::Elementwise;

/// How many times a product must read each element, a vector of results counting for each of its lanes.
const LEAST_REUSE: f32 = 24.0;

impl Planner {
    /// The nest that makes the wide copy, which `nest` then reads.
    pub fn widen(&mut self, nest: &mut Nest) -> Option<Nest> {
        let narrow_load = |&term| match nest.exprs.get(term) {
            &Expr::Apply(Elementwise::Convert(wide), ref operand) => match nest.exprs.get(operand[0]) {
                Expr::Load(place) if place.element.bytes() < 4 && wide.bytes() == 4 => Some((place.clone(), wide)),
                _ => None,
            },
            _ => None,
        };
        let terms = &nest.folds.first().filter(|_| nest.is_contraction())?.terms;
        terms.iter().find_map(narrow_load)?;
        let vector = best_axis(nest, self.options.lanes(nest)).0?;
        let side = terms.iter().position(|&term| nest.exprs.axes(term) >> vector & 1 == 0)?;
        let (place, wide) = narrow_load(&terms[side])?;
        let source = &self.buffers[place.buffer];
        if source.shape.element != place.element
            || matches!(source.home, Some(Home::Constant(_)))
            || nest.points() < LEAST_REUSE * source.shape.element_count() as f32
        {
            return None;
        }

        let shape = source.shape.with_element(wide);
        let sources = nest.sources.iter().map(|(_, origin)| ("widen", origin.clone())).collect();
        let mut copy = Nest { sources, ..Nest::default() };
        let index: Vec<_> = shape.dimensions.iter().map(|&extent| copy.add_axis(extent, Role::Free)).collect();
        let (offset, buffer) = (Index::linear(&index, &shape.dimensions), self.buffers.add(shape));
        let narrow = copy.exprs.load(Place { offset: offset.clone(), ..place });
        let widened = copy.exprs.convert(narrow, wide);
        copy.stores.push((Place { buffer, element: wide, offset }, widened));

        nest.folds[0].terms[side] = nest.exprs.load(Place { buffer, element: wide, ..place });
        *nest = nest.pruned();
        Some(copy)
    }
}
