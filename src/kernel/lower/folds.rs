//! Reductions and scans: accumulators in registers, carried round the loops over the reduced axes.
//!
//! A long float sum is blocked: every so many terms go into a fresh accumulator, which is then added to an outer
//! one, so that the rounding error grows with the logarithm of the length.

use std::ops::Range;

use super::point::{Emitter, Point};
use super::schedule::{Schedule, Segment};
use crate::ir::{BinaryOp, Elementwise, Graph};
use crate::kernel::builder::Values;
use crate::kernel::element;
use crate::kernel::ir::{Binary, Condition, Value};
use crate::plan::expr::{Expr, ScalarOp, run_scalar_region};
use crate::plan::identity;
use crate::plan::index::{Index, Var};
use crate::plan::nest::{Combiner, Fold};
use crate::tensor::ElementType;

/// How many terms one accumulator takes in a row.
const CHAIN: i64 = 64;
/// The same in a large register tile, where a second set of accumulators would not fit in registers.
const TILE_CHAIN: i64 = 1024;

/// The folds of some points, with all their accumulators in one list.
struct Folding<'a> {
    schedule: &'a Schedule,
    /// The accumulators of each fold of each copy of each point, in that order from the inside out.
    slots: Vec<(&'a Fold, Range<usize>)>,
    /// How many separate sets of accumulators each point has along the reduced vector axis.
    copies: usize,
    /// Whether the lanes of a vector hold different terms of one fold.
    is_across_lanes: bool,
    chain: i64,
}

/// The accumulators, and for a scan the sum of the blocks before theirs.
#[derive(Clone, Copy)]
struct State<'a> {
    values: &'a [Value],
    earlier: Option<&'a [Value]>,
}

