//! Copies an operand that a nest reads many times into the layout that suits the nest's vectors.
//!
//! A constant is copied once for all calls, so it is worth packing even for a nest that reads it once. The nests of one
//! graph share their copies of anything else.

use rustc_hash::FxHashMap;

use super::axes::split_divided;
use super::body::Planner;
use super::expr::{BufferId, Place};
use super::index::Index;
use super::nest::{Nest, Rewrite, Role};
use super::steps::Home;
use super::vectorize::{Spread, best_axis_repacking, repackable_reuse, spread, tile_vectors};
use crate::error::Result;
use crate::ir::Constant;
use crate::tensor::{Packing, Tensor};

/// What copying an element costs, in loads.
const COPY_COST: f32 = 16.0;

/// The copy that holds each buffer in each order.
pub type Repacked = FxHashMap<(BufferId, Packing), BufferId>;

impl Planner {
    /// The nests that make the copies. `nest` then reads those, and the packed forms of its constants.
    pub fn repack(&mut self, nest: &mut Nest, repacked: &mut Repacked) -> Result<Vec<Nest>> {
        let cost_per_read = |place: &Place| match self.packable_constant(nest, place) {
            Some(_) => Some(0.0),
            None => repackable_reuse(nest, place).map(|reuse| COPY_COST / reuse),
        };
        if nest.reads().all(|place| cost_per_read(place).is_none()) {
            return Ok(Vec::new());
        }
        let lanes = self.options.lanes(nest);
        let Some(vector) = best_axis_repacking(nest, lanes, &cost_per_read).0 else { return Ok(Vec::new()) };
        // A register tile goes down a panel of this many columns many times, so a panel should be all in one piece.
        let panel = Some(lanes * tile_vectors(self.options.vector_registers as i64)).filter(|&width| {
            nest.is_contraction() && nest.axes[vector].role == Role::Free && nest.axes[vector].extent > width
        });
        let is_awkward = |place: &&Place| {
            let Some(cost) = cost_per_read(place) else { return false };
            match spread(nest, &place.offset, vector, lanes) {
                Spread::Uniform => false,
                Spread::Contiguous => {
                    let span = nest
                        .axes_with(Role::Reduced)
                        .map(|axis| place.offset.stride(axis).abs() * nest.axes[axis].extent)
                        .fold(0, i64::max);
                    let tiles = (span * place.element.bytes() as i64) as f32 / self.options.tile_bytes();
                    panel.is_some() && cost <= COPY_COST / 24.0 && tiles > if cost == 0.0 { 1.0 } else { 8.0 }
                }
                Spread::Nearby | Spread::Strided(_) | Spread::Scattered => true,
            }
        };
        let awkward: Vec<_> = nest.reads().filter(is_awkward).collect();
        let (mut copies, mut moves) = (Vec::new(), Vec::new());
        for place in awkward {
            let layout = Layout::new(nest, place, vector, panel);
            let packing = layout.packing(nest, place);
            // A copy that has just been made is still in the cache at a size at which a constant is not.
            let (buffer, cached_tiles) = match self.packable_constant(nest, place) {
                Some(constant) => (self.constant(&Constant(constant.packed(packing.merged())?)), 4.0),
                None => {
                    let shape = packing.shape();
                    let buffer = repacked.entry((place.buffer, packing.merged())).or_insert_with(|| {
                        let buffer = self.buffers.add(shape);
                        copies.push(layout.copy(nest, place, Place { buffer, ..place.clone() }));
                        buffer
                    });
                    (*buffer, 16.0)
                }
            };
            let is_large = self.buffers.bytes(buffer) as f32 > cached_tiles * self.options.tile_bytes();
            self.buffers[buffer].panel_width = panel.filter(|_| is_large);
            let offset = layout.offset(layout.axes.iter().map(|&axis| nest.index_along(axis)).collect());
            moves.push((place.clone(), Place { buffer, element: place.element, offset }));
        }
        if !moves.is_empty() {
            *nest = nest.rewritten(nest.axes.clone(), &Moves(moves));
        }
        Ok(copies)
    }

