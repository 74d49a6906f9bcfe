//! Matrix products, convolutions and Fourier transforms.

use super::Value;
use crate::error::Error;
use crate::ir::{Convolution, ConvolutionAxes, DotAxes, FftKind, Op, Padding, Window};
use crate::tensor::{Dimensions, ElementType};

/// How [`Value::conv_general`] convolves. Each list has one entry for each spatial axis, or is empty to mean ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConvolutionOptions {
    /// How far the kernel moves from one result to the next.
    pub strides: Vec<usize>,
    /// The zeros around the input. By default there are none.
    pub padding: Padding,
    /// How far apart the input's elements are spread, before padding, as in a transposed convolution.
    pub input_dilations: Vec<usize>,
    /// How far apart the kernel's elements are spread.
    pub kernel_dilations: Vec<usize>,
    /// Splits the features into groups that are convolved apart. With a group for each, it is depthwise.
    pub feature_groups: usize,
    /// Splits the batch and the output features into groups that are convolved apart.
    pub batch_groups: usize,
    /// Which axis plays which part. By default, as for [`Value::conv`].
    pub axes: Option<ConvolutionAxes>,
    /// The type in which to multiply and of the result. By default, the operands'.
    pub element: Option<ElementType>,
}

impl Default for ConvolutionOptions {
    fn default() -> Self {
        Self {
            strides: Vec::new(),
            padding: Padding::Valid,
            input_dilations: Vec::new(),
            kernel_dilations: Vec::new(),
            feature_groups: 1,
            batch_groups: 1,
            axes: None,
            element: None,
        }
    }
}

/// # Products
impl Value<'_> {
    /// The product of vectors and matrices: sums over this one's last axis and the other's first.
    #[track_caller]
    pub fn dot(self, other: Self) -> Self {
        self.builder.record(|| {
            let (lhs, rhs) = (self.array("dot")?, other.array("dot")?);
            if ![&lhs, &rhs].iter().all(|side| matches!(side.rank(), 1 | 2)) {
                return Err(Error::invalid_program(format!(
                    "dot: takes vectors and matrices, not {lhs} and {rhs}; `dot_general` takes any rank"
                )));
            }
            Ok(self.dot_general(other, &DotAxes::contracting([lhs.rank() - 1], [0]), None))
        })
    }

    /// Any product. Its axes are the batching ones, then this array's other ones, then `other`'s.
    /// If `element` is given, the operands are converted to it before they are multiplied. Floats that it is too
    /// narrow for are multiplied as they are, and the result is converted.
    #[track_caller]
    pub fn dot_general(self, other: Self, axes: &DotAxes, element: Option<ElementType>) -> Self {
        self.builder.record(|| {
            let own = self.array("dot_general")?.element;
            let result = element.unwrap_or(own);
            let op = Op::Dot { axes: Box::new(axes.clone()), element: own.product_type(result) };
            self.builder.emit(op, &[self, other]).map(|product: Self| product.convert(result))
        })
    }

    /// Slides `kernel`, unflipped, over this array. The array and the result are (batch, feature, spatial...),
    /// and the kernel is (output feature, input feature, spatial...).
    #[track_caller]
    pub fn conv(self, kernel: Self, strides: impl IntoIterator<Item = usize>, padding: Padding) -> Self {
        self.conv_general(
            kernel,
            &ConvolutionOptions { strides: strides.into_iter().collect(), padding, ..Default::default() },
        )
    }

    /// [`conv`](Self::conv) with dilations, groups or another order of axes.
    #[track_caller]
    pub fn conv_general(self, kernel: Self, options: &ConvolutionOptions) -> Self {
        self.builder.record(|| {
            let (input, filter) = (self.array("convolution")?, kernel.array("convolution")?);
            let axes =
                options.axes.clone().unwrap_or_else(|| ConvolutionAxes::features_first(input.rank().saturating_sub(2)));
            // The shape rule refuses an axis that the kernel lacks before it looks at the window.
            let sizes: Dimensions =
                axes.kernel_spatial.iter().filter_map(|&axis| filter.dimensions.get(axis).copied()).collect();
            let or_ones =
                |list: &[usize]| if list.is_empty() { Dimensions::from_elem(1, sizes.len()) } else { list.into() };
            let window = Window {
                strides: or_ones(&options.strides),
                base_dilations: or_ones(&options.input_dilations),
                window_dilations: or_ones(&options.kernel_dilations),
                padding: options.padding.clone(),
                sizes,
            };
            let ConvolutionOptions { feature_groups, batch_groups, element, .. } = *options;
            let result = element.unwrap_or(input.element);
            let element = input.element.product_type(result);
            let op = Op::Convolution(Box::new(Convolution { axes, window, feature_groups, batch_groups, element }));
            self.builder.emit(op, &[self, kernel]).map(|product: Self| product.convert(result))
        })
    }

    /// The Fourier transform over the last one to three axes, whose full sizes are `lengths`.
    #[track_caller]
    pub fn fft(self, kind: FftKind, lengths: impl IntoIterator<Item = usize>) -> Self {
        self.apply(Op::Fft { kind, lengths: lengths.into_iter().collect() })
    }
}
