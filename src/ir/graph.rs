//! Graphs, and the regions that ops hold.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::{FxHashSet, FxHasher};
use smallvec::SmallVec;

use super::{Op, shape_rules};
use crate::error::Result;
use crate::limits;
use crate::origin::Origin;
use crate::tensor::ArrayShape;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);
entity_impl!(NodeId, "node");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueId(u32);
entity_impl!(ValueId, "%");

pub type Values = SmallVec<[ValueId; 4]>;

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub operands: Values,
    pub results: Values,
    pub origin: Origin,
}

/// A function from arrays to arrays. Nodes are only ever appended, so each comes after its operands.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: PrimaryMap<NodeId, Node>,
    values: PrimaryMap<ValueId, (NodeId, ArrayShape)>,
    /// The results of the [`Op::Parameter`] nodes, in the order that arguments are given.
    pub parameters: Vec<ValueId>,
    pub results: Vec<ValueId>,
}

impl Graph {
    /// Makes room for this many more nodes, since moving a large graph as it grows costs more than filling it.
    pub fn reserve(&mut self, nodes: usize) {
        self.nodes.reserve(nodes);
        self.values.reserve(nodes);
    }

    /// Appends a parameter, after those that the graph has.
    pub fn add_parameter(&mut self, shape: ArrayShape, origin: &Origin) -> Result<ValueId> {
        let value = self.push_one(Op::Parameter(shape), &[], origin)?;
        self.parameters.push(value);
        Ok(value)
    }

    /// Appends an op if its shape rule accepts the operands, and returns its results.
    pub fn push(&mut self, op: Op, operands: &[ValueId], origin: &Origin) -> Result<Values> {
        let shapes = self.infer(&op, operands, origin)?;
        Ok(self.push_inferred(op, operands, shapes, origin))
    }

    /// The shapes of the results that an op would have, if its shape rule accepts the operands.
    pub fn infer(&self, op: &Op, operands: &[ValueId], origin: &Origin) -> Result<SmallVec<[ArrayShape; 1]>> {
        let shapes: SmallVec<[&ArrayShape; 4]> = self.shapes(operands).collect();
        shape_rules::infer(op, &shapes).map_err(|error| error.at(origin))
    }

    /// [`Graph::push`] for an op whose shape rule has already given `shapes`, for operands of the same shapes.
    pub fn push_inferred(
        &mut self,
        op: Op,
        operands: &[ValueId],
        shapes: impl IntoIterator<Item = ArrayShape>,
        origin: &Origin,
    ) -> Values {
        let id = self.nodes.next_key();
        let results: Values = shapes.into_iter().map(|shape| self.values.push((id, shape))).collect();
        self.nodes.push(Node { op, operands: operands.into(), results: results.clone(), origin: origin.clone() });
        results
    }

    /// [`Graph::push`] for an op with one result.
    pub fn push_one(&mut self, op: Op, operands: &[ValueId], origin: &Origin) -> Result<ValueId> {
        Ok(self.push(op, operands, origin)?[0])
    }

    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> + ExactSizeIterator {
        self.nodes.iter()
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }

    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    pub fn producer_id(&self, value: ValueId) -> NodeId {
        self.values[value].0
    }

    pub fn producer(&self, value: ValueId) -> &Node {
        &self.nodes[self.producer_id(value)]
    }

    pub fn shape(&self, value: ValueId) -> &ArrayShape {
        &self.values[value].1
    }

    pub fn shapes<'a>(&'a self, values: &'a [ValueId]) -> impl ExactSizeIterator<Item = &'a ArrayShape> + Clone {
        values.iter().map(|&value| self.shape(value))
    }

    fn structure(&self) -> impl Iterator<Item = (&Op, &Values)> {
        self.nodes.values().map(|node| (&node.op, &node.operands))
    }
}

/// A finished graph that an op runs. It captures nothing: all that it reads are its parameters.
///
/// Regions are equal when they have the same ops in the same order, wherever those came from.
#[derive(Clone, Debug)]
pub struct Region(Arc<RegionData>);

#[derive(Debug)]
struct RegionData {
    graph: Graph,
    hash: u64,
    has_effects: bool,
    depth: usize,
    inlined_ops: usize,
}

impl Region {
    pub fn new(graph: Graph) -> Self {
        let mut hasher = FxHasher::default();
        graph.structure().for_each(|node| node.hash(&mut hasher));
        let has_effects = graph.structure().any(|(op, _)| op.has_effects());
        let (mut depth, mut inlined_ops) = (1, graph.nodes.len());
        for inner in graph.structure().flat_map(|(op, _)| op.regions()) {
            depth = depth.max(inner.0.depth + 1);
            inlined_ops = inlined_ops.saturating_add(inner.0.inlined_ops);
        }
        Self(Arc::new(RegionData { graph, hash: hasher.finish(), has_effects, depth, inlined_ops }))
    }

    /// How deeply regions nest in this one, counting itself.
    pub fn depth(&self) -> usize {
        self.0.depth
    }

    /// Its nodes, with those of a region counted again for each op that holds it.
    pub fn inlined_ops(&self) -> usize {
        self.0.inlined_ops
    }

    /// Fails if it nests too deeply, or stands for too many ops.
    pub fn check_limits(&self) -> Result<()> {
        limits::check_depth("regions and calls", self.depth())?;
        limits::check_ops(self.inlined_ops())
    }

    pub fn has_effects(&self) -> bool {
        self.0.has_effects
    }

    /// This graph and every one inside it. One that several ops share is listed once.
    pub fn with_nested(&self) -> Vec<&Graph> {
        let (mut graphs, mut seen, mut next) = (vec![&**self], FxHashSet::<*const Graph>::default(), 0);
        while let Some(&graph) = graphs.get(next) {
            let inside = graph.nodes.values().flat_map(|node| node.op.regions()).map(|region| &**region);
            graphs.extend(inside.filter(|&graph| seen.insert(graph)));
            next += 1;
        }
        graphs
    }
}

impl Deref for Region {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.0.graph
    }
}

impl PartialEq for Region {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || self.0.hash == other.0.hash
                && (&self.parameters, &self.results) == (&other.parameters, &other.results)
                && self.structure().eq(other.structure())
    }
}

impl Eq for Region {}

impl Hash for Region {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash.hash(state);
    }
}