    /// The constant that a load reads, if a packed form could stand in for it and would be no larger.
    pub fn packable_constant(&self, nest: &Nest, place: &Place) -> Option<&Tensor> {
        let Some(Home::Constant(number)) = self.buffers[place.buffer].home else { return None };
        let along = nest.exprs.axes_in(&place.offset);
        let ((low, high), elements) = (place.offset.range(), nest.points_along(along));
        let length = (self.buffers.bytes(place.buffer) / place.element.bytes()) as i64;
        let is_factor = nest.is_contraction() && nest.axes_with(Role::Reduced).any(|axis| along >> axis & 1 == 1);
        let is_plain = place.offset.is_affine() && 0 <= low && high < length && elements <= (high - low + 1) as f32;
        let is_worth_it = is_factor && elements >= self.options.tile_bytes() / 128.0;
        (is_plain && (is_worth_it || repackable_reuse(nest, place).is_some())).then(|| &self.constants[number])
    }
}

/// A packed operand has its free axes, then the panels, then the reduced axes, and last the columns of one panel.
struct Layout {
    /// The nest's axes that the operand moves along, in their packed order. The vector axis is last.
    axes: Vec<usize>,
    /// How many of them come before the panels.
    free: usize,
    extents: Vec<usize>,
    width: usize,
}

impl Layout {
    fn new(nest: &Nest, place: &Place, vector: usize, panel: Option<i64>) -> Self {
        let mut axes: Vec<_> = (0..nest.axes.len()).filter(|&axis| place.offset.stride(axis) != 0).collect();
        axes.sort_by_key(|&axis| (axis == vector, nest.axes[axis].role == Role::Reduced));
        let free = axes.iter().filter(|&&axis| axis != vector && nest.axes[axis].role != Role::Reduced).count();
        let extents = axes.iter().map(|&axis| nest.axes[axis].extent as usize).collect();
        Self { axes, free, extents, width: panel.unwrap_or(nest.axes[vector].extent) as usize }
    }

    fn packing(&self, nest: &Nest, place: &Place) -> Packing {
        let walk = |&axis: &usize| (nest.axes[axis].extent as usize, place.offset.stride(axis) as isize);
        let mut outer: Vec<_> = self.axes.iter().map(walk).collect();
        let columns = outer.pop().expect("the load moves along the vector axis");
        let (inner, start) = (outer.split_off(self.free), place.offset.constant as usize);
        Packing { element: place.element, start, outer, inner, columns, width: self.width }
    }

    /// Where the element with this index along each of the axes is.
    fn offset(&self, mut index: Vec<Index>) -> Index {
        let mut dimensions = self.extents.clone();
        let (column, columns) = index.pop().zip(dimensions.pop()).expect("the load moves along the vector axis");
        let (which, within) = column.divide(self.width as i64);
        index.insert(self.free, which);
        index.push(within);
        dimensions.insert(self.free, columns.div_ceil(self.width));
        dimensions.push(self.width);
        Index::linear(&index, &dimensions)
    }

    /// The nest that copies what `from` reads into the buffer of `to`.
    fn copy(&self, nest: &Nest, from: &Place, to: Place) -> Nest {
        let sources = nest.sources.iter().map(|(_, origin)| ("repack", origin.clone())).collect();
        let mut copy = Nest { sources, ..Nest::default() };
        let index: Vec<_> = self.extents.iter().map(|&extent| copy.add_axis(extent, Role::Free)).collect();
        let start = Index::from(from.offset.constant);
        let steps = self.axes.iter().zip(&index);
        let offset = steps.fold(start, |offset, (&axis, at)| offset.plus(at, from.offset.stride(axis)));
        let value = copy.exprs.load(Place { offset, ..*from });
        copy.stores.push((Place { offset: self.offset(index), ..to }, value));
        split_divided(copy)
    }
}

struct Moves(Vec<(Place, Place)>);

impl Rewrite for Moves {
    fn place(&self, place: &mut Place) {
        if let Some((_, to)) = self.0.iter().find(|(from, _)| from == place) {
            *place = to.clone();
        }
    }
}
