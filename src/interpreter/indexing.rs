//! Ops that move elements to places that their operands give.

use smallvec::SmallVec;

use super::function::{Function, Scalars};
use super::view::{View, build_arrays, index_of};
use super::{Host, Scalar};
use crate::error::Result;
use crate::ir::{GatherAxes, Graph};
use crate::tensor::{ArrayShape, Dimensions, Tensor};

pub fn dynamic_slice(operand: &Tensor, starts: &[Tensor], sizes: &[usize]) -> Result<Tensor> {
    clamped_window(operand, starts, sizes).read(operand)
}

pub fn dynamic_update_slice(operand: &Tensor, update: &Tensor, starts: &[Tensor]) -> Result<Tensor> {
    Tensor::build(operand.shape().clone(), |bytes| {
        bytes.copy_from_slice(operand.bytes());
        clamped_window(operand, starts, &update.shape().dimensions).write(update, bytes);
    })
}

fn clamped_window(operand: &Tensor, starts: &[Tensor], sizes: &[usize]) -> View {
    let mut view = View::of(operand.shape());
    for (axis, (start, &size)) in starts.iter().zip(sizes).enumerate() {
        view.narrow(axis, clamp(Scalar::at(start, 0).integer(), view.sizes[axis], size), size, 1);
    }
    view
}

/// The nearest start at which `size` elements fit in an axis of `extent`.
fn clamp(start: i128, extent: usize, size: usize) -> usize {
    start.clamp(0, extent.saturating_sub(size) as i128) as usize
}

pub fn gather(
    operand: &Tensor,
    indices: &Tensor,
    axes: &GatherAxes,
    slice_sizes: &[usize],
    shape: &ArrayShape,
) -> Result<Tensor> {
    let (source, target) = (View::of(operand.shape()), View::of(shape));
    let window = View { sizes: slice_sizes.into(), ..source.clone() }.along(&axes.spanned(source.sizes.len()));
    let (batches, target_window) = (target.without(&axes.window), target.along(&axes.window));
    Tensor::build(shape.clone(), |bytes| {
        for (batch, starts) in batches.positions().zip(window_starts(indices, axes, operand.shape().rank())) {
            let start = |axis: usize| clamp(starts[axis], source.sizes[axis], slice_sizes[axis]);
            let offset = (0..starts.len()).map(|axis| start(axis) * source.strides[axis]).sum();
            for (from, to) in window.positions_from(offset).zip(target_window.positions_from(batch)) {
                Scalar::at(operand, from).write(bytes, to);
            }
        }
    })
}

pub fn scatter(operands: &[Tensor], axes: &GatherAxes, update: &Graph, host: &mut dyn Host) -> Result<Vec<Tensor>> {
    let (arrays, rest) = operands.split_at(operands.len() / 2);
    let (indices, updates) = (&rest[0], &rest[1..]);
    let (target, source) = (View::of(arrays[0].shape()), View::of(updates[0].shape()));
    let (batches, source_window) = (source.without(&axes.window), source.along(&axes.window));
    let mut sizes = Dimensions::from_elem(1, target.sizes.len());
    let spanned = axes.spanned(target.sizes.len());
    spanned.iter().zip(&source_window.sizes).for_each(|(&axis, &size)| sizes[axis] = size);
    let window = View { sizes, ..target.clone() };

    let shapes: Vec<_> = arrays.iter().map(Tensor::shape).collect();
    let mut update = Function::new(update, &[]);
    build_arrays(&shapes, |results| {
        results.iter_mut().zip(arrays).for_each(|(result, array)| result.copy_from_slice(array.bytes()));
        let starts = window_starts(indices, axes, target.sizes.len());
        for (batch, starts) in batches.positions().zip(starts).take(source.count()) {
            let fits =
                |axis: usize| (0..=target.sizes[axis] as i128 - window.sizes[axis] as i128).contains(&starts[axis]);
            if !(0..starts.len()).all(fits) {
                continue;
            }
            let offset = starts.iter().zip(&target.strides).map(|(&start, stride)| start as usize * stride).sum();
            for (from, to) in source_window.positions_from(batch).zip(window.positions_from(offset)) {
                let current = shapes.iter().zip(&*results).map(|(shape, bytes)| Scalar::read(shape.element, bytes, to));
                let arguments = current.chain(updates.iter().map(|update| Scalar::at(update, from)));
                let updated: Scalars = update.call(arguments, host)?;
                updated.iter().zip(&mut *results).for_each(|(scalar, bytes)| scalar.write(bytes, to));
            }
        }
        Ok(())
    })
}

/// Where each window starts in an array of `rank` axes, in range or not, in row-major order of the indices.
fn window_starts<'a>(
    indices: &'a Tensor,
    axes: &'a GatherAxes,
    rank: usize,
) -> impl Iterator<Item = SmallVec<[i128; 4]>> + 'a {
    let all = View::of(indices.shape());
    let part_stride = all.strides.get(axes.index_vector).copied().unwrap_or(0);
    let batches = all.without(&[axes.index_vector]);
    (0..batches.count()).map(move |batch| {
        let index = index_of(batch, &batches.sizes);
        let position: usize = index.iter().zip(&batches.strides).map(|(index, stride)| index * stride).sum();
        let mut starts = SmallVec::from_elem(0, rank);
        for (part, &axis) in axes.index_map.iter().enumerate() {
            starts[axis] = Scalar::at(indices, position + part * part_stride).integer();
        }
        for (&axis, &index_axis) in axes.operand_batching.iter().zip(&axes.index_batching) {
            starts[axis] = index[index_axis - usize::from(index_axis > axes.index_vector)] as i128;
        }
        starts
    })
}
