//! The constraints that several rules share.

use std::borrow::Borrow;
use std::fmt::Display;

use crate::error::{Error, Result};
use crate::ir::Region;
use crate::limits::{ARRAY_BYTES, RANK, exceeded};
use crate::tensor::{ArrayShape, ElementType};
use crate::text::joined;

/// Axes of size 0 count as 1, because the strides of an empty array are worked out like any other's.
fn span_bytes(element: ElementType, dimensions: &[usize]) -> usize {
    dimensions.iter().fold(element.bytes(), |bytes, &size| bytes.saturating_mul(size.max(1)))
}

pub fn addressable(shape: &ArrayShape) -> Result<()> {
    if shape.rank() > RANK {
        return Err(exceeded(format!("an array has {} axes, but the limit is {RANK}", shape.rank())));
    }
    if span_bytes(shape.element, &shape.dimensions) > ARRAY_BYTES {
        return Err(exceeded(format!("{shape} is too large to address: the limit is {ARRAY_BYTES} bytes")));
    }
    Ok(())
}

/// Moving `distance` elements along `axis` must be a byte offset that cannot overflow, even if nothing is read there.
pub fn reachable(what: &str, distance: usize, shape: &ArrayShape, axis: usize) -> Result<()> {
    if span_bytes(shape.element, &shape.dimensions[axis + 1..]).saturating_mul(distance) > ARRAY_BYTES {
        return Err(exceeded(format!("the {what} on axis {axis} of {shape} is too large")));
    }
    Ok(())
}

pub fn exactly<'a, const N: usize>(operands: &[&'a ArrayShape]) -> Result<[&'a ArrayShape; N]> {
    operands.try_into().map_err(|_| {
        Error::invalid_program(format!("takes {N} operand{}, not {}", if N == 1 { "" } else { "s" }, list(operands)))
    })
}

/// Shapes as `(f32[2], s32[])`.
pub fn list(shapes: impl IntoIterator<Item: Display>) -> String {
    format!("({})", joined(shapes))
}

pub fn same_element(first: &ArrayShape, second: &ArrayShape) -> Result<()> {
    require!(first.element == second.element, "element types differ: {first} and {second}");
    Ok(())
}

pub fn same_dimensions(first: &ArrayShape, second: &ArrayShape) -> Result<()> {
    require!(first.dimensions == second.dimensions, "dimensions differ: {first} and {second}");
    Ok(())
}

/// Two axes that an op pairs up must be equally long.
pub fn same_size(what: &str, (lhs, left): (&ArrayShape, usize), (rhs, right): (&ArrayShape, usize)) -> Result<()> {
    let (first, second) = (lhs.dimensions[left], rhs.dimensions[right]);
    require!(
        first == second,
        "{what} sizes differ: axis {left} of {lhs} is {first}, axis {right} of {rhs} is {second}"
    );
    Ok(())
}

pub fn scalar_for(what: &str, scalar: &ArrayShape, array: &ArrayShape) -> Result<()> {
    let element = array.element;
    require!(
        scalar.rank() == 0 && scalar.element == element,
        "the {what} for {array} must be {element}[], not {scalar}"
    );
    Ok(())
}

pub fn one_for_each_axis(what: &str, count: usize, shape: &ArrayShape) -> Result<()> {
    require!(count == shape.rank(), "{shape} needs {} {what}, one for each axis, not {count}", shape.rank());
    Ok(())
}

pub fn axis_of(axis: usize, shape: &ArrayShape) -> Result<()> {
    require!(axis < shape.rank(), "{shape} has no axis {axis}");
    Ok(())
}

pub fn increasing(what: &str, axes: &[usize]) -> Result<()> {
    require!(axes.is_sorted(), "the {what} {axes:?} must be in increasing order");
    Ok(())
}

/// Some of an array's axes.
#[derive(Clone, Copy)]
pub struct AxisSet(u64);

impl AxisSet {
    /// The axes in `lists`, each of which `shape` must have, and none of which may be listed twice.
    pub fn distinct(what: &str, lists: &[&[usize]], shape: &ArrayShape) -> Result<Self> {
        addressable(shape)?;
        let mut set = Self(0);
        for &axis in lists.iter().copied().flatten() {
            require!(axis < shape.rank(), "{shape} has no axis {axis}, which is among the {what} {:?}", lists.concat());
            require!(!set.contains(axis), "axis {axis} of {shape} appears twice among the {what} {:?}", lists.concat());
            set.0 |= 1 << axis;
        }
        Ok(set)
    }

    pub fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    /// The entries of a list, one for each axis, that belong to the axes outside this set.
    pub fn others(self, sizes: &[usize]) -> impl Iterator<Item = usize> {
        sizes.iter().enumerate().filter(move |&(axis, _)| !self.contains(axis)).map(|(_, &size)| size)
    }
}

/// The shape of one element of each array.
pub fn scalars(arrays: &[&ArrayShape]) -> impl Iterator<Item = ArrayShape> + Clone {
    arrays.iter().map(|array| ArrayShape::scalar(array.element))
}

/// Shapes that can be compared, and then listed if they differ.
pub trait Expected: Iterator<Item: Borrow<ArrayShape> + Display> + Clone {
    fn matches<'a>(&self, mut actual: impl Iterator<Item = &'a ArrayShape>) -> bool {
        self.clone().all(|shape| actual.next() == Some(shape.borrow())) && actual.next().is_none()
    }
}

impl<I: Iterator<Item: Borrow<ArrayShape> + Display> + Clone> Expected for I {}

pub fn takes(what: &str, region: &Region, expected: impl Expected) -> Result<()> {
    let actual = region.shapes(&region.parameters);
    require!(expected.matches(actual.clone()), "the {what} takes {}, but is given {}", list(actual), list(expected));
    Ok(())
}

pub fn gives(what: &str, region: &Region, expected: impl Expected) -> Result<()> {
    let actual = region.shapes(&region.results);
    require!(expected.matches(actual.clone()), "the {what} must give {}, not {}", list(expected), list(actual));
    Ok(())
}

pub fn gives_predicate(what: &str, region: &Region) -> Result<()> {
    gives(what, region, std::iter::once(ArrayShape::scalar(ElementType::Pred)))
}

/// A region that runs for each element does so in no promised order, and no promised number of times.
pub fn pure(what: &str, region: &Region) -> Result<()> {
    if region.has_effects() {
        return Err(Error::unsupported(format!("the {what} cannot hold checks, host calls or random draws")));
    }
    Ok(())
}

/// A region that takes one element of each array twice over, and gives one of each.
pub fn combiner(what: &str, region: &Region, arrays: &[&ArrayShape]) -> Result<()> {
    takes(what, region, scalars(arrays).chain(scalars(arrays)))?;
    gives(what, region, scalars(arrays))?;
    pure(what, region)
}
