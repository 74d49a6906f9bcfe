//! The shape of a nest's loops: their order, how far each is unrolled, and where each is split.

use crate::kernel::ir::Unit;
use crate::plan::nest::{Axis, Nest, Role};
use crate::plan::vectorize::{SHORT_VECTORS, Spread, panel, period, spread, tile_vectors};

/// How many instructions an unrolled body may have.
const CODE_LIMIT: f32 = 1024.0;
/// With more terms than this, loading and storing a fold's results is a small part of its work.
const RARE_TERMS: f32 = 64.0;

pub struct Schedule {
    /// The axes outside the folds, then the reduced ones; each outermost first.
    pub outer: Vec<usize>,
    pub reduced: Vec<usize>,
    /// How many points along each axis one pass of the innermost body covers.
    pub steps: Vec<i64>,
    pub segments: Vec<Vec<Segment>>,
}

/// `steps` passes of `length` points each, from `start`.
#[derive(Clone, Copy)]
pub struct Segment {
    pub start: i64,
    pub steps: i64,
    pub length: i64,
    /// Whether a pass is one vector with several points in each lane.
    pub is_packed: bool,
}

impl Schedule {
    pub fn new(nest: &Nest, vector_axis: Option<usize>, lanes: i64, unit: Unit) -> Self {
        let (mut reduced, mut outer): (Vec<_>, Vec<_>) =
            (0..nest.axes.len()).partition(|&axis| nest.axes[axis].role == Role::Reduced);
        let mut steps = vec![1; nest.axes.len()];
        if let Some(vector) = vector_axis {
            let mut unrolling = Unrolling { nest, vector, lanes, unit, copies: steps };
            unrolling.choose();
            steps = unrolling.copies;
            steps[vector] *= lanes;
            reduced.sort_by_key(|&axis| axis == vector);
            // A product keeps one panel of its vector operand in the cache while it goes over the other operand.
            if let Some(panel) = panel(nest, vector).filter(|_| nest.is_contraction() && outer.contains(&vector)) {
                outer.sort_by_key(|&axis| !nest.moves_along(panel, axis));
            }
        }
        if let (None, Some(last @ Axis { extent: ..=4, role: Role::Free })) = (vector_axis, nest.axes.last()) {
            steps[nest.axes.len() - 1] = if nest.cost() < 64.0 { last.extent } else { 1 };
        }
        // The vector axis is always split at its borders. Splitting more than one other would multiply the code.
        let breakpoints: Vec<_> = (0..nest.axes.len()).map(|axis| breakpoints(nest, axis)).collect();
        let least_extent = if vector_axis.is_some_and(|axis| !breakpoints[axis].is_empty()) { 64 } else { 8 };
        let other = nest.axes_with(Role::Free).rfind(|&axis| {
            Some(axis) != vector_axis
                && nest.axes[axis].extent >= least_extent
                && are_worth_splitting_at(&breakpoints[axis])
        });
        let segments = (0..nest.axes.len()).map(|axis| {
            let is_split = [vector_axis, other].contains(&Some(axis));
            segments(nest.axes[axis].extent, steps[axis], breakpoints[axis].iter().copied().filter(|_| is_split))
        });
        Self { outer, reduced, segments: segments.collect(), steps }
    }
}

