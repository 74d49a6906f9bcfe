//! The rows of a nest: the axes along which it can be cut into tiles, and which of them suit it.

use super::Options;
use super::expr::Place;
use super::nest::{Combiner, Nest, Role};
use super::steps::Buffers;
use super::vectorize::{best_axis, panel};

/// A nest, and its axes along the rows of a kernel, outermost first.
pub struct Member {
    pub nest: Nest,
    pub rows: Vec<usize>,
    /// For a matrix product, the axis along which its register tile has vectors.
    pub columns: Option<usize>,
}

impl Member {
    /// A nest with the rows that suit it alone.
    pub fn new(nest: Nest, buffers: &Buffers, options: &Options) -> Self {
        let is_product = nest.is_contraction() && nest.axes_with(Role::Free).count() >= 2;
        let vector = if is_product { best_axis(&nest, options.lanes(&nest)).0 } else { None };
        let last_free = nest.axes_with(Role::Free).next_back().filter(|_| is_product);
        let columns = vector.filter(|&axis| nest.axes[axis].role == Role::Free).or(last_free);
        let first_sequential = nest.axes_with(Role::Sequential).next().unwrap_or(nest.axes.len());
        let keeps_apart = |axis: usize| {
            let is_whole = |place: &Place| {
                place.offset.coordinate_axis(place.offset.stride(axis), nest.axes[axis].extent) == Some(axis)
            };
            axis < first_sequential || nest.writes().all(is_whole)
        };
        let mut rows: Vec<_> = nest.axes_with(Role::Free).filter(|&axis| keeps_apart(axis)).collect();
        let reduced: Vec<_> = nest.axes_with(Role::Reduced).collect();
        let longest_step = |axis| nest.reads().map(|place| place.offset.stride(axis).abs()).max();
        let is_outermost =
            |&axis: &usize| columns.is_some() || rows.iter().all(|&row| longest_step(row) < longest_step(axis));
        let has_few_long_rows = nest.points() < 8.0 * nest.terms() && nest.terms() >= 65_536.0;
        let weight = buffers.streamed_weight(&nest).map(|(place, _)| place);
        if let Some(shared_out) = weight.and_then(|weight| axes_of_weight(&nest, weight)) {
            rows = shared_out;
        } else if (reduced.first().is_some_and(is_outermost) && weight.is_none() || has_few_long_rows)
            && can_sum_in_parts(&nest)
        {
            rows = reduced;
            // The axis in the vectors is the last to be cut.
            rows.sort_by_key(|&axis| Some(axis) == vector);
        } else if let Some(columns) = columns {
            // A register tile needs several vectors of columns, and several rows that share those.
            let is_shared = |axis| panel(&nest, columns).is_some_and(|panel| !nest.moves_along(panel, axis));
            rows.retain(|&axis| axis != columns);
            rows.sort_by_key(|&axis| is_shared(axis));
            if rows.iter().map(|&axis| nest.axes[axis].extent).product::<i64>() < 24 && nest.axes[columns].extent >= 256
            {
                rows = vec![columns];
            }
        } else if let [.., row, last] = rows[..]
            && rereads_long_rows(&nest, row, last, options)
        {
            rows.retain(|&axis| axis != row);
        } else if let [first, _, ..] = rows[..]
            && nest.folds.is_empty()
            && nest.axes[first].extent < 32
            && nest.reads().any(|place| place.offset.stride(first) == 1 && nest.moves_along(place, rows[1]))
        {
            // A short axis that is being transposed is never cut, so a later one must be.
            rows.remove(0);
        }
        Self { nest, rows, columns }
    }

    /// Roughly how many instructions on one element it takes.
    pub fn work(&self) -> f32 {
        let nest = &self.nest;
        let last = 1 << nest.axes.len().saturating_sub(1);
        let gathers = nest.reads().filter(|place| nest.exprs.axes_in(&place.offset.irregular()) & last != 0);
        nest.points() * if self.columns.is_some() { 2.0 } else { nest.cost() + 16.0 * gathers.count() as f32 }
    }

    /// How many of these rows, from the first, the nest can be tiled along.
    pub fn usable_rows(&self, rows: &[usize]) -> usize {
        let role = |position: usize| self.nest.axes[rows[position]].role;
        let is_usable = |&position: &usize| {
            role(position) == role(0)
                && !rows[..position].contains(&rows[position])
                && (role(0) == Role::Free || can_sum_in_parts(&self.nest))
        };
        (0..rows.len()).take_while(is_usable).count()
    }

    pub fn sums_across_rows(&self) -> bool {
        self.rows.first().is_some_and(|&row| self.nest.axes[row].role == Role::Reduced)
    }
}

/// The free axes of a product's weight, columns last, if it has so few rows that each thread should read only a part
/// of the weight.
fn axes_of_weight(nest: &Nest, weight: &Place) -> Option<Vec<usize>> {
    let along = nest.exprs.axes_in(&weight.offset);
    let mut axes: Vec<_> = nest.axes_with(Role::Free).filter(|axis| along >> axis & 1 == 1).collect();
    axes.sort_by_key(|&axis| weight.offset.stride(axis) == 0);
    // Tiles of rows fuse with the products around them, which matters less the larger the weight is.
    let few = if nest.points_along(along) < 1e6 { 48.0 } else { 192.0 };
    (nest.points_along(!along) < few).then_some(axes)
}

/// Whether each row reads mostly what the others do, and too much of it for the cache: a product with few terms does.
fn rereads_long_rows(nest: &Nest, row: usize, last: usize, options: &Options) -> bool {
    let (own, shared): (Vec<_>, Vec<_>) =
        nest.reads().filter(|place| nest.moves_along(place, last)).partition(|place| nest.moves_along(place, row));
    let bytes = shared.iter().map(|place| place.element.bytes() as f32 * nest.axes[last].extent as f32);
    nest.folds.is_empty()
        && nest.tests().next().is_none()
        && shared.len() >= 2 * own.len() + 2
        && bytes.sum::<f32>() > 4.0 * options.tile_bytes()
}

/// Whether each task may reduce its share of the terms, into results that are few beside the terms.
fn can_sum_in_parts(nest: &Nest) -> bool {
    let (terms, results) = (nest.terms(), nest.points() / nest.terms());
    nest.folds.iter().all(|fold| !fold.running && !matches!(fold.combiner, Combiner::Ordered(_)))
        && terms >= 64.0
        && results <= (terms * if nest.is_contraction() { 4.0 } else { 64.0 }).min(65_536.0)
}
