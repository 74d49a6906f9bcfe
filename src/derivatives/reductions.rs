//! Derivatives of reductions, windows and running reductions.
//!
//! Sums and extremes have rules. Any other reducer is differentiated where it stands: in a tree of whole-array ops if
//! its terms may be regrouped, and otherwise in the loop that applies it in index order.

use smallvec::smallvec;

use super::backward::{Backward, not_linear};
use super::forward::{Duals, Forward};
use crate::error::Result;
use crate::ir::{
    BinaryOp, Direction, Elementwise, Op, Padding, Region, SliceAxis, ValueId, Values, Window, associative_op, dilated,
    ignores_order, is_log_add_exp, is_scalar_formula,
};
use crate::passes::shorthand::span;
use crate::passes::{Rewriter, is_plain, operations};
use crate::tensor::{Dimensions, other_axes, pick};

enum Reducer {
    /// From an initial value that has no tangent.
    Sum,
    /// From the infinity that every element beats. Of two elements, the first stays if they compare this way.
    Extreme(Direction),
    Associative,
    Ordered,
}

impl Forward<'_> {
    fn classify(&self, reducer: &Region) -> Reducer {
        let Duals { values, tangents } = &self.operands;
        let single = associative_op(reducer, 0).filter(|_| values.len() == 2 && tangents[1].is_none());
        match (single, self.rewriter.float_splat(values[values.len() - 1])) {
            (Some(BinaryOp::Add), _) => Reducer::Sum,
            (Some(BinaryOp::Maximum), Some(f64::NEG_INFINITY)) => Reducer::Extreme(Direction::Ge),
            (Some(BinaryOp::Minimum), Some(f64::INFINITY)) => Reducer::Extreme(Direction::Le),
            _ if is_scalar_formula(reducer) && (ignores_order(reducer) || is_log_add_exp(reducer)) => {
                Reducer::Associative
            }
            _ => Reducer::Ordered,
        }
    }

    pub fn reduce(&mut self, axes: &[usize], reducer: &Region) -> Result<Duals> {
        match self.classify(reducer) {
            Reducer::Sum => self.linear(),
            // The mean of the tangents of the elements that tie.
            Reducer::Extreme(_) => self.with_tangent(|this, results| {
                let (array, tangent) = (this.operands.values[0], this.operands.dense(this.rewriter, 0)?);
                let (rewriter, dimensions) = (&mut *this.rewriter, &this.graph.shape(this.node.operands[0]).dimensions);
                let extreme = rewriter.broadcast(results[0], dimensions, &other_axes(dimensions.len(), axes))?;
                let [ties, terms] = rewriter.formulas([array, extreme, tangent], |[array, extreme, tangent]| {
                    let ties = array.eq(extreme).convert(array.element().accumulator());
                    [ties, tangent.convert(ties.element()) * ties]
                })?;
                let (total, count) = (rewriter.sum(terms, axes)?, rewriter.sum(ties, axes)?);
                let mean = rewriter.binary(BinaryOp::Divide, total, count)?;
                rewriter.convert_like(mean, array)
            }),
            Reducer::Associative => {
                self.through(|rewriter, operands, _| rewriter.reduce_by_halves(axes, reducer, operands))
            }
            Reducer::Ordered => self.decomposed(),
        }
    }

    pub fn reduce_window(&mut self, window: &Window, reducer: &Region) -> Result<Duals> {
        match self.classify(reducer) {
            Reducer::Sum => self.linear(),
            Reducer::Extreme(direction) if is_plain(window) && window.window_dilations.iter().all(|&gap| gap == 1) => {
                self.with_tangent(|this, _| this.pool(window, direction))
            }
            _ => self.decomposed(),
        }
    }

    /// The tangent of the first extreme in each window, which is reduced beside its element.
    fn pool(&mut self, window: &Window, direction: Direction) -> Result<ValueId> {
        let (array, initial) = (self.operands.values[0], self.operands.values[1]);
        let (tangent, zero) = (self.operands.dense(self.rewriter, 0)?, self.rewriter.zero_for(array)?);
        let reducer = self.rewriter.region(self.rewriter.shapes(&[zero; 4]), |inner, pairs| {
            let keeps = inner.formula([pairs[0], pairs[2]], |[kept, next]| kept.compare(direction, next))?;
            Ok(smallvec![inner.select(keeps, pairs[0], pairs[2])?, inner.select(keeps, pairs[1], pairs[3])?])
        })?;
        let op = Op::ReduceWindow { window: window.clone().into(), reducer };
        Ok(self.rewriter.emit(op, &[array, tangent, initial, zero])?[1])
    }

    pub fn scan(&mut self, axis: usize, reverse: bool, reducer: &Region) -> Result<Duals> {
        match self.classify(reducer) {
            Reducer::Sum => self.linear(),
            Reducer::Extreme(_) | Reducer::Associative => {
                self.through(|rewriter, operands, _| rewriter.scan_by_doubling(axis, reverse, reducer, operands))
            }
            Reducer::Ordered => self.decomposed(),
        }
    }
}

