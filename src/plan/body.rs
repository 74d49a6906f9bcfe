//! Plans one graph: a stage for each value that gets a buffer, then fusion, then an order.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::expr::{BufferId, FUNCTION_COST, Place};
use super::fuse::{self, Stage};
use super::nest::{Nest, Role};
use super::stages::{self, Bindings, Form};
use super::steps::{Buffers, Home, Step, Takeover, Work, distinct, is_small, is_small_box};
use super::{Options, axes, histogram, materialize, order, products, routines, tile};
use crate::error::{Error, Result};
use crate::ir::{Constant, Graph, NodeId, Op, ValueId};
use crate::limits;
use crate::origin::Origin;
use crate::tensor::{ElementType, Tensor};

/// About what the plan, the kernels and the code take for each op, and for the step that fills each buffer.
const BYTES_PER_OP: usize = 384;
const BYTES_PER_BUFFER: usize = 8192;

pub struct Planner {
    pub options: Options,
    pub buffers: Buffers,
    pub constants: Vec<Tensor>,
    constant_buffers: FxHashMap<Constant, BufferId>,
    /// For each loop being planned: the first buffer that may change in it, and the repacking lifted out of it.
    pub loops: Vec<(BufferId, Vec<Nest>)>,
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
        }
    }

    /// Plans `graph` on the given buffers. It may overwrite only the `donated` ones.
    pub fn body(&mut self, graph: &Graph, parameters: &[BufferId], donated: &[BufferId]) -> Result<Body> {
        let stored = materialize::materialized(graph);
        let (ops, buffers) = (graph.nodes().len(), self.buffers.0.len() + stored.values().filter(|&&is| is).count());
        limits::check_memory(ops * BYTES_PER_OP + buffers * BYTES_PER_BUFFER, "compile the program")?;
        let mut is_used = SecondaryMap::<ValueId, bool>::with_capacity(graph.value_count());
        graph
            .nodes()
            .flat_map(|(_, node)| &node.operands)
            .chain(&graph.results)
            .for_each(|&value| is_used[value] = true);
        let mut bindings = Bindings::with_capacity(graph.value_count());
        graph.parameters.iter().zip(parameters).for_each(|(&value, &buffer)| bindings[value] = buffer.into());

        let mut stages = Vec::new();
        for (id, node) in graph.nodes() {
            match (&node.op, stages::form(graph, node)) {
                (Op::Constant(constant), _) if constant.0.shape().element_count() != 1 => {
                    bindings[node.results[0]] = self.constant(constant).into();
                }
                (Op::Barrier | Op::Reinterpret(_), _) => {
                    bindings[node.results[0]] = self.buffer_of(graph, &bindings, node.operands[0]).into();
                }
                (_, Form::Opaque) => {
                    let (step, results) = self.opaque(graph, &bindings, id, &mut stages)?;
                    node.results.iter().zip(results).for_each(|(&value, buffer)| bindings[value] = buffer.into());
                    stages.push(Stage::Step(step));
                }
                (_, Form::Expression | Form::Nest) if stored[id] => {
                    node.results
                        .iter()
                        .for_each(|&value| bindings[value] = self.buffers.add(graph.shape(value).clone()).into());
                    let nest = stages::nest_for(graph, &bindings, id, |value| is_used[value]);
                    self.add_nest(graph, &bindings, id, nest, &mut stages)?;
                }
                _ => {}
            }
        }
        let results: Vec<_> = graph.results.iter().map(|&value| self.buffer_of(graph, &bindings, value)).collect();
        let steps = fuse::fuse(stages, &results, &mut self.buffers, &self.options);
        let steps = order::in_place_order(steps, &results, donated, self);
        let origins = graph.results.iter().map(|&value| graph.producer(value).origin.clone()).collect();
        Ok(Body { steps, results, origins })
    }

    fn add_nest(
        &mut self,
        graph: &Graph,
        bindings: &Bindings,
        id: NodeId,
        nest: Nest,
        stages: &mut Vec<Stage>,
    ) -> Result<()> {
        let node = graph.node(id);
        let in_place =
            matches!(node.op, Op::DynamicUpdateSlice | Op::Scatter { .. }) && stages::form(graph, node) == Form::Nest;
        if let Op::Scatter { update, .. } = &node.op
            && let array = self.buffer_of(graph, bindings, node.operands[0])
            && let Some(shared_out) = histogram::in_copies(&nest, update, array, &mut self.buffers, &self.options)
        {
            stages.extend(shared_out);
        } else if in_place {
            let mut steps = self.steps_for(nest);
            let pairs = node.operands.iter().zip(&node.results);
            steps[0].takeovers = pairs
                .map(|(&from, &to)| Takeover {
                    from: self.buffer_of(graph, bindings, from),
                    to: self.buffer_of(graph, bindings, to),
                })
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
            for copy in self.repack(&mut nest)? {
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
    fn steps_for(&mut self, nest: Nest) -> Vec<Step> {
        if is_unrollable(&nest) {
            return vec![Step::of_nests(Work::Unrolled(nest), |_| false)];
        }
        tile::steps_for(nest, &mut self.buffers, &self.options)
    }

    /// The step for an op that is no nest, and the buffers of its results.
    fn opaque(
        &mut self,
        graph: &Graph,
        bindings: &Bindings,
        id: NodeId,
        stages: &mut Vec<Stage>,
    ) -> Result<(Step, Vec<BufferId>)> {
        let node = graph.node(id);
        let operands: Vec<_> = node.operands.iter().map(|&value| self.buffer_of(graph, bindings, value)).collect();
        let step = match &node.op {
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
        };
        let results = step.writes.clone();
        Ok((step, results))
    }

    fn buffer_of(&mut self, graph: &Graph, bindings: &Bindings, value: ValueId) -> BufferId {
        let holder = stages::same_bytes(graph, value);
        match &graph.producer(holder).op {
            Op::Constant(constant) => self.constant(constant),
            _ => bindings[holder].expect("a value that must be in memory has a buffer"),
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

/// Whether straight-line scalar code is better than a kernel: few points, and little to do at each.
fn is_unrollable(nest: &Nest) -> bool {
    let has_function = || nest.exprs.iter().any(|(_, expr)| expr.cost() >= FUNCTION_COST);
    nest.folds.is_empty()
        && is_small_box(nest.axes.iter().map(|axis| axis.extent as usize))
        && (nest.points() <= 2.0 || !has_function() && nest.points() * nest.cost() <= 2048.0)
}
