//! Builds a graph in its final form: each op is decomposed, simplified, folded and shared as it is emitted.
//!
//! A rule sees operands that are already final, and emits its replacement through the same door. Rules never
//! remove a node; what they leave unused is pruned when the graph is finished.

use std::cell::LazyCell;
use std::hash::BuildHasher;
use std::rc::Rc;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::context::{Context, RegionKey};
use super::range::Range;
use super::{Options, prune};
use crate::error::Result;
use crate::ir::{Graph, Node, NodeId, Op, Region, ValueId, Values};
use crate::origin::Origin;
use crate::tensor::ArrayShape;

pub fn run(graph: &Region, options: &Options) -> Result<Region> {
    let origin = graph.nodes().next().map(|(_, node)| node.origin.clone()).unwrap_or_default();
    Rewriter { origin, ..Rewriter::new(Context::new(options)) }.rewritten(graph)
}

/// How many simplifications one op may set off, which bounds the time for each op.
const FUEL: u32 = 256;

/// How deeply simplifications may nest, which bounds the stack.
const MAX_DEPTH: u32 = 16;

pub type Shapes = SmallVec<[ArrayShape; 1]>;

pub struct Rewriter {
    pub graph: Graph,
    pub context: Rc<Context>,
    /// Given to every node that is emitted.
    pub origin: Origin,
    /// What each integer or boolean value can be.
    pub ranges: Vec<Range>,
    /// Pure nodes, by the hash of their op and operands.
    shared: FxHashMap<u64, NodeId>,
    /// How many simplifications are under way, and what is left of their [`FUEL`].
    depth: u32,
    fuel: u32,
}

/// What each value of a graph became in its copy.
#[derive(Default)]
pub struct Copies(SecondaryMap<ValueId, u32>);

impl Copies {
    pub fn for_graph(graph: &Graph) -> Self {
        Self(SecondaryMap::with_capacity(graph.value_count()))
    }

    pub fn set(&mut self, originals: &[ValueId], copies: &[ValueId]) {
        originals.iter().zip(copies).for_each(|(&original, copy)| self.0[original] = copy.as_u32());
    }

    pub fn one(&self, original: ValueId) -> ValueId {
        ValueId::from_u32(self.0[original])
    }

    pub fn of(&self, originals: &[ValueId]) -> Values {
        originals.iter().map(|&original| self.one(original)).collect()
    }
}

/// The nodes of a graph that compute something.
pub fn operations(graph: &Graph) -> impl DoubleEndedIterator<Item = &Node> {
    graph.nodes().map(|(_, node)| node).filter(|node| !matches!(node.op, Op::Parameter(_)))
}

fn count_uses(graph: &Graph) -> SecondaryMap<ValueId, u32> {
    let mut uses = SecondaryMap::with_capacity(graph.value_count());
    operations(graph).flat_map(|node| &node.operands).chain(&graph.results).for_each(|&value| uses[value] += 1);
    uses
}

impl Rewriter {
    pub fn new(context: Rc<Context>) -> Self {
        let (graph, origin, ranges, shared) = Default::default();
        Self { graph, context, origin, ranges, shared, depth: 0, fuel: FUEL }
    }

    /// A rewriter for a region of the op that is being emitted.
    pub fn nested(&self) -> Self {
        Self { origin: self.origin.clone(), ..Self::new(self.context.clone()) }
    }

    pub fn finish(self) -> Region {
        self.context.finished(prune::prune(&self.context, self.graph))
    }

    /// Makes a region from a function of its parameters.
    pub fn region(
        &self,
        parameters: impl IntoIterator<Item = ArrayShape>,
        body: impl FnOnce(&mut Self, &[ValueId]) -> Result<Values>,
    ) -> Result<Region> {
        let mut inner = self.nested();
        let parameters = parameters.into_iter().map(|shape| inner.parameter(shape)).collect::<Result<Values>>()?;
        inner.graph.results = body(&mut inner, &parameters)?.into_vec();
        Ok(inner.finish())
    }

    /// The final form of a region, whatever its arguments are.
    pub fn rewritten(&self, region: &Region) -> Result<Region> {
        let key = RegionKey::of(region);
        if let Some(known) = self.context.rewritten.borrow().get(&key) {
            return Ok(known.clone());
        }
        let mut inner = self.nested();
        let expected = region.nodes().len() * 5 / 4;
        inner.shared.reserve(region.nodes().len());
        inner.ranges.reserve(expected);
        inner.graph.reserve(expected);
        let arguments = region.parameters.iter().map(|&parameter| inner.parameter_like(region, parameter));
        let arguments = arguments.collect::<Result<Values>>()?;
        inner.graph.results = inner.inline(region, &arguments)?.into_vec();
        let result = inner.finish();
        self.context.rewritten.borrow_mut().insert(key, result.clone());
        Ok(result)
    }

    /// Appends a parameter, and returns what stands for it.
    pub fn parameter(&mut self, shape: ArrayShape) -> Result<ValueId> {
        self.ranges.push(Range::of(shape.element));
        let parameter = self.graph.add_parameter(shape, &self.origin)?;
        self.constant_if_empty(parameter)
    }

    pub fn parameter_like(&mut self, source: &Graph, parameter: ValueId) -> Result<ValueId> {
        self.origin.clone_from(&source.producer(parameter).origin);
        self.parameter(source.shape(parameter).clone())
    }

