//! Ops that move elements without changing them.

use super::value::array_of;
use super::{Bundle, ComputationBuilder, Operand, Value};
use crate::error::{Error, Result};
use crate::ir::{GatherAxes, Op, PadAxis, SliceAxis};
use crate::tensor::{Axes, Dimensions, Shape};

impl ComputationBuilder {
    /// An array whose elements are their own index along `axis`.
    #[track_caller]
    pub fn iota(&self, shape: impl Into<Shape>, axis: usize) -> Value<'_> {
        self.record(|| self.emit(Op::Iota { shape: array_of(&shape.into(), "iota")?, axis }, &[]))
    }
}

/// # Data movement
impl<'b> Value<'b> {
    /// Repeats the array along new leading axes: `[3]` with sizes `[2]` gives `[2, 3]`.
    #[track_caller]
    pub fn broadcast(self, leading_sizes: impl IntoIterator<Item = usize>) -> Self {
        self.builder.record(|| {
            let (leading, own) = (Dimensions::from_iter(leading_sizes), self.array("broadcast")?.dimensions);
            Ok(self.broadcast_in_dim(leading.iter().chain(&own).copied(), leading.len()..leading.len() + own.len()))
        })
    }

    /// Repeats the array to fill `dimensions`. Its axis `i` becomes axis `axes[i]`, and stretches if its size is 1.
    #[track_caller]
    pub fn broadcast_in_dim(
        self,
        dimensions: impl IntoIterator<Item = usize>,
        axes: impl IntoIterator<Item = usize>,
    ) -> Self {
        self.apply(Op::Broadcast { dimensions: dimensions.into_iter().collect(), axes: axes.into_iter().collect() })
    }

    /// The same elements, in row-major order, under other dimensions. To read them in another order,
    /// [`transpose`](Self::transpose) first.
    #[track_caller]
    pub fn reshape(self, dimensions: impl IntoIterator<Item = usize>) -> Self {
        self.apply(Op::Reshape(dimensions.into_iter().collect()))
    }

    /// Merges a run of consecutive axes into one, in place.
    #[track_caller]
    pub fn collapse(self, axes: impl IntoIterator<Item = usize>) -> Self {
        self.builder.record(|| {
            let (axes, shape) = (Axes::from_iter(axes), self.array("collapse")?);
            let (Some(&first), Some(&last)) = (axes.first(), axes.last()) else { return Ok(self) };
            if last >= shape.rank() || !axes.iter().copied().eq(first..=last) {
                return Err(Error::invalid_program(format!(
                    "collapse: {axes:?} is not a run of consecutive axes of {shape}"
                )));
            }
            let mut dimensions = shape.dimensions;
            let merged = dimensions.drain(first..=last).product();
            dimensions.insert(first, merged);
            Ok(self.reshape(dimensions))
        })
    }

    /// Reorders the axes: axis `i` of the result is axis `permutation[i]` of this array.
    #[track_caller]
    pub fn transpose(self, permutation: impl IntoIterator<Item = usize>) -> Self {
        self.apply(Op::Transpose(permutation.into_iter().collect()))
    }

    /// The transpose of a matrix.
    #[track_caller]
    pub fn t(self) -> Self {
        self.transpose([1, 0])
    }

    /// Reverses the order of the elements along each of `axes`.
    #[track_caller]
    pub fn reverse(self, axes: impl IntoIterator<Item = usize>) -> Self {
        self.apply(Op::Reverse(axes.into_iter().collect()))
    }

    /// StableHLO's `slice`: the elements that are `strides` apart, from `starts` up to but not including `limits`.
    #[track_caller]
    pub fn slice_strided(
        self,
        starts: impl IntoIterator<Item = usize>,
        limits: impl IntoIterator<Item = usize>,
        strides: impl IntoIterator<Item = usize>,
    ) -> Self {
        let [starts, limits, strides] =
            [Dimensions::from_iter(starts), Dimensions::from_iter(limits), Dimensions::from_iter(strides)];
        self.builder.record(|| {
            if starts.len() != limits.len() || starts.len() != strides.len() {
                let shape = self.shape()?;
                return Err(Error::invalid_program(format!("slice: the starts {starts:?}, limits {limits:?} and strides {strides:?} for {shape} differ in length")));
            }
            let ranges = starts.into_iter().zip(limits).zip(strides);
            Ok(self.apply(Op::Slice(ranges.map(|((start, limit), stride)| SliceAxis { start, limit, stride }).collect())))
        })
    }

    /// A box of `sizes` whose corner is known only at run time, and is moved inwards until the box fits.
    ///
    /// `starts` is one integer vector with an entry for each axis, or a bundle of as many integer scalars.
    #[track_caller]
    pub fn dynamic_slice(self, starts: impl Bundle<'b>, sizes: impl IntoIterator<Item = usize>) -> Self {
        self.builder.record(|| self.with_starts(Op::DynamicSlice(sizes.into_iter().collect()), vec![self], starts))
    }

    /// A copy with `update` written at `starts`, which are as for [`dynamic_slice`](Self::dynamic_slice).
    #[track_caller]
    pub fn dynamic_update_slice(self, update: Self, starts: impl Bundle<'b>) -> Self {
        self.builder.record(|| self.with_starts(Op::DynamicUpdateSlice, vec![self, update], starts))
    }

    fn with_starts(self, op: Op, mut operands: Vec<Self>, starts: impl Bundle<'b>) -> Result<Self> {
        let (shape, starts) = (self.array(op.name())?, starts.pack(self.builder));
        match starts.shape()? {
            Shape::Tuple(scalars) => operands.extend((0..scalars.len()).map(|axis| starts.element(axis))),
            Shape::Array(vector) if vector.dimensions[..] == [shape.rank()] => {
                operands.extend((0..shape.rank()).map(|axis| starts.slice(ndarray::s![axis])));
            }
            Shape::Array(scalar) if scalar.rank() == 0 => operands.push(starts),
            other => {
                let (name, rank) = (op.name(), shape.rank());
                return Err(Error::invalid_program(format!(
                    "{name}: {shape} needs {rank} starts, one for each axis, not {other}"
                )));
            }
        }
        self.builder.emit(op, &operands)
    }

    /// Puts the scalar `fill` around and between the elements, as `padding` says for each axis.
    #[track_caller]
    pub fn pad(self, fill: impl Operand<'b>, padding: impl IntoIterator<Item: Into<PadAxis>>) -> Self {
        self.builder.record(|| {
            let operands = self.builder.alike("pad", [self.into(), fill.into()])?;
            self.builder.emit(Op::Pad(padding.into_iter().map(Into::into).collect()), &operands)
        })
    }

    /// StableHLO's `gather`: a slice of `slice_sizes` for each index. An index out of range is moved inwards.
    #[track_caller]
    pub fn gather(self, indices: Self, axes: &GatherAxes, slice_sizes: impl IntoIterator<Item = usize>) -> Self {
        let op = Op::Gather { axes: Box::new(axes.clone()), slice_sizes: slice_sizes.into_iter().collect() };
        self.builder.record(|| self.builder.emit(op, &[self, indices]))
    }
}
