//! Decides which values get a buffer. Every other value is computed afresh inside each nest that uses it.
//!
//! A sweep forwards estimates what one element of each value costs. A sweep backwards then knows all the ways in
//! which a value is asked for, and weighs computing it that often against storing it.

mod reading;
mod required;

use std::hash::BuildHasher;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use self::reading::{reuse, views};
use self::required::required;
use super::expr::op_cost;
use super::holders::Holders;
use super::stages::{self, Form};
use super::steps::is_small;
use crate::ir::{Elementwise, Graph, Node, NodeId, ORDERED_TERMS, Op, ValueId};
use crate::tensor::{reshape_runs, same_long_axes};

/// What writing an element to a buffer costs, in loads.
const STORE_COST: f32 = 3.0;
/// How much code a value may add by being computed in several places.
const CODE_LIMIT: f32 = 96.0;
/// Some of the work on a nest grows faster than its size.
const EXPRESSION_LIMIT: f32 = 1024.0;
/// The same for the ops in an expression. Of those behind concatenations and pads, each element pays for only a few.
const SIZE_LIMIT: f32 = 8192.0;
/// Expressions are built by recursion.
const DEPTH_LIMIT: u32 = 200;
/// How many times larger the reshapes in one expression may make an index.
const GROWTH_LIMIT: usize = 64;
/// What a reshape counts as that regroups fewer axes.
const LEAST_GROWTH: usize = 4;

/// Whether each node's results get buffers.
pub fn materialized(graph: &Graph, holders: &Holders) -> SecondaryMap<NodeId, bool> {
    let mut required = required(graph, holders);
    let costs = element_costs(graph, &mut required);
    let mut stored = SecondaryMap::with_capacity(graph.nodes().len());
    let mut demands: SecondaryMap<ValueId, Demand> = SecondaryMap::with_capacity(graph.value_count());
    for (id, node) in graph.nodes().rev() {
        let demand = node.results.first().map(|&value| std::mem::take(&mut demands[value])).unwrap_or_default();
        let form = stages::form(graph, node);
        stored[id] = match form {
            Form::Given => false,
            Form::Expression if !required[id] => {
                demand.is_worth_storing(costs[id], is_small(graph.shape(node.results[0])))
            }
            Form::Expression | Form::Nest | Form::Opaque => true,
        };
        let demand = match form {
            // Its users read a buffer, and compute nothing that lies behind it.
            Form::Given => continue,
            _ if stored[id] => Demand::of_nest(id),
            _ => demand,
        };
        for (position, &operand) in node.operands.iter().enumerate() {
            demands[operand].add(&demand, graph, id, position);
        }
    }
    stored
}

/// What one element of each node's result costs, in loads, given which operands will likely have buffers.
/// A node whose expression would be huge becomes required, or else its largest operands do.
fn element_costs(graph: &Graph, required: &mut SecondaryMap<NodeId, bool>) -> SecondaryMap<NodeId, f32> {
    let mut users = SecondaryMap::<ValueId, (Option<NodeId>, bool)>::with_capacity(graph.value_count());
    for (id, node) in graph.nodes() {
        for &operand in &node.operands {
            let (last, several) = users[operand];
            users[operand] = (Some(id), several || last.is_some_and(|last| last != id));
        }
    }
    let mut costs = SecondaryMap::<NodeId, f32>::with_capacity(graph.nodes().len());
    let mut sizes = SecondaryMap::<NodeId, f32>::with_capacity(graph.nodes().len());
    for (id, node) in graph.nodes() {
        let inlined = |table: &SecondaryMap<NodeId, f32>, required: &SecondaryMap<NodeId, bool>, operand: ValueId| {
            let producer = graph.producer_id(operand);
            let is_stored = required[producer] || users[operand].1 && costs[producer] > 2.0 + STORE_COST;
            if is_stored { 1.0 } else { table[producer] }
        };
        let distinct = node.operands.chunk_by(PartialEq::eq).map(|run| run[0]);
        let form = stages::form(graph, node);
        let size = |required: &_| distinct.clone().map(|operand| inlined(&sizes, required, operand)).sum::<f32>();
        if form != Form::Opaque && size(required) > SIZE_LIMIT {
            for operand in distinct.clone() {
                let is_large = inlined(&sizes, required, operand) > SIZE_LIMIT / node.operands.len() as f32;
                required[graph.producer_id(operand)] |= is_large;
            }
        }
        sizes[id] = if form == Form::Expression { 1.0 + copies(graph, node) * size(required) } else { 1.0 };

        let cost_of = |operand| inlined(&costs, required, operand);
        let operands = distinct.map(cost_of);
        costs[id] = match (&node.op, form) {
            (Op::Constant(constant), _) if constant.0.shape().element_count() == 1 => 0.0,
            (_, Form::Given | Form::Nest | Form::Opaque) => 1.0,
            (Op::Iota { .. }, _) => 0.5,
            // A weight that is stored in a narrow type is read in that, and not widened anew by every call.
            (Op::Elementwise(Elementwise::Convert(_)), _) if is_constant(graph, node.operands[0]) => 1.0,
            (Op::Elementwise(op), _) => operands.sum::<f32>() + op_cost(*op),
            // What is broadcast is in the cache, if it is not in a register.
            (Op::Broadcast { .. }, _) if reuse(graph, node, 0) > 1.0 => cost_of(node.operands[0]).min(0.5),
            (Op::DynamicSlice(_), _) => cost_of(node.operands[0]),
            (Op::Concatenate { .. } | Op::Pad(_) | Op::DynamicUpdateSlice, _) => {
                operands.fold(0.0, f32::max) + 0.125 * node.operands.len() as f32
            }
            _ => match stages::terms(graph, node) {
                Some(terms) => terms as f32 * (operands.sum::<f32>() + 1.0),
                None => operands.sum(),
            },
        };
        required[id] |= costs[id] > EXPRESSION_LIMIT;
    }
    costs
}

