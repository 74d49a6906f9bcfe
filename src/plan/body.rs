//! Plans one graph: a stage for each value that gets a buffer, then fusion, then an order.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::expr::{BufferId, FUNCTION_COST, Place};
use super::fuse::{self, Stage};
use super::holders::Holders;
use super::nest::{Nest, Role};
use super::repack::Repacked;
use super::stages::{self, Bindings, Form};
use super::steps::{Buffers, Home, Step, Takeover, Work, distinct, is_small, is_small_box};
use super::{Options, axes, histogram, materialize, order, products, routines, tile};
use crate::error::{Error, Result};
use crate::ir::{Constant, Graph, Node, Op, ValueId};
use crate::limits;
use crate::origin::Origin;
use crate::tensor::{ElementType, Tensor};

/// About what the plan, the kernels and the code take for each op, and for the step that fills each buffer.
const BYTES_PER_OP: usize = 384;
const BYTES_PER_BUFFER: usize = 8192;
/// Asking for memory takes two system calls, so it is done again only once the need has grown by this much.
const BYTES_PER_CHECK: usize = 4 << 20;

/// The most terms that one op may reduce in all. Its points then count in an `i64`, and its axes fit in a set.
const TERM_LIMIT: u128 = 1 << 60;

pub struct Planner {
    pub options: Options,
    pub buffers: Buffers,
    pub constants: Vec<Tensor>,
    constant_buffers: FxHashMap<Constant, BufferId>,
    /// For each loop being planned: the first buffer that may change in it, and the repacking lifted out of it.
    pub loops: Vec<(BufferId, Vec<Nest>)>,
    ops: usize,
    checked_bytes: usize,
}

/// A graph that is being planned.
struct Scope<'a> {
    graph: &'a Graph,
    holders: Holders,
    bindings: Bindings,
    repacked: Repacked,
}

pub struct Body {
    pub steps: Vec<Step>,
    pub results: Vec<BufferId>,
    /// What a copy of each result is blamed on.
    origins: Vec<Origin>,
}

