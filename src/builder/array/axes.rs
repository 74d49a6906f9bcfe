//! Axes as users name them, which may count from the end.

use std::ops::{Range, RangeFrom, RangeFull, RangeTo};

use crate::error::{Error, Result};
use crate::tensor::{ArrayShape, Axes, ElementType};

/// One axis: an integer or an [`ndarray::Axis`]. A negative one counts from the end, so `-1` is the last.
pub trait AxisIndex: Copy {
    /// The axis as it was written.
    fn number(self) -> i128;
}

/// Some axes: one [`AxisIndex`], an array, slice, vector or range of them, or `..` for all.
/// A bound of a range may be negative too, so `1..-1` is all but the first and the last.
pub trait AxisList {
    /// The axes as they were written, for an array of this rank.
    fn numbers(self, rank: usize) -> impl Iterator<Item = i128>;
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl AxisIndex for $integer {
            fn number(self) -> i128 {
                self as i128
            }
        }
    )*};
}

integers!(i32, i64, isize, usize);

impl AxisIndex for ndarray::Axis {
    fn number(self) -> i128 {
        self.index().number()
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty, |$axes:pat_param, $rank:pat_param| $each:expr;)*) => {$(
        impl<$($generics)*> AxisList for $list {
            fn numbers(self, $rank: usize) -> impl Iterator<Item = i128> {
                let $axes = self;
                $each
            }
        }
    )*};
}

lists! {
    [A: AxisIndex] A, |axis, _| std::iter::once(axis.number());
    [A: AxisIndex, const N: usize] [A; N], |axes, _| axes.into_iter().map(A::number);
    [A: AxisIndex] &[A], |axes, _| axes.iter().copied().map(A::number);
    [A: AxisIndex] Vec<A>, |axes, _| axes.into_iter().map(A::number);
    [] Axes, |axes, _| axes.into_iter().map(usize::number);
    [A: AxisIndex] Range<A>, |axes, rank| between(axes.start.number(), axes.end.number(), rank);
    [A: AxisIndex] RangeFrom<A>, |axes, rank| between(axes.start.number(), rank.number(), rank);
    [A: AxisIndex] RangeTo<A>, |axes, rank| between(0, axes.end.number(), rank);
    [] RangeFull, |_, rank| 0..rank.number();
}

/// The axes of a range, as in a slice, except that `-2..0` counts up to the last. A bound that is out of range is
/// listed too, so that it is an error even where nothing lies between the two.
fn between(start: i128, end: i128, rank: usize) -> impl Iterator<Item = i128> {
    let rank = rank.number();
    let stray = [start, end].into_iter().find(|bound| bound.abs() > rank);
    let end = if start < 0 && end == 0 { rank } else { end };
    let [start, end] = [start, end].map(|bound| if bound < 0 { bound + rank } else { bound });
    (start.max(0)..end).chain(stray)
}

/// Which of `count` places a number names.
pub fn place(number: i128, count: usize) -> Option<usize> {
    usize::try_from(if number < 0 { number + count as i128 } else { number }).ok().filter(|&place| place < count)
}

/// The type of the positions along an axis of this size.
pub fn index_type(size: usize) -> ElementType {
    if i32::try_from(size).is_ok() { ElementType::I32 } else { ElementType::I64 }
}

impl ArrayShape {
    pub(in crate::builder) fn axis(&self, op: &str, axis: impl AxisIndex) -> Result<usize> {
        Ok(self.axes(op, axis)?[0])
    }

    pub(super) fn axes(&self, op: &str, axes: impl AxisList) -> Result<Axes> {
        let missing = |number| Error::invalid_program(format!("{op}: {self} has no axis {number}"));
        axes.numbers(self.rank()).map(|number| place(number, self.rank()).ok_or_else(|| missing(number))).collect()
    }

    /// The place of a further axis, which is counted among the result's.
    pub(super) fn new_axis(&self, op: &str, axis: impl AxisIndex) -> Result<usize> {
        let number = axis.number();
        place(number, self.rank() + 1)
            .ok_or_else(|| Error::invalid_program(format!("{op}: a new axis of {self} cannot be axis {number}")))
    }
}
