//! Picks the axis along which a nest's points fill the lanes of a vector.

use super::axes;
use super::expr::{AxisSet, Expr, Place};
use super::index::{Atom, Index, Var, gcd};
use super::nest::{Combiner, Fold, Nest, Role};
use crate::ir::ORDERED_TERMS;

/// Lanes are shuffled out of at most this many neighbouring vectors.
pub const NEARBY_VECTORS: i64 = 4;
/// Rows of up to this many vectors are reduced many at a time.
pub const SHORT_VECTORS: i64 = 8;
/// At most this many vectors are unrolled so that quotients and remainders become fixed patterns of lanes.
const PERIOD_LIMIT: i64 = 9;

/// How the elements that the lanes of a vector use lie in memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Spread {
    Uniform,
    Contiguous,
    /// In a fixed pattern within a few vectors.
    Nearby,
    /// This far apart.
    Strided(i64),
    Scattered,
}

pub fn spread(nest: &Nest, offset: &Index, axis: usize, lanes: i64) -> Spread {
    let moves = |atom: &Atom| nest.exprs.axes_in(&atom.clone().into()) >> axis & 1 == 1;
    if offset.is_affine() || nest.exprs.axes_in(&offset.irregular()) >> axis & 1 == 0 {
        return match offset.stride(axis) {
            0 => Spread::Uniform,
            1 => Spread::Contiguous,
            stride if stride.abs() <= NEARBY_VECTORS => Spread::Nearby,
            stride => Spread::Strided(stride),
        };
    }
    let first_vector = offset.filtered(|atom, _| moves(atom)).substitute(&|atom| match *atom {
        Atom::Var(Var::Axis(along), extent) if along as usize == axis => Some(Index::var(Var::Lane, lanes.min(extent))),
        _ => None,
    });
    let mut is_fixed = period(nest, axis, lanes).is_some();
    first_vector.visit(&mut |atom| {
        is_fixed &= !matches!(atom, Atom::Value { .. } | Atom::Var(Var::Axis(_) | Var::Row(_) | Var::Tile, _))
    });
    let (low, high) = first_vector.range();
    match first_vector.terms() {
        _ if !is_fixed || high - low >= NEARBY_VECTORS * lanes => Spread::Scattered,
        [(Atom::Var(..), 1)] if high - low + 1 == lanes => Spread::Contiguous,
        _ => Spread::Nearby,
    }
}

/// The load along the vector axis that the most points share.
pub fn panel(nest: &Nest, vector: usize) -> Option<&Place> {
    let along = |place: &&Place| nest.exprs.axes_in(&place.offset);
    // A sum that is made in parts also loads the part before, but only once.
    let operands = nest.reads().filter(|place| !nest.is_contraction() || !nest.writes_to(place.buffer));
    operands.filter(|place| along(place) >> vector & 1 == 1).min_by_key(|place| along(place).count_ones())
}

/// How many vectors wide a product's register tile is.
pub fn tile_vectors(registers: i64) -> i64 {
    registers / 8
}

/// After how many vectors along an axis all quotients and remainders of it repeat, if that is soon.
pub fn period(nest: &Nest, axis: usize, lanes: i64) -> Option<i64> {
    let common = |vectors: i64, period: i64| {
        let own = period / gcd(period, lanes);
        Some(vectors / gcd(vectors, own) * own).filter(|&vectors| vectors <= PERIOD_LIMIT)
    };
    axes::periods(nest, axis).into_iter().try_fold(1, common)
}

/// The nest with its axes arranged for vectors, and the axis to put in the lanes, if any is better than none.
pub fn arrange(nest: Nest, lanes: i64) -> (Nest, Option<usize>) {
    let mut nest = axes::merge_contiguous(nest);
    let mut best = best_axis(&nest, lanes);
    // Short last axes, such as colours or coordinates, fill vectors better together with the axis before them.
    let mut merged = None;
    for _ in 0..2 {
        let source = merged.as_ref().unwrap_or(&nest);
        let [.., _, last] = source.axes[..] else { break };
        let outer = source.axes.len() - 2;
        if last.extent >= 2 * lanes
            || last.extent % lanes == 0
            || !source.folds.is_empty()
            || !axes::can_merge(source, outer)
        {
            break;
        }
        let candidate = axes::merge(source, outer);
        let cost = cost_along(&candidate, outer, lanes, &|_| None);
        if cost < best.1 && can_fill_lanes(&candidate, outer) {
            (nest, best, merged) = (candidate, (Some(outer), cost), None);
        } else {
            merged = Some(candidate);
        }
    }
    (nest, best.0)
}

/// The axis with the least cost for each point, and that cost.
pub fn best_axis(nest: &Nest, lanes: i64) -> (Option<usize>, f32) {
    best_axis_repacking(nest, lanes, &|_| None)
}

/// What a copy of an operand adds to the cost of each read of it, if one could stand in for it.
pub type RepackingCost<'a> = dyn Fn(&Place) -> Option<f32> + 'a;

