//! Converts a narrow factor of a product once, where a register tile would convert it for every few terms.
//!
//! Only the factor that is broadcast gains: the other is converted a vector at a time, and wider it would crowd the cache.

use super::body::Planner;
use super::expr::{BufferId, Expr, Place};
use super::index::Index;
use super::nest::{Nest, Role};
use super::repack::Repacked;
use super::steps::Home;
use super::vectorize::best_axis;
use crate::ir::Elementwise;
use crate::tensor::{ArrayShape, Packing};

/// How many times a product must read each element, a vector of results counting for each of its lanes.
const LEAST_REUSE: f32 = 24.0;

impl Planner {
    /// Lets `nest` read a wide copy, and gives the nest that makes it, unless an earlier one has.
    pub fn widen(&mut self, nest: &mut Nest, repacked: &mut Repacked) -> Option<Nest> {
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

        let (shape, mut copy) = (source.shape.with_element(wide), None);
        let buffer = *repacked.entry((place.buffer, Packing::unchanged(&shape))).or_insert_with(|| {
            let buffer = self.buffers.add(shape.clone());
            copy = Some(converting(nest, &place, buffer, &shape));
            buffer
        });
        nest.folds[0].terms[side] = nest.exprs.load(Place { buffer, element: wide, ..place });
        *nest = nest.pruned();
        copy
    }
}

/// The nest that fills `buffer` with the whole array that `product` reads at `from`.
fn converting(product: &Nest, from: &Place, buffer: BufferId, shape: &ArrayShape) -> Nest {
    let sources = product.sources.iter().map(|(_, origin)| ("widen", origin.clone())).collect();
    let mut copy = Nest { sources, ..Nest::default() };
    let index: Vec<_> = shape.dimensions.iter().map(|&extent| copy.add_axis(extent, Role::Free)).collect();
    let offset = Index::linear(&index, &shape.dimensions);
    let narrow = copy.exprs.load(Place { offset: offset.clone(), ..*from });
    let wide = copy.exprs.convert(narrow, shape.element);
    copy.stores.push((Place { buffer, element: shape.element, offset }, wide));
    copy
}
