//! Derivatives of matrix products and convolutions, which are linear in each operand.

use super::backward::Backward;
use super::forward::{Duals, Forward};
use super::reductions::{extents, transposed_window};
use crate::error::Result;
use crate::ir::{Convolution, ConvolutionAxes, DotAxes, Op, Padding, ValueId, Window};
use crate::passes::Rewriter;
use crate::tensor::{other_axes, pick, sorting_order};

impl Forward<'_> {
    pub fn bilinear(&mut self) -> Result<Duals> {
        self.with_tangent(|this, _| {
            this.sum_over_operands(|this, position, tangent| {
                let mut operands = this.operands.values.clone();
                operands[position] = tangent;
                Ok(this.rewriter.copy(this.graph, this.node, &operands)?[0])
            })
        })
    }
}

impl Backward<'_, '_> {
    /// Gives the linear operand what `share` makes of its position and the other operand. That runs in the
    /// cotangent's type, which may be wider than the operands'.
    fn through_product(
        &mut self,
        operands: &[ValueId],
        cotangent: ValueId,
        share: impl FnOnce(&mut Rewriter, usize, ValueId) -> Result<ValueId>,
    ) -> Result<()> {
        let side = usize::from(self.is_linear(operands[1]));
        let other = self.rewriter.convert_like(self.known.one(operands[1 - side]), cotangent)?;
        self.give(operands[side], |rewriter| share(rewriter, side, other))
    }

    pub fn dot(&mut self, operands: &[ValueId], axes: &DotAxes, cotangent: ValueId) -> Result<()> {
        let batching = [&axes.lhs_batching, &axes.rhs_batching];
        let contracting = [&axes.lhs_contracting, &axes.rhs_contracting];
        let free = [0, 1].map(|side| {
            other_axes(self.graph.shape(operands[side]).rank(), &[&batching[side][..], contracting[side]].concat())
        });
        self.through_product(operands, cotangent, |rewriter, own, factor| {
            let (other, batch) = (1 - own, axes.lhs_batching.len());
            let first = if other == 0 { batch } else { batch + free[0].len() };
            let axes = DotAxes {
                lhs_batching: (0..batch).collect(),
                rhs_batching: batching[other].clone(),
                lhs_contracting: (first..first + free[other].len()).collect(),
                rhs_contracting: free[other].clone(),
            };
            let op = Op::Dot { axes: axes.into(), element: rewriter.element(cotangent) };
            let product = rewriter.emit_one(op, &[cotangent, factor])?;
            let paired = pick(contracting[own], &sorting_order(contracting[other]));
            rewriter.untranspose(product, &[&batching[own][..], &free[own], &paired].concat())
        })
    }

    pub fn convolution(&mut self, operands: &[ValueId], convolution: &Convolution, cotangent: ValueId) -> Result<()> {
        let convolution = &Convolution { element: self.rewriter.element(cotangent), ..convolution.clone() };
        let inputs = pick(&self.graph.shape(operands[0]).dimensions, &convolution.axes.input_spatial);
        let results = pick(&self.rewriter.dimensions(cotangent), &convolution.axes.output_spatial);
        self.through_product(operands, cotangent, |rewriter, side, other| match side {
            0 => {
                let window = transposed_window(&convolution.window, &inputs, &results);
                rewriter.convolve_to_input(convolution, window, cotangent, other)
            }
            _ => rewriter
                .emit_one(Op::Convolution(to_kernel(convolution, &inputs, &results).into()), &[other, cotangent]),
        })
    }
}

/// The convolution of the input with the result's cotangent that gives the kernel's. It sums over the batch.
fn to_kernel(convolution: &Convolution, inputs: &[usize], results: &[usize]) -> Convolution {
    let Convolution { axes, window, feature_groups, batch_groups, element } = convolution.clone();
    let amounts = (0..inputs.len()).map(|axis| {
        let (low, _) = window.padding_amounts(axis, inputs[axis]);
        let [input, reach, result] = extents(&window, axis, inputs, results);
        (low, result + reach - 1 - input - low)
    });
    let padding = Padding::Explicit(amounts.collect());
    let Window { strides, base_dilations, window_dilations, .. } = window;
    Convolution {
        axes: ConvolutionAxes {
            input_batch: axes.input_feature,
            input_feature: axes.input_batch,
            input_spatial: axes.input_spatial,
            kernel_input_feature: axes.output_batch,
            kernel_output_feature: axes.output_feature,
            kernel_spatial: axes.output_spatial,
            output_batch: axes.kernel_input_feature,
            output_feature: axes.kernel_output_feature,
            output_spatial: axes.kernel_spatial,
        },
        window: Window {
            sizes: results.into(),
            strides: window_dilations,
            base_dilations,
            window_dilations: strides,
            padding,
        },
        feature_groups: batch_groups,
        batch_groups: feature_groups,
        element,
    }
}

impl Rewriter {
    /// Convolves the result's cotangent with the reversed kernel, from its output features to its input features.
    fn convolve_to_input(
        &mut self,
        convolution: &Convolution,
        window: Window,
        cotangent: ValueId,
        kernel: ValueId,
    ) -> Result<ValueId> {
        let Convolution { axes, feature_groups, batch_groups, element, .. } = convolution.clone();
        let groups = feature_groups * batch_groups;
        let kernel = self.move_groups(kernel, groups, axes.kernel_output_feature, axes.kernel_input_feature)?;
        let kernel = self.emit_one(Op::Reverse(axes.kernel_spatial.clone()), &[kernel])?;
        let swapped = ConvolutionAxes {
            input_batch: axes.output_batch,
            input_feature: axes.output_feature,
            input_spatial: axes.output_spatial,
            kernel_input_feature: axes.kernel_output_feature,
            kernel_output_feature: axes.kernel_input_feature,
            kernel_spatial: axes.kernel_spatial,
            output_batch: axes.input_batch,
            output_feature: axes.input_feature,
            output_spatial: axes.input_spatial,
        };
        let back = Convolution { axes: swapped, window, feature_groups: groups, batch_groups: 1, element };
        let share = self.emit_one(Op::Convolution(back.into()), &[cotangent, kernel])?;
        self.move_groups(share, batch_groups, axes.input_feature, axes.input_batch)
    }

    /// Cuts one axis into `groups` equal parts, and joins those along another.
    fn move_groups(&mut self, array: ValueId, groups: usize, from: usize, to: usize) -> Result<ValueId> {
        let mut dimensions = self.dimensions(array);
        dimensions[from] /= groups;
        let (mut cut, mut order) = (dimensions.clone(), other_axes(dimensions.len() + 1, &[from]));
        cut.insert(from, groups);
        order.insert(to, from);
        dimensions[to] *= groups;
        let parts = self.reshape(array, &cut)?;
        let parts = self.transpose(parts, &order)?;
        self.reshape(parts, &dimensions)
    }
}
