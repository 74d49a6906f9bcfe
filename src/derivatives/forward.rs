//! Forward mode: copies a graph, and beside each active value computes its tangent.

use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};

use super::activity::{Activity, Analysis};
use crate::error::{Error, Result};
use crate::ir::{Graph, Node, NodeId, Op, ValueId, Values, data_movement};
use crate::passes::{Copies, Rewriter, Shapes};

pub type Tangents = SmallVec<[Option<ValueId>; 4]>;

/// Values, and the tangent of each.
pub struct Duals {
    pub values: Values,
    pub tangents: Tangents,
}

impl Duals {
    /// Values of which those at `positions` have these tangents.
    pub fn scattered(values: &[ValueId], positions: impl IntoIterator<Item = usize>, tangents: &[ValueId]) -> Self {
        let mut duals = Self { values: values.into(), tangents: smallvec![None; values.len()] };
        positions.into_iter().zip(tangents).for_each(|(position, &tangent)| duals.tangents[position] = Some(tangent));
        duals
    }

    /// The tangent at a position as an array, even if it is zero.
    pub fn dense(&self, rewriter: &mut Rewriter, position: usize) -> Result<ValueId> {
        self.tangents[position].map_or_else(|| rewriter.zeros_like(self.values[position]), Ok)
    }

    /// The values, then the tangents at `positions`.
    pub fn flatten(&self, rewriter: &mut Rewriter, positions: impl IntoIterator<Item = usize>) -> Result<Values> {
        let tangents = positions.into_iter().map(|position| self.dense(rewriter, position));
        self.values.iter().copied().map(Ok).chain(tangents).collect()
    }
}

/// Emits a graph and its tangents, and returns its results.
pub fn push_forward(rewriter: &mut Rewriter, graph: &Graph, activity: Activity, arguments: &Duals) -> Result<Duals> {
    let (mut copies, mut tangents) = (Copies::for_graph(graph), SecondaryMap::<ValueId, Option<ValueId>>::new());
    let set = |copies: &mut Copies, tangents: &mut SecondaryMap<_, _>, values: &[ValueId], duals: &Duals| {
        copies.set(values, &duals.values);
        for (&value, tangent) in values.iter().zip(&duals.tangents) {
            tangents[value] = tangent.filter(|_| activity.is_active(value));
        }
    };
    let get = |copies: &Copies, tangents: &SecondaryMap<_, _>, values: &[ValueId]| Duals {
        values: copies.of(values),
        tangents: values.iter().map(|&value| tangents[value]).collect(),
    };
    set(&mut copies, &mut tangents, &graph.parameters, arguments);
    let origin = rewriter.origin.clone();
    for (id, node) in graph.nodes().filter(|(_, node)| !matches!(node.op, Op::Parameter(_))) {
        rewriter.origin.clone_from(&node.origin);
        let operands = get(&copies, &tangents, &node.operands);
        let has_tangents = node.op.has_effects() || operands.tangents.iter().any(Option::is_some);
        if has_tangents && node.results.iter().any(|&result| activity.is_active(result)) {
            let mut step = Forward { rewriter, graph, activity, id, node, operands };
            let results = step.apply_rule().map_err(|error| error.at(&node.origin))?;
            set(&mut copies, &mut tangents, &node.results, &results);
        } else {
            copies.set(&node.results, &rewriter.copy(graph, node, &operands.values)?);
        }
    }
    rewriter.origin = origin;
    Ok(get(&copies, &tangents, &graph.results))
}

/// One node with an active result. Its operands, and all that a rule makes, are values of `rewriter`.
pub struct Forward<'a> {
    pub rewriter: &'a mut Rewriter,
    pub graph: &'a Graph,
    pub activity: Activity<'a>,
    pub id: NodeId,
    pub node: &'a Node,
    pub operands: Duals,
}

