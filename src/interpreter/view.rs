//! Strided views of an array's positions, which is all that moving data needs.

use smallvec::SmallVec;

use super::Scalar;
use crate::error::Result;
use crate::tensor::{ArrayShape, Axes, Dimensions, Storage, Tensor, other_axes, pick, row_major_strides};

/// Arithmetic on positions wraps, so a stride may be the two's complement of a step backwards.
#[derive(Clone)]
pub struct View {
    pub start: usize,
    pub sizes: Dimensions,
    pub strides: Dimensions,
}

impl View {
    /// The whole of a row-major array.
    pub fn of(shape: &ArrayShape) -> Self {
        Self { start: 0, sizes: shape.dimensions.clone(), strides: row_major_strides(&shape.dimensions) }
    }

    /// Only these axes, in this order.
    pub fn along(&self, axes: &[usize]) -> Self {
        Self { start: self.start, sizes: pick(&self.sizes, axes), strides: pick(&self.strides, axes) }
    }

    /// The axes that are not among `axes`, in order.
    pub fn other_axes(&self, axes: &[usize]) -> Axes {
        other_axes(self.sizes.len(), axes)
    }

    /// Every axis but these.
    pub fn without(&self, axes: &[usize]) -> Self {
        self.along(&self.other_axes(axes))
    }

    /// Keeps `size` indices of an axis: `first`, `first + step` and so on.
    pub fn narrow(&mut self, axis: usize, first: usize, size: usize, step: usize) {
        self.start = self.start.wrapping_add(first.wrapping_mul(self.strides[axis]));
        self.sizes[axis] = size;
        self.strides[axis] = self.strides[axis].wrapping_mul(step);
    }

    pub fn reverse(&mut self, axis: usize) {
        self.narrow(axis, self.sizes[axis].wrapping_sub(1), self.sizes[axis], 1usize.wrapping_neg());
    }

    pub fn count(&self) -> usize {
        self.sizes.iter().fold(1, |count, &size| count.saturating_mul(size))
    }

    /// The positions, in the view's row-major order.
    pub fn positions(&self) -> impl Iterator<Item = usize> + '_ {
        self.positions_from(0)
    }

    /// The positions of the same view, moved along by `offset`.
    pub fn positions_from(&self, offset: usize) -> impl Iterator<Item = usize> + '_ {
        let mut index = Dimensions::from_elem(0, self.sizes.len());
        let mut next = self.start.wrapping_add(offset);
        (0..self.count()).map(move |_| {
            let position = next;
            for ((index, &size), &stride) in index.iter_mut().zip(&self.sizes).zip(&self.strides).rev() {
                *index += 1;
                next = next.wrapping_add(stride);
                if *index < size {
                    break;
                }
                *index = 0;
                next = next.wrapping_sub(stride.wrapping_mul(size));
            }
            position
        })
    }

    /// The viewed elements of `source`, as a dense array.
    pub fn read(&self, source: &Tensor) -> Result<Tensor> {
        let shape = ArrayShape { element: source.shape().element, dimensions: self.sizes.clone() };
        Scalar::collect(&shape, self.positions().map(|position| Scalar::at(source, position)))
    }

    /// Writes the elements of `source`, in order, to the viewed positions of `target`.
    pub fn write(&self, source: &Tensor, target: &mut [u8]) {
        self.positions().zip(Scalar::all(source)).for_each(|(position, scalar)| scalar.write(target, position));
    }
}

/// The index of a row-major position.
pub fn index_of(mut position: usize, dimensions: &[usize]) -> Dimensions {
    let mut index = dimensions.iter().copied().collect::<Dimensions>();
    for entry in index.iter_mut().rev() {
        (*entry, position) = (position % *entry, position / *entry);
    }
    index
}

/// Several arrays whose bytes start as zeros and are then written together by `fill`.
pub fn build_arrays(shapes: &[&ArrayShape], fill: impl FnOnce(&mut [&mut [u8]]) -> Result<()>) -> Result<Vec<Tensor>> {
    let mut arrays = shapes.iter().map(|shape| Storage::zeroed(shape.bytes())).collect::<Result<SmallVec<[_; 2]>>>()?;
    fill(&mut arrays.iter_mut().map(Storage::bytes_mut).collect::<SmallVec<[_; 2]>>())?;
    Ok(shapes.iter().zip(arrays).map(|(&shape, storage)| Tensor::from_storage(shape.clone(), storage)).collect())
}
