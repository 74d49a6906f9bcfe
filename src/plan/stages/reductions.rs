//! Ops whose every element reduces a box of terms: reductions, windows, scans, products and convolutions.

use super::{NestBuilder, reducers};
use crate::ir::{BinaryOp, Convolution, DotAxes, Graph, Node, Op, Window};
use crate::plan::expr::{Expr, ExprIds};
use crate::plan::index::Index;
use crate::plan::nest::{Combiner, Fold, Role};
use crate::tensor::Dimensions;

/// How many terms go into each element, for an op that reduces a box of them.
pub fn terms(graph: &Graph, node: &Node) -> Option<usize> {
    term_dimensions(graph, node).map(|dimensions| dimensions.iter().product())
}

fn term_dimensions(graph: &Graph, node: &Node) -> Option<Dimensions> {
    let sizes = |operand: usize, axes: &[usize]| -> Dimensions {
        axes.iter().map(|&axis| graph.shape(node.operands[operand]).dimensions[axis]).collect()
    };
    match &node.op {
        Op::Reduce { axes, .. } => Some(sizes(0, axes)),
        Op::ReduceWindow { window, .. } => Some(window.sizes.clone()),
        Op::Dot { axes, .. } => Some(sizes(0, &axes.lhs_contracting)),
        Op::Convolution(convolution) => {
            let axes = &convolution.axes;
            Some(sizes(1, &[&axes.kernel_spatial[..], &[axes.kernel_input_feature]].concat()))
        }
        _ => None,
    }
}

