//! Reverse mode: transposes a graph that forward mode made.
//!
//! Its varied values are tangents, which only linear ops touch; the others are *known*. The known nodes are copied in
//! order. The linear ones are then visited from the last, and each adds its share to the cotangents of its operands.
//!
//! A cotangent may be the sum of any number of shares, so that of a half-precision value is an `f32`. It is rounded
//! once, where it leaves the function that is differentiated.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::activity::{Activity, Roles};
use super::shorthand::at;
use super::split::{Pullback, split};
use crate::error::{Error, Result};
use crate::ir::{Graph, Node, NodeId, Op, SliceAxis, ValueId, Values};
use crate::passes::{Copies, Rewriter};
use crate::tensor::ArrayShape;

/// How the graph that is transposed meets its caller.
pub struct Boundary {
    pub parameters: Roles,
    pub results: Roles,
    /// The linear parameters whose cotangents are added to a sum that the caller gives.
    pub accumulated: Vec<usize>,
    /// How many of the first known parameters are a loop's carries, which are gone when the backward half runs.
    pub changing: usize,
    /// Whether the caller is the user, whose cotangents have the types of their values.
    pub is_outermost: bool,
}

/// The backward half takes a cotangent for each linear result and then the sums so far, and gives a cotangent for each
/// linear parameter.
pub fn transpose(outer: &Rewriter, graph: &Graph, activity: Activity, boundary: &Boundary) -> Result<Pullback> {
    let Boundary { parameters, results, accumulated, changing, is_outermost } = boundary;
    let (known, outputs) = (at(&graph.parameters, &parameters.known), at(&graph.results, &results.linear));
    let accumulated = at(&graph.parameters, accumulated);
    let outside =
        |&value: &ValueId| if *is_outermost { graph.shape(value).clone() } else { cotangent_shape(graph, value) };
    let shapes = graph.shapes(&known).cloned().chain(outputs.iter().chain(&accumulated).map(outside));
    let whole = outer.region(shapes, |rewriter, arguments| {
        let (cotangents, sums) = arguments[known.len()..].split_at(outputs.len());
        let (copies, slices) = (Copies::for_graph(graph), FxHashMap::default());
        let mut this = Backward { rewriter, graph, activity, known: copies, sums: SecondaryMap::new(), slices };
        this.known.set(&known, arguments);
        let mut returns = this.copy_known()?;
        accumulated.iter().zip(sums).for_each(|(&parameter, &sum)| this.sums[parameter] = Some(sum));
        outputs.iter().zip(cotangents).try_for_each(|(&output, &cotangent)| this.add(output, cotangent))?;
        for (id, node) in graph.nodes().rev() {
            this.rewriter.origin.clone_from(&node.origin);
            match returns.remove(&id) {
                Some(way_back) => way_back(&mut this)?,
                None => this.transpose_node(node)?,
            }
        }
        let mut given = this.known.of(&at(&graph.results, &results.known));
        for parameter in at(&graph.parameters, &parameters.linear) {
            let cotangent = this.take_dense(parameter)?;
            given.push(this.rewriter.convert(cotangent, outside(&parameter).element)?);
        }
        Ok(given)
    })?;
    split(outer, &whole, *changing..known.len(), results.known.len())
}

pub fn cotangent_shape(graph: &Graph, value: ValueId) -> ArrayShape {
    let shape = graph.shape(value);
    shape.with_element(shape.element.accumulator())
}

/// What a loop or a branch does in the backward sweep.
pub type WayBack<'a> = Box<dyn FnOnce(&mut Backward) -> Result<()> + 'a>;

/// A part of an array, and its cotangent.
pub type Piece = (Vec<SliceAxis>, ValueId);

/// The tables are by the values of `graph`, and hold values of `rewriter`.
pub struct Backward<'r, 'a> {
    pub rewriter: &'r mut Rewriter,
    pub graph: &'a Graph,
    pub activity: Activity<'a>,
    pub known: Copies,
    sums: SecondaryMap<ValueId, Option<ValueId>>,
    /// What is still to be added to the sums. Slices that tile an array are better joined than each padded.
    pub slices: FxHashMap<ValueId, Vec<Piece>>,
}

