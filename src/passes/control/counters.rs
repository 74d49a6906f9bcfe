//! Finds the carries that count, and from them how often a loop runs and what its body can be given.

use rustc_hash::FxHashMap;

use crate::interpreter::Scalar;
use crate::ir::{BinaryOp, Direction, Elementwise, Graph, Op, ValueId};
use crate::passes::range::Range;
use crate::passes::rewriter::Rewriter;
use crate::passes::shorthand::elementwise;
use crate::passes::simplify::mirrored;

/// How many of the comparisons that a condition joins with `and` are looked at.
const MAX_TESTS: usize = 8;

pub struct Counters {
    /// How often the body runs, if that is known.
    pub trips: Option<i128>,
    /// What each carry can be when the body starts.
    pub ranges: Vec<Range>,
    /// For each carry, the first that always has the same value. Most are their own.
    pub twins: Vec<usize>,
}

impl Counters {
    /// `is_fixed` tells which of the operands the loop never changes.
    pub fn find(outer: &Rewriter, condition: &Graph, body: &Graph, operands: &[ValueId], is_fixed: &[bool]) -> Self {
        let carries = 0..body.results.len();
        let steps: Vec<_> = carries.clone().map(|carry| step(body, carry)).collect();
        let mut ranges: Vec<_> = carries.clone().map(|carry| Range::of(outer.element(operands[carry]))).collect();
        let mut trips = constant(condition, condition.results[0]).filter(|&holds| holds == 0);

        let number_of = |value| condition.parameters.iter().position(|&parameter| parameter == value);
        let fixed_range = |value| match number_of(value) {
            Some(number) if is_fixed[number] => Some(outer.range(operands[number])),
            _ => constant(condition, value).map(Range::point),
        };
        for (test, direction, counter, bound) in comparisons(condition) {
            let Some(carry) = number_of(counter) else { continue };
            let (Some(&Some(step)), Some(bound)) = (steps.get(carry), fixed_range(bound)) else { continue };
            let start = outer.range(operands[carry]);
            let passing = match direction {
                Direction::Lt if step > 0 => Range::new(start.low, bound.high - 1),
                Direction::Le if step > 0 => Range::new(start.low, bound.high),
                Direction::Gt if step < 0 => Range::new(bound.low + 1, start.high),
                Direction::Ge if step < 0 => Range::new(bound.low, start.high),
                _ => continue,
            };
            if passing.low > passing.high {
                trips = Some(0);
            } else if Range::new(passing.low + step, passing.high + step).fits(outer.element(operands[carry])) {
                // The last step does not wrap round, so the counter only ever moves towards its bound.
                ranges[carry] = passing;
                if test == condition.results[0] && start.only().and(bound.only()).is_some() {
                    trips = Some((passing.high - passing.low) / step.abs() + 1);
                }
            }
        }

        let (mut firsts, mut twins) = (FxHashMap::default(), Vec::from_iter(carries.clone()));
        for carry in carries {
            let Some(step) = steps[carry] else { continue };
            twins[carry] = *firsts.entry((operands[carry], step)).or_insert(carry);
            if let Some(trips @ 1..) = trips {
                let (start, distance) = (outer.range(operands[carry]), step.saturating_mul(trips - 1));
                let range =
                    start.union(Range::new(start.low.saturating_add(distance), start.high.saturating_add(distance)));
                if range.within(ranges[carry]) {
                    ranges[carry] = range;
                }
            }
            if ranges[carry].within(ranges[twins[carry]]) {
                ranges[twins[carry]] = ranges[carry];
            }
        }
        Self { trips, ranges, twins }
    }
}

fn constant(graph: &Graph, value: ValueId) -> Option<i128> {
    let Op::Constant(constant) = &graph.producer(value).op else { return None };
    let (shape, tensor) = (graph.shape(value), &constant.0);
    (shape.rank() == 0 && !shape.element.is_float()).then(|| Scalar::at(tensor, 0).integer())
}

/// The constant that the body adds to a scalar integer carry.
fn step(body: &Graph, carry: usize) -> Option<i128> {
    let (op, &[counter, step]) = elementwise(body, body.results[carry])? else { return None };
    match op {
        _ if counter != body.parameters[carry] || !body.shape(counter).element.is_integer() => None,
        Elementwise::Binary(BinaryOp::Add) => constant(body, step),
        Elementwise::Binary(BinaryOp::Subtract) => constant(body, step).map(|step| -step),
        _ => None,
    }
}

/// Comparisons that hold whenever the condition does, each read both ways round.
fn comparisons(condition: &Graph) -> Vec<(ValueId, Direction, ValueId, ValueId)> {
    let (mut pending, mut found) = (vec![condition.results[0]], Vec::new());
    for _ in 0..2 * MAX_TESTS {
        let Some(test) = pending.pop() else { break };
        match elementwise(condition, test) {
            Some((Elementwise::Binary(BinaryOp::And), both)) => pending.extend(both),
            Some((Elementwise::Compare { direction, .. }, &[lhs, rhs])) => {
                found.extend([(test, direction, lhs, rhs), (test, mirrored(direction), rhs, lhs)]);
            }
            _ => {}
        }
    }
    found
}
