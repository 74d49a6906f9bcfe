//! Takes parts of an array: by ranges, by an array of indices, and at a place that is known only at run time.

use ndarray::{Slice, SliceInfoElem};

use super::AxisIndex;
use super::axes::place;
use crate::builder::{Operand, Value};
use crate::error::{Error, Result};
use crate::ir::{GatherAxes, Op, SliceAxis};
use crate::tensor::{ArrayShape, Axes, Dimensions, ElementKind, ElementType};

/// # Indexing
impl<'b> Value<'b> {
    /// The part that [`ndarray::s!`] describes, as in `x.slice(s![1.., -1, ..;2, NewAxis])`.
    ///
    /// An index drops its axis, a negative number counts from the end, and a negative step walks its range
    /// backwards. Axes that are not mentioned are kept whole. A bound out of range is an error.
    #[track_caller]
    pub fn slice(self, parts: impl AsRef<[SliceInfoElem]>) -> Self {
        self.builder.record(|| {
            let shape = self.array("slice")?;
            let (mut ranges, mut reversed, mut dimensions) = (Vec::new(), Axes::new(), Dimensions::new());
            let mentioned = parts.as_ref().iter().filter(|part| !part.is_new_axis()).count();
            for part in parts.as_ref().iter().copied().chain((mentioned..shape.rank()).map(|_| (..).into())) {
                let axis = ranges.len();
                match part {
                    SliceInfoElem::NewAxis => dimensions.push(1),
                    SliceInfoElem::Index(index) => {
                        let size = shape.dimensions[shape.axis("slice", axis)?];
                        let start = place(index as i128, size).ok_or_else(|| {
                            Error::invalid_program(format!("slice: axis {axis} of {shape} has no index {index}"))
                        })?;
                        ranges.push(SliceAxis { start, limit: start + 1, stride: 1 });
                    }
                    SliceInfoElem::Slice { start, end, step } => {
                        let range = ascending(Slice { start, end, step }, &shape, shape.axis("slice", axis)?)?;
                        dimensions.push((range.limit - range.start).div_ceil(range.stride));
                        reversed.extend((step < 0).then_some(axis));
                        ranges.push(range);
                    }
                }
            }
            let part = self.apply(Op::Slice(ranges));
            let part = if reversed.is_empty() { part } else { part.reverse(reversed) };
            Ok(if part.array("slice")?.dimensions == dimensions { part } else { part.reshape(dimensions) })
        })
    }

    /// A range along one axis, and all of the others, as in `x.slice_axis(-1, 2..)`.
    #[track_caller]
    pub fn slice_axis(self, axis: impl AxisIndex, range: impl Into<Slice>) -> Self {
        self.builder.record(|| {
            let mut parts = vec![SliceInfoElem::from(..); self.array("slice")?.axis("slice", axis)?];
            parts.push(range.into().into());
            Ok(self.slice(parts))
        })
    }

    /// What stands at each of the integer `indices` along `axis`. Their axes take the place of that one, so
    /// `table.take(tokens, 0)` looks up embeddings.
    ///
    /// A negative index counts from the end. One that is still out of range gives the nearest element.
    #[doc(alias = "index_select", alias = "index_axis")]
    #[track_caller]
    pub fn take(self, indices: impl Operand<'b>, axis: impl AxisIndex) -> Self {
        self.builder.record(|| {
            let shape = self.array("take")?;
            let axis = shape.axis("take", axis)?;
            let [mut indices] = self.builder.alike("take", [indices.into()])?;
            let (size, index_shape) = (shape.dimensions[axis], indices.array("take")?);
            if index_shape.element.kind() == ElementKind::Signed {
                if !index_shape.element.integers().contains(&(size as i128)) {
                    indices = indices.convert(ElementType::I64);
                }
                indices = indices.lt(0).select(indices + size, indices);
            }
            let rank = index_shape.rank();
            let axes = GatherAxes {
                window: (0..axis).chain(axis + rank..shape.rank() + rank - 1).collect(),
                collapsed: Axes::from_elem(axis, 1),
                index_map: Axes::from_elem(axis, 1),
                index_vector: rank,
                ..GatherAxes::default()
            };
            let mut sizes = shape.dimensions;
            sizes[axis] = size.min(1);
            Ok(self.gather(indices, &axes, sizes))
        })
    }

    /// `size` places along `axis` from the integer scalar `start`, which is moved inwards until they fit.
    #[track_caller]
    pub fn dynamic_slice_axis(self, axis: impl AxisIndex, start: Self, size: usize) -> Self {
        self.builder.record(|| {
            let mut shape = self.array("dynamic_slice")?;
            let axis = shape.axis("dynamic_slice", axis)?;
            shape.dimensions[axis] = size;
            Ok(self.dynamic_slice(start.corner("dynamic_slice", &shape, axis)?, shape.dimensions))
        })
    }

    /// A copy with `update` written along `axis` from `start`, which is as for
    /// [`dynamic_slice_axis`](Self::dynamic_slice_axis). A loop's carry or a donated argument is updated in place.
    #[track_caller]
    pub fn dynamic_update_slice_axis(self, axis: impl AxisIndex, start: Self, update: Self) -> Self {
        self.builder.record(|| {
            let op = "dynamic_update_slice";
            let shape = self.array(op)?;
            Ok(self.dynamic_update_slice(update, start.corner(op, &shape, shape.axis(op, axis)?)?))
        })
    }

    /// The starts of a box in `shape` that lies this far along `axis`.
    fn corner(self, op: &str, shape: &ArrayShape, axis: usize) -> Result<Self> {
        let zero = self.builder.scalar_of(op, 0, self.array(op)?.element)?;
        Ok(self.builder.tuple((0..shape.rank()).map(|each| if each == axis { self } else { zero })))
    }
}

/// The elements that a range takes along `axis`, from the lowest up.
fn ascending(Slice { start, end, step }: Slice, shape: &ArrayShape, axis: usize) -> Result<SliceAxis> {
    let size = shape.dimensions[axis];
    let bound = |bound: isize| usize::try_from(bound).ok().or(size.checked_add_signed(bound)).filter(|&at| at <= size);
    let (Some(low), Some(limit)) = (bound(start), end.map_or(Some(size), bound)) else {
        let end = end.map(|end| end.to_string()).unwrap_or_default();
        return Err(Error::invalid_program(format!(
            "slice: {start}..{end} is not a range within axis {axis} of {shape}"
        )));
    };
    if step == 0 {
        return Err(Error::invalid_program(format!("slice: the step on axis {axis} of {shape} is 0")));
    }
    let (low, stride) = (low.min(limit), step.unsigned_abs().min(size.max(1)));
    // Backwards, it is the last element of the range that is always taken.
    let skipped = if step < 0 { (limit - low).saturating_sub(1) % stride } else { 0 };
    Ok(SliceAxis { start: low + skipped, limit, stride })
}