    /// Emits a region's nodes here, and returns its results.
    pub fn inline(&mut self, region: &Region, arguments: &[ValueId]) -> Result<Values> {
        let uses = LazyCell::new(|| count_uses(region));
        let copies = self.copy_with(region, arguments, |rewriter, node, operands| {
            let mut results = rewriter.copy(region, node, operands)?;
            // Only here is it known that nothing else reads the product, which would then be computed twice.
            if matches!(node.op, Op::Transpose(_))
                && matches!(region.producer(node.operands[0]).op, Op::Dot { .. })
                && uses[node.operands[0]] == 1
            {
                results[0] = rewriter.swap_product(results[0])?;
            }
            Ok(results)
        })?;
        Ok(copies.of(&region.results))
    }

    /// Applies a scalar formula to each element of arrays with these dimensions. Scalar arguments stretch.
    pub fn apply_formula(&mut self, formula: &Graph, arguments: &[ValueId], dimensions: &[usize]) -> Result<Copies> {
        let arguments = self.each(arguments, |rewriter, argument| rewriter.stretch(argument, dimensions))?;
        self.copy_with(formula, &arguments, |rewriter, node, operands| {
            let result = rewriter.emit_one(node.op.clone(), operands)?;
            Ok(smallvec![rewriter.stretch(result, dimensions)?])
        })
    }

    /// The results of [`Rewriter::apply_formula`].
    pub fn apply_region(&mut self, formula: &Graph, arguments: &[ValueId], dimensions: &[usize]) -> Result<Values> {
        Ok(self.apply_formula(formula, arguments, dimensions)?.of(&formula.results))
    }

    /// Lets `emit` stand in for each node of `source`, under that node's origin.
    fn copy_with(
        &mut self,
        source: &Graph,
        arguments: &[ValueId],
        mut emit: impl FnMut(&mut Self, &Node, &[ValueId]) -> Result<Values>,
    ) -> Result<Copies> {
        self.context.count_copy(source).map_err(|error| error.at(&self.origin))?;
        let origin = std::mem::take(&mut self.origin);
        let mut copies = Copies::for_graph(source);
        copies.set(&source.parameters, arguments);
        for node in operations(source) {
            self.origin.clone_from(&node.origin);
            let results = emit(self, node, &copies.of(&node.operands))?;
            copies.set(&node.results, &results);
        }
        self.origin = origin;
        Ok(copies)
    }

    /// Emits a node of `source`, on operands with the shapes of its own.
    pub fn copy(&mut self, source: &Graph, node: &Node, operands: &[ValueId]) -> Result<Values> {
        self.emit_inferred(node.op.clone(), operands, source.shapes(&node.results).cloned().collect())
    }

    /// Returns values equal to the results of `op`.
    pub fn emit(&mut self, op: Op, operands: &[ValueId]) -> Result<Values> {
        let shapes = self.graph.infer(&op, operands, &self.origin)?;
        self.emit_inferred(op, operands, shapes)
    }

    pub fn emit_one(&mut self, op: Op, operands: &[ValueId]) -> Result<ValueId> {
        Ok(self.emit(op, operands)?[0])
    }

    fn emit_inferred(&mut self, mut op: Op, operands: &[ValueId], shapes: Shapes) -> Result<Values> {
        if let Some(results) = self.without_empty_values(&op, operands, &shapes)? {
            return Ok(results);
        }
        if let Op::Call(function) = &op {
            return self.inline(function, operands);
        }
        for region in op.regions_mut() {
            *region = self.rewritten(region)?;
        }
        if self.must_stay(&op, operands, &shapes) {
            return self.append(op, operands, shapes);
        }
        if let Some(results) = self.decompose(&op, operands, &shapes)? {
            return Ok(results);
        }
        if let Some(result) = self.with_fuel(|rewriter| rewriter.simplify(&op, operands, &shapes))? {
            return Ok(smallvec![result]);
        }
        if let Some(results) = self.fold(&op, operands, &shapes)? {
            return Ok(results);
        }
        self.append(op, operands, shapes)
    }

    fn with_fuel(&mut self, rule: impl FnOnce(&mut Self) -> Result<Option<ValueId>>) -> Result<Option<ValueId>> {
        if self.depth == 0 {
            self.fuel = FUEL;
        } else if self.depth == MAX_DEPTH || self.fuel == 0 {
            return Ok(None);
        }
        (self.depth, self.fuel) = (self.depth + 1, self.fuel - 1);
        let result = rule(self);
        self.depth -= 1;
        result
    }

    /// Appends an op as it is, unless an equal pure one is there already.
    pub fn append(&mut self, op: Op, operands: &[ValueId], shapes: Shapes) -> Result<Values> {
        self.context.growth.borrow_mut().add_ops(1).map_err(|error| error.at(&self.origin))?;
        let mut results = self.find_shared(&op, operands).unwrap_or_else(|| {
            for (number, shape) in shapes.iter().enumerate() {
                self.ranges.push(self.infer_range(&op, operands, number, shape));
            }
            self.graph.push_inferred(op, operands, shapes, &self.origin)
        });
        for result in &mut results {
            *result = self.constant_if_empty(*result)?;
        }
        Ok(results)
    }

    /// The results of an earlier node that is equal to this one. If there is none, the next node must be this one.
    fn find_shared(&mut self, op: &Op, operands: &[ValueId]) -> Option<Values> {
        if op.has_effects() {
            return None;
        }
        let next = NodeId::new(self.graph.nodes().len());
        let first = *self.shared.entry(FxBuildHasher.hash_one((op, operands))).or_insert(next);
        let node = (first != next).then(|| self.graph.node(first))?;
        (node.op == *op && node.operands[..] == *operands).then(|| node.results.clone())
    }
}