/// Covers `0..extent` in steps of `step`. A step that holds a breakpoint, or is short, is a segment by itself.
pub fn segments(extent: i64, step: i64, breakpoints: impl Iterator<Item = i64>) -> Vec<Segment> {
    let inside = breakpoints.filter(|&at| 0 < at && at < extent).chain([extent]);
    let mut cuts: Vec<_> =
        inside.flat_map(|at| [at / step * step, ((at + step - 1) / step * step).min(extent)]).chain([0]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let segment = |&[start, end]: &[i64; 2]| Segment {
        start,
        steps: ((end - start) / step).max(1),
        length: step.min(end - start),
        is_packed: false,
    };
    cuts.array_windows().map(segment).collect()
}

/// The least `x` at which `slope * x + constant >= 0` differs from what it is just below.
pub fn breakpoint(slope: i64, constant: i64) -> Option<i64> {
    (slope != 0).then(|| if slope > 0 { -constant.div_euclid(slope) } else { constant.div_euclid(-slope) + 1 })
}

/// The breakpoint of each test of this axis alone.
pub fn breakpoints(nest: &Nest, axis: usize) -> Vec<i64> {
    let alone = nest.tests().filter(|test| test.terms().len() == 1);
    alone.filter_map(|test| breakpoint(test.stride(axis), test.constant)).collect()
}

/// A test outside the vector axis is a well-predicted branch, so only many of them, at few places, pay for a split.
pub fn are_worth_splitting_at(breakpoints: &[i64]) -> bool {
    let mut places = breakpoints.to_vec();
    places.sort_unstable();
    places.dedup();
    breakpoints.len() >= 4 && places.len() <= 4
}

struct Unrolling<'a> {
    nest: &'a Nest,
    vector: usize,
    lanes: i64,
    unit: Unit,
    /// How many points, or vectors of them, the body has along each axis.
    copies: Vec<i64>,
}

