//! Finds the values that a derivative passes through.
//!
//! A value is *varied* if it changes smoothly with an input, and *active* if an output also changes smoothly with it.
//! The values of all the loops and branches in a graph are linked into one network, so no loop is iterated to a fixed
//! point, and the time is linear.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::elementwise::is_flat;
use crate::ir::{Distributed, Effect, Graph, Node, NodeId, Op, ValueId};

pub struct Analysis {
    /// By place. The values of each graph have a run of places, and those of the top graph come first.
    varied: Vec<bool>,
    useful: Vec<bool>,
    /// The first place of each region of a loop or a branch, by that of the graph around it.
    regions: FxHashMap<(usize, NodeId), Vec<usize>>,
}

/// What is known of the values of one graph.
#[derive(Clone, Copy)]
pub struct Activity<'a> {
    analysis: &'a Analysis,
    first: usize,
}

/// Positions in a list of values. A value that is varied but not active is in neither.
#[derive(Clone)]
pub struct Roles {
    pub known: Vec<usize>,
    pub linear: Vec<usize>,
}

impl Analysis {
    pub fn of(top: &Graph, inputs: &[ValueId], outputs: &[ValueId]) -> Self {
        let mut network = Network::default();
        let (mut pending, mut regions) = (vec![(top, network.add(top.value_count()))], FxHashMap::default());
        let channels = network.add(1);
        while let Some((graph, first)) = pending.pop() {
            for (id, node) in graph.nodes() {
                let (operands, results) = (places(graph, first, &node.operands), places(graph, first, &node.results));
                let mut enter = |network: &mut Network, region| {
                    let inner = network.add(Graph::value_count(region));
                    pending.push((region, inner));
                    regions.entry((first, id)).or_insert_with(Vec::new).push(inner);
                    (places(region, inner, &region.parameters), places(region, inner, &region.results))
                };
                match &node.op {
                    Op::While { body, .. } => {
                        let (parameters, next) = enter(&mut network, body);
                        network.pair(&operands, &parameters);
                        network.pair(&next, &parameters);
                        network.pair(&parameters, &results);
                    }
                    Op::Case(branches) => {
                        for branch in branches {
                            let (parameters, given) = enter(&mut network, branch);
                            network.pair(&operands[1..], &parameters);
                            network.pair(&given, &results);
                        }
                    }
                    Op::Barrier | Op::Sort { .. } => network.pair(&operands, &results),
                    // What is received may have been sent by another replica of this same graph.
                    Op::Effect(Effect::Distributed(effect))
                        if matches!(**effect, Distributed::Send(_) | Distributed::Receive(..)) =>
                    {
                        network.join(&operands, channels, &results);
                    }
                    _ if has_no_slope(graph, node) => {}
                    _ => {
                        let hub = network.add(1);
                        network.join(&operands, hub, &results);
                    }
                }
            }
        }
        let varied = reach(&network.successors, places(top, 0, inputs));
        Self { varied, useful: reach(&network.predecessors, places(top, 0, outputs)), regions }
    }

    pub fn top(&self) -> Activity<'_> {
        Activity { analysis: self, first: 0 }
    }
}

impl Activity<'_> {
    pub fn is_varied(self, value: ValueId) -> bool {
        self.analysis.varied[self.first + value.index()]
    }

    pub fn is_active(self, value: ValueId) -> bool {
        self.is_varied(value) && self.analysis.useful[self.first + value.index()]
    }

    /// The body of a loop, or one of the branches of a case.
    pub fn inside(self, node: NodeId, branch: usize) -> Self {
        Self { first: self.analysis.regions[&(self.first, node)][branch], ..self }
    }

    pub fn roles(self, values: &[ValueId]) -> Roles {
        let those = |holds: &dyn Fn(ValueId) -> bool| (0..values.len()).filter(|&at| holds(values[at])).collect();
        Roles { known: those(&|value| !self.is_varied(value)), linear: those(&|value| self.is_active(value)) }
    }
}

fn has_no_slope(graph: &Graph, node: &Node) -> bool {
    match node.op {
        Op::Elementwise(op) => is_flat(op, graph.shape(node.operands[0]).element),
        // Only between a complex number and its parts do the bytes keep their meaning.
        Op::Reinterpret(element) => {
            let from = graph.shape(node.operands[0]).element;
            from == element || from.real() != element.real()
        }
        _ => false,
    }
}

/// Integers and booleans have no place.
type Places = SmallVec<[Option<usize>; 4]>;

fn places(graph: &Graph, first: usize, values: &[ValueId]) -> Places {
    values.iter().map(|&value| graph.shape(value).element.real().is_float().then(|| first + value.index())).collect()
}

type Links = Vec<SmallVec<[usize; 2]>>;

#[derive(Default)]
struct Network {
    successors: Links,
    predecessors: Links,
}

impl Network {
    /// Returns the first of `count` new places.
    fn add(&mut self, count: usize) -> usize {
        let first = self.successors.len();
        self.successors.resize(first + count, SmallVec::new());
        self.predecessors.resize(first + count, SmallVec::new());
        first
    }

    fn link(&mut self, from: usize, to: usize) {
        self.successors[from].push(to);
        self.predecessors[to].push(from);
    }

    /// Links each place to the one at the same position.
    fn pair(&mut self, from: &[Option<usize>], to: &[Option<usize>]) {
        from.iter().zip(to).filter_map(|(from, to)| from.zip(*to)).for_each(|(from, to)| self.link(from, to));
    }

    /// Links each place to all of the others.
    fn join(&mut self, from: &[Option<usize>], hub: usize, to: &[Option<usize>]) {
        from.iter().flatten().for_each(|&from| self.link(from, hub));
        to.iter().flatten().for_each(|&to| self.link(hub, to));
    }
}

fn reach(links: &Links, starts: Places) -> Vec<bool> {
    let (mut reached, mut pending) = (vec![false; links.len()], Vec::from_iter(starts.into_iter().flatten()));
    while let Some(place) = pending.pop() {
        if !std::mem::replace(&mut reached[place], true) {
            pending.extend(&links[place]);
        }
    }
    reached
}
