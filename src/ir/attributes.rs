//! The attributes of ops that move data, slide windows and contract axes.

use crate::limits::RANK;
use crate::tensor::{Axes, Dimensions, ElementType, other_axes};

/// What a slice takes along one axis: `start`, `start + stride`, ... up to but not including `limit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SliceAxis {
    /// The first element taken.
    pub start: usize,
    /// No element is taken from here on.
    pub limit: usize,
    /// How far apart the taken elements are.
    pub stride: usize,
}

/// How one axis is padded. A negative edge crops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PadAxis {
    /// Elements added before the first.
    pub low: i64,
    /// Elements added after the last.
    pub high: i64,
    /// Elements added between neighbours.
    pub interior: usize,
}

/// The low and the high amount, with nothing between the elements.
impl From<(i64, i64)> for PadAxis {
    fn from((low, high): (i64, i64)) -> Self {
        Self { low, high, interior: 0 }
    }
}

/// The dimension numbers of a gather or a scatter, which mirror each other.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct GatherAxes {
    /// `offset_dims` or `update_window_dims`: the axes of the result, or of the updates, that run along a window.
    pub window: Axes,
    /// `collapsed_slice_dims` or `inserted_window_dims`: the operand's axes on which a window has no extent.
    pub collapsed: Axes,
    /// `operand_batching_dims` or `input_batching_dims`.
    pub operand_batching: Axes,
    /// `start_indices_batching_dims` or `scatter_indices_batching_dims`.
    pub index_batching: Axes,
    /// `start_index_map` or `scatter_dims_to_operand_dims`: the operand axis that each part of an index starts.
    pub index_map: Axes,
    /// `index_vector_dim`: the axis of the indices that holds the parts of one index. It may be their rank.
    pub index_vector: usize,
}

impl GatherAxes {
    /// The axes of an operand of this rank that the window's axes run along.
    pub(crate) fn spanned(&self, rank: usize) -> Axes {
        other_axes(rank, &[&self.collapsed[..], &self.operand_batching].concat())
    }
}

/// The dimension numbers of a `dot_general`. The result has the batching axes, then the free ones of each side.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DotAxes {
    /// The left axes along which there is one product for each index.
    pub lhs_batching: Axes,
    /// The right axis that goes with each of those.
    pub rhs_batching: Axes,
    /// The left axes that are summed over.
    pub lhs_contracting: Axes,
    /// The right axis that goes with each of those.
    pub rhs_contracting: Axes,
}

impl DotAxes {
    /// Sums over these pairs of axes, with no batching.
    pub fn contracting(lhs: impl IntoIterator<Item = usize>, rhs: impl IntoIterator<Item = usize>) -> Self {
        Self { lhs_contracting: Axes::from_iter(lhs), rhs_contracting: Axes::from_iter(rhs), ..Self::default() }
    }

    /// Makes one product for each index along these pairs of axes.
    pub fn batching(self, lhs: impl IntoIterator<Item = usize>, rhs: impl IntoIterator<Item = usize>) -> Self {
        Self { lhs_batching: Axes::from_iter(lhs), rhs_batching: Axes::from_iter(rhs), ..self }
    }
}

/// How a window's input is padded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Padding {
    /// No padding.
    Valid,
    /// Enough to give `ceil(size / stride)` results, with the odd element at the high end.
    Same,
    /// The low and high amount for each axis. A negative one crops.
    Explicit(Vec<(i64, i64)>),
}

/// A window that slides over an array. Each list has one entry for each axis that it slides along.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    /// The window's extent. For a convolution, the kernel's spatial dimensions.
    pub sizes: Dimensions,
    /// How far the window moves from one result to the next.
    pub strides: Dimensions,
    /// How far apart the input's elements are spread, before padding.
    pub base_dilations: Dimensions,
    /// How far apart the window's own elements are spread.
    pub window_dilations: Dimensions,
    /// What is added around the input.
    pub padding: Padding,
}

impl Window {
    /// A window with no dilation.
    pub fn new(
        sizes: impl IntoIterator<Item = usize>,
        strides: impl IntoIterator<Item = usize>,
        padding: Padding,
    ) -> Self {
        let sizes = Dimensions::from_iter(sizes);
        let ones = Dimensions::from_elem(1, sizes.len());
        Self {
            sizes,
            strides: strides.into_iter().collect(),
            base_dilations: ones.clone(),
            window_dilations: ones,
            padding,
        }
    }