impl Unrolling<'_> {
    fn choose(&mut self) {
        let (nest, vector) = (self.nest, self.vector);
        self.raise(vector, period(nest, vector, self.lanes).unwrap_or(1));
        self.cover_neighbours();
        if !nest.folds.is_empty() {
            return self.add_accumulators();
        }
        if self.points() == 1 {
            self.share_loads_between_rows();
        }
        if self.points() == 1 && (24.0..400.0).contains(&nest.cost()) && self.available(vector) >= 8 {
            // Two long chains side by side hide each other's latency.
            self.raise(vector, 2);
        }
    }

    /// Unrolls an axis along which most vectors that are loaded stay the same, as in a product with few terms.
    fn share_loads_between_rows(&mut self) {
        let (nest, vector) = (self.nest, self.vector);
        let Some(row) = nest.axes_with(Role::Free).rfind(|&axis| axis < vector) else { return };
        let loads = |along_vector: bool, along_row: bool| {
            let moves = |place| (nest.moves_along(place, vector), nest.moves_along(place, row));
            nest.reads().filter(|place| moves(*place) == (along_vector, along_row)).count() as i64
        };
        if loads(true, false) >= 3 + 2 * loads(true, true) && nest.tests().next().is_none() {
            // Each row keeps its own scalars in registers, as far as they fit.
            let room = (self.unit.registers() as i64 - 4) / (loads(false, true) + 1);
            self.spread_evenly(row, room.clamp(2, 4));
        }
    }

    /// Gives the folds enough independent accumulators to hide latency, and lets them share loads.
    fn add_accumulators(&mut self) {
        let (nest, vector, registers) = (self.nest, self.vector, self.unit.registers() as i64);
        let accumulators = self.accumulators();
        let is_shared = |&axis: &usize| panel(nest, vector).is_some_and(|panel| !nest.moves_along(panel, axis));
        let row = nest.axes_with(Role::Free).filter(is_shared).max_by_key(|&axis| nest.axes[axis].extent.min(12));
        let may_widen = self.copies[vector] == 1;
        if nest.axes[vector].role == Role::Free {
            let rows = row.map_or(1, |row| nest.axes[row].extent);
            let widest = if rows > 2 { tile_vectors(registers) } else { registers / 2 / rows };
            if may_widen {
                self.spread_evenly(vector, self.room(vector).min(widest));
            }
            row.into_iter().for_each(|row| self.spread_evenly(row, self.room(row).min(12)));
        } else if !nest.folds.iter().any(|fold| fold.running) {
            // Short rows spend most of their time joining lanes, which many rows do together for little more.
            let is_short = nest.terms() <= (SHORT_VECTORS * self.lanes) as f32 && self.points() == 1;
            match nest.axes_with(Role::Free).next_back().filter(|_| is_short) {
                Some(last) => self.raise(last, accumulators.min(self.lanes)),
                None => {
                    // In a product of rows with rows, each operand's loads serve several of the other's.
                    let reuses_a_load = |&axis: &usize| {
                        nest.reads().any(|place| nest.moves_along(place, vector) && !nest.moves_along(place, axis))
                    };
                    let mut sides = nest.axes_with(Role::Free).rev().filter(reuses_a_load);
                    match (sides.next(), sides.next()) {
                        (Some(inner), Some(outer)) if nest.is_contraction() => {
                            self.spread_evenly(inner, self.room(inner).min(registers / 16 + 2));
                            self.spread_evenly(outer, self.room(outer).min(6));
                        }
                        _ => row.into_iter().for_each(|row| self.spread_evenly(row, self.room(row).min(4))),
                    }
                }
            }
            let chains = accumulators.min(if nest.cost() > 16.0 { 2 } else { 8 });
            if may_widen {
                self.raise(vector, (chains / self.points()).min(4).min(self.available(vector) / 4));
            }
        }
    }

    /// For how many points, or vectors of them, the folds may hold accumulators at once.
    fn accumulators(&self) -> i64 {
        let values: i64 = self.nest.folds.iter().map(|fold| fold.initial.len() as i64).sum();
        (self.unit.accumulators() as i64 / values).min((160.0 / self.nest.cost()) as i64)
    }

    /// How many copies along a free axis the accumulators have room for.
    fn room(&self, axis: usize) -> i64 {
        let others = self.nest.axes_with(Role::Free).filter(|&other| other != axis);
        self.accumulators() / others.map(|other| self.copies[other]).product::<i64>()
    }

    /// Unrolls the axes along which a strided access has neighbours, so that they share its loads or stores.
    fn cover_neighbours(&mut self) {
        let nest = self.nest;
        for (place, is_store) in
            nest.reads().map(|place| (place, false)).chain(nest.writes().map(|place| (place, true)))
        {
            let stride = place.offset.stride(self.vector).abs();
            let is_strided =
                matches!(spread(nest, &place.offset, self.vector, self.lanes), Spread::Nearby | Spread::Strided(_));
            if !is_strided || is_store && stride > self.lanes {
                continue;
            }
            let keeps_order = |&axis: &usize| match nest.axes[axis].role {
                Role::Free => true,
                Role::Reduced => nest.may_reorder_terms() || nest.axes_with(Role::Reduced).next_back() == Some(axis),
                Role::Sequential => false,
            };
            // An access that is made once for many terms is not worth spilling accumulators for.
            let is_rare =
                nest.terms() > RARE_TERMS && nest.axes_with(Role::Reduced).all(|axis| !nest.moves_along(place, axis));
            for axis in (0..nest.axes.len()).rev().filter(keeps_order) {
                let own = place.offset.stride(axis).abs();
                if 0 < own && own < stride.min(self.lanes) {
                    let most = if is_rare { self.room(axis) } else { self.lanes };
                    self.raise(axis, most.min(self.lanes.min(stride + own - 1) / own));
                }
            }
        }
    }

    /// Unrolls an axis at most `most` times, so that its last pass is about as full as the others.
    fn spread_evenly(&mut self, axis: usize, most: i64) {
        let (available, most) = (self.available(axis), most.max(1));
        let passes = (available + most - 1) / most;
        self.raise(axis, (available + passes - 1) / passes);
    }

    fn raise(&mut self, axis: usize, copies: i64) {
        let copies = copies.min(self.available(axis));
        if (self.points() / self.copies[axis] * copies) as f32 * self.nest.cost() <= CODE_LIMIT {
            self.copies[axis] = self.copies[axis].max(copies);
        }
    }

    fn available(&self, axis: usize) -> i64 {
        let extent = self.nest.axes[axis].extent;
        if axis == self.vector { (extent + self.lanes - 1) / self.lanes } else { extent }
    }

    fn points(&self) -> i64 {
        self.copies.iter().product()
    }
}
