//! Simplifies a `While`: unrolls it where its trips would fuse, and otherwise leaves in it only what changes.

use smallvec::smallvec;

use super::SMALL_ELEMENTS;
use super::capture::{Inner, Place};
use super::counters::Counters;
use crate::error::Result;
use crate::ir::{Graph, Node, Op, Region, ValueId, Values};
use crate::passes::context::RegionKey;
use crate::passes::rewriter::{Rewriter, operations};
use crate::passes::shorthand::is_view;

/// Lifting a bound out of the condition can show a trip count, and that can show more, but seldom for long.
const ROUNDS: usize = 3;

const MAX_UNROLLED_TRIPS: i128 = 8;
const MAX_UNROLLED_NODES: usize = 512;

/// Carries up to this size stay in registers from trip to trip, so that unrolling would only add code.
const REGISTER_ELEMENTS: usize = 4;

struct Loop {
    condition: Region,
    body: Region,
    operands: Values,
}

impl Loop {
    fn key(&self) -> [RegionKey; 2] {
        [RegionKey::of(&self.condition), RegionKey::of(&self.body)]
    }
}

impl Rewriter {
    pub fn simplify_loop(&mut self, condition: &Region, body: &Region, operands: &[ValueId]) -> Result<Values> {
        self.simplify_in_rounds(
            Loop { condition: condition.clone(), body: body.clone(), operands: operands.into() },
            ROUNDS,
        )
    }

    /// How often a loop's body runs, if that is known and its condition does nothing but decide it.
    pub fn trip_count(&self, condition: &Region, body: &Region, operands: &[ValueId]) -> Option<usize> {
        let this = Loop { condition: condition.clone(), body: body.clone(), operands: operands.into() };
        let trips = Counters::find(self, condition, body, operands, &self.fixed_operands(&this)).trips?;
        i64::try_from(trips).ok().filter(|_| !condition.has_effects())?.try_into().ok()
    }

    fn simplify_in_rounds(&mut self, this: Loop, rounds: usize) -> Result<Values> {
        let Loop { condition, body, operands } = &this;
        let carries = body.results.len();
        let is_fixed = self.fixed_operands(&this);
        let counters = Counters::find(self, condition, body, operands, &is_fixed);
        if let Some(trips) = counters.trips.filter(|&trips| !condition.has_effects() && is_worth_unrolling(body, trips))
        {
            let mut state = operands.clone();
            for _ in 0..trips {
                let next = self.inline(body, &state)?;
                state[..carries].copy_from_slice(&next);
            }
            return Ok(state[..carries].into());
        }

        let changing: Vec<_> =
            (0..carries).filter(|&carry| !is_fixed[carry] && counters.twins[carry] == carry).collect();
        let is_settled = changing.len() == carries
            && !self.is_worth_capturing(&operands[carries..])
            && self.context.specialised.borrow().get(&this.key()) == Some(&counters.ranges);
        if is_settled || rounds == 0 {
            let this = if has_array_work(condition) { self.carry_predicate(&this)? } else { this };
            let shapes = this.body.shapes(&this.body.results).cloned().collect();
            let results =
                self.append(Op::While { condition: this.condition, body: this.body }, &this.operands, shapes)?;
            return Ok(results[..carries].into());
        }

        let specialised = self.specialise(&this, &changing, &counters)?;
        let finals = self.simplify_in_rounds(specialised, rounds - 1)?;
        let final_value = |carry: usize| {
            changing.binary_search(&counters.twins[carry]).map_or(operands[carry], |position| finals[position])
        };
        Ok((0..carries).map(final_value).collect())
    }

    fn fixed_operands(&self, this: &Loop) -> Vec<bool> {
        let is_fixed = |number| number >= this.body.results.len() || self.is_unchanged(this, number);
        (0..this.operands.len()).map(is_fixed).collect()
    }

    fn is_unchanged(&self, Loop { body, operands, .. }: &Loop, carry: usize) -> bool {
        let (next, initial) = (&body.producer(body.results[carry]).op, self.source(operands[carry]).0);
        body.results[carry] == body.parameters[carry] || matches!(next, Op::Constant(_)) && next == initial
    }