impl Emitter<'_> {
    pub fn fold_points(&mut self, schedule: &Schedule, points: &mut [Point]) {
        let folds = &self.nest.folds;
        let across = self.vector_axis.filter(|axis| schedule.reduced.contains(axis));
        let copies =
            across.filter(|_| !folds[0].running).map_or(1, |axis| schedule.steps[axis] as usize / self.b.lanes());
        let (mut slots, mut start) = (Vec::new(), Values::new());
        for (number, point) in points.iter_mut().enumerate() {
            point.slot = number;
            for fold in (0..copies).flat_map(|_| folds) {
                slots.push((fold, start.len()..start.len() + fold.initial.len()));
                match self.neutral(fold).filter(|_| !fold.running) {
                    Some(neutral) => start.push(neutral),
                    None => start.extend(fold.initial.iter().map(|&initial| self.value(&mut point.clone(), initial))),
                }
            }
        }
        let chain = if start.len() > 8 && self.nest.is_contraction() { TILE_CHAIN } else { CHAIN };
        let folding = Folding { schedule, slots, copies, is_across_lanes: across.is_some(), chain };
        let totals = self.reduced_loops(&folding, &schedule.reduced, points, State { values: &start, earlier: None });

        for (number, fold) in folds.iter().enumerate().filter(|(_, fold)| !fold.running) {
            let per_point = folding.slots.chunks(copies * folds.len()).map(|slots| {
                let parts = slots[number..]
                    .iter()
                    .step_by(folds.len())
                    .map(|(_, slot)| Values::from_slice(&totals[slot.clone()]));
                parts.reduce(|a, b| self.join(fold, &a, &b)).expect("there is a copy")
            });
            let totals: Vec<_> = per_point.collect();
            // Points along one axis add up their lanes together, and end as the lanes of one vector.
            let mut unrolled = schedule.outer.iter().filter(|&&axis| schedule.steps[axis] > 1);
            let row = unrolled
                .next()
                .filter(|_| across.is_some() && unrolled.next().is_none() && points.len() <= self.b.lanes());
            let together = if row.is_some() && !self.nest.indices().any(Index::is_dynamic) { points.len() } else { 1 };
            for (points, totals) in points.chunks(together).zip(totals.chunks(together)) {
                let (mut point, mut total) = (points[0].clone(), totals[0].clone());
                if across.is_some() {
                    total = self.join_lanes(fold, totals);
                    point.active = (1 << together) - 1;
                    row.into_iter().for_each(|&row| {
                        point.axes[row] = Index::var(Var::Lane, together as i64).plus(&point.axes[row], 1)
                    });
                }
                if let Some(neutral) = self.neutral(fold) {
                    let initial = self.value(&mut point, fold.initial[0]);
                    total = if initial == neutral { total } else { self.join(fold, &[initial], &total) };
                }
                self.store_results(&mut point, fold, &total);
            }
        }
    }

    fn reduced_loops(&mut self, folding: &Folding, axes: &[usize], points: &[Point], state: State) -> Values {
        let Some((&axis, inner)) = axes.split_first() else {
            return self.take_terms(folding, &mut points.to_vec(), state);
        };
        let passes = |axis: usize| folding.schedule.segments[axis].iter().map(|segment| segment.steps).sum::<i64>();
        let unrolled = folding
            .schedule
            .reduced
            .iter()
            .filter(|&&axis| Some(axis) != self.vector_axis)
            .map(|&axis| folding.schedule.steps[axis]);
        let terms_per_pass =
            inner.iter().map(|&axis| passes(axis)).chain(unrolled).fold(1, i64::saturating_mul).min(folding.chain);
        folding.schedule.segments[axis].iter().fold(state.values.into(), |values: Values, &segment| {
            let mut pass = |this: &mut Emitter, counter: Option<Value>, state: State| {
                let span = this.span(axis, segment, counter);
                this.reduced_loops(folding, inner, &this.spread(points, &span), state)
            };
            let state = State { values: &values, ..state };
            let Segment { steps: steps @ 2.., .. } = segment else { return pass(self, None, state) };
            let bounds = [self.b.index(0), self.b.index(steps)];
            self.blocked_loop(folding, bounds, steps, folding.chain / terms_per_pass, state, &mut pass)
        })
    }

    /// A loop of at most `steps` passes, of which an accumulator may take `run` in a row.
    fn blocked_loop(
        &mut self,
        folding: &Folding,
        bounds: [Value; 2],
        steps: i64,
        run: i64,
        state: State,
        pass: &mut Pass,
    ) -> Values {
        if steps <= run || !self.nest.folds.iter().any(|fold| self.is_float_sum(fold)) {
            return self.repeat(bounds, 1, state.values, |this, counter, values| {
                pass(this, Some(counter), State { values, ..state })
            });
        }
        let block = std::iter::successors(Some(run), |block| block.checked_mul(CHAIN).filter(|&larger| larger < steps))
            .last()
            .unwrap_or(run);
        self.repeat(bounds, block, state.values, |this, first, outer| {
            let (mut fresh, mut earlier) = (Values::from_slice(outer), Values::from_slice(outer));
            let sums: Vec<_> = folding.slots.iter().filter(|(fold, _)| this.is_float_sum(fold)).collect();
            for (fold, slot) in &sums {
                fresh[slot.start] = this.neutral(fold).expect("a sum has a neutral value");
                earlier[slot.start] = state
                    .earlier
                    .map_or(outer[slot.start], |earlier| this.b.add(earlier[slot.start], outer[slot.start]));
            }
            let state = State { values: &fresh, earlier: Some(&earlier) };
            let mut values = if block == 1 {
                pass(this, Some(first), state)
            } else {
                let end = this.b.binary_with(Binary::Add, first, block);
                let end = this.b.binary(Binary::Min, end, bounds[1]);
                this.blocked_loop(folding, [first, end], block, run, state, pass)
            };
            sums.iter().for_each(|(_, slot)| values[slot.start] = this.b.add(outer[slot.start], values[slot.start]));
            values
        })
    }

    /// The innermost body: combines each point's terms into its accumulators.
    fn take_terms(&mut self, folding: &Folding, points: &mut [Point], state: State) -> Values {
        let mut values = Values::from_slice(state.values);
        let is_register_tile = self.nest.is_contraction();
        if is_register_tile {
            self.prefetch_panel(folding.schedule, &points[0]);
        } else {
            self.compute_all(points);
        }
        let folds = self.nest.folds.len();
        for point in points {
            let set = point.slot * folding.copies + if folding.copies > 1 { point.chunk } else { 0 };
            for (fold, slot) in &folding.slots[set * folds..][..folds] {
                let terms: Values = fold.terms.iter().map(|&term| self.value(point, term)).collect();
                let before = &mut values[slot.clone()];
                let (after, mut shown) = if fold.running && folding.is_across_lanes {
                    self.scan_lanes(fold, point, before[0], terms[0])
                } else {
                    let after = self.take(fold, before, &terms);
                    (self.in_active_lanes(folding, fold, point, &after, before), after)
                };
                before.copy_from_slice(&after);
                if fold.running {
                    if let Some(earlier) = state.earlier {
                        shown[0] = self.b.add(earlier[slot.start], shown[0]);
                    }
                    self.store_results(point, fold, &shown);
                }
            }
            self.store_outputs(point);
        }
        self.flush_stores();
        values
    }

    /// Keeps the old accumulators in the lanes that hold no term.
    fn in_active_lanes(
        &mut self,
        folding: &Folding,
        fold: &Fold,
        point: &Point,
        new: &[Value],
        old: &[Value],
    ) -> Values {
        let mask = self.mask_of(if folding.is_across_lanes { point.active } else { u32::MAX }, None);
        self.select(fold, mask, new, old)
    }

    fn select(&mut self, fold: &Fold, mask: Value, on_true: &[Value], on_false: &[Value]) -> Values {
        let selected = |k: usize| {
            element::apply(
                self.b,
                Elementwise::Select,
                self.nest.exprs.element(fold.initial[k]),
                &[mask, on_true[k], on_false[k]],
            )
        };
        (0..on_true.len()).map(selected).collect()
    }

    /// The next carry, and the running results, of a vector of terms.
    fn scan_lanes(&mut self, fold: &Fold, point: &Point, carry: Value, terms: Value) -> (Values, Values) {
        let (element, lanes) = (self.accumulated(fold), self.b.lanes());
        let neutral = self.neutral(fold).expect("only a commutative scan runs across lanes");
        let running = (0..lanes.ilog2()).fold(terms, |running, round| {
            let shifted = self.shuffle(element, [neutral, running], |lane| lane + lanes - (1 << round));
            self.join(fold, &[shifted], &[running])[0]
        });
        let total = self.shuffle(element, [running; 2], |_| point.active.ilog2() as usize);
        (self.join(fold, &[carry], &[total]), self.join(fold, &[carry], &[running]))
    }

    /// Joins the lanes of each set of accumulators into one lane: set `i` ends in lane `i`.
    fn join_lanes(&mut self, fold: &Fold, sets: &[Values]) -> Values {
        let lanes = self.b.lanes();
        // Each round halves the lanes that a set is spread over, and so fits two vectors into one.
        let joined = (0..lanes.ilog2()).rev().fold(sets.to_vec(), |sets, round| {
            let bit = 1 << round;
            let pairs = (0..sets.len().min(bit)).map(|first| {
                let second = sets.get(first + bit);
                let [near, far] = [0, bit].map(|flip| {
                    let from = |lane: usize| {
                        if second.is_some() && lane & bit != 0 { lanes + (lane ^ flip) } else { lane ^ flip }
                    };
                    let both = |k: usize| [sets[first][k], second.unwrap_or(&sets[first])[k]];
                    let shuffled = |k: usize| self.shuffle(self.nest.exprs.element(fold.initial[k]), both(k), from);
                    (0..fold.initial.len()).map(shuffled).collect::<Values>()
                });
                self.join(fold, &near, &far)
            });
            pairs.collect()
        });
        joined[0].clone()
    }

    /// Accumulators after one more term.
    fn take(&mut self, fold: &Fold, values: &[Value], terms: &[Value]) -> Values {
        match &fold.combiner {
            Combiner::Commutative(_) => self.join(fold, values, terms),
            Combiner::Dot => smallvec::smallvec![self.mul_add(self.accumulated(fold), terms[0], terms[1], values[0])],
            Combiner::Pick(region) | Combiner::Ordered(region) => self.call(region, values, terms),
        }
    }

    /// The accumulators for the terms of two others.
    fn join(&mut self, fold: &Fold, a: &[Value], b: &[Value]) -> Values {
        let (Combiner::Pick(region) | Combiner::Ordered(region)) = &fold.combiner else {
            let op = fold.combiner.op().expect("the combiner is an op");
            return smallvec::smallvec![self.binary(op, self.accumulated(fold), a[0], b[0])];
        };
        // The region keeps the first of two NaNs, so it must see the lower position first.
        let is_in_order = self.b.compare(Condition::Le, a[1], b[1]);
        let (first, second) = (self.select(fold, is_in_order, a, b), self.select(fold, is_in_order, b, a));
        self.call(region, &first, &second)
    }

    fn call(&mut self, region: &Graph, first: &[Value], second: &[Value]) -> Values {
        run_scalar_region(region, &[first, second].concat(), |op, operands, operand_element, element| match op {
            ScalarOp::Constant(bits) => element::constant(self.b, element, bits),
            ScalarOp::Apply(op) => element::apply(self.b, op, operand_element, operands),
        })
    }

    /// A value that may be combined any number of times without changing the fold's result.
    fn neutral(&mut self, fold: &Fold) -> Option<Value> {
        let (op, element) = (fold.combiner.op()?, self.accumulated(fold));
        let sums_from_zero = op == BinaryOp::Add && *self.nest.exprs.get(fold.initial[0]) == Expr::Constant(0);
        Some(element::constant(self.b, element, if sums_from_zero { 0 } else { identity(op, element)? }))
    }

    fn is_float_sum(&self, fold: &Fold) -> bool {
        fold.combiner.op() == Some(BinaryOp::Add) && self.accumulated(fold).is_float()
    }

    fn accumulated(&self, fold: &Fold) -> ElementType {
        self.nest.exprs.element(fold.initial[0])
    }

    fn store_results(&mut self, point: &mut Point, fold: &Fold, values: &[Value]) {
        for ((place, &initial), &value) in fold.results.iter().zip(&fold.initial).zip(values) {
            let value = self.convert(value, self.nest.exprs.element(initial), place.element);
            self.store(point, place, value);
        }
    }
}

type Pass<'a> = dyn FnMut(&mut Emitter, Option<Value>, State) -> Values + 'a;