/// [`best_axis`], where an operand that may be repacked counts as if it were laid out along the axis.
pub fn best_axis_repacking(nest: &Nest, lanes: i64, repacking: &RepackingCost) -> (Option<usize>, f32) {
    let candidates = (0..nest.axes.len()).rev().filter(|&axis| lanes > 1 && can_fill_lanes(nest, axis));
    let costs = candidates.map(|axis| (Some(axis), cost_along(nest, axis, lanes, repacking)));
    costs.fold((None, nest.cost()), |best, candidate| if candidate.1 < best.1 * 0.99 { candidate } else { best })
}

fn can_fill_lanes(nest: &Nest, axis: usize) -> bool {
    match nest.axes[axis].role {
        // A short window that is stored under a mask is slow to load again.
        Role::Free => {
            nest.axes[axis].extent > 3 || nest.axes_with(Role::Sequential).all(|sequential| sequential > axis)
        }
        Role::Sequential => false,
        Role::Reduced => {
            let may_reorder = |fold: &Fold| !matches!(fold.combiner, Combiner::Ordered(_));
            nest.terms() > ORDERED_TERMS as f32 && nest.folds.iter().all(may_reorder)
        }
    }
}

/// How many times the nest reads each element of a load, if a copy of those elements could stand in for it.
pub fn repackable_reuse(nest: &Nest, place: &Place) -> Option<f32> {
    let along = nest.exprs.axes_in(&place.offset);
    let ((low, high), elements) = (place.offset.range(), nest.points_along(along));
    let reuse = nest.points() / elements;
    let is_plain = place.offset.is_affine() && nest.tests().next().is_none();
    (is_plain && reuse >= 8.0 && elements <= (high - low + 1) as f32 && nest.points() >= 4096.0).then_some(reuse)
}

fn cost_along(nest: &Nest, axis: usize, lanes: i64, repacking: &RepackingCost) -> f32 {
    let free: AxisSet = nest.axes_with(Role::Free).filter(|&other| other != axis).map(|other| 1 << other).sum();
    let access = |place: &Place, is_store: bool| match spread(nest, &place.offset, axis, lanes) {
        Spread::Uniform | Spread::Contiguous => 1.0,
        Spread::Nearby => 3.0 + f32::from(is_store),
        Spread::Strided(stride) if is_store && stride.abs() <= lanes => 2.0 * stride.abs() as f32,
        _ if is_store => 3.0 * lanes as f32,
        Spread::Strided(_) if has_neighbours(nest, place, axis) => 6.0,
        Spread::Strided(_) | Spread::Scattered => 1.5 * lanes as f32,
    };
    let load = |place: &Place| {
        // In a register tile, one load serves the points along an axis that it does not depend on.
        let along = nest.exprs.axes_in(&place.offset);
        let shared = match along >> axis & 1 {
            _ if nest.folds.is_empty() => 1.0,
            0 => {
                (nest.axes[axis].extent as f32 / lanes as f32).ceil().min(4.0)
                    * if nest.is_contraction() { 2.0 } else { 1.0 }
            }
            // Whole vectors of both operands then stream past the tile, faster than the second-level cache gives them.
            _ if nest.axes[axis].role == Role::Reduced && nest.is_contraction() => {
                nest.points_along(free & !along).min(3.3)
            }
            _ => nest.points_along(free & !along).min(4.0),
        };
        let repacked = repacking(place).map(|cost| 1.0 / shared + cost);
        (access(place, false) / shared).min(repacked.unwrap_or(f32::MAX))
    };
    // The nest's cost counts each load and store as one instruction.
    let shares = nest.shares();
    let loads = nest
        .exprs
        .iter()
        .map(|(id, expr)| if let Expr::Load(place) = expr { shares[id] * (load(place) - 1.0) } else { 0.0 });
    let (running, last): (Vec<_>, Vec<_>) = nest.folds.iter().partition(|fold| fold.running);
    let stores = nest.stores.iter().map(|(place, _)| place).chain(running.iter().flat_map(|fold| &fold.results));
    let per_vector = nest.cost() + loads.chain(stores.map(|place| access(place, true) - 1.0)).sum::<f32>();

    let results = last.iter().flat_map(|fold| &fold.results);
    let extent = nest.axes[axis].extent;
    let vectors_per_point = ((extent + lanes - 1) / lanes) as f32 / extent as f32;
    let per_result = match nest.axes[axis].role {
        Role::Reduced => {
            let last =
                nest.axes_with(Role::Free).next_back().filter(|_| nest.terms() <= (SHORT_VECTORS * lanes) as f32);
            let together = last.map_or(1, |last| nest.axes[last].extent.min(lanes));
            results.count() as f32 * 3.0 * (1.0 + (lanes / together).ilog2() as f32)
        }
        _ => results.map(|place| access(place, true)).sum::<f32>() * vectors_per_point,
    };
    per_vector * vectors_per_point + per_result / nest.terms()
}

/// Whether the elements beside a strided load's are read too, so that one transposed block serves them all.
fn has_neighbours(nest: &Nest, place: &Place, axis: usize) -> bool {
    let is_beside = |other: &Place| {
        other.buffer == place.buffer
            && other.offset.terms() == place.offset.terms()
            && other.offset.constant.abs_diff(place.offset.constant) == 1
    };
    (0..nest.axes.len()).any(|other| other != axis && place.offset.stride(other).abs() == 1)
        || nest.exprs.iter().any(|(_, expr)| matches!(expr, Expr::Load(other) if is_beside(other)))
}