impl<'a> Backward<'_, 'a> {
    fn copy_known(&mut self) -> Result<FxHashMap<NodeId, WayBack<'a>>> {
        let (graph, mut returns) = (self.graph, FxHashMap::default());
        for (id, node) in graph.nodes() {
            self.rewriter.origin.clone_from(&node.origin);
            let is_known = !node.operands.iter().any(|&operand| self.is_linear(operand));
            match &node.op {
                Op::Parameter(_) => {}
                _ if is_known => {
                    let results = self.rewriter.copy(graph, node, &self.known.of(&node.operands))?;
                    self.known.set(&node.results, &results);
                }
                Op::While { condition, body } => _ = returns.insert(id, self.while_loop(id, condition, body)?),
                Op::Case(branches) => _ = returns.insert(id, self.case(id, branches)?),
                _ => {}
            }
        }
        Ok(returns)
    }

    fn transpose_node(&mut self, node: &Node) -> Result<()> {
        // Of the linear ops only pooling has two results, and its tangent is the last.
        let (Some(&result), Some(&operand)) = (node.results.last(), node.operands.first()) else { return Ok(()) };
        let Some(cotangent) = self.take(result)? else { return Ok(()) };
        let operands = &node.operands[..];
        match &node.op {
            Op::Elementwise(op) => self.elementwise(*op, operands, cotangent),
            Op::Barrier | Op::Reverse(_) => {
                self.give(operand, |rewriter| rewriter.emit_one(node.op.clone(), &[cotangent]))
            }
            Op::Broadcast { axes, .. } => self.broadcast(operand, axes, cotangent),
            Op::Reshape(_) => self.reshape(operand, cotangent),
            Op::Transpose(permutation) => self.give(operand, |rewriter| rewriter.untranspose(cotangent, permutation)),
            Op::Slice(ranges) => self.slice(operand, ranges, cotangent),
            Op::Concatenate { axis } => self.concatenate(operands, *axis, cotangent),
            Op::Pad(padding) => self.pad(operands, padding, cotangent),
            Op::DynamicSlice(_) => self.dynamic_slice(operands, cotangent),
            Op::DynamicUpdateSlice => self.dynamic_update_slice(operands, cotangent),
            Op::Gather { axes, slice_sizes } => self.gather(operands, axes, slice_sizes, cotangent),
            Op::Scatter { axes, update } => self.scatter(operands, axes, update, cotangent),
            Op::Reduce { axes, .. } => self.sum(operand, axes, cotangent),
            Op::ReduceWindow { window, reducer } if node.results.len() == 2 => {
                self.pool(operands, window, reducer, cotangent)
            }
            Op::ReduceWindow { window, .. } => self.window_sum(operand, window, cotangent),
            Op::Scan { axis, reverse, .. } => self.running_sum(operand, *axis, *reverse, cotangent),
            Op::Dot { axes, .. } => self.dot(operands, axes, cotangent),
            Op::Convolution(convolution) => self.convolution(operands, convolution, cotangent),
            Op::Linalg(op) => self.triangular_solve(*op, operands, cotangent),
            Op::Effect(effect) => self.collective(effect, operand, cotangent),

            Op::Parameter(_)
            | Op::Constant(_)
            | Op::Iota { .. }
            | Op::Reinterpret(_)
            | Op::SelectAndScatter { .. }
            | Op::Map { .. }
            | Op::Sort { .. }
            | Op::ArgSort
            | Op::TopK { .. }
            | Op::Fft { .. }
            | Op::RandomBits { .. }
            | Op::While { .. }
            | Op::Case(_)
            | Op::Call(_) => Err(not_linear(node.op.name())),
        }
    }

    pub fn is_linear(&self, value: ValueId) -> bool {
        self.activity.is_varied(value)
    }

    /// Adds to a value's cotangent. A known operand of a linear op is a zero or a factor, and has none.
    pub fn give(&mut self, value: ValueId, share: impl FnOnce(&mut Rewriter) -> Result<ValueId>) -> Result<()> {
        if self.activity.is_active(value) {
            let share = share(self.rewriter)?;
            let share = self.rewriter.convert(share, self.graph.shape(value).element.accumulator())?;
            self.sums[value] = Some(self.rewriter.add_to(self.sums[value], share)?);
        }
        Ok(())
    }

    pub fn add(&mut self, value: ValueId, cotangent: ValueId) -> Result<()> {
        self.give(value, |_| Ok(cotangent))
    }

    pub fn add_all(&mut self, values: &[ValueId], cotangents: &[ValueId]) -> Result<()> {
        values.iter().zip(cotangents).try_for_each(|(&value, &cotangent)| self.add(value, cotangent))
    }

    /// Removes a value's cotangent, as far as it has been summed.
    pub fn take(&mut self, value: ValueId) -> Result<Option<ValueId>> {
        let sum = self.sums[value].take();
        match self.slices.remove(&value) {
            Some(pieces) => self.rewriter.add_pieces(sum, self.graph.shape(value), pieces),
            None => Ok(sum),
        }
    }

    /// [`Self::take`] as an array, even if it is zero.
    pub fn take_dense(&mut self, value: ValueId) -> Result<ValueId> {
        self.take(value)?.map_or_else(|| self.rewriter.filled(&cotangent_shape(self.graph, value), 0), Ok)
    }

    pub fn take_all(&mut self, values: &[ValueId]) -> Result<Values> {
        values.iter().map(|&value| self.take_dense(value)).collect()
    }
}

pub fn not_linear(name: &str) -> Error {
    Error::internal(format!("{name} is applied to a tangent, but is not linear"))
}