/// The ways in which nests ask for a value.
#[derive(Clone, Default)]
struct Demand {
    requests: SmallVec<[Request; 2]>,
    depth: u32,
    /// How many times larger than a nest's own the index may be. It is 0 if nothing asks.
    growth: usize,
}

#[derive(Clone, Copy)]
struct Request {
    /// Equal for requests from one nest at one index, which share their code.
    key: u64,
    /// How many times the value's expression is written out.
    copies: f32,
    /// How many times each of its elements is computed.
    evaluations: f32,
}

impl Demand {
    fn of_nest(node: NodeId) -> Self {
        let request = Request { key: node.index() as u64, copies: 1.0, evaluations: 1.0 };
        Self { requests: smallvec::smallvec![request], depth: 0, growth: 1 }
    }

    fn is_worth_storing(&self, cost: f32, is_small: bool) -> bool {
        let copies: f32 = self.requests.iter().map(|request| request.copies).sum();
        let evaluations: f32 = self.requests.iter().map(|request| request.evaluations).sum();
        let is_repeated = copies > 1.0 || evaluations > 1.0;
        let repeats_too_much =
            (evaluations - 1.0) * cost - evaluations > STORE_COST || (copies - 1.0) * cost > CODE_LIMIT;
        self.depth > DEPTH_LIMIT
            || self.growth > GROWTH_LIMIT
            || cost > 1.0 && is_repeated && (is_small || repeats_too_much)
    }

    /// Adds what a node, asked for as `outer` says, asks of its operand at `position`.
    fn add(&mut self, outer: &Self, graph: &Graph, id: NodeId, position: usize) {
        let node = graph.node(id);
        let (copies, reuse) = (copies(graph, node), reuse(graph, node, position));
        let is_long = stages::terms(graph, node) > Some(ORDERED_TERMS);
        for request in &outer.requests {
            let key = match &node.op {
                Op::Elementwise(_) => request.key,
                // A long reduction visits its operand just as a nest over that operand would.
                Op::Reduce { .. } if is_long => request.key,
                Op::Broadcast { .. } | Op::Reshape(_) | Op::Transpose(_) | Op::Reverse(_) | Op::Slice(_) => {
                    FxBuildHasher.hash_one((request.key, &node.op))
                }
                _ => FxBuildHasher.hash_one((request.key, id, position)),
            };
            let (copies, evaluations) = (request.copies * copies, request.evaluations * reuse);
            if self.requests.iter().any(|known| known.key == key) {
                continue;
            }
            match self.requests.get_mut(7) {
                Some(rest) => {
                    let key = FxBuildHasher.hash_one((rest.key, key));
                    *rest = Request { key, copies: rest.copies + copies, evaluations: rest.evaluations + evaluations };
                }
                None => self.requests.push(Request { key, copies, evaluations }),
            }
        }
        self.depth = self.depth.max(outer.depth + 1);
        self.growth = self.growth.max(outer.growth * index_growth(graph, node));
    }
}

/// How many times a node writes out the expressions of its operands.
fn copies(graph: &Graph, node: &Node) -> f32 {
    stages::terms(graph, node).filter(|&terms| terms <= ORDERED_TERMS).unwrap_or(1) as f32
}

/// A reshape puts the index along each axis of a run into the index along each axis that the run comes from.
fn index_growth(graph: &Graph, node: &Node) -> usize {
    let Op::Reshape(to) = &node.op else { return 1 };
    let from = &graph.shape(node.operands[0]).dimensions;
    if same_long_axes(from, to) {
        return 1;
    }
    reshape_runs(from, to)
        .iter()
        .map(|(sources, results)| sources.len().max(results.len()))
        .fold(LEAST_GROWTH, usize::max)
}

/// Whether a value is a constant, or a view of one.
fn is_constant(graph: &Graph, value: ValueId) -> bool {
    views(graph, value).any(|value| matches!(graph.producer(value).op, Op::Constant(_)))
}