    /// The loop with only the `changing` carries, and without the work that does not depend on them.
    fn specialise(&mut self, this: &Loop, changing: &[usize], counters: &Counters) -> Result<Loop> {
        // A loop that is lifted out of one that never runs might never end.
        let runs = counters.trips.is_some_and(|trips| trips > 0);
        let lifts = |op: &Op| !op.has_effects() && (runs || !matches!(op, Op::While { .. } | Op::Case(_)));
        let mut inners = Vec::new();
        for (region, is_body) in [(&this.condition, false), (&this.body, true)] {
            let inner = inners.push_mut(Inner::new(self));
            inner.trips = counters.trips.map_or(0, |trips| trips as usize);
            let mut arguments: Vec<_> = this.operands.iter().copied().map(Place::Outer).collect();
            for &carry in changing {
                let parameter = inner.rewriter.parameter_like(region, region.parameters[carry])?;
                if is_body {
                    inner.rewriter.assume(parameter, counters.ranges[carry]);
                }
                arguments[carry] = Place::Inner(parameter);
            }
            counters.twins.iter().enumerate().for_each(|(carry, &twin)| arguments[carry] = arguments[twin]);
            let results = if is_body {
                changing.iter().map(|&carry| region.results[carry]).collect()
            } else {
                region.results.clone()
            };
            inner.copy(self, region, &arguments, &results, lifts)?;
        }
        let (regions, captures) = Inner::finish(self, inners)?;
        let operands = changing.iter().map(|&carry| this.operands[carry]).chain(captures).collect();
        let specialised = Loop { condition: regions[0].clone(), body: regions[1].clone(), operands };
        let ranges = changing.iter().map(|&carry| counters.ranges[carry]).collect();
        self.context.specialised.borrow_mut().insert(specialised.key(), ranges);
        Ok(specialised)
    }

    /// Tests the condition before the loop and at the end of the body, where it fuses with what it reads. The answer
    /// is a new last carry.
    fn carry_predicate(&mut self, Loop { condition, body, operands }: &Loop) -> Result<Loop> {
        let carries = body.results.len();
        let mut extended = operands.clone();
        extended.insert(carries, self.inline(condition, operands)?[0]);
        let body = self.region(self.shapes(&extended), |inner, parameters| {
            let reads = &parameters[carries + 1..];
            let mut next = inner.inline(body, &[&parameters[..carries], reads].concat())?;
            next.push(inner.inline(condition, &[&next, reads].concat())?[0]);
            Ok(next)
        })?;
        let condition = self.region(self.shapes(&extended), |_, parameters| Ok(smallvec![parameters[carries]]))?;
        Ok(Loop { condition, body, operands: extended })
    }
}

/// The size of the largest array that a node reads or makes.
fn largest(graph: &Graph, node: &Node) -> usize {
    graph
        .shapes(&node.operands)
        .chain(graph.shapes(&node.results))
        .map(|shape| shape.element_count())
        .max()
        .unwrap_or(0)
}

fn has_array_work(condition: &Graph) -> bool {
    let is_array_work = |node: &Node| {
        !is_view(&node.op)
            && !matches!(node.op, Op::Constant(_) | Op::DynamicSlice(_))
            && largest(condition, node) > SMALL_ELEMENTS
    };
    // Copying a condition that holds loops would double the code at each level of them.
    let has_control_flow = operations(condition).any(|node| matches!(node.op, Op::While { .. } | Op::Case(_)));
    !has_control_flow && operations(condition).any(is_array_work)
}

/// Whether the trips would fuse into one pass over arrays that each trip otherwise loads and stores.
fn is_worth_unrolling(body: &Graph, trips: i128) -> bool {
    let fuses = |node: &Node| match node.op {
        Op::Constant(_) | Op::Iota { .. } | Op::Elementwise(_) | Op::Broadcast { .. } | Op::Reshape(_) => true,
        Op::Slice(_) | Op::DynamicSlice(_) => {
            body.producer(node.operands[0]).operands.is_empty() && largest(body, node) <= SMALL_ELEMENTS
        }
        _ => false,
    };
    trips <= 1
        || trips <= MAX_UNROLLED_TRIPS
            && trips as usize * operations(body).count() <= MAX_UNROLLED_NODES
            && operations(body).all(fuses)
            && operations(body)
                .any(|node| matches!(node.op, Op::Elementwise(_)) && largest(body, node) > REGISTER_ELEMENTS)
}
