//! Exposes every value of a program, inside calls, loops and branches too, by passing it through a host call.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use crate::error::{Error, ErrorKind, Result};
use crate::facade::CompileOptions;
use crate::interpreter::{self, Host};
use crate::ir::{Constant, Effect, Graph, Node, NodeId, Op, Region, ValueId, Values};
use crate::runtime::Effects;
use crate::tensor::Tensor;

/// The host function that follows each op. It takes the op's number and results, and gives results to go on with.
pub const PROBE: &str = "tensorlift.probe";

/// A graph with a probe after each op, in two forms.
pub struct Probed {
    pub for_jit: Region,
    /// Its probes also take the op's operands, last.
    for_interpreter: Region,
    /// The ops, by number.
    nodes: Vec<Node>,
}

impl Probed {
    pub fn new(graph: &Region) -> Result<Self> {
        let prober = |with_operands| Prober { with_operands, nodes: Vec::new(), done: FxHashMap::default() };
        let mut for_jit = prober(false);
        Ok(Self { for_jit: for_jit.probe(graph)?, for_interpreter: prober(true).probe(graph)?, nodes: for_jit.nodes })
    }
}

struct Prober {
    with_operands: bool,
    nodes: Vec<Node>,
    /// Regions are shared, so following every reference could take exponential time.
    done: FxHashMap<*const Graph, Region>,
}

impl Prober {
    fn probe(&mut self, region: &Region) -> Result<Region> {
        let key = std::ptr::from_ref::<Graph>(region);
        if let Some(done) = self.done.get(&key) {
            return Ok(done.clone());
        }
        let graph = copy(region, |_, node, graph, operands| {
            let mut op = node.op.clone();
            if is_control_flow(&op) {
                for inner in op.regions_mut() {
                    *inner = self.probe(inner)?;
                }
            }
            let results = graph.push(op, operands, &node.origin)?;
            let number = Op::Constant(Constant(Tensor::scalar(self.nodes.len() as u64)));
            self.nodes.push(node.clone());
            let mut arguments = graph.push(number, &[], &node.origin)?;
            arguments.extend_from_slice(&results);
            arguments.extend_from_slice(if self.with_operands { operands } else { &[] });
            let call = Effect::HostCall { name: PROBE.into(), results: graph.shapes(&results).cloned().collect() };
            graph.push(Op::Effect(call), &arguments, &node.origin).map(Some)
        })?;
        Ok(self.done.entry(key).or_insert(Region::new(graph)).clone())
    }
}

/// Whether an op's regions run in a promised order. Those of other ops run for each element, and cannot hold probes.
pub fn is_control_flow(op: &Op) -> bool {
    matches!(op, Op::While { .. } | Op::Case(_) | Op::Call(_))
}

/// A graph with the same parameters, and what `emit` makes of each other node, given its operands in the new graph.
/// If `emit` drops a node, it must drop the node's users and set the graph's results.
pub fn copy(
    source: &Graph,
    mut emit: impl FnMut(NodeId, &Node, &mut Graph, &[ValueId]) -> Result<Option<Values>>,
) -> Result<Graph> {
    let mut graph = Graph::default();
    let mut copies = vec![ValueId::new(0); source.value_count()];
    for (id, node) in source.nodes() {
        let operands: Values = node.operands.iter().map(|operand| copies[operand.index()]).collect();
        let results = match node.op {
            Op::Parameter(_) => graph.push(node.op.clone(), &[], &node.origin)?,
            _ => emit(id, node, &mut graph, &operands)?.unwrap_or_default(),
        };
        node.results.iter().zip(results).for_each(|(value, copy)| copies[value.index()] = copy);
    }
    graph.parameters = source.parameters.iter().map(|value| copies[value.index()]).collect();
    graph.results = source.results.iter().map(|value| copies[value.index()]).collect();
    Ok(graph)
}

/// An op that the interpreter has just run.
pub struct Step<'a> {
    /// As the probe takes it.
    pub number: &'a Tensor,
    pub node: &'a Node,
    pub operands: &'a [Tensor],
    pub results: &'a [Tensor],
}

/// One run of the interpreter, with the effects of a new executable's first run.
pub struct Run {
    effects: Effects,
    iterations: u64,
    iteration_limit: u64,
}

impl Run {
    pub fn new(options: &CompileOptions, iteration_limit: u64) -> Self {
        Self { effects: Effects::new(options.host_functions.clone(), options.seed), iterations: 0, iteration_limit }
    }

    pub fn plain(&mut self, graph: &Graph, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        interpreter::run(graph, inputs, self)
    }

    /// Goes on from each op with the results that `review` gives.
    pub fn reviewed(
        self,
        probed: &Probed,
        inputs: &[Tensor],
        review: impl FnMut(Step<'_>) -> Result<Vec<Tensor>>,
    ) -> Result<Vec<Tensor>> {
        interpreter::run(&probed.for_interpreter, inputs, &mut Reviewer { run: self, nodes: &probed.nodes, review })
    }

    /// Far more iterations than this run has taken.
    pub fn generous_limit(&self) -> u64 {
        10 * self.iterations + 10_000
    }
}

impl Host for Run {
    fn effect(&mut self, effect: &Effect, operands: &[Tensor]) -> Result<Vec<Tensor>> {
        self.effects.carry_out(effect, operands, 0)
    }

    fn poll(&mut self) -> Result<()> {
        self.iterations += 1;
        if self.iterations > self.iteration_limit {
            let message = format!("loops have not ended after {} iterations", self.iteration_limit);
            return Err(Error::new(ErrorKind::ResourceExhausted, message));
        }
        Ok(())
    }
}

struct Reviewer<'a, F> {
    run: Run,
    nodes: &'a [Node],
    review: F,
}

impl<F: FnMut(Step<'_>) -> Result<Vec<Tensor>>> Host for Reviewer<'_, F> {
    fn effect(&mut self, effect: &Effect, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        if !matches!(effect, Effect::HostCall { name, .. } if &**name == PROBE) {
            return self.run.effect(effect, arguments);
        }
        let number = &arguments[0];
        let node = &self.nodes[number.bits_at(0) as usize];
        let (results, operands) = arguments[1..].split_at(node.results.len());
        (self.review)(Step { number, node, operands, results })
    }

    fn poll(&mut self) -> Result<()> {
        self.run.poll()
    }
}