impl Planner {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            buffers: Buffers::default(),
            constants: Vec::new(),
            constant_buffers: FxHashMap::default(),
            loops: Vec::new(),
            ops: 0,
            checked_bytes: 0,
        }
    }

    /// Plans `graph` on the given buffers. It may overwrite only the `donated` ones.
    pub fn body(&mut self, graph: &Graph, parameters: &[BufferId], donated: &[BufferId]) -> Result<Body> {
        let holders = Holders::new(graph);
        let stored = materialize::materialized(graph, &holders);
        self.check_memory(graph.nodes().len(), stored.values().filter(|&&is_stored| is_stored).count())?;
        let mut is_used = SecondaryMap::<ValueId, bool>::with_capacity(graph.value_count());
        graph
            .nodes()
            .flat_map(|(_, node)| &node.operands)
            .chain(&graph.results)
            .for_each(|&value| is_used[value] = true);
        let bindings = Bindings::with_capacity(graph.value_count());
        let mut scope = Scope { graph, holders, bindings, repacked: Repacked::default() };
        scope.bind(&graph.parameters, parameters.iter().copied());

        let mut stages = Vec::new();
        for (id, node) in graph.nodes() {
            match (&node.op, stages::form(graph, node)) {
                // A single element goes into the code.
                (Op::Constant(constant), _) if constant.0.shape().element_count() != 1 => {
                    scope.bind(&node.results, [self.constant(constant)]);
                }
                (Op::Barrier | Op::Reinterpret(_), _) => {
                    scope.bind(&node.results, [self.buffer_of(&scope, node.operands[0])]);
                }
                (_, Form::Opaque) => {
                    let step = self.opaque(&scope, node, &mut stages)?;
                    scope.bind(&node.results, step.writes.iter().copied());
                    stages.push(Stage::Step(step));
                }
                (_, Form::Expression | Form::Nest) if stored[id] => {
                    check_terms(graph, node)?;
                    scope.bind(&node.results, graph.shapes(&node.results).map(|shape| self.buffers.add(shape.clone())));
                    let nest = stages::nest_for(graph, &scope.bindings, node, is_used[node.results[0]]);
                    self.add_nest(&mut scope, node, nest, &mut stages)?;
                }
                _ => {}
            }
        }
        let results: Vec<_> = graph.results.iter().map(|&value| self.buffer_of(&scope, value)).collect();
        let steps = fuse::fuse(stages, &results, &mut self.buffers, &self.options);
        let mut steps = order::in_place_order(steps, &results, donated, self);
        steps.shrink_to_fit();
        let origins = graph.results.iter().map(|&value| graph.producer(value).origin.clone()).collect();
        Ok(Body { steps, results, origins })
    }

    /// Fails unless there is memory for the plan so far, and for this many more ops and buffers.
    fn check_memory(&mut self, ops: usize, buffers: usize) -> Result<()> {
        self.ops += ops;
        let bytes = self.ops * BYTES_PER_OP + (self.buffers.0.len() + buffers) * BYTES_PER_BUFFER;
        if bytes < self.checked_bytes + BYTES_PER_CHECK {
            return Ok(());
        }
        self.checked_bytes = bytes;
        limits::check_memory(bytes, "compile the program")
    }

    fn add_nest(&mut self, scope: &mut Scope, node: &Node, nest: Nest, stages: &mut Vec<Stage>) -> Result<()> {
        let graph = scope.graph;
        let in_place =
            matches!(node.op, Op::DynamicUpdateSlice | Op::Scatter { .. }) && stages::form(graph, node) == Form::Nest;
        if let Op::Scatter { update, .. } = &node.op
            && let array = self.buffer_of(scope, node.operands[0])
            && let Some(shared_out) = histogram::in_copies(&nest, update, array, &mut self.buffers, &self.options)
        {
            stages.extend(shared_out);
        } else if in_place {
            let mut steps = self.steps_for(nest);
            let pairs = node.operands.iter().zip(&node.results);
            steps[0].takeovers = pairs
                .map(|(&from, &to)| Takeover { from: self.buffer_of(scope, from), to: self.buffer_of(scope, to) })
                .collect();
            stages.extend(steps.into_iter().map(Stage::Step));
        } else if is_unrollable(&nest) {
            nest.writes().for_each(|place| {
                self.buffers[place.buffer].in_registers = is_small(&self.buffers[place.buffer].shape)
            });
            stages.extend(self.steps_for(nest).into_iter().map(Stage::Step));
        } else if let Some(call) = products::library_call(&nest, self.options.library_side())
            && !(self.options.has_wide_vectors()
                && nest.reads().any(|place| self.packable_constant(&nest, place).is_some()))
        {
            stages.push(Stage::Step(call));
        } else {
            let mut nest = axes::order_reduced(axes::split_divided(nest));
            let copies = self.repack(&mut nest, &mut scope.repacked)?;
            for copy in copies.into_iter().chain(self.widen(&mut nest, &mut scope.repacked)) {
                self.add_repacking(copy, stages);
            }
            stages.push(Stage::Nest(nest));
        }
        Ok(())
    }

    /// Adds a nest that repacks an operand: before the loop around it, if the operand does not change there.
    pub fn add_repacking(&mut self, nest: Nest, stages: &mut Vec<Stage>) {
        let is_older = |buffer, first| buffer < first || matches!(self.buffers[buffer].home, Some(Home::Constant(_)));
        match self.loops.last_mut() {
            Some((first, lifted)) if nest.reads().all(|place| is_older(place.buffer, *first)) => lifted.push(nest),
            _ => stages.push(Stage::Nest(nest)),
        }
    }

    /// The steps that run one nest by itself.
    fn steps_for(&mut self, mut nest: Nest) -> Vec<Step> {
        if is_unrollable(&nest) {
            nest.shrink_to_fit();
            return vec![Step::of_nests(Work::Unrolled(nest), |_| false)];
        }
        tile::steps_for(nest, &mut self.buffers, &self.options)
    }

    /// The step for an op that is no nest. It writes the op's results, in order.
    fn opaque(&mut self, scope: &Scope, node: &Node, stages: &mut Vec<Stage>) -> Result<Step> {
        let graph = scope.graph;
        let operands: Vec<_> = node.operands.iter().map(|&value| self.buffer_of(scope, value)).collect();
        Ok(match &node.op {
            Op::While { condition, body } => self.repeat(condition, body, &operands, stages)?,
            Op::Case(branches) => self.case(branches, &operands)?,
            op => {
                let writes: Vec<_> = graph.shapes(&node.results).map(|shape| self.buffers.add(shape.clone())).collect();
                let (shapes, origin): (Vec<_>, _) = (graph.shapes(&node.operands).collect(), node.origin.clone());
                let work = if let Op::Effect(effect) = op {
                    let operands = operands.iter().copied().zip(shapes.into_iter().cloned()).collect();
                    Work::Effect { effect: effect.clone(), operands, origin }
                } else {
                    let unsupported =
                        || Error::unsupported(format!("{} of {shapes:?} is not supported", op.name())).at(&origin);
                    let routine = routines::routine_for(op, &shapes).ok_or_else(unsupported)?;
                    let arguments = operands.iter().chain(&writes).map(|&buffer| (buffer, 0)).collect();
                    Work::Routine { routine, arguments, source: (op.name(), origin) }
                };
                Step { work, reads: distinct(operands), writes, takeovers: Vec::new() }
            }
        })
    }

    fn buffer_of(&mut self, scope: &Scope, value: ValueId) -> BufferId {
        let holder = scope.holders.of(value);
        match &scope.graph.producer(holder).op {
            Op::Constant(constant) => self.constant(constant),
            _ => scope.bindings[holder].expect("a value that must be in memory has a buffer"),
        }
    }

    pub fn constant(&mut self, constant: &Constant) -> BufferId {
        *self.constant_buffers.entry(constant.clone()).or_insert_with(|| {
            let buffer = self.buffers.add(constant.0.shape().clone());
            self.buffers[buffer].home = Some(Home::Constant(self.constants.len()));
            self.constants.push(constant.0.clone());
            buffer
        })
    }

    /// Appends the steps that copy a buffer into a new one in memory.
    pub fn copy(&mut self, from: BufferId, origin: &Origin, steps: &mut Vec<Step>) -> BufferId {
        let shape = self.buffers[from].shape.clone();
        let moves_words =
            !self.buffers[from].in_registers && shape.element.bytes() < 4 && shape.bytes().is_multiple_of(4);
        let element = if moves_words { ElementType::U32 } else { shape.element.real() };
        let mut nest = Nest { sources: vec![("copy", origin.clone())], ..Nest::default() };
        let offset = nest.add_axis(shape.bytes() / element.bytes(), Role::Free);
        let to = self.buffers.add(shape);
        let value = nest.exprs.load(Place { buffer: from, element, offset: offset.clone() });
        nest.stores.push((Place { buffer: to, element, offset }, value));
        steps.extend(self.steps_for(nest));
        to
    }

    /// Makes one of a body's results a copy of what it was.
    pub fn copy_result(&mut self, body: &mut Body, number: usize) {
        body.results[number] = self.copy(body.results[number], &body.origins[number], &mut body.steps);
    }
}

impl Scope<'_> {
    fn bind(&mut self, values: &[ValueId], buffers: impl IntoIterator<Item = BufferId>) {
        values.iter().zip(buffers).for_each(|(&value, buffer)| self.bindings[value] = buffer.into());
    }
}

fn check_terms(graph: &Graph, node: &Node) -> Result<()> {
    let terms = stages::terms(graph, node).unwrap_or(1) as u128 * graph.shape(node.results[0]).element_count() as u128;
    if terms > TERM_LIMIT {
        let message = format!("{}: has {terms} terms in all, but the limit is {TERM_LIMIT}", node.op.name());
        return Err(limits::exceeded(message).at(&node.origin));
    }
    Ok(())
}

/// Whether straight-line scalar code is better than a kernel: few points, and little to do at each.
fn is_unrollable(nest: &Nest) -> bool {
    let has_function = || nest.exprs.iter().any(|(_, expr)| expr.cost() >= FUNCTION_COST);
    nest.folds.is_empty()
        && is_small_box(nest.axes.iter().map(|axis| axis.extent as usize))
        && (nest.points() <= 2.0 || !has_function() && nest.unrolled_size() <= 2048.0)
}
