//! Steps that add views: ops that move data to places known at compile time.

use tensorlift::{PadAxis, Value};

use super::generator::{Generator, shape_of};

/// Broadcasts, unless that would change nothing.
pub fn stretch<'b>(value: Value<'b>, dimensions: &[usize], axes: &[usize]) -> Value<'b> {
    if shape_of(value).dimensions[..] == *dimensions && axes.is_sorted() {
        return value;
    }
    value.broadcast_in_dim(dimensions.iter().copied(), axes.iter().copied())
}

/// Gives any array these dimensions, through a chain of views.
pub fn refit<'b>(g: &mut Generator<'b>, value: Value<'b>, dimensions: &[usize]) -> Value<'b> {
    let shape = shape_of(value);
    if shape.dimensions[..] == *dimensions {
        return value;
    }
    if shape.element_count() == dimensions.iter().product::<usize>() {
        return value.reshape(dimensions.iter().copied());
    }
    // The last axes are cropped or padded to the sizes of some of the result's, and any others to 1.
    let mut axes = g.permutation(dimensions.len());
    axes.drain(..dimensions.len().saturating_sub(shape.rank()));
    let kept: Vec<_> = axes.iter().map(|&axis| dimensions[axis]).collect();
    let sizes = [vec![1; shape.rank() - kept.len()], kept.clone()].concat();
    let surplus = |axis: usize| shape.dimensions[axis] as i64 - sizes[axis] as i64;
    let mut value = value;
    if (0..sizes.len()).any(|axis| surplus(axis) < 0) {
        let amounts = (0..sizes.len()).map(|axis| (-surplus(axis) / 2, surplus(axis) / 2 - surplus(axis)));
        value = value.pad(g.b.constant(true).convert(shape.element), amounts);
    } else if shape.dimensions[..] != sizes {
        let starts: Vec<_> = (0..sizes.len()).map(|axis| g.random.usize(..=surplus(axis) as usize)).collect();
        value =
            value.slice(Vec::from_iter(starts.iter().zip(&sizes).map(|(&start, size)| (start..start + size).into())));
    }
    stretch(if kept == sizes { value } else { value.reshape(kept) }, dimensions, &axes)
}

pub fn broadcast(g: &mut Generator) {
    let (x, shape) = g.array(0);
    let rank = shape.rank() + usize::from(shape.rank() < 5 && !g.one_in(5));
    let mut axes = g.permutation(rank);
    if rank > shape.rank() {
        axes.remove(g.random.usize(..rank));
    }
    let mut dimensions = vec![1; rank];
    axes.iter().zip(&shape.dimensions).for_each(|(&axis, &size)| dimensions[axis] = size);
    for axis in 0..rank {
        if dimensions[axis] == 1 {
            dimensions[axis] = g.size(g.room(&dimensions));
        }
    }
    g.add(x.broadcast_in_dim(dimensions, axes));
}

pub fn reshape(g: &mut Generator) {
    let (x, shape) = g.array(0);
    let mut dimensions = shape.dimensions.to_vec();
    for _ in 0..g.random.usize(1..4) {
        while dimensions.len() < 2 {
            dimensions.insert(g.random.usize(..=dimensions.len()), 1);
        }
        // Merges two neighbours, and may split them again elsewhere.
        let axis = g.random.usize(1..dimensions.len());
        let merged = dimensions.remove(axis) * dimensions[axis - 1];
        let factors: Vec<_> = (1..=merged.clamp(1, 70)).filter(|factor| merged.is_multiple_of(*factor)).collect();
        let factor = g.choose(&factors);
        dimensions[axis - 1] = merged / factor;
        if factor > 1 {
            dimensions.insert(axis - g.random.usize(..2), factor);
        }
    }
    g.add(x.reshape(dimensions));
}

pub fn transpose(g: &mut Generator) {
    let (x, shape) = g.array(2);
    let mut permutation = g.permutation(shape.rank());
    if permutation.is_sorted() {
        permutation.swap(shape.rank() - 2, shape.rank() - 1);
    }
    g.add(x.transpose(permutation));
}

pub fn reverse(g: &mut Generator) {
    let (x, shape) = g.array(1);
    let axes = g.some_axes(shape.rank());
    g.add(x.reverse(if axes.is_empty() { vec![shape.rank() - 1] } else { axes }));
}

pub fn slice(g: &mut Generator) {
    let (x, shape) = g.array(1);
    let (mut starts, mut limits, mut strides) = (Vec::new(), Vec::new(), Vec::new());
    for &size in &shape.dimensions {
        let length = if g.one_in(2) { size } else { part_of(g, size) };
        starts.push(g.random.usize(..=size - length));
        limits.push(starts[starts.len() - 1] + length);
        strides.push(g.choose(&[1, 1, 1, 1, 2, 3]));
    }
    g.add(x.slice_strided(starts, limits, strides));
}

/// The length of a run within an axis.
pub fn part_of(g: &mut Generator, size: usize) -> usize {
    let choices = [1, size, size.saturating_sub(1).max(1), size.div_ceil(2), g.size(size)];
    g.choose(&choices).min(size)
}

pub fn concatenate(g: &mut Generator) {
    let (x, shape) = g.array(1);
    let axis = g.random.usize(..shape.rank());
    let mut arrays = vec![x];
    for _ in 0..g.random.usize(1..4).min(g.room(&shape.dimensions) + 1) {
        let mut other = shape.clone();
        other.dimensions[axis] = part_of(g, shape.dimensions[axis]);
        arrays.insert(g.random.usize(..=arrays.len()), g.shaped(&other));
    }
    let keeps_size = g.room(&shape.dimensions) == 0;
    let joined = g.b.concatenate(arrays, axis);
    g.add(if keeps_size { joined.slice_axis(axis, 0..shape.dimensions[axis]) } else { joined });
}

pub fn pad(g: &mut Generator) {
    let (x, shape) = g.array(1);
    let has_room = g.room(&shape.dimensions) > 0;
    let mut padding = vec![PadAxis::default(); shape.rank()];
    for axis in [g.random.usize(..shape.rank()), g.random.usize(..shape.rank())] {
        let interior = if has_room { g.choose(&[0, 0, 0, 1, 2]) } else { 0 };
        let (size, low) = (shape.dimensions[axis] as i64, g.choose(&[-3, -1, 0, 0, 1, 1, 2, 5]));
        let high = if has_room { g.random.i64(-2..4).max(-size - low) } else { -low };
        padding[axis] = PadAxis { low, high, interior };
    }
    let fill = g.scalar(shape.element);
    g.add(x.pad(fill, padding));
}