impl Forward<'_> {
    fn apply_rule(&mut self) -> Result<Duals> {
        let node = self.node;
        let mut values = node.operands.iter().chain(&node.results);
        let is_complex = |&value: &ValueId| self.graph.shape(value).element.is_complex();
        match &node.op {
            Op::While { condition, body } => self.while_loop(condition, body),
            Op::Case(branches) => self.case(branches),
            Op::Barrier => self.barrier(),
            _ if values.any(is_complex) => Err(self.refusal("has no derivative rule for complex numbers")),

            Op::Elementwise(op) => self.elementwise(*op),
            data_movement!() => self.linear(),
            Op::Scatter { axes, update } => self.scatter(axes, update),
            Op::TopK { .. } => self.top_k(),
            Op::Reduce { axes, reducer } => self.reduce(axes, reducer),
            Op::ReduceWindow { window, reducer } => self.reduce_window(window, reducer),
            Op::Scan { axis, reverse, reducer } => self.scan(*axis, *reverse, reducer),
            Op::SelectAndScatter { .. } | Op::Map { .. } | Op::Sort { .. } => self.decomposed(),
            Op::Dot { .. } | Op::Convolution(_) => self.bilinear(),
            Op::Linalg(op) => self.linalg(*op),
            Op::Effect(effect) => self.effect(effect),

            // Calls are inlined, and the others have no real operand that is active beside a real result.
            Op::Parameter(_)
            | Op::Constant(_)
            | Op::Iota { .. }
            | Op::Reinterpret(_)
            | Op::ArgSort
            | Op::Fft { .. }
            | Op::RandomBits { .. }
            | Op::Call(_) => Err(Error::internal(format!("{} is active", node.op.name()))),
        }
    }

    pub fn refusal(&self, reason: &str) -> Error {
        let name = self.node.op.name();
        Error::unsupported(format!("{name}: {reason}; `stop_gradient` makes a value count as a constant"))
    }

    /// Emits the op itself.
    pub fn primal(&mut self) -> Result<Values> {
        self.rewriter.copy(self.graph, self.node, &self.operands.values)
    }

    /// Emits the op, whose first result has the tangent that `rule` makes of the results.
    pub fn with_tangent(&mut self, rule: impl FnOnce(&mut Self, &[ValueId]) -> Result<ValueId>) -> Result<Duals> {
        let results = self.primal()?;
        Ok(Duals::scattered(&results, [0], &[rule(self, &results)?]))
    }

    /// The rule of an op that is linear in its float operands together.
    pub fn linear(&mut self) -> Result<Duals> {
        self.with_tangent(|this, _| {
            let mut operands = this.operands.values.clone();
            for (position, operand) in operands.iter_mut().enumerate() {
                if this.rewriter.element(*operand).is_float() {
                    *operand = this.operands.dense(this.rewriter, position)?;
                }
            }
            Ok(this.rewriter.copy(this.graph, this.node, &operands)?[0])
        })
    }

    /// The sum of what `term` makes of the position and the tangent of each operand that has one.
    pub fn sum_over_operands(
        &mut self,
        mut term: impl FnMut(&mut Self, usize, ValueId) -> Result<ValueId>,
    ) -> Result<ValueId> {
        let mut sum = None;
        for (position, tangent) in self.operands.tangents.clone().into_iter().enumerate() {
            let Some(tangent) = tangent else { continue };
            let term = term(self, position, tangent)?;
            sum = Some(self.rewriter.add_to(sum, term)?);
        }
        sum.ok_or_else(|| Error::internal(format!("{} has no tangent", self.node.op.name())))
    }

    /// Differentiates the simpler ops that the passes turn this one into.
    pub fn decomposed(&mut self) -> Result<Duals> {
        let op = &self.node.op;
        self.through(|rewriter, operands, shapes| match rewriter.decompose(op, operands, shapes)? {
            Some(results) => Ok(results),
            None => rewriter.serially(op, operands, shapes)?.ok_or_else(|| Error::internal("no decomposition")),
        })
    }

    /// Differentiates other ops with the same results, which `expand` emits given the operands and the results' shapes.
    pub fn through(
        &mut self,
        expand: impl FnOnce(&mut Rewriter, &[ValueId], &Shapes) -> Result<Values>,
    ) -> Result<Duals> {
        let (outer, Duals { values, tangents }) = (&*self.rewriter, &self.operands);
        let expansion = outer.region(outer.shapes(values), |inner, parameters| {
            // What an op becomes can depend on its constants.
            let visible = values.iter().zip(parameters).map(|(&value, &parameter)| match outer.source(value).0 {
                op @ (Op::Constant(_) | Op::Iota { .. }) => inner.emit_one(op.clone(), &[]),
                _ => Ok(parameter),
            });
            let operands = visible.collect::<Result<Values>>()?;
            expand(inner, &operands, &self.graph.shapes(&self.node.results).cloned().collect())
        })?;
        let inputs: Values = expansion.parameters.iter().zip(tangents).filter_map(|(&at, t)| t.and(Some(at))).collect();
        let outputs = self.activity.roles(&self.node.results).linear;
        let outputs: Values = outputs.into_iter().map(|position| expansion.results[position]).collect();
        push_forward(self.rewriter, &expansion, Analysis::of(&expansion, &inputs, &outputs).top(), &self.operands)
    }

    /// The tangents have a barrier of their own, so that no node is partly linear.
    fn barrier(&mut self) -> Result<Duals> {
        let mut results = Duals { values: self.primal()?, tangents: self.operands.tangents.clone() };
        for tangent in results.tangents.iter_mut().flatten() {
            *tangent = self.rewriter.emit_one(Op::Barrier, &[*tangent])?;
        }
        Ok(results)
    }
}