    /// The low and high padding of the window's `axis`, over an input of `size` elements.
    pub(crate) fn padding_amounts(&self, axis: usize, size: usize) -> (i64, i64) {
        match &self.padding {
            Padding::Valid => (0, 0),
            Padding::Explicit(amounts) => amounts[axis],
            Padding::Same => {
                let (size, stride) = (dilated(size, self.base_dilations[axis]), self.strides[axis]);
                let reach = dilated(self.sizes[axis], self.window_dilations[axis]);
                let last_start = size.div_ceil(stride).saturating_sub(1) * stride;
                let total = last_start.saturating_add(reach).saturating_sub(size);
                ((total / 2) as i64, (total - total / 2) as i64)
            }
        }
    }
}

/// The extent of `size` elements that stand `dilation` apart.
pub fn dilated(size: usize, dilation: usize) -> usize {
    if size == 0 { 0 } else { (size - 1).saturating_mul(dilation).saturating_add(1) }
}

/// Which axis of a convolution's input, kernel and result plays which part.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConvolutionAxes {
    /// The input's axis of separate examples.
    pub input_batch: usize,
    /// The input's axis of channels.
    pub input_feature: usize,
    /// The input's axes that the kernel slides along.
    pub input_spatial: Axes,
    /// The kernel's axis that meets the input's channels.
    pub kernel_input_feature: usize,
    /// The kernel's axis that gives the result's channels.
    pub kernel_output_feature: usize,
    /// The kernel's axis for each of `input_spatial`.
    pub kernel_spatial: Axes,
    /// The result's axis of separate examples.
    pub output_batch: usize,
    /// The result's axis of channels.
    pub output_feature: usize,
    /// The result's axis for each of `input_spatial`.
    pub output_spatial: Axes,
}

// No array has more than `RANK` axes, so the shape rule refuses a rank that is cut to that too.
impl ConvolutionAxes {
    /// For two spatial axes, NCHW arrays and an OIHW kernel.
    pub fn features_first(spatial_rank: usize) -> Self {
        let spatial_rank = spatial_rank.min(RANK);
        let spatial: Axes = (2..spatial_rank + 2).collect();
        Self {
            input_batch: 0,
            input_feature: 1,
            input_spatial: spatial.clone(),
            kernel_output_feature: 0,
            kernel_input_feature: 1,
            kernel_spatial: spatial.clone(),
            output_batch: 0,
            output_feature: 1,
            output_spatial: spatial,
        }
    }

    /// For two spatial axes, NHWC arrays and an HWIO kernel.
    pub fn features_last(spatial_rank: usize) -> Self {
        let spatial_rank = spatial_rank.min(RANK);
        Self {
            input_batch: 0,
            input_spatial: (1..=spatial_rank).collect(),
            input_feature: spatial_rank + 1,
            kernel_spatial: (0..spatial_rank).collect(),
            kernel_input_feature: spatial_rank,
            kernel_output_feature: spatial_rank + 1,
            output_batch: 0,
            output_spatial: (1..=spatial_rank).collect(),
            output_feature: spatial_rank + 1,
        }
    }
}

/// Operands: the input and the kernel, of one element type, which is converted to `element` before multiplying.
/// The two ways in turn `window_reversal` into a reversed kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Convolution {
    pub axes: ConvolutionAxes,
    pub window: Window,
    pub feature_groups: usize,
    pub batch_groups: usize,
    pub element: ElementType,
}

/// Which Fourier transform runs over an array's last axes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FftKind {
    /// Complex to complex.
    Forward,
    /// Complex to complex, divided by the length.
    Inverse,
    /// Real to the non-negative half of the spectrum.
    RealForward,
    /// Half a spectrum to real, divided by the length.
    RealInverse,
}

/// A counter-based generator of random bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RandomAlgorithm {
    /// Threefry, which mixes by additions, rotations and exclusive ors.
    ThreeFry,
    /// Philox, which mixes by wide multiplications.
    Philox,
}
