//! Products and reductions: axes of size 1 go, and transposes become dimension numbers.

use super::Simpler;
use crate::error::Result;
use crate::ir::{DotAxes, Op, PadAxis, Region, ValueId, Window, ignores_order};
use crate::passes::rewriter::Rewriter;
use crate::tensor::{ArrayShape, Axes, Dimensions, long_axes, other_axes, pick, renumber};

impl Rewriter {
    pub(super) fn simplify_dot(&mut self, operands: &[ValueId], axes: &DotAxes, shape: &ArrayShape) -> Simpler {
        let (mut axes, mut sides) = (axes.clone(), [operands[0], operands[1]]);
        let paired =
            [(&mut axes.lhs_batching, &mut axes.lhs_contracting), (&mut axes.rhs_batching, &mut axes.rhs_contracting)];
        for (side, (batching, contracting)) in sides.iter_mut().zip(paired) {
            let long = long_axes(&self.shape(*side).dimensions);
            (*side, *batching, *contracting) =
                (self.squeeze(*side)?, renumber(batching, &long), renumber(contracting, &long));
            if let (Op::Transpose(permutation), original) = self.source(*side)
                && pick(permutation, &free_axes(long.len(), batching, contracting)).is_sorted()
            {
                (*side, *batching, *contracting) =
                    (original, pick(permutation, batching), pick(permutation, contracting));
            }
        }
        let product = if sides != operands {
            self.emit_one(Op::Dot { axes: axes.into(), element: shape.element }, &sides)?
        } else if axes.lhs_contracting.is_empty() {
            self.outer_product(sides, &axes, shape)?
        } else {
            return Ok(None);
        };
        self.reshape(product, &shape.dimensions).map(Some)
    }

    fn outer_product(&mut self, mut sides: [ValueId; 2], axes: &DotAxes, shape: &ArrayShape) -> Result<ValueId> {
        let mut next = axes.lhs_batching.len()..;
        for (side, batching) in sides.iter_mut().zip([&axes.lhs_batching, &axes.rhs_batching]) {
            let place = |axis| batching.iter().position(|&other| other == axis).or_else(|| next.next());
            let places: Axes = (0..self.shape(*side).rank()).filter_map(place).collect();
            let converted = self.convert(*side, shape.element)?;
            *side = self.broadcast(converted, &shape.dimensions, &places)?;
        }
        // Even a sum of one term starts from +0, and that of 16-bit floats is rounded only at its end.
        let wide = shape.element.accumulator();
        self.formula(sides, |[lhs, rhs]| (lhs.convert(wide) * rhs.convert(wide) + 0).convert(shape.element))
    }

    /// Swaps the operands of a transposed product, if its innermost axis then stays innermost.
    pub fn swap_product(&mut self, value: ValueId) -> Result<ValueId> {
        let transposed = if self.has_added_axes(value) { self.source(value).1 } else { value };
        let (Op::Transpose(permutation), product) = self.source(transposed) else { return Ok(value) };
        let node = self.graph.producer(product);
        let (&Op::Dot { ref axes, element }, &[lhs, rhs]) = (&node.op, &node.operands[..]) else { return Ok(value) };
        let DotAxes { lhs_batching, rhs_batching, lhs_contracting, rhs_contracting } = (**axes).clone();
        let (batch, middle) = (lhs_batching.len(), self.shape(lhs).rank() - lhs_contracting.len());
        if middle == batch || middle == permutation.len() || permutation.last() != Some(&(middle - 1)) {
            return Ok(value);
        }
        let order: Axes = (0..batch).chain(middle..permutation.len()).chain(batch..middle).collect();
        let rest = renumber(permutation, &order);
        let axes = DotAxes {
            lhs_batching: rhs_batching,
            rhs_batching: lhs_batching,
            lhs_contracting: rhs_contracting,
            rhs_contracting: lhs_contracting,
        };
        let swapped = self.emit_one(Op::Dot { axes: axes.into(), element }, &[rhs, lhs])?;
        let transposed = self.transpose(swapped, &rest)?;
        self.reshape(transposed, &self.dimensions(value))
    }

    pub(super) fn simplify_reduce(
        &mut self,
        array: ValueId,
        initial: ValueId,
        axes: &[usize],
        reducer: &Region,
        shape: &ArrayShape,
    ) -> Simpler {
        let long = long_axes(&self.shape(array).dimensions);
        let axes = renumber(axes, &long);
        let result = if axes.is_empty() {
            let elements = self.squeeze(array)?;
            self.apply_region(reducer, &[initial, elements], &self.dimensions(elements))?[0]
        } else if self.has_added_axes(array) {
            let elements = self.squeeze(array)?;
            self.emit_one(Op::Reduce { axes, reducer: reducer.clone() }, &[elements, initial])?
        } else {
            return Ok(None);
        };
        self.reshape(result, &shape.dimensions).map(Some)
    }

    /// A window that always holds one element amid padding repeats the elements. The gradient of pooling has one.
    pub(super) fn simplify_reduce_window(
        &mut self,
        padded: ValueId,
        initial: ValueId,
        window: &Window,
        reducer: &Region,
    ) -> Simpler {
        let node = self.graph.producer(padded);
        let (Op::Pad(padding), &[array, filler]) = (&node.op, &node.operands[..]) else { return Ok(None) };
        let holds_one = |(pad, &size): (&PadAxis, &usize)| {
            pad.interior == size - 1 && pad.low == size as i64 - 1 && pad.high >= pad.low
        };
        let is_dense = window.strides.iter().chain(&window.window_dilations).all(|&step| step == 1);
        if filler != initial
            || !is_dense
            || !padding.iter().zip(&window.sizes).all(holds_one)
            || !ignores_order(reducer)
        {
            return Ok(None);
        }
        let rest = padding.iter().map(|pad| PadAxis { high: pad.high - pad.low, ..PadAxis::default() }).collect();
        if !self.absorbs_padding(reducer, &[initial])? {
            return Ok(None);
        }
        let sizes = self.dimensions(array);
        let cells: Dimensions = sizes.iter().zip(&window.sizes).flat_map(|(&size, &repeats)| [size, repeats]).collect();
        let reduced = self.apply_region(reducer, &[initial, array], &sizes)?[0];
        let repeated = self.broadcast(reduced, &cells, &(0..cells.len()).step_by(2).collect::<Axes>())?;
        let merged = self.reshape(repeated, &cells.chunks(2).map(|cell| cell[0] * cell[1]).collect::<Dimensions>())?;
        self.pad(merged, initial, rest).map(Some)
    }
}

fn free_axes(rank: usize, batching: &[usize], contracting: &[usize]) -> Axes {
    other_axes(rank, &[batching, contracting].concat())
}
