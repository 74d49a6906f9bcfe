//! The loops of a nest, and the bodies of those that only store.

use super::point::{Emitter, Point, Verdict};
use super::schedule::{Schedule, Segment};
use crate::kernel::builder::Values;
use crate::kernel::ir::Value;
use crate::plan::index::{Index, Var};

/// The points that one pass covers along an axis: `length` of them from `start`.
pub struct Span {
    pub axis: usize,
    pub start: Index,
    pub length: i64,
    pub is_packed: bool,
}

impl Emitter<'_> {
    /// Writes the nest out point by point.
    pub fn unrolled(&mut self) {
        let whole = |axis| Span { axis, start: 0.into(), length: self.nest.axes[axis].extent, is_packed: false };
        let points =
            (0..self.nest.axes.len()).fold(vec![self.origin()], |points, axis| self.spread(&points, &whole(axis)));
        for mut point in points {
            self.store_points(std::slice::from_mut(&mut point));
        }
    }

    pub fn looped(&mut self) {
        let unit = self.b.function().unit;
        let mut schedule = Schedule::new(self.nest, self.vector_axis, self.b.lanes() as i64, unit);
        self.pack(&mut schedule);
        self.outer_loops(&schedule, &schedule.outer, vec![self.origin()]);
    }

    fn outer_loops(&mut self, schedule: &Schedule, axes: &[usize], mut points: Vec<Point>) {
        let Some((&axis, inner)) = axes.split_first() else {
            // Row by row, so that a register tile loads each row's factor only when it needs it.
            points.sort_by_key(|point| point.order);
            if points[0].is_packed {
                points.iter_mut().for_each(|point| self.store_packed(point))
            } else if self.nest.folds.is_empty() {
                self.store_points(&mut points)
            } else {
                self.fold_points(schedule, &mut points)
            }
            return self.flush_stores();
        };
        for &segment in &schedule.segments[axis] {
            let pass = |this: &mut Emitter, counter: Option<Value>| {
                let span = this.span(axis, segment, counter);
                this.outer_loops(schedule, inner, this.spread(&points, &span));
                Values::new()
            };
            if segment.steps == 1 {
                pass(self, None);
            } else {
                let bounds = [self.b.index(0), self.b.index(segment.steps)];
                self.repeat(bounds, 1, &[], |this, counter, _| pass(this, Some(counter)));
            }
        }
    }

    /// The span of the pass that `counter` counts, or of a segment's only pass.
    pub fn span(&mut self, axis: usize, segment: Segment, counter: Option<Value>) -> Span {
        let var = Var::Counter(axis as u8);
        self.storage.counters.extend(counter.map(|counter| (var, counter)));
        let Segment { start, steps, length, is_packed } = segment;
        Span { axis, start: Index::var(var, steps) * length + start, length, is_packed }
    }

    /// A copy of each point for each place, or each vector of places, in a span.
    pub fn spread(&self, points: &[Point], span: &Span) -> Vec<Point> {
        let is_vector = Some(span.axis) == self.vector_axis;
        let vector = if span.is_packed { span.length } else { self.b.lanes() as i64 };
        let width = if is_vector { vector } else { 1 };
        let copies = points.iter().flat_map(|point| {
            (0..span.length).step_by(width as usize).enumerate().map(move |(copy, first)| {
                let (mut point, lanes) = (point.clone(), width.min(span.length - first));
                point.axes[span.axis] = (span.start.clone() + first).plus(&Index::var(Var::Lane, lanes), 1);
                if is_vector {
                    point.active = (1 << lanes.min(self.b.lanes() as i64)) - 1;
                    (point.chunk, point.is_packed) = (copy, span.is_packed);
                } else {
                    point.order = point.order * span.length as usize + copy;
                }
                point
            })
        });
        copies.collect()
    }

    fn store_points(&mut self, points: &mut [Point]) {
        // Points that the guard cannot tell apart share its branch.
        let guarded = self.nest.guard.iter().fold(0, |axes, test| axes | self.nest.exprs.axes_in(test));
        let are_alike = |a: &Point, b: &Point| {
            (0..a.axes.len()).all(|axis| guarded >> axis & 1 == 0 || a.axes[axis] == b.axes[axis])
        };
        for points in points.chunk_by_mut(are_alike) {
            let store = |this: &mut Emitter, points: &mut [Point]| {
                this.compute_all(points);
                points.iter_mut().for_each(|point| this.store_outputs(point));
            };
            match self.verdict(&mut points[0], &self.nest.guard) {
                Verdict::Nowhere => {}
                Verdict::Everywhere => store(self, points),
                Verdict::Lanes(lanes, mask) => {
                    let mut narrowed: Vec<_> = points.iter().map(|point| self.narrowed(point, lanes, mask)).collect();
                    store(self, &mut narrowed);
                }
                Verdict::Flag(flag) => {
                    self.branch(flag, |this, holds| {
                        if holds {
                            store(this, &mut points.to_vec());
                        }
                        Values::new()
                    });
                }
            }
        }
    }

    /// Every value comes before any store, because a store may be in place of what the point reads.
    pub fn store_outputs(&mut self, point: &mut Point) {
        let values: Values = self.nest.stores.iter().map(|&(_, value)| self.value(point, value)).collect();
        self.nest.stores.iter().zip(values).for_each(|((place, _), value)| self.store(point, place, value));
    }
}