impl NestBuilder<'_> {
    /// The results at one index of an op with few terms.
    pub(super) fn unrolled_fold(&mut self, node: &Node, index: &[Index]) -> ExprIds {
        let dimensions = term_dimensions(self.graph, node).expect("the op reduces");
        let (combiner, mut values) = self.start(node, true);
        for position in 0..dimensions.iter().product::<usize>() {
            let terms = self.terms_at(node, index, &Index::from(position as i64).coordinates(&dimensions));
            let terms = self.accumulable(&combiner, &terms, &values);
            let exprs = &mut self.nest.exprs;
            values = match &combiner {
                Combiner::Commutative(op) => smallvec::smallvec![exprs.binary(*op, values[0], terms[0])],
                Combiner::Dot => {
                    smallvec::smallvec![
                        exprs.push(Expr::MulAdd([terms[0], terms[1], values[0]]), exprs.element(values[0]))
                    ]
                }
                Combiner::Pick(region) | Combiner::Ordered(region) => {
                    exprs.call(region, &[&values[..], &terms].concat())
                }
            };
        }
        let elements = self.graph.shapes(&node.results).map(|shape| shape.element);
        values.iter().zip(elements).map(|(&value, element)| self.nest.exprs.convert(value, element)).collect()
    }

    pub(super) fn fold(&mut self, node: &Node, first_is_used: bool) {
        let (index, at) = if let Op::Reduce { axes, .. } = &node.op {
            // In the operand's order, so that a nest which makes the operand can be the same one.
            let (mut index, mut at) = (Vec::new(), Vec::new());
            for (axis, &extent) in self.dimensions(node.operands[0]).iter().enumerate() {
                let (list, role) =
                    if axes.contains(&axis) { (&mut at, Role::Reduced) } else { (&mut index, Role::Free) };
                list.push(self.nest.add_axis(extent, role));
            }
            (index, at)
        } else {
            let dimensions = term_dimensions(self.graph, node).expect("the op reduces");
            (self.add_axes(self.dimensions(node.results[0]), Role::Free), self.add_axes(&dimensions, Role::Reduced))
        };
        let (combiner, initial) = self.start(node, first_is_used);
        let terms = self.terms_at(node, &index, &at);
        self.add_fold(node, combiner, initial, &terms, &index);
    }

    pub(super) fn scan(&mut self, node: &Node, axis: usize, reverse: bool) {
        let dimensions = self.dimensions(node.operands[0]);
        let role = |along| if along == axis { Role::Reduced } else { Role::Free };
        let mut index: Vec<_> =
            (0..dimensions.len()).map(|along| self.nest.add_axis(dimensions[along], role(along))).collect();
        if reverse {
            index[axis] = index[axis].clone() * -1 + (dimensions[axis] as i64 - 1);
        }
        let (combiner, initial) = self.start(node, true);
        let terms = self.elements(node, &index);
        self.add_fold(node, combiner, initial, &terms, &index);
    }

    fn add_fold(&mut self, node: &Node, combiner: Combiner, initial: ExprIds, terms: &ExprIds, index: &[Index]) {
        let terms = self.accumulable(&combiner, terms, &initial);
        let results = node.results.iter().map(|&result| self.place(result, index)).collect();
        self.nest.folds.push(Fold { combiner, initial, terms, results, running: matches!(node.op, Op::Scan { .. }) });
    }

    /// How an op combines its terms, and the values that it starts from, in the types that it accumulates in.
    fn start(&mut self, node: &Node, first_is_used: bool) -> (Combiner, ExprIds) {
        let Some(reducer) = node.op.regions().pop() else {
            let zero = self.nest.exprs.push(Expr::Constant(0), self.element_type(node.results[0]).accumulator());
            return (Combiner::Dot, smallvec::smallvec![zero]);
        };
        let mut initial: ExprIds =
            node.operands[node.results.len()..].iter().map(|&value| self.element(value, &[])).collect();
        let combiner = reducers::recognize(self.graph, node, reducer, first_is_used);
        if combiner == Combiner::Commutative(BinaryOp::Add) {
            let element = self.element_type(node.results[0]);
            // Zero has no bit set in any type, and lowering knows a sum that starts from it.
            initial[0] = match self.nest.exprs.get(initial[0]) {
                Expr::Constant(0) => self.nest.exprs.push(Expr::Constant(0), element.accumulator()),
                _ => self.nest.exprs.convert(initial[0], element.accumulator()),
            };
        }
        (combiner, initial)
    }

    /// The terms in the type of their accumulators.
    fn accumulable(&mut self, combiner: &Combiner, terms: &ExprIds, accumulators: &ExprIds) -> ExprIds {
        let exprs = &mut self.nest.exprs;
        let element = exprs.element(accumulators[0]);
        match combiner {
            Combiner::Commutative(_) | Combiner::Dot => {
                terms.iter().map(|&term| exprs.convert(term, element)).collect()
            }
            Combiner::Pick(_) | Combiner::Ordered(_) => terms.clone(),
        }
    }

    /// The term, or the two factors, at place `at` in the box of the result at `index`.
    fn terms_at(&mut self, node: &Node, index: &[Index], at: &[Index]) -> ExprIds {
        let rank = |operand: usize| self.dimensions(node.operands[operand]).len();
        let factors = match &node.op {
            Op::Reduce { axes, .. } => {
                return self.elements(node, &interleaved(rank(0), &[(axes, at)], &mut index.iter()));
            }
            Op::ReduceWindow { window, .. } => {
                let source: Vec<_> = (0..index.len()).map(|axis| slid(window, axis, &index[axis], &at[axis])).collect();
                return self.elements(node, &source);
            }
            Op::Dot { axes, .. } => dot_indices(axes, [rank(0), rank(1)], index, at),
            Op::Convolution(convolution) => self.convolution_indices(node, convolution, index, at),
            op => unreachable!("{} has no box of terms", op.name()),
        };
        let element = self.element_type(node.results[0]);
        let converted = node.operands.iter().zip(&factors).map(|(&operand, source)| {
            let factor = self.element(operand, source);
            self.nest.exprs.convert(factor, element)
        });
        converted.collect()
    }

    /// The element at `index` of each array that a node reduces.
    fn elements(&mut self, node: &Node, index: &[Index]) -> ExprIds {
        node.operands[..node.results.len()].iter().map(|&operand| self.element(operand, index)).collect()
    }

    fn convolution_indices(
        &self,
        node: &Node,
        convolution: &Convolution,
        index: &[Index],
        at: &[Index],
    ) -> [Vec<Index>; 2] {
        let Convolution { axes, window, feature_groups, batch_groups, .. } = convolution;
        let (input_sizes, result_sizes) = (self.dimensions(node.operands[0]), self.dimensions(node.results[0]));
        let (feature, input_feature) = (&index[axes.output_feature], &at[at.len() - 1]);
        let group_start = |groups: usize, axis: usize| {
            feature.divide((result_sizes[axes.output_feature] / groups) as i64).0 * (input_sizes[axis] / groups) as i64
        };
        let (mut input, mut kernel) = (index.to_vec(), index.to_vec());
        input[axes.input_batch] = group_start(*batch_groups, axes.input_batch).plus(&index[axes.output_batch], 1);
        input[axes.input_feature] = group_start(*feature_groups, axes.input_feature).plus(input_feature, 1);
        kernel[axes.kernel_output_feature] = feature.clone();
        kernel[axes.kernel_input_feature] = input_feature.clone();
        for (axis, &output_axis) in axes.output_spatial.iter().enumerate() {
            input[axes.input_spatial[axis]] = slid(window, axis, &index[output_axis], &at[axis]);
            kernel[axes.kernel_spatial[axis]] = at[axis].clone();
        }
        [input, kernel]
    }
}

fn slid(window: &Window, axis: usize, which: &Index, within: &Index) -> Index {
    (which.clone() * window.strides[axis] as i64).plus(within, window.window_dilations[axis] as i64)
}

fn dot_indices(axes: &DotAxes, ranks: [usize; 2], index: &[Index], at: &[Index]) -> [Vec<Index>; 2] {
    let (batch, free) = index.split_at(axes.lhs_batching.len());
    let free = &mut free.iter();
    [
        interleaved(ranks[0], &[(&axes.lhs_batching, batch), (&axes.lhs_contracting, at)], free),
        interleaved(ranks[1], &[(&axes.rhs_batching, batch), (&axes.rhs_contracting, at)], free),
    ]
}

/// An index that has the given entries at the given axes, and takes the others from `rest`.
fn interleaved<'a>(
    rank: usize,
    given: &[(&[usize], &'a [Index])],
    rest: &mut impl Iterator<Item = &'a Index>,
) -> Vec<Index> {
    let entry =
        |axis| given.iter().find_map(|(axes, entries)| Some(&entries[axes.iter().position(|&named| named == axis)?]));
    (0..rank).map(|axis| entry(axis).or_else(|| rest.next()).expect("every axis has an entry").clone()).collect()
}