impl Rewriter {
    /// Combines the two halves of the terms until one is left.
    fn reduce_by_halves(&mut self, axes: &[usize], reducer: &Region, operands: &[ValueId]) -> Result<Values> {
        let (arrays, initial) = operands.split_at(operands.len() / 2);
        let dimensions = self.dimensions(arrays[0]);
        let kept = other_axes(dimensions.len(), axes);
        let (mut count, sizes) = (pick(&dimensions, axes).iter().product::<usize>(), pick(&dimensions, &kept));
        let mut terms = self.each(arrays, |rewriter, array| {
            let moved = rewriter.transpose(array, &[&kept, axes].concat())?;
            rewriter.reshape(moved, &[&sizes[..], &[count]].concat())
        })?;
        while count > 1 {
            let half = count / 2;
            terms = self.combine_parts(reducer, &terms, kept.len(), [0, count - half], half, span(half, count % 2))?;
            count -= half;
        }
        let totals = self.each(&terms, |rewriter, total| rewriter.reshape(total, &sizes))?;
        self.apply_region(reducer, &[initial, &totals].concat(), &sizes)
    }

    /// Combines each element with the one 1, 2, 4, ... places further on.
    fn scan_by_doubling(
        &mut self,
        axis: usize,
        reverse: bool,
        reducer: &Region,
        operands: &[ValueId],
    ) -> Result<Values> {
        let (arrays, initial) = operands.split_at(operands.len() / 2);
        let dimensions = self.dimensions(arrays[0]);
        let turn = |rewriter: &mut Self, array| match reverse {
            true => Ok(array),
            false => rewriter.emit_one(Op::Reverse(smallvec![axis]), &[array]),
        };
        let (mut totals, mut reach) = (self.each(arrays, turn)?, 1);
        while reach < dimensions[axis] {
            let pairs = dimensions[axis] - reach;
            totals = self.combine_parts(reducer, &totals, axis, [reach, 0], pairs, span(pairs, reach))?;
            reach *= 2;
        }
        let totals = self.each(&totals, turn)?;
        self.apply_region(reducer, &[initial, &totals].concat(), &dimensions)
    }

    /// The `count` elements from one start combined with those from the other, followed by the `rest` as they are.
    fn combine_parts(
        &mut self,
        reducer: &Region,
        arrays: &[ValueId],
        axis: usize,
        starts: [usize; 2],
        count: usize,
        rest: SliceAxis,
    ) -> Result<Values> {
        let mut part = |range| self.each(arrays, |rewriter, array| rewriter.slice_along(array, axis, range));
        let (first, second, rest) = (part(span(starts[0], count))?, part(span(starts[1], count))?, part(rest)?);
        let combined = self.apply_region(reducer, &[&first[..], &second].concat(), &self.dimensions(first[0]))?;
        let joined = combined.into_iter().zip(rest);
        joined.map(|(combined, rest)| self.emit_one(Op::Concatenate { axis }, &[combined, rest])).collect()
    }
}

impl Backward<'_, '_> {
    pub fn sum(&mut self, operand: ValueId, axes: &[usize], cotangent: ValueId) -> Result<()> {
        let dimensions = &self.graph.shape(operand).dimensions;
        self.give(operand, |rewriter| rewriter.broadcast(cotangent, dimensions, &other_axes(dimensions.len(), axes)))
    }

    pub fn window_sum(&mut self, operand: ValueId, window: &Window, cotangent: ValueId) -> Result<()> {
        let inputs = &self.graph.shape(operand).dimensions;
        let window = transposed_window(window, inputs, &self.rewriter.dimensions(cotangent)).into();
        self.give(operand, |rewriter| rewriter.add_up(cotangent, |reducer| Op::ReduceWindow { window, reducer }))
    }

    pub fn running_sum(&mut self, operand: ValueId, axis: usize, reverse: bool, cotangent: ValueId) -> Result<()> {
        self.give(operand, |rewriter| {
            rewriter.add_up(cotangent, |reducer| Op::Scan { axis, reverse: !reverse, reducer })
        })
    }

    /// The transpose of [`Forward::pool`].
    pub fn pool(&mut self, operands: &[ValueId], window: &Window, reducer: &Region, cotangent: ValueId) -> Result<()> {
        let (array, zero) = (self.rewriter.widen(self.known.one(operands[0]))?, self.rewriter.zero_for(cotangent)?);
        let comparison =
            operations(reducer).find(|node| matches!(node.op, Op::Elementwise(Elementwise::Compare { .. })));
        let comparison = comparison.ok_or_else(|| not_linear("reduce_window"))?;
        self.give(operands[1], |rewriter| {
            let select =
                rewriter.region(rewriter.shapes(&[zero; 2]), |inner, pair| inner.emit(comparison.op.clone(), pair))?;
            let op = Op::SelectAndScatter { window: window.clone().into(), select, scatter: rewriter.adder(zero)? };
            rewriter.emit_one(op, &[array, cotangent, zero])
        })
    }
}

/// The window over the results that covers, for each input element, those whose window held it; in reverse order.
pub fn transposed_window(window: &Window, inputs: &[usize], results: &[usize]) -> Window {
    let amounts = (0..inputs.len()).map(|axis| {
        let (low, _) = window.padding_amounts(axis, inputs[axis]);
        let [input, reach, result] = extents(window, axis, inputs, results);
        (reach - 1 - low, input - result + low)
    });
    let (strides, base_dilations): (Dimensions, _) = (window.base_dilations.clone(), window.strides.clone());
    Window { strides, base_dilations, padding: Padding::Explicit(amounts.collect()), ..window.clone() }
}

/// How far the input's elements, the window's own and the starts of the windows reach along one axis.
pub fn extents(window: &Window, axis: usize, inputs: &[usize], results: &[usize]) -> [i64; 3] {
    [(inputs, &window.base_dilations), (&window.sizes[..], &window.window_dilations), (results, &window.strides)]
        .map(|(sizes, gaps)| dilated(sizes[axis], gaps[axis]) as i64)
}
