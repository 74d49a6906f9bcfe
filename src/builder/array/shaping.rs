//! Reads an array's dimensions, and adds, drops, swaps, joins and splits its axes.

use super::{AxisIndex, index_type};
use crate::builder::{ComputationBuilder, Value};
use crate::error::Error;
use crate::ir::Op;
use crate::tensor::{ArrayShape, Axes, Dimensions};

/// # Making arrays
impl<'b> ComputationBuilder {
    /// The vector `0, 1, ..., length - 1`. It is `s32`, or `s64` if it is too long for that.
    #[track_caller]
    pub fn arange(&'b self, length: usize) -> Value<'b> {
        self.iota(ArrayShape::new(index_type(length), [length]), 0)
    }

    /// Joins one or more arrays along `axis`. They must agree on every other axis.
    #[track_caller]
    pub fn concatenate(&'b self, arrays: impl IntoIterator<Item = Value<'b>>, axis: impl AxisIndex) -> Value<'b> {
        let arrays: Vec<_> = arrays.into_iter().collect();
        self.record(|| {
            let axis = arrays.first().map(|first| first.array("concatenate")?.axis("concatenate", axis));
            self.emit(Op::Concatenate { axis: axis.unwrap_or(Ok(0))? }, &arrays)
        })
    }

    /// Joins one or more arrays of one shape along a new axis, which is `axis` of the result.
    #[track_caller]
    pub fn stack(&'b self, arrays: impl IntoIterator<Item = Value<'b>>, axis: impl AxisIndex) -> Value<'b> {
        let arrays: Vec<_> = arrays.into_iter().collect();
        self.record(|| {
            self.leaves(&arrays)?;
            Ok(self.concatenate(arrays.into_iter().map(|array| array.expand_dims(axis)), axis))
        })
    }
}

/// # Dimensions and axes
impl Value<'_> {
    /// The size of each axis, as in `let [batch, length] = tokens.dimensions()`. Another rank is an error in the
    /// builder. Once the builder has an error, each size is 1.
    #[track_caller]
    pub fn dimensions<const N: usize>(self) -> [usize; N] {
        let sizes = self.builder.attempt(|| {
            let shape = self.array("dimensions")?;
            let other_rank = |_| Error::invalid_program(format!("dimensions: {shape} does not have rank {N}"));
            shape.dimensions[..].try_into().map_err(other_rank)
        });
        sizes.unwrap_or([1; N])
    }

    /// The size of one axis. Once the builder has an error, it is 1.
    #[track_caller]
    pub fn size(self, axis: impl AxisIndex) -> usize {
        let size = self.builder.attempt(|| {
            let shape = self.array("size")?;
            Ok(shape.dimensions[shape.axis("size", axis)?])
        });
        size.unwrap_or(1)
    }

    /// Adds an axis of size 1, which is `axis` of the result. After a reduction, this is NumPy's `keepdims`.
    #[doc(alias = "insert_axis", alias = "unsqueeze")]
    #[track_caller]
    pub fn expand_dims(self, axis: impl AxisIndex) -> Self {
        self.builder.record(|| {
            let mut shape = self.array("expand_dims")?;
            shape.dimensions.insert(shape.new_axis("expand_dims", axis)?, 1);
            Ok(self.reshape(shape.dimensions))
        })
    }

    /// Drops an axis of size 1.
    #[doc(alias = "remove_axis")]
    #[track_caller]
    pub fn squeeze(self, axis: impl AxisIndex) -> Self {
        self.builder.record(|| {
            let shape = self.array("squeeze")?;
            let (axis, mut dimensions) = (shape.axis("squeeze", axis)?, shape.dimensions.clone());
            if dimensions.remove(axis) != 1 {
                return Err(Error::invalid_program(format!("squeeze: axis {axis} of {shape} does not have size 1")));
            }
            Ok(self.reshape(dimensions))
        })
    }

    /// Exchanges two axes.
    #[doc(alias = "swapaxes")]
    #[track_caller]
    pub fn swap_axes(self, first: impl AxisIndex, second: impl AxisIndex) -> Self {
        self.builder.record(|| {
            let shape = self.array("swap_axes")?;
            let mut permutation: Axes = (0..shape.rank()).collect();
            permutation.swap(shape.axis("swap_axes", first)?, shape.axis("swap_axes", second)?);
            Ok(self.transpose(permutation))
        })
    }

    /// Stretches the array to `dimensions` as an operator would: its axes become the last ones.
    #[track_caller]
    pub fn broadcast_to(self, dimensions: impl IntoIterator<Item = usize>) -> Self {
        self.builder.record(|| {
            let (shape, dimensions) = (self.array("broadcast_to")?, Dimensions::from_iter(dimensions));
            let rank = dimensions.len();
            let first = rank.checked_sub(shape.rank()).ok_or_else(|| {
                Error::invalid_program(format!("broadcast_to: {shape} has more axes than {dimensions:?}"))
            })?;
            Ok(self.broadcast_in_dim(dimensions, first..rank))
        })
    }

    /// Cuts `axis` into equal parts, as in `let [query, key, value] = x.split(-1)`.
    #[track_caller]
    pub fn split<const N: usize>(self, axis: impl AxisIndex) -> [Self; N] {
        self.builder.record_bundle(|| {
            let shape = self.array("split")?;
            let axis = shape.axis("split", axis)?;
            let size = shape.dimensions[axis];
            if size.checked_rem(N) != Some(0) {
                return Err(Error::invalid_program(format!("split: axis {axis} of {shape} has no {N} equal parts")));
            }
            let part = size / N;
            Ok(self.builder.tuple((0..N).map(|number| self.slice_axis(axis, number * part..(number + 1) * part))))
        })
    }
}
